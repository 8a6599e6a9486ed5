"""The layout of an OSO state, and the places on its grid where a word can stand."""

from typing import NamedTuple

import numpy as np

from osotrio.envs.compiler import inlined, kernel
from osotrio.envs.core.header import HEADER_SIZE, PLACED
from osotrio.util import Array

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
ROW_STEPS = np.array([0, 1, 1, 1])
COL_STEPS = np.array([1, 0, 1, -1])

WORD_LENGTH = 3
OFF_GRID = -1
SPOILED = WORD_LENGTH + 1

_SHIFT = 16
_RECIPROCALS = np.array([0, *((1 << _SHIFT) // cols + 1 for cols in range(1, 27))])
EDGE = 3  # What lies beyond the grid.
_COUNT_BITS = 4  # A letter is in at most eight words.


def _tally_of(far_back: int, back: int, ahead: int, far_ahead: int) -> int:
    """The words along one direction through a square with these neighbours."""
    words = [
        (LETTER_O, (far_back, LETTER_O), (back, LETTER_S)),
        (LETTER_S, (back, LETTER_O), (ahead, LETTER_O)),
        (LETTER_O, (ahead, LETTER_S), (far_ahead, LETTER_O)),
    ]
    return sum(
        1 << _COUNT_BITS * (letter * WORD_LENGTH + sum(found == EMPTY for found, _ in others))
        for letter, *others in words
        if all(found in (needed, EMPTY) for found, needed in others)
    )


_TALLIES = np.array([_tally_of(*squares) for squares in np.ndindex((EDGE + 1,) * 4)], np.int32)
# By the room on that side of a square: the bits of the neighbours that lie beyond the grid.
_EDGES_BACK = np.array([0b1111_0000, 0b1100_0000, *[0] * 24])
_EDGES_AHEAD = np.array([0b0000_1111, 0b0000_0011, *[0] * 24])


class OsoRules(NamedTuple):
    rows: int
    cols: int
    directions: int
    manual: int
    first_word_wins: int
    pays_points: int


class Word(NamedTuple):
    number: int
    cells: tuple[int, int, int]


def list_words(rules: OsoRules) -> list[Word]:
    """Every place where a word can stand."""
    cells, steps = num_cells(rules), [stride(rules, way) for way in range(rules.directions)]
    return [
        Word(direction * cells + middle, (middle - step, middle, middle + step))
        for direction, step in enumerate(steps)
        for middle in range(cells)
        if middle_of(rules, *divmod(middle, rules.cols), direction, 0) != OFF_GRID
    ]


@kernel
def num_cells(rules: OsoRules) -> int:
    return rules.rows * rules.cols


@kernel
def num_empty(rules: OsoRules, state: Array) -> int:
    return int(num_cells(rules) - state[PLACED])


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
    return int(ROW_STEPS[direction] * rules.cols + COL_STEPS[direction])


@kernel
def letter_for(offset: int) -> int:
    """The letter that a word needs -1, 0 or 1 squares from its middle."""
    return LETTER_O if offset else LETTER_S


@kernel
def middle_of(rules: OsoRules, row: int, col: int, direction: int, offset: int) -> int:
    """The middle cell of the word that has this square at `offset`, or OFF_GRID."""
    row_step, col_step = int(ROW_STEPS[direction]), int(COL_STEPS[direction])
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


@inlined
def tally_words(rules: OsoRules, state: Array, cell: int) -> int:
    """Count the unspoiled words through a square, whatever it holds. `words_in` reads the counts.

    A table spares it all branches, which a processor could not predict.
    """
    row = cell * _RECIPROCALS[np.uint64(rules.cols)] >> _SHIFT  # Far quicker than dividing.
    col = cell - row * rules.cols
    below, right = rules.rows - 1 - row, rules.cols - 1 - col
    squares = state[SQUARES : SQUARES + num_cells(rules)]
    tally = _tally_along(squares, cell, 1, col, right)
    tally += _tally_along(squares, cell, rules.cols, row, below)
    if rules.directions > 2:
        tally += _tally_along(squares, cell, rules.cols + 1, min(row, col), min(below, right))
        tally += _tally_along(squares, cell, rules.cols - 1, min(row, right), min(below, col))
    return tally


@inlined
def _tally_along(squares: Array, cell: int, step: int, room_back: int, room_ahead: int) -> int:
    """Beyond the edge it reads some other square, whose two bits it then sets to EDGE."""
    index, last = 0, len(squares) - 1
    for other in (max(cell - 2 * step, 0), max(cell - step, 0)):
        index = index * (EDGE + 1) + squares[np.uint64(other)]
    for other in (min(cell + step, last), min(cell + 2 * step, last)):
        index = index * (EDGE + 1) + squares[np.uint64(other)]
    index |= _EDGES_BACK[np.uint64(room_back)] | _EDGES_AHEAD[np.uint64(room_ahead)]
    return int(_TALLIES[np.uint64(index)])


@inlined
def words_in(tally: int, letter: int, others_lacking: int) -> int:
    """The words that need this letter on the square, and lack so many of their other letters."""
    return tally >> _COUNT_BITS * (letter * WORD_LENGTH + others_lacking) & (1 << _COUNT_BITS) - 1
