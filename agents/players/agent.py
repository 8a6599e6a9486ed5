"""`Agent`, and the bases of our own agents."""

import abc
import itertools
import multiprocessing.reduction
import pickle
from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np

from osotrio.envs import BatchEnv, Game, IllegalMoveError, InputError, State
from osotrio.envs.core.observer import action_masks
from osotrio.envs.core.registry import as_game
from osotrio.envs.core.starts import MOST_POSITIONS
from osotrio.envs.util import Array, limited, quote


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

    def act_batch(self, batch: BatchEnv) -> Array:
        """An action for each row of a `BatchEnv`, as an int64 array for its `step`."""
        if not isinstance(batch, BatchEnv):
            raise InputError(f"act_batch takes a BatchEnv, not a {type(batch).__name__}")
        check_game(self, batch.game)
        batch.require_reset()
        return self._act_rows(batch.game, batch.states.copy())

    def _act_rows(self, game: Game, states: Array) -> Array:
        answers = answers_of(self, [State(game, array) for array in states], None)
        return np.array([as_action(game, answer) for answer in answers], np.int64)

    def __repr__(self) -> str:
        return f"<Agent {self.name!r} for {self.game.spec}>"


def _as_snapshot(agent: Agent) -> tuple[Any, ...]:
    """How an agent goes down a pipe to a worker, such as one of `SubprocVecEnv`.

    That pickler takes no lambda and no tensor from training, and shares the weights' memory.
    """
    import cloudpickle

    return pickle.loads, (cloudpickle.dumps(agent),)


class BuiltInAgent(Agent):
    """One of ours. Compiled code trusts its input, so `choose` checks it, and the game is fixed."""

    def __init_subclass__(cls) -> None:
        multiprocessing.reduction.register(cls, _as_snapshot)

    def contents(self) -> object:
        """What decides its moves, for its fingerprint."""
        return {name: value for name, value in vars(self).items() if name != "name"}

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
    def answer_many(self, states: Sequence[State], samples: Array | None) -> list[Any]:
        """An answer for each state. Any `samples` are as in `choose_rows`."""

    def choose(self, state: State) -> int:
        return self.act_many([state])[0]

    def act_many(self, states: Sequence[State]) -> list[int]:
        states = checked_states(self, states)
        answers = self.answer_many(states, None) if states else []
        return [as_action(self.game, answer) for answer in answers]


class ArrayAdapter(Adapter):
    """An adapter that needs no history, and answers for many state arrays at once."""

    @abc.abstractmethod
    def answer_rows(self, states: Array, samples: Array | None) -> Any: ...

    def answer_many(self, states: Sequence[State], samples: Array | None) -> list[Any]:
        arrays = np.stack([state.array for state in states])
        return one_each(self.answer_rows(arrays, samples), len(states))

    def _act_rows(self, game: Game, states: Array) -> Array:
        given = self.answer_rows(states, None)
        if not are_legal(game, states, given):
            given = [as_action(game, answer) for answer in one_each(given, len(states))]
        return np.array(given, np.int64)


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
        return (
            self.choose_rows(np.stack(arrays), self._samples(len(arrays))).tolist()
            if arrays
            else []
        )

    def warm_up(self) -> None:
        self.choose_rows(self.game.new_state().array[None], np.zeros(1))

    def _samples(self, count: int) -> Array:
        """Random numbers for a caller who brings none. An agent that uses chance overrides it."""
        return np.zeros(count)

    def _act_rows(self, game: Game, states: Array) -> Array:
        return self.choose_rows(states, self._samples(len(states))).astype(np.int64)


_MOVE_METHODS = (
    (ArrayAgent, "choose_rows"),
    (Adapter, "answer_many"),
    (Agent, "act_many"),
    (Agent, "act"),
)


def move_method(agent: Agent) -> str:
    """The name of the method to ask: the one defined last, so that no override is skipped."""
    names = [name for kind, name in _MOVE_METHODS if isinstance(agent, kind)]
    owners = (agent, *type(agent).__mro__)
    return next(name for owner in owners for name in names if name in vars(owner))


def answers_of(agent: Any, states: Sequence[State], samples: Array | None) -> list[Any]:
    """What the agent says, unchecked. It gets copies, with their history."""
    method = move_method(agent)
    if method == "choose_rows" and samples is not None:
        return list(agent.choose_rows(np.stack([state.array for state in states]), samples))
    copies = [state.clone() for state in states]
    if method == "answer_many":
        return list(agent.answer_many(copies, samples))
    if method == "act":
        return [agent.act(state) for state in copies]
    return one_each(agent.act_many(copies), len(states))


def one_each(given: Any, count: int) -> list[Any]:
    """A batch's answers, or for each an error if their number is wrong."""
    is_listed = isinstance(given, Iterable) and getattr(given, "ndim", 1) > 0
    if is_listed and len(answers := list(itertools.islice(given, count + 1))) == count:
        return answers
    return [IllegalMoveError(f"{quote(given)} is not {count} actions")] * count


def as_action(game: Game, answer: Any) -> int:
    if isinstance(answer, IllegalMoveError):
        raise answer
    return game.to_action(answer)


def are_legal(game: Game, states: Array, given: Any) -> bool:
    """Whether an answer is plainly right: an array with a legal action for each state."""
    if not isinstance(given, np.ndarray) or given.dtype.kind not in "iu":
        return False
    if given.shape != (len(states),) or not ((given >= 0) & (given < game.num_actions)).all():
        return False
    return bool(action_masks(game, states)[np.arange(len(states)), given].all())


def checked_states(agent: Agent, states: Iterable[State]) -> list[State]:
    """The states as a list, if each is an unfinished position of the agent's game."""
    if not isinstance(states, Iterable):
        raise InputError(f"act_many takes a list of States, not {quote(states)}")
    if not isinstance(states, list):
        states = limited("states", states, MOST_POSITIONS)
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
        is_grid = game.default_grid_spec == agent.game.default_grid_spec
        way = "; make_agent can make one for that grid" if is_grid else ""
        raise InputError(f"{agent.name} was made for {agent.game.spec}, not for {game.spec}{way}")
