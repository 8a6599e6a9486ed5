"""The `lines` network's gradient as compiled code, on as many cores as there are workers.

Each position's rounds are run again and then undone, all within one core's cache. A name with `d_`
is the loss's gradient with respect to that thing.
"""

import functools
import threading
from typing import NamedTuple

import numpy as np

from osotrio.agents.networks.lines.forward import (
    CompiledLines,
    Work,
    add_at,
    add_scaled,
    add_to_ends,
    affine,
    clear,
    flattened,
    load_at,
    relu,
    run_rounds,
    sum_ends,
    sum_scale,
)
from osotrio.agents.networks.lines.graph import LIVE_LINES, NO_ROW, ROWS, Graph, build_graph
from osotrio.agents.networks.lines.weights import Layout, Weights
from osotrio.envs.compiler import inlined, kernel, long_entry_point, unchecked
from osotrio.envs.compiler.simd import (
    LANES,
    add,
    aligned_zeros,
    load,
    multiply,
    splat,
    store,
    where_positive,
)
from osotrio.envs.core.lines import Lines
from osotrio.util import Array
from osotrio.util.threads import pieces, spread

_POSITIONS_A_PIECE = 16
_MOST_PIECES = 32
_MOST_SUMS = 2**26  # Numbers, in the sums of all the pieces.


class _Transposed(NamedTuple):
    summarize: Array
    send: Array
    broadcast: Array
    update: Array
    value_hidden: Array


class _Scratch(threading.local):
    def __init__(self, layout: Layout) -> None:
        work, d_work = (Work.allocate(layout, keeps_rounds) for keeps_rounds in (True, False))
        sums = aligned_zeros(layout.size)
        self.arrays = Graph.allocate(layout.lines), work, d_work, layout.views(sums), sums


_scratch_for = functools.lru_cache(8)(_Scratch)


