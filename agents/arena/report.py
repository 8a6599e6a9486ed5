"""One agent's evaluations and grades together, as a table and as `evaluation.json`."""

import dataclasses
import json
from collections.abc import Sequence

from rich.console import Group

from osotrio.agents.arena import grading, results
from osotrio.agents.arena.tables import Tabular

FORMAT_VERSION = 1


@dataclasses.dataclass(frozen=True, repr=False)
class Report(Tabular):
    evaluations: Sequence[results.Evaluation]
    grades: Sequence[grading.Grade] = ()

    def as_json(self) -> str:
        content = {
            "format_version": FORMAT_VERSION,
            "results": [each.to_dict() for each in self.evaluations],
        }
        graded = {"grades": [grade.to_dict() for grade in self.grades]} if self.grades else {}
        return json.dumps(content | graded, indent=2)

    def as_table(self) -> Group:
        parts = [part for evaluation in self.evaluations for part in evaluation.section()]
        parts += grading.grade_section(self.grades) if self.grades else []
        return Group(*parts, results.LEGEND if self.evaluations else grading.LEGEND)
