"""OSO as a picture. Open words are not circled: noticing them is part of the game."""

from collections.abc import Iterator

from osotrio.envs.core.coordinates import column_name
from osotrio.envs.core.game import State
from osotrio.envs.oso import board
from osotrio.envs.oso.board import EMPTY, SQUARES, OsoRules
from osotrio.envs.oso.notation import LETTER_NAMES
from osotrio.envs.oso.rules import first_circle
from osotrio.envs.oso.words import scored_words
from osotrio.envs.render.shapes import (
    COLORS,
    FAINT_INK,
    HIGHLIGHT,
    INK,
    RULE,
    Box,
    Geometry,
    Label,
    Loop,
    Picture,
    Piece,
    Shape,
)

_MARGIN = 32
_LARGEST_SQUARE, _SMALLEST_SQUARE, _USUAL_GRID = 48, 28, 448
_FOOTER = 72
_LEAST_WIDTH = 272
_BLOCK = 16  # Video encoders want each side to be a multiple of this.


def geometry(rules: OsoRules) -> Geometry:
    size = min(max(_USUAL_GRID // max(rules.rows, rules.cols), _SMALLEST_SQUARE), _LARGEST_SQUARE)
    half = size / 2
    pieces = [
        Piece(
            letter,
            target=Box((side - 1) * half, -half, half, size, INK),
            preview=Label(0, 0, letter, half),
            badge=Box(
                (0.2 * side - 0.46) * size, (side - 0.9) * half, 0.72 * size, 0.8 * half, INK
            ),
        )
        for side, letter in enumerate(LETTER_NAMES)
    ]
    return Geometry(
        _MARGIN, size, rules.rows, rules.cols, pieces, "a square's left for O, or its right for S"
    )


def render_picture(rules: OsoRules, state: State) -> Picture:
    grid = geometry(rules)
    size = int(grid.size)
    bottom = _MARGIN + rules.rows * size
    shapes = [*_grid(rules, state, grid), *_words(rules, state, grid)]
    for seat, points in enumerate(state.scores()):
        x, y = _MARGIN + 116 * seat, bottom + 24
        shapes.append(Loop((x + 6, y), (x + 14, y), 6, 2, COLORS[seat]))
        shapes.append(Label(x + 26, y, f"player_{seat}: {points}", 14, align="start"))
    shapes.append(Label(_MARGIN, bottom + 50, state.status, 16, align="start"))
    width, height = max(_MARGIN + rules.cols * size + 12, _LEAST_WIDTH), bottom + _FOOTER
    return Picture(width + -width % _BLOCK, height + -height % _BLOCK, shapes)


def _grid(rules: OsoRules, state: State, grid: Geometry) -> Iterator[Shape]:
    size = grid.size
    written = [action for action in state.moves or [] if action < first_circle(rules)]
    for action in written[-1:]:
        x, y = grid.middle(action % board.num_cells(rules))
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
            yield Label(*grid.middle(cell), LETTER_NAMES[letter], 0.5 * size)


def _words(rules: OsoRules, state: State, grid: Geometry) -> Iterator[Shape]:
    """A loop around each scored word, in its scorer's colour if the moves are known."""
    for (first, _, last), seat in scored_words(rules, state):
        radius, shade = (0.34 if seat == 0 else 0.4), FAINT_INK if seat is None else COLORS[seat]
        yield Loop(grid.middle(first), grid.middle(last), radius * grid.size, grid.size / 22, shade)
