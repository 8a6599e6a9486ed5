"""How OSO moves and positions look at a glance, for greedy play and search."""

from osotrio.envs.core.compiled import kernel
from osotrio.envs.core.header import Array, lead
from osotrio.envs.oso.board import (
    EMPTY,
    LETTERS,
    SQUARES,
    OsoRules,
    count_words,
    num_cells,
)
from osotrio.envs.oso.rules import first_circle, pass_action

_CIRCLE = 9  # One more than the most words that a letter can complete.


@kernel
def rank(rules: OsoRules, state: Array, ranks: Array) -> None:
    """Circle, else score most, else leave the fewest words one letter short."""
    ranks[:] = 0
    ranks[first_circle(rules) : pass_action(rules)] = _CIRCLE
    for cell in range(num_cells(rules)):
        if state[SQUARES + cell] == EMPTY:
            for letter in range(LETTERS):
                points = count_words(rules, state, cell, letter, 1)
                value = points if points else -count_words(rules, state, cell, letter, 2)
                ranks[letter * num_cells(rules) + cell] = value


@kernel
def estimate(rules: OsoRules, state: Array, seat: int) -> int:
    return lead(state, seat)
