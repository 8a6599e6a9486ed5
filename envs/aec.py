"""Any game as a PettingZoo AEC environment with action masks."""

import time
from typing import Any

import numpy as np
from gymnasium import spaces
from pettingzoo import AECEnv

from osotrio.envs.core.calls import REFUSED, SCORED_OR_ENDED
from osotrio.envs.core.game import State
from osotrio.envs.core.observer import observation_space
from osotrio.envs.core.referee import Clock, FirstPlayer, FirstPlayers, Illegal, Referee
from osotrio.envs.core.registry import game_for_env
from osotrio.envs.core.starts import start_option
from osotrio.envs.render.modes import RENDER_METADATA, RenderMode, checked_mode, render
from osotrio.envs.render.screen import Screen
from osotrio.util import Array, IllegalMoveError, InputError, checked, quote

Observation = dict[str, Array]


class _NoSuchAgentError(InputError, KeyError):
    __str__ = InputError.__str__


class AecEnv(AECEnv[str, Observation, Any]):
    """The PettingZoo environment, from `pettingzoo.make("aec", id, ...)`.

    Args:
        first_player: The seat that begins. `"random"` samples one from the reset seed, and
            `"alternate"` takes the next at each reset, from seat 0 again after a seeded one.
        move_seconds: A mover who takes longer over one action forfeits.
        illegal: Whether an action that the mask forbids raises, or forfeits the game.
        clock: A function that gives the time in seconds.
        derived_planes: Whether observations also have the planes that our networks read.
        render_mode: `"ansi"`, `"svg"`, `"rgb_array"` or `"human"`.
        **options: The game's, such as `num_players` or `rows`.
    """

    def __init__(
        self,
        game: str,
        *,
        first_player: FirstPlayer = 0,
        move_seconds: float | None = None,
        illegal: Illegal = "raise",
        clock: Clock = time.monotonic,
        derived_planes: bool = False,
        render_mode: RenderMode | None = None,
        **options: Any,
    ) -> None:
        self.game = game_for_env(game, options, AecEnv)
        self.render_mode = checked_mode(render_mode)
        self._screen = Screen(self)
        self.metadata = RENDER_METADATA | {
            "name": f"{self.game.name}_v0",
            "is_parallelizable": False,
        }
        self._first_players = FirstPlayers(self.game, first_player)
        self._referee = Referee(move_seconds, illegal, clock)
        self._derived_planes: bool = checked("derived_planes", derived_planes, bool)
        if move_seconds is not None:  # Compile now, not on the first move's clock.
            self.game.new_state().observation(0, self._derived_planes)
        self._seats = {f"player_{seat}": seat for seat in range(self.game.num_players)}
        self._position: State | None = None
        self.possible_agents = list(self._seats)
        self.state_space = self.game.observation_box(self._derived_planes)
        self.action_spaces = {name: spaces.Discrete(self.game.num_actions) for name in self._seats}
        self.observation_spaces = {
            name: observation_space(self.game, self._derived_planes) for name in self._seats
        }

    @property
    def game_state(self) -> State:
        """A copy of the position."""
        return self._started().clone()

    def observation_space(self, agent: str) -> spaces.Space[Any]:
        self._seat_of(agent)
        return self.observation_spaces[agent]

    def action_space(self, agent: str) -> spaces.Space[Any]:
        self._seat_of(agent)
        return self.action_spaces[agent]

    def reset(self, seed: int | None = None, options: dict[str, Any] | None = None) -> None:
        """Begin a game, from `options["state"]` if there is one.

        A seed fixes who starts and what the action spaces sample.
        """
        start = start_option(self.game, options)
        self._first_players.reseed(seed)
        if seed is not None:
            streams = np.random.SeedSequence(int(seed)).generate_state(len(self._seats))
            for space, stream in zip(self.action_spaces.values(), streams, strict=True):
                space.seed(int(stream))
        self._position = position = start or self.game.new_state(self._first_players.take())
        self._returns = position.returns() if start else [0.0] * len(self._seats)
        self._points = dict(zip(self._seats, position.scores(), strict=True))
        self._is_over = False
        self.agents = list(self._seats)
        self.terminations = dict.fromkeys(self.agents, False)
        self.truncations = dict.fromkeys(self.agents, False)
        self._cumulative_rewards = dict.fromkeys(self.agents, 0.0)
        self._publish_quiet_move(position.current_player)
        self._begin_turn()

    def step(self, action: Any) -> None:
        game, position = self.game, self._position or self._started()
        if self._is_over:
            self._retire(action)
            return
        if type(action) is not int or not 0 <= action < game.num_actions:
            action = game.to_action(action)
        late = self._referee.is_late()
        mover = REFUSED if late else game.calls.try_play(game.rules, position.data, action)
        if mover == REFUSED:
            if not (late or self._referee.forfeits_illegal):
                raise IllegalMoveError(position.refusal(action))
            position.forfeit()
        elif position.history is not None:
            position.history += chr(action)
        self._cumulative_rewards[self.agent_selection] = 0.0
        if mover in (REFUSED, SCORED_OR_ENDED):
            self._publish_everything(position)
        else:
            self._publish_quiet_move(mover)
        self._begin_turn()

    def observe(self, agent: str) -> Observation:
        position, seat = self._position or self._started(), self._seat_of(agent)
        on_turn = seat == position.current_player
        mask = position.action_mask() if on_turn else np.zeros(self.game.num_actions, np.int8)
        planes = position.observation(seat, self._derived_planes)
        return {"observation": planes, "action_mask": mask}

    def state(self) -> Array:
        """The whole position, which is what `player_0` observes: nothing is hidden."""
        return self._started().observation(0, self._derived_planes)

    def render(self) -> Any:
        return render(self._started(), self.render_mode, self._screen)

    def close(self) -> None:
        self._screen.close()

    def _started(self) -> State:
        if self._position is None:
            raise RuntimeError("call reset() first: no game has begun")
        return self._position

    def _seat_of(self, agent: str) -> int:
        try:
            return self._seats[agent]
        except KeyError:
            raise _NoSuchAgentError(
                f"there is no agent {quote(agent)}; the agents are {', '.join(self._seats)}"
            ) from None

    def _publish_quiet_move(self, mover: int) -> None:
        """Bring PettingZoo's attributes up to date, after a move that paid nobody."""
        self.agent_selection = self.possible_agents[mover]
        self.rewards = dict.fromkeys(self._seats, 0.0)
        self.infos = infos = {}
        for agent, points in self._points.items():
            infos[agent] = {"winner": 0, "score": points, "forfeit": 0}

    def _publish_everything(self, position: State) -> None:
        self._points = dict(zip(self._seats, position.scores(), strict=True))
        self._publish_quiet_move(position.current_player)
        returns = position.returns()
        for agent, seat in self._seats.items():
            self.rewards[agent] = reward = returns[seat] - self._returns[seat]
            self._cumulative_rewards[agent] += reward
        self._returns = returns
        if position.is_over:
            self._is_over = True
            self.terminations = dict.fromkeys(self._seats, True)
            for seat in position.winners():
                self.infos[self.possible_agents[seat]]["winner"] = 1
            self.infos[self.agent_selection]["forfeit"] = int(position.forfeiter is not None)

    def _begin_turn(self) -> None:
        if self.render_mode == "human":
            self.render()
        self._referee.start_clock()

    def _retire(self, action: Any) -> None:
        if not self.agents:
            raise IllegalMoveError("the game is over and every agent has left: call reset()")
        if action is not None:
            raise IllegalMoveError(f"the game is over, so the action is None, not {quote(action)}")
        self._was_dead_step(None)
