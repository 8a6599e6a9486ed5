"""`Agent`, which users subclass, and `BuiltInAgent`, through which the arena asks every agent."""

import abc
import itertools
import multiprocessing.reduction
import pickle
from collections.abc import Callable, Iterable, Sequence
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from osotrio.envs import BatchEnv, Game, IllegalMoveError, InputError, State
from osotrio.envs.core.observer import Planes, action_masks
from osotrio.envs.core.registry import as_game
from osotrio.envs.core.starts import MOST_POSITIONS
from osotrio.util import Array, limited, quote

if TYPE_CHECKING:
    from torch import nn

    from osotrio.agents.networks.model import Model


class Agent(abc.ABC):
    """Picks moves in one variant of a game. A subclass implements `choose`.

    Args:
        game: A game or its spec. The attribute `game` is the `Game`.
        name: What tables and records call it. It is also an attribute.
    """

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
        agent, game, arrays = built_in(self), batch.game, batch.states.copy()
        given = agent.choose_many(Positions.bare(game, arrays), agent.samples(len(arrays)))
        if not (agent.plays_legally or are_legal(game, arrays, given)):
            given = [as_action(game, answer) for answer in one_each(given, len(arrays))]
        return np.array(given, np.int64)

    def __repr__(self) -> str:
        return f"<Agent {self.name!r} for {self.game.spec}>"


class Positions(NamedTuple):
    """Unfinished positions of one game. Most agents need only their arrays, which are cheap."""

    arrays: Array
    state: Callable[[int], State]
    """Makes a row's `State`: a copy, with its history."""

    @classmethod
    def of(cls, states: Sequence[State]) -> "Positions":
        return cls(np.array([state.array for state in states]), lambda row: states[row].clone())

    @classmethod
    def bare(cls, game: Game, arrays: Array) -> "Positions":
        return cls(arrays, lambda row: State(game, arrays[row].copy()))

    def only(self, rows: Array) -> "Positions":
        return Positions(self.arrays[rows], lambda place: self.state(rows[place]))


def _as_snapshot(agent: Agent) -> tuple[Any, ...]:
    """How an agent goes down a pipe to a worker, such as one of `SubprocVecEnv`.

    That pickler takes no lambda and no tensor from training, and shares the weights' memory.
    """
    import cloudpickle

    return pickle.loads, (cloudpickle.dumps(agent),)


class BuiltInAgent(Agent):
    """One of ours, or our stand-in for a user's player. A subclass implements `choose_many`."""

    plays_legally = True
    """Whether its answers are always an array of legal actions, which need no judging."""
    needs_history = False
    """Whether it reads `Positions.state`, and so may tell two ways to one position apart."""
    has_policy = False
    """Whether it implements `policies`."""
    model: "Model | None" = None
    """Its network, if it has one with our outputs. It then has `analyze` too."""
    rng: np.random.Generator | None = None
    """Its own chance, for a caller who brings none."""

    def __init_subclass__(cls) -> None:
        multiprocessing.reduction.register(cls, _as_snapshot)

    @abc.abstractmethod
    def choose_many(self, positions: Positions, samples: Array) -> Any:
        """An answer for each position, given a random number from [0, 1) for each.

        Our own agents use no other chance, so a game goes the same way in any batch.
        """

    def policies(self, arrays: Array) -> Array:
        """`(positions, actions)`: weights in proportion to each action's probability."""
        raise NotImplementedError

    @property
    def network(self) -> "nn.Module":
        """A trained agent's torch module: from float planes to logits and values."""
        return self._trained().module

    @property
    def planes(self) -> Planes:
        """What a trained agent's network reads."""
        return self._trained().architecture.planes

    def _trained(self) -> "Model":
        if self.model is None:
            raise AttributeError(f"{self.name} has no network of ours")
        return self.model

    @property
    def uses_chance(self) -> bool:
        """Whether it is known to. A user's player that has not said so may, all the same."""
        return not self.deterministic and (self.plays_legally or self.rng is not None)

    def samples(self, count: int) -> Array:
        return np.zeros(count) if self.rng is None else self.rng.random(count)

    def choose(self, state: State) -> int:
        return BuiltInAgent.act_many(self, [state])[0]

    def act_many(self, states: Sequence[State]) -> list[int]:
        if not (states := checked_states(self, states)):
            return []
        given = self.choose_many(Positions.of(states), self.samples(len(states)))
        if self.plays_legally:
            return list(given.tolist())
        return [as_action(self.game, answer) for answer in one_each(given, len(states))]

    def warm_up(self) -> None:
        """Compile or load what a move needs, so that no clock pays for it."""
        self.choose_many(Positions.of([self.game.new_state()]), np.zeros(1))

    def contents(self) -> object:
        """What decides its moves, for its fingerprint."""
        return {name: value for name, value in vars(self).items() if name != "name"}

    def __setattr__(self, name: str, value: object) -> None:
        if name == "game" and name in vars(self):
            raise AttributeError(f"{self.name} is for {self.game.spec}: make another agent")
        super().__setattr__(name, value)


class ActingAgent(BuiltInAgent):
    """Stands for a user's `Agent`, or for any other object with `act(state)`."""

    plays_legally, needs_history = False, True

    def __init__(self, game: Game, name: str, player: Any) -> None:
        super().__init__(game, name)
        self.deterministic = bool(getattr(player, "deterministic", False))
        self._player = player

    def choose_many(self, positions: Positions, samples: Array) -> Any:
        player, states = self._player, list(map(positions.state, range(len(samples))))
        if isinstance(player, Agent):  # Of its two methods, the one that was overridden last.
            owners = map(vars, (player, *type(player).__mro__))
            if "act_many" in next(each for each in owners if each.keys() & _ACTS):
                return player.act_many(states)
        return [player.act(state) for state in states]

    def warm_up(self) -> None:
        """A user's player sees no position but those of its games."""
        self.game.new_state()


_ACTS = {"act", "act_many"}


def built_in(agent: Agent) -> BuiltInAgent:
    """The agent as the arena asks it. A user's subclass or patch keeps its own names and ways."""
    if isinstance(agent, BuiltInAgent) and not vars(agent).keys() & _ACTS:
        return agent
    return ActingAgent(agent.game, agent.name, agent)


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
        is_alike = game.model_spec == agent.game.model_spec
        way = "; make_agent can make one for that" if is_alike else ""
        raise InputError(f"{agent.name} was made for {agent.game.spec}, not for {game.spec}{way}")
