"""Kernels. None has to be positive definite, and none needs scikit-learn."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from typing import Protocol

import numpy as np

from wearcast.core.arrays import FloatArray
from wearcast.core.errors import InputError
from wearcast.core.numerics.compiled import compiled

_TAYLOR = tuple(1 / math.factorial(power) for power in range(13))  # The series of exp.
_LN_2, _LOG2_E = math.log(2), math.log2(math.e)


class Kernel(Protocol):
    def __call__(self, centres: FloatArray, rows: FloatArray) -> FloatArray:
        """A new array, centres x rows."""

    def diagonal(self, rows: FloatArray) -> FloatArray:
        """K(x, x) for each row."""


@dataclass(frozen=True)
class Radial:
    """A local kernel with a `gamma` for each input, in the input's own units.

    rbf is exp(-sum(gamma (x - z)^2)), laplacian exp(-sum(gamma |x - z|)), and
    cauchy 1 / (1 + sum(gamma (x - z)^2)).
    """

    gamma: FloatArray
    shape: str = "rbf"

    def __call__(self, centres: FloatArray, rows: FloatArray) -> FloatArray:
        if self.shape == "cauchy":
            return self.of_distance(distances(centres, rows, self.gamma))
        return distances(centres, rows, self.gamma, squared=self.shape == "rbf", decay=True)

    def of_distance(self, distance: FloatArray) -> FloatArray:
        """The kernel's values, written over `distance`."""
        if self.shape == "cauchy":
            distance += 1
            return np.reciprocal(distance, out=distance)
        _negative_exp(distance.reshape(-1, copy=False))
        return distance

    def diagonal(self, rows: FloatArray) -> FloatArray:
        return np.ones(len(rows))


@dataclass(frozen=True)
class Dot:
    """A global kernel of p = sum(gamma (x - origin) (z - origin)) + coef0.

    poly is p^degree, and sigmoid tanh(p). The defaults give the linear kernel.
    """

    gamma: FloatArray
    origin: FloatArray
    coef0: float = 0.0
    degree: int = 1
    shape: str = "poly"

    def __call__(self, centres: FloatArray, rows: FloatArray) -> FloatArray:
        return self._of_product(((centres - self.origin) * self.gamma) @ (rows - self.origin).T)

    def diagonal(self, rows: FloatArray) -> FloatArray:
        return self._of_product((rows - self.origin) ** 2 @ self.gamma)

    def _of_product(self, product: FloatArray) -> FloatArray:
        product += self.coef0
        if self.shape == "sigmoid":
            return np.tanh(product)
        power = np.ones_like(product)
        for _ in range(self.degree):  # This is many times as fast as a general power.
            power *= product
        return power


@dataclass(frozen=True)
class Mixed:
    """mixture * local + (1 - mixture) * overall, as Xie et al. and Chen and Fu use."""

    local: Kernel
    overall: Kernel
    mixture: float = 0.9

    def __call__(self, centres: FloatArray, rows: FloatArray) -> FloatArray:
        return self.mix(self.local(centres, rows), self.overall(centres, rows))

    def diagonal(self, rows: FloatArray) -> FloatArray:
        return self.mix(self.local.diagonal(rows), self.overall.diagonal(rows))

    def mix(self, local: FloatArray, overall: FloatArray) -> FloatArray:
        return self.mixture * local + (1 - self.mixture) * overall


