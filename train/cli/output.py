"""Results on standard output."""

from rich.console import Console

from osotrio.agents.arena.tables import WIDTH, Tabular


def show(results: Tabular, as_json: bool) -> None:
    if as_json:
        print(results.as_json())
    else:
        Console(width=WIDTH).print(results.as_table())
