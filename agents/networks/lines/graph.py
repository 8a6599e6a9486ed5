"""The sparse graph of a position: its free nodes, and the lines that can still be completed."""

from typing import NamedTuple

import numpy as np

from osotrio.envs.compiler import kernel
from osotrio.envs.core.lines import Lines
from osotrio.util import Array

NO_ROW = -1
ROWS, LIVE_LINES = range(2)
COPY_OFFSET = -12.0
"""Added to the logit of every pass but the first, so that they do not split its probability."""
FULL_SUM = 24
"""The summary adds up so many rows, and averages more, so that it suits any grid."""
SUM_SCALE = 0.25


class Graph(NamedTuple):
    """A *row* is a node that the network reads. An *end* is a free member of a live line."""

    counts: Array
    """Of ROWS and of LIVE_LINES."""
    features: Array
    """By row: the node's own, its lines by role and by how much they lack, and the idle nodes'
    parity."""
    end_starts: Array
    """By live line, with one more entry for the end of the last."""
    end_rows: Array
    end_roles: Array
    kinds: Array
    """By live line: the role of its first member, and how much it lacks."""
    sources: Array
    """By action: its row or NO_ROW, and its place among that row's logits."""
    offsets: Array
    """By action: what to add to its logit."""
    rows: Array
    """Spare, one a node."""

    @classmethod
    def allocate(cls, lines: Lines) -> "Graph":
        nodes, count = len(lines.is_free), len(lines.members)
        return cls(
            counts=np.zeros(2, np.int64),
            features=np.empty((nodes, num_features(lines)), np.float32),
            end_starts=np.zeros(count + 1, np.uint64),
            end_rows=np.empty(lines.members.size, np.uint64),
            end_roles=np.empty(lines.members.size, np.int64),
            kinds=np.empty(count, np.int64),
            sources=np.empty((lines.actions.size, 2), np.int64),
            offsets=np.empty(lines.actions.size, np.float32),
            rows=np.empty(nodes, np.int64),
        )


def num_kinds(lines: Lines) -> int:
    return int(lines.num_roles * lines.members.shape[1])


def num_features(lines: Lines) -> int:
    return int(lines.features.shape[1] + num_kinds(lines) + 1)


@kernel
def build_graph(lines: Lines, planes: Array, graph: Graph) -> None:
    """For one position's int8 planes, flattened."""
    _add_lines(lines, planes, graph)
    _add_rows(lines, planes, graph)
    first_count, length = lines.features.shape[1], lines.members.shape[1]
    for line in range(graph.counts[LIVE_LINES]):
        first, last = graph.end_starts[line], graph.end_starts[line + 1]
        for end in range(first, last):
            graph.end_rows[end] = graph.rows[graph.end_rows[end]]
            kind = graph.end_roles[end] * length + np.int64(last - first) - 1
            graph.features[graph.end_rows[end], np.uint64(first_count + kind)] += 1


@kernel
def _add_lines(lines: Lines, planes: Array, graph: Graph) -> None:
    """List the live lines, with nodes in place of their ends' rows. Mark those nodes in `rows`."""
    count, end, length = 0, 0, lines.members.shape[1]
    for node in range(len(graph.rows)):
        graph.rows[node] = 0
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
        for place in range(length):
            if planes[np.uint64(lines.is_held[line, place])] == 0:
                graph.rows[lines.members[line, place]] = 1
                graph.end_rows[end] = lines.members[line, place]
                graph.end_roles[end] = lines.roles[line, place]
                end += 1
        graph.kinds[count] = lines.roles[line, 0] * length + lacking - 1
        count += 1
        graph.end_starts[count] = end
    graph.counts[LIVE_LINES] = count


@kernel
def _add_rows(lines: Lines, planes: Array, graph: Graph) -> None:
    """Give each free node a row, and put its number in `rows`. Passes share the first one's."""
    row, num_idle, pass_row = 0, 0, NO_ROW
    for node in range(len(lines.is_free)):
        is_free = planes[np.uint64(lines.is_free[node])] != 0
        is_idle = is_free and graph.rows[node] == 0
        is_pass = is_idle and lines.idle_is_pass == 1
        is_copy = is_pass and pass_row != NO_ROW
        num_idle += is_idle
        if is_free and not is_copy:
            graph.rows[node] = row
            pass_row = row if is_pass else pass_row
            features = graph.features[row]
            for feature in range(lines.features.shape[1]):
                features[feature] = planes[np.uint64(lines.features[node, feature])]
            for feature in range(lines.features.shape[1], len(features)):
                features[feature] = 0
            row += 1
        for place in range(lines.actions.shape[1]):
            action = np.uint64(lines.actions[node, place])
            graph.sources[action, 0] = pass_row if is_pass else row - 1 if is_free else NO_ROW
            graph.sources[action, 1] = 0 if is_pass else place
            graph.offsets[action] = COPY_OFFSET if is_copy or (is_pass and place > 0) else 0
    for each in range(row):
        graph.features[each, -1] = -1 if num_idle & 1 else 1
    graph.counts[ROWS] = row
