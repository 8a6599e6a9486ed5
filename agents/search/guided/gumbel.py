"""Gumbel search (Danihelka et al., 2022): sequential halving, and below the root its policy."""

import math

from osotrio.agents.search.guided.errors import error_rate
from osotrio.agents.search.guided.tree import (
    NO_NODE,
    PROVEN,
    Forest,
    add_child,
    best_child,
    has_value,
    likeliest_untried,
)
from osotrio.envs.compiler import inlined, kernel
from osotrio.util import Array

_VISIT_BASE = 50  # The paper's c_visit.
_FINALISTS = 2


@inlined
def visits_in_round(simulations: int, rounds: int, candidates: int) -> int:
    """What each candidate gets in one round of sequential halving (the paper's algorithm 2)."""
    return max(simulations // (rounds * candidates), 1)


@inlined
def score_by_value(forest: Forest, index: int) -> None:
    """Score each child by sigma(completed Q): the paper's equations 8 and 10.

    An unvisited move takes the mixed value (equation 33), and all are shifted to make that 0.
    """
    node, visits, most, mass, weighted = forest.nodes[index], 0, 0, 0.0, 0.0
    for each in forest.children[index, : node.num_children]:
        child = forest.nodes[each]
        if has_value(child):
            visits, most = visits + child.visits, max(most, child.visits)
            mass += child.prior
            weighted += child.prior * child.value[node.mover]
    mixed = (node.network_value + (visits * weighted / mass if mass else 0)) / (1 + visits)
    scale = (_VISIT_BASE + most) * forest.settings[0].value_scale
    for each in forest.children[index, : node.num_children]:
        child = forest.nodes[each]
        child.score = scale * (child.value[node.mover] - mixed) if has_value(child) else 0


@inlined
def score_by_policy(forest: Forest, index: int) -> tuple[int, float]:
    """Score each child by the improved policy: its prior, tilted by its completed value.

    Returns the likeliest untried action, and the factor from such a move's prior to its policy.
    """
    score_by_value(forest, index)
    nodes, highest = forest.nodes, 0.0
    children = forest.children[index, : nodes[index].num_children]
    for child in children:
        highest = max(highest, nodes[child].score)
    action, untried = likeliest_untried(forest.priors[index])
    factor = math.exp(-highest)
    total = untried * factor
    for child in children:
        nodes[child].score = nodes[child].prior * math.exp(nodes[child].score - highest)
        total += nodes[child].score
    for child in children:
        nodes[child].score /= total
    return action, factor / total


@inlined
def select_below_root(forest: Forest, tree: int, index: int) -> int:
    """The child whose share of the simulations lags furthest behind the improved policy.

    Errors would add the same to every move's share, so it is enough to scale the rest.
    """
    action, factor = score_by_policy(forest, index)
    node, sound = forest.nodes[index], 1 - error_rate(forest, index)
    for each in forest.children[index, : node.num_children]:
        child = forest.nodes[each]
        child.score = sound * child.score - child.started / node.started
    return best_child(forest, tree, index, action, sound * factor * forest.priors[index, action])


@kernel
def prepare_root(forest: Forest, tree: int, root: int) -> None:
    settings, progress, priors = forest.settings[0], forest.trees[tree], forest.priors[root]
    count = min(min(settings.considered, forest.nodes[root].num_moves), settings.simulations)
    progress.candidates = count = max(count, 1)
    progress.rounds = max(math.ceil(math.log2(count)), 1)
    progress.visit_goal = visits_in_round(settings.simulations, progress.rounds, count)
    for action in range(len(priors)):
        if priors[action]:
            forest.noise[tree, action] += math.log(priors[action])


@inlined
def select_at_root(forest: Forest, tree: int, root: int) -> int:
    """The candidate with the fewest visits, after any halving that is due."""
    progress = forest.trees[tree]
    while True:
        count, least = _count_candidates(forest, root)
        if count < progress.candidates:
            _add_candidates(forest, tree, root, progress.candidates - count)
            progress.candidates, _ = _count_candidates(forest, root)
        elif count > _FINALISTS and forest.nodes[least].started >= progress.visit_goal:
            progress.candidates = (count + 1) // 2
            _drop_candidates(forest, tree, root, count // 2)
            progress.visit_goal += visits_in_round(
                forest.settings[0].simulations, progress.rounds, progress.candidates
            )
        else:
            return least


@inlined
def _count_candidates(forest: Forest, root: int) -> tuple[int, int]:
    """Their number, and the one with the fewest visits. A proven move is no longer one."""
    count, least, fewest = 0, NO_NODE, 2**31
    for each in forest.children[root, : forest.nodes[root].num_children]:
        child = forest.nodes[each]
        child.is_candidate &= child.status != PROVEN
        count += child.is_candidate
        if child.is_candidate and child.started < fewest:
            least, fewest = each, child.started
    return count, least


@inlined
def _drop_candidates(forest: Forest, tree: int, root: int, count: int) -> None:
    """Drop so many of the worst."""
    nodes, children = forest.nodes, forest.children[root, : forest.nodes[root].num_children]
    deficits = forest.weights[: len(children)]
    score_at_root(forest, tree, root)
    for place, child in enumerate(children):
        deficits[place] = -nodes[child].score if nodes[child].is_candidate else -math.inf
    for place, child in enumerate(children):
        nodes[child].is_candidate ^= _is_among_highest(deficits, place, count)


@kernel
def _add_candidates(forest: Forest, tree: int, root: int, count: int) -> None:
    """Add so many of the best of the other moves, or as many as there are."""
    nodes, children = forest.nodes, forest.children[root, : forest.nodes[root].num_children]
    priors, scores = forest.priors[root], forest.weights
    score_at_root(forest, tree, root)
    for action in range(len(scores)):
        scores[action] = forest.noise[tree, action] if priors[action] else -math.inf
    for child in children:
        if not nodes[child].is_candidate and nodes[child].status != PROVEN:
            scores[nodes[child].action] = nodes[child].score
    for child in children:
        nodes[child].is_candidate |= _is_among_highest(scores, nodes[child].action, count)
    for action in range(len(scores)):
        if priors[action] and _is_among_highest(scores, action, count):
            nodes[add_child(forest, tree, root, action)].is_candidate = 1


@inlined
def _is_among_highest(numbers: Array, place: int, count: int) -> bool:
    """Counting those ahead of it needs no branches, and so is quicker than sorting."""
    own, ahead = numbers[place], 0
    if own == -math.inf:
        return False
    for other in range(len(numbers)):
        ahead += (numbers[other] > own) | ((numbers[other] == own) & (other < place))
    return ahead < count


@inlined
def score_at_root(forest: Forest, tree: int, root: int) -> None:
    """Score each child by g + logits + sigma(Q), which ranks the root's moves."""
    score_by_value(forest, root)
    for child in forest.children[root, : forest.nodes[root].num_children]:
        forest.nodes[child].score += forest.noise[tree, forest.nodes[child].action]
