"""The direction that correlates best with every target, whatever each correlation's sign.

Both solvers take `cross`, the correlations of whitened drivers (rows) with targets (columns), and
return a unit vector v that maximises J = mean |cross' v|.
"""

from collections.abc import Callable
from functools import cache

import numpy as np

from wearcast.core.arrays import FloatArray
from wearcast.core.numerics.beetle import beetle_search

Solver = Callable[[FloatArray], FloatArray]

MOST_EXACT_TARGETS = 20  # Each one more doubles the work.


def objective(cross: FloatArray, direction: FloatArray) -> float:
    """The paper's J, the mean absolute correlation."""
    return float(np.abs(_unit(direction) @ cross).mean())


def solve_exactly(cross: FloatArray) -> FloatArray:
    """A sum of absolute values is a maximum over signs s, so v lies along the longest cross @ s.

    The targets are split in two halves, and |a + b|^2 for all pairs is one matrix product.
    """
    half = cross.shape[1] // 2
    first = _signs(half) @ cross[:, :half].T
    second = _signs(cross.shape[1] - half - 1) @ cross[:, half:-1].T + cross[:, -1]
    lengths = 2 * first @ second.T + (first**2).sum(axis=1)[:, None] + (second**2).sum(axis=1)
    i, j = np.unravel_index(lengths.argmax(), lengths.shape)
    return _unit(first[i] + second[j])


def solve_by_beetle(cross: FloatArray, seed: int = 0) -> FloatArray:
    """The paper's way: a beetle antennae search, here with restarts."""
    box = np.ones(len(cross))
    found = beetle_search(lambda v: -objective(cross, v), -box, box, box / 2, walks=3, seed=seed)
    return _unit(found.point)


@cache
def _signs(count: int) -> FloatArray:
    """Every row of `count` signs."""
    return 1.0 - 2 * (np.arange(1 << count)[:, None] >> np.arange(count) & 1)


def _unit(vector: FloatArray) -> FloatArray:
    return vector / (np.sqrt(vector @ vector) or 1.0)
