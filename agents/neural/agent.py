"""An agent that plays its network's most likely move, without search."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np
import torch
from torch import Tensor, nn

from osotrio.agents.agent import Agent
from osotrio.agents.neural.model_file import load_model
from osotrio.envs import Game, State
from osotrio.envs.core.encoding import encode_for_movers
from osotrio.envs.core.header import Array


class PolicyAgent(Agent):
    deterministic = True

    def __init__(self, game: Game, network: nn.Module, name: str) -> None:
        super().__init__(game, name)
        self.network = network
        self.choose(game.new_state())  # Compile now, not on the first move's clock.

    def choose(self, state: State) -> int:
        return self.choose_many([state])[0]

    def choose_many(self, states: Sequence[State]) -> list[int]:
        arrays = np.stack([state.array for state in states])
        masks = np.stack([state.action_mask() for state in states])
        return masked_logits(self.network, self.game, arrays, masks).argmax(1).tolist()


def load_agent(path: Path, game: Game | None) -> PolicyAgent:
    return PolicyAgent(*load_model(path, game), name=str(path))


@torch.no_grad()
def masked_logits(network: nn.Module, game: Game, states: Array, masks: Array) -> Tensor:
    """`(positions, actions)` for each position's mover, with -inf for illegal actions."""
    device = next(network.parameters()).device
    logits: Tensor = network(torch.from_numpy(encode_for_movers(game, states)).to(device).float())[
        0
    ]
    return logits.nan_to_num().masked_fill(torch.from_numpy(masks == 0).to(device), -torch.inf)
