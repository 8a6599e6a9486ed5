"""Many games of a network against itself, which give positions with policy and value targets."""

import dataclasses
from typing import NamedTuple

import numpy as np

from osotrio.agents.networks.lines.search import LinesSearch
from osotrio.agents.networks.model import Model, masked_softmax
from osotrio.agents.players.noise import sample_actions
from osotrio.agents.search.greedy import greedy_moves, random_moves
from osotrio.agents.search.guided.errors import SLIP_SHARE
from osotrio.agents.search.guided.results import SearchResult
from osotrio.agents.search.guided.search import Evaluator, Search, SolverHelp
from osotrio.envs import BatchEnv, Game
from osotrio.envs.core.header import MOVER, WINNERS
from osotrio.envs.core.observer import Planes, action_masks, mover_planes
from osotrio.train.alphazero.openings import play_openings
from osotrio.train.alphazero.replay import Examples
from osotrio.train.alphazero.settings import AlphaZeroSettings
from osotrio.util import Array

_SOLVER_VISITS = 50_000  # For one move.
_SAMPLED_SHARE = 1 / 3  # Of the longest game. The paper samples 30 moves of chess.
_TRUST_IN_SEARCH = 0.25  # An unproven policy has noise, so a difference from it counts for less.
_ERROR_GAIN = 4  # A position in which the network errs by a quarter is always kept.


class Rollout(NamedTuple):
    examples: list[Examples]
    """The positions of the games that ended in it."""
    games: int
    moves: int
    evaluations: int
    worker_seconds: float = 0.0
    """CPU time outside this process."""


