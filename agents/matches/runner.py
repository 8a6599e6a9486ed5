"""Plays games between agents."""

import dataclasses
from collections.abc import Sequence

import numpy as np

from osotrio.agents.agent import Agent
from osotrio.agents.baselines.simple import random_move
from osotrio.envs import Game, IllegalMoveError, InputError, State
from osotrio.envs.core.referee import Referee

_OPENING_ATTEMPTS = 200


@dataclasses.dataclass
class Playout:
    """A game in progress or finished, and how it came about."""

    first_player: int
    moves: list[int]
    state: State

    def clone(self) -> "Playout":
        return Playout(self.first_player, self.moves.copy(), self.state.clone())


def random_opening(game: Game, first_player: int, moves: int, rng: np.random.Generator) -> Playout:
    """A game after some random moves, and not yet over."""
    for _ in range(_OPENING_ATTEMPTS):
        playout = Playout(first_player, [], game.new_state(first_player))
        while len(playout.moves) < moves and not playout.state.is_over:
            playout.moves.append(random_move(playout.state, rng))
            playout.state.apply(playout.moves[-1])
        if not playout.state.is_over:
            return playout
    raise InputError(f"{game.spec} is over within {moves} random moves: use fewer opening moves")


def play_out(playouts: Sequence[Playout], seating: Sequence[Agent], referee: Referee) -> None:
    """Finish the games in place. Without a clock, an agent moves in all of its games at once."""
    while live := [playout for playout in playouts if not playout.state.is_over]:
        seat = live[0].state.current_player
        due = [playout for playout in live if playout.state.current_player == seat]
        for group in [due] if referee.move_seconds is None else [[playout] for playout in due]:
            states = [playout.state.clone() for playout in group]
            referee.start_clock()
            actions = seating[seat].act_many(states)
            for playout, action in zip(group, actions, strict=True):
                try:
                    referee.apply(playout.state, action)
                except IllegalMoveError as error:
                    raise IllegalMoveError(
                        f"{seating[seat].name} in seat {seat}: {error}"
                    ) from None
                if playout.state.forfeiter is None:
                    playout.moves.append(playout.state.game.to_action(action))
