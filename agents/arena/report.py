"""One agent's evaluations, grades and worst cases together, as a table and as `evaluation.json`."""

import dataclasses
from collections.abc import Sequence
from typing import Any

from rich.console import Group
from rich.text import Text

from osotrio import migrations
from osotrio.agents.arena import grading, results
from osotrio.agents.arena.deviations import NashConv
from osotrio.agents.arena.rungs import ladder_section
from osotrio.agents.arena.tables import Tabular
from osotrio.agents.arena.worst_case import WorstCase, worst_case_section
from osotrio.agents.networks.architecture import SOLVER, History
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
    nash_conv: NashConv | None = None
    ladder: Sequence[results.Evaluation] = ()
    used_solver: bool = False
    """Whether the exact solver taught it, or the model that it began from."""
    solver_share: float | None = None
    """Of the targets of its own training, those that the solver had a part in."""
    solver_share_is_estimate: bool = False

    def with_history(self, history: History) -> "Report":
        """The report with what of the agent's training bears on it."""
        used, share = history.used_in_training.split(), history.solver_share
        faced = dict.fromkeys(
            name for each in (*self.evaluations, *self.ladder) for name in each.opponents
        )
        return dataclasses.replace(
            self,
            used_in_training=[name for name in faced if name.partition(":")[0] in used],
            init=history.init if faced and history.init else None,
            used_solver=SOLVER in used,
            solver_share=float(share.lstrip("~")) if share else None,
            solver_share_is_estimate=share.startswith("~"),
        )

    def to_dict(self) -> dict[str, Any]:
        optional: dict[str, Any] = {
            "grades": [each.to_dict() for each in self.grades],
            "worst_cases": [each.to_dict() for each in self.worst_cases],
            "nash_conv": self.nash_conv and self.nash_conv.to_dict(),
            "ladder": [each.to_dict() for each in self.ladder],
            "used_in_training": list(self.used_in_training),
            "init": self.init,
            "used_solver": self.used_solver,
            "solver_share_is_estimate": self.solver_share_is_estimate,
        }
        played = [each.to_dict() for each in self.evaluations]
        given = {name: value for name, value in optional.items() if value}
        given |= {} if self.solver_share is None else {"solver_share": self.solver_share}
        return {"format_version": migrations.EVALUATION, "results": played, **given}

    def as_table(self) -> Group:
        parts = [part for evaluation in self.evaluations for part in evaluation.section()]
        parts += ladder_section(self.ladder) if self.ladder else []
        parts += grading.grade_section(self.grades) if self.grades else []
        parts += worst_case_section(self.worst_cases) if self.worst_cases else []
        parts += self.nash_conv.section() if self.nash_conv else []
        if self.used_in_training:
            used = " and ".join(self.used_in_training)
            parts.append(Text(f"Training used {used}, so those results may flatter the agent."))
        if self.init:
            began = f"It began from {printable(self.init)}"
            parts.append(Text(f"{began}, so any opponent that trained that model may flatter it."))
        if self.solver_share:
            share = f"{100 * self.solver_share:.3g}"
            share = f"an estimated {share}" if self.solver_share_is_estimate else share
            parts.append(Text(f"The exact solver gave {share}% of its training targets."))
        elif self.used_solver:
            taught = "the model that it began from" if self.solver_share == 0 and self.init else ""
            parts.append(Text(f"The exact solver was a teacher of {taught or 'this agent'}."))
        legend = results.LEGEND if self.evaluations else [grading.LEGEND] if self.grades else []
        return Group(*parts, *legend)
