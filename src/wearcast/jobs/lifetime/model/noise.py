"""How a unit's readings stray from its path.

There are three parts: measurement noise of a fixed size, measurement noise in proportion to the
reading, and process noise, a random walk that grows as the unit wears. With R their covariance and
D the differences between a unit's successive readings, D R D' is tridiagonal. So every step here
takes linear time.
"""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
from scipy.linalg.lapack import dpttrf, dpttrs

from wearcast.core.arrays import BoolArray, FloatArray

FIXED, PROPORTIONAL, WALK = range(3)
LEAST_VARIANCE = 1e-8  # This keeps readings that have no noise at all solvable.
_STEP = 1e-4  # The step of a finite difference in a log variance.


@dataclass(frozen=True, eq=False)
class PathNoise:
    """`parts` has a row per part and a column per reading, and `variances` scales each part.

    The walk's row holds the variance that it gains since the previous reading. In the methods,
    readings run along the last axis.
    """

    is_first: BoolArray
    parts: FloatArray
    variances: FloatArray

    @property
    def has_walk(self) -> bool:
        return bool(self.parts[WALK].any())

    @cached_property
    def log_determinant(self) -> float:
        return float(np.log(self._factors[0]).sum())

    def solve(self, rows: FloatArray) -> FloatArray:
        """R⁻¹ rows, which is D' (D R D')⁻¹ D rows."""
        solved = self._solve_differences(rows)
        solved[..., :-1] -= solved[..., 1:] * ~self.is_first[1:]
        return solved

    def split(self, residuals: FloatArray) -> FloatArray:
        """Each part's share of the residuals, by its conditional mean."""
        shares = self.variances[:, None] * self.parts * self.solve(residuals)
        steps = self.variances[WALK] * self.parts[WALK] * self._solve_differences(residuals)
        total = np.cumsum(steps)
        shares[WALK] = total - (total - steps)[self.is_first][np.cumsum(self.is_first) - 1]
        return shares

    def gradient(self, rows: FloatArray) -> FloatArray:
        """The log likelihood's derivative by each log variance: (r' R⁻¹ Rₖ R⁻¹ r - tr R⁻¹ Rₖ) / 2.

        The outer products of the rows must add up to the expected value of r r'.
        """
        measured = np.square(self.solve(rows)).sum(axis=0)
        walked = np.square(self._solve_differences(rows)).sum(axis=0)
        quadratic = self.variances * (self.parts * [measured, measured, walked]).sum(axis=1)
        # Each trace is a derivative of ln det R, and the three add up to the number of readings.
        moved = self.variances * (1 + _STEP * np.eye(3)[1:])
        determinants = np.array([replace(self, variances=row).log_determinant for row in moved])
        traces = (determinants - self.log_determinant) / _STEP
        return (quadratic - np.append(len(measured) - traces.sum(), traces)) / 2

    @cached_property
    def _factors(self) -> tuple[FloatArray, FloatArray]:
        """The LDL' factors of D R D'."""
        measured = self.variances[:WALK] @ self.parts[:WALK]
        shared = np.where(self.is_first[1:], 0, measured[:-1])
        diagonal = measured + self.variances[WALK] * self.parts[WALK]
        diagonal[1:] += shared
        return dpttrf(diagonal, -shared)[:2]

    def _solve_differences(self, rows: FloatArray) -> FloatArray:
        """(D R D')⁻¹ D rows."""
        differences = rows.copy()
        differences[..., 1:] -= rows[..., :-1] * ~self.is_first[1:]
        return dpttrs(*self._factors, differences.T, overwrite_b=True)[0].T
