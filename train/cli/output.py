"""Results on standard output."""

from collections.abc import Sequence

from rich.console import Console

from osotrio.agents import Evaluation
from osotrio.agents.matches.report import as_json, as_table


def print_evaluations(evaluations: Sequence[Evaluation], json: bool) -> None:
    if json:
        print(as_json(evaluations))
    else:
        console = Console()
        console.width = max(console.width, 120)  # A narrow terminal may wrap figures, not cut them.
        console.print(as_table(evaluations))
