"""TorchRL's PPO in self-play on the AEC environment: python examples/torchrl_ppo.py [STEPS]"""

import sys
from collections.abc import Callable

import numpy as np
import pettingzoo
import torch
from tensordict import TensorDict, TensorDictBase
from tensordict.nn import TensorDictModule
from torch import nn
from torchrl.envs import MarlGroupMapType, PettingZooWrapper
from torchrl.modules import MaskedCategorical, ProbabilisticActor
from torchrl.objectives import ClipPPOLoss

from osotrio.agents import evaluate, make_agent

GAMES_PER_UPDATE = 8
DISCOUNT = 0.8


class PerCell(nn.Linear):
    """One logit for each ring size in a cell, from that cell's planes."""

    def forward(self, planes: torch.Tensor) -> torch.Tensor:
        return super().forward(planes.float()).movedim(-1, -3).flatten(-3)


def own_moves(game: TensorDictBase) -> TensorDictBase:
    """TorchRL steps every agent at each turn. Keep the mover's step, with its seat's result."""
    agents = game["agents"].exclude("info")
    moves_left = torch.arange(len(game)).flip(0)[:, None, None]
    agents["advantage"] = game["next", "agents", "reward"].sum(0) * DISCOUNT**moves_left
    return agents[agents["mask"]]


def train(steps: int) -> Callable[[np.ndarray, np.ndarray], int]:
    torch.manual_seed(0)
    aec = pettingzoo.make("aec", "osotrio/Otrio-v0", derived_planes=True)
    env = PettingZooWrapper(aec, use_mask=True, group_map=MarlGroupMapType.ALL_IN_ONE_GROUP)
    network = PerCell(env.reset()["agents", "observation", "observation"].shape[-1], 3)
    nn.init.zeros_(network.weight)
    actor = ProbabilisticActor(
        TensorDictModule(network, [("observation", "observation")], ["logits"]),
        in_keys={"logits": "logits", "mask": "action_mask"},
        distribution_class=MaskedCategorical,
        return_log_prob=True,
    )
    objective = ClipPPOLoss(actor, None, critic_coeff=None, normalize_advantage=True)
    optimizer = torch.optim.Adam(network.parameters(), lr=0.03)

    def act(turn: TensorDictBase) -> TensorDictBase:
        return turn.update(TensorDict(agents=actor(turn["agents"])))

    while steps > 0:
        with torch.no_grad():
            moves = torch.cat([own_moves(env.rollout(100, act)) for _ in range(GAMES_PER_UPDATE)])
        for _ in range(4):
            losses = objective(moves)
            optimizer.zero_grad()
            (losses["loss_objective"] + losses["loss_entropy"]).backward()
            optimizer.step()
        steps -= len(moves)

    def torchrl_ppo(observation: np.ndarray, mask: np.ndarray) -> int:
        logits = network(torch.from_numpy(observation)).detach().numpy()
        return int(np.where(mask, logits, -np.inf).argmax())

    return torchrl_ppo


if __name__ == "__main__":
    trained = train(int(sys.argv[1]) if sys.argv[1:] else 10_000)
    print(evaluate(make_agent(trained, "otrio", derived_planes=True), "random"))
