"""`BatchEnv`: many games of one variant, stepped together in compiled code."""

import math
from collections.abc import Sequence
from typing import Annotated, Any, NamedTuple

import numpy as np

from osotrio.envs.compiler import entry_point, inlined, kernel, long_entry_point, unchecked
from osotrio.envs.compiler.owning import OwnsArrays
from osotrio.envs.core import Rules, header, kernels, observer
from osotrio.envs.core.game import Game, State
from osotrio.envs.core.header import MOVER, OVER, POINTS
from osotrio.envs.core.masks import count_legal, nth_legal
from osotrio.envs.core.referee import FirstPlayer, FirstPlayers, Illegal
from osotrio.envs.core.registry import as_game
from osotrio.envs.core.starts import Start, checked_starts, opening_length
from osotrio.util import Array, IllegalMoveError, InputError, Lock, Range, Seed, checked, quote
from osotrio.util.machine import GIB, require_memory

_MAX_BYTES = 8 * GIB
_ALL_LEGAL = -1
_STARTS_STREAM = 1  # Beside the stream that picks first players from the same seed.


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


class BatchEnv(OwnsArrays):
    """Many games at once, with every seat's moves, in compiled code.

    A batch that would take over 8 GiB, or more memory than the machine has, is refused. A step
    releases Python's lock, so two threads with a batch each use two cores. Threads that share a
    batch take turns.

    Args:
        game: A game, or a spec such as `"oso"`. It is also an attribute.
        num_games: The number of rows. It is also an attribute.
        starts: Positions from which each game begins, sampled by the reset seed.
        opening_moves: Random moves at the start of each game, which never end it.
        first_player: A seat, `"random"` or `"alternate"`.
        illegal: With `"raise"`, one illegal action names its row and changes no game. With
            `"forfeit"`, it loses its game.
        derived_planes: Whether observations also have the derived planes.
        copy: If false, each call overwrites the arrays that the last one returned.
    """

    def __init__(
        self,
        game: Game | str,
        num_games: int,
        *,
        starts: Sequence[Start] | None = None,
        opening_moves: int = 0,
        first_player: FirstPlayer = 0,
        illegal: Illegal = "raise",
        derived_planes: bool = False,
        copy: bool = True,
    ) -> None:
        self.game = game = as_game(game)
        self._derived_planes = checked("derived_planes", derived_planes, bool)
        count = checked_size("num_games", num_games, game, self._derived_planes)
        self.num_games: int = count
        self._forfeits_illegal = checked("illegal", illegal, Illegal) == "forfeit"
        self._copy = checked("copy", copy, bool)
        self._first_players = FirstPlayers(game, first_player, count)
        self._starts = None
        if starts is not None:
            listed = checked_starts(game, "starts", starts, first_player)
            self._starts = np.stack([state.array for state in listed])
        self._opening_moves = opening_length(game, opening_moves)
        self._varies_starts = starts is not None or self._opening_moves > 0
        self._rng = np.random.default_rng()
        self._everyone = np.ones(count, np.bool_)
        self._has_begun = False
        self._lock = Lock()  # A step releases Python's, between its check and its moves.
        self.states = np.zeros((count, game.state_size), np.int32)
        self.final_states = np.zeros_like(self.states)
        self._paid = np.zeros((count, game.num_players))
        self._step = BatchStep(
            observation=np.zeros((count, *game.observation_shape), np.int8),
            action_mask=np.zeros((count, game.num_actions), np.int8),
            current_player=np.zeros(count, np.int64),
            rewards=np.zeros((count, game.num_players), np.float32),
            done=np.zeros(count, np.bool_),
        )

    def reset(self, seed: int | None = None) -> BatchStep:
        """Begin a new game on every row. A seed fixes the starts of all later games too."""
        self._first_players.reseed(seed)
        if seed is not None:
            self._rng = np.random.default_rng([checked("seed", seed, Seed), _STARTS_STREAM])
        seats = range(self.game.num_players)
        openings = np.stack([self.game.new_state(seat).array for seat in seats])
        self.states[:] = openings[self._first_players.upcoming]
        self._first_players.advance()
        self.final_states[:] = self._paid[:] = 0
        if self._varies_starts:
            self._vary_starts(np.arange(self.num_games), self._step)
        self._has_begun = True
        return self.step(np.zeros(self.num_games, np.int64), ~self._everyone)

    def step(self, actions: Any, active: Any = None) -> BatchStep:
        """Play one action a row. Rows where `active` is false wait, whatever their action."""
        self.require_reset()
        count = len(self.states)
        actions = as_column("actions", actions, count, np.int64)
        active = self._everyone if active is None else as_column("active", active, count, np.bool_)
        with self._lock:
            return self._play(actions, active)

    def _play(self, actions: Array, active: Array) -> BatchStep:
        game, step, starters = self.game, self._step, self._first_players.upcoming
        planes = step.observation
        if self._copy or self._derived_planes:
            planes = observer.new_planes(game, self.num_games, self._derived_planes)
            step = BatchStep(planes, *step[1:])
        memory = (self.states, self.final_states, starters, self._paid)
        forfeits = self._forfeits_illegal
        if not _step_rows(game.rules, game.rivals, forfeits, actions, active, *memory, step):
            rows = np.flatnonzero(active)
            check_actions(game, self.states, rows, actions[rows], forfeits)
        self._first_players.advance(step.done)
        if self._varies_starts:
            self._vary_starts(np.flatnonzero(step.done), step)
        if self._derived_planes:
            observer.fill_derived(game, self.states, step.current_player, planes)
        if self._copy:
            return BatchStep(planes, *(array.copy() for array in step[1:]))
        _, masks, movers, rewards, done = step  # Views, whose shapes are the caller's to change.
        return BatchStep(planes.view(), masks.view(), movers.view(), rewards.view(), done.view())

    def state(self, row: int) -> State:
        """A copy of the position on a row."""
        return self._copy_row(self.states, row)

    def final_state(self, row: int) -> State:
        """The end of the last game that finished on a row: its observations and returns."""
        state = self._copy_row(self.final_states, row)
        if not state.is_over:
            raise InputError(f"no game has finished on row {row} since reset()")
        return state

    def _vary_starts(self, rows: Array, step: BatchStep) -> None:
        """Move the new games on these rows to a start position, and play their opening moves."""
        if self._starts is not None:
            self.states[rows] = self._starts[self._rng.integers(len(self._starts), size=len(rows))]
        samples = self._rng.random((len(rows), self._opening_moves))
        trial = np.empty(self.game.state_size, np.int32)
        _open_rows(self.game.rules, rows, samples, trial, self.states, self._paid, step)

    def require_reset(self) -> None:
        if not self._has_begun:
            raise RuntimeError("call reset() first: no game has begun")

    def _copy_row(self, states: Array, row: int) -> State:
        self.require_reset()
        row = checked("row", row, Annotated[int, Range(0, self.num_games - 1)])
        return State(self.game, states[row].copy())


