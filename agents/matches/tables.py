"""A report is a group of lines and tables. It can be shown as text or as HTML."""

import html
import io
from collections.abc import Sequence

from rich.console import Console, Group
from rich.table import Table
from rich.text import Text

from osotrio.envs.core.errors import printable

_TAGS = {"bold": "b", "dim": "small"}


def plain_table() -> Table:
    return Table(box=None, padding=(0, 0, 0, 1), pad_edge=False, header_style="underline")


def to_text(table: Group, width: int = 100) -> str:
    page = io.StringIO()
    Console(file=page, width=width, color_system=None, force_jupyter=False).print(table)
    return "\n".join(line.rstrip() for line in page.getvalue().splitlines())


def to_html(report: Group) -> str:
    """The same lines and tables, for a notebook. The classes keep dollar signs from MathJax."""
    parts = []
    for part in report.renderables:
        if isinstance(part, Table):
            head = _html_row(part, "th", [column.header for column in part.columns])
            rows = zip(*(column.cells for column in part.columns), strict=True)
            body = "".join(_html_row(part, "td", row) for row in rows)
            parts.append(
                f'<table style="margin-left:0"><thead>{head}</thead><tbody>{body}</tbody></table>'
            )
        elif str(part):
            parts.append(f"<div>{_html_text(part)}</div>")
    return f'<div class="tex2jax_ignore mathjax_ignore">{"".join(parts)}</div>'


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
    """A spreadsheet would run a cell that begins like a formula, and a terminal an escape code."""
    text = printable(text)
    return f"'{text}" if text.lstrip()[:1] in "=+-@" else text
