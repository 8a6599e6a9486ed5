"""Expansion and backup: simulations go down to new leaves, and the network's values come up."""

import math

from osotrio.agents.search.guided import gumbel, puct
from osotrio.agents.search.guided.errors import allow_for_slip, with_slips
from osotrio.agents.search.guided.proofs import check_proof, settle, try_solver
from osotrio.agents.search.guided.tree import (
    EVALUATED,
    NO_NODE,
    PENDING,
    PROVEN,
    UNPLAYED,
    Forest,
    add_child,
    clear,
    likeliest_untried,
)
from osotrio.envs.compiler import inlined, kernel
from osotrio.envs.core import Rules, header, kernels
from osotrio.envs.core.header import MOVER, OVER, PLACED
from osotrio.envs.core.kernels import SEVERAL
from osotrio.envs.core.transposition import TranspositionTable
from osotrio.util import Array

Tables = TranspositionTable | None
"""None keeps the solver out, and spares compiling it."""

_LEAST_PRIOR = 1e-7
_SOLVER_TRIES = 16  # Below the root's own moves, one try may use this part of a move's visits.


@kernel
def make_roots(forest: Forest, states: Array, noise: Array) -> int:
    """Begin a tree for each state. Returns the number of leaves."""
    settings = forest.settings[0]
    settings.num_trees, settings.num_leaves = len(states), 0
    for tree in range(len(states)):
        root, progress = tree * settings.capacity, forest.trees[tree]
        progress.num_nodes, progress.solver_visits, progress.solved = 1, settings.solver_visits, 0
        header.copy_state(states[tree], forest.states[root])
        for action in range(noise.shape[1]):
            forest.noise[tree, action] = noise[tree, action]
        clear(forest.nodes[root], NO_NODE)
        forest.nodes[root].started = 1
        _send_to_network(forest, root)
    return int(settings.num_leaves)


