"""One agent's evaluations and grades together, as a table and as `evaluation.json`."""

import dataclasses
from collections.abc import Sequence
from typing import Any

from rich.console import Group

from osotrio.agents.arena import grading, results
from osotrio.agents.arena.tables import Tabular

FORMAT_VERSION = 1


@dataclasses.dataclass(frozen=True, repr=False)
class Report(Tabular):
    evaluations: Sequence[results.Evaluation]
    grades: Sequence[grading.Grade] = ()

    def to_dict(self) -> dict[str, Any]:
        played = [each.to_dict() for each in self.evaluations]
        graded = {"grades": [each.to_dict() for each in self.grades]} if self.grades else {}
        return {"format_version": FORMAT_VERSION, "results": played, **graded}

    def as_table(self) -> Group:
        parts = [part for evaluation in self.evaluations for part in evaluation.section()]
        parts += grading.grade_section(self.grades) if self.grades else []
        return Group(*parts, results.LEGEND if self.evaluations else grading.LEGEND)
