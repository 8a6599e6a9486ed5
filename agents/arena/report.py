"""One agent's evaluations, grades and worst cases together, as a table and as `evaluation.json`."""

import dataclasses
from collections.abc import Sequence
from typing import Any

from rich.console import Group
from rich.text import Text

from osotrio import migrations
from osotrio.agents.arena import grading, results
from osotrio.agents.arena.rungs import ladder_section
from osotrio.agents.arena.tables import Tabular
from osotrio.agents.arena.worst_case import WorstCase, worst_case_section
from osotrio.util import printable


@dataclasses.dataclass(frozen=True, repr=False)
class Report(Tabular):
    evaluations: Sequence[results.Evaluation]
    grades: Sequence[grading.Grade] = ()
    used_in_training: Sequence[str] = ()
    """The evaluated opponents that the agent's training used."""
    init: str | None = None
    """The model that its training began from."""
    worst_cases: Sequence[WorstCase] = ()
    ladder: Sequence[results.Evaluation] = ()

    def to_dict(self) -> dict[str, Any]:
        optional = {
            "grades": [each.to_dict() for each in self.grades],
            "worst_cases": [each.to_dict() for each in self.worst_cases],
            "ladder": [each.to_dict() for each in self.ladder],
            "used_in_training": list(self.used_in_training),
            "init": self.init,
        }
        played = [each.to_dict() for each in self.evaluations]
        given = {name: value for name, value in optional.items() if value}
        return {"format_version": migrations.EVALUATION, "results": played, **given}

    def as_table(self) -> Group:
        parts = [part for evaluation in self.evaluations for part in evaluation.section()]
        parts += ladder_section(self.ladder) if self.ladder else []
        parts += grading.grade_section(self.grades) if self.grades else []
        parts += worst_case_section(self.worst_cases) if self.worst_cases else []
        if self.used_in_training:
            used = " and ".join(self.used_in_training)
            parts.append(Text(f"Training used {used}, so those results may flatter the agent."))
        if self.init:
            began = f"It began from {printable(self.init)}"
            parts.append(Text(f"{began}, so any opponent that trained that model may flatter it."))
        legend = results.LEGEND if self.evaluations else [grading.LEGEND] if self.grades else []
        return Group(*parts, *legend)
