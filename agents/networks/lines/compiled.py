"""The `lines` network as compiled code, from planes to logits and values with no call to torch.

It reads the module's own memory, so it follows training. Each position is worked out alone, so its
outputs do not depend on the batch.
"""

import math
from typing import NamedTuple

import numpy as np
import torch

from osotrio.agents.networks.architecture import Architecture
from osotrio.agents.networks.finite import not_finite
from osotrio.agents.networks.lines.graph import NO_ROW, Graph, add_position
from osotrio.agents.networks.lines.module import LinesNet
from osotrio.agents.search.guided.search import Evaluator
from osotrio.envs.compiler import inlined, kernel, long_entry_point, unchecked
from osotrio.envs.compiler.simd import LANES, add, load, maximum, multiply, splat, store, sum_lanes
from osotrio.envs.core.lines import Lines
from osotrio.util import Array

_TILE = 6  # Rows of a product at a time. With AVX2 their sums take 12 of the 16 registers.


class _Weights(NamedTuple):
    stem: Array
    stem_bias: Array
    summarize: Array
    summary_bias: Array
    send: Array
    line_bias: Array
    broadcast: Array
    node_bias: Array
    update: Array
    policy: Array
    value_hidden: Array
    value_hidden_bias: Array
    value: Array
    value_bias: Array


class _Work(NamedTuple):
    nodes: Array
    """By row: its channels, then what it has heard from its lines."""
    board: Array
    """Its first row has the summary, then the nodes' sums and peaks."""
    products: Array
    news: Array
    zeros: Array


def compiled_forward(architecture: Architecture, network: object) -> Evaluator | None:
    """For one thread at a time. Values, if there is one a seat, are squashed.

    None but for a `lines` network whose width fills whole SIMD vectors, and whose weights are
    still as it made them, since the code checks neither their type nor their layout.
    """
    if type(network) is not LinesNet or len(network.stem_bias) % LANES:
        return None
    tensors = [getattr(network, name).detach() for name in _Weights._fields]
    if not all(
        (each.shape, each.dtype) == (network.shapes[name], torch.float32)
        and each.is_cpu
        and each.is_contiguous()
        for name, each in zip(_Weights._fields, tensors, strict=True)
    ):
        return None
    lines, squashes = network.lines, architecture.draw_value is not None
    weights = _Weights(*(each.numpy() for each in tensors))
    rows, (_, depth, width) = len(lines.is_free), weights.update.shape
    work = _Work(
        nodes=np.empty((rows, depth), np.float32),
        board=np.empty((1, weights.summarize.shape[1]), np.float32),
        products=np.empty((rows, depth), np.float32),
        news=np.empty((1, width), np.float32),
        zeros=np.zeros(depth, np.float32),
    )
    parts = lines, weights, Graph.allocate(lines, 1), work, squashes

    def forward(planes: Array, masks: Array) -> tuple[Array, Array]:
        logits = np.empty((len(planes), lines.actions.size), np.float32)
        values = np.empty((len(planes), len(weights.value)), np.float32)
        rows = np.ascontiguousarray(planes, np.int8).reshape(-1, math.prod(planes.shape[1:]))
        if not _evaluate_unchecked(*parts, rows, logits, values):
            raise not_finite("outputs")
        return logits, values

    return forward


@long_entry_point
def _evaluate(
    lines: Lines,
    weights: _Weights,
    graph: Graph,
    work: _Work,
    squashes: bool,
    planes: Array,
    logits: Array,
    values: Array,
) -> bool:
    """False if an output is not finite."""
    total = 0.0
    for position in range(len(planes)):
        add_position(lines, planes[position], graph, 0)
        _forward(weights, graph, work, lines.num_roles)
        _read_out(weights, graph, work, logits[position], values[position])
        for logit in logits[position]:
            total += logit
        for place in range(values.shape[1]):
            total += values[position, place]
            if squashes:
                values[position, place] = math.tanh(values[position, place])
    return math.isfinite(total)


_evaluate_unchecked = unchecked(_evaluate)


@kernel
def _forward(weights: _Weights, graph: Graph, work: _Work, num_roles: int) -> None:
    """Leave the last round's nodes and summary in `work`."""
    nodes, board, products, news = work.nodes, work.board, work.products, work.news
    rows, width, layers = graph.row_starts[1], news.shape[1], len(weights.send)
    nodes[:rows] = 0
    board[:] = 0
    _affine(graph.features, weights.stem, weights.stem_bias, products, rows)
    for layer in range(layers + 1):
        _add_and_pool(products, nodes, rows, width, graph.scales[0], board[0])
        _affine(board, weights.summarize[layer], weights.summary_bias[layer], news, 1)
        for column in range(0, width, LANES):
            store(board[0], column, _relu(load(news[0], column)))
        if layer < layers:
            _affine(nodes, weights.send[layer], work.zeros, products, rows)
            _answer(graph, weights.line_bias[layer], products, nodes, width, num_roles)
            _affine(board, weights.broadcast[layer], weights.node_bias[layer], news, 1)
            _affine(nodes, weights.update[layer], news[0], products, rows)


