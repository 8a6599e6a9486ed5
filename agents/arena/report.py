"""One agent's evaluations and grades together, as a table and as `evaluation.json`."""

import dataclasses
from collections.abc import Sequence
from typing import Any

from rich.console import Group
from rich.text import Text

from osotrio.agents.arena import grading, results
from osotrio.agents.arena.tables import Tabular
from osotrio.envs.util import printable

FORMAT_VERSION = 1


@dataclasses.dataclass(frozen=True, repr=False)
class Report(Tabular):
    evaluations: Sequence[results.Evaluation]
    grades: Sequence[grading.Grade] = ()
    used_in_training: Sequence[str] = ()
    """The evaluated opponents that the agent's training used."""
    init: str | None = None
    """The model that its training began from."""

    def to_dict(self) -> dict[str, Any]:
        played = [each.to_dict() for each in self.evaluations]
        graded = {"grades": [each.to_dict() for each in self.grades]} if self.grades else {}
        used = {"used_in_training": list(self.used_in_training)} if self.used_in_training else {}
        began = {"init": str(self.init)} if self.init else {}
        return {"format_version": FORMAT_VERSION, "results": played, **graded, **used, **began}

    def as_table(self) -> Group:
        parts = [part for evaluation in self.evaluations for part in evaluation.section()]
        parts += grading.grade_section(self.grades) if self.grades else []
        if self.used_in_training:
            used = " and ".join(self.used_in_training)
            parts.append(Text(f"Training used {used}, so those results may flatter the agent."))
        if self.init:
            began = f"It began from {printable(self.init)}"
            parts.append(Text(f"{began}, so any opponent that trained that model may flatter it."))
        return Group(*parts, results.LEGEND if self.evaluations else grading.LEGEND)
