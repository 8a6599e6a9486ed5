"""Training from Python: `fit(TrainConfig(game="oso", minutes=2))`."""

from __future__ import annotations

import contextlib
import dataclasses
import signal
from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING, Any, Literal

from rich.console import Group

from osotrio.agents import Agent, Evaluation, Grade
from osotrio.agents.arena.report import Report
from osotrio.agents.arena.tables import Tabular
from osotrio.agents.parallel import cluster_at
from osotrio.envs.render.screen import in_notebook
from osotrio.train.alphazero.settings import AlphaZeroSettings
from osotrio.train.ppo.settings import PpoSettings
from osotrio.train.runs.live_curve import LiveCurve
from osotrio.train.sweeps.results import Sweep
from osotrio.train.sweeps.running import sweep
from osotrio.train.trainer.config import TrainConfig, given_values
from osotrio.train.trainer.plan import resolve
from osotrio.train.trainer.sources import announce_imports, load_sources
from osotrio.train.util.errors import TrainingDiverged, TrainingInterrupted, resumable, resume_hint
from osotrio.train.util.progress import COMPILING, Display
from osotrio.train.util.stopping import StopRequest
from osotrio.util import checked
from osotrio.util.threads import workers
from osotrio.util.waits import loading_torch, unannounced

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

_IfInterrupted = Literal["raise", "return"]


@dataclasses.dataclass(frozen=True, repr=False)
class Run(Tabular):
    """A run that has ended. It shows itself as the table of its results."""

    folder: Path
    agent: Agent
    model: MaskablePPO | None
    """None for AlphaZero."""
    evaluation: dict[str, Evaluation]
    """By baseline."""
    grades: tuple[Grade, ...] = ()
    """The agent's, then random's and greedy's, for a game with shipped positions."""
    _report: Report | None = None

    def as_table(self) -> Group:
        return self._results.as_table()

    def to_dict(self) -> dict[str, Any]:
        return self._results.to_dict()

    @property
    def _results(self) -> Report:
        return self._report or Report(list(self.evaluation.values()), self.grades)


def fit(
    config: TrainConfig | None = None,
    *,
    quiet: bool = False,
    on_progress: Callable[..., Any] | None = None,
    if_interrupted: _IfInterrupted = "raise",
) -> Run:
    """Do what `python -m train` does. `quiet` hides the progress.

    After each update, `on_progress` gets the share that is done and the metrics so far, and
    if it has a third parameter, `agent`, a copy of the agent as it then is.

    Ctrl-C saves the run and raises `TrainingInterrupted`. With `if_interrupted="return"`, the
    run is instead evaluated as it stands, and returned.
    """
    config = TrainConfig() if config is None else config
    if_interrupted = checked("if_interrupted", if_interrupted, _IfInterrupted)
    always_returns, request = if_interrupted == "return", StopRequest()
    # Ctrl-C then waits for the run to be set up: in mid-import it would break torch for the kernel.
    is_patient = always_returns or in_notebook()
    with unannounced(quiet), request.listening() if is_patient else contextlib.nullcontext():
        return _fit(config, quiet, on_progress, always_returns, request)


def _fit(
    config: TrainConfig,
    quiet: bool,
    on_progress: Callable[..., Any] | None,
    always_returns: bool,
    request: StopRequest,
) -> Run:
    plan, folder = resolve(config)
    announce_imports([plan], given_values(config).values(), config.config or folder.settings)
    sources = load_sources(plan, None if folder.is_new else folder)
    display = Display(quiet)
    with contextlib.ExitStack() as held:
        kept = "the last checkpoint is kept"
        held.enter_context(resumable(folder, lambda: resume_hint(folder.path, plan.ray), kept))
        with display.waiting(COMPILING):
            cluster = held.enter_context(cluster_at(plan.ray, plan.workers))
            with loading_torch("training"):  # Only now, so that a mistyped option costs no wait.
                from osotrio.agents.networks.devices import pick_device
                from osotrio.agents.networks.isolation import torch_defaults
                from osotrio.train.trainer.loop import Trainer
            device = pick_device(plan.device)
            held.enter_context(torch_defaults(plan.threads))
            held.enter_context(workers(plan.local_workers))
            trainer = Trainer(plan, sources, folder, device, display, cluster, on_progress, request)
        try:
            report = trainer.run()
        except TrainingInterrupted as stop:
            if not always_returns or stop.signal != signal.SIGINT:
                raise
            Display(quiet=False).say(str(stop))
            report = trainer.evaluate_so_far()
        agent = trainer.agent()
    assert report is not None
    by_baseline = {evaluation.opponent: evaluation for evaluation in report.evaluations}
    model = getattr(trainer.learner, "model", None)
    return Run(folder.path, agent, model, by_baseline, tuple(report.grades), report)
