"""The `lines` network as compiled code, from planes to logits and values with no call to torch.

Each position is worked out alone, so its outputs do not depend on the batch.
"""

import dataclasses
import functools
import math
import threading
from typing import NamedTuple

import numpy as np

from osotrio.agents.networks.finite import not_finite
from osotrio.agents.networks.lines.graph import (
    FULL_SUM,
    LIVE_LINES,
    NO_ROW,
    ROWS,
    SUM_SCALE,
    Graph,
    build_graph,
)
from osotrio.agents.networks.lines.weights import Layout, Weights
from osotrio.envs.compiler import inlined, kernel, long_entry_point, unchecked
from osotrio.envs.compiler.simd import (
    HAS_AVX512,
    LANES,
    add,
    aligned_zeros,
    load,
    maximum,
    multiply,
    splat,
    store,
    sum_lanes,
)
from osotrio.envs.core.lines import Lines
from osotrio.util import Array
from osotrio.util.threads import shares, spread

_TILE = 6  # Rows of a product at a time. With AVX2 their sums take 12 of the 16 registers.
_TILE_VECTORS = 2 if HAS_AVX512 else 1  # Its width. The results are the same.
_LEAST_SHARE = 16  # Fewer positions take no longer than waking a thread.

_Pair = tuple[Array, Array]


class Work(NamedTuple):
    """What a position's rounds compute. The first three keep every round, or only the latest."""

    nodes: Array
    """By round and row: its channels, then what it has heard from its lines."""
    changes: Array
    """By round and row: what is rectified and added to its channels."""
    sent: Array
    boards: Array
    """By round: a row with the summary before it, then the nodes' sums and peaks."""
    news: Array
    zeros: Array

    @classmethod
    def allocate(cls, layout: Layout, keeps_rounds: bool) -> "Work":
        (layers, depth, width), rows = layout.padded_shapes["update"], len(layout.lines.is_free)
        rounds = layers + 1 if keeps_rounds else 1
        return cls(
            nodes=aligned_zeros(rounds, rows, depth),
            changes=aligned_zeros(rounds, rows, width),
            sent=aligned_zeros(rounds, rows, depth - width),
            boards=aligned_zeros(layers + 2, 1, 2 * width + LANES),
            news=aligned_zeros(1, width),
            zeros=aligned_zeros(1, depth),
        )


class _Scratch(threading.local):
    def __init__(self, layout: Layout) -> None:
        self.arrays = Graph.allocate(layout.lines), Work.allocate(layout, keeps_rounds=False)


_scratch_for = functools.lru_cache(32)(_Scratch)


@dataclasses.dataclass(frozen=True)
class CompiledLines:
    """An evaluator with fixed weights, for any number of threads at once."""

    layout: Layout
    weights: Weights
    squashes: bool
    """Whether its values go through tanh."""

    def __call__(self, planes: Array, masks: Array | None = None) -> tuple[Array, Array]:
        logits = np.empty((len(planes), self.layout.lines.actions.size), np.float32)
        values = np.empty((len(planes), len(self.weights.value)), np.float32)
        rows = flattened(planes)

        def evaluate(part: slice) -> bool:
            return _evaluate_unchecked(*self.parts(), rows[part], logits[part], values[part])

        if not all(spread(evaluate, shares(len(rows), _LEAST_SHARE))):
            raise not_finite("outputs")
        return logits, values

    def parts(self) -> tuple[Lines, Weights, Graph, Work, bool]:
        """The first arguments of `evaluate_rows`, for this thread."""
        return self.layout.lines, self.weights, *_scratch_for(self.layout).arrays, self.squashes


def flattened(planes: Array) -> Array:
    return np.ascontiguousarray(planes, np.int8).reshape(-1, math.prod(planes.shape[1:]))


