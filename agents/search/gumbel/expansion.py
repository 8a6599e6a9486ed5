"""Expansion and backup: simulations go down to new leaves, and the network's values come up."""

import math

from osotrio.agents.search.gumbel.selection import inner_edge, root_edge
from osotrio.agents.search.gumbel.tree import EXPANDED, NO_NODE, PENDING, PROVEN, Forest, is_proven
from osotrio.envs.compiler import kernel, long_entry_point
from osotrio.envs.core import Rules, header, kernels
from osotrio.envs.core.header import MOVER, OVER, PLACED, WINNERS
from osotrio.envs.core.transposition import NO, NODE_LIMIT, NODES, YES, TranspositionTable
from osotrio.util import Array

_LEAST_PRIOR = 1e-7
_SOLVER_TRIES = 16  # Below the root's own moves, one try may use this part of a move's visits.
_SEVERAL = -1


@long_entry_point
def make_roots(rules: Rules, forest: Forest, states: Array) -> int:
    """Begin a tree for each state. Returns the number of leaves."""
    settings, capacity = forest.settings[0], len(forest.nodes) // len(forest.trees)
    settings.num_trees, settings.num_leaves = len(states), 0
    for tree in range(len(states)):
        root = tree * capacity
        forest.trees[tree].num_nodes, forest.trees[tree].solver_visits = 1, settings.solver_visits
        header.copy_state(states[tree], forest.states[root])
        _clear(forest.nodes, root, NO_NODE)
        kernels.group_moves(rules, forest.states[root], forest.groups[settings.num_leaves])
        _send_to_network(forest, root)
    return int(settings.num_leaves)


