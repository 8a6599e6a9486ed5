"""Training from Python: `fit(TrainConfig(game="oso", minutes=2))`."""

from __future__ import annotations

import contextlib
import dataclasses
import functools
import os
import signal
from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING, Any, Literal

from rich.console import Group

from osotrio.agents import Agent, Evaluation, Grade
from osotrio.agents.arena.report import Report
from osotrio.agents.arena.tables import Tabular
from osotrio.agents.parallel import cluster_at
from osotrio.train.alphazero.settings import AlphaZeroSettings
from osotrio.train.ppo.settings import PpoSettings
from osotrio.train.runs.live_curve import LiveCurve
from osotrio.train.sweeps.folder import SweepFolder
from osotrio.train.sweeps.results import Sweep
from osotrio.train.sweeps.running import sweep
from osotrio.train.trainer.config import TrainConfig, checked_values, given_values, merge
from osotrio.train.trainer.plan import resolve
from osotrio.train.trainer.sources import announce_imports, load_sources
from osotrio.train.util.errors import (
    UNFINISHED,
    TrainingDiverged,
    TrainingInterrupted,
    remembered,
    resumable,
    resume_hint,
)
from osotrio.train.util.stopping import StopRequest
from osotrio.util import checked
from osotrio.util.interrupts import loading_torch
from osotrio.util.notebook import in_notebook
from osotrio.util.options import build_options, nested
from osotrio.util.progress import progress, quietly, say
from osotrio.util.threads import workers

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
    "resume",
    "sweep",
]

_IfInterrupted = Literal["raise", "return"]


@dataclasses.dataclass(frozen=True, repr=False)
class Run(Tabular):
    """A run that has ended. It shows itself as the table of its results."""

    folder: Path
    """The run's folder."""
    agent: Agent
    """Its network, which plays without search."""
    model: MaskablePPO | None
    """PPO's model, or None for AlphaZero. It reads what its own `get_env()` gives."""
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
    """Train an agent, evaluate it and write its run folder, as `osotrio train` does.

    Args:
        config: The settings. By default those of two-player Otrio.
        quiet: Whether to show no progress.
        on_progress: After each update it gets the share that is done and the rows of metrics so
            far. If it has a third parameter, it also gets a copy of the agent as it then is.
        if_interrupted: Ctrl-C saves the run and raises `TrainingInterrupted`. With `"return"`, the
            run is instead evaluated as it stands, and returned.
    """
    config = TrainConfig() if config is None else config
    if_interrupted = checked("if_interrupted", if_interrupted, _IfInterrupted)
    always_returns, request = if_interrupted == "return", StopRequest()
    # Ctrl-C then waits for the run to be set up: in mid-import it would break torch for the kernel.
    is_patient = always_returns or in_notebook()
    again = functools.partial(
        fit, quiet=quiet, on_progress=on_progress, if_interrupted=if_interrupted
    )
    with quietly(quiet), request.listening() if is_patient else contextlib.nullcontext():
        return _fit(config, again, on_progress, always_returns, request)


def resume(folder: str | os.PathLike[str], *, quiet: bool = False, **changes: Any) -> Any:
    """Go on with a run or a sweep, and return its `Run` or its `Sweep`.

    If it was interrupted in this process, the same call goes on, with its network, opponents and
    callback. Otherwise this is `fit(TrainConfig(resume=folder))`, or the like with `sweep`.

    Args:
        folder: The run's or the sweep's.
        quiet: Whether to show no progress, whatever the first call did.
        **changes: Settings of `TrainConfig` that may change, such as `minutes`.
    """
    path = checked("folder", folder, Path).expanduser()
    usual = sweep if SweepFolder(path).settings.exists() else fit
    call, config = UNFINISHED.get(path.resolve(), (usual, TrainConfig()))
    given = merge(given_values(config), checked_values(changes)) | {"resume": path}
    kept = {name: value for name, value in given.items() if name not in ("out", "config")}
    with quietly(quiet):
        return call(build_options(TrainConfig, nested(kept), "training"))


def _fit(
    config: TrainConfig,
    again: Callable[..., Run],
    on_progress: Callable[..., Any] | None,
    always_returns: bool,
    request: StopRequest,
) -> Run:
    plan, folder = resolve(config)
    announce_imports([plan], given_values(config).values(), config.config or folder.settings)
    sources = load_sources(plan, None if folder.is_new else folder)
    with contextlib.ExitStack() as held:
        kept = "the last checkpoint is kept"
        held.enter_context(resumable(folder, lambda: resume_hint(folder.path, plan.ray), kept))
        with progress("getting ready"):
            cluster = held.enter_context(cluster_at(plan.ray, plan.workers))
            with loading_torch("training"):  # Only now, so that a mistyped option costs no wait.
                from osotrio.agents.networks.devices import pick_device
                from osotrio.agents.networks.isolation import torch_defaults
                from osotrio.train.trainer.loop import Trainer
            device = pick_device(plan.device)
            held.enter_context(torch_defaults(plan.threads))
            held.enter_context(workers(plan.local_workers))
            trainer = Trainer(plan, sources, folder, device, cluster, on_progress, request)
        try:
            with remembered(folder.path, again, config):
                report = trainer.run()
        except TrainingInterrupted as stop:
            if not always_returns or stop.signal != signal.SIGINT:
                raise
            say(str(stop), even_if_quiet=True)
            report = trainer.evaluate_so_far()
        agent = trainer.agent()
    assert report is not None
    by_baseline = {evaluation.opponent: evaluation for evaluation in report.evaluations}
    model = getattr(trainer.learner, "model", None)
    return Run(folder.path, agent, model, by_baseline, tuple(report.grades), report)
