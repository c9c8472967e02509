"""The extra uncertainty of a forecast under a condition outside the range that was seen."""

import numpy as np

from wearcast.core.arrays import FloatArray
from wearcast.core.asset import Asset
from wearcast.core.notes import Note

_NEAR = 0.2  # A value within this share of the range's width from it still counts as seen.
MOST_CLOCK_ERROR = 1.5


def clock_error(value: FloatArray, low: FloatArray | float, high: FloatArray | float) -> FloatArray:
    """The standard error of the log rate: 0.5 times the value's distance outside the range.

    The distance is in widths of the range, or relative to its value if it has no width.
    """
    width = np.where(high > low, np.subtract(high, low), np.abs(high) + (high == 0))
    outside = np.nan_to_num(np.abs(value - np.clip(value, low, high))) / width
    return np.minimum(0.5 * outside, MOST_CLOCK_ERROR) * (outside > _NEAR)


def unseen_note(asset: Asset, name: str, value: float, low: float, high: float) -> Note:
    message = (
        f'Its "{name}" of {value:.4g} lies outside the {low:.4g} to {high:.4g} under which the '
        "readings were taken. The effect of that is a guess, so the forecast is wider."
    )
    return Note("extrapolated", message, asset.name)
