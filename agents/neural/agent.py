"""An agent that plays its network's most likely move, without search."""

import numpy as np

from osotrio.agents.agent import BatchAgent
from osotrio.agents.neural.model import Analysis, Model
from osotrio.envs import State
from osotrio.envs.core.header import Array


class PolicyAgent(BatchAgent):
    deterministic = True

    def __init__(self, model: Model, name: str) -> None:
        super().__init__(model.game, name)
        self.model = model
        self.choose(model.game.new_state())  # Compile now, not on the first move's clock.

    def choose_rows(self, states: Array, draws: Array) -> Array:
        return np.asarray(self.model.judge(states)[0].argmax(1))

    def analyze(self, state: State) -> Analysis:
        self.check_states([state])
        policy, values = (rows[0] for rows in self.model.judge(state.array[None]))
        return Analysis(int(policy.argmax()), policy, values)