def gradients(
    network: CompiledLines, planes: Array, d_logits: Array, d_values: Array
) -> list[Array]:
    """For each weight, given those of the unsquashed outputs.

    Rounding depends on the order of a sum. So the pieces follow from the batch, not from the
    workers, and are added in their own order.
    """
    layout, weights = network.layout, network.weights
    flat = flattened(planes)
    d_logits, d_values = (np.ascontiguousarray(each, np.float32) for each in (d_logits, d_values))
    transposed = _Transposed(*(getattr(weights, name).mT.copy() for name in _Transposed._fields))

    def sum_over(part: slice) -> Array:
        own, total = _scratch_for(layout), np.empty(layout.size, np.float32)
        arrays = layout.lines, weights, transposed, *own.arrays, total
        _write_gradients(*arrays, flat, d_logits, d_values, part.start, part.stop)
        return total

    count = min(len(planes) // _POSITIONS_A_PIECE, _MOST_PIECES, _MOST_SUMS // layout.size)
    total, *others = spread(sum_over, pieces(len(planes), count))
    with np.errstate(all="ignore"):  # The trainer notices a network that has diverged.
        for other in others:
            total += other
    return layout.unpadded(total)


def warm_up(network: CompiledLines) -> None:
    """Compile now, so that no run's clock pays for it."""
    gradients(network, *np.zeros((3, 0, 1)))


@unchecked
@long_entry_point
def _write_gradients(
    lines: Lines,
    weights: Weights,
    transposed: _Transposed,
    graph: Graph,
    work: Work,
    d_work: Work,
    d_weights: Weights,
    sums: Array,
    total: Array,
    planes: Array,
    d_logits: Array,
    d_values: Array,
    first: int,
    last: int,
) -> None:
    """`d_weights` are views of `sums`, which is all zeros before and after."""
    for position in range(first, last):
        build_graph(lines, planes[position], graph)
        run_rounds(weights, graph, work)
        _undo_policy(weights, d_weights, graph, work.nodes[-1], d_work.nodes[0], d_logits[position])
        _undo_value(weights, d_weights, work.news[0], d_work.news, d_values[position])
        _undo_rounds(weights, transposed, d_weights, graph, work, d_work)
    for index in range(len(sums)):
        total[index], sums[index] = sums[index], 0


@kernel
def _undo_policy(
    weights: Weights,
    d_weights: Weights,
    graph: Graph,
    nodes: Array,
    d_nodes: Array,
    d_logits: Array,
) -> None:
    clear(d_nodes, graph.counts[ROWS], 0)
    for action in range(len(d_logits)):
        row, place = graph.sources[action, 0], graph.sources[action, 1]
        if row != NO_ROW:
            head, d_head = weights.policy[place], d_weights.policy[place]
            _undo_dot(nodes[row], head, d_logits[action], d_head, d_nodes[row])


@kernel
def _undo_value(
    weights: Weights, d_weights: Weights, hidden: Array, d_hidden: Array, d_values: Array
) -> None:
    clear(d_hidden, 1, 0)
    for place in range(len(d_values)):
        d_weights.value_bias[place] += d_values[place]
        head, d_head = weights.value[place], d_weights.value[place]
        _undo_dot(hidden, head, d_values[place], d_head, d_hidden[0])


@kernel
def _undo_rounds(
    weights: Weights,
    transposed: _Transposed,
    d_weights: Weights,
    graph: Graph,
    work: Work,
    d_work: Work,
) -> None:
    d_nodes, d_changes, d_sent = d_work.nodes[0], d_work.changes[0], d_work.sent[0]
    d_news, d_boards, rows, layers = (
        d_work.news,
        d_work.boards,
        graph.counts[ROWS],
        len(weights.send),
    )
    width, summary, d_summary = d_news.shape[1], work.boards[-1], d_boards[-1]
    clear(d_summary, 1, 0)
    _add_row(d_news, d_weights.value_hidden_bias)
    _undo_affine(summary, transposed.value_hidden, d_news, 1, d_weights.value_hidden, d_summary)
    for layer in range(layers, -1, -1):
        nodes, summary, d_summary = work.nodes[layer], work.boards[layer + 1], d_boards[layer + 1]
        if layer < layers:
            _add_row(d_news, d_weights.node_bias[layer])
            weight, d_weight = transposed.broadcast[layer], d_weights.broadcast[layer]
            _undo_affine(summary, weight, d_news, 1, d_weight, d_summary)
            clear(d_nodes, rows, width)
            weight, d_weight = transposed.update[layer], d_weights.update[layer]
            _undo_affine(nodes, weight, d_changes, rows, d_weight, d_nodes)
            biases, d_biases = weights.line_bias[layer], d_weights.line_bias[layer]
            _undo_answer(graph, biases, work.sent[layer], d_nodes, d_biases, d_sent)
            _undo_affine(
                nodes, transposed.send[layer], d_sent, rows, d_weights.send[layer], d_nodes
            )
        for column in range(0, width, LANES):
            is_on = load(summary[0], column)
            store(d_news[0], column, where_positive(is_on, load(d_summary[0], column)))
        _add_row(d_news, d_weights.summary_bias[layer])
        board, d_board = work.boards[layer], d_boards[layer]
        clear(d_board, 1, 0)
        weight, d_weight = transposed.summarize[layer], d_weights.summarize[layer]
        _undo_affine(board, weight, d_news, 1, d_weight, d_board)
        _undo_peaks(nodes, rows, load(board[0], 2 * width), load(d_board[0], 2 * width), d_nodes)
        _undo_addition(work.changes[layer], rows, d_board[0], d_nodes, d_changes, d_news[0])
    _add_row(d_news, d_weights.stem_bias)
    affine(graph.features.T, d_changes[:rows], d_weights.stem, d_weights.stem, len(weights.stem))


@inlined
def _undo_affine(
    inputs: Array, transposed: Array, d_outputs: Array, rows: int, d_weight: Array, d_inputs: Array
) -> None:
    affine(inputs.T, d_outputs[:rows], d_weight, d_weight, len(d_weight))
    affine(d_outputs, transposed, d_inputs, d_inputs, rows)


@kernel
def _undo_answer(
    graph: Graph, biases: Array, sent: Array, d_nodes: Array, d_biases: Array, d_sent: Array
) -> None:
    message, width = biases.shape[1], d_nodes.shape[1] - sent.shape[1]
    clear(d_sent, graph.counts[ROWS], 0)
    for line in range(graph.counts[LIVE_LINES]):
        for column in range(0, message, LANES):
            bias = load_at(biases, graph.kinds[line], column)
            d_total = where_positive(
                sum_ends(graph, line, sent, column, message, bias),
                sum_ends(graph, line, d_nodes, width + column, message, splat(0)),
            )
            add_at(d_biases[graph.kinds[line]], column, d_total)
            add_to_ends(graph, line, d_sent, column, message, d_total)


@inlined
def _undo_peaks(nodes: Array, rows: int, peaks: Array, d_peaks: Array, d_nodes: Array) -> None:
    """In each lane, the first row that reaches the peak takes its gradient."""
    for row in range(rows):
        left = where_positive(add_scaled(peaks, load(nodes[row], 0), -1.0), d_peaks)
        add_at(d_nodes[row], 0, add_scaled(d_peaks, left, -1.0))
        d_peaks = left


@kernel
def _undo_addition(
    changes: Array, rows: int, d_board: Array, d_nodes: Array, d_changes: Array, d_bias: Array
) -> None:
    """Undo the nodes' sums, and the addition of their changes."""
    width = changes.shape[1]
    for column in range(0, width, LANES):
        total, d_sum = splat(0), multiply(load(d_board, width + column), splat(sum_scale(rows)))
        for row in range(rows):
            add_at(d_nodes[row], column, d_sum)
            d_change = where_positive(load(changes[row], column), load(d_nodes[row], column))
            store(d_changes[row], column, d_change)
            total = add(total, d_change)
        store(d_bias, column, total)


@inlined
def _undo_dot(inputs: Array, head: Array, d_output: float, d_head: Array, d_inputs: Array) -> None:
    for column in range(0, len(head), LANES):
        vector, factor = load(inputs, column), splat(d_output)
        add_at(d_head, column, multiply(relu(vector), factor))
        add_at(d_inputs, column, where_positive(vector, multiply(load(head, column), factor)))


@inlined
def _add_row(row: Array, target: Array) -> None:
    for column in range(0, row.shape[1], LANES):
        add_at(target[0], column, load(row[0], column))
