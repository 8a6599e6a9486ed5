"""The compiled functions that make a game, and generic versions that pick the game's own.

A game's rules are a `NamedTuple` of numbers. Generic code calls `play(rules, state, action)`,
and the tuple's class selects the function when that code is compiled.
"""

from collections.abc import Callable
from typing import Any, NamedTuple

from osotrio.envs.compiler import inlined, kernel
from osotrio.envs.compiler.linking import register_choice
from osotrio.envs.core.masks import count_legal, nth_legal
from osotrio.envs.core.transposition import UNKNOWN, TranspositionTable
from osotrio.util import Array

Rules = Any

SEVERAL = -1


@kernel
def each_move_alone(rules: Rules, state: Array, groups: Array) -> None:
    for action in range(len(groups)):
        groups[action] = action if is_legal(rules, state, action) else -1


@inlined
def only_group(rules: Rules, state: Array, groups: Array) -> int:
    group_moves(rules, state, groups)
    only = SEVERAL
    for action in range(len(groups)):
        if groups[action] == action:
            if only != SEVERAL:
                return SEVERAL
            only = action
    return only


@inlined
def pick_from_mask(rules: Rules, state: Array, sample: float, mask: Array) -> int:
    fill_mask(rules, state, mask)
    return nth_legal(mask, int(sample * count_legal(mask)))


@kernel
def _rank_afresh(rules: Rules, state: Array, action: int, ranks: Array) -> None:
    rank(rules, state, ranks)


@kernel
def _no_proof(rules: Rules, state: Array, margin: int, table: TranspositionTable) -> int:
    return UNKNOWN


@kernel
def _no_bound(rules: Rules, state: Array, seat: int) -> int:
    return -(2**31)


class Kernels(NamedTuple):
    """A game's kernels. Each takes `(rules, state, ...)`, and overwrites its flat outputs."""

    start: Callable[[Rules, Array, int], None]
    """Set up a new game in which this seat moves first."""
    is_legal: Callable[[Rules, Array, int], bool]
    """Whether an action in range may be played in an unfinished game."""
    fill_mask: Callable[[Rules, Array, Array], None]
    """Write 1 for each legal action of an unfinished game, else 0."""
    play: Callable[[Rules, Array, int], None]
    """Play a legal action, and set the next mover or finish the game."""
    payoff: Callable[[Rules, Array, int], float]
    """A seat's rewards so far. They change only when the mover scores or the game ends."""
    observe: Callable[[Rules, Array, int, Array], None]
    """Write a seat's observation, in (row, column, plane) order, to each cell's first planes."""
    encode: Callable[[Rules, Array, int, Array, Array], None]
    """Write a seat's derived planes to each cell's last planes. The last array is spare."""
    rank: Callable[[Rules, Array, Array], None]
    """Write how good each legal action looks at a glance. Greedy plays a highest one."""
    estimate: Callable[[Rules, Array, int], int]
    """How well a seat stands at the horizon of a search, within ±4,000."""
    group_moves: Callable[[Rules, Array, Array], None] = each_move_alone
    """For each action, write the first that is just as good, or -1 if a search can skip it."""
    forced_move: Callable[[Rules, Array, Array], int] = only_group
    """The first move of the only such group, or `SEVERAL`. The array is spare."""
    prove: Callable[[Rules, Array, int, TranspositionTable], int] = _no_proof
    """Whether the mover can win by this margin: `YES`, `NO`, `UNKNOWN`, `TOO_LARGE`."""
    rerank: Callable[[Rules, Array, int, Array], None] = _rank_afresh
    """Update the ranks from before this action was played, in a game that goes on."""
    random_action: Callable[[Rules, Array, float, Array], int] = pick_from_mask
    """The legal action that a sample from [0, 1) picks, in their order. The mask is spare."""
    prove_coalition: Callable[[Rules, Array, int, TranspositionTable], int] = _no_proof
    """Whether these seats, one bit each, can make sure that one of them wins."""
    least_margin: Callable[[Rules, Array, int], int] = _no_bound
    """A margin that a seat ends with at least, however badly it plays on."""


_KERNELS: dict[type, Kernels] = {}


def register_kernels(rules_class: type, kernels: Kernels) -> None:
    _KERNELS[rules_class] = kernels


def _generic(name: str) -> Callable[..., Any]:
    def call(rules: Rules, *arguments: Any) -> Any:
        return getattr(_KERNELS[type(rules)], name)(rules, *arguments)

    register_choice(call, lambda rules: getattr(_KERNELS[rules.instance_class], name))
    return call


start = _generic("start")
is_legal = _generic("is_legal")
fill_mask = _generic("fill_mask")
play = _generic("play")
payoff = _generic("payoff")
observe = _generic("observe")
encode = _generic("encode")
rank = _generic("rank")
estimate = _generic("estimate")
group_moves = _generic("group_moves")
forced_move = _generic("forced_move")
prove = _generic("prove")
rerank = _generic("rerank")
random_action = _generic("random_action")
prove_coalition = _generic("prove_coalition")
least_margin = _generic("least_margin")
