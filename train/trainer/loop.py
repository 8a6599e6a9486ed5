"""The life of a run: train, checkpoint, stop or resume, and evaluate at the end."""

import contextlib
import dataclasses
import functools
import time
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any, Protocol

import torch

from osotrio.agents.arena.grading import grade_beside_baselines
from osotrio.agents.arena.report import Report
from osotrio.agents.arena.scoring import par_of
from osotrio.agents.networks.architecture import History
from osotrio.agents.networks.finite import NotFiniteError
from osotrio.agents.networks.isolation import CPU, GlobalGenerators, torch_defaults
from osotrio.agents.networks.lines import backward
from osotrio.agents.networks.lines.forward import CompiledLines
from osotrio.agents.networks.model import Model
from osotrio.agents.networks.model_file import encode_model
from osotrio.agents.networks.shipped import SHIPPED
from osotrio.agents.parallel import Cluster
from osotrio.agents.players.baselines import BASELINES
from osotrio.agents.players.fingerprint import fingerprint
from osotrio.agents.players.trained import PolicyAgent
from osotrio.agents.search.exact.positions import has_shipped_positions
from osotrio.train.ppo.settings import PpoSettings
from osotrio.train.runs.checkpoint import load_checkpoint, save_checkpoint
from osotrio.train.runs.config_file import format_config
from osotrio.train.runs.curve import plot_curve
from osotrio.train.runs.folder import RunFolder
from osotrio.train.runs.metrics import Row, score_key
from osotrio.train.runs.metrics_log import MetricsLog
from osotrio.train.trainer.callback import with_agent
from osotrio.train.trainer.evaluation import RunEvaluator
from osotrio.train.trainer.plan import Plan
from osotrio.train.trainer.resuming import describe_run, require_same_run
from osotrio.train.trainer.sources import Sources, is_from_file, runs_users_code
from osotrio.train.util.errors import TrainingDiverged, TrainingInterrupted
from osotrio.train.util.settings import SELF
from osotrio.train.util.stopping import StopRequest
from osotrio.util.files import write_atomically
from osotrio.util.naming import name_of
from osotrio.util.progress import progress, say

_TITLES = {"ppo": "PPO", "alphazero": "AlphaZero"}
_CURVE_POINTS = 10
_FINAL_SECONDS, _BRIEF_SECONDS = 36, 10  # Of games at the end of a run, and after a stop.
_NOTHING_LEARNED = "the budget ended before {} had learned from any game: give it a larger one"


class Learner(Protocol):
    trained: Model
    updates: int

    @property
    def steps(self) -> int: ...

    @property
    def solver_share(self) -> float | None: ...

    def update(self, remaining: float) -> Row:
        """Train for a moment, and return its metrics."""

    def state_dict(self) -> dict[str, Any]: ...

    def load_state_dict(self, saved: dict[str, Any]) -> None: ...


