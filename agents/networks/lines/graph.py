"""The sparse graph of a position: its free nodes, and the lines that can still be completed."""

from typing import NamedTuple

import numpy as np

from osotrio.envs.compiler import kernel, long_entry_point
from osotrio.envs.core.lines import Lines
from osotrio.util import Array

NO_ROW = -1
COPY_OFFSET = -12.0
"""Added to the logit of every pass but the first, so that they do not split its probability."""

_FULL_SUM = 24  # The summary adds up so many rows, and averages more, so that it suits any grid.
_SUM_SCALE = 0.25


class Graph(NamedTuple):
    """The graphs of several positions, one after another. A *row* is a node that the network reads.

    An *end* is a free member of a live line, as `row * num_roles + role`.
    """

    features: Array
    """By row: the node's own, its lines by role and by how much they lack, and the idle nodes'
    parity."""
    row_starts: Array
    """By position, with one more entry for the end of the last, as is the next."""
    line_starts: Array
    end_starts: Array
    """By live line, with one more entry."""
    ends: Array
    kinds: Array
    """By live line: the role of its first member, and how much it lacks."""
    scales: Array
    """By position: what the sum over its rows is multiplied by."""
    sources: Array
    """By position and action: `row * actions a node + its place there`, or NO_ROW."""
    offsets: Array
    """By position and action: what to add to that logit."""
    rows: Array
    """Spare, one a node."""

    @classmethod
    def allocate(cls, lines: Lines, positions: int) -> "Graph":
        nodes, (count, length) = len(lines.is_free), lines.members.shape
        return cls(
            features=np.empty((positions * nodes, num_features(lines)), np.float32),
            row_starts=np.zeros(positions + 1, np.int64),
            line_starts=np.zeros(positions + 1, np.int64),
            end_starts=np.zeros(positions * count + 1, np.int64),
            ends=np.empty(positions * count * length, np.int64),
            kinds=np.empty(positions * count, np.int64),
            scales=np.empty(positions, np.float32),
            sources=np.empty((positions, lines.actions.size), np.int64),
            offsets=np.empty((positions, lines.actions.size), np.float32),
            rows=np.empty(nodes, np.int64),
        )


def num_kinds(lines: Lines) -> int:
    return int(lines.num_roles * lines.members.shape[1])


def num_features(lines: Lines) -> int:
    return int(lines.features.shape[1] + num_kinds(lines) + 1)


def build_graph(lines: Lines, planes: Array) -> Graph:
    """For int8 `(positions, flattened planes)`. The arrays are cut to what is used."""
    graph = Graph.allocate(lines, len(planes))
    _add_positions(lines, planes, graph)
    count = graph.line_starts[-1]
    return graph._replace(
        features=graph.features[: graph.row_starts[-1]],
        end_starts=graph.end_starts[: count + 1],
        ends=graph.ends[: graph.end_starts[count]],
        kinds=graph.kinds[:count],
    )


@long_entry_point
def _add_positions(lines: Lines, planes: Array, graph: Graph) -> None:
    for position in range(len(planes)):
        add_position(lines, planes[position], graph, position)


@kernel
def add_position(lines: Lines, planes: Array, graph: Graph, position: int) -> None:
    """Write a position's graph after those of the positions before it."""
    _add_lines(lines, planes, graph, position)
    _add_rows(lines, planes, graph, position)
    first_count, length = lines.features.shape[1], lines.members.shape[1]
    for line in range(graph.line_starts[position], graph.line_starts[position + 1]):
        first, last = graph.end_starts[line], graph.end_starts[line + 1]
        for end in range(first, last):
            row, role = graph.rows[graph.ends[end] >> 8], graph.ends[end] & 0xFF
            graph.ends[end] = row * lines.num_roles + role
            graph.features[row, first_count + role * length + last - first - 1] += 1


@kernel
def _add_lines(lines: Lines, planes: Array, graph: Graph, position: int) -> None:
    """List the live lines, with ends as `node << 8 | role`. Mark their nodes in `rows`."""
    count, length = graph.line_starts[position], lines.members.shape[1]
    graph.rows[:] = 0
    for line in range(len(lines.members)):
        lacking, least_supply = 0, length
        for place in range(length):
            is_lacking = planes[np.uint64(lines.is_held[line, place])] == 0
            is_free = planes[np.uint64(lines.is_free[np.uint64(lines.members[line, place])])] != 0
            supply = planes[np.uint64(lines.supply[line, place])] if is_free else 0
            lacking += is_lacking
            least_supply = min(least_supply, supply if is_lacking else length)
        if lacking == 0 or least_supply < (lacking if lines.shares_supply[line] else 1):
            continue
        end = graph.end_starts[count]
        for place in range(length):
            if planes[np.uint64(lines.is_held[line, place])] == 0:
                graph.rows[lines.members[line, place]] = 1
                graph.ends[end] = lines.members[line, place] << 8 | lines.roles[line, place]
                end += 1
        graph.kinds[count] = lines.roles[line, 0] * length + lacking - 1
        count += 1
        graph.end_starts[count] = end
    graph.line_starts[position + 1] = count


@kernel
def _add_rows(lines: Lines, planes: Array, graph: Graph, position: int) -> None:
    """Give each free node a row, and put its number in `rows`. Passes share the first one's."""
    first_row = row = graph.row_starts[position]
    sources, offsets, per_node = (
        graph.sources[position],
        graph.offsets[position],
        lines.actions.shape[1],
    )
    num_idle, pass_row = 0, NO_ROW
    sources[:] = NO_ROW
    offsets[:] = 0
    for node in range(len(lines.is_free)):
        if planes[lines.is_free[node]] == 0:
            continue
        is_idle = graph.rows[node] == 0
        is_pass = is_idle and lines.idle_is_pass == 1
        is_copy = is_pass and pass_row != NO_ROW
        num_idle += is_idle
        if not is_copy:
            graph.rows[node] = row
            pass_row = row if is_pass else pass_row
            features = graph.features[row]
            features[:] = 0
            for feature in range(lines.features.shape[1]):
                features[feature] = planes[np.uint64(lines.features[node, feature])]
            row += 1
        for place in range(per_node):
            action = lines.actions[node, place]
            sources[action] = pass_row * per_node if is_pass else (row - 1) * per_node + place
            offsets[action] = COPY_OFFSET if is_copy or (is_pass and place > 0) else 0
    for each in range(first_row, row):
        graph.features[each, -1] = -1 if num_idle & 1 else 1
    graph.row_starts[position + 1] = row
    graph.scales[position] = _SUM_SCALE * _FULL_SUM / max(row - first_row, _FULL_SUM)
