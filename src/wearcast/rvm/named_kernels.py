"""From an estimator's parameters, as scikit-learn spells them, to a kernel."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from wearcast.core.arrays import FloatArray
from wearcast.core.errors import InputError
from wearcast.rvm.kernels import Custom, Dot, Kernel, Mixed, Precomputed, Radial, standardiser


@dataclass(frozen=True)
class KernelSpecification:
    """A kernel's parameters, and the training rows that its defaults are measured on."""

    rows: FloatArray
    weight: FloatArray
    gamma: Any = "scale"
    degree: Any = 3
    coef0: float = 1.0
    mixture: float = 0.9
    poly_scale: float = 1.0
    intercept: bool = True

    def kernel(self, name: Any) -> Kernel:
        if callable(name):
            return Custom(name)
        if not isinstance(name, str) or name not in KERNELS:
            choices = ", ".join(KERNELS)
            raise InputError(f"kernel is {name!r}. Give a function or one of {choices}.", "kernel")
        kernel = KERNELS[name](self)
        if isinstance(kernel, Dot | Mixed):
            with np.errstate(over="ignore", invalid="ignore"):
                if not np.abs(kernel.diagonal(self.rows)).max() < 1e140:
                    raise InputError("The kernel overflows. Lower gamma or degree.", "gamma")
        return kernel

    def radial(self, shape: str) -> Radial:
        if self._standardises:
            precision = standardiser(self.rows, self.weight)[1]
            return Radial(_shared(np.sqrt(precision) if shape == "laplacian" else precision), shape)
        return Radial(self._given(), shape)

    def variance_gaussian(self) -> Radial:
        """Here gamma is always on z-scores: 1 / (2 b^2) for Lu et al.'s width b, 1 by default."""
        gamma = 0.5 if self._standardises else self._given()
        return Radial(gamma * standardiser(self.rows, self.weight)[1])

    def dot(self, shape: str) -> Dot:
        if not (_number("degree", self.degree, 0, 100).is_integer()):
            raise InputError(f"degree is {self.degree!r}. Give a whole number.", "degree")
        coef0 = _number("coef0", self.coef0, -1e30, 1e30)
        if self._standardises:
            origin, precision = standardiser(self.rows, self.weight)
            return Dot(_shared(precision), origin, coef0, int(self.degree), shape)
        return Dot(self._given(), np.zeros(self.rows.shape[1]), coef0, int(self.degree), shape)

    def linear(self) -> Dot:
        """Without an intercept the plane goes through the origin, so inputs are not centred."""
        if self.intercept:
            origin, precision = standardiser(self.rows, self.weight)
            return Dot(_shared(precision), origin)
        square = np.average(self.rows**2, axis=0, weights=self.weight)
        return Dot(_shared((square > 0) / np.where(square > 0, square, 1)), np.zeros(len(square)))

    def mixed(self) -> Mixed:
        """gamma belongs to the Gaussian part; the polynomial is always on z-scores."""
        poly = replace(self, gamma="scale").dot("poly")
        poly = replace(poly, gamma=poly.gamma * _number("poly_scale", self.poly_scale, 0, 1e30))
        return Mixed(self.radial("rbf"), poly, _number("mixture", self.mixture, 0, 1))

    def precomputed(self) -> Precomputed:
        own = self.rows[np.arange(len(self.rows)), self.rows[:, -1].astype(int)]
        return Precomputed(own[0] if np.ptp(own) <= 1e-6 * abs(own[0]) else np.nan)

    @property
    def _standardises(self) -> bool:
        return isinstance(self.gamma, str) and self.gamma == "scale"

    def _given(self) -> FloatArray:
        inputs = self.rows.shape[1]
        auto = isinstance(self.gamma, str) and self.gamma == "auto"
        if type(self.gamma) is float and 0 <= self.gamma < np.inf:
            return np.array([self.gamma] * inputs)
        try:
            gamma = np.full(inputs, 1 / inputs if auto else self.gamma, dtype=float)
            if 0 <= gamma.min() <= gamma.max() < np.inf:
                return gamma
        except (TypeError, ValueError):
            pass
        raise InputError(
            f'gamma is {self.gamma!r}. Give "scale", "auto", a number that is not negative, '
            f"or one for each of the {inputs} inputs.",
            "gamma",
        )


def _number(name: str, value: Any, least: float, most: float) -> float:
    if isinstance(value, int | float | np.number) and least <= float(value) <= most:
        return float(value)
    raise InputError(f"{name} is {value!r}. Give a number from {least} to {most}.", name)


def _shared(precision: FloatArray) -> FloatArray:
    """Divide among the inputs that vary, so that the kernel is as wide for many as for one."""
    return precision / max(int(np.count_nonzero(precision)), 1)


KERNELS: dict[str, Callable[[KernelSpecification], Kernel]] = {
    "rbf": lambda specification: specification.radial("rbf"),
    "laplacian": lambda specification: specification.radial("laplacian"),
    "cauchy": lambda specification: specification.radial("cauchy"),
    "linear": KernelSpecification.linear,
    "poly": lambda specification: specification.dot("poly"),
    "sigmoid": lambda specification: specification.dot("sigmoid"),
    "mixed": KernelSpecification.mixed,
    "variance_gaussian": KernelSpecification.variance_gaussian,
    "precomputed": KernelSpecification.precomputed,
}
