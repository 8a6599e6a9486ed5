"""An agent that plays its network's most likely move, without search."""

from collections.abc import Sequence

import numpy as np

from osotrio.agents.agent import Agent
from osotrio.agents.neural.model import Analysis, Model
from osotrio.envs import State
from osotrio.envs.core.header import Array


class PolicyAgent(Agent):
    deterministic = True

    def __init__(self, model: Model, name: str) -> None:
        super().__init__(model.game, name)
        self.model = model
        self.choose(model.game.new_state())  # Compile now, not on the first move's clock.

    def choose(self, state: State) -> int:
        return self.choose_many([state])[0]

    def choose_many(self, states: Sequence[State]) -> list[int]:
        arrays = np.stack([state.array for state in states])
        return self.choose_rows(arrays, np.zeros(len(states))).tolist()  # type: ignore[no-any-return]

    def choose_rows(self, states: Array, draws: Array) -> Array:
        return np.asarray(self.model.judge(states)[0].argmax(1))

    def analyze(self, state: State) -> Analysis:
        self.check_states([state])
        policy, values = (rows[0] for rows in self.model.judge(state.array[None]))
        return Analysis(int(policy.argmax()), policy, values)
