"""Alpha-beta with a transposition table. It is paranoid search: all other sides are one enemy.

The search keeps its own stack, so that it can return to Python often, for the clock and for
Ctrl-C, and then go on where it was.
"""

from typing import Any, NamedTuple

import numpy as np

from osotrio.envs import Game, State
from osotrio.envs.compiler import kernel, long_entry_point
from osotrio.envs.core import Rules, header, kernels
from osotrio.envs.core.header import MOVER, OVER, PLACED, WINNERS
from osotrio.util import Array

# A finished game outweighs any estimate. Then a quicker win counts, and last the margin.
_PER_PLACEMENT = 1 << 13
_WIN = 1 << 24
DECISIVE = _WIN // 2
_INFINITY = 2 * _WIN

_TABLE_ENTRIES = 1 << 19
_HASH_MULTIPLIER = np.uint64(0x9E3779B97F4A7C15)
_NO_ACTION = -1

# Values in a frame or an entry are for the side that moves there.
_FRAME = np.dtype(
    [
        (name, np.int64)
        for name in (
            "sign",  # +1 where the searching side moves, else -1.
            "depth",  # Changes of mover still to search.
            "alpha",
            "beta",
            "best",
            "best_action",
            "tried",
            "count",
        )
    ]
    + [("key", np.uint64)]
)
_ENTRY = np.dtype(
    [("key", np.uint64), *((name, np.int32) for name in ("lower", "upper", "depth", "action"))]
)
_PROGRESS = np.dtype(
    [
        ("generation", np.uint64),
        *((name, np.int64) for name in ("seat", "ply", "nodes", "selective_after")),
    ]
)


class AlphaBeta(NamedTuple):
    """A search's arrays. The first three have one row a ply."""

    states: Array
    moves: Array
    frames: Array
    table: Array
    progress: Array
    rivals: Array
    mask: Array
    ranks: Array

    @classmethod
    def allocate(cls, game: Game) -> "AlphaBeta":
        plies = game.max_moves + 1
        return cls(
            states=np.zeros((plies, game.state_size), np.int32),
            moves=np.zeros((plies, game.num_actions), np.int32),
            frames=np.zeros(plies, _FRAME),
            table=np.zeros(_TABLE_ENTRIES, _ENTRY),
            progress=np.zeros(1, _PROGRESS),
            rivals=game.rivals,
            mask=np.zeros(game.num_actions, np.int8),
            ranks=np.zeros(game.num_actions, np.int32),
        )

    def clear_table(self) -> None:
        """Empty the table without touching it: an entry counts only in its own generation."""
        self.progress["generation"] += np.uint64(1)

    def begin(self, state: State, actions: Array, depth: int, selective_after: int) -> None:
        """Set up a search of these `actions`. Of equally good ones the earliest wins.

        After `selective_after` positions, a chain is followed along its best-ranked move alone,
        and the last mover may stand pat, as in a quiescence search.
        """
        self.states[0] = state.array
        self.moves[0, : len(actions)] = actions
        window = (-_INFINITY, _INFINITY)
        self.frames[0] = (1, depth, *window, -_INFINITY, _NO_ACTION, 0, len(actions), 0)
        generation = self.progress["generation"][0]
        self.progress[0] = (generation, state.current_player, 0, 0, selective_after)

    @property
    def best_action(self) -> int | None:
        """The best of the actions searched so far."""
        action = int(self.frames["best_action"][0])
        return None if action == _NO_ACTION else action

    @property
    def nodes(self) -> int:
        return int(self.progress["nodes"][0])

    @property
    def value(self) -> int:
        return int(self.frames["best"][0])


@long_entry_point
def advance(rules: Rules, search: AlphaBeta, steps: int) -> bool:
    """Search on for a while. True once the search is complete."""
    progress = search.progress[0]
    for _ in range(steps):
        ply = progress.ply
        frame = search.frames[ply]
        if frame.tried < frame.count and frame.best < frame.beta:
            if _try_next_move(rules, search, ply):
                progress.ply += 1
            else:
                _back_up(search, ply)
        elif ply == 0:
            return True
        else:
            _store(search.table, frame, progress.generation)
            progress.ply -= 1
            _back_up(search, ply - 1)
    return False


