"""How a unit's readings stray from its path.

There are three parts: measurement noise of a fixed size, measurement noise in proportion to the
reading, and process noise, a random walk that grows as the unit wears. The differences between a
unit's successive readings have a tridiagonal covariance, so every step here takes linear time.
"""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy.linalg.lapack import dpttrf, dpttrs

from wearcast.core.arrays import BoolArray, FloatArray

FIXED, PROPORTIONAL, WALK = range(3)


@dataclass(frozen=True, eq=False)
class PathNoise:
    """`parts` has a row per part and a column per reading, and `variances` scales each part.

    The walk's row holds the variance that it gains since the previous reading. In the methods,
    readings run along the last axis.
    """

    is_first: BoolArray
    parts: FloatArray
    variances: FloatArray

    @cached_property
    def _factors(self) -> tuple[FloatArray, FloatArray]:
        measured = self.variances[:WALK] @ self.parts[:WALK]
        shared = np.where(self.is_first[1:], 0, measured[:-1])
        diagonal = measured + self.variances[WALK] * self.parts[WALK]
        diagonal[1:] += shared
        return dpttrf(diagonal, -shared)[:2]

    @cached_property
    def log_determinant(self) -> float:
        return float(np.log(self._factors[0]).sum())

    def weigh(self, rows: FloatArray) -> FloatArray:
        """The rows times the inverse of the noise's covariance."""
        weighed = self._weigh_steps(rows)
        weighed[..., :-1] -= weighed[..., 1:] * ~self.is_first[1:]
        return weighed

    def split(self, residuals: FloatArray) -> FloatArray:
        """Each part's share of the residuals, by its conditional mean."""
        shares = self.variances[:, None] * self.parts * self.weigh(residuals)
        steps = self.variances[WALK] * self.parts[WALK] * self._weigh_steps(residuals)
        total = np.cumsum(steps)
        shares[WALK] = total - (total - steps)[self.is_first][np.cumsum(self.is_first) - 1]
        return shares

    def gradient(self, rows: FloatArray) -> FloatArray:
        """The log likelihood's derivatives by the log variances, given rows whose outer products
        add up to the expected outer product of the residuals."""
        measured, walked = (np.square(w(rows)).sum(axis=0) for w in (self.weigh, self._weigh_steps))
        fit = self.variances * (self.parts * [measured, measured, walked]).sum(axis=1)
        nudged = (self.variances * (1 + 1e-4 * np.eye(3)))[1:]
        others = [PathNoise(self.is_first, self.parts, each).log_determinant for each in nudged]
        traces = (np.array(others) - self.log_determinant) / 1e-4
        return (fit - np.append(len(measured) - traces.sum(), traces)) / 2

    def _weigh_steps(self, rows: FloatArray) -> FloatArray:
        steps = rows.copy()
        steps[..., 1:] -= rows[..., :-1] * ~self.is_first[1:]
        return dpttrs(*self._factors, steps.T, overwrite_b=True)[0].T
