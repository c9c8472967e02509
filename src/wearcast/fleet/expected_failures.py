"""How many of a fleet's assets will have reached their limit by each date.

The expected count is the sum of the assets' own chances. Its interval needs more, since their
forecasts err together: they share a forecaster, what it learnt from their sisters, and the future's
operating conditions. A Gaussian copula ties each asset to the fleet, its group and its location.
"""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
import pandas as pd

from wearcast.core.arrays import FloatArray, IntArray
from wearcast.core.asset import Asset, Signal
from wearcast.core.errors import InputError, check_level
from wearcast.core.register import Register, label_codes
from wearcast.fleet.forecasts import FleetForecast

_DRAWS, _BATCH = 2000, 1000
# The share of a forecast's error, as a variance, that other assets have too: where records bend
# every way, and where they all bend one way. These were set on simulated fleets of many kinds.
_UNRELATED, _ALIKE = 0.08, 0.45
_LOCATION = 0.5  # Points of one location have this share of the rest in common.
_MOST_RECORDS = 500


def expected_failures(
    fleet: FleetForecast,
    chances_by: Callable[[Any], pd.Series],
    times: Any,
    level: float | None = None,
    counted: Register | None = None,
) -> pd.DataFrame:
    """A row per time: the `expected` count of assets past their limit, with its `low` and `high`.

    `chances_by` gives each asset's chance by one time, with NaN for those that are left out.
    `counted` holds the things that it names, if they are not the fleet's own assets.
    """
    register, level = counted or fleet.register, fleet.settings.level if level is None else level
    check_level(level)
    clock, asked = register.clock, list(times) if np.ndim(times) else [times]
    numbers = clock.numbers(asked, "times")
    if not asked or not np.isfinite(numbers).all():
        raise InputError("Give one or more times, with none blank.", "times")
    chances = pd.concat([chances_by(time) for time in asked], axis=1).dropna()
    if chances.empty:
        message = "No asset has a life to count. Give a limit with `above` or `below`."
        raise InputError(message, "above")
    assets = [asset for asset in register.assets if asset.name in chances.index]
    by_asset = chances.loc[[asset.name for asset in assets]].to_numpy(float)
    shared = shared_error([model.history.current.signal for model in fleet.models.values()])
    counts = failure_counts(by_asset, assets, shared, fleet.settings.seed)
    low, high = np.quantile(counts, [(1 - level) / 2, (1 + level) / 2], 1, method="inverted_cdf")
    table = {"expected": by_asset.sum(axis=0), "low": low, "high": high}
    return pd.DataFrame(table, pd.Index(clock.times(numbers), name="time"))


def shared_error(records: Sequence[Signal]) -> float:
    """The share of forecast error that assets have in common.

    Records that bend the same way follow one law or one history of conditions. Their forecasts
    then all rest on how that bend goes on, and so err together.
    """
    bends = []
    for record in records[:: len(records) // _MOST_RECORDS + 1]:
        if len(np.unique(record.time)) > 2:
            time = (record.time - record.time[0]) / record.span
            bend = np.polyfit(time, record.value - record.value[0], 2)[0]
            bends.append(np.sign(bend) * (abs(bend) > 1e-9 * np.ptp(record.value)))
    if len(bends) < 3:
        return (_UNRELATED + _ALIKE) / 2
    # This is the mean product of the signs over all pairs of records.
    agreement = (sum(bends) ** 2 - len(bends)) / (len(bends) * (len(bends) - 1))
    return float(_UNRELATED + (_ALIKE - _UNRELATED) * np.sqrt(max(agreement, 0)))


def failure_counts(
    chances: FloatArray, assets: Sequence[Asset], shared: float, seed: int = 0
) -> IntArray:
    """Draws of the count, by time and by draw, from chances by asset and by time. Half of the
    `shared` error is common to the fleet, and half to each group."""
    from scipy.special import ndtri

    rng = np.random.default_rng(seed)
    groups = label_codes(asset.group for asset in assets)
    locations = label_codes((a.name,) if a.location is None else a.location for a in assets)
    fleet = ndtri((np.arange(_DRAWS) + 0.5) / _DRAWS)
    common = fleet + rng.standard_normal((groups.max() + 1, _DRAWS), np.float32)
    thresholds, counts = ndtri(chances), np.zeros((chances.shape[1], _DRAWS), np.int64)
    order = np.argsort(locations, kind="stable")
    # Batches bound the memory. Each holds whole locations.
    edges = locations[order].searchsorted(np.arange(_BATCH, len(order), _BATCH))
    for batch in np.split(order, edges):
        distinct, which = np.unique(locations[batch], return_inverse=True)
        local = np.sqrt(_LOCATION) * rng.standard_normal((len(distinct), _DRAWS), np.float32)[which]
        local += np.sqrt(1 - _LOCATION) * rng.standard_normal(local.shape, np.float32)
        scores = np.sqrt(shared / 2) * common[groups[batch]] + np.sqrt(1 - shared) * local
        for count, threshold in zip(counts, thresholds[batch].T, strict=True):
            count += (scores < threshold[:, None]).sum(axis=0)
    return counts
