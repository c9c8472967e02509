"""Uncertainty that no record shows: of a run-away, and of conditions outside the range seen."""

import numpy as np

from wearcast.core.arrays import FloatArray
from wearcast.core.asset import Asset
from wearcast.core.notes import Note

_FAST = 0.2  # The share of paths that are moved toward a run-away.
_STRETCH = 0.9  # How much further they go, as a share of their lead on the others.
_ONSET = 0.1  # The time over which that sets in, as a share of the length of record.
_NEAR = 0.2  # A condition within this share of the range's width from it still counts as seen.
MOST_LOG_RATE_ERROR = 1.5


def skewed(
    paths: FloatArray, ahead: FloatArray, asset: Asset, rate: FloatArray, record_length: float
) -> FloatArray:
    """The paths with the fastest fifth moved further, as wear runs away more often than it stops.

    Wear runs toward the asset's only limit, or else the way that the `rate` points.
    """
    sign = asset.wear_sign or np.sign(rate.sum())
    wear, rank = sign * paths, int((1 - _FAST) * paths.shape[1])
    lead = np.maximum(wear - np.partition(wear, rank)[:, rank, None], 0)
    return paths - sign * _STRETCH * np.expm1(-ahead / (_ONSET * record_length))[:, None] * lead


def extrapolation_error(
    value: FloatArray, low: FloatArray | float, high: FloatArray | float
) -> FloatArray:
    """The standard error of the log rate: 0.5 times a condition's distance outside the range seen.

    The distance is in widths of the range, or relative to its value if it has no width.
    """
    width = np.where(high > low, np.subtract(high, low), np.abs(high) + (high == 0))
    outside = np.nan_to_num(np.abs(value - np.clip(value, low, high))) / width
    return np.minimum(0.5 * outside, MOST_LOG_RATE_ERROR) * (outside > _NEAR)


def extrapolation_note(asset: Asset, name: str, value: float, low: float, high: float) -> Note:
    message = (
        f'Its "{name}" of {value:.4g} lies outside the {low:.4g} to {high:.4g} under which the '
        "readings were taken. The effect of that is a guess, so the forecast is wider."
    )
    return Note("extrapolated", message, asset.name)
