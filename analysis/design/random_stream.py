"""Random draws that a recorded seed repeats on any version of numpy."""

import numpy as np

from analysis.checks import Floats, Ints


class RandomStream:
    """Draws from PCG64's raw bits. numpy guarantees their stream, but not that of a Generator's methods."""

    def __init__(self, seed: int) -> None:
        self._bits = np.random.PCG64(seed)

    def draw_uniforms(self, count: int) -> Floats:
        return (self._bits.random_raw(count) >> np.uint64(11)) * 2.0**-53

    def draw_uniform(self) -> float:
        return (self._bits.random_raw() >> 11) * 2.0**-53

    def draw_integers(self, bound: int, count: int) -> Ints:
        return (self.draw_uniforms(count) * bound).astype(np.int64)

    def draw_permutation(self, count: int) -> Ints:
        return self.draw_uniforms(count).argsort(kind="stable")
