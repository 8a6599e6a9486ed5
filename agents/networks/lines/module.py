"""The `lines` network in torch alone, for a GPU and for users. A CPU is quicker without it.

It computes every node and line, and masks those that the sparse graph leaves out. So its shapes
follow from the batch's, and it never waits for a device.
"""

import math
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor, nn

from osotrio.agents.networks.architecture import Architecture
from osotrio.agents.networks.isolation import FirstWeights, torch_defaults
from osotrio.agents.networks.lines.graph import COPY_OFFSET, FULL_SUM, SUM_SCALE, num_kinds
from osotrio.agents.networks.lines.weights import lines_of, shapes_of
from osotrio.agents.networks.modules import Shape
from osotrio.agents.networks.torch_model import load_weights
from osotrio.envs import Game
from osotrio.envs.compiler.simd import LANES
from osotrio.envs.core.lines import Lines
from osotrio.envs.core.observer import planes_box
from osotrio.util import Array, InputError


class _Graph(NamedTuple):
    """By node or by line, and then by position. A mask has one channel, of 0 or 1."""

    features: Tensor
    is_row: Tensor
    is_pass: Tensor
    kinds: Tensor
    """One-hot, and all 0 for a line that is not live."""
    is_live: Tensor


class LinesNet(nn.Module):
    """A graph network. No weight belongs to a place, so one model plays any grid.

    In each round every free node sends a message to its live lines, each line answers its nodes,
    and they also hear a summary of the whole board: the sum of all nodes, and for their first
    few channels the maximum.
    """

    def __init__(
        self,
        input_shape: Shape,
        num_actions: int,
        num_values: int,
        width: int,
        layers: int,
        lines: Lines,
    ) -> None:
        super().__init__()
        self.input_shape, self.board = tuple(input_shape), _Board(lines)
        shapes = shapes_of(lines, width, layers, num_values)
        self.stem = _weight(shapes["stem"], gain=0.7)
        self.stem_bias = _zeros(shapes["stem_bias"])
        self.summarize = _weight(shapes["summarize"], gain=0.7)
        self.summary_bias = _zeros(shapes["summary_bias"])
        self.send = _weight(shapes["send"], gain=0.7)
        self.line_bias = _zeros(shapes["line_bias"])
        self.broadcast = _weight(shapes["broadcast"], gain=0.3)
        self.node_bias = _zeros(shapes["node_bias"])
        self.update = _weight(shapes["update"], gain=0.3)
        self.policy = _head(shapes["policy"], gain=0.01)
        self.value_hidden = _weight(shapes["value_hidden"], gain=1)
        self.value_hidden_bias = _zeros(shapes["value_hidden_bias"])
        self.value = _head(shapes["value"], gain=0.1)
        self.value_bias = _zeros(shapes["value_bias"])

    def forward(self, planes: Tensor) -> tuple[Tensor, Tensor]:
        if planes.shape[1:] != self.input_shape:
            raise InputError(
                f"this network reads planes of shape {self.input_shape}, not "
                f"{tuple(planes.shape[1:])}: see its agent's planes"
            )
        board, graph = self.board, self.board.graph(planes.flatten(1).T.to(self.stem.dtype))
        scale = SUM_SCALE * FULL_SUM / graph.is_row.sum(0).clamp(min=FULL_SUM)
        nodes = (graph.features @ self.stem + self.stem_bias).relu() * graph.is_row
        summary = torch.zeros_like(nodes[0])
        for layer in range(len(self.summarize)):
            pooled = torch.cat([summary, nodes.sum(0) * scale, nodes[..., :LANES].amax(0)], 1)
            summary = torch.addmm(self.summary_bias[layer], pooled, self.summarize[layer]).relu()
            if layer < len(self.send):
                totals = board.to_lines(nodes @ self.send[layer])
                answers = (totals + graph.kinds @ self.line_bias[layer]).relu() * graph.is_live
                inputs = torch.cat([nodes, board.to_nodes(answers)], 2)
                news = torch.addmm(self.node_bias[layer], summary, self.broadcast[layer])
                nodes = nodes + (inputs @ self.update[layer] + news).relu() * graph.is_row
        hidden = torch.addmm(self.value_hidden_bias, summary, self.value_hidden).relu()
        values = torch.addmm(self.value_bias, hidden, self.value.T)
        return board.by_action(graph, nodes @ self.policy.T), values


