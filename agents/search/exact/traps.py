"""Among moves of equal value, which leave fallible opponents the most room to go wrong."""

import numpy as np

from osotrio.agents.search.exact.prover import prove_coalition
from osotrio.envs import Game, State
from osotrio.envs.compiler import kernel, long_entry_point
from osotrio.envs.core import Rules, header, kernels
from osotrio.envs.core.game import after
from osotrio.envs.core.header import MOVER, OVER, WINNERS
from osotrio.envs.core.transposition import NO, NODE_LIMIT, NODES, YES, TranspositionTable
from osotrio.util import Array

_LOWEST_RANK = -(2**31)


def trap_rates(
    game: Game, state: Array, actions: Array, value: int, table: TranspositionTable, visits: int
) -> Array:
    """For each action, the share of greedy's answers that leave the mover more than `value`.

    Actions that the solver's `visits` do not reach get 0.
    """
    rates = np.zeros(len(actions))
    table.counters[[NODES, NODE_LIMIT]] = 0, visits
    spare, ranks = np.empty((2, game.state_size), np.int32), np.empty(game.num_actions, np.int32)
    _fill_rates(game.rules, game.rivals, state, actions, value + 1, table, spare, ranks, rates)
    return rates


def hands_over(state: State, action: int, table: TranspositionTable, visits: int) -> bool:
    """Whether another seat is proven, within `visits`, to win alone after this move."""
    game, child = state.game, after(state, action)
    table.counters[[NODES, NODE_LIMIT]] = 0, visits
    others = (seat for seat in range(game.num_players) if seat != state.current_player)
    return not child.is_over and any(
        prove_coalition(game.rules, child.array, 1 << seat, table) == YES for seat in others
    )


@long_entry_point
def _fill_rates(
    rules: Rules,
    rivals: Array,
    state: Array,
    actions: Array,
    goal: int,
    table: TranspositionTable,
    spare: Array,
    ranks: Array,
    rates: Array,
) -> None:
    child, grandchild, others = spare[0], spare[1], rivals[state[MOVER]]
    for index in range(len(actions)):
        header.copy_state(state, child)
        kernels.play(rules, child, actions[index])
        if child[OVER] or not others >> child[MOVER] & 1:
            continue
        kernels.rank(rules, child, ranks)
        best, answers, mistakes = _LOWEST_RANK, 0, 0
        for answer in range(len(ranks)):
            if kernels.is_legal(rules, child, answer):
                best = max(best, ranks[answer])
        for answer in range(len(ranks)):
            if kernels.is_legal(rules, child, answer) and ranks[answer] == best:
                header.copy_state(child, grandchild)
                kernels.play(rules, grandchild, answer)
                answers += 1
                mistakes += _is_reached(rules, grandchild, others, goal, table)
        rates[index] = mistakes / answers
        if table.counters[NODES] >= table.counters[NODE_LIMIT]:
            return


@kernel
def _is_reached(
    rules: Rules, state: Array, others: int, goal: int, table: TranspositionTable
) -> bool:
    """Whether the side that opposes `others` is proven to end with at least `goal`."""
    if state[OVER]:
        return bool((-1 if state[WINNERS] & others else 1 if state[WINNERS] else 0) >= goal)
    is_theirs = others >> state[MOVER] & 1
    answer = kernels.prove(rules, state, 1 - goal if is_theirs else goal, table)
    return bool(answer == (NO if is_theirs else YES))
