"""How often an agent throws away a win or a draw, in positions whose every move is solved."""

import dataclasses
import itertools
from collections.abc import Sequence
from typing import Any

import numpy as np
from rich.console import Group
from rich.table import Table
from rich.text import Text

from osotrio.agents.arena.loop import Arena
from osotrio.agents.arena.statistics import Estimate, proportion
from osotrio.agents.arena.tables import Tabular, percent, plain_table
from osotrio.agents.players.agent import Agent
from osotrio.agents.players.factory import Player, make_agent
from osotrio.agents.search.exact.positions import SolvedPosition, grading_positions, hard_positions
from osotrio.envs import Game, InputError, make_game
from osotrio.envs.core.header import PLACED
from osotrio.util import printable
from osotrio.util.progress import progress, quietly

LEGEND = Text("Brackets give 95% intervals.", "dim")

_PHASES = 3
_POSITIONS_AT_ONCE = 100


@dataclasses.dataclass(frozen=True)
class Phase:
    """The graded positions that come after `first_move` to `last_move` moves.

    Among three or four sides, `wins_thrown` counts the wins given up that the mover could force
    alone, and `draws_thrown` the moves that let another seat force one when some move would not.
    """

    first_move: int
    """The fewest moves that lead to one of them."""
    last_move: int
    """The most."""
    positions: int
    """How many there are."""
    wins: int
    """Positions that perfect play wins. It draws the rest."""
    wins_thrown: int
    """The wins that the agent gave up."""
    draws: int
    """Positions that perfect play draws."""
    draws_thrown: int
    """The draws that the agent turned into losses."""
    blunder_rate: Estimate
    """The share of the positions in which it threw either away."""


@dataclasses.dataclass(frozen=True)
class Grade(Tabular):
    """An agent's blunders in solved positions."""

    game: str
    """The game's spec."""
    agent: str
    """The agent's name."""
    phases: tuple[Phase, ...]
    """Early, middle and late, with about a third of the positions each."""
    total: Phase
    """All the phases together."""
    hard: Phase | None = None
    """The hard set, of quiet positions, for a game that has one. `total` does not include it."""

    def as_table(self) -> Group:
        return Group(*grade_section([self]), LEGEND)


def grade(
    agent: Player, game: Game | str | None = None, *, seed: int = 0, quiet: bool = False
) -> Grade:
    """Measure an agent's blunder rate: how often it throws away a win or a draw.

    Args:
        agent: Anything that `make_agent` takes.
        game: A game or its spec. By default a trained agent's own.
        seed: Fixes an agent that is given as a spec.
        quiet: Whether to show no progress.
    """
    with quietly(quiet):
        return _grade_all([make_agent(agent, game, seed)])[0]


def grade_beside_baselines(agent: Agent, seed: int) -> list[Grade]:
    baselines = [make_agent(name, agent.game, seed) for name in ("random", "greedy")]
    return _grade_all([agent, *baselines])


def _grade_all(agents: Sequence[Agent]) -> list[Grade]:
    usual, hard = grading_positions(agents[0].game), hard_positions(agents[0].game)
    return [
        dataclasses.replace(
            grade_on(each, usual), hard=grade_on(each, hard).total if hard else None
        )
        for each in agents
    ]


def grade_on(agent: Agent, positions: Sequence[SolvedPosition]) -> Grade:
    game = agent.game
    if not positions:
        raise InputError(f"{game.spec} has no positions to grade on: no choice changed the result")
    rows, states, actions = [], [position.state for position in positions], list[int]()
    with progress(f"grading {agent.name}") as task:
        for first in range(0, len(states), _POSITIONS_AT_ONCE):
            task.count(first, len(states), "positions")
            actions += Arena().ask(agent, states[first : first + _POSITIONS_AT_ONCE])
    for (state, values), action in zip(positions, actions, strict=True):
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


def grade_section(grades: Sequence[Grade]) -> list[Text | Table]:
    """One table for agents that were graded on the same positions."""
    table, first = plain_table(), grades[0]
    table.add_column("after moves")
    table.add_column("positions", justify="right")
    for name in ("agent %", *(f"{grade.agent} %" for grade in grades[1:])):
        table.add_column(Text(printable(name)), justify="right", no_wrap=True, min_width=15)
    rows = [*zip(*(grade.phases for grade in grades), strict=True)]
    labels = [" to ".join(map(str, sorted({p.first_move, p.last_move}))) for p in first.phases]
    hard = tuple(grade.hard for grade in grades if grade.hard)
    for label, row in (
        *zip(labels, rows, strict=True),
        ("all", tuple(grade.total for grade in grades)),
        *([("hard set", hard)] if hard else []),
    ):
        table.add_row(label, str(row[0].positions), *(percent(each.blunder_rate) for each in row))
    title, detail = _in_words(first)
    return [Text(printable(title), style="bold"), table, *map(Text, detail), Text()]


def _in_words(grade: Grade) -> tuple[str, list[str]]:
    total, by = grade.total, f"by {grade.agent} in {grade.game}"
    if make_game(grade.game).num_sides > 2:
        return f"Forced wins missed or handed to another {by}", [
            f"It missed {total.wins_thrown} of {total.wins} wins, and handed one over in "
            f"{total.draws_thrown} of {total.draws} positions."
        ]
    counts = ((total.wins_thrown, total.wins, "wins"), (total.draws_thrown, total.draws, "draws"))
    thrown = [f"{count} of {among} {result}" for count, among, result in counts if among]
    hard = ["The hard set is apart: quiet positions in which few moves keep the result."]
    detail = [f"It threw away {' and '.join(thrown)}.", *(hard if grade.hard else [])]
    return f"Wins and draws thrown away {by}", detail
