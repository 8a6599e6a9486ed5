"""The life of a run: train, checkpoint, stop or resume, and evaluate at the end."""

import contextlib
import time
from collections.abc import Callable, Sequence

import torch

from osotrio.agents import Evaluation, evaluate
from osotrio.agents.factory import BASELINES
from osotrio.agents.matches.report import as_json
from osotrio.agents.neural.agent import PolicyAgent
from osotrio.agents.neural.model_file import encode_model
from osotrio.envs import State
from osotrio.train.config import Plan, check_same_run
from osotrio.train.errors import TrainingInterrupted
from osotrio.train.evaluating import evaluate_against
from osotrio.train.ppo.learner import PpoLearner
from osotrio.train.progress import COMPILING, Display
from osotrio.train.runs.checkpoint import load_checkpoint, save_checkpoint
from osotrio.train.runs.config_file import format_config
from osotrio.train.runs.curve import draw_curve, score_key
from osotrio.train.runs.folder import RunFolder, write_atomically
from osotrio.train.runs.metrics import MetricsLog, Row
from osotrio.train.runtime import StopRequest, generator_states, restore_generators

_CURVE_POINTS = 10
_CURVE_SEEDS = 2**32  # Above every run's own seed, so the final evaluation plays other games.


class _StoppableAgent(PolicyAgent):
    """Calls `check` before it moves, since one game against minimax can be long."""

    check: Callable[[], None] = staticmethod(lambda: None)

    def choose_many(self, states: Sequence[State]) -> list[int]:
        self.check()
        return super().choose_many(states)


class Trainer:
    """Making one writes nothing, so whatever is wrong with the plan shows before `run`."""

    def __init__(
        self, plan: Plan, folder: RunFolder, device: torch.device, display: Display
    ) -> None:
        self._plan = plan
        self._folder = folder
        self._device = device
        self._display = display
        self._stop = StopRequest()
        self._seconds = 0.0
        self.learner = PpoLearner(plan.game, plan.ppo, plan.seed, device)
        self.agent = PolicyAgent(plan.game, self.learner.network, name="")

    def run(self) -> list[Evaluation]:
        plan, folder = self._plan, self._folder
        with folder.claimed(), self._stop:
            self.agent.name = str(folder.path)
            resumed = folder.checkpoint.exists()
            if resumed:
                self._restore()
            has_budget = self._share_done() < 1
            if has_budget:
                write_atomically(folder.config, format_config(plan.to_dict()))
            log = MetricsLog(folder, keep_until_steps=self.learner.steps if resumed else -1)
            self._announce(resumed)
            if not resumed:
                with self._display.waiting(COMPILING):
                    log.add({"steps": 0, "seconds": 0.0} | self._curve_point())
            if has_budget:
                folder.evaluation.unlink(missing_ok=True)  # It would describe an earlier model.
                self._train(log)
            self._save()
            title = f"{plan.algo.upper()} self-play in {plan.game.spec}"
            write_atomically(folder.curve, draw_curve(log.rows, title))
            evaluations = evaluate_against(
                self._examinee(), BASELINES, self._display, games=plan.eval_games, seed=plan.seed
            )
            write_atomically(folder.evaluation, as_json(evaluations).encode())
        return evaluations

    def _train(self, log: MetricsLog) -> None:
        began = time.monotonic() - self._seconds
        saved_at = self._seconds
        self._save()
        with self._display.task("training", self._share_done()) as show:
            while (done := self._share_done()) < 1 and self._stop.signal is None:
                row = self.learner.update(remaining=1 - done)
                self._seconds = time.monotonic() - began
                if int(self._share_done() * _CURVE_POINTS) > int(done * _CURVE_POINTS):
                    row |= self._curve_point()
                log.add({"steps": self.learner.steps, "seconds": round(self._seconds, 2)} | row)
                if self._seconds - saved_at >= self._plan.checkpoint_seconds:
                    self._save()
                    saved_at = self._seconds
                show(self._share_done(), _latest_scores(log.rows))

    def _share_done(self) -> float:
        return self._plan.share_done(self.learner.steps, self._seconds)

    def _curve_point(self) -> Row:
        games, seed = self._plan.curve_games, _CURVE_SEEDS + self.learner.updates
        agent, point = self._examinee(), {}
        with contextlib.suppress(TrainingInterrupted):  # The caller saves before it leaves.
            point = {
                score_key(name): evaluate(agent, name, games=games, seed=seed).total.score.value
                for name in (BASELINES if games else ())
            }
        return point

    def _examinee(self) -> PolicyAgent:
        agent = _StoppableAgent(self._plan.game, self.learner.network, self.agent.name)
        agent.check = self._leave_if_asked
        return agent

    def _save(self) -> None:
        learner = self.learner
        content = {
            "identity": self._plan.identity(),
            "seconds": self._seconds,
            "generators": generator_states(self._device),
            "learner": learner.state_dict(),
        }
        save_checkpoint(self._folder.checkpoint, content)
        model = encode_model(self._plan.game, learner.architecture, learner.network)
        write_atomically(self._folder.model, model)

    def _restore(self) -> None:
        saved = load_checkpoint(self._folder.checkpoint)
        check_same_run(saved["identity"], self._plan)
        self._seconds = saved["seconds"]
        self.learner.load_state_dict(saved["learner"])
        restore_generators(saved["generators"], self._device)

    def _announce(self, resumed: bool) -> None:
        plan = self._plan
        budgets = [f"{plan.minutes:g} min"] if plan.minutes else []
        budgets += [f"{plan.steps:,} moves"] if plan.steps else []
        if self._share_done() == 1:
            self._display.say(
                f"Evaluating only: {' or '.join(budgets)} counts from the run's beginning, and it "
                f"has trained for {self._seconds / 60:.2f} min and {self.learner.steps:,} moves"
            )
            return
        start = f", resuming after {self.learner.steps:,} moves" if resumed else ""
        self._display.say(
            f"Training {plan.game.spec} for {' or '.join(budgets)} on {self._device}, "
            f"in {self._folder.path}{start}"
        )

    def _leave_if_asked(self) -> None:
        if self._stop.signal is not None:
            raise TrainingInterrupted(self._folder.path, self._stop.signal)


def _latest_scores(rows: list[Row]) -> str:
    for row in reversed(rows):
        if score_key(BASELINES[0]) in row:
            return "vs " + "  ".join(f"{name} {row[score_key(name)]:.2f}" for name in BASELINES)
    return f"{rows[-1]['steps']:,} moves"
