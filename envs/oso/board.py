"""The layout of an OSO state, and the places on its grid where a word can stand."""

from typing import NamedTuple

import numpy as np

from osotrio.envs.core.compiled import kernel
from osotrio.envs.core.header import HEADER_SIZE, Array

LETTER_O = 0
LETTER_S = 1
EMPTY = 2
LETTERS = 2

# A word's mark, with manual claims. One that the last letter completed is fresh.
CLOSED = 0
OPEN = 1
FRESH = 2

CIRCLING = HEADER_SIZE  # 1 in the circle phase.
OPEN_WORDS = CIRCLING + 1  # How many are open, the fresh ones included.
SQUARES = OPEN_WORDS + 1  # One letter a square. With manual claims, one mark a word follows.

# Across, down, down-right, down-left.
_ROW_STEPS = np.array([0, 1, 1, 1])
_COL_STEPS = np.array([1, 0, 1, -1])

WORD_LENGTH = 3
OFF_GRID = -1
SPOILED = WORD_LENGTH + 1


class OsoRules(NamedTuple):
    rows: int
    cols: int
    directions: int
    manual: int
    first_word_wins: int
    pays_points: int


@kernel
def num_cells(rules: OsoRules) -> int:
    return rules.rows * rules.cols


@kernel
def num_marks(rules: OsoRules) -> int:
    """A word is numbered `direction * cells + middle cell`. Only manual claims mark them."""
    return rules.manual * rules.directions * num_cells(rules)


@kernel
def first_mark(rules: OsoRules) -> int:
    return SQUARES + num_cells(rules)


@kernel
def num_places(rules: OsoRules) -> int:
    """How many places for a word the grid has."""
    inner_rows, inner_cols = max(rules.rows - 2, 0), max(rules.cols - 2, 0)
    straight = rules.rows * inner_cols + inner_rows * rules.cols
    return straight + (rules.directions - 2) * inner_rows * inner_cols


@kernel
def stride(rules: OsoRules, direction: int) -> int:
    """The difference in cell number between neighbours in a direction."""
    return int(_ROW_STEPS[direction] * rules.cols + _COL_STEPS[direction])


@kernel
def letter_for(offset: int) -> int:
    """The letter that a word needs -1, 0 or 1 squares from its middle."""
    return LETTER_O if offset else LETTER_S


@kernel
def middle_of(rules: OsoRules, row: int, col: int, direction: int, offset: int) -> int:
    """The middle cell of the word that has this square at `offset`, or OFF_GRID."""
    row_step, col_step = int(_ROW_STEPS[direction]), int(_COL_STEPS[direction])
    row -= offset * row_step
    col -= offset * col_step
    row_fits = row_step <= row < rules.rows - row_step
    col_fits = abs(col_step) <= col < rules.cols - abs(col_step)
    return row * rules.cols + col if row_fits and col_fits else OFF_GRID


@kernel
def letters_short(state: Array, middle: int, step: int) -> int:
    """How many letters a word lacks: SPOILED if it holds a wrong one or is off the grid."""
    if middle == OFF_GRID:
        return SPOILED
    index = SQUARES + middle
    first, second, third = state[index - step], state[index], state[index + step]
    if first == LETTER_S or second == LETTER_O or third == LETTER_S:
        return SPOILED
    return int(first == EMPTY) + int(second == EMPTY) + int(third == EMPTY)


@kernel
def count_words(rules: OsoRules, state: Array, cell: int, letter: int, short: int) -> int:
    """The words that need this letter on this square and lack `short` letters in all."""
    row, col = divmod(cell, rules.cols)
    count = 0
    for direction in range(rules.directions):
        for offset in range(-1, 2):
            if letter_for(offset) == letter:
                middle = middle_of(rules, row, col, direction, offset)
                count += letters_short(state, middle, stride(rules, direction)) == short
    return count
