"""Networks from planes `(batch, rows, columns, planes)` to logits and the mover's value.

Actions are numbered `layer * cells + cell`, and any left over (a pass) belong to no cell.
"""

import itertools
import math

import torch
from torch import Tensor, nn

from osotrio.agents.neural.architecture import Architecture
from osotrio.envs import Game, InputError

_MAX_WEIGHTS = 50_000_000
_CELL_WIDTH = 32
_SHORTCUT_GAIN = 4  # Adam moves every weight about as fast, and this path has few.


class Mlp(nn.Module):
    """For small boards. Beside the trunk, each cell's planes have a short path to its logits.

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
        self.policy = _quiet(nn.Linear(widths[-1], game.num_actions))
        self.value = nn.Linear(widths[-1], 1)
        self.shortcut = nn.Sequential(
            nn.Linear(planes, _CELL_WIDTH),
            nn.ReLU(inplace=True),
            _quiet(nn.Linear(_CELL_WIDTH, game.num_actions // (rows * cols))),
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
    """For grids of any size. A linear path from planes to logits learns greedy play early."""

    def __init__(self, game: Game, architecture: Architecture) -> None:
        super().__init__()
        rows, cols, planes = game.encoding_shape
        width, per_cell = architecture.width, game.num_actions // (rows * cols)
        self.num_actions = game.num_actions
        self.trunk = nn.Sequential(nn.Linear(planes, width), nn.ReLU(inplace=True))
        self.trunk.extend(PooledBlock(width) for _ in range(architecture.layers))
        self.policy = _quiet(nn.Linear(width, per_cell))
        self.shortcut = _quiet(nn.Linear(planes, per_cell))
        self.value = nn.Sequential(nn.Linear(width, 2 * width), nn.ReLU(), nn.Linear(2 * width, 1))

    def forward(self, planes: Tensor) -> tuple[Tensor, Tensor]:
        cells = self.trunk(planes)
        logits = self.policy(cells) + _SHORTCUT_GAIN * self.shortcut(planes)
        return _by_action(logits, self.num_actions), self.value(cells.mean((1, 2)))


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
    return (Mlp if architecture.network == "mlp" else ConvNet)(game, architecture)


def _by_action(cell_logits: Tensor, num_actions: int) -> Tensor:
    """`(batch, rows, columns, layers)` to `(batch, actions)`. Left-over actions get logit 0."""
    logits = cell_logits.permute(0, 3, 1, 2).flatten(1)
    return nn.functional.pad(logits, (0, num_actions - logits.shape[1]))


def _quiet(layer: nn.Linear) -> nn.Linear:
    """Start near zero, so that an untrained policy plays at random."""
    nn.init.normal_(layer.weight, std=0.01)
    nn.init.zeros_(layer.bias)
    return layer