@dataclass(frozen=True)
class Custom:
    """A user's function of two sets of rows, such as a scikit-learn kernel object."""

    function: Callable[[FloatArray, FloatArray], FloatArray]

    def __call__(self, centres: FloatArray, rows: FloatArray) -> FloatArray:
        if not len(centres) or not len(rows):
            return np.zeros((len(centres), len(rows)))
        values = np.array(self.function(rows, centres), dtype=float)
        if values.shape != (len(rows), len(centres)) or not np.isfinite(values).all():
            raise InputError(
                "The kernel function must take arrays of n and m rows and return "
                "an n × m array of finite numbers.",
                "kernel",
            )
        return values.T

    def diagonal(self, rows: FloatArray) -> FloatArray:
        parts = np.array_split(rows, len(rows) // 64 + 1)
        return np.concatenate([self(part, part).diagonal() for part in parts])


@dataclass(frozen=True)
class Precomputed:
    """Each row holds its kernel values against the training rows, then its own number among them.

    K(x, x) of a new row is not given. It is `peak`, or if the training diagonal was not
    constant, NaN for unknown.
    """

    peak: float

    @staticmethod
    def numbered(matrix: FloatArray) -> FloatArray:
        return np.column_stack([matrix, np.arange(len(matrix))])

    def __call__(self, centres: FloatArray, rows: FloatArray) -> FloatArray:
        return rows.T[centres[:, -1].astype(int)]

    def diagonal(self, rows: FloatArray) -> FloatArray:
        return np.full(len(rows), self.peak)


def standardiser(
    rows: FloatArray, weight: FloatArray | None = None
) -> tuple[FloatArray, FloatArray]:
    """Each input's mean and 1 / variance; the latter is 0 for a constant input, to ignore it."""
    share = np.full(len(rows), 1 / len(rows)) if weight is None else weight / weight.sum()
    mean = rows[0] + share @ (rows - rows[0])
    variance = share @ (rows - mean) ** 2
    varies = variance > (1e-15 * mean) ** 2
    return mean, varies / np.where(varies, variance, 1.0)


def variance_gaussian(rows: FloatArray, width: float = 1.0) -> Radial:
    """Lu et al.'s kernel, exp(-sum((x - z)^2 / variance) / (2 width^2)), for these rows."""
    return Radial(standardiser(rows)[1] / (2 * width**2))


def distances(
    centres: FloatArray,
    rows: FloatArray,
    gamma: FloatArray,
    squared: bool = True,
    decay: bool = False,
) -> FloatArray:
    """d = sum(gamma (x - z)^2) or sum(gamma |x - z|), centres x rows; with `decay`, exp(-d).

    It works from the differences, so that time stamps lose no digits.
    """
    centres, rows = np.ascontiguousarray(centres, float), np.ascontiguousarray(rows, float)
    return _distances(centres, rows, np.ascontiguousarray(gamma, float), squared, decay)


@compiled
def _distances(
    centres: FloatArray, rows: FloatArray, gamma: FloatArray, squared: bool, decay: bool
) -> FloatArray:
    """See `distances`. Each centre's line is finished while it is still in the cache."""
    out, by_input = np.empty((len(centres), len(rows))), np.empty((len(gamma), len(rows)))
    for j in range(len(rows)):
        for k in range(len(gamma)):
            by_input[k, j] = rows[j, k]
    for i in range(len(centres)):
        line = out[i]
        for j in range(len(line)):
            line[j] = 0.0
        for k in range(0, len(gamma), 2):  # Two inputs at a time halve the traffic to memory.
            m = min(k + 1, len(gamma) - 1)
            a, b, x, z = centres[i, k], centres[i, m], by_input[k], by_input[m]
            g, h = gamma[k], gamma[m] * (m > k)
            if squared:
                for j in range(len(line)):
                    line[j] += g * (x[j] - a) ** 2 + h * (z[j] - b) ** 2
            else:
                for j in range(len(line)):
                    line[j] += g * abs(x[j] - a) + h * abs(z[j] - b)
        if decay:
            _negative_exp(line)
    return out


@compiled
def _negative_exp(values: FloatArray) -> None:
    """exp(-x) in place, to within 1e-15, in arithmetic that the compiler can vectorise.

    It is several times as fast as NumPy's on processors without AVX-512. With -x = n ln 2 + r, a
    series gives exp(r) and 2^n is written bit by bit. Far tails stop at exp(-40), which also keeps
    slow subnormal numbers out of the products that follow.
    """
    for i in range(len(values)):
        x = -values[i] if values[i] < 40.0 else -40.0
        n = np.int32(x * _LOG2_E - 0.5)
        r = x - n * _LN_2
        r2, c = r * r, _TAYLOR
        r4 = r2 * r2  # Three short chains of products overlap, where one long one would wait.
        low = c[0] + c[1] * r + r2 * (c[2] + c[3] * r)
        middle = c[4] + c[5] * r + r2 * (c[6] + c[7] * r)
        high = c[8] + c[9] * r + r2 * (c[10] + c[11] * r + c[12] * r2)
        u = low + r4 * (middle + r4 * high)
        values[i] = u * np.int64((np.int64(n) + 1023) << 52).view(np.float64)
