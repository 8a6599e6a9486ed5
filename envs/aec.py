"""Any game as a PettingZoo AEC environment with action masks."""

import time
import warnings
from typing import Any, Literal, get_args

import numpy as np
from gymnasium import spaces
from pettingzoo import AECEnv

from osotrio.envs.core.errors import IllegalMoveError, InputError, quote
from osotrio.envs.core.header import Array
from osotrio.envs.core.options import checked
from osotrio.envs.core.referee import Clock, FirstPlayer, Illegal, Referee, Starters
from osotrio.envs.core.registry import make_game
from osotrio.envs.core.state import State

Observation = dict[str, Array]
RenderMode = Literal["ansi", "human"]


class AecEnv(AECEnv[str, Observation, Any]):
    """The rules decide who moves, so an agent may be selected twice running."""

    def __init__(
        self,
        game: str,
        *,
        first_player: FirstPlayer = 0,
        move_seconds: float | None = None,
        illegal: Illegal = "raise",
        clock: Clock = time.monotonic,
        render_mode: RenderMode | None = None,
        **options: Any,
    ) -> None:
        self.game = make_game(game, **options)
        self.render_mode = checked("render_mode", render_mode, RenderMode | None)
        self.metadata = {
            "name": f"{self.game.name}_v0",
            "render_modes": list(get_args(RenderMode)),
            "is_parallelizable": False,
        }
        self._starters = Starters(self.game, first_player)
        self._referee = Referee(move_seconds, illegal, clock)
        if move_seconds is not None:  # Compile now, not on the first move's clock.
            opening = self.game.new_state()
            opening.observation(0)
            opening.action_mask()
        self._seats = {f"player_{seat}": seat for seat in range(self.game.num_players)}
        self._position: State | None = None
        self.possible_agents = list(self._seats)
        self.state_space = self.game.observation_box()
        self.action_spaces = {name: spaces.Discrete(self.game.num_actions) for name in self._seats}
        self.observation_spaces = {name: self._new_observation_space() for name in self._seats}

    @property
    def game_state(self) -> State:
        """A copy of the position."""
        return self._started().clone()

    def observation_space(self, agent: str) -> spaces.Space[Any]:
        return self.observation_spaces[agent]

    def action_space(self, agent: str) -> spaces.Space[Any]:
        return self.action_spaces[agent]

    def reset(self, seed: int | None = None, options: dict[str, Any] | None = None) -> None:
        """A seed fixes who starts and what the action spaces sample. `options` is ignored."""
        self._starters.reseed(seed)
        if seed is not None:
            streams = np.random.SeedSequence(int(seed)).generate_state(len(self._seats))
            for space, stream in zip(self.action_spaces.values(), streams, strict=True):
                space.seed(int(stream))
        self._position = self.game.new_state(self._starters.take())
        self._returns = [0.0] * len(self._seats)
        self.agents = list(self._seats)
        self.truncations = dict.fromkeys(self.agents, False)
        self._cumulative_rewards = dict.fromkeys(self.agents, 0.0)
        self._publish(self._position)

    def step(self, action: Any) -> None:
        position = self._started()
        if position.is_over:
            self._retire(action)
            return
        self._referee.apply(position, action)
        self._cumulative_rewards[self.agent_selection] = 0.0
        self._publish(position)

    def observe(self, agent: str) -> Observation:
        position = self._started()
        seat = self._seats.get(agent)
        if seat is None:
            names = ", ".join(self._seats)
            raise InputError(f"there is no agent {quote(agent)}; the agents are {names}")
        on_turn = seat == position.current_player
        mask = position.action_mask() if on_turn else np.zeros(self.game.num_actions, np.int8)
        return {"observation": position.observation(seat), "action_mask": mask}

    def state(self) -> Array:
        """The whole position, which is what `player_0` observes: nothing is hidden."""
        return self._started().observation(0)

    def render(self) -> str | None:
        """`ansi` returns the board as text. `human` prints it, also after each move."""
        if self.render_mode == "ansi":
            return str(self._started())
        if self.render_mode == "human":
            print(self._started(), end="\n\n")
        else:
            warnings.warn("render() draws nothing without a render_mode", stacklevel=2)
        return None

    def close(self) -> None:
        """There is nothing to release; PettingZoo asks that whatever renders defines this."""

    def _started(self) -> State:
        if self._position is None:
            raise RuntimeError("call reset() first: no game has begun")
        return self._position

    def _publish(self, position: State) -> None:
        """Bring PettingZoo's attributes up to date with the position."""
        returns, scores, over = position.returns(), position.scores(), position.is_over
        winners, forfeiter = (position.winners(), position.forfeiter) if over else ([], None)
        self.rewards, self.infos = {}, {}
        for agent, seat in self._seats.items():
            self.rewards[agent] = returns[seat] - self._returns[seat]
            self._cumulative_rewards[agent] += self.rewards[agent]
            self.infos[agent] = {
                "winner": int(seat in winners),
                "score": scores[seat],
                "forfeit": int(seat == forfeiter),
            }
        self._returns = returns
        self.terminations = dict.fromkeys(self._seats, over)
        self.agent_selection = self.possible_agents[position.current_player]
        if self.render_mode == "human":
            self.render()
        self._referee.start_clock()

    def _retire(self, action: Any) -> None:
        if not self.agents:
            raise IllegalMoveError("the game is over and every agent has left: call reset()")
        if action is not None:
            raise IllegalMoveError(f"the game is over, so the action is None, not {quote(action)}")
        self._was_dead_step(None)

    def _new_observation_space(self) -> spaces.Space[Any]:
        mask = spaces.Box(0, 1, (self.game.num_actions,), np.int8)
        return spaces.Dict({"observation": self.game.observation_box(), "action_mask": mask})
