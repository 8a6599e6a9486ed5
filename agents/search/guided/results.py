"""What a finished search says of each root: its move, policy, values and visits."""

import math
from typing import NamedTuple

import numpy as np

from osotrio.agents.search.guided import gumbel
from osotrio.agents.search.guided.expansion import group_moves
from osotrio.agents.search.guided.tree import (
    NO_ACTION,
    PROVEN,
    Forest,
    has_value,
    outranks,
)
from osotrio.envs import Game
from osotrio.envs.compiler import inlined, kernel, long_entry_point
from osotrio.envs.core import Rules
from osotrio.util import Array

_TINY = 1e-6


class SearchResult(NamedTuple):
    """What a search found, with one row a position."""

    actions: Array
    """int64 `(positions,)`: the move that sequential halving keeps, or PUCT's most visited."""
    policies: Array
    """float32 `(positions, actions)`: the improved policy, or PUCT's shares of the visits."""
    values: Array
    """float32 `(positions, seats)`, by absolute seat.

    In PUCT they are the mean over the simulations. Gumbel search tries bad moves on purpose, so
    there they are the mean of the tried moves' values under the improved policy.
    """
    visits: Array
    """int64 `(positions, actions)`. The move to play also gets those that a proof spared."""
    is_proven: Array
    """bool `(positions,)`: whether the values are exact. The policy then has only best moves."""
    was_searched: Array
    """bool `(positions,)`: false for a skipped position, whose values are the network's alone."""
    used_solver: Array
    """bool `(positions,)`: whether the exact solver settled any position in its tree."""

    @classmethod
    def zeros(cls, game: Game, count: int) -> "SearchResult":
        return cls(
            np.zeros(count, np.int64),
            np.zeros((count, game.num_actions), np.float32),
            np.zeros((count, game.num_players), np.float32),
            np.zeros((count, game.num_actions), np.int64),
            *np.zeros((3, count), np.bool_),
        )


@inlined
def is_loss(proven_value: float, loss_value: float) -> bool:
    """Whether it is a loss: -1 between two sides, -1/2 among three, -1/3 among four."""
    return abs(proven_value - loss_value) < _TINY


@long_entry_point
def read_results(rules: Rules, forest: Forest, found: SearchResult) -> None:
    for tree in range(len(found.actions)):
        read_result(rules, forest, tree, found, tree)


@inlined
def read_result(rules: Rules, forest: Forest, tree: int, found: SearchResult, row: int) -> None:
    """Write over zeros."""
    settings, nodes = forest.settings[0], forest.nodes
    root = tree * settings.capacity
    found.actions[row] = action = _best_action(forest, tree, root)
    _score_by_target(forest, root, action)
    _share_in_groups(rules, forest, root, found.policies[row])
    _write_values(forest, root, found.values[row])
    for child in forest.children[root, : nodes[root].num_children]:
        found.visits[row, nodes[child].action] = nodes[child].visits
    found.is_proven[row] = nodes[root].status == PROVEN
    found.was_searched[row] = nodes[root].started > 1
    found.used_solver[row] = forest.trees[tree].solved > 0
    if found.is_proven[row]:
        found.visits[row, action] += max(settings.simulations + 1 - nodes[root].visits, 0)


@kernel
def _best_action(forest: Forest, tree: int, index: int) -> int:
    """A proven best move, or else the highest score among those that were searched to the end.

    A proven loss comes last, even after the moves that were never tried.
    """
    settings, root = forest.settings[0], forest.nodes[index]
    gumbel.score_at_root(forest, tree, index)
    action, score = NO_ACTION, -math.inf
    for move, prior in enumerate(forest.priors[index]):
        own = prior - 1 if settings.is_puct else forest.noise[tree, move]
        if own > score and prior:
            action, score = move, own
    highest = -math.inf if action == NO_ACTION else 0.0
    for each in forest.children[index, : root.num_children]:
        child = forest.nodes[each]
        value = float(child.value[root.mover])
        if settings.is_puct:
            child.score = child.visits + (value / 4 if has_value(child) else 0)
        if child.status != PROVEN:
            standing = 1.0 if has_value(child) and (child.is_candidate or settings.is_puct) else 0.0
        elif root.status == PROVEN:
            standing = 2 + value
        else:
            standing = -1.0 if is_loss(value, settings.loss_value) else 1.0
        if standing > highest or (standing == highest and outranks(child, action, score)):
            highest, action, score = standing, child.action, child.score
    return int(action)


@kernel
def _score_by_target(forest: Forest, index: int, chosen: int) -> None:
    """Write the policy target to `weights`: the improved policy, or in PUCT the shares of visits.

    At a proven root it has the moves that keep the result. Unless all do, their priors are
    flattened, so that the network learns each of them.
    """
    nodes, root, weights = forest.nodes, forest.nodes[index], forest.weights
    children, factor, kept = forest.children[index, : root.num_children], 0.0, 0
    if root.status == PROVEN:
        for each in children:
            child = nodes[each]
            is_best = child.value[root.mover] > root.value[root.mover] - _TINY
            child.score = child.prior if child.status == PROVEN and is_best else 0
            kept += child.score > 0
        for each in children:
            nodes[each].score **= 1.0 if kept == root.num_moves else 0.5
    elif forest.settings[0].is_puct:
        for each in children:
            nodes[each].score = nodes[each].visits
    else:
        _, factor = gumbel.score_by_policy(forest, index)
    for action in range(len(weights)):
        weights[action] = factor * forest.priors[index, action]
    for each in children:
        weights[nodes[each].action] = nodes[each].score
    if forest.settings[0].is_puct and root.status != PROVEN and root.visits == 1:
        weights[chosen] = 1


@kernel
def _share_in_groups(rules: Rules, forest: Forest, root: int, policy: Array) -> None:
    """Write `weights` as probabilities, of which equal moves get equal parts."""
    group_moves(rules, forest, root)
    groups, total = forest.groups, 0.0
    for action in range(len(groups)):
        total += forest.weights[action]
        if groups[action] >= 0:
            policy[groups[action]] += 1
    for action in range(len(groups) - 1, -1, -1):  # A group's first move holds its size till last.
        if groups[action] >= 0:
            policy[action] = forest.weights[groups[action]] / total / policy[groups[action]]


@kernel
def _write_values(forest: Forest, index: int, values: Array) -> None:
    root, total = forest.nodes[index], 0.0
    for seat in range(len(values)):
        values[seat] = root.value[seat]
    if root.status == PROVEN or forest.settings[0].is_puct:
        return
    for each in forest.children[index, : root.num_children]:
        child = forest.nodes[each]
        if has_value(child) and child.score > 0:
            total += child.score
            for seat in range(len(values)):
                values[seat] += (child.value[seat] - values[seat]) * child.score / total
