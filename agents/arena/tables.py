"""Results as tables in text or HTML, and as JSON and CSV."""

import dataclasses
import html
import io
import json
import math
import textwrap
from collections.abc import Sequence
from typing import Any

from rich.console import Console, Group
from rich.table import Table
from rich.text import Text

from osotrio.agents.arena.statistics import Estimate
from osotrio.util import printable

WIDTH = 10_000  # A terminal may wrap a long line, but no figure may be cut.

_TAGS = {"bold": "b", "dim": "small"}


def plain_table() -> Table:
    return Table(box=None, padding=(0, 0, 0, 1), pad_edge=False, header_style="underline")


def percent(rate: Estimate) -> Text:
    interval = f"[{math.floor(100 * rate.low)},{math.ceil(100 * rate.high)}]"
    return Text.assemble(f"{100 * rate.value:.1f} ", (interval.rjust(8), "dim"))


class Tabular:
    """A result that prints as its table, and shows as one in a notebook."""

    def as_table(self) -> Group:
        raise NotImplementedError

    def to_dict(self) -> dict[str, Any]:
        """Its content as plain data, as `--json` prints it."""
        return dict(as_plain(self))

    def as_json(self) -> str:
        return json.dumps(self.to_dict(), indent=2)

    def __str__(self) -> str:
        page = io.StringIO()
        Console(file=page, width=WIDTH, color_system=None, force_jupyter=False).print(
            self.as_table()
        )
        return "\n".join(line.rstrip() for line in page.getvalue().splitlines())

    __repr__ = __str__

    def _repr_html_(self) -> str:
        parts = "".join(map(_html_part, self.as_table().renderables))
        return f'<div class="tex2jax_ignore mathjax_ignore">{parts}</div>'  # A $ is no formula.


def as_plain(value: Any) -> Any:
    """Results as the dicts and lists of JSON."""
    if isinstance(value, Estimate):
        return value._asdict()
    if dataclasses.is_dataclass(value):
        return {name: as_plain(each) for name, each in vars(value).items()}
    return list(map(as_plain, value)) if isinstance(value, tuple | list) else value


def _html_part(part: object) -> str:
    if not isinstance(part, Table):
        return f"<div>{_html_text(part)}</div>" if str(part) else ""
    head = _html_row(part, "th", [column.header for column in part.columns])
    rows = zip(*(column.cells for column in part.columns), strict=True)
    body = "".join(_html_row(part, "td", row) for row in rows)
    return f'<table style="margin-left:0"><thead>{head}</thead><tbody>{body}</tbody></table>'


def _html_row(table: Table, tag: str, cells: Sequence[object]) -> str:
    content = "".join(
        f'<{tag} style="text-align:{column.justify}">{_html_text(cell)}</{tag}>'
        for column, cell in zip(table.columns, cells, strict=True)
    )
    return f"<tr>{content}</tr>"


def _html_text(content: object) -> str:
    text = content if isinstance(content, Text) else Text(str(content))
    pieces = []
    for piece in text.divide([span.start for span in text.spans]):
        tag = _TAGS.get(str(piece.spans[0].style if piece.spans else piece.style), "span")
        pieces.append(f"<{tag}>{html.escape(piece.plain)}</{tag}>")
    return "".join(pieces)


def csv_text(text: str) -> str:
    """Text for a CSV cell, escaped so that no spreadsheet or terminal runs it."""
    text = printable(text)
    return f"'{text}" if text.lstrip()[:1] in "=+-@" else text


def wrapped_moves(label: str, moves: Sequence[str]) -> list[str]:
    """Lines of 80 columns that break no move, with commas if a move has several words."""
    separator = ", " if any(" " in move for move in moves) else " "
    text = separator.join(move.replace(" ", "\N{NO-BREAK SPACE}") for move in moves)
    lines = textwrap.wrap(text, 80, initial_indent=label, subsequent_indent=" " * len(label))
    return [line.replace("\N{NO-BREAK SPACE}", " ") for line in lines]
