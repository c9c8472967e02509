"""How far readings are from an asset's limits."""

import numpy as np

from wearcast.core.arrays import FloatArray
from wearcast.core.asset import Asset


def margins(asset: Asset, value: FloatArray) -> FloatArray:
    """Each value's distance to the nearer limit: 0 or less at or past it, infinite without one."""
    above = np.inf if asset.above is None else asset.above
    below = -np.inf if asset.below is None else asset.below
    return np.minimum(above - value, value - below)


def side_of(asset: Asset, value: float) -> int:
    """1 if the limit nearer to this value is the upper one, -1 if the lower, 0 without a limit."""
    if asset.above is None or asset.below is None:
        return (asset.above is not None) - (asset.below is not None)
    return 1 if asset.above - value <= value - asset.below else -1


def limit_on(asset: Asset, side: int) -> float:
    """The upper limit for a `side` of 1 and the lower for -1; NaN if there is none."""
    limit = asset.above if side > 0 else asset.below
    return np.nan if limit is None else limit
