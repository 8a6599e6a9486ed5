"""Cells as people write them: a column letter and a row number, from `a1` at the top left."""

import re
import string

from osotrio.util import IllegalMoveError

CELL = r"(?P<cell>[a-z][0-9]{1,3})"


def column_name(col: int) -> str:
    return string.ascii_lowercase[col]


def format_cell(cell: int, cols: int) -> str:
    row, col = divmod(cell, cols)
    return f"{column_name(col)}{row + 1}"


def parse_cell(text: str, rows: int, cols: int) -> int:
    """The cell for a lower-case match of `CELL`."""
    row, col = int(text[1:]) - 1, string.ascii_lowercase.index(text[0])
    if not (0 <= row < rows and col < cols):
        last = format_cell(rows * cols - 1, cols)
        raise IllegalMoveError(f"{text} is off the board, which runs from a1 to {last}")
    return row * cols + col


def parse_placement(text: str, pieces: str, rows: int, cols: int) -> int | None:
    """The action `piece * cells + cell` for `Mb2`, `m@b2`, `b2 M` or `b2=M`, or else None."""
    piece, gap = rf"(?P<piece>[{pieces.lower()}])", r"[\s@=:-]*"
    typed = text.strip().lower()
    match = re.fullmatch(piece + gap + CELL, typed) or re.fullmatch(CELL + gap + piece, typed)
    if match is None:
        return None
    layer = pieces.lower().index(match["piece"])
    return layer * rows * cols + parse_cell(match["cell"], rows, cols)


def format_placement(action: int, pieces: str, rows: int, cols: int) -> str:
    piece, cell = divmod(action, rows * cols)
    return pieces[piece] + format_cell(cell, cols)
