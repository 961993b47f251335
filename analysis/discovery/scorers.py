"""Fitted models as plain numbers. Higher means case, and no row's score depends on another row."""

from dataclasses import dataclass

import numpy as np

from analysis.checks import Floats

MAX_DEPTH = 64
LEAF = -1
BLOCK_CELLS = 1 << 18


@dataclass(frozen=True)
class Linear:
    """A linear model. The score is the weighted sum of the inputs plus `intercept`."""

    weights: list[float]
    intercept: float

    def check(self, inputs: int) -> None:
        if len(self.weights) != inputs:
            raise ValueError("there must be one weight for each input")

    def score(self, x: Floats) -> Floats:
        # A matrix product's rounding of one row depends on the other rows, so each is summed separately.
        parts = np.array_split(x, 1 + x.size // BLOCK_CELLS) if x.size > BLOCK_CELLS else [x]
        weights = np.array(self.weights)
        sums = [np.multiply(part, weights, order="C").sum(axis=1) for part in parts]
        return np.concatenate(sums) + self.intercept


@dataclass(frozen=True)
class Trees:
    """The nodes of all trees in one table. The score is the mean of the leaves reached from the `roots`.

    A row goes to node `left` if its `feature` is at most `value`, and otherwise to the node after that. At a
    leaf, `feature` is -1 and `value` is the fraction of cases.
    """

    roots: list[int]
    feature: list[int]
    value: list[float]
    left: list[int]

    def check(self, inputs: int) -> None:
        """Raises ValueError unless every path from a root stays in the table and soon ends at a leaf."""
        nodes = len(self.feature)
        if not self.roots or not len(self.value) == len(self.left) == nodes:
            raise ValueError("a forest needs a tree, and a feature, value and child for each node")
        if not all(LEAF <= feature < inputs for feature in self.feature):
            raise ValueError("a tree splits on an input that the model does not have")
        visited, level = set(), self.roots
        for _ in range(MAX_DEPTH + 1):
            for node in level:
                if node in visited or not 0 <= node < nodes:
                    raise ValueError("a tree's branches leave the table or meet again")
                visited.add(node)
            level = [
                self.left[node] + side for node in level if self.feature[node] != LEAF for side in (0, 1)
            ]
        if level or len(visited) < nodes:
            raise ValueError(f"every node must lie within {MAX_DEPTH} steps of a root")
        if any(left and feature == LEAF for left, feature in zip(self.left, self.feature, strict=True)):
            raise ValueError("a leaf has a child")

    def score(self, x: Floats) -> Floats:
        feature, value, left = np.array(self.feature), np.array(self.value), np.array(self.left)
        scores, trees = np.empty(len(x)), len(self.roots)
        step = max(BLOCK_CELLS // trees, 1)
        for start in range(0, len(x), step):
            block = x[start : start + step]
            node = np.tile(self.roots, len(block))
            active = np.flatnonzero(feature[node] != LEAF)
            while len(active):
                current = node[active]
                node[active] = left[current] + (block[active // trees, feature[current]] > value[current])
                active = active[feature[node[active]] != LEAF]
            scores[start : start + step] = value[node].reshape(-1, trees).mean(axis=1)
        return scores


Scorer = Linear | Trees