@kernel
def back_up_and_descend(
    rules: Rules, forest: Forest, tables: Tables, logits: Array, values: Array
) -> int:
    """Take the network's answers for the last leaves, and find the next. 0 means done."""
    settings, nodes = forest.settings[0], forest.nodes
    answered, settings.num_leaves = settings.num_leaves, 0
    for leaf in range(answered):
        node = forest.leaves[leaf]
        _take_answer(forest, node, logits[leaf], values[leaf])
        _back_up(forest, node)
        if nodes[node].parent == NO_NODE:
            _prepare_root(rules, forest, tables, node // settings.capacity, node)
    for tree in range(settings.num_trees):
        root = nodes[tree * settings.capacity]
        last_leaf = settings.num_leaves + settings.leaves_per_tree
        while (
            root.status == EVALUATED
            and root.num_moves > settings.skip_forced
            and root.started <= settings.simulations
            and settings.num_leaves < last_leaf
            and _simulate(rules, forest, tables, tree, tree * settings.capacity)
        ):
            pass
    return int(settings.num_leaves)


@kernel
def _prepare_root(rules: Rules, forest: Forest, tables: Tables, tree: int, root: int) -> None:
    settings, nodes = forest.settings[0], forest.nodes
    _expand(rules, forest, root)
    if settings.is_puct:
        puct.add_noise(forest.priors[root], forest.noise[tree])
    else:
        gumbel.prepare_root(forest, tree, root)
    if tables is None or forest.states[root, PLACED] + 1 < settings.solve_from:
        return
    # The likeliest moves first, since a win ends the work. Each that fails takes half of the rest.
    for _ in range(nodes[root].num_moves):
        child = add_child(forest, tree, root, likeliest_untried(forest.priors[root])[0])
        if _play(rules, forest, tables, tree, child, forest.trees[tree].solver_visits // 2):
            nodes[child].started = 1
            check_proof(forest, root)
            if nodes[root].status == PROVEN and not settings.solves_every_move:
                break


@inlined
def _simulate(rules: Rules, forest: Forest, tables: Tables, tree: int, root: int) -> bool:
    """Descend to a leaf, and queue or back it up. False if that leaf is already pending."""
    settings, nodes, node = forest.settings[0], forest.nodes, root
    while nodes[node].status == EVALUATED:
        if not nodes[node].num_moves:
            _expand(rules, forest, node)
        if settings.is_puct:
            node = puct.select(forest, tree, node)
        elif node == root:
            node = gumbel.select_at_root(forest, tree, node)
        else:
            node = gumbel.select_below_root(forest, tree, node)
    if nodes[node].status == PENDING:
        return False
    above = node
    while above != NO_NODE:
        nodes[above].started += 1
        above = nodes[above].parent
    visits = min(settings.solver_visits // _SOLVER_TRIES, forest.trees[tree].solver_visits)
    if nodes[node].status != UNPLAYED or _play(rules, forest, tables, tree, node, visits):
        _back_up(forest, node)
    else:
        _send_to_network(forest, node)
    return True


@inlined
def _play(rules: Rules, forest: Forest, tables: Tables, tree: int, node: int, visits: int) -> bool:
    """Make a node's move, and any forced ones after it. Returns whether its result is known."""
    state, action = forest.states[node], forest.nodes[node].action
    header.copy_state(forest.states[forest.nodes[node].parent], state)
    while action != SEVERAL:
        kernels.play(rules, state, action)
        if state[OVER] or not forest.settings[0].shortcuts:
            break
        action = kernels.forced_move(rules, state, forest.groups)
        if action != SEVERAL and forest.settings[0].error_rate:
            allow_for_slip(rules, forest, node, action)
    is_known = state[OVER] != 0
    if tables is not None:
        is_known = is_known or try_solver(rules, forest, tables, tree, node, visits)
    if is_known:
        settle(forest, node)
    return bool(is_known)


@inlined
def _send_to_network(forest: Forest, node: int) -> None:
    settings = forest.settings[0]
    forest.nodes[node].status, forest.leaves[settings.num_leaves] = PENDING, node
    settings.num_leaves += 1


@inlined
def _take_answer(forest: Forest, index: int, logits: Array, values: Array) -> None:
    node, kept = forest.nodes[index], forest.priors[index]
    node.status, node.mover, node.network_value = EVALUATED, forest.states[index, MOVER], values[0]
    for place in range(len(values)):
        seat = node.mover + place
        seat -= len(values) * (seat >= len(values))
        node.value[seat] = with_slips(node, seat, values[place])
    for action in range(len(logits)):
        kept[action] = logits[action]


@inlined
def group_moves(rules: Rules, forest: Forest, node: int) -> None:
    """Write the game's groups of equal moves, or without shortcuts one for each legal move."""
    if forest.settings[0].shortcuts:
        kernels.group_moves(rules, forest.states[node], forest.groups)
    else:
        kernels.each_move_alone(rules, forest.states[node], forest.groups)


@inlined
def _expand(rules: Rules, forest: Forest, node: int) -> None:
    """Turn a node's logits into priors. The first move of each group gets those of all."""
    group_moves(rules, forest, node)
    groups, weights, priors = forest.groups, forest.weights, forest.priors[node]
    highest, total, count = -math.inf, 0.0, 0
    for action in range(len(groups)):
        weights[action] = 0
        count += groups[action] == action
        if groups[action] >= 0:
            highest = max(highest, priors[action])
    for action in range(len(groups)):
        if groups[action] >= 0:
            weight = math.exp(priors[action] - highest)
            weight = weight if weight > _LEAST_PRIOR else _LEAST_PRIOR
            weights[groups[action]] += weight
            total += weight
    for action in range(len(groups)):
        priors[action] = weights[action] / total
    forest.nodes[node].num_moves = count


@inlined
def _back_up(forest: Forest, leaf: int) -> None:
    nodes, node, carried = forest.nodes, forest.nodes[leaf], forest.carried
    node.visits += 1
    for seat in range(len(carried)):
        carried[seat] = node.value[seat]
    index, may_be_proven = node.parent, node.status == PROVEN
    while index != NO_NODE:
        node = nodes[index]
        node.visits += 1
        if may_be_proven:
            check_proof(forest, index)
        may_be_proven = node.status == PROVEN
        for seat in range(len(carried)):
            carried[seat] = (
                node.value[seat] if may_be_proven else with_slips(node, seat, carried[seat])
            )
            node.value[seat] += (carried[seat] - node.value[seat]) / node.visits
        index = node.parent
