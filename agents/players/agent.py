"""`Agent`, and the bases of our own agents."""

import abc
from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np

from osotrio.envs import Game, InputError, State
from osotrio.envs.core.registry import as_game
from osotrio.envs.util import Array, quote


class Agent(abc.ABC):
    """Picks moves in one variant of a game. A subclass implements `choose`."""

    deterministic = False
    """Whether the same position always gets the same move."""

    def __init__(self, game: Game | str, name: str) -> None:
        self.game = as_game(game)
        self.name = name

    @abc.abstractmethod
    def choose(self, state: State) -> int:
        """A legal action in an unfinished game. Try moves out on a clone, not on `state`."""

    def act(self, state: State) -> int:
        """A legal action. The state is checked first, and left as it was."""
        return self.act_many([state])[0]

    def act_many(self, states: Sequence[State]) -> list[int]:
        """An action for each state. Override it if many are quicker together than one by one."""
        return [self.choose(state) for state in checked_states(self, states)]

    def __repr__(self) -> str:
        return f"<Agent {self.name!r} for {self.game.spec}>"


class BuiltInAgent(Agent):
    """One of ours. Compiled code trusts its input, so `choose` checks it, and the game is fixed."""

    def warm_up(self) -> None:
        """Compile or load what a move needs, so that no clock pays for it: at least the rules."""
        self.game.new_state()

    def __setattr__(self, name: str, value: object) -> None:
        if name == "game" and name in vars(self):
            raise AttributeError(f"{self.name} is for {self.game.spec}: make another agent")
        super().__setattr__(name, value)


class Adapter(BuiltInAgent):
    """Stands for someone else's player. The arena takes its answers unchecked, and judges them."""

    @abc.abstractmethod
    def answer(self, state: State) -> Any: ...

    def choose(self, state: State) -> int:
        return self.game.to_action(self.answer(*checked_states(self, [state])))


class ArrayAgent(BuiltInAgent):
    """Needs no history and plays only legal moves, so it can be given bare state arrays."""

    @abc.abstractmethod
    def choose_rows(self, states: Array, samples: Array) -> Array:
        """An action for each state array, given a random number from [0, 1) for each.

        It uses no other randomness, so a game goes the same way in any batch.
        """

    def choose(self, state: State) -> int:
        return self.act_many([state])[0]

    def act_many(self, states: Sequence[State]) -> list[int]:
        arrays = [state.array for state in checked_states(self, states)]
        return self.choose_rows(np.stack(arrays), np.zeros(len(arrays))).tolist() if arrays else []

    def warm_up(self) -> None:
        self.choose_rows(self.game.new_state().array[None], np.zeros(1))


def checked_states(agent: Agent, states: Iterable[State]) -> list[State]:
    """The states as a list, if each is an unfinished position of the agent's game."""
    if not isinstance(states, Iterable):
        raise InputError(f"act_many takes a list of States, not {quote(states)}")
    states = list(states)
    for state in states:
        if not isinstance(state, State):
            raise InputError(
                f"an agent acts on a State, such as env.unwrapped.game_state, "
                f"not on a {type(state).__name__}"
            )
        check_game(agent, state.game)
        if state.is_over:
            raise InputError("there is no move to choose: the game is over")
    return states


def check_game(agent: Agent, game: Game) -> None:
    if game is not agent.game and game.rules_spec != agent.game.rules_spec:
        raise InputError(f"{agent.name} was made for {agent.game.spec}, not for {game.spec}")
