"""What the readings show about their gauge: its rounding, its noise and its error codes."""

from typing import NamedTuple

import numpy as np

from wearcast.core.arrays import BoolArray, FloatArray

# A lone change larger than this share of the readings' size is real, and not a rounding step.
_COARSEST_STEP = 0.1
# The numbers that loggers write when they have no reading.
ERROR_CODES = (-999.0, -999.25, -999.9, -999.99, -9999.0, -99999.0, 999.0, 9999.0, 99999.0)


class Rounding(NamedTuple):
    """The `step` to which a gauge rounds, and about how many readings share one rounding error."""

    step: float = 0.0
    readings_per_error: float = 1.0

    @classmethod
    def of(cls, values: FloatArray, place: float = 0.0) -> "Rounding":
        """Rounding shows when readings repeat. The step is then the one that they all lie on.

        If too few differ to show it, the step is `place`, the last decimal place of the sisters'
        readings, or else that of these.
        """
        changes = np.count_nonzero(np.diff(values))
        if changes >= len(values) - 1:
            return cls()
        gaps = np.diff(np.unique(values))
        step = float(gaps.min()) if len(gaps) else np.inf
        on_a_grid = (np.abs(gaps / step - np.round(gaps / step)) < 0.1).all()
        coarsest = _COARSEST_STEP * float(np.abs(values).max())
        if not on_a_grid or (len(gaps) < 2 and step > coarsest):
            step = min(step, place or last_decimal_place(values), coarsest)
        # A run of equal readings shares its error, but over several runs the errors cancel.
        return cls(step, max(len(values) / (changes + 1) ** 1.5, 1.0))

    @property
    def variance(self) -> float:
        """The variance of one reading's rounding error, which is uniform over a step."""
        return self.step**2 / 12

    @property
    def shared_variance(self) -> float:
        """The larger variance to give a filter, which takes all errors as independent."""
        return self.variance * self.readings_per_error

    def of_one_reading(self, variance: FloatArray | float) -> FloatArray:
        """A noise variance that was held to at least `shared_variance`, without that allowance."""
        return np.maximum(variance - self.shared_variance, 0) + self.variance


def last_decimal_place(values: FloatArray) -> float:
    """The last decimal place that most readings have, down to a millionth of their size."""
    size = float(np.median(np.abs(values))) if len(values) else 0.0
    if not size:
        return 0.0
    steps = 10.0 ** (np.floor(np.log10(size)) - np.arange(7))
    sample = values[:: 1 + len(values) // 2000]
    multiples = sample[:, None] / steps
    fits_most = (np.abs(multiples - multiples.round()) < 1e-6).mean(axis=0) > 0.6
    return float(steps[fits_most.argmax() if fits_most.any() else -1])


def pseudo_residuals(time: FloatArray, value: FloatArray) -> FloatArray:
    """Each inner reading's distance to the line through its neighbours, scaled so that on a
    straight line it is distributed as the size of the noise (Gasser's pseudo-residuals)."""
    width = time[2:] - time[:-2]
    share = np.divide(time[1:-1] - time[:-2], width, np.full(len(width), 0.5), where=width > 0)
    residual = value[1:-1] - value[:-2] - share * (value[2:] - value[:-2])
    return np.abs(residual) / np.sqrt(1 + share**2 + (1 - share) ** 2)


def error_codes(values: FloatArray) -> BoolArray:
    """Which values are error codes, and over twice the size of any other value."""
    coded = np.isin(values, ERROR_CODES)
    if coded.any():
        coded &= np.abs(values) > 2 * np.fmax.reduce(np.abs(values[~coded]), initial=np.nan)
    return coded
