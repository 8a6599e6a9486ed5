"""Networks from planes `(batch, rows, columns, planes)` to logits and values.

There is the mover's value, or one for each seat from the mover on.

Actions are numbered `layer * cells + cell`, and any left over (a pass) belong to no cell.
"""

import itertools
import math

import torch
from torch import Tensor, nn

from osotrio.agents.networks.architecture import Architecture
from osotrio.envs import Game, InputError

_MAX_WEIGHTS = 50_000_000
_ILLEGAL_LOGIT = -1e8  # Infinity would make losses and entropies NaN.
_CELL_WIDTH = 32
_SHORTCUT_GAIN = 4  # Adam moves every weight about as fast, and this path has few.


class Mlp(nn.Module):
    """An MLP, for small boards. Beside the trunk, each cell has a short path to its logits.

    That path is shared by all cells, so "take the winning slot" is learned once, not nine times.
    """

    def __init__(self, game: Game, architecture: Architecture) -> None:
        super().__init__()
        rows, cols, planes = game.encoding_shape
        narrow = architecture.width // 2
        widths = [rows * cols * planes, architecture.width] + [narrow] * (architecture.layers - 1)
        self.trunk = nn.Sequential(nn.Flatten())
        for inputs, outputs in itertools.pairwise(widths):
            self.trunk.extend([nn.Linear(inputs, outputs), nn.ReLU(inplace=True)])
        self.policy = _near_zero(nn.Linear(widths[-1], game.num_actions))
        self.value = nn.Linear(widths[-1], _num_values(game, architecture))
        self.shortcut = nn.Sequential(
            nn.Linear(planes, _CELL_WIDTH),
            nn.ReLU(inplace=True),
            _near_zero(nn.Linear(_CELL_WIDTH, game.num_actions // (rows * cols))),
        )

    def forward(self, planes: Tensor) -> tuple[Tensor, Tensor]:
        hidden = self.trunk(planes)
        logits = self.policy(hidden) + _by_action(self.shortcut(planes), self.policy.out_features)
        return logits, self.value(hidden)


class PooledBlock(nn.Module):
    """A residual 3×3 convolution in which each cell also hears the average of the whole board."""

    def __init__(self, width: int) -> None:
        super().__init__()
        self.local = nn.Conv2d(width, width, kernel_size=3, padding=1)
        self.pooled = nn.Linear(width, width, bias=False)

    def forward(self, cells: Tensor) -> Tensor:
        local: Tensor = self.local(cells.permute(0, 3, 1, 2)).permute(0, 2, 3, 1)
        return cells + torch.relu_(local + self.pooled(cells.mean((1, 2), keepdim=True)))


class ConvNet(nn.Module):
    """A residual convolutional network. A linear path to the logits learns greedy play early."""

    def __init__(self, game: Game, architecture: Architecture) -> None:
        super().__init__()
        rows, cols, planes = game.encoding_shape
        width, per_cell = architecture.width, game.num_actions // (rows * cols)
        self.num_actions = game.num_actions
        self.trunk = nn.Sequential(nn.Linear(planes, width), nn.ReLU(inplace=True))
        self.trunk.extend(PooledBlock(width) for _ in range(architecture.layers))
        self.policy = _near_zero(nn.Linear(width, per_cell))
        self.shortcut = _near_zero(nn.Linear(planes, per_cell))
        self.value = nn.Sequential(
            nn.Linear(width, 2 * width),
            nn.ReLU(),
            nn.Linear(2 * width, _num_values(game, architecture)),
        )

    def forward(self, planes: Tensor) -> tuple[Tensor, Tensor]:
        cells = self.trunk(planes)
        logits = self.policy(cells) + _SHORTCUT_GAIN * self.shortcut(planes)
        return _by_action(logits, self.num_actions), self.value(cells.mean((1, 2)))


class PoolNet(nn.Module):
    """A global-pooling network for grids of any size, at a fraction of a convolution's cost.

    Each cell is read alone, and then again in the light of a summary of all the cells. The summary
    has their maximum beside their sum, since one square with a certain move can decide a game.
    """

    def __init__(self, game: Game, architecture: Architecture) -> None:
        super().__init__()
        rows, cols, planes = game.encoding_shape
        width, per_cell = architecture.width, game.num_actions // (rows * cols)
        wide, rounds = 2 * width, range(architecture.layers)
        self.num_actions = game.num_actions
        self.stem = nn.Linear(planes, width)
        self.first_summary = nn.Linear(wide, wide)
        self.local = nn.ModuleList(nn.Linear(width, width, bias=False) for _ in rounds)
        self.broadcast = nn.ModuleList(nn.Linear(wide, width) for _ in rounds)
        self.summaries = nn.ModuleList(nn.Linear(2 * wide, wide) for _ in rounds)
        self.policy = _near_zero(nn.Linear(width, per_cell))
        self.shortcut = _near_zero(nn.Linear(planes, per_cell))
        self.value = nn.Sequential(
            nn.Linear(wide, wide), nn.ReLU(), nn.Linear(wide, _num_values(game, architecture))
        )

    def forward(self, planes: Tensor) -> tuple[Tensor, Tensor]:
        cells = torch.relu_(self.stem(planes))
        summary = torch.relu_(self.first_summary(_pooled(cells)))
        for local, broadcast, summarize in zip(
            self.local, self.broadcast, self.summaries, strict=True
        ):
            cells = cells + torch.relu_(local(cells).add_(broadcast(summary)[:, None, None]))
            summary = torch.relu_(summarize(torch.cat([_pooled(cells), summary], dim=1)))
        logits = self.policy(cells) + _SHORTCUT_GAIN * self.shortcut(planes)
        return _by_action(logits, self.num_actions), self.value(summary)


def _pooled(cells: Tensor) -> Tensor:
    listed = cells.flatten(1, 2)
    return torch.cat([listed.sum(1) / math.sqrt(listed.shape[1]), listed.amax(1)], dim=1)


def masked_log_probs(logits: Tensor, masks: Tensor) -> Tensor:
    return logits.masked_fill(masks == 0, _ILLEGAL_LOGIT).log_softmax(dim=1)


def build_network(game: Game, architecture: Architecture) -> nn.Module:
    count = sum(math.prod(shape) for shape in weight_shapes(game, architecture).values())
    if count > _MAX_WEIGHTS:
        raise InputError(
            f"this network would have {count:,} weights, and the limit is {_MAX_WEIGHTS:,}: "
            "lower its width or layers"
        )
    return _construct(game, architecture)


def weight_shapes(game: Game, architecture: Architecture) -> dict[str, tuple[int, ...]]:
    with torch.device("meta"):
        weights = _construct(game, architecture).state_dict()
    return {name: tuple(weight.shape) for name, weight in weights.items()}


def _construct(game: Game, architecture: Architecture) -> nn.Module:
    return {"mlp": Mlp, "conv": ConvNet, "pool": PoolNet}[architecture.network](game, architecture)


def _num_values(game: Game, architecture: Architecture) -> int:
    return 1 if architecture.draw_value is None else game.num_players


def _by_action(cell_logits: Tensor, num_actions: int) -> Tensor:
    """`(batch, rows, columns, layers)` to `(batch, actions)`. Left-over actions get logit 0."""
    logits = cell_logits.permute(0, 3, 1, 2).flatten(1)
    return nn.functional.pad(logits, (0, num_actions - logits.shape[1]))


def _near_zero(layer: nn.Linear) -> nn.Linear:
    """Start near zero, so that an untrained policy plays at random."""
    nn.init.normal_(layer.weight, std=0.01)
    nn.init.zeros_(layer.bias)
    return layer
