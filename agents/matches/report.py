"""Evaluations as a table for people, and as JSON."""

import io
import json
from collections.abc import Sequence

from rich import box
from rich.console import Console, Group
from rich.table import Table
from rich.text import Text

from osotrio.agents.matches.results import Evaluation, Tally
from osotrio.agents.matches.statistics import Estimate
from osotrio.envs.core.errors import printable

FORMAT_VERSION = 1
_COLUMNS = ("seat", "games", "win %", "draw %", "loss %", "return")


def as_json(evaluations: Sequence[Evaluation]) -> str:
    results = [evaluation.to_dict() for evaluation in evaluations]
    return json.dumps({"format_version": FORMAT_VERSION, "results": results}, indent=2)


def as_table(evaluations: Sequence[Evaluation]) -> Group:
    """For one agent against one or more opponents. It fits 80 columns."""
    first = evaluations[0]
    table = Table(box=box.SIMPLE_HEAD, show_edge=False, pad_edge=False, collapse_padding=True)
    table.add_column("against", overflow="fold")
    for column in _COLUMNS:
        table.add_column(column, justify="right", no_wrap=True)
    for evaluation in evaluations:
        for seat, tally in enumerate(evaluation.seats):
            name = printable(evaluation.opponent) if seat == 0 else ""
            table.add_row(Text(name), str(seat), *_cells(tally))
        table.add_row("", "all", *_cells(evaluation.total), style="bold", end_section=True)
    title = Text(f"{printable(first.agent)} in {first.game}", style="bold")
    legend = "games: counted/distinct. Brackets and ± give 95% intervals."
    notes = [note for evaluation in evaluations for note in _notes(evaluation)]
    return Group(title, table, Text("\n".join([legend, *notes])))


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
        Text.assemble(f"{value:+.2f}", (f"±{max(value - low, high - value):.2f}", "dim")),
    ]


def _percent(rate: Estimate) -> Text:
    interval = f"[{100 * rate.low:.0f}-{100 * rate.high:.0f}]"
    return Text.assemble(f"{100 * rate.value:.1f} ", (interval.ljust(8), "dim"))


def _notes(evaluation: Evaluation) -> list[str]:
    facts = {
        f"each game began with {evaluation.opening_moves} random moves": evaluation.opening_moves,
        f"{evaluation.repeats_dropped} repeats of the same games were left out; "
        "more opening moves give more games": evaluation.repeats_dropped,
        f"{evaluation.total.forfeits} of the losses were forfeits": evaluation.total.forfeits,
    }
    against = f"Against {printable(evaluation.opponent)}"
    return [f"{against}, {fact}." for fact, applies in facts.items() if applies]
