"""A run's games against the baselines: for its learning curve, and at its end."""

import contextlib
import math
import time
from collections.abc import Callable, Iterator, Sequence

from osotrio.agents import Evaluation, evaluate, make_agent
from osotrio.agents.arena.evaluation import ROUNDS_AT_ONCE, Match
from osotrio.agents.arena.worst_case import WorstCase, first_seats, worst_case
from osotrio.agents.networks.model import Model
from osotrio.agents.players.baselines import BASELINES
from osotrio.agents.players.trained import PolicyAgent
from osotrio.envs import State
from osotrio.train.runs.metrics import PAR, Row, score_key
from osotrio.train.trainer.config import Plan
from osotrio.train.util.evaluating import evaluate_against
from osotrio.train.util.progress import Display

_MOST_FINAL_GAMES = 800
_MOST_CURVE_GAMES = 100
_CURVE_SEEDS = 2**32  # Above every run's own seed, so the final evaluation plays other games.
_CURVE_SHARE = 0.02  # Of the budget, for each point.
_CURVE_SECONDS = (1.0, 6.0)
_GROWTH = 4  # Larger batches are quicker, but more is lost if one is broken off.
_SAFETY = 0.8
_WORST_CASE_SECONDS = 3.0


class _OutOfTimeError(Exception):
    pass


class RunEvaluator(PolicyAgent):
    """Plays the model. `check` is called before each move, and may raise to end the games."""

    def __init__(self, model: Model, name: str, plan: Plan, check: Callable[[], None]) -> None:
        self._plan = plan
        self._check = check
        self._deadline = math.inf
        super().__init__(model, name)
        for player in (self, *BASELINES):  # That warms them up, so that no allowance pays for it.
            make_agent(player, model.game)

    def act_many(self, states: Sequence[State]) -> list[int]:
        self._check()
        if time.monotonic() > self._deadline:
            raise _OutOfTimeError
        return super().act_many(states)

    def curve_point(self, number: int) -> Row:
        """The score against each baseline. One that is too slow for a game a seat is left out."""
        games, seed, (least, most) = self._plan.curve_games, _CURVE_SEEDS + number, _CURVE_SECONDS
        if games is None:
            seconds = min(max(_CURVE_SHARE * 60 * (self._plan.minutes or math.inf), least), most)
            results = self._within(seconds, _MOST_CURVE_GAMES, seed, is_optional=True)
        else:
            results = [evaluate(self, name, games=games, seed=seed) for name in BASELINES if games]
        scores = {score_key(each.opponent): each.total.score.value for each in results}
        scores |= {PAR: results[0].par} if results else {}
        return scores | {f"games/{each.opponent}": each.total.games for each in results}

    def final(self, seconds: float, display: Display) -> list[Evaluation]:
        """The evaluations. `seconds` decides the number of games if the plan does not."""
        games, seed = self._plan.eval_games, self._plan.seed
        if games is not None:
            return evaluate_against(self, BASELINES, display, games=games, seed=seed)
        display.say(f"Evaluating, with up to {_MOST_FINAL_GAMES} games against each baseline")
        with display.waiting("evaluating"):
            return self._within(seconds, _MOST_FINAL_GAMES, seed, is_optional=False)

    def worst_cases(self) -> list[WorstCase]:
        """For each seat in which a few seconds are enough to find it exactly."""
        cases: list[WorstCase] = []
        for seat in first_seats(self.game):
            case = worst_case(
                self, self.game, seat, _WORST_CASE_SECONDS, self._plan.seed, scouts=False
            )
            cases += [case] if case.is_exact else []
        return cases

    def _within(self, seconds: float, most: int, seed: int, is_optional: bool) -> list[Evaluation]:
        """A round against each baseline first. The last and slowest gets most of the rest."""
        deadline = time.monotonic() + seconds
        matches = {name: Match(self, name, seed=seed) for name in BASELINES}
        paces = {}
        with self._until(deadline - seconds / 3 if is_optional else math.inf):
            for name, match in matches.items():
                paces[name] = _timed(match, 1)
        for place, (name, pace) in enumerate(paces.items(), start=1):
            now, shares = time.monotonic(), 2 * (len(paces) - place) or 1
            own_deadline = now + (deadline - now) / shares
            matches[name] = self._extended(matches[name], name, seed, most, pace, own_deadline)
        return [matches[name].evaluation() for name in paces]

    def _extended(
        self, match: Match, name: str, seed: int, most: int, pace: float, deadline: float
    ) -> Match:
        """The match after as many more rounds as fit, at a `pace` of so many seconds a round.

        Once all of them are seen to fit, it starts afresh, to play the games of `evaluate`.
        """
        wanted, is_fresh = math.ceil(most / match.seats), False
        with self._until(deadline):
            while match.rounds < wanted:
                fitting = int(_SAFETY * (deadline - time.monotonic()) / pace)
                if not is_fresh and fitting >= wanted:
                    fresh = Match(self, name, seed=seed)
                    fresh.play(min(wanted, ROUNDS_AT_ONCE))
                    match, is_fresh = fresh, True
                elif fitting < 1:
                    break
                else:
                    size = ROUNDS_AT_ONCE if is_fresh else min(_GROWTH * match.rounds, fitting)
                    pace = _timed(match, min(size, ROUNDS_AT_ONCE, wanted - match.rounds))
        return match

    @contextlib.contextmanager
    def _until(self, deadline: float) -> Iterator[None]:
        """Break off the games within, at the deadline."""
        self._deadline = deadline
        with contextlib.suppress(_OutOfTimeError):
            yield
        self._deadline = math.inf


def _timed(match: Match, rounds: int) -> float:
    """Play so many rounds. Returns the seconds for each."""
    began = time.monotonic()
    match.play(rounds)
    return max(time.monotonic() - began, 1e-6) / rounds