class Trainer:
    """Carries out a plan. Making one writes nothing, so a bad plan fails before `run`."""

    def __init__(
        self,
        plan: Plan,
        sources: Sources,
        folder: RunFolder,
        device: torch.device,
        cluster: Cluster | None = None,
        on_progress: Callable[..., None] | None = None,
        stop: StopRequest | None = None,
    ) -> None:
        self._plan = plan
        self._sources = sources
        self._history = _history_of(plan, sources)
        self._folder = folder
        self._device = device
        self._on_progress = on_progress and with_agent(on_progress, self._current_agent)
        self._stop = stop or StopRequest()
        self._seconds = self._cpu_seconds = 0.0
        self._saved_steps: int | None = None
        self._generators = GlobalGenerators(plan.seed, device)
        with self._isolated():
            self.learner = _make_learner(plan, sources, device, cluster, self._stop)
        self.agent().warm_up()
        if isinstance(network := self.learner.trained.forward(), CompiledLines):
            backward.warm_up(network)

    def agent(self) -> PolicyAgent:
        """After training on a GPU it is a copy, or `lines` would fetch its weights at each move."""
        model = self.learner.trained
        return PolicyAgent(model if self._device == CPU else model.frozen(), str(self._folder.path))

    def run(self, until_checkpoint: bool = False) -> Report | None:
        """Train and evaluate. `until_checkpoint` pauses at the next one, unless the run ends."""
        plan, folder = self._plan, self._folder
        with folder.claimed(), self._stop.listening(), contextlib.ExitStack() as held:
            held.enter_context(self._reporting_divergence())
            resumed = folder.checkpoint.exists()
            if resumed:
                self._restore()
            if not until_checkpoint:  # Else a sweep does so, for all its runs.
                held.enter_context(
                    folder.pinned(lambda: self._sources.fingerprints(only_opponents=True))
                )
            has_budget = self.share_done < 1
            if has_budget:
                write_atomically(folder.settings, format_config(plan.stored_values()))
                folder.evaluation.unlink(missing_ok=True)  # It would describe an earlier model.
                self._keep_opponents()
            log = MetricsLog(folder, self.learner.steps if resumed else -1, par_of(plan.game))
            self._announce(resumed)
            self._save()
            if has_budget:
                self._train(log, until_checkpoint)
                self._save()
            if until_checkpoint and self.share_done < 1:
                self._leave_if_asked()
                return None
            if self.share_done == 1 and not any("value_loss" in row for row in log.rows):
                say(f"Warning: {_NOTHING_LEARNED.format(folder.path)}", even_if_quiet=True)
            kind = " self-play" if plan.settings.opponents == (SELF,) else ""
            title = f"{_TITLES[plan.algo]}{kind} in {plan.game.spec}"
            write_atomically(folder.curve, plot_curve(log.rows, title))
            self._leave_if_asked()
            report = self._evaluate(_FINAL_SECONDS)
            write_atomically(folder.evaluation, report.as_json().encode())
        return report

    def evaluate_so_far(self) -> Report:
        """A brief evaluation after a stop. It is not stored, since that marks a finished run."""
        self._stop.signal = None
        with self._stop.listening():
            return self._evaluate(_BRIEF_SECONDS)

    def _evaluate(self, seconds: float) -> Report:
        plan, evaluator = self._plan, self._evaluator()
        report = Report([])
        if plan.eval_games != 0:
            with progress("looking for its worst case"):
                report = evaluator.exploited()
            evaluations = evaluator.final(seconds)
            is_graded = has_shipped_positions(plan.game)
            grades = grade_beside_baselines(evaluator, plan.seed) if is_graded else []
            report = dataclasses.replace(report, evaluations=evaluations, grades=grades)
        return report.with_history(self._history_now._replace(init=plan.init or ""))

    def _train(self, log: MetricsLog, until_checkpoint: bool) -> None:
        """Train until the budget is spent or something stops it."""
        learner = self.learner
        if not log.rows and not learner.steps:
            with progress("getting the baselines ready"):
                log.add({"steps": 0} | self._clocks() | self._curve_point())
        began = time.monotonic() - self._seconds
        saved_at = self._seconds
        with progress("training") as task:
            task.update(self.share_done)
            while (done := self.share_done) < 1 and self._stop.signal is None:
                cpu_began = time.process_time()
                with self._isolated():
                    row = learner.update(remaining=1 - done)
                self._cpu_seconds += time.process_time() - cpu_began + row.get("worker_seconds", 0)
                update_seconds = time.monotonic() - began - self._seconds
                self._seconds += update_seconds
                learner.trained.check()
                self._report(log, row, done)
                task.update(self.share_done, _latest_scores(log.rows))
                # Before the next update, if that would end after the checkpoint is due.
                if self._seconds + update_seconds - saved_at >= self._plan.checkpoint_seconds:
                    if until_checkpoint:
                        break
                    self._save()
                    saved_at = self._seconds

    def _report(self, log: MetricsLog, row: Row, done_before: float) -> None:
        if int(self.share_done * _CURVE_POINTS) > int(done_before * _CURVE_POINTS):
            _write_model(
                self._folder.kept_model(self.learner.steps), self.learner.trained, self._history_now
            )
            row = row | self._curve_point()
        log.add({"steps": self.learner.steps} | self._clocks() | row)
        if self._on_progress:
            self._on_progress(self.share_done, log.rows)

    @contextlib.contextmanager
    def _isolated(self) -> Iterator[None]:
        """For all that shapes the model, which a callback's draws and settings must not reach."""
        lent = self._generators.lent if runs_users_code(self._plan) else contextlib.nullcontext
        with torch_defaults(self._plan.threads), lent():
            yield

    @contextlib.contextmanager
    def _reporting_divergence(self) -> Iterator[None]:
        try:
            yield
        except NotFiniteError as cause:
            plan, folder = self._plan, self._folder.path
            kept = ""
            if self._saved_steps is not None:
                kept = f" The last good checkpoint, at {self._saved_steps:,} moves, is in {folder}."
            error = TrainingDiverged(
                f"training diverged after {self.learner.steps:,} moves: {cause}.{kept} "
                f"Start a new run with {plan.algo}.learning_rate below "
                f"{plan.settings.learning_rate:g}"
            )
            error.folder = folder
            raise error from None

    @property
    def _history_now(self) -> History:
        share = self.learner.solver_share
        return self._history._replace(solver_share="" if share is None else f"{share:.4g}")

    def _clocks(self) -> Row:
        return {"seconds": round(self._seconds, 2), "cpu_seconds": round(self._cpu_seconds, 2)}

    @property
    def share_done(self) -> float:
        return self._plan.share_done(self.learner.steps, self._seconds)

    def _curve_point(self) -> Row:
        with contextlib.suppress(TrainingInterrupted):  # The caller saves before it leaves.
            return self._evaluator().curve_point(self.learner.updates)
        return {}

    def _evaluator(self) -> RunEvaluator:
        model, name = self.learner.trained.frozen(), str(self._folder.path)
        return RunEvaluator(model, name, self._plan, self._leave_if_asked)

    def _current_agent(self) -> PolicyAgent:
        """A copy, which later training leaves as it is."""
        learner = self.learner
        return PolicyAgent(learner.trained.frozen(), f"{self._folder.path}@{learner.steps}")

    def _keep_opponents(self) -> None:
        for place, opponent in enumerate(self._plan.settings.opponents):
            if is_from_file(opponent) and not (path := self._folder.opponent(place)).exists():
                agent: Any = self._sources.settings.opponents[place]
                while not agent.model:  # It circles words for the agent within.
                    agent = agent._agent
                _write_model(path, agent.model, None)

    def _save(self) -> None:
        learner = self.learner
        content = {
            **describe_run(self._plan, learner.trained),
            "history": self._history._asdict(),
            "seconds": self._seconds,
            "cpu_seconds": self._cpu_seconds,
            "generators": self._generators.states,
            "learner": learner.state_dict(),
        }
        save_checkpoint(self._folder.checkpoint, content)
        _write_model(self._folder.model, learner.trained, self._history_now)
        self._saved_steps = learner.steps

    def _restore(self) -> None:
        saved = load_checkpoint(self._folder.checkpoint)
        require_same_run(saved, self._plan, self.learner.trained)
        self._seconds, self._cpu_seconds = saved["seconds"], saved["cpu_seconds"]
        self._history = History(**saved["history"])
        self.learner.load_state_dict(saved["learner"])
        self.learner.trained.check()
        self._generators.states |= saved["generators"]
        for steps, path in self._folder.kept_by_steps().items():
            if steps > self.learner.steps:  # That training will be done again.
                path.unlink()

    def _announce(self, resumed: bool) -> None:
        plan = self._plan
        budgets = [f"{plan.minutes:g} min"] if plan.minutes else []
        budgets += [f"{plan.steps:,} moves"] if plan.steps else []
        if self.share_done == 1:
            say(
                f"Evaluating only: {' or '.join(budgets)} counts from the run's beginning, and it "
                f"has trained for {self._seconds / 60:.2f} min and {self.learner.steps:,} moves"
            )
            return
        start = f", resuming after {self.learner.steps:,} moves" if resumed else ""
        helpers = f" with {plan.local_workers} workers" if plan.local_workers > 1 else ""
        helpers = f" with self-play on Ray ({plan.ray})" if plan.ray else helpers
        start = start or (f", from the weights of {plan.init}" if plan.init else "")
        opponents = list(map(name_of, plan.settings.opponents))
        against = f" against {', '.join(opponents)}" if opponents != [SELF] else ""
        say(
            f"Training {plan.game.spec}{against} for {' or '.join(budgets)} "
            f"on {self._device}{helpers}, in {self._folder.path}{start}"
        )

    def _leave_if_asked(self) -> None:
        if self._stop.signal is not None:
            raise TrainingInterrupted(self._folder.path, self._stop.signal, self._plan.ray)


