"""Which edge a simulation takes, and what a finished search concludes."""

import math

from osotrio.agents.gumbel.forest import (
    PROVEN,
    Forest,
    complete_values,
    has_value,
    is_proven,
    sent_to,
)
from osotrio.envs.core import kernels
from osotrio.envs.core.compiled import entry_point, inlined, kernel
from osotrio.envs.core.header import Array
from osotrio.envs.core.kernels import Rules

_NO_EDGE = -1
_FINALISTS = 2
_TINY = 1e-6


@inlined
def improve_policy(nodes: Array, edges: Array, node: int, scale: float, policy: Array) -> None:
    """Write the paper's improved policy by edge: the priors, tilted by the completed values."""
    count = nodes[node].num_edges
    complete_values(nodes, edges, nodes[node], scale, policy)
    highest = -math.inf
    for index in range(count):
        highest = max(highest, policy[index])
    total, untried = 0.0, math.exp(-max(highest, 0.0))
    for index in range(count):
        tilt = math.exp(policy[index] - highest) if policy[index] else untried
        policy[index] = edges[index].prior * tilt
        total += policy[index]
    for index in range(count):
        policy[index] /= total


@kernel
def inner_edge(nodes: Array, edges: Array, node: int, scale: float, policy: Array) -> int:
    """The edge whose share of the simulations lags furthest behind the improved policy."""
    improve_policy(nodes, edges, node, scale, policy)
    best, largest_lag = 0, -math.inf
    for index in range(nodes[node].num_edges):
        lag = policy[index] - sent_to(nodes, edges[index].child) / nodes[node].sent
        if lag > largest_lag:
            best, largest_lag = index, lag
    return best


@kernel
def root_edge(forest: Forest, tree: int, root: int) -> int:
    """Sequential halving. A proven move needs no more simulations, and gives up its place."""
    settings, progress, contends = forest.settings[0], forest.trees[tree], forest.contends[tree]
    nodes, edges = forest.nodes, forest.edges[root]
    while True:
        count, least = 0, _NO_EDGE
        for index in range(nodes[root].num_edges):
            contends[index] &= not is_proven(nodes, edges[index].child)
            if contends[index]:
                count += 1
                sent = sent_to(nodes, edges[index].child)
                if least == _NO_EDGE or sent < sent_to(nodes, edges[least].child):
                    least = index
        if count != progress.contenders:
            _fill_places(forest, tree, root, count)
        elif count > _FINALISTS and sent_to(nodes, edges[least].child) >= progress.goal:
            progress.contenders = (count + 1) // 2
            share = settings.simulations // (progress.halvings * progress.contenders)
            progress.goal += max(share, 1)
        else:
            return least


@kernel
def _fill_places(forest: Forest, tree: int, root: int, count: int) -> None:
    """Drop the worst contenders, or call up the best of the rest, until the number is right."""
    progress, contends, edges = forest.trees[tree], forest.contends[tree], forest.edges[root]
    scores = forest.scores
    _score_root(forest, tree, root)
    sign = 1 if count < progress.contenders else -1
    while count != progress.contenders:
        chosen = _NO_EDGE
        for index in range(forest.nodes[root].num_edges):
            if contends[index] == (sign > 0) or is_proven(forest.nodes, edges[index].child):
                continue
            if chosen == _NO_EDGE or sign * scores[index] > sign * scores[chosen]:
                chosen = index
        if chosen == _NO_EDGE:
            progress.contenders = count
        else:
            contends[chosen] = sign > 0
            count += sign


@kernel
def _score_root(forest: Forest, tree: int, root: int) -> None:
    nodes, edges, scores = forest.nodes, forest.edges[root], forest.scores
    complete_values(nodes, edges, nodes[root], forest.settings[0].value_scale, scores)
    for index in range(nodes[root].num_edges):
        scores[index] += forest.noise[tree, index] + math.log(edges[index].prior)


@entry_point
def conclude(rules: Rules, forest: Forest, actions: Array, policies: Array) -> None:
    """Write each tree's move, and its improved policy by action."""
    capacity, groups = len(forest.nodes) // len(forest.trees), forest.groups[0]
    for tree in range(len(actions)):
        root = tree * capacity
        edges, policy = forest.edges[root], policies[tree]
        actions[tree] = edges[_best_edge(forest, tree, root)].action
        by_edge = forest.scores
        _final_policy(forest.nodes, edges, root, forest.settings[0].value_scale, by_edge)
        kernels.group_moves(rules, forest.states[root], groups)
        policy[:] = 0
        for index in range(forest.nodes[root].num_edges):
            members = 0
            for action in range(len(groups)):
                members += groups[action] == edges[index].action
            for action in range(edges[index].action, len(groups)):
                if groups[action] == edges[index].action:
                    policy[action] = by_edge[index] / members


@inlined
def is_loss(proven_value: float, loss_value: float) -> bool:
    """A loss is -1 between two sides, but -1/2 among three, and -1/3 among four."""
    return abs(proven_value - loss_value) < _TINY


@kernel
def _best_edge(forest: Forest, tree: int, root: int) -> int:
    nodes, edges = forest.nodes, forest.edges[root]
    scores = forest.scores
    _score_root(forest, tree, root)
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
            standing = 1.0 if forest.contends[tree, index] and has_value(nodes, child) else 0.0
        if (standing, scores[index]) > best_rank:
            best, best_rank = index, (standing, scores[index])
    return best


@kernel
def _final_policy(nodes: Array, edges: Array, root: int, scale: float, policy: Array) -> None:
    """Where the result is proven, only the moves that keep it. They are drawn closer together,
    so that the network learns all of them, unless every move keeps it and there is no lesson."""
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
