"""Wear runs away more often than it stops, so a forecast's band is wider on the side of wear."""

import numpy as np

from wearcast.core.arrays import FloatArray
from wearcast.core.asset import Asset

_FAST = 0.2  # the share of paths that are moved
_STRETCH = 0.9  # how much further they go, as a share of their lead on the others
_ONSET = 0.1  # the time over which that sets in, as a share of the `experience`


def skewed(
    paths: FloatArray, ahead: FloatArray, asset: Asset, rate: FloatArray, experience: float
) -> FloatArray:
    """The paths with the fastest fifth moved further ahead. The median stays where it is.

    Wear runs towards the asset's only limit, or else the way that the `rate` points. `experience`
    is the length of record behind the forecast.
    """
    if (asset.above is None) == (asset.below is None):
        sign = np.sign(rate.sum())
    else:
        sign = 1.0 if asset.below is None else -1.0
    wear, place = sign * paths, int((1 - _FAST) * paths.shape[1])
    lead = np.maximum(wear - np.sort(wear)[:, place, None], 0)
    return paths - sign * _STRETCH * np.expm1(-ahead / (_ONSET * experience))[:, None] * lead