def checked_size(name: str, count: Any, game: Game, derived_planes: bool) -> int:
    """A number of games that fits in memory, at two states and two steps' arrays each."""
    derived = 2 * math.prod(game.derived_shape) if derived_planes else 0
    returned = math.prod(game.observation_shape) + derived + game.num_actions
    per_game = 2 * 4 * game.state_size + 2 * returned + 112
    size: int = checked(name, count, Annotated[int, Range(1, _MAX_BYTES // per_game)])
    require_memory(f"{size:,} games of {game.spec}", size * per_game)
    return size


def as_column(name: str, values: Any, count: int, dtype: type[np.int64 | np.bool_]) -> Array:
    """A copy, since the caller may pass back one of the arrays that a step overwrites."""
    kinds, wanted = ("b", "bools") if dtype is np.bool_ else ("iu", "integers")
    try:
        column = np.asarray(values[: count + 1] if isinstance(values, range) else values)
    except (TypeError, ValueError):
        column = np.array(None)
    if column.shape != (count,) or column.dtype.kind not in kinds:
        raise IllegalMoveError(
            f"{name} must be {count} {wanted}, one a game, not {quote(values)} "
            f"({column.dtype} of shape {column.shape})"
        )
    return column.astype(dtype)


def check_actions(game: Game, states: Array, rows: Array, actions: Array, forfeits: bool) -> None:
    """Raise for the first row whose action is out of range or, unless that forfeits, illegal."""
    index = _first_refused(game.rules, states, rows, actions, game.num_actions, forfeits)
    if index != _ALL_LEGAL:
        try:
            State(game, states[rows[index]].copy()).apply(int(actions[index]))
        except IllegalMoveError as error:
            raise IllegalMoveError(f"row {rows[index]}: {error}") from None


@entry_point
def _first_refused(
    rules: Rules, states: Array, rows: Array, actions: Array, num_actions: int, forfeits: bool
) -> int:
    for index in range(len(rows)):
        if is_refused(rules, states[rows[index]], actions[index], num_actions, forfeits):
            return index
    return _ALL_LEGAL


@inlined
def is_refused(rules: Rules, state: Array, action: int, num_actions: int, forfeits: bool) -> bool:
    return not (0 <= action < num_actions and (forfeits or kernels.is_legal(rules, state, action)))


@inlined
def _play_or_forfeit(rules: Rules, rivals: Array, state: Array, action: int) -> None:
    if kernels.is_legal(rules, state, action):
        kernels.play(rules, state, action)
    else:
        header.forfeit(state, rivals)


@unchecked
@long_entry_point
def _step_rows(
    rules: Rules,
    rivals: Array,
    forfeits: bool,
    actions: Array,
    active: Array,
    states: Array,
    finals: Array,
    starters: Array,
    paid: Array,
    step: BatchStep,
) -> bool:
    """Step every row in one pass, or return False, with nothing changed, if one is refused."""
    observations, masks, movers, rewards, done = step
    for row in range(len(states)):
        if active[row] and is_refused(rules, states[row], actions[row], masks.shape[1], forfeits):
            return False
    planes = observations.reshape(len(states), observations[0].size)
    rewards.reshape(rewards.size)[:] = 0
    for row in range(len(states)):
        state = states[row]
        mover = state[MOVER]
        points = state[POINTS + mover]
        if active[row] and forfeits:
            _play_or_forfeit(rules, rivals, state, actions[row])
        elif active[row]:
            kernels.play(rules, state, actions[row])
        done[row] = state[OVER]
        if done[row] or state[POINTS + mover] != points:
            for seat in range(len(rivals)):
                payoff = kernels.payoff(rules, state, seat)
                rewards[row, seat] = payoff - paid[row, seat]
                paid[row, seat] = 0.0 if done[row] else payoff
        if done[row]:
            header.copy_state(state, finals[row])
            kernels.start(rules, state, starters[row])
        movers[row] = state[MOVER]
        kernels.observe(rules, state, movers[row], planes[row])
        kernels.fill_mask(rules, state, masks[row])
    return True


@long_entry_point
def _open_rows(
    rules: Rules,
    rows: Array,
    samples: Array,
    trial: Array,
    states: Array,
    paid: Array,
    step: BatchStep,
) -> None:
    """Play a random move for each sample, and describe the positions. Their points go unpaid."""
    observations, masks, movers, _, _ = step
    planes = observations.reshape(len(states), observations[0].size)
    for index in range(len(rows)):
        row = rows[index]
        state = states[row]
        for sample in samples[index]:
            _play_without_ending(rules, state, sample, masks[row], trial)
        for seat in range(paid.shape[1]):
            paid[row, seat] = kernels.payoff(rules, state, seat)
        movers[row] = state[MOVER]
        kernels.observe(rules, state, movers[row], planes[row])
        kernels.fill_mask(rules, state, masks[row])


@kernel
def _play_without_ending(
    rules: Rules, state: Array, sample: float, mask: Array, trial: Array
) -> None:
    """Play any of the moves after which the game goes on, if there is one."""
    kernels.fill_mask(rules, state, mask)
    for left in range(count_legal(mask), 0, -1):
        sample *= left
        action = nth_legal(mask, int(sample))
        sample -= int(sample)  # What is left of it serves the next try.
        header.copy_state(state, trial)
        kernels.play(rules, trial, action)
        if not trial[OVER]:
            header.copy_state(trial, state)
            return
        mask[action] = 0