@long_entry_point
def expand_and_back_up(
    rules: Rules, forest: Forest, table: TranspositionTable, logits: Array, values: Array
) -> int:
    """Take the network's answers for the last leaves, and find the next. 0 means done."""
    settings, nodes = forest.settings[0], forest.nodes
    capacity = len(nodes) // len(forest.trees)
    for leaf in range(settings.num_leaves):
        node = forest.leaves[leaf]
        _expand(forest, node, forest.groups[leaf], logits[leaf], values[leaf])
        _back_up(forest, node)
        if nodes[node].parent == NO_NODE:
            _prepare_root(rules, forest, table, node // capacity, node)
    settings.num_leaves = 0
    for tree in range(settings.num_trees):
        root, last_leaf = nodes[tree * capacity], settings.num_leaves + settings.leaves_per_tree
        while (
            root.status == EXPANDED
            and root.num_edges > 1
            and root.started <= settings.simulations
            and forest.trees[tree].num_nodes < capacity
            and settings.num_leaves < last_leaf
            and _simulate(rules, forest, table, tree, tree * capacity)
        ):
            pass
    return int(settings.num_leaves)


@kernel
def _prepare_root(
    rules: Rules, forest: Forest, table: TranspositionTable, tree: int, root: int
) -> None:
    settings, progress, edges = forest.settings[0], forest.trees[tree], forest.edges[root]
    count = forest.nodes[root].num_edges
    progress.candidates = min(min(settings.considered, count), max(settings.simulations, 1))
    progress.halvings = max(math.ceil(math.log2(progress.candidates)), 1)
    progress.visit_goal = max(settings.simulations // (progress.halvings * progress.candidates), 1)
    if forest.states[root, PLACED] + 1 < settings.solve_from:
        return
    # The likeliest moves first, since a win ends the work. Each that fails takes half of the rest.
    tried = forest.is_candidate[tree]
    for _ in range(count):
        best = -1
        for index in range(count):
            if not tried[index] and (best < 0 or edges[index].prior > edges[best].prior):
                best = index
        tried[best] = True
        child = _make_child(rules, forest, tree, root, best)
        if _try_to_prove(rules, forest, table, tree, child, progress.solver_visits // 2):
            edges[best].child = child
            progress.num_nodes += 1
            _check_proof(forest.nodes, edges, root, settings.num_players)
            if forest.nodes[root].status == PROVEN and not settings.solves_every_move:
                break
    for index in range(count):
        tried[index] = False


@kernel
def _simulate(
    rules: Rules, forest: Forest, table: TranspositionTable, tree: int, root: int
) -> bool:
    """Descend to a leaf, and queue or back it up. False if that leaf is already pending."""
    settings, nodes = forest.settings[0], forest.nodes
    parent, index = root, root_edge(forest, tree, root)
    node = forest.edges[parent, index].child
    while node != NO_NODE and nodes[node].status == EXPANDED:
        parent = node
        index = inner_edge(nodes, forest.edges[node], node, settings.value_scale, forest.by_edge)
        node = forest.edges[parent, index].child
    if node != NO_NODE and nodes[node].status == PENDING:
        return False
    is_known = node != NO_NODE
    if is_known:
        nodes[node].started += 1
    else:
        node = forest.edges[parent, index].child = _make_child(rules, forest, tree, parent, index)
        forest.trees[tree].num_nodes += 1
        visits = min(settings.solver_visits // _SOLVER_TRIES, forest.trees[tree].solver_visits)
        is_known = _try_to_prove(rules, forest, table, tree, node, visits)
    while parent != NO_NODE:
        nodes[parent].started += 1
        parent = nodes[parent].parent
    if is_known:
        _back_up(forest, node)
    else:
        _send_to_network(forest, node)
    return True


@kernel
def _make_child(rules: Rules, forest: Forest, tree: int, parent: int, index: int) -> int:
    """Play an edge and the forced moves after it, into the tree's next free node."""
    node = tree * (len(forest.nodes) // len(forest.trees)) + forest.trees[tree].num_nodes
    state, groups = forest.states[node], forest.groups[forest.settings[0].num_leaves]
    header.copy_state(forest.states[parent], state)
    action = forest.edges[parent, index].action
    while action != _SEVERAL:
        kernels.play(rules, state, action)
        if state[OVER]:
            break
        kernels.group_moves(rules, state, groups)
        action = _only_move(groups)
    _clear(forest.nodes, node, parent)
    return int(node)


@kernel
def _only_move(groups: Array) -> int:
    only = _SEVERAL
    for action in range(len(groups)):
        if groups[action] == action:
            if only != _SEVERAL:
                return _SEVERAL
            only = action
    return only


@kernel
def _clear(nodes: Array, index: int, parent: int) -> None:
    node = nodes[index]
    node.status, node.parent, node.num_edges, node.started, node.visits = PENDING, parent, 0, 1, 0


@kernel
def _try_to_prove(
    rules: Rules, forest: Forest, table: TranspositionTable, tree: int, node: int, visits: int
) -> bool:
    """Mark a node proven if its game is over, or if the solver settles it within `visits`."""
    settings, state, counters = forest.settings[0], forest.states[node], table.counters
    if not state[OVER]:
        if state[PLACED] < settings.solve_from or visits <= 0:
            return False
        counters[NODES], counters[NODE_LIMIT] = 0, visits
        margin, answer = 2, NO
        while answer == NO and margin > 0:
            margin -= 1
            answer = kernels.prove(rules, state, margin, table)
        forest.trees[tree].solver_visits -= counters[NODES]
        if answer != YES and answer != NO:
            return False
        others, everyone = forest.rivals[state[MOVER]], (1 << settings.num_players) - 1
        state[WINNERS] = others if answer == NO else (everyone ^ others) * margin
    for seat in range(settings.num_players):
        result = header.outcome(state, seat, settings.num_players)
        forest.nodes[node].value[seat] = result if state[WINNERS] else settings.draw_value
    forest.nodes[node].status = PROVEN
    return True


@kernel
def _send_to_network(forest: Forest, node: int) -> None:
    settings = forest.settings[0]
    forest.leaves[settings.num_leaves] = node
    settings.num_leaves += 1


@kernel
def _expand(forest: Forest, index: int, groups: Array, logits: Array, values: Array) -> None:
    """Add an edge for each group of equal moves, with the sum of their priors."""
    node, edges, weights = forest.nodes[index], forest.edges[index], forest.by_edge
    node.status, node.mover, node.network_value = EXPANDED, forest.states[index, MOVER], values[0]
    for place in range(len(values)):
        node.value[(node.mover + place) % len(values)] = values[place]
    highest, total = -math.inf, 0.0
    for action in range(len(groups)):
        weights[action] = 0
        if groups[action] >= 0:
            highest = max(highest, logits[action])
    for action in range(len(groups)):
        if groups[action] >= 0:
            weight = math.exp(logits[action] - highest)
            weight = weight if weight > _LEAST_PRIOR else _LEAST_PRIOR
            weights[groups[action]] += weight
            total += weight
    for action in range(len(groups)):
        if groups[action] == action:
            edge = edges[node.num_edges]
            edge.action, edge.child, edge.prior = action, NO_NODE, weights[action] / total
            node.num_edges += 1


@kernel
def _back_up(forest: Forest, leaf: int) -> None:
    nodes, source, num_players = forest.nodes, forest.nodes[leaf], forest.settings[0].num_players
    source.visits += 1
    index, may_be_proven = source.parent, source.status == PROVEN
    while index != NO_NODE:
        node = nodes[index]
        node.visits += 1
        if may_be_proven:
            _check_proof(nodes, forest.edges[index], index, num_players)
        may_be_proven = node.status == PROVEN
        if may_be_proven:
            source = node
        else:
            for seat in range(num_players):
                node.value[seat] += (source.value[seat] - node.value[seat]) / node.visits
        index = node.parent


@kernel
def _check_proof(nodes: Array, edges: Array, index: int, num_players: int) -> None:
    """Mark a node proven if one move wins or all are proven (MCTS-Solver). Ties are averaged."""
    node, best, all_proven = nodes[index], -math.inf, True
    for place in range(node.num_edges):
        child = edges[place].child
        if is_proven(nodes, child):
            best = max(best, nodes[child].value[node.mover])
        else:
            all_proven = False
    if not all_proven and best < 1:
        return
    node.status, ties, own = PROVEN, 0, node.value
    for place in range(node.num_edges):
        child = edges[place].child
        if is_proven(nodes, child) and nodes[child].value[node.mover] == best:
            ties += 1
            for seat in range(num_players):
                value = nodes[child].value[seat]
                own[seat] = value if ties == 1 else own[seat] + (value - own[seat]) / ties
