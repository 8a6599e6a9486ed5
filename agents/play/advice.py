"""What a trained agent or the solver thinks of each move, in words and as badges on the board."""

import functools
import itertools
from collections.abc import Iterator, Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np

from osotrio.agents.networks.shipped import PRETRAINED, has_pretrained
from osotrio.agents.play.background import when_ready
from osotrio.agents.players.agent import Agent
from osotrio.agents.players.factory import Player, make_agent
from osotrio.agents.search.exact.book import BookSolver
from osotrio.agents.search.exact.solver import RESULTS
from osotrio.agents.search.greedy import ranked_moves
from osotrio.envs import Game, InputError, State
from osotrio.envs.render.shapes import INK, Geometry, Label, Shape
from osotrio.util import SolveLimitError

_SOLVER_SECONDS = 3.0
_LEAST_PROBABILITY = 0.02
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
        """The analyst is by default a seated trained agent, or else the pretrained one."""
        self._game = game
        self._seated = list(seated)
        self._chosen = None
        if analyst is not None:
            self._chosen = make_agent(analyst, game)
            if not hasattr(self._chosen, "analyze"):
                raise InputError(f"{self._chosen.name} has no policy to show: give a trained agent")

    @functools.cached_property
    def _analyst(self) -> Agent | None:
        candidates = itertools.chain([self._chosen], map(when_ready, self._seated))
        found = next((agent for agent in candidates if hasattr(agent, "analyze")), None)
        if found is None and has_pretrained(self._game):
            found = make_agent(PRETRAINED, self._game)
        return found if hasattr(found, "analyze") else None

    def opinion(self, state: State) -> Advice:
        """The analyst's move and values, with its prior: a search's policy is nearly one-hot."""
        analyst: Any = self._analyst
        if analyst is None:
            return Advice([f"No agent is trained for {self._game.spec}: give one as the analyst."])
        if state.is_over:
            return Advice()
        action, _, values = analyst.analyze(state)
        policy = analyst.model.policy_and_values(state.array[None])[0][0]
        likely = [
            move for move in np.argsort(-policy).tolist() if policy[move] >= _LEAST_PROBABILITY
        ]
        badges = {
            move: _policy_badge(policy[move], move == action) for move in (*likely, int(action))
        }
        write = self._game.format_move
        probabilities = (f"{write(move)} {policy[move]:.0%}" for move in likely[:_MOVES_NAMED])
        lines = [
            f"{analyst.name} would play {write(action)}.",
            f"Policy before search: {', '.join(probabilities) or 'no move stands out'}",
            "Value: " + ", ".join(f"player_{seat} {v:+.2f}" for seat, v in enumerate(values)),
        ]
        if round(float(values.sum()), 2) and self._game.num_sides == len(values):
            lines.append("They need not sum to 0: it estimates each on its own.")
        return Advice(lines, badges, is_given=True)

    def verdict(self, state: State) -> Advice:
        if not self._game.solver:
            return Advice([f"The solver has no verdict: {self._game.why_no_solver()}."])
        if state.is_over:
            return Advice()
        try:
            solver = BookSolver(self._game, seconds=_SOLVER_SECONDS)
            verdicts = {move: solver.action_value(state, move) for move in ranked_moves(state)}
        except SolveLimitError:
            return Advice(["It is too early in the game for the solver."])
        best = RESULTS[max(verdicts.values())]
        lines = [f"Perfect play gives player_{state.current_player} a {best}."]
        for result, name in RESULTS.items():
            if moves := [move for move in verdicts if verdicts[move] == result]:
                lines.append(
                    f"{_VERDICT_BADGES[result].text} {name}: {self._game.list_moves(moves)}"
                )
        badges = {move: _VERDICT_BADGES[result] for move, result in verdicts.items()}
        return Advice(lines, badges, is_given=True)


def _policy_badge(probability: float, is_chosen: bool) -> Badge:
    text = f" {min(round(100 * probability), 99)}"
    return Badge(text, INK, _WHITE) if is_chosen else Badge(text, "#dcd7ee", INK)