@kernel
def _affine(inputs: Array, weight: Array, bias: Array, outputs: Array, rows: int) -> None:
    """`inputs @ weight + bias` for the first rows and columns. A short tile repeats a row."""
    last = rows - 1
    for column in range(0, weight.shape[1], LANES):
        for row in range(0, rows, _TILE):
            r1, r2, r3 = min(row + 1, last), min(row + 2, last), min(row + 3, last)
            r4, r5 = min(row + 4, last), min(row + 5, last)
            x0, x1, x2, x3, x4, x5 = (
                inputs[row],
                inputs[r1],
                inputs[r2],
                inputs[r3],
                inputs[r4],
                inputs[r5],
            )
            y0 = y1 = y2 = y3 = y4 = y5 = load(bias, column)
            for inner in range(len(weight)):
                w = load(weight[inner], column)
                y0, y1 = _add_scaled(y0, w, x0[inner]), _add_scaled(y1, w, x1[inner])
                y2, y3 = _add_scaled(y2, w, x2[inner]), _add_scaled(y3, w, x3[inner])
                y4, y5 = _add_scaled(y4, w, x4[inner]), _add_scaled(y5, w, x5[inner])
            for each, y in ((row, y0), (r1, y1), (r2, y2), (r3, y3), (r4, y4), (r5, y5)):
                store(outputs[each], column, y)


@kernel
def _add_and_pool(
    changes: Array, nodes: Array, rows: int, width: int, scale: float, board: Array
) -> None:
    """Add the rectified changes to the nodes, and write their sums and peaks after the summary."""
    for column in range(0, width, LANES):
        total = peak = splat(0)
        for row in range(rows):
            node = add(load(nodes[row], column), _relu(load(changes[row], column)))
            store(nodes[row], column, node)
            total, peak = add(total, node), maximum(peak, node)
        store(board, width + column, multiply(total, splat(scale)))
        if column == 0:
            store(board, 2 * width, peak)


@kernel
def _answer(
    graph: Graph, biases: Array, sent: Array, nodes: Array, width: int, num_roles: int
) -> None:
    """Pass messages to the live lines, and write the sums of their answers after the channels."""
    message = biases.shape[1]
    for row in range(graph.row_starts[1]):
        for column in range(width, nodes.shape[1], LANES):
            store(nodes[row], column, splat(0))
    for line in range(graph.line_starts[1]):
        ends = graph.ends[graph.end_starts[line] : graph.end_starts[line + 1]]
        for column in range(0, message, LANES):
            total = load(biases[graph.kinds[line]], column)
            for end in ends:
                row, role = _split(end, num_roles)
                total = add(total, load(sent[row], role * message + column))
            for end in ends:
                row, role = _split(end, num_roles)
                at = width + role * message + column
                store(nodes[row], at, add(load(nodes[row], at), _relu(total)))


@kernel
def _read_out(weights: _Weights, graph: Graph, work: _Work, logits: Array, values: Array) -> None:
    for action in range(len(logits)):
        source, logits[action] = graph.sources[0, action], graph.offsets[0, action]
        if source != NO_ROW:
            row, place = _split(source, len(weights.policy))
            logits[action] += _rectified_dot(work.nodes[row], weights.policy[place])
    _affine(work.board, weights.value_hidden, weights.value_hidden_bias, work.news, 1)
    for place in range(len(values)):
        values[place] = weights.value_bias[place] + _rectified_dot(
            work.news[0], weights.value[place]
        )


@inlined
def _rectified_dot(inputs: Array, weight: Array) -> float:
    total = splat(0)
    for column in range(0, len(weight), LANES):
        total = add(total, multiply(_relu(load(inputs, column)), load(weight, column)))
    return sum_lanes(total)


@inlined
def _split(number: int, divisor: int) -> tuple[int, int]:
    """`divmod`, without its care for negative numbers."""
    quotient = int(np.uint32(number) // np.uint32(divisor))
    return quotient, number - quotient * divisor


@inlined
def _add_scaled(total: Array, vector: Array, factor: float) -> Array:
    return add(total, multiply(vector, splat(factor)))


@inlined
def _relu(vector: Array) -> Array:
    return maximum(vector, splat(0))
