"""Action selection: at the root by sequential halving, below it by the improved policy."""

import math

from osotrio.agents.search.gumbel.tree import (
    PROVEN,
    Forest,
    completed_q_logits,
    has_value,
    is_proven,
    started_visits,
)
from osotrio.envs.compiler import entry_point, inlined, kernel
from osotrio.envs.core import Rules, kernels
from osotrio.util import Array

_NO_EDGE = -1
_FINALISTS = 2
_TINY = 1e-6


@inlined
def improve_policy(nodes: Array, edges: Array, node: int, scale: float, policy: Array) -> None:
    """Write the paper's improved policy by edge: the priors, tilted by the completed values."""
    count = nodes[node].num_edges
    completed_q_logits(nodes, edges, nodes[node], scale, policy)
    highest = -math.inf
    for index in range(count):
        highest = max(highest, policy[index])
    total, unvisited = 0.0, math.exp(-max(highest, 0.0))
    for index in range(count):
        weight = math.exp(policy[index] - highest) if policy[index] else unvisited
        policy[index] = edges[index].prior * weight
        total += policy[index]
    for index in range(count):
        policy[index] /= total


@kernel
def inner_edge(nodes: Array, edges: Array, node: int, scale: float, policy: Array) -> int:
    """The edge whose share of the simulations lags furthest behind the improved policy."""
    improve_policy(nodes, edges, node, scale, policy)
    best, largest_lag = 0, -math.inf
    for index in range(nodes[node].num_edges):
        lag = policy[index] - started_visits(nodes, edges[index].child) / nodes[node].started
        if lag > largest_lag:
            best, largest_lag = index, lag
    return best


@kernel
def root_edge(forest: Forest, tree: int, root: int) -> int:
    """The next edge by sequential halving. A proven move is no longer a candidate."""
    settings, progress = forest.settings[0], forest.trees[tree]
    nodes, edges, is_candidate = forest.nodes, forest.edges[root], forest.is_candidate[tree]
    while True:
        count, least = 0, _NO_EDGE
        for index in range(nodes[root].num_edges):
            is_candidate[index] &= not is_proven(nodes, edges[index].child)
            if is_candidate[index]:
                count += 1
                started = started_visits(nodes, edges[index].child)
                if least == _NO_EDGE or started < started_visits(nodes, edges[least].child):
                    least = index
        if count != progress.candidates:
            _select_candidates(forest, tree, root, count)
        elif (
            count > _FINALISTS and started_visits(nodes, edges[least].child) >= progress.visit_goal
        ):
            progress.candidates = (count + 1) // 2
            share = settings.simulations // (progress.halvings * progress.candidates)
            progress.visit_goal += max(share, 1)
        else:
            return least


@kernel
def _select_candidates(forest: Forest, tree: int, root: int, count: int) -> None:
    """Drop the worst candidates, or add the best of the rest, until the number is right."""
    progress, is_candidate = forest.trees[tree], forest.is_candidate[tree]
    edges, by_edge = forest.edges[root], forest.by_edge
    _root_logits(forest, tree, root)
    sign = 1 if count < progress.candidates else -1
    while count != progress.candidates:
        chosen = _NO_EDGE
        for index in range(forest.nodes[root].num_edges):
            if is_candidate[index] == (sign > 0) or is_proven(forest.nodes, edges[index].child):
                continue
            if chosen == _NO_EDGE or sign * by_edge[index] > sign * by_edge[chosen]:
                chosen = index
        if chosen == _NO_EDGE:
            progress.candidates = count
        else:
            is_candidate[chosen] = sign > 0
            count += sign


@kernel
def _root_logits(forest: Forest, tree: int, root: int) -> None:
    """Write g + logits + sigma(Q) by edge, which ranks the root's moves."""
    nodes, edges, by_edge = forest.nodes, forest.edges[root], forest.by_edge
    completed_q_logits(nodes, edges, nodes[root], forest.settings[0].value_scale, by_edge)
    for index in range(nodes[root].num_edges):
        by_edge[index] += forest.noise[tree, index] + math.log(edges[index].prior)


@entry_point
def read_results(rules: Rules, forest: Forest, actions: Array, policies: Array) -> None:
    """Write each tree's move, and over zeros its improved policy by action."""
    capacity, groups = len(forest.nodes) // len(forest.trees), forest.groups[0]
    for tree in range(len(actions)):
        root = tree * capacity
        edges, policy, by_edge = forest.edges[root], policies[tree], forest.by_edge
        actions[tree] = edges[_best_edge(forest, tree, root)].action
        _final_policy(forest.nodes, edges, root, forest.settings[0].value_scale, by_edge)
        kernels.group_moves(rules, forest.states[root], groups)
        for index in range(forest.nodes[root].num_edges):
            members = 0
            for action in range(len(groups)):
                members += groups[action] == edges[index].action
            for action in range(edges[index].action, len(groups)):
                if groups[action] == edges[index].action:
                    policy[action] = by_edge[index] / members


@inlined
def is_loss(proven_value: float, loss_value: float) -> bool:
    """Whether it is a loss: -1 between two sides, -1/2 among three, -1/3 among four."""
    return abs(proven_value - loss_value) < _TINY


@kernel
def _best_edge(forest: Forest, tree: int, root: int) -> int:
    nodes, edges, by_edge = forest.nodes, forest.edges[root], forest.by_edge
    _root_logits(forest, tree, root)
    best, best_rank = 0, (-math.inf, -math.inf)
    for index in range(nodes[root].num_edges):
        child = edges[index].child
        if is_proven(nodes, child):
            value = float(nodes[child].value[nodes[root].mover])
            if nodes[root].status == PROVEN:
                standing = 2 + value
            else:
                standing = -1.0 if is_loss(value, forest.settings[0].loss_value) else 1.0
        else:
            standing = 1.0 if forest.is_candidate[tree, index] and has_value(nodes, child) else 0.0
        if (standing, by_edge[index]) > best_rank:
            best, best_rank = index, (standing, by_edge[index])
    return best


@kernel
def _final_policy(nodes: Array, edges: Array, root: int, scale: float, policy: Array) -> None:
    """Write the policy target by edge: the improved policy, or the moves that keep a proven result.

    Unless all moves keep it, their priors are flattened, so that the network learns each of them.
    """
    node = nodes[root]
    if node.status != PROVEN:
        improve_policy(nodes, edges, root, scale, policy)
        return
    kept = 0
    for index in range(node.num_edges):
        child = edges[index].child
        is_best = nodes[child].value[node.mover] > node.value[node.mover] - _TINY
        policy[index] = edges[index].prior if is_proven(nodes, child) and is_best else 0
        kept += policy[index] > 0
    total = 0.0
    for index in range(node.num_edges):
        policy[index] **= 1.0 if kept == node.num_edges else 0.5
        total += policy[index]
    for index in range(node.num_edges):
        policy[index] /= total
