"""Dependent rounding: a random choice that holds two sets of totals and favours no item."""

import numpy as np

from analysis.checks import Bools, Floats, Ints
from analysis.design.random_stream import RandomStream

_INTEGER_TOLERANCE = 1e-9


def round_dependently(left: Ints, right: Ints, probability: Floats, stream: RandomStream) -> Bools:
    """Select items at random, each with exactly its `probability`.

    The number selected with any one `left` label, and with any one `right` label, is its expectation rounded
    down or up.

    Items are the edges of a bipartite graph of labels. A random walk along undecided edges finds a cycle or a
    maximal path. Probability then moves between its odd and even edges, by an amount whose mean is zero,
    until one edge reaches 0 or 1. That preserves the total at each inner label.
    """
    value = probability.tolist()
    ends = list(zip(left.tolist(), (right + left.max() + 1).tolist(), strict=True))
    edge_positions: dict[int, dict[int, int]] = {}
    open_edges: dict[int, list[int]] = {}
    for edge in np.flatnonzero(
        (probability > _INTEGER_TOLERANCE) & (probability < 1 - _INTEGER_TOLERANCE)
    ).tolist():
        for node in ends[edge]:
            edge_positions.setdefault(node, {})[edge] = len(open_edges.setdefault(node, []))
            open_edges[node].append(edge)

    def draw_walk(node: int) -> tuple[list[int], int | None]:
        """Return a cycle, or else a path and the dead end that it reached."""
        path: list[int] = []
        visited: dict[int, int] = {}
        while node not in visited:
            visited[node], edges = len(path), open_edges[node]
            choices = len(edges) - bool(path)
            if not choices:
                return path, node
            edge = edges[int(stream.draw_uniform() * choices)]
            path.append(edges[-1] if path and edge == path[-1] else edge)
            node = sum(ends[path[-1]]) - node
        return path[visited[node] :], None

    def remove_edge(edge: int) -> None:
        for node in ends[edge]:
            position, last_edge = edge_positions[node].pop(edge), open_edges[node].pop()
            if last_edge != edge:
                open_edges[node][position], edge_positions[node][last_edge] = last_edge, position

    for start, remaining in open_edges.items():
        while remaining:
            path, leaf = draw_walk(start)
            if leaf is not None:
                path, _ = draw_walk(leaf)
            slack = [value[edge] if i % 2 else 1 - value[edge] for i, edge in enumerate(path)]
            max_increase, max_decrease = min(slack), 1 - max(slack)
            increment = (
                max_increase
                if stream.draw_uniform() * (max_increase + max_decrease) < max_decrease
                else -max_decrease
            )
            for i, edge in enumerate(path):
                value[edge] += -increment if i % 2 else increment
                if not _INTEGER_TOLERANCE < value[edge] < 1 - _INTEGER_TOLERANCE:
                    remove_edge(edge)
    return np.array(value) > 0.5
