"""Results on standard output."""

from collections.abc import Sequence

from rich.console import Console, RenderableType

from osotrio.agents import Evaluation, Grade
from osotrio.agents.matches.report import as_json, as_table


def print_evaluations(
    evaluations: Sequence[Evaluation], grades: Sequence[Grade], json: bool
) -> None:
    if json:
        print(as_json(evaluations, grades))
    else:
        show(as_table(evaluations, grades))


def show(table: RenderableType, least_width: int = 120) -> None:
    console = Console()
    console.width = max(
        console.width, least_width
    )  # A narrow terminal may wrap figures, not cut them.
    console.print(table)
