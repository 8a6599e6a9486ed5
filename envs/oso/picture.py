"""OSO as a picture. Open words are not circled: noticing them is part of the game."""

from collections.abc import Iterator

from osotrio.envs.core.coordinates import column_name
from osotrio.envs.core.header import Array
from osotrio.envs.core.state import State
from osotrio.envs.oso import board
from osotrio.envs.oso.board import CLOSED, EMPTY, SQUARES, OsoRules, Word
from osotrio.envs.oso.notation import LETTER_NAMES
from osotrio.envs.oso.rules import first_circle
from osotrio.envs.pictures.shapes import (
    COLORS,
    FAINT_INK,
    HIGHLIGHT,
    RULE,
    Box,
    Label,
    Loop,
    Picture,
    Shape,
)

_MARGIN = 32
_LARGEST_SQUARE, _SMALLEST_SQUARE, _USUAL_GRID = 48, 28, 448
_FOOTER = 72
_LEAST_WIDTH = 272
_BLOCK = 16  # Video encoders want each side to be a multiple of this.


def draw_picture(rules: OsoRules, state: State) -> Picture:
    size = min(max(_USUAL_GRID // max(rules.rows, rules.cols), _SMALLEST_SQUARE), _LARGEST_SQUARE)
    bottom = _MARGIN + rules.rows * size
    shapes = [*_grid(rules, state, size), *_words(rules, state, size)]
    for seat, points in enumerate(state.scores()):
        x, y = _MARGIN + 116 * seat, bottom + 24
        shapes.append(Loop((x + 6, y), (x + 14, y), 6, 2, COLORS[seat]))
        shapes.append(Label(x + 26, y, f"player_{seat}: {points}", 14, align="start"))
    shapes.append(Label(_MARGIN, bottom + 50, state.status, 16, align="start"))
    width, height = max(_MARGIN + rules.cols * size + 12, _LEAST_WIDTH), bottom + _FOOTER
    return Picture(width + -width % _BLOCK, height + -height % _BLOCK, shapes)


def _grid(rules: OsoRules, state: State, size: int) -> Iterator[Shape]:
    written = [action for action in state.moves or [] if action < first_circle(rules)]
    for action in written[-1:]:
        x, y = _middle(rules, action % board.num_cells(rules), size)
        yield Box(x - size / 2, y - size / 2, size, size, HIGHLIGHT)
    for row in range(rules.rows + 1):
        yield Box(_MARGIN, _MARGIN + row * size - 0.5, rules.cols * size, 1, RULE)
    for col in range(rules.cols + 1):
        yield Box(_MARGIN + col * size - 0.5, _MARGIN, 1, rules.rows * size, RULE)
    for row in range(rules.rows):
        yield Label(_MARGIN / 2, _MARGIN + (row + 0.5) * size, str(row + 1), 14, FAINT_INK)
    for col in range(rules.cols):
        yield Label(_MARGIN + (col + 0.5) * size, _MARGIN / 2, column_name(col), 14, FAINT_INK)
    for cell, letter in enumerate(state.array[SQUARES : board.first_mark(rules)]):
        if letter != EMPTY:
            yield Label(*_middle(rules, cell, size), LETTER_NAMES[letter], 0.5 * size)


def _words(rules: OsoRules, state: State, size: int) -> Iterator[Shape]:
    """Where the moves are not known, neither are the scorers."""
    words = board.list_words(rules)
    shades = dict.fromkeys(_scored(rules, state.array, words), FAINT_INK)
    unclaimed = list(shades)
    for seat, _, after in state.replay():
        for word in _scored(rules, after.array, unclaimed):
            shades[word] = COLORS[seat]
            unclaimed.remove(word)
    for (_, (first, _, last)), shade in shades.items():
        ends = _middle(rules, first, size), _middle(rules, last, size)
        yield Loop(*ends, (0.34 if shade == COLORS[0] else 0.4) * size, size / 22, shade)


def _scored(rules: OsoRules, state: Array, words: list[Word]) -> list[Word]:
    marks = state[board.first_mark(rules) :]
    return [
        word
        for word in words
        if board.letters_short(state, word.cells[1], word.cells[1] - word.cells[0]) == 0
        and not (rules.manual and marks[word.number] != CLOSED)
    ]


def _middle(rules: OsoRules, cell: int, size: int) -> tuple[float, float]:
    row, col = divmod(cell, rules.cols)
    return _MARGIN + (col + 0.5) * size, _MARGIN + (row + 0.5) * size