@kernel
def evaluate_rows(
    lines: Lines,
    weights: Weights,
    graph: Graph,
    work: Work,
    squashes: bool,
    planes: Array,
    logits: Array,
    values: Array,
) -> bool:
    """False if an output is not finite."""
    total = 0.0
    for position in range(len(planes)):
        build_graph(lines, planes[position], graph)
        run_rounds(weights, graph, work)
        _read_out(weights, graph, work, logits[position], values[position])
        for action in range(logits.shape[1]):
            total += logits[position, action]
        for place in range(values.shape[1]):
            total += values[position, place]
            if squashes:
                values[position, place] = math.tanh(values[position, place])
    return math.isfinite(total)


_evaluate_unchecked = unchecked(long_entry_point(evaluate_rows))


@kernel
def run_rounds(weights: Weights, graph: Graph, work: Work) -> None:
    """Leave the last nodes in `work`, and the value head's hidden layer in its `news`."""
    news, rows, layers = work.news, graph.counts[ROWS], len(weights.send)
    width, step = news.shape[1], min(len(work.nodes) - 1, 1)
    affine(graph.features, weights.stem, weights.stem_bias, work.changes[0], rows)
    for layer in range(layers + 1):
        nodes, board, after = work.nodes[layer * step], work.boards[layer], work.boards[layer + 1]
        before = work.nodes[(layer - 1) * step] if layer else work.zeros
        _add_and_pool(before, work.changes[layer * step], nodes, rows, board[0])
        affine(board, weights.summarize[layer], weights.summary_bias[layer], news, 1)
        for column in range(0, width, LANES):
            store(after[0], column, relu(load(news[0], column)))
        if layer < layers:
            sent = work.sent[layer * step]
            affine(nodes, weights.send[layer], work.zeros, sent, rows)
            _answer(graph, weights.line_bias[layer], sent, nodes, width)
            affine(after, weights.broadcast[layer], weights.node_bias[layer], news, 1)
            affine(nodes, weights.update[layer], news, work.changes[(layer + 1) * step], rows)
    affine(work.boards[-1], weights.value_hidden, weights.value_hidden_bias, news, 1)


@kernel
def affine(inputs: Array, weight: Array, addend: Array, outputs: Array, rows: int) -> None:
    """`inputs @ weight + addend` for the first rows and columns. A short tile repeats a row.

    The addend is one row for all, or has a row for each, and may then be the outputs themselves.
    """
    last, step, width = rows - 1, min(len(addend) - 1, 1), weight.shape[1]
    for column in range(0, width, _TILE_VECTORS * LANES):
        at = column, min(column + LANES, width - LANES)
        for r0 in range(0, rows, _TILE):
            r1, r2, r3 = min(r0 + 1, last), min(r0 + 2, last), min(r0 + 3, last)
            r4, r5 = min(r0 + 4, last), min(r0 + 5, last)
            x0, x1, x2 = inputs[r0], inputs[r1], inputs[r2]
            x3, x4, x5 = inputs[r3], inputs[r4], inputs[r5]
            y0, y1 = _load_pair(addend, r0 * step, at), _load_pair(addend, r1 * step, at)
            y2, y3 = _load_pair(addend, r2 * step, at), _load_pair(addend, r3 * step, at)
            y4, y5 = _load_pair(addend, r4 * step, at), _load_pair(addend, r5 * step, at)
            for inner in range(len(weight)):
                w = _load_pair(weight, inner, at)
                y0, y1 = _add_pair(y0, w, x0[inner]), _add_pair(y1, w, x1[inner])
                y2, y3 = _add_pair(y2, w, x2[inner]), _add_pair(y3, w, x3[inner])
                y4, y5 = _add_pair(y4, w, x4[inner]), _add_pair(y5, w, x5[inner])
            _store_pair(outputs, r0, at, y0)
            _store_pair(outputs, r1, at, y1)
            _store_pair(outputs, r2, at, y2)
            _store_pair(outputs, r3, at, y3)
            _store_pair(outputs, r4, at, y4)
            _store_pair(outputs, r5, at, y5)


@inlined
def _load_pair(matrix: Array, row: int, columns: tuple[int, int]) -> _Pair:
    return load_at(matrix, row, columns[0]), load_at(matrix, row, columns[1])


