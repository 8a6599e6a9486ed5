"""How OSO moves and positions look at a glance, for greedy play and search."""

from osotrio.envs.compiler import inlined, kernel
from osotrio.envs.core.header import lead
from osotrio.envs.core.kernels import SEVERAL, only_group
from osotrio.envs.oso.board import (
    EMPTY,
    LETTERS,
    OPEN_WORDS,
    SPOILED,
    SQUARES,
    OsoRules,
    letters_short,
    middle_of,
    num_cells,
    stride,
    tally_words,
    words_in,
)
from osotrio.envs.oso.rules import first_circle, is_legal, pass_action
from osotrio.util import Array

_CIRCLE = 9  # One more than the most words that a letter can complete.


@kernel
def rank(rules: OsoRules, state: Array, ranks: Array) -> None:
    """Circle, else score most, else leave the fewest words one letter short."""
    ranks[:] = 0
    ranks[first_circle(rules) : pass_action(rules)] = _CIRCLE
    for cell in range(num_cells(rules)):
        _rank_square(rules, state, cell, ranks)


@kernel
def rerank(rules: OsoRules, state: Array, action: int, ranks: Array) -> None:
    """A letter matters only to squares within two steps. A step across an edge does no harm."""
    if action >= first_circle(rules):
        return
    written = action % num_cells(rules)
    for direction in range(rules.directions):
        for offset in (-2, -1, 1, 2):
            cell = written + offset * stride(rules, direction)
            if 0 <= cell < num_cells(rules):
                _rank_square(rules, state, cell, ranks)


@inlined
def _rank_square(rules: OsoRules, state: Array, cell: int, ranks: Array) -> None:
    if state[SQUARES + cell] == EMPTY:
        tally = tally_words(rules, state, cell)
        for letter in range(LETTERS):
            points = words_in(tally, letter, 0)
            value = points if points else -words_in(tally, letter, 1)
            ranks[letter * num_cells(rules) + cell] = value


@kernel
def group_moves(rules: OsoRules, state: Array, groups: Array) -> None:
    """Group all letters on squares that can be part of no word, since each is just a pass."""
    for action in range(len(groups)):
        groups[action] = action if is_legal(rules, state, action) else -1
    first_dead = -1
    for cell in range(num_cells(rules)):
        if groups[cell] >= 0 and tally_words(rules, state, cell) == 0:
            first_dead = cell if first_dead < 0 else first_dead
            groups[cell] = groups[num_cells(rules) + cell] = first_dead


@kernel
def forced_move(rules: OsoRules, state: Array, groups: Array) -> int:
    """One square that can be part of a word leaves a choice of letters, so most calls end early."""
    for cell in range(num_cells(rules)):
        if is_legal(rules, state, cell) and tally_words(rules, state, cell):
            return SEVERAL
    return only_group(rules, state, groups)


@kernel
def estimate(rules: OsoRules, state: Array, seat: int) -> int:
    return lead(state, seat)


@kernel
def least_margin(rules: OsoRules, state: Array, seat: int) -> int:
    """The lead, were the other to score every word that can still be scored."""
    words = state[OPEN_WORDS]
    for cell in range(num_cells(rules)):
        for direction in range(rules.directions):
            middle = middle_of(rules, cell // rules.cols, cell % rules.cols, direction, 0)
            words += letters_short(state, middle, stride(rules, direction)) not in (0, SPOILED)
    return int(lead(state, seat) - words)
