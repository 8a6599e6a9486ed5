"""A run's games against the baselines: for its learning curve, and at its end.

Their number follows from the game and never from the clock, so one seed gives one table.
"""

import math
from collections.abc import Callable

from osotrio.agents import Evaluation, evaluate
from osotrio.agents.arena.deviations import searched
from osotrio.agents.arena.report import Report
from osotrio.agents.arena.scoring import par_of
from osotrio.agents.arena.worst_case import first_seats, worst_case
from osotrio.agents.networks.model import Model
from osotrio.agents.players.agent import Positions
from osotrio.agents.players.baselines import BASELINES
from osotrio.agents.players.trained import PolicyAgent
from osotrio.envs import Game
from osotrio.train.runs.metrics import PAR, Row, score_key
from osotrio.train.trainer.plan import Plan
from osotrio.util import Array

_MOST_FINAL_GAMES = 800
_MOST_CURVE_GAMES = 100
_CURVE_SEEDS = 2**32  # Above every run's own seed, so the final evaluation plays other games.
_CURVE_SHARE = 0.02  # Of the budget, for each point.
_CURVE_SECONDS = (1.0, 6.0)
_WORST_CASE_SECONDS = 3.0
_SECONDS_PER_MOVE_AND_CELL = 2.5e-6  # Of our networks at their default sizes.


def games_within(game: Game, seconds: float, most: int) -> dict[str, int]:
    """Round numbers of games against the baselines, which one core plays in about this time."""
    own = _SECONDS_PER_MOVE_AND_CELL * game.max_moves * math.prod(game.observation_shape[:2])
    fitting = dict.fromkeys(BASELINES, seconds / 4 / own)
    fitting["minimax"] = seconds / 2 / (own + game.minimax_seconds)
    return {name: min(int(float(f"{count:.1g}")), most) for name, count in fitting.items()}


class RunEvaluator(PolicyAgent):
    """Plays the model. `check` is called before each move, and may raise to end the games."""

    def __init__(self, model: Model, name: str, plan: Plan, check: Callable[[], None]) -> None:
        super().__init__(model, name)
        self._plan = plan
        self._check = check

    def choose_many(self, positions: Positions, samples: Array) -> Array:
        self._check()
        return super().choose_many(positions, samples)

    def curve_point(self, number: int) -> Row:
        """The score against each baseline. One that is too slow for a game a seat is left out."""
        plan, (least, most) = self._plan, _CURVE_SECONDS
        seconds = min(max(_CURVE_SHARE * 60 * (plan.minutes or math.inf), least), most)
        fitting, row = games_within(self.game, seconds, _MOST_CURVE_GAMES), Row()
        counts = {name: n for name, n in fitting.items() if n >= self.game.num_sides}
        if plan.curve_games is not None:
            counts = dict.fromkeys(BASELINES if plan.curve_games else (), plan.curve_games)
        for name, games in counts.items():
            total = evaluate(self, name, games=games, seed=_CURVE_SEEDS + number).total
            row |= {score_key(name): total.score.value, f"games/{name}": total.games}
        return row | {PAR: par_of(self.game)} if row else row

    def final(self, seconds: float) -> list[Evaluation]:
        """The evaluations. `seconds` sets the numbers of games if the plan does not."""
        fitting = games_within(self.game, seconds, _MOST_FINAL_GAMES)
        games, seed = self._plan.eval_games, self._plan.seed
        return [
            evaluate(self, name, games=games or max(fitting[name], 1), seed=seed)
            for name in BASELINES
        ]

    def exploited(self) -> Report:
        """Its NashConv, or between two sides each worst case that a few seconds find exactly."""
        game, seconds, seed = self.game, _WORST_CASE_SECONDS, self._plan.seed
        if game.num_sides > 2:
            seconds *= game.num_players
            return Report([], nash_conv=searched(self, game, seconds, seed, is_brief=True))
        cases = (
            worst_case(self, game, seat, seconds, seed, is_brief=True) for seat in first_seats(game)
        )
        return Report([], worst_cases=[case for case in cases if case.is_exact])
