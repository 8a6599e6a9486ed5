"""How a person makes moves. A game that needs more than placing pieces registers its own."""

import functools
from typing import NamedTuple

from osotrio.envs.core.game import Game, State, after
from osotrio.envs.core.parsing import parse_one_move
from osotrio.util import IllegalMoveError


class Moment(NamedTuple):
    """A point in a person's game."""

    state: State
    held: int | None = None
    """A move that they have made, but that is not played before they end their turn."""
    shown: State | None = None
    """The position that they see meanwhile."""


class Controls:
    end_turn: int | None = None
    """The action with which a person ends their turn, if they must."""
    before_ending = ""
    """What they may do first."""
    typing_help = ""
    connecting_help = ""
    """For the board."""

    def __init__(self, game: Game) -> None:
        self.game = game

    def parse(self, line: str) -> int:
        return parse_one_move(self.game, line)

    def ends(self, state: State) -> list[int]:
        """The cells at which a line may begin or end."""
        return []

    def connect(self, first: int, last: int) -> int:
        """The action for a line between two cells."""
        raise IllegalMoveError("no move connects two cells")

    def why_refused(self, state: State, action: int) -> str:
        """What is wrong with an illegal action, in the terms in which a person made it."""
        reason = self.game.why_illegal(state.array, action)
        return f"{self.game.format_move(action)} is illegal: {reason}"

    def play(self, now: Moment, action: int, by_person: bool) -> Moment:
        return Moment(after(now.state, action))


@functools.singledispatch
def controls_for(game: Game) -> Controls:
    return Controls(game)
