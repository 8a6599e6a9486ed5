"""AlphaZero in one file: python examples/selfplay_alphazero.py [STEPS] [GAME]

Copy it, and change the algorithm. The lines marked "Idea" show where one goes: they add a head that
predicts the final margin in points, as KataGo does (Wu, 2019). Otrio has no points, so there the
margin is always 0. Values are one a seat, so extra turns and more seats need no special case.
"""

import collections
import math
import sys
from typing import Any, NamedTuple

import numpy as np
import torch
from torch import Tensor, nn

from osotrio.agents import Search, evaluate, make_agent
from osotrio.envs import BatchEnv, State

ALGORITHM: Any = "gumbel"  # Or "puct".
SIMULATIONS = 24
NUM_GAMES = 128
BUFFER_SIZE = 8_000  # Small, since old targets hold the network back.
BATCH_SIZE = 256
GRADIENT_STEPS = 2  # After each move in all the games.
LEARNING_RATE = 5e-3
MARGIN_WEIGHT = 0.1  # Idea.
WIDTH = 32


class Net(nn.Module):
    """Reads each cell alone, and then twice in the light of the whole board."""

    def __init__(self, input_shape: tuple[int, ...], num_actions: int, num_values: int) -> None:
        super().__init__()
        rows, columns, planes = input_shape
        self.num_actions = num_actions
        self.stem = nn.Linear(planes, WIDTH)
        self.local = nn.ModuleList(nn.Linear(WIDTH, WIDTH) for _ in range(2))
        self.broadcast = nn.ModuleList(nn.Linear(2 * WIDTH, WIDTH) for _ in range(2))
        self.summary = nn.Sequential(nn.Linear(2 * WIDTH, 2 * WIDTH), nn.ReLU())
        self.policy = nn.Linear(WIDTH, math.ceil(num_actions / (rows * columns)))
        self.value = nn.Linear(2 * WIDTH, num_values)
        self.margin = nn.Linear(2 * WIDTH, 1)  # Idea.

    def heads(self, planes: Tensor) -> tuple[Tensor, Tensor, Tensor]:
        """Logits, an unsquashed value for each seat from the mover on, and the mover's margin."""
        cells = self.stem(planes.flatten(1, 2)).relu()
        for local, broadcast in zip(self.local, self.broadcast, strict=True):
            cells = cells + (local(cells) + broadcast(pooled(cells))[:, None]).relu()
        logits = self.policy(cells).mT.flatten(1)  # Actions go by letter or size, then by cell.
        summary = self.summary(pooled(cells))
        return logits[:, : self.num_actions], self.value(summary), self.margin(summary)[:, 0]

    def forward(self, planes: Tensor) -> tuple[Tensor, Tensor]:
        """The two outputs that make it an agent."""
        return self.heads(planes)[:2]

    @torch.no_grad()
    def evaluate(self, observations: Any, masks: Any) -> tuple[Any, Any]:
        """For `Search`, which takes NumPy arrays and masks the logits itself."""
        logits, values = self(torch.from_numpy(observations).float())
        return logits.numpy(), values.tanh().numpy()


def pooled(cells: Tensor) -> Tensor:
    return torch.cat([cells.mean(dim=1), cells.amax(dim=1)], dim=1)


class Example(NamedTuple):
    """A position with its targets, or a minibatch of them."""

    planes: Any
    mask: Any
    policy: Any
    results: Any
    margin: Any  # Idea.


def examples_from(history: list[Any], end: State) -> list[Example]:
    """A finished game's positions. Their targets go by the mover, so no sign is ever flipped."""
    results, points = np.clip(end.returns(), -1, 1), end.scores()
    return [
        Example(planes, mask, policy, np.roll(results, -mover), 2 * points[mover] - sum(points))
        for planes, mask, policy, mover in history
    ]


def loss_of(net: Net, examples: list[Example]) -> Tensor:
    columns = map(np.stack, zip(*examples, strict=True))
    batch = Example(*(torch.from_numpy(column).float() for column in columns))
    logits, values, margins = net.heads(batch.planes)
    legal_logits = logits.masked_fill(batch.mask == 0, -1e9)
    policy_loss = nn.functional.cross_entropy(legal_logits, batch.policy)
    value_loss = nn.functional.mse_loss(values.tanh(), batch.results)
    margin_loss = nn.functional.huber_loss(margins, batch.margin)  # Idea.
    return policy_loss + value_loss + MARGIN_WEIGHT * margin_loss


def train(steps: int, game: str, seed: int = 0) -> Net:
    torch.manual_seed(seed)
    rng = np.random.default_rng(seed)
    batch = BatchEnv(game, NUM_GAMES, derived_planes=True)
    search = Search(game, SIMULATIONS, ALGORITHM, planes="both", seed=seed)
    step = batch.reset(seed=seed)
    net = Net(step.observation.shape[1:], batch.game.num_actions, batch.game.num_players)
    optimizer = torch.optim.AdamW(net.parameters())
    histories: list[list[Any]] = [[] for _ in range(NUM_GAMES)]
    buffer = collections.deque[Example](maxlen=BUFFER_SIZE)

    for played in range(0, steps, NUM_GAMES):
        found = search.run(batch, net.evaluate, explore=True)
        seen = step.observation, step.action_mask, found.policies, step.current_player
        for history, *position in zip(histories, *seen, strict=True):
            history.append(position)
        step = batch.step(found.actions)
        for row in np.flatnonzero(step.done).tolist():
            buffer.extend(examples_from(histories[row], batch.final_state(row)))
            histories[row].clear()

        optimizer.param_groups[0]["lr"] = LEARNING_RATE * (1 - played / steps)
        for _ in range(GRADIENT_STEPS if len(buffer) >= BATCH_SIZE else 0):
            rows = rng.integers(len(buffer), size=BATCH_SIZE)
            optimizer.zero_grad()
            torch.autograd.backward(loss_of(net, [buffer[row] for row in rows]))
            optimizer.step()
    return net


if __name__ == "__main__":
    torch.set_num_threads(1)  # A second would only wait, at this size.
    spec = sys.argv[2] if sys.argv[2:] else "oso:rows=5,cols=5"
    trained = train(int(sys.argv[1]) if sys.argv[1:] else 200_000, spec)
    for simulations in (0, 64):
        agent = make_agent(trained, spec, derived_planes=True, simulations=simulations)
        print(evaluate(agent, "greedy", games=400))
