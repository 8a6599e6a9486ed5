"""Evaluations as a table for people, and as JSON."""

import json
import math
from collections.abc import Sequence

from rich.console import Group
from rich.table import Table
from rich.text import Text

from osotrio.agents.exact.grading import Grade
from osotrio.agents.matches.results import Evaluation, Tally
from osotrio.agents.matches.statistics import Estimate
from osotrio.agents.matches.tables import plain_table, to_html, to_text
from osotrio.envs.core.errors import printable

FORMAT_VERSION = 1
_COLUMNS = {"seat": 4, "games": 9, "win %": 14, "draw %": 14, "loss %": 14, "return": 19}


def as_json(evaluations: Sequence[Evaluation], grades: Sequence[Grade] = ()) -> str:
    results = [evaluation.to_dict() for evaluation in evaluations]
    graded = {"grades": [grade.to_dict() for grade in grades]} if grades else {}
    return json.dumps({"format_version": FORMAT_VERSION, "results": results, **graded}, indent=2)


def as_table(evaluations: Sequence[Evaluation], grades: Sequence[Grade] = ()) -> Group:
    """For one agent against any number of opponents, and its grades. It fits 80 columns."""
    parts = [part for evaluation in evaluations for part in _section(evaluation)]
    legend = "games: counted/distinct. " * bool(evaluations) + "Brackets give 95% intervals."
    return Group(*parts, *(_grade_section(grades) if grades else []), Text(legend, style="dim"))


def _grade_section(grades: Sequence[Grade]) -> list[Text | Table]:
    """Agents are graded on the same positions, so they share one table."""
    table, first = plain_table(), grades[0]
    table.add_column("after moves")
    table.add_column("positions", justify="right")
    for name in ("agent %", *(f"{grade.agent} %" for grade in grades[1:])):
        table.add_column(Text(printable(name)), justify="right", no_wrap=True, min_width=15)
    for index, phase in enumerate((*first.phases, first.total)):
        label = (
            "all"
            if phase is first.total
            else " to ".join(map(str, sorted({phase.first_move, phase.last_move})))
        )
        rates = ((*grade.phases, grade.total)[index].blunder_rate for grade in grades)
        table.add_row(label, str(phase.positions), *map(_percent, rates))
    title = printable(f"Wins and draws thrown away by {first.agent} in {first.game}")
    total = first.total
    counts = ((total.wins_thrown, total.wins, "wins"), (total.draws_thrown, total.draws, "draws"))
    thrown = [f"{count} of {among} {result}" for count, among, result in counts if among]
    detail = f"It threw away {' and '.join(thrown)}."
    return [Text(title, style="bold"), table, Text(detail), Text()]


def _section(evaluation: Evaluation) -> list[Text | Table]:
    table = plain_table()
    for column, width in _COLUMNS.items():
        table.add_column(column, justify="right", no_wrap=True, min_width=width)
    for seat, tally in enumerate(evaluation.seats):
        table.add_row(str(seat), *_cells(tally))
    table.add_row("all", *_cells(evaluation.total))
    title = printable(f"{evaluation.agent} against {evaluation.opponent} in {evaluation.game}")
    return [Text(title, style="bold"), table, *map(Text, _notes(evaluation)), Text()]


def as_html(evaluations: Sequence[Evaluation], grades: Sequence[Grade] = ()) -> str:
    return to_html(as_table(evaluations, grades))


def as_text(evaluations: Sequence[Evaluation], grades: Sequence[Grade] = ()) -> str:
    return to_text(as_table(evaluations, grades))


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
