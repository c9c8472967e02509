"""Which assets have worn clearly faster since a date than they did before it.

The test uses only the screened readings, so its answer is the same for every forecaster.
"""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from wearcast.core.arrays import BoolArray, FloatArray, IntArray
from wearcast.core.asset import Asset
from wearcast.core.measures.gauge import last_decimal_place
from wearcast.core.register import label_codes
from wearcast.screening.history import History

_FASTER = 1.5  # A jump is to at least this many times the earlier rate.
_FALSE_ALARMS = 0.01  # The chance that noise alone lists any asset of a register.
_LEAST_THRESHOLD, _MOST_THRESHOLD = 3.0, 5.0  # In standard errors that a jump must clear.
_OF_MARGIN = 0.2  # In a very small table, a gap of this share of the margin to the limit is a jump.
_WINDOW = 8  # Earlier readings that give the earlier rate, or twice the new ones if that is more.
_POOLED = 10  # A group of this many assets pools its noise, with this many readings' weight.


def rate_jumps(histories: Sequence[History], since: float) -> pd.DataFrame:
    """The rates `before` and `after` the time `since`, for each asset whose rate has jumped.

    A line is fitted to the earlier readings. The rate after is that of a second line, which leaves
    the first at its last reading and runs through the new ones. It has jumped if it is half as
    fast again, and the gap that opens between the lines is beyond the readings' noise.
    """
    from scipy.special import ndtr, ndtri, stdtrit

    found = [window for history in histories if (window := _window(history, since))]
    if not found:
        return pd.DataFrame(columns=["before", "after"], dtype=float)
    assets, times, values = zip(*found, strict=True)
    owner = np.repeat(np.arange(len(assets)), list(map(len, times)))
    time, value = np.concatenate(times), np.concatenate(values)
    old, ahead = time <= 0, np.maximum(time, 0)

    def total(terms: np.ndarray) -> np.ndarray:
        return np.bincount(owner, terms, len(assets))

    count = total(1.0 * old)
    mean_time, mean_value = total(old * time) / count, total(old * value) / count
    centred, deviation = time - mean_time[owner], value - mean_value[owner]
    time_squares = total(old * centred**2)
    before = total(old * centred * deviation) / time_squares
    residual = deviation - before[owner] * centred
    increase = total(residual * ahead) / total(ahead**2)
    after = before + increase
    # The gap between the lines at the last reading, scaled to have the variance of one reading.
    end = np.array([window[-1] for window in times])
    gap = increase * end / np.sqrt(1 + 1 / count + (end - mean_time) ** 2 / time_squares)

    # Two earlier readings fit their line exactly, so then the gap is all that shows the noise.
    dof = np.maximum(count - 2, 1)
    squares = np.where(count > 2, total(old * residual**2), gap**2)
    noise = _pooled_noise(squares, dof, label_codes(asset.group for asset in assets), count > 2)
    noise = np.maximum(noise, last_decimal_place(value) / 12**0.5)
    chance = min(_FALSE_ALARMS / len(assets), ndtr(-_LEAST_THRESHOLD))
    threshold = min(max(-stdtrit(dof.sum(), chance), -ndtri(chance)), _MOST_THRESHOLD)
    # With two limits or none, either direction is harmful.
    wear_sign = np.array([asset.wear_sign for asset in assets])
    sign = np.where(wear_sign, wear_sign, np.where(after >= 0, 1, -1))
    clear = sign * gap > threshold * noise
    if dof.sum() < _POOLED:  # So few readings cannot show their noise, but the limit is a scale.
        margin = np.abs(np.array([asset.limit for asset in assets], float) - mean_value)
        clear |= sign * gap > _OF_MARGIN * margin
    jumped = clear & (sign * after > _FASTER * np.abs(before))
    names = pd.Index([asset.name for asset in assets], dtype=object)
    return pd.DataFrame({"before": before, "after": after}, names)[jumped]


def _window(history: History, since: float) -> tuple[Asset, FloatArray, FloatArray] | None:
    """The present life's readings around `since`, timed from the last one before it."""
    if not history.measured or not history.kept:
        return None
    signal = history.current.signal
    split = int(history.asset.signal.time[history.kept[-1]].searchsorted(since, "right"))
    first = max(split - max(_WINDOW, 2 * (len(signal) - split)), 0)
    if not split or not signal.time[first] < signal.time[split - 1] < signal.time[-1]:
        return None
    return history.asset, signal.time[first:] - signal.time[split - 1], signal.value[first:]


def _pooled_noise(
    squares: FloatArray, dof: FloatArray, groups: IntArray, has_residuals: BoolArray
) -> FloatArray:
    """Each asset's standard deviation: its group's median, updated by its own residuals."""
    from scipy.special import chdtri

    variances = pd.Series(squares / chdtri(dof, 0.5))
    by_group = variances.groupby(groups)
    large = by_group.transform("size") >= _POOLED
    pooled = np.where(large, by_group.transform("median"), variances.median())
    return np.sqrt((has_residuals * squares + _POOLED * pooled) / (has_residuals * dof + _POOLED))
