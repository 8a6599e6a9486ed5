"""Plays games between agents."""

from collections.abc import Sequence

import numpy as np

from osotrio.agents.agent import Agent
from osotrio.agents.baselines.simple import random_move
from osotrio.envs import Game, IllegalMoveError, InputError, State
from osotrio.envs.core.referee import Referee

_OPENING_ATTEMPTS = 200


def random_opening(game: Game, first_player: int, moves: int, rng: np.random.Generator) -> State:
    """A game after some random moves, and not yet over."""
    for _ in range(_OPENING_ATTEMPTS):
        state = game.new_state(first_player)
        for _ in range(moves):
            state.apply(random_move(state, rng))
            if state.is_over:
                break
        else:
            return state
    raise InputError(f"{game.spec} is over within {moves} random moves: use fewer opening moves")


def play_out(states: Sequence[State], seating: Sequence[Agent], referee: Referee) -> None:
    """Finish the games in place. Without a clock, an agent moves in all of its games at once."""
    while live := [state for state in states if not state.is_over]:
        seat = live[0].current_player
        due = [state for state in live if state.current_player == seat]
        for group in [due] if referee.move_seconds is None else [[state] for state in due]:
            copies = [state.clone() for state in group]
            referee.start_clock()
            try:
                for state, action in zip(group, seating[seat].act_many(copies), strict=True):
                    referee.apply(state, action)
            except IllegalMoveError as error:
                raise IllegalMoveError(f"{seating[seat].name} in seat {seat}: {error}") from None
