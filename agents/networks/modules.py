"""Our networks, from planes `(batch, rows, columns, planes)` to logits and values.

They are built as a user's is. Actions are numbered `layer * cells + cell`, and one may be left over
(a pass). A game whose actions do not fit its cells in that way gets heads over the whole board.
"""

import itertools
import math

import torch
from torch import Tensor, nn

Shape = tuple[int, ...]

LEAST_LOGIT = -1e6
"""Lower ones, with which a network may mask its own logits, are raised to this."""

_ILLEGAL_LOGIT = -1e8  # Infinity would make losses and entropies NaN.
_CELL_WIDTH = 32
_SHORTCUT_GAIN = 4  # Adam moves every weight about as fast, and this path has few.


class Mlp(nn.Module):
    """An MLP, for small boards. Beside the trunk, each cell has a short path to its logits.

    That path is shared by all cells, so "take the winning slot" is learned once, not nine times.
    """

    def __init__(
        self, input_shape: Shape, num_actions: int, num_values: int, width: int, layers: int
    ) -> None:
        super().__init__()
        *grid, planes = input_shape
        widths = [math.prod(input_shape), width] + [width // 2] * (layers - 1)
        self.trunk = nn.Sequential(nn.Flatten())
        for inputs, outputs in itertools.pairwise(widths):
            self.trunk.extend([nn.Linear(inputs, outputs), nn.ReLU(inplace=True)])
        self.policy = _near_zero(nn.Linear(widths[-1], num_actions))
        self.value = nn.Linear(widths[-1], num_values)
        self.shortcut = nn.Sequential(
            nn.Linear(planes, _CELL_WIDTH),
            nn.ReLU(inplace=True),
            _policy_head(grid, _CELL_WIDTH, num_actions),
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

    def __init__(
        self, input_shape: Shape, num_actions: int, num_values: int, width: int, layers: int
    ) -> None:
        super().__init__()
        *grid, planes = input_shape
        self.num_actions = num_actions
        self.trunk = nn.Sequential(nn.Linear(planes, width), nn.ReLU(inplace=True))
        self.trunk.extend(PooledBlock(width) for _ in range(layers))
        self.policy = _policy_head(grid, width, num_actions)
        self.shortcut = _policy_head(grid, planes, num_actions)
        self.value = nn.Sequential(
            nn.Linear(width, 2 * width),
            nn.ReLU(),
            nn.Linear(2 * width, num_values),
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

    def __init__(
        self, input_shape: Shape, num_actions: int, num_values: int, width: int, layers: int
    ) -> None:
        super().__init__()
        *grid, planes = input_shape
        wide, rounds = 2 * width, range(layers)
        self.num_actions = num_actions
        self.stem = nn.Linear(planes, width)
        self.first_summary = nn.Linear(wide, wide)
        self.local = nn.ModuleList(nn.Linear(width, width, bias=False) for _ in rounds)
        self.broadcast = nn.ModuleList(nn.Linear(wide, width) for _ in rounds)
        self.summaries = nn.ModuleList(nn.Linear(2 * wide, wide) for _ in rounds)
        self.policy = _policy_head(grid, width, num_actions)
        self.shortcut = _policy_head(grid, planes, num_actions)
        self.value = nn.Sequential(nn.Linear(wide, wide), nn.ReLU(), nn.Linear(wide, num_values))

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
    """For masks of 0 and 1. On a CPU, `clamp` and `masked_fill` would take five times as long."""
    raised = nn.functional.threshold(logits, LEAST_LOGIT, LEAST_LOGIT)
    return raised.add(1 - masks.float(), alpha=_ILLEGAL_LOGIT).log_softmax(dim=1)


def _policy_head(grid: list[int], channels: int, num_actions: int) -> nn.Module:
    """From each cell's channels to its logits, or from all the cells' if actions have no cell."""
    per_cell, left_over = divmod(num_actions, math.prod(grid))
    if per_cell and left_over <= 1:
        return _near_zero(nn.Linear(channels, per_cell))
    whole_board = nn.Linear(math.prod(grid) * channels, num_actions)
    return nn.Sequential(nn.Flatten(), _near_zero(whole_board))


def _by_action(logits: Tensor, num_actions: int) -> Tensor:
    """A head's output as `(batch, actions)`. A left-over action gets logit 0."""
    if logits.ndim > 2:
        logits = logits.permute(0, 3, 1, 2).flatten(1)
    return nn.functional.pad(logits, (0, num_actions - logits.shape[1]))


def _near_zero(layer: nn.Linear) -> nn.Linear:
    """Start near zero, so that an untrained policy plays at random."""
    if not layer.weight.is_meta:  # There, `normal_` would spend a second on imports.
        nn.init.normal_(layer.weight, std=0.01)
    nn.init.zeros_(layer.bias)
    return layer
