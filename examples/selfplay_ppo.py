"""Self-play PPO in one file, on BatchEnv: python examples/selfplay_ppo.py [STEPS] [GAME]

One network plays every seat, and every move is a training example. It predicts a return for each
seat, and advantages run along each seat's own rewards. So no sign is ever flipped, and extra turns,
skipped turns and any number of seats need no special case.
"""

import math
import sys
from typing import NamedTuple

import torch
from torch import Tensor, nn

from osotrio.agents import evaluate, make_agent
from osotrio.envs import BatchEnv

NUM_GAMES = 512
ROLLOUT_STEPS = 16
EPOCHS = 2
MINIBATCHES = 16
LEARNING_RATE = 2e-3
GAE_LAMBDA = 0.7
CLIP_RANGE = 0.2
ENTROPY_WEIGHT = 0.02
VALUE_WEIGHT = 0.5
MAX_GRADIENT_NORM = 0.5
OPENING_MOVES = 2  # Random ones, so that the games differ once the policy is sure of itself.


class Net(nn.Module):
    """Gives a logit for each action, and a value for each seat from the mover on."""

    def __init__(self, input_shape: tuple[int, ...], num_actions: int, num_values: int) -> None:
        super().__init__()
        self.trunk = nn.Sequential(
            nn.Flatten(),
            nn.Linear(math.prod(input_shape), 256),
            nn.ReLU(),
            nn.Linear(256, 128),
            nn.ReLU(),
        )
        self.policy, self.value = nn.Linear(128, num_actions), nn.Linear(128, num_values)

    def forward(self, planes: Tensor) -> tuple[Tensor, Tensor]:
        hidden = self.trunk(planes)
        return self.policy(hidden), self.value(hidden)


class Moves(NamedTuple):
    """One row a move. The last two have a column for each seat."""

    planes: Tensor
    masks: Tensor
    movers: Tensor
    actions: Tensor
    log_probs: Tensor
    advantages: Tensor
    returns: Tensor


def predict(net: Net, planes: Tensor, masks: Tensor, movers: Tensor) -> tuple[Tensor, Tensor]:
    """Log probabilities of the actions, and values by absolute seat, as rewards are given."""
    logits, values = net(planes.float())
    policy = logits.masked_fill(masks == 0, -1e8).log_softmax(dim=1)
    seats = values.shape[1]
    return policy, values.gather(1, (torch.arange(seats) - movers[:, None]) % seats)


def advantages_by_seat(rewards: Tensor, values: Tensor, done: Tensor, gae_lambda: float) -> Tensor:
    """Undiscounted GAE over `(steps, games, seats)`. `values` has one step more, to bootstrap."""
    advantages, following = torch.zeros_like(rewards), torch.zeros_like(rewards[0])
    for step in reversed(range(len(rewards))):
        goes_on = ~done[step, :, None]  # After an ending, the next row is another game's.
        surprise = rewards[step] + goes_on * values[step + 1] - values[step]
        advantages[step] = following = surprise + gae_lambda * goes_on * following
    return advantages


@torch.no_grad()
def play(net: Net, batch: BatchEnv, seen: list[Tensor]) -> tuple[Moves, list[Tensor]]:
    """A rollout from `seen`, the games' planes, masks and movers, and what is seen after it."""
    rows = []
    for _ in range(ROLLOUT_STEPS):
        policy, values = predict(net, *seen)
        actions = policy.exp().multinomial(1)
        *after, rewards, done = map(torch.from_numpy, batch.step(actions[:, 0].numpy()))
        rows.append((*seen, actions, policy.gather(1, actions), values, rewards, done))
        seen = after
    *columns, values, rewards, done = (torch.stack(column) for column in zip(*rows, strict=True))
    with_last = torch.cat([values, predict(net, *seen)[1][None]])
    advantages = advantages_by_seat(rewards, with_last, done, GAE_LAMBDA)
    columns += [advantages, advantages + values]
    return Moves(*(column.flatten(0, 1) for column in columns)), seen


def loss_of(net: Net, moves: Moves) -> Tensor:
    """The policy learns from the mover's advantage, and the values from every seat's return."""
    policy, values = predict(net, moves.planes, moves.masks, moves.movers)
    own = moves.advantages.gather(1, moves.movers[:, None].long())
    own = (own - own.mean()) / (own.std() + 1e-8)
    ratio = (policy.gather(1, moves.actions) - moves.log_probs).exp()
    gain = torch.min(ratio * own, ratio.clamp(1 - CLIP_RANGE, 1 + CLIP_RANGE) * own).mean()
    value_loss = nn.functional.mse_loss(values, moves.returns)
    entropy = -(policy.exp() * policy).sum(dim=1).mean()
    return VALUE_WEIGHT * value_loss - gain - ENTROPY_WEIGHT * entropy


def train(steps: int, game: str = "otrio", seed: int = 0) -> Net:
    torch.manual_seed(seed)
    batch = BatchEnv(game, NUM_GAMES, derived_planes=True, opening_moves=OPENING_MOVES)
    first = batch.reset(seed=seed)
    seen = list(map(torch.from_numpy, (first.observation, first.action_mask, first.current_player)))
    net = Net(first.observation.shape[1:], batch.game.num_actions, batch.game.num_players)
    optimizer = torch.optim.Adam(net.parameters(), eps=1e-5)
    updates = math.ceil(steps / (NUM_GAMES * ROLLOUT_STEPS))
    for update in range(updates):
        optimizer.param_groups[0]["lr"] = LEARNING_RATE * (1 - update / updates)
        moves, seen = play(net, batch, seen)
        for _ in range(EPOCHS):
            for rows in torch.randperm(len(moves.actions)).chunk(MINIBATCHES):
                optimizer.zero_grad()
                torch.autograd.backward(loss_of(net, Moves(*(column[rows] for column in moves))))
                nn.utils.clip_grad_norm_(net.parameters(), MAX_GRADIENT_NORM)
                optimizer.step()
    return net


if __name__ == "__main__":
    spec = sys.argv[2] if sys.argv[2:] else "otrio:num_players=4"
    trained = train(int(sys.argv[1]) if sys.argv[1:] else 3_000_000, spec)
    for opponent in ("random", "greedy"):
        print(evaluate(make_agent(trained, spec, derived_planes=True), opponent))