def _make_learner(
    plan: Plan, sources: Sources, device: torch.device, cluster: Cluster | None, stop: StopRequest
) -> Learner:
    start: dict[str, Any] = {"planes": plan.planes, "init": sources.init}
    if isinstance(sources.settings, PpoSettings):
        from osotrio.train.ppo.learner import PpoLearner

        return PpoLearner(plan.game, sources.settings, plan.seed, device, **start)
    from osotrio.train.alphazero.learner import AlphaZeroLearner
    from osotrio.train.alphazero.rollouts import ClusterGames

    if cluster is not None:
        start["source"] = functools.partial(
            ClusterGames, cluster=cluster, should_stop=lambda: bool(stop.signal)
        )
    return AlphaZeroLearner(plan.game, sources.settings, plan.seed, device, **start)


def _history_of(plan: Plan, sources: Sources) -> History:
    used, init = plan.agents_used, ""
    if sources.init:
        used += sources.init.history.used_in_training.split()
        init = str(plan.init) if plan.init in SHIPPED else f"the model {fingerprint(sources.init)}"
    return History(" ".join(dict.fromkeys(used)), init)


def _write_model(path: Path, model: Model, history: History | None) -> None:
    path.parent.mkdir(exist_ok=True)
    write_atomically(path, encode_model(model, history))


def _latest_scores(rows: list[Row]) -> str:
    for row in reversed(rows):
        if score_key(BASELINES[0]) in row:
            played = [name for name in BASELINES if score_key(name) in row]
            return "vs " + "  ".join(f"{name} {row[score_key(name)]:.2f}" for name in played)
    return f"{rows[-1]['steps']:,} moves"
