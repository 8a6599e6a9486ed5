"""How often an agent throws away a win or a draw, in positions whose every move is solved."""

import dataclasses
import itertools
from collections.abc import Sequence
from typing import Any

import numpy as np

from osotrio.agents.agent import Agent
from osotrio.agents.exact.positions import SolvedPosition, grading_positions
from osotrio.agents.factory import Player, make_agent
from osotrio.agents.matches.statistics import Estimate, as_plain_dict, proportion
from osotrio.envs import Game, IllegalMoveError, InputError
from osotrio.envs.core.header import PLACED

_PHASES = 3
_YARDSTICKS = ("random", "greedy")


@dataclasses.dataclass(frozen=True)
class Phase:
    """The positions that come after `first_move` to `last_move` moves."""

    first_move: int
    last_move: int
    positions: int
    wins: int
    """Positions that perfect play wins. It draws the rest."""
    wins_thrown: int
    draws: int
    draws_thrown: int
    blunder_rate: Estimate


@dataclasses.dataclass(frozen=True)
class Grade:
    game: str
    agent: str
    phases: tuple[Phase, ...]
    """Early, middle and late, with about a third of the positions each."""
    total: Phase

    def to_dict(self) -> dict[str, Any]:
        phases = [as_plain_dict(phase) for phase in self.phases]
        return {**vars(self), "phases": phases, "total": as_plain_dict(self.total)}

    def __str__(self) -> str:
        from osotrio.agents.matches.report import as_text

        return as_text([], [self])

    def _repr_html_(self) -> str:
        from osotrio.agents.matches.report import as_html

        return as_html([], [self])


def grade(agent: Player, game: Game | str | None = None, *, seed: int = 0) -> Grade:
    """The seed fixes the choices of an agent given as a spec. The positions are always the same."""
    agent = make_agent(agent, game, seed)
    return grade_on(agent, grading_positions(agent.game))


def grade_beside_baselines(agent: Agent, seed: int) -> list[Grade]:
    positions = grading_positions(agent.game)
    yardsticks = [make_agent(name, agent.game, seed) for name in _YARDSTICKS]
    return [grade_on(each, positions) for each in (agent, *yardsticks)]


def grade_on(agent: Agent, positions: Sequence[SolvedPosition]) -> Grade:
    game = agent.game
    if not positions:
        raise InputError(f"{game.spec} has no positions to grade on: no choice changed the result")
    rows = []
    actions = agent.act_many([position.state.clone() for position in positions])
    for (state, values), move in zip(positions, actions, strict=True):
        action = game.to_action(move)
        if action not in values:
            raise IllegalMoveError(f"{agent.name}: {state.refusal(action)}")
        best = max(values.values())
        rows.append((state.array[PLACED], best == 1, values[action] < best))
    table = np.array(rows)
    moves = table[:, 0]
    ends = np.quantile(moves, np.arange(1, _PHASES + 1) / _PHASES, method="lower")
    bounds = itertools.pairwise([-1, *np.unique(ends)])
    phases = tuple(_phase(table[(low < moves) & (moves <= high)]) for low, high in bounds)
    return Grade(game.spec, agent.name, phases, _phase(table))


def _phase(rows: Any) -> Phase:
    moves, is_win, is_thrown = rows[:, 0], rows[:, 1] != 0, rows[:, 2] != 0
    return Phase(
        first_move=int(moves.min()),
        last_move=int(moves.max()),
        positions=len(rows),
        wins=int(is_win.sum()),
        wins_thrown=int((is_win & is_thrown).sum()),
        draws=int((~is_win).sum()),
        draws_thrown=int((~is_win & is_thrown).sum()),
        blunder_rate=proportion(int(is_thrown.sum()), len(rows)),
    )
