"""Search trees, one for each of many games, in arrays that compiled code shares.

Values are vectors by absolute seat, and each node maximises its own mover's entry. So nothing
here assumes that players alternate, or that there are two.
"""

from typing import Any, NamedTuple

import numpy as np

from osotrio.envs import Game
from osotrio.envs.compiler import inlined
from osotrio.envs.core.header import MAX_SEATS
from osotrio.util import Array

NO_NODE = -1
PENDING, EXPANDED, PROVEN = range(3)  # A pending node waits for the network.

_VISIT_BASE = 50  # The paper's c_visit.

_NODE = np.dtype(
    [
        *((name, np.int32) for name in ("status", "parent", "mover", "num_edges")),
        ("started", np.int32),  # Simulations that have come this way, finished or not.
        ("visits", np.int32),  # Those that have finished.
        ("network_value", np.float32),  # For the mover.
        ("value", np.float32, MAX_SEATS),  # The mean over the visits, or the proven result.
    ]
)
_EDGE = np.dtype([("action", np.int32), ("child", np.int32), ("prior", np.float32)])
_TREE = np.dtype(
    [
        (name, np.int64)
        for name in (
            "num_nodes",
            "candidates",  # How many moves sequential halving still keeps.
            "halvings",  # How many rounds it has in all.
            "visit_goal",  # The simulations that each candidate gets before the next halving.
            "solver_visits",  # Left for this move.
        )
    ]
)
_SETTINGS = np.dtype(
    [
        *((name, np.int64) for name in ("simulations", "considered", "leaves_per_tree")),
        *((name, np.int64) for name in ("solve_from", "solver_visits", "solves_every_move")),
        *((name, np.int64) for name in ("num_players", "num_trees", "num_leaves")),
        *((name, np.float64) for name in ("value_scale", "draw_value", "loss_value")),
    ]
)


class Forest(NamedTuple):
    """Node `tree * capacity` is a tree's root. A leaf is a node that waits for the network."""

    settings: Array
    trees: Array
    noise: Array
    """By tree and edge of its root, as are the next."""
    is_candidate: Array
    nodes: Array
    edges: Array
    states: Array
    leaves: Array
    groups: Array
    """By leaf and action, as `kernels.group_moves` writes them."""
    by_edge: Array
    """Spare, one an action."""
    rivals: Array

    @classmethod
    def allocate(cls, game: Game, trees: int, capacity: int, leaves_per_tree: int) -> "Forest":
        nodes, leaves, actions = trees * capacity, trees * leaves_per_tree, game.num_actions
        return cls(
            settings=np.zeros(1, _SETTINGS),
            trees=np.zeros(trees, _TREE),
            noise=np.zeros((trees, actions)),
            is_candidate=np.zeros((trees, actions), np.bool_),
            nodes=np.zeros(nodes, _NODE),
            edges=np.zeros((nodes, actions), _EDGE),
            states=np.zeros((nodes, game.state_size), np.int32),
            leaves=np.zeros(leaves, np.int64),
            groups=np.zeros((leaves + 1, actions), np.int32),
            by_edge=np.zeros(actions),
            rivals=game.rivals,
        )


def node_bytes(game: Game) -> int:
    return int(_NODE.itemsize + _EDGE.itemsize * game.num_actions + 4 * game.state_size)


@inlined
def is_proven(nodes: Array, child: int) -> bool:
    return bool(child != NO_NODE and nodes[child].status == PROVEN)


@inlined
def has_value(nodes: Array, child: int) -> bool:
    return bool(child != NO_NODE and nodes[child].status != PENDING)


@inlined
def started_visits(nodes: Array, child: int) -> int:
    return 0 if child == NO_NODE else int(nodes[child].started)


@inlined
def completed_q_logits(nodes: Array, edges: Array, node: Any, scale: float, logits: Array) -> None:
    """Write sigma(completed Q) for each edge: the paper's equations 8 and 10.

    An unvisited edge takes the mixed value (equation 33), and all are shifted to make that 0.
    """
    visits = most = 0
    mass = weighted = 0.0
    for index in range(node.num_edges):
        edge = edges[index]
        if has_value(nodes, edge.child):
            child = nodes[edge.child]
            visits, most = visits + child.visits, max(most, child.visits)
            mass += edge.prior
            weighted += edge.prior * child.value[node.mover]
    mixed = (node.network_value + (visits * weighted / mass if mass else 0)) / (1 + visits)
    for index in range(node.num_edges):
        child = edges[index].child
        value = nodes[child].value[node.mover] if has_value(nodes, child) else mixed
        logits[index] = (_VISIT_BASE + most) * scale * (value - mixed)
