"""Results on standard output."""

from rich.console import Console

from osotrio.agents.arena.report import Report
from osotrio.agents.arena.tables import WIDTH
from osotrio.agents.arena.tournaments.results import Tournament
from osotrio.train.sweeps.results import Sweep


def show(results: Report | Sweep | Tournament, as_json: bool) -> None:
    if as_json:
        print(results.as_json())
    else:
        Console(width=WIDTH).print(results.as_table())
