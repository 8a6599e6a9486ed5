"""Otrio as text. A cell shows its small, medium and large slot, each with its ring's colour."""

from osotrio.envs.core.coordinates import column_name
from osotrio.envs.core.header import OVER
from osotrio.envs.otrio.notation import SIZE_LETTERS
from osotrio.envs.otrio.rules import (
    CELLS,
    FREE,
    RINGS,
    SIDE,
    SIZES,
    OtrioRules,
    color_due,
    seats_of,
    supply,
)
from osotrio.util import Array


def render_text(rules: OtrioRules, state: Array) -> str:
    lines = [
        "    " + "    ".join(column_name(col) for col in range(SIDE)),
        "   " + "  ".join([SIZE_LETTERS] * SIDE),
    ]
    for row in range(SIDE):
        cells = (_cell(rules, state, row * SIDE + col) for col in range(SIDE))
        lines.append(f"{row + 1}  " + "  ".join(cells))
    lines += [_supply_line(rules, state, color) for color in range(rules.num_colors)]
    return "\n".join(lines)


def _cell(rules: OtrioRules, state: Array, cell: int) -> str:
    return "".join(_slot(rules, state, size * CELLS + cell) for size in range(SIZES))


def _slot(rules: OtrioRules, state: Array, slot: int) -> str:
    for color in range(rules.num_colors):
        if state[RINGS + color] >> slot & 1:
            return str(color)
    return "." if state[FREE] >> slot & 1 else "x"


def _supply_line(rules: OtrioRules, state: Array, color: int) -> str:
    seats = seats_of(rules, color)
    owners = ", ".join(f"player_{seat}" for seat in range(rules.num_players) if seats >> seat & 1)
    rings = state[RINGS + color]
    held = " ".join(
        (letter * supply(rings, size)).ljust(3, "-") for size, letter in enumerate(SIZE_LETTERS)
    )
    due = " <" if not state[OVER] and color == color_due(rules, state) else ""
    return f"colour {color} ({owners}): {held}{due}"
