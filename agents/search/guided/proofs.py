"""Exact values: from the end of a game, from the exact solver, and from a node's children."""

import math

from osotrio.agents.search.guided.errors import error_rate, with_slips
from osotrio.agents.search.guided.tree import ENDED, PROVEN, Forest
from osotrio.envs.compiler import inlined, kernel
from osotrio.envs.core import Rules, header, kernels
from osotrio.envs.core.header import MOVER, PLACED, WINNERS
from osotrio.envs.core.transposition import NO, NODE_LIMIT, NODES, UNKNOWN, YES, TranspositionTable
from osotrio.util import Array


@kernel
def settle(forest: Forest, index: int) -> None:
    """Give a node the result that its state names."""
    settings, state, node = forest.settings[0], forest.states[index], forest.nodes[index]
    for seat in range(settings.num_players):
        result = header.outcome(state, seat, settings.num_players)
        node.value[seat] = with_slips(node, seat, result if state[WINNERS] else settings.draw_value)
    node.status = PROVEN if settings.shortcuts else ENDED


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
    if settings.num_sides > 2:
        winners = _lone_winner(rules, state, settings.num_players, table)
    else:
        winners = _winners(rules, forest, state, table)
    forest.trees[tree].solver_visits -= counters[NODES]
    if winners == UNKNOWN:
        return False
    state[WINNERS] = winners
    forest.trees[tree].solved += 1
    return True


@inlined
def _winners(rules: Rules, forest: Forest, state: Array, table: TranspositionTable) -> int:
    """Those of perfect play between two sides, one bit each."""
    margin, answer = 2, NO
    while answer == NO and margin > 0:
        margin -= 1
        answer = kernels.prove(rules, state, margin, table)
    if answer != YES and answer != NO:
        return UNKNOWN
    others, everyone = forest.rivals[state[MOVER]], (1 << forest.settings[0].num_players) - 1
    return int(others if answer == NO else (everyone ^ others) * margin)


@inlined
def _lone_winner(rules: Rules, state: Array, seats: int, table: TranspositionTable) -> int:
    """The bit of a seat that wins whatever all the others do. No other result is certain."""
    for ahead in range(seats):
        seat = (state[MOVER] + ahead) % seats
        if kernels.prove_coalition(rules, state, 1 << seat, table) == YES:
            return int(1 << seat)
    return UNKNOWN


@kernel
def check_proof(forest: Forest, index: int) -> None:
    """Mark a node proven if one move wins or all are proven (MCTS-Solver).

    Ties are averaged. A seat that can win is never expected to err.
    """
    nodes, node, best, proven = forest.nodes, forest.nodes[index], -math.inf, 0
    for child in forest.children[index, : node.num_children]:
        if nodes[child].status == PROVEN:
            best, proven = max(best, nodes[child].value[node.mover]), proven + 1
    if proven < node.num_moves and best < 1:
        return
    node.status, own = PROVEN, node.value
    rate = error_rate(forest, index) if best < 1 else 0.0
    for seat in range(forest.settings[0].num_players):
        ties, total = 0, 0.0
        for child in forest.children[index, : node.num_children]:
            value, is_proven = nodes[child].value[seat], nodes[child].status == PROVEN
            total += value if is_proven else 0
            if is_proven and nodes[child].value[node.mover] == best:
                ties += 1
                own[seat] = value if ties == 1 else own[seat] + (value - own[seat]) / ties
        own[seat] = with_slips(node, seat, own[seat] + rate * (total / proven - own[seat]))
