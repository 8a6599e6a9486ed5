"""Training from Python: `fit(TrainConfig(game="oso", minutes=2))`."""

from __future__ import annotations

import contextlib
import dataclasses
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import TYPE_CHECKING

from osotrio.agents import Agent, Evaluation, Grade
from osotrio.agents.matches.report import as_html, as_text
from osotrio.agents.workers.pool import cluster_at
from osotrio.train.alphazero.settings import AlphaZeroSettings
from osotrio.train.config import TrainConfig, resolve
from osotrio.train.errors import TrainingDiverged, TrainingInterrupted, resume_hint
from osotrio.train.live_curve import LiveCurve
from osotrio.train.ppo.settings import PpoSettings
from osotrio.train.progress import COMPILING, Display
from osotrio.train.sweeps.results import Sweep
from osotrio.train.sweeps.running import sweep

if TYPE_CHECKING:
    from sb3_contrib import MaskablePPO

__all__ = [
    "AlphaZeroSettings",
    "LiveCurve",
    "PpoSettings",
    "Run",
    "Sweep",
    "TrainConfig",
    "TrainingDiverged",
    "TrainingInterrupted",
    "fit",
    "sweep",
]


@dataclasses.dataclass(frozen=True, repr=False)
class Run:
    """A finished run. It shows itself as the table of its results."""

    folder: Path
    agent: Agent
    model: MaskablePPO | None
    """None for AlphaZero."""
    evaluation: dict[str, Evaluation]
    """By baseline."""
    grades: tuple[Grade, ...] = ()
    """The agent's, then random's and greedy's, for a game with shipped positions."""

    def __repr__(self) -> str:
        return as_text(list(self.evaluation.values()), self.grades)

    def _repr_html_(self) -> str:
        return as_html(list(self.evaluation.values()), self.grades)


def fit(
    config: TrainConfig | None = None,
    *,
    quiet: bool = False,
    on_progress: Callable[[float, Sequence[dict[str, float]]], None] | None = None,
) -> Run:
    """Do what `python -m train` does. `quiet` hides the progress.

    After each update, `on_progress` gets the share that is done and the metrics so far.
    """
    plan, folder = resolve(TrainConfig() if config is None else config)
    display = Display(quiet)
    with contextlib.ExitStack() as held:
        with display.waiting(COMPILING):
            cluster = held.enter_context(cluster_at(plan.ray, plan.workers))
            # Importing torch takes seconds, which a mistyped option should not cost.
            from osotrio.train.runtime import pick_device, seeded
            from osotrio.train.trainer import Trainer

            device = pick_device(plan.device)
            held.enter_context(seeded(plan.seed, plan.threads, device))
            trainer = Trainer(plan, folder, device, display, cluster, on_progress)
        try:
            evaluations = trainer.run()
        except OSError as error:
            if folder.config.exists():
                error.add_note(f"once that is mended, {resume_hint(folder.path, plan.ray)}")
            raise
    by_baseline = {evaluation.opponent: evaluation for evaluation in evaluations}
    model = getattr(trainer.learner, "model", None)
    return Run(folder.path, trainer.agent, model, by_baseline, tuple(trainer.grades))