@inlined
def _add_pair(totals: _Pair, vectors: _Pair, factor: float) -> _Pair:
    return add_scaled(totals[0], vectors[0], factor), add_scaled(totals[1], vectors[1], factor)


@inlined
def _store_pair(matrix: Array, row: int, columns: tuple[int, int], vectors: _Pair) -> None:
    """Where a tile is one vector wide, nothing uses the second, and so it is never computed."""
    store(matrix[np.uint64(row)], columns[0], vectors[0])
    if _TILE_VECTORS == 2:
        store(matrix[np.uint64(row)], columns[1], vectors[1])


@kernel
def _add_and_pool(before: Array, changes: Array, nodes: Array, rows: int, board: Array) -> None:
    """Add the rectified changes to the nodes, and write their sums and peaks after the summary."""
    width, step = changes.shape[1], min(len(before) - 1, 1)
    for column in range(0, width, LANES):
        total = peak = splat(0)
        for row in range(rows):
            node = add(load_at(before, row * step, column), relu(load(changes[row], column)))
            store(nodes[row], column, node)
            total, peak = add(total, node), maximum(peak, node)
        store(board, width + column, multiply(total, splat(sum_scale(rows))))
        if column == 0:
            store(board, 2 * width, peak)


@kernel
def _answer(graph: Graph, biases: Array, sent: Array, nodes: Array, width: int) -> None:
    """Pass messages to the live lines, and write the sums of their answers after the channels."""
    message = biases.shape[1]
    clear(nodes, graph.counts[ROWS], width)
    for line in range(graph.counts[LIVE_LINES]):
        for column in range(0, message, LANES):
            bias = load_at(biases, graph.kinds[line], column)
            total = sum_ends(graph, line, sent, column, message, bias)
            add_to_ends(graph, line, nodes, width + column, message, relu(total))


@kernel
def _read_out(weights: Weights, graph: Graph, work: Work, logits: Array, values: Array) -> None:
    for action in range(len(logits)):
        row, place = graph.sources[action, 0], graph.sources[action, 1]
        logits[action] = graph.offsets[action]
        if row != NO_ROW:
            logits[action] += _rectified_dot(work.nodes[-1, row], weights.policy[place])
    for place in range(len(values)):
        hidden = work.news[0]
        values[place] = weights.value_bias[place] + _rectified_dot(hidden, weights.value[place])


@inlined
def sum_ends(graph: Graph, line: int, rows: Array, at: int, message: int, total: Array) -> Array:
    """Add a vector from each of a line's ends, which is `at` columns into its role's part."""
    for end in range(graph.end_starts[line], graph.end_starts[line + 1]):
        total = add(total, load(rows[graph.end_rows[end]], graph.end_roles[end] * message + at))
    return total


@inlined
def add_to_ends(graph: Graph, line: int, rows: Array, at: int, message: int, vector: Array) -> None:
    for end in range(graph.end_starts[line], graph.end_starts[line + 1]):
        add_at(rows[graph.end_rows[end]], graph.end_roles[end] * message + at, vector)


@inlined
def clear(matrix: Array, rows: int, first_column: int) -> None:
    for row in range(rows):
        for column in range(first_column, matrix.shape[1], LANES):
            store(matrix[row], column, splat(0))


@inlined
def _rectified_dot(inputs: Array, weight: Array) -> float:
    total = splat(0)
    for column in range(0, len(weight), LANES):
        total = add(total, multiply(relu(load(inputs, column)), load(weight, column)))
    return sum_lanes(total)


@inlined
def sum_scale(rows: int) -> float:
    return SUM_SCALE * FULL_SUM / max(rows, FULL_SUM)


@inlined
def load_at(matrix: Array, row: int, column: int) -> Array:
    return load(matrix[np.uint64(row)], column)


@inlined
def add_at(target: Array, column: int, vector: Array) -> None:
    store(target, column, add(load(target, column), vector))


@inlined
def add_scaled(total: Array, vector: Array, factor: float) -> Array:
    return add(total, multiply(vector, splat(factor)))


@inlined
def relu(vector: Array) -> Array:
    return maximum(vector, splat(0))
