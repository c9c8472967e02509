"""The random numbers behind sample paths."""

from dataclasses import dataclass
from functools import lru_cache
from statistics import NormalDist

import numpy as np

from wearcast.core.arrays import FloatArray, IntArray


@dataclass(frozen=True)
class Draws:
    """Fixed rows of stratified random numbers, with a column for each path.

    Every asset uses the same rows, so its answer does not depend on its name, its place in the
    table or the worker that took it. Each `stream` is independent of the others, and its first
    rows stay the same however many are asked for. The arrays are shared: do not write to them.
    """

    seed: int = 0
    count: int = 512

    def uniform(self, stream: str, rows: int) -> FloatArray:
        return _block(self.seed, self.count, stream, _rounded_up(rows))[0][:rows]

    def normal(self, stream: str, rows: int) -> FloatArray:
        return _block(self.seed, self.count, stream, _rounded_up(rows))[1][:rows]

    def ranks(self, stream: str) -> IntArray:
        """The paths in a shuffled order, each antithetic pair together."""
        return _block(self.seed, self.count, stream, 8)[2]


@lru_cache(maxsize=4)
def strata(count: int) -> FloatArray:
    """The standard normal's quantiles at the middles of `count` equal shares of probability."""
    return np.array([NormalDist().inv_cdf((place + 0.5) / count) for place in range(count)])


def _rounded_up(rows: int) -> int:
    """The next power of two, so that few sizes of block are cached."""
    return max(8, 1 << (rows - 1).bit_length())


@lru_cache(maxsize=256)
def _block(
    seed: int, count: int, stream: str, rows: int
) -> tuple[FloatArray, FloatArray, IntArray]:
    """Uniforms, normals and ranks, by Latin hypercube sampling with antithetic pairs of paths."""
    rng, half = np.random.default_rng([seed, *stream.encode()]), count // 2
    keys = rng.random((rows, 2, half))
    lower = (keys[:, 0].argsort(axis=1) + 0.5) / count
    uniform = np.empty((rows, count))
    uniform[:, 0::2] = np.where(keys[:, 1] < 0.5, lower, 1 - lower)
    uniform[:, 1::2] = 1 - uniform[:, 0::2]
    ranks = np.random.default_rng([seed, count, *stream.encode()]).permutation(half)
    normal = strata(count)[(uniform * count).astype(int)]
    return uniform, normal, np.column_stack([2 * ranks, 2 * ranks + 1]).ravel()
