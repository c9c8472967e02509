"""Each instrument's chance of being out of tolerance, and the longest interval that it allows."""

import numpy as np
import pandas as pd

from wearcast.core.arrays import FloatArray
from wearcast.jobs.calibration.drift import DriftLearner

_SHORTEST = 1 / 24  # As a share of the present interval. A shorter one is no remedy.


class InstrumentModel:
    """The drift of the test points of each instrument's last calibration.

    The methods take and give an entry for each of the `instruments`. `days` count from the last
    calibration.
    """

    def __init__(self, frame: pd.DataFrame, instruments: pd.DataFrame) -> None:
        series = frame.drop_duplicates("series", keep="last").reset_index(drop=True)
        last = instruments.loc[series["asset"], ["day", "life"]].to_numpy()
        is_current = (series[["day", "life"]].to_numpy() == last).all(axis=1)
        self._present = instruments["present"].to_numpy()
        self._time_unit = float(instruments["present"].median())
        self._drift = DriftLearner(frame, series, self._time_unit).posterior(is_current)
        self._instrument = instruments.index.get_indexer(series["asset"][is_current])
        self._tolerance = series["tolerance"][is_current].to_numpy()
        self._correlation = _correlation_between_points(frame)

    def chance_out(self, days: FloatArray) -> FloatArray:
        """The chance that any test point is found out of tolerance.

        It lies between the worst point's chance and what independent points would give. The root
        of (1 - correlation) places it within a few per cent of a Gaussian copula's value.
        """
        chances = self._drift.chance_out(*self._times(days)).clip(0, 1)
        firsts = np.flatnonzero(np.diff(self._instrument, prepend=-1))
        worst = np.maximum.reduceat(chances, firsts)
        independent = 1 - np.multiply.reduceat(1 - chances, firsts)
        return worst + np.sqrt(1 - self._correlation) * (independent - worst)

    def longest_intervals(self, reliability: float, caps: FloatArray) -> FloatArray:
        """The longest whole number of days, up to the cap, that meets the target, by bisection.

        Where even a very short interval misses it, calibrating more often cannot mend that. The
        interval is then the longest that adds half the allowed risk to that, and is not lengthened.
        """
        low = np.maximum(np.floor(np.minimum(self._present * _SHORTEST, caps)), 1)
        best = 1 - self.chance_out(low)
        unreachable = best < reliability
        target = np.where(unreachable, best - (1 - reliability) / 2, reliability)
        caps = np.where(unreachable, np.minimum(caps, self._present), caps)
        high = np.maximum(np.floor(caps), low) + 1
        while (high - low > 1).any():
            middle = (low + high) // 2
            met = 1 - self.chance_out(middle) >= target
            low, high = np.where(met, middle, low), np.where(met, high, middle)
        return low

    def governing_points(self, days: FloatArray) -> pd.DataFrame:
        """The test point that is likeliest to fail then: its tolerance, its drift a day, and the
        mean and standard deviation of its next as-found error, all in the errors' unit."""
        drift, times, tolerance = self._drift, self._times(days), self._tolerance
        means, sds = drift.moments(*times)
        mean = (drift.weight * means).sum(axis=1)
        variance = (drift.weight * (sds**2 + (means - mean[:, None]) ** 2)).sum(axis=1)
        columns = {
            "tolerance": tolerance,
            "rate": (drift.weight * drift.rate).sum(axis=1) * tolerance / self._time_unit,
            "expected_error": mean * tolerance,
            "scatter": np.sqrt(variance) * tolerance,
            "only_scatter": drift.only_scatter,
        }
        order = np.lexsort((drift.chance_out(*times), self._instrument))
        lasts = np.flatnonzero(np.diff(self._instrument, append=-1))
        return pd.DataFrame(columns).iloc[order[lasts]]

    def _times(self, days: FloatArray) -> FloatArray:
        """Each test point's time ahead and its present interval, in the drift model's unit."""
        return np.array([days, self._present])[:, self._instrument] / self._time_unit


def _correlation_between_points(frame: pd.DataFrame) -> float:
    """The intraclass correlation of the drifts in one calibration, each standardised within its own
    series. It is shrunk towards zero as if by ten more pairs."""
    drift = frame["drift"] / frame["tolerance"]
    scores = drift - drift.groupby(frame["series"]).transform("mean")
    scores /= (scores**2).groupby(frame["series"]).transform("mean").replace(0, np.nan) ** 0.5
    calibrations = frame.assign(score=scores, square=scores**2).groupby(["asset", "day"])
    products = calibrations["score"].sum() ** 2 - calibrations["square"].sum()
    count = calibrations["score"].count()
    return float(np.clip(products.sum() / ((count * (count - 1)).sum() + 10), 0, 1))
