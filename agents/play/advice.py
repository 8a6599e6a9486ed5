"""What a trained agent or the solver thinks of each move, in words and as badges on the board."""

import functools
from collections.abc import Iterator, Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np

from osotrio.agents.agent import Agent
from osotrio.agents.factory import PRETRAINED, Player, make_agent
from osotrio.agents.neural.shipped import PRETRAINED_SIMULATIONS
from osotrio.agents.play.oracle import RESULTS, Oracle
from osotrio.envs import Game, InputError, State
from osotrio.envs.core.errors import SolveLimitError
from osotrio.envs.pictures.shapes import INK, Geometry, Label, Shape

_SOLVER_SECONDS = 3.0
_LEAST_CHANCE = 0.02
_MOVES_NAMED = 6
_WHITE = "#ffffff"


class Badge(NamedTuple):
    text: str
    fill: str
    ink: str


# They differ in sign and in lightness, so the colours are not needed to tell them apart.
_VERDICT_BADGES = {
    1: Badge("+", "#1b7837", _WHITE),
    0: Badge("=", "#d4d4d4", INK),
    -1: Badge("-", "#f9e3e0", "#a3322a"),
}


class Advice(NamedTuple):
    lines: Sequence[str] = ()
    badges: Mapping[int, Badge] = {}
    """By action."""
    is_given: bool = False
    """If not, the lines say why."""

    def shapes(self, grid: Geometry) -> Iterator[Shape]:
        cells = grid.rows * grid.cols
        for action, (text, fill, ink) in self.badges.items():
            if action < len(grid.pieces) * cells:
                piece, (x, y) = grid.pieces[action // cells], grid.middle(action % cells)
                left, top, width, height, *_ = piece.badge
                yield piece.badge._replace(x=x + left, y=y + top, fill=fill, corner=height / 3)
                middle = x + left + width / 2, y + top + height / 2
                yield Label(*middle, piece.letter + text, min(0.7 * height, 0.34 * width), ink)


class Adviser:
    def __init__(self, game: Game, analyst: Player = None, seated: Sequence[Any] = ()) -> None:
        """The analyst is by default a trained agent at the table, or else the pretrained one."""
        self._game = game
        self._chosen = next((agent for agent in seated if hasattr(agent, "analyze")), None)
        if analyst is not None:
            self._chosen = make_agent(analyst, game)
            if not hasattr(self._chosen, "analyze"):
                raise InputError(f"{self._chosen.name} has no policy to show: give a trained agent")

    @functools.cached_property
    def _analyst(self) -> Agent | None:
        if self._chosen is None and self._game.rules_spec in PRETRAINED_SIMULATIONS:
            return make_agent(PRETRAINED, self._game)
        return self._chosen

    def opinion(self, state: State) -> Advice:
        """The network's own chances, since those of a search are nearly all on one move."""
        analyst: Any = self._analyst
        if analyst is None:
            return Advice([f"No agent is trained for {self._game.spec}: give one as the analyst."])
        if state.is_over:
            return Advice()
        action, _, values = analyst.analyze(state)
        policy = analyst.model.judge(state.array[None])[0][0]
        likely = [move for move in np.argsort(-policy).tolist() if policy[move] >= _LEAST_CHANCE]
        badges = {
            move: _chance_badge(policy[move], move == action) for move in (*likely, int(action))
        }
        write = self._game.format_move
        chances = (f"{write(move)} {policy[move]:.0%}" for move in likely[:_MOVES_NAMED])
        lines = [
            f"{analyst.name} would play {write(action)}.",
            f"Policy before search: {', '.join(chances) or 'no move stands out'}",
            "Value: " + ", ".join(f"player_{seat} {v:+.2f}" for seat, v in enumerate(values)),
        ]
        return Advice(lines, badges, is_given=True)

    def verdict(self, state: State) -> Advice:
        if self._game.why_unsolvable:
            return Advice([f"The solver has no verdict: {self._game.why_unsolvable}."])
        if state.is_over:
            return Advice()
        try:
            verdicts = Oracle(self._game, _SOLVER_SECONDS).verdicts(state)
        except SolveLimitError:
            return Advice(["It is too early in the game for the solver."])
        lines = [f"Perfect play gives the mover a {RESULTS[max(verdicts.values())]}."]
        for result, name in RESULTS.items():
            moves = [self._game.format_move(move) for move in verdicts if verdicts[move] == result]
            more = f" and {len(moves) - _MOVES_NAMED} more" * (len(moves) > _MOVES_NAMED)
            label = f"{_VERDICT_BADGES[result].text} {name}"
            lines += [f"{label}: {', '.join(moves[:_MOVES_NAMED])}{more}"] * bool(moves)
        badges = {move: _VERDICT_BADGES[result] for move, result in verdicts.items()}
        return Advice(lines, badges, is_given=True)


def _chance_badge(chance: float, is_chosen: bool) -> Badge:
    text = f" {min(round(100 * chance), 99)}"
    return Badge(text, INK, _WHITE) if is_chosen else Badge(text, "#dcd7ee", INK)
