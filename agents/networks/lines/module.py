"""The `lines` network in torch, which trains it."""

import math
from typing import Any, NamedTuple

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn.functional import embedding_bag, pad

from osotrio.agents.networks.lines.graph import build_graph, num_features, num_kinds
from osotrio.agents.networks.modules import Shape
from osotrio.envs.compiler.simd import LANES
from osotrio.envs.core.lines import Lines
from osotrio.util import Array, InputError


class LinesNet(nn.Module):
    """A graph network. No weight belongs to a place, so one model plays any grid.

    In each round every free node sends a message to its live lines, each line answers its nodes,
    and they also hear a summary of the whole board: the sum of all nodes, and for their first
    few channels the maximum. The weights of the rounds are stacked, as `(round, inputs, outputs)`.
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
        self.lines, self.input_shape = lines, tuple(input_shape)
        message = LANES * math.ceil(width / (2 * LANES))
        messages, peaks = lines.num_roles * message, min(LANES, width)
        self.stem = _weight(num_features(lines), width, gain=0.7)
        self.stem_bias = _zeros(width)
        self.summarize = _weight(layers + 1, 2 * width + peaks, width, gain=0.7)
        self.summary_bias = _zeros(layers + 1, width)
        self.send = _weight(layers, width, messages, gain=0.7)
        self.line_bias = _zeros(layers, num_kinds(lines), message)
        self.broadcast = _weight(layers, width, width, gain=0.3)
        self.node_bias = _zeros(layers, width)
        self.update = _weight(layers, width + messages, width, gain=0.3)
        self.policy = _head(lines.actions.shape[1], width, gain=0.01)
        self.value_hidden = _weight(width, width, gain=1)
        self.value_hidden_bias = _zeros(width)
        self.value = _head(num_values, width, gain=0.1)
        self.value_bias = _zeros(num_values)
        self.shapes = {name: weight.shape for name, weight in self.named_parameters()}

    def forward(self, planes: Tensor) -> tuple[Tensor, Tensor]:
        if planes.shape[1:] != self.input_shape:  # The graph's compiled code checks no bounds.
            raise InputError(
                f"this network reads planes of shape {self.input_shape}, not "
                f"{tuple(planes.shape[1:])}: see its agent's planes"
            )
        graph = build_graph(self.lines, planes.detach().flatten(1).to("cpu", torch.int8).numpy())
        device, rows, roles = planes.device, len(graph.features), self.lines.num_roles
        features, kinds, scales, sources, offsets = (
            torch.from_numpy(array).to(device)
            for array in (graph.features, graph.kinds, graph.scales, graph.sources, graph.offsets)
        )
        to_lines = _Incidence.of(graph.ends, graph.end_starts, rows * roles, device)
        to_board = _Incidence.of(np.arange(rows), graph.row_starts, rows, device)
        kinds = nn.functional.one_hot(kinds, num_kinds(self.lines)).float()

        nodes = torch.addmm(self.stem_bias, features, self.stem).relu_()
        summary = nodes.new_zeros(len(planes), nodes.shape[1])
        stacks = self.send, self.line_bias, self.broadcast, self.node_bias, self.update
        rounds = [*zip(*stacks, strict=True), None]
        for summarize, bias, weights in zip(self.summarize, self.summary_bias, rounds, strict=True):
            sums = to_board.sum(nodes) * scales[:, None]
            peaks = to_board.maximum(nodes[:, :LANES])
            summary = torch.addmm(bias, torch.cat([summary, sums, peaks], 1), summarize).relu_()
            if weights is not None:
                send, line_bias, broadcast, node_bias, update = weights
                sent = (nodes @ send).view(rows * roles, line_bias.shape[1])
                answers = torch.addmm(to_lines.sum(sent), kinds, line_bias).relu_()
                heard = to_lines.transposed().sum(answers).view(rows, send.shape[1])
                news = to_board.transposed().sum(torch.addmm(node_bias, summary, broadcast))
                nodes = nodes + torch.addmm(news, torch.cat([nodes, heard], 1), update).relu_()

        by_row = pad((nodes @ self.policy.T).flatten(), (1, 0))  # NO_ROW gets 0.
        logits = by_row.index_select(0, sources.flatten() + 1).view_as(offsets) + offsets
        hidden = torch.addmm(self.value_hidden_bias, summary, self.value_hidden).relu_()
        return logits, torch.addmm(self.value_bias, hidden, self.value.T)


class _Incidence(NamedTuple):
    """A sparse matrix of ones, in CSR form, and its transpose."""

    columns: Tensor
    starts: Tensor
    transposed_columns: Tensor
    transposed_starts: Tensor

    @classmethod
    def of(cls, columns: Array, starts: Array, width: int, device: torch.device) -> "_Incidence":
        rows = np.arange(len(starts) - 1).repeat(np.diff(starts))
        transposed_starts = np.r_[0, np.bincount(columns, minlength=width).cumsum()]
        arrays = columns, starts[:-1], rows[columns.argsort(kind="stable")], transposed_starts[:-1]
        return cls(*(torch.from_numpy(array).to(device) for array in arrays))

    def transposed(self) -> "_Incidence":
        return _Incidence(*self[2:], *self[:2])

    def sum(self, dense: Tensor) -> Tensor:
        product: Tensor = _SparseProduct.apply(dense, self)  # type: ignore[no-untyped-call]
        return product

    def maximum(self, dense: Tensor) -> Tensor:
        return embedding_bag(self.columns, dense, self.starts, mode="max")


class _SparseProduct(torch.autograd.Function):
    """Its gradient is the product with the transpose, for which torch would sort each time."""

    @staticmethod
    def forward(context: Any, dense: Tensor, matrix: _Incidence) -> Tensor:
        context.matrix = matrix
        return embedding_bag(matrix.columns, dense.detach(), matrix.starts, mode="sum")

    @staticmethod
    def backward(context: Any, gradient: Tensor) -> tuple[Tensor, None]:
        return context.matrix.transposed().sum(gradient.contiguous()), None


def _weight(*shape: int, gain: float) -> nn.Parameter:
    bound = gain * math.sqrt(3 / shape[-2])
    return nn.Parameter(nn.init.uniform_(torch.empty(shape), -bound, bound))


def _head(outputs: int, inputs: int, gain: float) -> nn.Parameter:
    """A row for each output."""
    return nn.Parameter(_weight(inputs, outputs, gain=gain).data.T.contiguous())


def _zeros(*shape: int) -> nn.Parameter:
    return nn.Parameter(torch.zeros(shape))
