"""The scales of an axis: each is a rising function of the data, with its inverse."""

from collections.abc import Callable
from statistics import NormalDist  # SciPy is too slow to import for a small file's report.
from typing import Any

import numpy as np

_KELVIN = 273.15
_NORMAL = NormalDist()


def _log(values: Any) -> Any:
    """Zero and below lie off the low end of the scale."""
    with np.errstate(divide="ignore"):
        return np.log(np.maximum(values, 0))


def _probit(share: float) -> float:
    return _NORMAL.inv_cdf(share) if 0 < share < 1 else (share - 0.5) * np.inf


SCALES: dict[str, tuple[Callable[[Any], Any], Callable[[Any], Any]]] = {
    "linear": (np.asarray, np.asarray),
    "log": (_log, np.exp),
    "normal": (
        np.errstate(invalid="ignore")(np.vectorize(_probit, [float])),
        np.vectorize(_NORMAL.cdf, [float]),
    ),
    "arrhenius": (lambda celsius: -1 / (celsius + _KELVIN), lambda place: -1 / place - _KELVIN),
}
