"""How many of a fleet's assets will have reached their limit by each date.

The expected count is the sum of the assets' own chances. Its interval needs more, since their
forecasts err together: they share a forecaster, what it learnt from their sisters, and the future's
operating conditions. A Gaussian copula ties each asset to the fleet, its group and its location.
"""

from collections.abc import Callable, Hashable, Sequence
from typing import Any

import numpy as np
import pandas as pd

from wearcast.core.arrays import FloatArray, IntArray
from wearcast.core.asset import Asset
from wearcast.core.errors import InputError, check_level
from wearcast.core.register import Register

_DRAWS, _BATCH = 2000, 1000
# The shares of a forecast's error, as a variance, that it has in common with the whole fleet and
# with its group. Points of one location have this share of the rest in common too.
_FLEET, _GROUP, _LOCATION = 0.1, 0.1, 0.5


def expected_failures(
    register: Register, chances_by: Callable[[Any], pd.Series], times: Any, level: float, seed: int
) -> pd.DataFrame:
    """A row per time: the `expected` count of assets past their limit, with its `low` and `high`.

    `chances_by` gives each asset's chance by one time, with NaN for those that are left out.
    """
    check_level(level)
    clock, asked = register.clock, list(times) if np.ndim(times) else [times]
    numbers = clock.numbers(asked, "times")
    if not asked or not np.isfinite(numbers).all():
        raise InputError("Give one or more times, with none blank.", "times")
    chances = pd.concat([chances_by(time) for time in asked], axis=1).dropna()
    if chances.empty:
        message = "No asset has a life to count. Give a limit with `above` or `below`."
        raise InputError(message, "above")
    known = {asset.name: asset for asset in register.assets}
    names = [name for name in known if name in chances.index]
    own = chances.loc[names].to_numpy(float)
    counts = failure_counts(own, [known[name] for name in names], seed)
    low, high = np.quantile(counts, [(1 - level) / 2, (1 + level) / 2], 1, method="inverted_cdf")
    table = {"expected": own.sum(axis=0), "low": low, "high": high}
    return pd.DataFrame(table, pd.Index(clock.times(numbers), name="time"))


def failure_counts(chances: FloatArray, assets: Sequence[Asset], seed: int = 0) -> IntArray:
    """Draws of the count, by time and by draw, from chances by asset and by time."""
    from scipy.special import ndtri

    rng = np.random.default_rng(seed)
    groups = _codes([asset.group for asset in assets])
    places = _codes([(a.name,) if a.location is None else a.location for a in assets])
    fleet = np.sqrt(_FLEET) * ndtri((np.arange(_DRAWS) + 0.5) / _DRAWS)
    shared = fleet + np.sqrt(_GROUP) * rng.standard_normal((groups.max() + 1, _DRAWS), np.float32)
    thresholds, counts = ndtri(chances), np.zeros((chances.shape[1], _DRAWS), np.int64)
    order = np.argsort(places, kind="stable")
    # Batches bound the memory. Each holds whole locations.
    for batch in np.split(order, places[order].searchsorted(np.arange(_BATCH, len(order), _BATCH))):
        found, place = np.unique(places[batch], return_inverse=True)
        own = np.sqrt(_LOCATION) * rng.standard_normal((len(found), _DRAWS), np.float32)[place]
        own += np.sqrt(1 - _LOCATION) * rng.standard_normal(own.shape, np.float32)
        scores = shared[groups[batch]] + np.sqrt(1 - _FLEET - _GROUP) * own
        for count, threshold in zip(counts, thresholds[batch].T, strict=True):
            count += (scores < threshold[:, None]).sum(axis=0)
    return counts


def _codes(labels: Sequence[Hashable]) -> IntArray:
    found: dict[Hashable, int] = {}
    return np.array([found.setdefault(label, len(found)) for label in labels])
