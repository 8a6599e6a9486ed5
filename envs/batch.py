"""`BatchEnv`: many games of one variant, stepped together in compiled code."""

import math
from typing import Annotated, Any, NamedTuple

import numpy as np

from osotrio.envs.core import header, kernels
from osotrio.envs.core.compiled import entry_point
from osotrio.envs.core.errors import IllegalMoveError, InputError, quote
from osotrio.envs.core.game import Game
from osotrio.envs.core.header import MOVER, OVER, Array
from osotrio.envs.core.kernels import Rules
from osotrio.envs.core.options import Range, checked
from osotrio.envs.core.referee import FirstPlayer, Illegal, Starters
from osotrio.envs.core.registry import as_game
from osotrio.envs.core.state import State

_MAX_BYTES = 8 * 2**30
_ALL_LEGAL = -1


class BatchStep(NamedTuple):
    """One row a game. Where `done`, the first three describe the new game that took its place."""

    observation: Array
    """int8 `(games, rows, columns, planes)`, as each game's mover sees it."""
    action_mask: Array
    """int8 `(games, actions)`."""
    current_player: Array
    """int64 `(games,)`."""
    rewards: Array
    """float32 `(games, seats)`, by absolute seat, for this step only."""
    done: Array
    """bool `(games,)`."""


class BatchEnv:
    """With `copy=False`, each call overwrites the arrays that the last one returned."""

    def __init__(
        self,
        game: Game | str,
        num_games: int,
        *,
        first_player: FirstPlayer = 0,
        illegal: Illegal = "raise",
        copy: bool = True,
    ) -> None:
        self.game = game = as_game(game)
        count = checked("num_games", num_games, Annotated[int, Range(1, _most_games(game))])
        self.num_games: int = count
        self._forfeits_illegal = checked("illegal", illegal, Illegal) == "forfeit"
        self._copy = checked("copy", copy, bool)
        self._starters = Starters(game, first_player, count)
        self._everyone = np.ones(count, np.bool_)
        self._has_begun = False
        self.states = np.zeros((count, game.state_size), np.int32)
        self.final_states = np.zeros_like(self.states)
        self._step = BatchStep(
            observation=np.zeros((count, *game.observation_shape), np.int8),
            action_mask=np.zeros((count, game.num_actions), np.int8),
            current_player=np.zeros(count, np.int64),
            rewards=np.zeros((count, game.num_players), np.float32),
            done=np.zeros(count, np.bool_),
        )

    def reset(self, seed: int | None = None) -> BatchStep:
        """Begin a new game on every row."""
        self._starters.reseed(seed)
        seats = range(self.game.num_players)
        openings = np.stack([self.game.new_state(seat).array for seat in seats])
        step = self.restore(openings[self._starters.upcoming])
        self._starters.advance()
        return step

    def restore(self, states: Array) -> BatchStep:
        """Go on from a copy of `states`, taken earlier."""
        self.states[:] = states
        self.final_states[:] = 0
        self._step.rewards[:] = 0
        self._step.done[:] = False
        self._has_begun = True
        return self._describe(self._everyone)

    def step(self, actions: Any, active: Any = None) -> BatchStep:
        """Play one action a row. Rows where `active` is false wait, whatever their action."""
        self._require_reset()
        actions = self._column("actions", actions, "iu", "integers").astype(np.int64, copy=False)
        active = self._everyone if active is None else self._column("active", active, "b", "bools")
        self._check_actions(actions, active)
        game, step = self.game, self._step
        _play_rows(game.rules, self.states, actions, active, game.rivals, step.rewards)
        _restart_rows(
            game.rules, self.states, self.final_states, self._starters.upcoming, step.done
        )
        self._starters.advance(step.done)
        return self._describe(active)

    def state(self, row: int) -> State:
        """A copy of the position on a row."""
        return self._copy_row(self.states, row)

    def final_state(self, row: int) -> State:
        """The end of the last game that finished on a row: its observations and returns."""
        state = self._copy_row(self.final_states, row)
        if not state.is_over:
            raise InputError(f"no game has finished on row {row} since reset()")
        return state

    def _require_reset(self) -> None:
        if not self._has_begun:
            raise RuntimeError("call reset() first: no game has begun")

    def _copy_row(self, states: Array, row: int) -> State:
        self._require_reset()
        row = checked("row", row, Annotated[int, Range(0, self.num_games - 1)])
        return State(self.game, states[row].copy())

    def _column(self, name: str, values: Any, kinds: str, wanted: str) -> Array:
        try:
            # A copy, since the caller may pass back one of the arrays that this step overwrites.
            column = np.asarray(values).copy()
        except (TypeError, ValueError):
            column = np.array(None)
        if column.shape != (self.num_games,) or column.dtype.kind not in kinds:
            raise IllegalMoveError(
                f"{name} must be {self.num_games} {wanted}, one a game, not {quote(values)} "
                f"({column.dtype} of shape {column.shape})"
            )
        return column

    def _check_actions(self, actions: Array, active: Array) -> None:
        game = self.game
        row = _first_refused(
            game.rules, self.states, actions, active, game.num_actions, self._forfeits_illegal
        )
        if row != _ALL_LEGAL:
            try:
                self.state(row).apply(int(actions[row]))
            except IllegalMoveError as error:
                raise IllegalMoveError(f"row {row}: {error}") from None

    def _describe(self, changed: Array) -> BatchStep:
        step = self._step
        planes = step.observation.reshape(self.num_games, -1)
        # Shared arrays may have been written to by the caller, so none of their rows is kept.
        rows = changed if self._copy else self._everyone
        _describe_rows(
            self.game.rules, self.states, rows, planes, step.action_mask, step.current_player
        )
        return BatchStep(*(array.copy() for array in step)) if self._copy else step


