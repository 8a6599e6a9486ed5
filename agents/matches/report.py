"""Evaluations as a table for people, and as JSON."""

import io
import json
import math
from collections.abc import Sequence

from rich.console import Console, Group
from rich.table import Table
from rich.text import Text

from osotrio.agents.matches.results import Evaluation, Tally
from osotrio.agents.matches.statistics import Estimate
from osotrio.envs.core.errors import printable

FORMAT_VERSION = 1
_COLUMNS = {"seat": 4, "games": 9, "win %": 14, "draw %": 14, "loss %": 14, "return": 19}


def as_json(evaluations: Sequence[Evaluation]) -> str:
    results = [evaluation.to_dict() for evaluation in evaluations]
    return json.dumps({"format_version": FORMAT_VERSION, "results": results}, indent=2)


def as_table(evaluations: Sequence[Evaluation]) -> Group:
    """For one agent against one or more opponents. It fits 80 columns."""
    legend = Text("games: counted/distinct. Brackets give 95% intervals.", style="dim")
    return Group(*(part for evaluation in evaluations for part in _section(evaluation)), legend)


def _section(evaluation: Evaluation) -> list[Text | Table]:
    table = Table(box=None, padding=(0, 0, 0, 1), pad_edge=False, header_style="underline")
    for column, width in _COLUMNS.items():
        table.add_column(column, justify="right", no_wrap=True, min_width=width)
    for seat, tally in enumerate(evaluation.seats):
        table.add_row(str(seat), *_cells(tally))
    table.add_row("all", *_cells(evaluation.total))
    title = printable(f"{evaluation.agent} against {evaluation.opponent} in {evaluation.game}")
    return [Text(title, style="bold"), table, *map(Text, _notes(evaluation)), Text()]


def as_text(evaluations: Sequence[Evaluation]) -> str:
    page = io.StringIO()
    Console(file=page, width=100, color_system=None, force_jupyter=False).print(
        as_table(evaluations)
    )
    return "\n".join(line.rstrip() for line in page.getvalue().splitlines())


def _cells(tally: Tally) -> list[Text]:
    value, low, high = tally.mean_return
    rates = (tally.win_rate, tally.draw_rate, tally.loss_rate)
    return [
        Text(f"{tally.games}/{tally.distinct_games}"),
        *(_percent(rate) for rate in rates),
        Text.assemble(f"{value:+.2f} ", (f"[{low:+.2f},{high:+.2f}]", "dim")),
    ]


def _percent(rate: Estimate) -> Text:
    interval = f"[{math.floor(100 * rate.low)},{math.ceil(100 * rate.high)}]"
    return Text.assemble(f"{100 * rate.value:.1f} ", (interval.rjust(8), "dim"))


def _notes(evaluation: Evaluation) -> list[str]:
    counts = {
        "Random moves at the start of each game": evaluation.opening_moves,
        "Repeated games left out (opening moves give variety)": evaluation.repeats_dropped,
        "Games lost by forfeit": evaluation.total.forfeits,
    }
    return [f"{label}: {count}" for label, count in counts.items() if count]