class SelfPlay:
    def __init__(
        self, game: Game, settings: AlphaZeroSettings, rng: np.random.Generator, planes: Planes
    ) -> None:
        count, empties = settings.num_games, settings.solver_empties
        teacher = SolverHelp(game.max_moves - empties, _SOLVER_VISITS, solves_every_move=True)
        is_gumbel = settings.search == "gumbel"
        self._game = game
        self._settings = settings
        rate = settings.error_rate if is_gumbel else 0.0
        self._has_errors = rate > 0
        self._error_rates = rate + min(rate, 1 - rate) * ((2 * np.arange(count) + 1) / count - 1)
        """By game, spread around the setting, so that some tables are strong and some weak."""
        self.search = (LinesSearch if settings.network == "lines" else Search)(
            game,
            settings.simulations,
            settings.search,
            planes,
            rng,
            considered=settings.considered if is_gumbel else None,
            value_scale=settings.value_scale if is_gumbel else None,
            error_rate=settings.error_rate if is_gumbel else None,
            shortcuts=settings.shortcuts,
            draw_value=settings.draw_value,
            skip_forced=settings.shortcuts,
            _solver=teacher if empties else None,
        )
        """Its generator is all the chance that the games have."""
        self._batch = BatchEnv(game.rules_spec, count, copy=False)
        self._rows = np.arange(count)
        self._lengths = np.zeros(count, np.int64)
        self._history = Examples.zeros(game, count, game.max_moves)
        self._search_weights = np.zeros((count, game.max_moves), np.float32)
        self._is_skipped = np.zeros((count, game.max_moves), np.bool_)
        self._finished = 0
        self._batch.reset()
        play_openings(self._batch.states, settings, self.search)

    def play(self, evaluate: Evaluator) -> Rollout:
        """Make `rollout_steps` moves in each game."""
        self._finished = self.search.evaluations = 0
        self.search.clear_solver_tables()
        steps = self._settings.rollout_steps
        examples = [each for _ in range(steps) if (each := self._move(evaluate))]
        return Rollout(examples, self._finished, steps * len(self._rows), self.search.evaluations)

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
        found = self.search.run(batch, evaluate, explore=True)
        record = batch.states, found.policies, found.values, found.is_proven, found.used_solver
        for past, now in zip(self._history, record, strict=True):
            past[here] = now
        self._search_weights[here] = np.where(
            found.is_proven, 1, found.was_searched * (1 - settings.td_lambda)
        )
        if settings.easy_share < 1:
            self._is_skipped[here] = self._skips(evaluate, found)
        actions = self._with_errors(found) if self._has_errors else self._actions(found)
        self._lengths += 1
        step = batch.step(actions)
        ended = np.flatnonzero(step.done)
        if not len(ended):
            return None
        is_draw = batch.final_states[ended, WINNERS, None] == 0
        examples = self._collect(ended, np.where(is_draw, settings.draw_value, step.rewards[ended]))
        self._finished += len(ended)
        self._lengths[ended] = 0
        batch.states[ended] = play_openings(batch.states[ended], settings, self.search, evaluate)
        return examples

    def _actions(self, found: SearchResult) -> Array:
        """Gumbel search's moves are samples already. PUCT's early ones are sampled by visits."""
        if self._settings.search == "gumbel":
            return found.actions
        sampled = sample_actions(found.policies, self.search.rng.random(len(self._rows)))
        is_early = self._lengths <= _SAMPLED_SHARE * self._game.max_moves
        return np.where(is_early, sampled, found.actions)

    def _with_errors(self, found: SearchResult) -> Array:
        """The moves, with the errors that the search allows for.

        A seat does not expect to err itself, so its value targets stop at its own errors, as in
        Watkins's Q(lambda).
        """
        states, rate = self._batch.states, self._error_rates
        luck, samples = self.search.rng.random((2, len(states)))
        errors = np.where(
            luck < rate * SLIP_SHARE,
            random_moves(self._game, states, samples),
            greedy_moves(self._game, states, samples),
        )
        self._search_weights[luck < rate, self._lengths[luck < rate]] = 1
        return np.where(luck < rate, errors, found.actions)

    def _skips(self, evaluate: Evaluator, found: SearchResult) -> Array:
        """Which positions to leave out: most of those in which search agrees with the network."""
        search, states = self.search, self._batch.states
        masks = action_masks(self._game, states)
        logits, values = evaluate(mover_planes(self._game, states, search.planes), masks)
        search.evaluations += len(states)
        priors = masked_softmax(logits, masks)
        errors = np.where(
            found.is_proven | ~found.was_searched,
            (priors * (found.policies == 0)).sum(axis=1),
            (priors - found.policies).clip(0).sum(axis=1) * _TRUST_IN_SEARCH,
        )
        errors += (values[:, 0] - found.values[self._rows, states[:, MOVER]]) ** 2
        shares = self._settings.easy_share + _ERROR_GAIN * errors
        return np.asarray(search.rng.random(len(states)) >= shares)

    def _collect(self, rows: Array, results: Array) -> Examples:
        lengths = self._lengths[rows]
        played = rows, slice(lengths.max())
        past = Examples(*(array[played] for array in self._history))
        was_played = np.arange(lengths.max()) < lengths[:, None]
        weights = (self._search_weights[played] * was_played)[..., None]
        if self._has_errors:  # A search then speaks only for its own seat.
            weights = weights * (past.states[..., MOVER, None] == np.arange(self._game.num_players))
        targets = value_targets(past.values, weights, results)
        is_kept = was_played & ~self._is_skipped[played]
        return Examples(*(array[is_kept] for array in past._replace(values=targets)))


def warm_up(model: Model, settings: AlphaZeroSettings) -> None:
    """Compile what self-play needs, so that no run's clock pays for it."""
    brief = dataclasses.replace(settings, num_games=1, rollout_steps=1, simulations=2)
    games = SelfPlay(model.game, brief, np.random.default_rng(0), model.architecture.planes)
    games.play(model.frozen().evaluator())


def value_targets(searched: Array, weights: Array, results: Array) -> Array:
    """TD(lambda) targets: each position's search value, blended with the next one's target.

    `searched` is `(games, moves, seats)`, and `weights` gives its weight, for each seat or for all.
    All is by absolute seat, so no sign flips, whoever moves next.
    """
    targets = np.empty_like(searched)
    for move in reversed(range(searched.shape[1])):
        results = results + weights[:, move] * (searched[:, move] - results)
        targets[:, move] = results
    return targets
