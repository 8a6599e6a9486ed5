"""Many games of a network against itself, which give positions with policy and value targets."""

from collections.abc import Callable

import numpy as np

from osotrio.agents.search.greedy import greedy_moves
from osotrio.agents.search.gumbel.search import Evaluator, Search
from osotrio.envs import BatchEnv
from osotrio.envs.core.header import WINNERS
from osotrio.envs.util import Array
from osotrio.train.alphazero.replay import Examples


class SelfPlay:
    def __init__(
        self,
        search: Search,
        opening: Callable[[Array], None],
        td_lambda: float,
        rng: np.random.Generator,
        greedy_share: float = 0.0,
    ) -> None:
        game, count = search.game, search.most_trees
        self._search = search
        self._opening = opening
        self._td_lambda = td_lambda
        self._rng = rng
        self._greedy_share = greedy_share
        self._batch = BatchEnv(game.rules_spec, count, copy=False)
        self._rows = np.arange(count)
        self._lengths = np.zeros(count, np.int64)
        self._history = Examples.zeros(game, count, game.max_moves)
        self._search_weights = np.zeros((count, game.max_moves), np.float32)
        self.finished = 0
        self._batch.reset()
        self._open(self._rows)

    def play(self, evaluate: Evaluator, moves: int) -> list[Examples]:
        """Make `moves` moves in each game. Returns the positions of the games that have ended."""
        self._search.clear_solver_table()
        return [examples for _ in range(moves) if (examples := self._move(evaluate))]

    def snapshot(self) -> dict[str, Array]:
        """The games in progress."""
        history = {f"past_{name}": array for name, array in self._history._asdict().items()}
        return {
            "states": self._batch.states,
            "lengths": self._lengths,
            "trust": self._search_weights,
            **history,
        }

    def restore(self, snapshot: dict[str, Array]) -> None:
        for name, array in self.snapshot().items():
            array[:] = snapshot[name]

    def _move(self, evaluate: Evaluator) -> Examples | None:
        batch, here = self._batch, (self._rows, self._lengths)
        noise = self._rng.gumbel(size=(batch.num_games, batch.game.num_actions))
        found = self._search.run(batch.states, evaluate, noise)
        for past, now in zip(
            self._history, (batch.states, found.policies, found.values), strict=True
        ):
            past[here] = now
        self._search_weights[here] = np.where(
            found.is_proven, 1, found.was_searched * (1 - self._td_lambda)
        )
        self._lengths += 1
        if self._greedy_share:
            is_greedy = (self._rng.random(batch.num_games) < self._greedy_share) & ~found.is_proven
            samples = self._rng.random(is_greedy.sum())
            found.actions[is_greedy] = greedy_moves(batch.game, batch.states[is_greedy], samples)
        step = batch.step(found.actions)
        ended = np.flatnonzero(step.done)
        if not len(ended):
            return None
        is_draw = batch.final_states[ended, WINNERS, None] == 0
        results = np.where(is_draw, self._search.settings.draw_value, step.rewards[ended])
        examples = self._collect(ended, results)
        self.finished += len(ended)
        self._open(ended)
        return examples

    def _collect(self, rows: Array, results: Array) -> Examples:
        lengths = self._lengths[rows]
        longest = lengths.max()
        states, policies, values = (array[rows, :longest] for array in self._history)
        was_played = np.arange(longest) < lengths[:, None]
        targets = value_targets(values, self._search_weights[rows, :longest] * was_played, results)
        return Examples(states[was_played], policies[was_played], targets[was_played])

    def _open(self, rows: Array) -> None:
        states = self._batch.states[rows]
        self._opening(states)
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
