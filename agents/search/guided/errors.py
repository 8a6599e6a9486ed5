"""Opponents who err.

Among three or four sides, a search that takes all for perfect (max-n) leaves it to one player to
stop another, and loses whenever that one fails. So, in the spirit of prob-max-n (Sturtevant,
Zinkevich and Bowling, 2006), an opponent picks evenly among the moves that are worth searching with
probability `error_rate`. A few of its errors are worse: a *slip* is a missed block.
"""

from typing import Any

from osotrio.agents.search.guided.tree import Forest
from osotrio.envs.compiler import inlined, kernel
from osotrio.envs.core import Rules, header, kernels
from osotrio.envs.core.header import MOVER, OVER, WINNERS
from osotrio.envs.core.kernels import SEVERAL
from osotrio.util import Array

SLIP_SHARE = 0.03
"""Of the errors. With more, the search makes idle threats in the hope that they are missed."""
USUAL_ERROR_RATES = {3: 0.1, 4: 0.25}
"""Our agents', by the number of sides. More costs games against strong players."""


@inlined
def error_rate(forest: Forest, node: int) -> float:
    """That of the seat to move in a node's state. The seat that searches makes no errors."""
    settings = forest.settings[0]
    if not settings.error_rate:
        return 0.0
    root = node - node % settings.capacity
    return float(settings.error_rate * (forest.states[node, MOVER] != forest.states[root, MOVER]))


@inlined
def with_slips(node: Any, seat: int, value: float) -> float:
    """The value of the move that leads to a node, given that of its position."""
    return float(value + (node.slip_value[seat] - node.slip_chance * value))


@kernel
def allow_for_slip(rules: Rules, forest: Forest, index: int, forced: int) -> None:
    """Count into a node the chance that its mover misses this move, and so loses."""
    seats, node, rate = (
        forest.settings[0].num_players,
        forest.nodes[index],
        error_rate(forest, index),
    )
    if rate and _is_block(rules, forest, forest.states[index], forced):
        chance = (1 - node.slip_chance) * rate * SLIP_SHARE
        node.slip_chance += chance
        for seat in range(seats):
            node.slip_value[seat] += chance * header.outcome(forest.states[-1], seat, seats)


@inlined
def _is_block(rules: Rules, forest: Forest, state: Array, forced: int) -> bool:
    """Whether the game goes on after this move, and is won after another: in the spare state."""
    trial, other = forest.states[-1], SEVERAL
    header.copy_state(state, trial)
    kernels.play(rules, trial, forced)
    if trial[OVER]:
        return False
    for action in range(len(forest.groups)):
        other = action if action != forced and kernels.is_legal(rules, state, action) else other
    header.copy_state(state, trial)
    while other != SEVERAL:
        kernels.play(rules, trial, other)
        other = SEVERAL if trial[OVER] else kernels.forced_move(rules, trial, forest.groups)
    return bool(trial[WINNERS])