def _most_games(game: Game) -> int:
    """Two states, two copies of what a step returns, and a few numbers for each game."""
    returned = math.prod(game.observation_shape) + game.num_actions
    return _MAX_BYTES // (2 * 4 * game.state_size + 2 * returned + 80)


@entry_point
def _first_refused(
    rules: Rules, states: Array, actions: Array, active: Array, num_actions: int, forfeits: bool
) -> int:
    for row in range(len(states)):
        if active[row]:
            if not 0 <= actions[row] < num_actions:
                return row
            if not (forfeits or kernels.is_legal(rules, states[row], actions[row])):
                return row
    return _ALL_LEGAL


@entry_point
def _play_rows(
    rules: Rules, states: Array, actions: Array, active: Array, rivals: Array, rewards: Array
) -> None:
    for row in range(len(states)):
        state = states[row]
        for seat in range(len(rivals)):
            rewards[row, seat] = 0.0
        if not active[row]:
            continue
        for seat in range(len(rivals)):
            rewards[row, seat] -= kernels.payoff(rules, state, seat)
        if kernels.is_legal(rules, state, actions[row]):
            kernels.play(rules, state, actions[row])
        else:
            header.forfeit(state, rivals)
        for seat in range(len(rivals)):
            rewards[row, seat] += kernels.payoff(rules, state, seat)


@entry_point
def _restart_rows(rules: Rules, states: Array, finals: Array, starters: Array, done: Array) -> None:
    for row in range(len(states)):
        done[row] = states[row, OVER]
        if done[row]:
            header.copy_state(states[row], finals[row])
            kernels.start(rules, states[row], starters[row])


@entry_point
def _describe_rows(
    rules: Rules, states: Array, rows: Array, planes: Array, masks: Array, movers: Array
) -> None:
    for row in range(len(states)):
        if rows[row]:
            movers[row] = states[row, MOVER]
            kernels.observe(rules, states[row], movers[row], planes[row])
            kernels.fill_mask(rules, states[row], masks[row])