class _Board(nn.Module):
    """A game's `Lines`, as constants that follow the network to its device."""

    features: Tensor
    is_free: Tensor
    members: Tensor
    is_held: Tensor
    supply: Tensor
    shares_supply: Tensor
    ends: Tensor
    first_kinds: Tensor
    sources: Tensor

    def __init__(self, lines: Lines) -> None:
        super().__init__()
        self.num_roles, self.idle_is_pass = int(lines.num_roles), int(lines.idle_is_pass)
        self.num_kinds, self.length = num_kinds(lines), lines.members.shape[1]
        constants = lines._asdict() | {
            "ends": (lines.members * lines.num_roles + lines.roles).ravel(),
            "first_kinds": lines.roles[:, :1] * self.length - 1,
            "sources": np.argsort(lines.actions, axis=None),
        }
        for name in type(self).__annotations__:
            self.register_buffer(name, torch.tensor(constants[name]), persistent=False)

    def graph(self, planes: Tensor) -> _Graph:
        """For `(flattened planes, positions)`."""
        is_free, is_lacking = planes[self.is_free] != 0, planes[self.is_held] == 0
        supply = torch.where(is_lacking, planes[self.supply] * is_free[self.members], self.length)
        lacking = is_lacking.sum(1)
        needed = torch.where(self.shares_supply[:, None] != 0, lacking, 1)
        is_live = ((lacking > 0) & (supply.amin(1) >= needed))[..., None].to(planes.dtype)
        numbers = torch.arange(self.num_kinds, device=planes.device)
        kinds = ((self.first_kinds + lacking)[..., None] == numbers) * is_live
        counts = self.to_nodes((lacking[..., None] == numbers[: self.length] + 1) * is_live)
        is_idle = is_free & (counts.sum(2) == 0)
        is_pass = is_idle & bool(self.idle_is_pass)
        is_row = is_free & ~(is_pass & (is_pass.cumsum(0) > 1))
        parity = (1 - 2 * (is_idle.sum(0) % 2)).to(planes.dtype).expand_as(is_free)
        features = torch.cat([planes[self.features].mT, counts, parity[..., None]], 2)
        is_row, is_pass = (each[..., None].to(planes.dtype) for each in (is_row, is_pass))
        return _Graph(features, is_row, is_pass, kinds, is_live)

    def to_lines(self, sent: Tensor) -> Tensor:
        """Each line's sum of what its members send in their roles."""
        by_role = torch.unflatten(sent, 2, (self.num_roles, -1)).transpose(1, 2).flatten(0, 1)
        return torch.unflatten(by_role.index_select(0, self.ends), 0, (-1, self.length)).sum(1)

    def to_nodes(self, answers: Tensor) -> Tensor:
        """Each node's sums of its lines' answers, with the roles side by side."""
        by_end = answers[:, None].expand(-1, self.length, -1, -1).flatten(0, 1)
        sums = answers.new_zeros(len(self.is_free) * self.num_roles, *answers.shape[1:])
        by_role = torch.unflatten(sums.index_add(0, self.ends, by_end), 0, (-1, self.num_roles))
        return by_role.transpose(1, 2).flatten(2)

    def by_action(self, graph: _Graph, logits: Tensor) -> Tensor:
        """From the nodes' logits. All passes get the first one's, and all but that an offset."""
        is_first = torch.arange(logits.shape[2], device=logits.device) == 0
        is_first_pass = graph.is_pass * graph.is_row * is_first
        passing = (logits * is_first_pass).sum((0, 2), keepdim=True)
        passing = passing + COPY_OFFSET * (1 - is_first_pass)
        logits = torch.where(graph.is_pass != 0, passing, logits)
        return logits.transpose(0, 1).flatten(1).index_select(1, self.sources)


def module_with(game: Game, architecture: Architecture, weights: dict[str, Array]) -> LinesNet:
    shape = planes_box(game, architecture.planes).shape
    layers, width = weights["node_bias"].shape
    sizes = shape, game.num_actions, architecture.num_values(game), width, layers
    with torch_defaults(), FirstWeights(seed=0):
        module = LinesNet(*sizes, lines_of(game, architecture.planes))
        load_weights(module, weights)
    return module.eval()


def _weight(shape: Shape, gain: float) -> nn.Parameter:
    bound = gain * math.sqrt(3 / shape[-2])
    return nn.Parameter(nn.init.uniform_(torch.empty(shape), -bound, bound))


def _head(shape: Shape, gain: float) -> nn.Parameter:
    return nn.Parameter(_weight(shape[::-1], gain).data.T.contiguous())


def _zeros(shape: Shape) -> nn.Parameter:
    return nn.Parameter(torch.zeros(shape))
