"""Results on standard output."""

import contextlib
import sys

from rich.console import Console

from osotrio.agents.arena.tables import WIDTH, Tabular


def only_results() -> contextlib.AbstractContextManager[object]:
    """Within it, what others print goes to standard error: Ray reports a lost node by printing."""
    return contextlib.redirect_stdout(sys.stderr)


def show(results: Tabular, as_json: bool) -> None:
    if as_json:
        print(results.as_json())
    else:
        Console(width=WIDTH).print(results.as_table())