@kernel
def _try_next_move(rules: Rules, search: AlphaBeta, ply: int) -> bool:
    """Fill the next frame. True if it has moves to search, false if its value is known."""
    progress, frame, child = search.progress[0], search.frames[ply], search.frames[ply + 1]
    before, state = search.states[ply], search.states[ply + 1]
    header.copy_state(before, state)
    kernels.play(rules, state, search.moves[ply, frame.tried])
    frame.tried += 1
    progress.nodes += 1

    moves_again = state[MOVER] == before[MOVER]
    if moves_again and ply > 0 and progress.nodes > progress.selective_after:
        frame.count = frame.tried
    child.depth = frame.depth if moves_again else frame.depth - 1
    child.sign = -1 if search.rivals[progress.seat] >> state[MOVER] & 1 else 1
    if state[OVER]:
        child.best = child.sign * _final_value(state, progress.seat)
        return False
    if child.depth == 0:
        child.best = child.sign * kernels.estimate(rules, state, progress.seat)
        return False

    alpha = max(frame.alpha, frame.best)
    same_side = child.sign == frame.sign
    child.alpha = alpha if same_side else -frame.beta
    child.beta = frame.beta if same_side else -alpha
    child.key = _hash(state)
    return _expand(rules, search, ply + 1)


@kernel
def _expand(rules: Rules, search: AlphaBeta, ply: int) -> bool:
    progress, frame = search.progress[0], search.frames[ply]
    entry = _entry_for(search.table, frame.key)
    known = entry.key == frame.key + progress.generation
    # A value from another depth would make the result depend on the order of the search.
    if known and entry.depth == frame.depth:
        if entry.lower >= frame.beta or entry.lower == entry.upper:
            frame.best = entry.lower
            return False
        if entry.upper <= frame.alpha:
            frame.best = entry.upper
            return False
    frame.best = -_INFINITY
    stands_pat = frame.depth == 1 and progress.nodes > progress.selective_after
    if stands_pat:
        frame.best = frame.sign * kernels.estimate(rules, search.states[ply], progress.seat)
        if frame.best >= frame.beta:
            return False
    kernels.fill_mask(rules, search.states[ply], search.mask)
    kernels.rank(rules, search.states[ply], search.ranks)
    if known:
        search.ranks[entry.action] = _INFINITY
    count = _order_moves(search.mask, search.ranks, search.moves[ply])
    frame.count, frame.tried = 1 if stands_pat else count, 0
    frame.best_action = search.moves[ply, 0]
    return True


@kernel
def _order_moves(mask: Array, ranks: Array, moves: Array) -> int:
    """List the legal actions from the highest rank down. Ranks are few: one pass for each."""
    count, level = 0, _INFINITY
    while level > -_INFINITY:
        below = -_INFINITY
        for action in range(len(mask)):
            if mask[action] and ranks[action] == level:
                moves[count] = action
                count += 1
            elif mask[action] and ranks[action] < level:
                below = max(below, ranks[action])
        level = below
    return count


@kernel
def _back_up(search: AlphaBeta, ply: int) -> None:
    frame, child = search.frames[ply], search.frames[ply + 1]
    value = frame.sign * child.sign * child.best
    if value > frame.best:
        frame.best = value
        frame.best_action = search.moves[ply, frame.tried - 1]


@kernel
def _store(table: Array, frame: Any, generation: np.uint64) -> None:
    entry = _entry_for(table, frame.key)
    entry.key = frame.key + generation
    entry.depth = frame.depth
    entry.action = frame.best_action
    entry.lower = frame.best if frame.best > frame.alpha else -_INFINITY
    entry.upper = frame.best if frame.best < frame.beta else _INFINITY


@kernel
def _entry_for(table: Array, key: np.uint64) -> Any:
    return table[key & np.uint64(_TABLE_ENTRIES - 1)]


@kernel
def _hash(state: Array) -> np.uint64:
    key = _HASH_MULTIPLIER
    for value in state:
        key = (key ^ np.uint64(value)) * _HASH_MULTIPLIER
        key ^= key >> np.uint64(32)
    return key


@kernel
def _final_value(state: Array, seat: int) -> int:
    if not state[WINNERS]:
        return 0
    sign = 1 if header.has_won(state, seat) else -1
    return int(sign * (_WIN - state[PLACED] * _PER_PLACEMENT) + header.lead(state, seat))
