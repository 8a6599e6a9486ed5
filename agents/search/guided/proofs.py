"""Exact values: from the end of a game, from the exact solver, and from a node's children."""

import math

from osotrio.agents.search.guided.tree import ENDED, PROVEN, Forest
from osotrio.envs.compiler import inlined, kernel
from osotrio.envs.core import Rules, header, kernels
from osotrio.envs.core.header import MOVER, PLACED, WINNERS
from osotrio.envs.core.transposition import NO, NODE_LIMIT, NODES, YES, TranspositionTable


@kernel
def settle(forest: Forest, node: int) -> None:
    """Give a node the result that its state names."""
    settings, state = forest.settings[0], forest.states[node]
    for seat in range(settings.num_players):
        result = header.outcome(state, seat, settings.num_players)
        forest.nodes[node].value[seat] = result if state[WINNERS] else settings.draw_value
    forest.nodes[node].status = PROVEN if settings.shortcuts else ENDED


@inlined
def table_of(tables: TranspositionTable, number: int, count: int) -> TranspositionTable:
    """One of `count` equal parts."""
    size = len(tables.entries) // count
    entries = tables.entries[number * size : (number + 1) * size]
    return TranspositionTable(entries, tables.counters, tables.stack)


@kernel
def try_solver(
    rules: Rules, forest: Forest, tables: TranspositionTable, tree: int, node: int, visits: int
) -> bool:
    """Whether it settles an unfinished position within `visits`. Its state then has winners."""
    settings, state, counters = forest.settings[0], forest.states[node], tables.counters
    if state[PLACED] < settings.solve_from or visits <= 0:
        return False
    table = table_of(tables, tree % settings.num_tables, settings.num_tables)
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
    forest.trees[tree].solved += 1
    return True


@kernel
def check_proof(forest: Forest, index: int) -> None:
    """Mark a node proven if one move wins or all are proven (MCTS-Solver). Ties are averaged."""
    nodes, node, best, proven = forest.nodes, forest.nodes[index], -math.inf, 0
    for child in forest.children[index, : node.num_children]:
        if nodes[child].status == PROVEN:
            best, proven = max(best, nodes[child].value[node.mover]), proven + 1
    if proven < node.num_moves and best < 1:
        return
    node.status, ties, own = PROVEN, 0, node.value
    for child in forest.children[index, : node.num_children]:
        if nodes[child].status == PROVEN and nodes[child].value[node.mover] == best:
            ties += 1
            for seat in range(forest.settings[0].num_players):
                value = nodes[child].value[seat]
                own[seat] = value if ties == 1 else own[seat] + (value - own[seat]) / ties
