"""Many games of a network against itself, which give positions with policy and value targets."""

import numpy as np

from osotrio.agents.networks.model import masked_softmax
from osotrio.agents.search.gumbel.search import Evaluator, Search, SearchResult, SearchSettings
from osotrio.agents.search.openings import play_greedy_openings
from osotrio.envs import BatchEnv, Game
from osotrio.envs.core.header import MOVER, WINNERS
from osotrio.envs.core.observer import action_masks
from osotrio.train.alphazero.replay import Examples
from osotrio.train.alphazero.settings import AlphaZeroSettings
from osotrio.util import Array

_SOLVER_VISITS = 50_000  # For one move.
_ERROR_GAIN = 4  # A position in which the network errs by a quarter is always kept.


class SelfPlay:
    def __init__(self, game: Game, settings: AlphaZeroSettings, rng: np.random.Generator) -> None:
        count, empties = settings.num_games, settings.solver_empties
        search = SearchSettings(
            settings.simulations,
            settings.considered,
            value_scale=settings.value_scale,
            draw_value=settings.draw_value,
            solve_from=game.max_moves - empties if empties else None,
            solver_visits=_SOLVER_VISITS,
            solves_every_move=True,
        )
        self._game = game
        self._settings = settings
        self._search = Search(game, search, count)
        self.rng = rng
        self._batch = BatchEnv(game.rules_spec, count, copy=False)
        self._rows = np.arange(count)
        self._lengths = np.zeros(count, np.int64)
        self._history = Examples.zeros(game, count, game.max_moves)
        self._search_weights = np.zeros((count, game.max_moves), np.float32)
        self._is_skipped = np.zeros((count, game.max_moves), np.bool_)
        self.finished = 0
        self._batch.reset()
        self._open(self._rows)

    def play(self, evaluate: Evaluator, moves: int) -> list[Examples]:
        """Make `moves` moves in each game. Returns the positions of the games that have ended."""
        self._search.clear_solver_table()
        return [examples for _ in range(moves) if (examples := self._move(evaluate))]

    def snapshot(self) -> dict[str, Array]:
        """The games in progress, one row each."""
        history = {f"past_{name}": array for name, array in self._history._asdict().items()}
        return {
            "states": self._batch.states,
            "lengths": self._lengths,
            "trust": self._search_weights,
            "is_skipped": self._is_skipped,
            **history,
        }

    def restore(self, snapshot: dict[str, Array]) -> None:
        for name, array in snapshot.items():
            self.snapshot()[name][:] = array

    def _move(self, evaluate: Evaluator) -> Examples | None:
        batch, here, settings = self._batch, (self._rows, self._lengths), self._settings
        noise = self.rng.gumbel(size=(batch.num_games, batch.game.num_actions))
        found = self._search.run(batch.states, evaluate, noise)
        record = batch.states, found.policies, found.values, found.is_proven
        for past, now in zip(self._history, record, strict=True):
            past[here] = now
        self._search_weights[here] = np.where(
            found.is_proven, 1, found.was_searched * (1 - settings.td_lambda)
        )
        if settings.easy_share < 1:
            self._is_skipped[here] = self._skips(evaluate, found)
        self._lengths += 1
        step = batch.step(found.actions)
        ended = np.flatnonzero(step.done)
        if not len(ended):
            return None
        is_draw = batch.final_states[ended, WINNERS, None] == 0
        examples = self._collect(ended, np.where(is_draw, settings.draw_value, step.rewards[ended]))
        self.finished += len(ended)
        self._open(ended)
        return examples

    def _skips(self, evaluate: Evaluator, found: SearchResult) -> Array:
        """Which positions to leave out: most proven or forced ones that the network gets right.

        Their targets have no noise, so a large error is always worth learning from.
        """
        states = self._batch.states
        logits, values = evaluate(states)
        priors = masked_softmax(logits, action_masks(self._game, states))
        errors = (priors * (found.policies == 0)).sum(axis=1)
        errors += (values[:, 0] - found.values[self._rows, states[:, MOVER]]) ** 2
        is_certain = found.is_proven | ~found.was_searched
        shares = self._settings.easy_share + _ERROR_GAIN * errors
        return np.asarray(is_certain & (self.rng.random(len(states)) >= shares))

    def _collect(self, rows: Array, results: Array) -> Examples:
        lengths = self._lengths[rows]
        played = rows, slice(lengths.max())
        past = Examples(*(array[played] for array in self._history))
        was_played = np.arange(lengths.max()) < lengths[:, None]
        targets = value_targets(past.values, self._search_weights[played] * was_played, results)
        is_kept = was_played & ~self._is_skipped[played]
        return Examples(*(array[is_kept] for array in past._replace(values=targets)))

    def _open(self, rows: Array) -> None:
        states, settings = self._batch.states[rows], self._settings
        play_greedy_openings(
            self._game, states, settings.greedy_opening, self.rng, settings.opening_samples
        )
        self._batch.states[rows] = states
        self._lengths[rows] = 0


def value_targets(searched: Array, weights: Array, results: Array) -> Array:
    """TD(lambda) targets: each position's search value, blended with the next one's target.

    `searched` is `(games, moves, seats)`, and `weights` gives its weight. All is by absolute seat,
    so no sign flips, whoever moves next.
    """
    targets = np.empty_like(searched)
    for move in reversed(range(searched.shape[1])):
        results = results + weights[:, move, None] * (searched[:, move] - results)
        targets[:, move] = results
    return targets
