"""From an estimator's parameters, as scikit-learn spells them, to a kernel."""

from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import numpy as np

from wearcast.core.arrays import FloatArray
from wearcast.core.errors import InputError
from wearcast.rvm.kernels import Custom, Dot, Kernel, Mixed, Precomputed, Radial, standardiser


@dataclass(frozen=True)
class KernelSpecification:
    """`RVR`'s kernel parameters, and the training rows on which their defaults are measured."""

    rows: FloatArray
    weight: FloatArray
    kernel: Any = "rbf"
    gamma: Any = "scale"
    degree: Any = 3
    coef0: float = 1.0
    mixture: float = 0.9
    poly_scale: float = 1.0
    intercept: bool = True

    def build(self) -> Kernel:
        if callable(name := self.kernel):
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


def _radial(given: KernelSpecification, shape: str) -> Radial:
    if (gamma := _numeric_gamma(given)) is None:
        precision = standardiser(given.rows, given.weight)[1]
        gamma = _per_input(np.sqrt(precision) if shape == "laplacian" else precision)
    return Radial(gamma, shape)


def _variance_gaussian(given: KernelSpecification) -> Radial:
    """Here gamma is always on z-scores: 1 / (2 b^2) for Lu et al.'s width b, 1 by default."""
    gamma = _numeric_gamma(given)
    return Radial((0.5 if gamma is None else gamma) * standardiser(given.rows, given.weight)[1])


def _dot(given: KernelSpecification, shape: str) -> Dot:
    if not _checked("degree", given.degree, 0, 100).is_integer():
        raise InputError(f"degree is {given.degree!r}. Give a whole number.", "degree")
    coef0, origin = _checked("coef0", given.coef0, -1e30, 1e30), np.zeros(given.rows.shape[1])
    if (gamma := _numeric_gamma(given)) is None:
        origin, precision = standardiser(given.rows, given.weight)
        gamma = _per_input(precision)
    return Dot(gamma, origin, coef0, int(given.degree), shape)


def _linear(given: KernelSpecification) -> Dot:
    """Without an intercept the plane goes through the origin, so inputs are not centred."""
    if given.intercept:
        origin, precision = standardiser(given.rows, given.weight)
        return Dot(_per_input(precision), origin)
    square = np.average(given.rows**2, axis=0, weights=given.weight)
    return Dot(_per_input((square > 0) / np.where(square > 0, square, 1)), np.zeros(len(square)))


def _mixed(given: KernelSpecification) -> Mixed:
    """Gamma belongs to the Gaussian part; the polynomial is always on z-scores."""
    poly = _dot(replace(given, gamma="scale"), "poly")
    poly = replace(poly, gamma=poly.gamma * _checked("poly_scale", given.poly_scale, 0, 1e30))
    return Mixed(_radial(given, "rbf"), poly, _checked("mixture", given.mixture, 0, 1))


def _precomputed(given: KernelSpecification) -> Precomputed:
    diagonal = given.rows[np.arange(len(given.rows)), given.rows[:, -1].astype(int)]
    return Precomputed(diagonal[0] if np.ptp(diagonal) <= 1e-6 * abs(diagonal[0]) else np.nan)


KERNELS: dict[str, Callable[[KernelSpecification], Kernel]] = {
    "rbf": partial(_radial, shape="rbf"),
    "laplacian": partial(_radial, shape="laplacian"),
    "cauchy": partial(_radial, shape="cauchy"),
    "linear": _linear,
    "poly": partial(_dot, shape="poly"),
    "sigmoid": partial(_dot, shape="sigmoid"),
    "mixed": _mixed,
    "variance_gaussian": _variance_gaussian,
    "precomputed": _precomputed,
}


def _numeric_gamma(given: KernelSpecification) -> FloatArray | None:
    """A gamma for each input; or None for "scale", which each kernel works out in its own way."""
    gamma, inputs = given.gamma, given.rows.shape[1]
    if type(gamma) is float and 0 <= gamma < np.inf:  # This saves a twentieth of a small fit.
        return np.array([gamma] * inputs)
    if isinstance(gamma, str) and gamma in ("scale", "auto"):
        return None if gamma == "scale" else np.full(inputs, 1 / inputs)
    with suppress(TypeError, ValueError):
        gammas = np.full(inputs, gamma, dtype=float)
        if 0 <= gammas.min() <= gammas.max() < np.inf:
            return gammas
    raise InputError(
        f'gamma is {gamma!r}. Give "scale", "auto", a number that is not negative, '
        f"or one for each of the {inputs} inputs.",
        "gamma",
    )


def _checked(name: str, value: Any, least: float, most: float) -> float:
    if isinstance(value, int | float | np.number) and least <= float(value) <= most:
        return float(value)
    raise InputError(f"{name} is {value!r}. Give a number from {least} to {most}.", name)


def _per_input(precision: FloatArray) -> FloatArray:
    """Divide by the number of inputs that vary, so that a kernel is as wide for many as for one."""
    return precision / max(int(np.count_nonzero(precision)), 1)
