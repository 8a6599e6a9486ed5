"""Otrio as a picture: the board, and beside it the rings that each colour still holds."""

from collections.abc import Iterator

from osotrio.envs.core.coordinates import column_name
from osotrio.envs.core.game import State
from osotrio.envs.otrio.notation import SIZE_LETTERS
from osotrio.envs.otrio.rules import (
    CELLS,
    FREE,
    LINES,
    RINGS,
    RINGS_PER_SIZE,
    SIDE,
    SIZES,
    SLOTS,
    OtrioRules,
    color_due,
    seats_of,
    supply,
)
from osotrio.envs.render.shapes import (
    COLORS,
    FAINT_INK,
    HIGHLIGHT,
    INK,
    PAPER,
    RULE,
    Box,
    Geometry,
    Label,
    Picture,
    Piece,
    Ring,
    Shape,
)
from osotrio.util import Array

_MARGIN = 32
_CELL = 96
_RADII = (9, 23, 37)
_STROKE = 9
_PANEL = _MARGIN + SIDE * _CELL + 24
_PANEL_ROW = SIDE * _CELL // 4
_HELD_RADII = (3, 6, 9)
_WIDTH, _HEIGHT = _PANEL + 200, _MARGIN + SIDE * _CELL + 48
_TARGETS = ((8, 16), (23, 14), (38, 16))  # Radius and stroke: they leave no gap between them.
_LAST_RING = "#f0c929"
_BADGE_HEIGHTS = (0, -23, 37)

GEOMETRY = Geometry(
    _MARGIN,
    _CELL,
    SIDE,
    SIDE,
    [
        Piece(
            letter,
            target=Ring(0, 0, *_TARGETS[size], INK),
            preview=Ring(0, 0, _RADII[size], _STROKE, INK),
            badge=Box(-16, _BADGE_HEIGHTS[size] - 8, 32, 16, INK),
        )
        for size, letter in enumerate(SIZE_LETTERS)
    ],
    "a free ring",
)


def render_picture(rules: OtrioRules, state: State) -> Picture:
    shapes = [*_board(rules, state), Label(_MARGIN, _HEIGHT - 24, state.status, 16, align="start")]
    for color in range(rules.num_colors):
        shapes += _supply(rules, state, color)
    return Picture(_WIDTH, _HEIGHT, shapes)


def _board(rules: OtrioRules, state: State) -> Iterator[Shape]:
    for index in range(SIDE):
        middle = _MARGIN + (index + 0.5) * _CELL
        yield Label(middle, _MARGIN / 2, column_name(index), 14, FAINT_INK)
        yield Label(_MARGIN / 2, middle, str(index + 1), 14, FAINT_INK)
    for last in (state.moves or [])[-1:]:
        x, y, radius = _place(last)
        yield Box(x - _CELL / 2, y - _CELL / 2, _CELL, _CELL, HIGHLIGHT, corner=8)
        yield Ring(x, y, radius, _STROKE + 5, _LAST_RING)
    winning = _winning_slots(rules, state.array)
    for slot in range(SLOTS):
        x, y, radius = _place(slot)
        if winning >> slot & 1:
            yield Ring(x, y, radius, _STROKE + 6, INK)
            yield Ring(x, y, radius, _STROKE + 2, PAPER)
        if state.array[FREE] >> slot & 1:
            yield Ring(x, y, radius, 1.5, RULE)
        for color in range(rules.num_colors):
            if state.array[RINGS + color] >> slot & 1:
                yield Ring(x, y, radius, _STROKE, COLORS[color])


def _supply(rules: OtrioRules, state: State, color: int) -> Iterator[Shape]:
    top = _MARGIN + color * _PANEL_ROW
    if not state.is_over and color == color_due(rules, state.array):
        yield Box(_PANEL - 10, top, _WIDTH - _PANEL, _PANEL_ROW - 8, HIGHLIGHT, corner=8)
    seats = [seat for seat in range(rules.num_players) if seats_of(rules, color) >> seat & 1]
    yield Label(_PANEL, top + 16, ", ".join(f"player_{seat}" for seat in seats), 14, align="start")
    x = float(_PANEL)
    for size in range(SIZES):
        radius, held = _HELD_RADII[size], supply(state.array[RINGS + color], size)
        for index in range(RINGS_PER_SIZE):
            stroke, shade = (3.0, COLORS[color]) if index < held else (1.0, RULE)
            yield Ring(x + radius + 2, top + 42, radius, stroke, shade)
            x += 2 * radius + 6
        x += 6


def _place(slot: int) -> tuple[float, float, float]:
    size, cell = divmod(slot, CELLS)
    return *GEOMETRY.middle(cell), _RADII[size]


def _winning_slots(rules: OtrioRules, state: Array) -> int:
    slots = 0
    for rings in state[RINGS : RINGS + rules.num_colors]:
        for line in LINES[LINES & rings == LINES]:
            slots |= int(line)
    return slots
