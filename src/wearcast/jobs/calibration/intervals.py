"""Each instrument's chance of being out of tolerance, and the longest interval that it allows."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from wearcast.core.arrays import FloatArray, IntArray
from wearcast.jobs.calibration.drift import DriftPosterior, learn_drift

_SHORTEST = 1 / 24  # As a share of the present interval. A shorter one is no remedy.


@dataclass(frozen=True, eq=False)
class InstrumentModel:
    """The drift of the test points of each instrument's last calibration.

    `owner` is each point's row among the instruments, and `usual` the days in a unit of time.
    `correlation` is that between the drifts of one instrument's points.
    """

    drift: DriftPosterior
    owner: IntArray
    tolerance: FloatArray
    present: FloatArray
    usual: float
    correlation: float

    @classmethod
    def of(cls, frame: pd.DataFrame, instruments: pd.DataFrame) -> "InstrumentModel":
        about = frame.drop_duplicates("series", keep="last").reset_index(drop=True)
        own = instruments.loc[about["asset"], ["day", "life"]].to_numpy()
        about["wanted"] = (about[["day", "life"]].to_numpy() == own).all(axis=1)
        about["share"] = 1 / about.groupby(["asset", "life"])["series"].transform("size")
        usual, series = float(instruments["present"].median()), frame["series"].to_numpy()
        errors = frame[["found", "left"]].to_numpy().T / about["tolerance"].to_numpy()[series]
        found, left = errors.clip(-1e3, 1e3)
        drift = learn_drift(series, frame["day"].to_numpy() / usual, found, left, about)
        wanted = about[about["wanted"]]
        owner = instruments.index.get_indexer(wanted["asset"])
        present, tolerance = instruments["present"].to_numpy(), wanted["tolerance"].to_numpy()
        return cls(drift, owner, tolerance, present, usual, _correlation(frame))

    def chances_by_point(self, days: FloatArray) -> FloatArray:
        return self.drift.chance_out(*(d[self.owner] / self.usual for d in (days, self.present)))

    def chance_out(self, days: FloatArray) -> FloatArray:
        """That any test point is found out of tolerance, so many days after the last calibration.

        It lies between the worst point's chance and what independent points would give. The root
        of (1 - correlation) places it within a few per cent of a Gaussian copula's value.
        """
        chances = self.chances_by_point(days).clip(0, 1)
        firsts = np.flatnonzero(np.diff(self.owner, prepend=-1))
        worst = np.maximum.reduceat(chances, firsts)
        independent = 1 - np.multiply.reduceat(1 - chances, firsts)
        return worst + np.sqrt(1 - self.correlation) * (independent - worst)

    def longest_intervals(self, reliability: float, caps: FloatArray) -> FloatArray:
        """The longest whole number of days, up to the cap, that meets the target.

        Where even a very short interval misses it, calibrating more often cannot mend that. The
        interval is then the longest that adds half the allowed risk to that, and is not lengthened.
        """
        low = np.maximum(np.floor(np.minimum(self.present * _SHORTEST, caps)), 1)
        best = 1 - self.chance_out(low)
        hopeless = best < reliability
        target = np.where(hopeless, best - (1 - reliability) / 2, reliability)
        caps = np.where(hopeless, np.minimum(caps, self.present), caps)
        high = np.maximum(np.floor(caps), low) + 1
        while (high - low > 1).any():
            middle = (low + high) // 2
            met = 1 - self.chance_out(middle) >= target
            low, high = np.where(met, middle, low), np.where(met, high, middle)
        return low

    def governing(self, days: FloatArray) -> pd.DataFrame:
        """For each instrument, the test point likeliest to fail then: its tolerance, its drift a
        day, and the scatter of its next as-found error. The last two are in the errors' unit."""
        drift, times = self.drift, (d[self.owner] / self.usual for d in (days, self.present))
        mean, spread = drift.moments(*times)
        centre = (drift.weight * mean).sum(axis=1)
        variance = (drift.weight * (spread**2 + (mean - centre[:, None]) ** 2)).sum(axis=1)
        columns = {
            "tolerance": self.tolerance,
            "rate": (drift.weight * drift.rate).sum(axis=1) * self.tolerance / self.usual,
            "expected_error": centre * self.tolerance,
            "scatter": np.sqrt(variance) * self.tolerance,
            "chases_scatter": drift.chases_scatter,
        }
        order = np.lexsort((self.chances_by_point(days), self.owner))
        lasts = np.flatnonzero(np.diff(self.owner, append=-1))
        return pd.DataFrame(columns).iloc[order[lasts]].reset_index(drop=True)


def _correlation(frame: pd.DataFrame) -> float:
    """Between two test points' drifts in one calibration, about each point's own mean."""
    drift = frame["drift"] / frame["tolerance"]
    scores = drift - drift.groupby(frame["series"]).transform("mean")
    scores /= (scores**2).groupby(frame["series"]).transform("mean").replace(0, np.nan) ** 0.5
    visits = pd.DataFrame({"sum": scores, "squares": scores**2}).groupby(
        [frame["asset"], frame["day"]]
    )
    sums, count = visits.sum(), visits["sum"].count()
    pairs = (count * (count - 1)).sum()
    return float(np.clip((sums["sum"] ** 2 - sums["squares"]).sum() / (pairs + 10), 0, 1))
