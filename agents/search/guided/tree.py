"""Search trees, one for each of many games, in arrays that compiled code shares.

Values are vectors by absolute seat, and each node maximises its own mover's entry. So nothing
here assumes that players alternate, or that there are two. Most moves are never tried, so a move
is only a prior until a search picks it, and then becomes a child.
"""

from typing import Any, NamedTuple

import numpy as np

from osotrio.envs import Game
from osotrio.envs.compiler import inlined
from osotrio.envs.core.header import MAX_SEATS
from osotrio.util import Array

NO_NODE = NO_ACTION = -1

UNPLAYED = 0  # A node's status. Its move is not yet made.
PENDING = 1  # It waits for the network.
EVALUATED = 2
ENDED = 3  # Its game is over, in a search that backs up no proofs.
PROVEN = 4

_NODE = np.dtype(
    [
        ("score", np.float64),  # Spare, for ranking it among its siblings.
        ("value", np.float32, MAX_SEATS),  # The mean over the visits, or the proven result.
        ("slip_chance", np.float32),  # That one of the forced moves on the way to it is missed.
        ("slip_value", np.float32, MAX_SEATS),  # Those games' results, times their chances.
        ("network_value", np.float32),  # For the mover.
        ("prior", np.float32),
        ("parent", np.int32),
        ("started", np.int32),  # Simulations that have come this way, finished or not.
        ("visits", np.int32),  # Those that have finished.
        ("num_moves", np.int32),  # Those worth searching. 0 until it is expanded.
        *((name, np.int32) for name in ("num_children", "action")),
        *((name, np.int16) for name in ("status", "mover", "is_candidate")),
        ("padding", np.int16, 3),
    ]
)
_TREE = np.dtype(
    [
        (name, np.int64)
        for name in (
            "num_nodes",
            "candidates",  # How many moves sequential halving still keeps.
            "rounds",  # How many it has in all.
            "visit_goal",  # The simulations that each candidate gets before the next halving.
            "solver_visits",  # Left for this move.
            "solved",  # Nodes that the solver has settled.
        )
    ]
)
_SETTINGS = np.dtype(
    [
        *((name, np.int64) for name in ("simulations", "is_puct", "considered", "shortcuts")),
        *((name, np.int64) for name in ("skip_forced", "leaves_per_tree", "capacity")),
        *((name, np.int64) for name in ("solve_from", "solver_visits", "solves_every_move")),
        *((name, np.int64) for name in ("num_tables", "num_players", "num_trees", "num_leaves")),
        *((name, np.float64) for name in ("value_scale", "c_puct", "draw_value", "loss_value")),
        ("num_sides", np.int64),
        ("error_rate", np.float64),
    ]
)


class Forest(NamedTuple):
    """Node `tree * capacity` is a tree's root. A leaf is a node that waits for the network."""

    settings: Array
    trees: Array
    noise: Array
    """By tree and action. Gumbel search adds the logarithms of the root's priors to it."""
    nodes: Array
    states: Array
    """By node, and a spare one."""
    priors: Array
    """By node and action: the logits, and once it is expanded the priors of its untried moves."""
    children: Array
    """By node, in the order of their actions."""
    leaves: Array
    groups: Array
    """Spare, one an action, as is the next."""
    weights: Array
    carried: Array
    """Spare, one a seat."""
    rivals: Array

    @classmethod
    def allocate(cls, game: Game, trees: int, settings: dict[str, Any]) -> "Forest":
        nodes, actions = trees * settings["capacity"], game.num_actions
        return cls(
            settings=np.array(
                [tuple(settings.get(n, 0) for n in _SETTINGS.names or ())], _SETTINGS
            ),
            trees=np.zeros(trees, _TREE),
            noise=np.zeros((trees, actions)),
            nodes=np.zeros(nodes, _NODE),
            states=np.zeros((nodes + 1, game.state_size), np.int32),
            priors=np.zeros((nodes, actions), np.float32),
            children=np.zeros((nodes, actions), np.int32),
            leaves=np.zeros(trees * settings["leaves_per_tree"], np.int64),
            groups=np.zeros(actions, np.int32),
            weights=np.zeros(actions),
            carried=np.zeros(game.num_players, np.float32),
            rivals=game.rivals,
        )


def node_bytes(game: Game) -> int:
    return int(_NODE.itemsize + 8 * game.num_actions + 4 * game.state_size)


@inlined
def has_value(node: Any) -> bool:
    return bool(node.status >= EVALUATED)


@inlined
def clear(node: Any, parent: int) -> None:
    node.status, node.parent, node.is_candidate = UNPLAYED, parent, 0
    node.num_moves = node.num_children = node.started = node.visits = 0
    node.slip_chance = 0
    for seat in range(MAX_SEATS):
        node.slip_value[seat] = 0


@inlined
def add_child(forest: Forest, tree: int, parent: int, action: int) -> int:
    """Give an untried move the tree's next free node."""
    nodes, siblings = forest.nodes, forest.children[parent]
    child = tree * forest.settings[0].capacity + forest.trees[tree].num_nodes
    forest.trees[tree].num_nodes += 1
    clear(nodes[child], parent)
    nodes[child].action, nodes[child].prior = action, forest.priors[parent, action]
    forest.priors[parent, action] = 0
    place = nodes[parent].num_children
    nodes[parent].num_children += 1
    while place and nodes[siblings[place - 1]].action > action:
        siblings[place] = siblings[place - 1]
        place -= 1
    siblings[place] = child
    return int(child)


@inlined
def likeliest_untried(priors: Array) -> tuple[int, float]:
    """That action, or NO_ACTION, and the sum of all the untried moves' priors."""
    best, highest, total = NO_ACTION, 0.0, 0.0
    for action in range(len(priors)):
        total += priors[action]
        if priors[action] > highest:
            best, highest = action, priors[action]
    return best, total


@inlined
def best_child(forest: Forest, tree: int, node: int, action: int, score: float) -> int:
    """The child with the highest score, or a new one if this untried action scores higher."""
    best = NO_NODE
    for child in forest.children[node, : forest.nodes[node].num_children]:
        if action == NO_ACTION or outranks(forest.nodes[child], action, score):
            best, action, score = child, forest.nodes[child].action, forest.nodes[child].score
    return add_child(forest, tree, node, action) if best == NO_NODE else best


@inlined
def outranks(node: Any, action: int, score: float) -> bool:
    """Whether a node comes before an action with this score. A tie goes to the lower action."""
    return bool(node.score > score or (node.score == score and node.action < action))
