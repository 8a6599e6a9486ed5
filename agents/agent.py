"""What every agent offers."""

import abc
from collections.abc import Iterable, Sequence

import numpy as np

from osotrio.envs import Game, InputError, State
from osotrio.envs.core.errors import quote
from osotrio.envs.core.header import Array
from osotrio.envs.core.registry import as_game


class Agent(abc.ABC):
    """Picks moves in one variant of a game. A subclass implements `choose`."""

    deterministic = False
    """Whether the same position always gets the same move."""

    def __init__(self, game: Game | str, name: str) -> None:
        self.game = as_game(game)
        self.name = name

    def act(self, state: State) -> int:
        """A legal action. The state is left as it was."""
        return self.act_many([state])[0]

    def act_many(self, states: Sequence[State]) -> list[int]:
        """An action for each state, which a network finds faster than one at a time."""
        if not isinstance(states, Iterable):
            raise InputError(f"act_many takes a list of States, not {quote(states)}")
        states = list(states)
        self.check_states(states)
        return self.choose_many(states) if states else []

    def check_states(self, states: Sequence[State]) -> None:
        for state in states:
            if not isinstance(state, State):
                raise InputError(
                    f"an agent acts on a State, such as env.unwrapped.game_state, "
                    f"not on a {type(state).__name__}"
                )
            self.check_game(state.game)
            if state.is_over:
                raise InputError("there is no move to choose: the game is over")

    def check_game(self, game: Game) -> None:
        if game is not self.game and game.rules_spec != self.game.rules_spec:
            raise InputError(f"{self.name} was made for {self.game.spec}, not for {game.spec}")

    @abc.abstractmethod
    def choose(self, state: State) -> int:
        """A legal action in an unfinished game. Try moves out on a clone, not on `state`."""

    def choose_many(self, states: Sequence[State]) -> list[int]:
        return [self.choose(state) for state in states]

    def choose_rows(self, states: Array, draws: Array) -> Array:
        """An action for each state array, given a random number from [0, 1) for each.

        Our agents use no other chance here, so a game goes the same way in any batch.
        """
        actions = self.act_many([State(self.game, array.copy()) for array in states])
        if len(actions) != len(states):
            raise InputError(f"{self.name} gave {len(actions)} actions for {len(states)} positions")
        return np.array([self.game.to_action(action) for action in actions], np.int64)

    def __repr__(self) -> str:
        return f"<Agent {self.name!r} for {self.game.spec}>"


class BuiltInAgent(Agent):
    """One of ours. Compiled code trusts its input, so `choose` checks it as `act` does."""

    def choose(self, state: State) -> int:
        return self.act(state)

    @abc.abstractmethod
    def choose_many(self, states: Sequence[State]) -> list[int]: ...

    def __setattr__(self, name: str, value: object) -> None:
        if name == "game" and name in vars(self):
            raise AttributeError(f"{self.name} is for {self.game.spec}: make another agent")
        super().__setattr__(name, value)


class BatchAgent(BuiltInAgent):
    """An agent without chance that works on many positions at once, in `choose_rows`."""

    def choose_many(self, states: Sequence[State]) -> list[int]:
        arrays = np.stack([state.array for state in states])
        actions: list[int] = self.choose_rows(arrays, np.zeros(len(states))).tolist()
        return actions

    @abc.abstractmethod
    def choose_rows(self, states: Array, draws: Array) -> Array: ...


class SeededAgent(BuiltInAgent):
    """An agent whose chance all comes from `rng`, or in `choose_rows` from the draws."""

    def __init__(self, game: Game, name: str, rng: np.random.Generator) -> None:
        super().__init__(game, name)
        self.rng = rng

    def choose_many(self, states: Sequence[State]) -> list[int]:
        return [self._pick(state, self.rng) for state in states]

    def choose_rows(self, states: Array, draws: Array) -> Array:
        rngs = map(np.random.default_rng, draws.view(np.uint64).tolist())
        positions = (State(self.game, array.copy()) for array in states)
        return np.array(list(map(self._pick, positions, rngs)), np.int64)

    @abc.abstractmethod
    def _pick(self, state: State, rng: np.random.Generator) -> int: ...
