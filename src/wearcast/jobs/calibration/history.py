"""What the records show without any model: failures, intervals and the pooled figures."""

import numpy as np
import pandas as pd
from scipy.special import chdtri

from wearcast.core.arrays import FloatArray

RECENT, REPEATED = 4, 2  # A repeat offender failed this many of its most recent calibrations.
_SLACK = 1 + 1e-9  # An error exactly at the tolerance is in it, even after a subtraction.
_WORSE = 0.1  # An adjustment that adds this share of the tolerance to the error made it worse.


def with_series(frame: pd.DataFrame) -> pd.DataFrame:
    """The records with each test point's `series`, the error that it was left with (`after`), and
    its `drift` over the `gap` since the calibration before."""
    keys = frame[["asset", "life", "point"]].to_numpy()
    first = np.append(True, (keys[1:] != keys[:-1]).any(axis=1))
    after = frame["left"].fillna(frame["found"])
    return frame.assign(
        series=first.cumsum() - 1,
        after=after,
        gap=frame["day"].diff().mask(first),
        drift=(frame["found"] - after.shift()).mask(first),
    )


def calibrations(frame: pd.DataFrame) -> pd.DataFrame:
    """A row per calibration, where the worst test point governs. `found`, `after` and `drift` are
    signed shares of the tolerance."""
    keys = frame[["asset", "life", "day"]]
    groups = keys.groupby(list(keys))
    visit = groups.ngroup().to_numpy()
    visits = frame[[*keys, "group"]].iloc[np.unique(visit, return_index=True)[1]]
    visits = visits.reset_index(drop=True)
    for column in ("found", "after", "drift"):
        visits[column] = _worst((frame[column] / frame["tolerance"]).to_numpy(), visit, len(visits))
    changed = frame["found"].notna() & (frame["after"] != frame["found"])
    return visits.assign(
        gap=visits.groupby("asset")["day"].diff().replace(0, np.nan),
        adjusted=np.bincount(visit, changed) > 0,
        failed=(visits["found"].abs() > _SLACK) | (np.bincount(visit, frame["marked"]) > 0),
        left_out=visits["after"].abs() > _SLACK,
    )


def _worst(values: FloatArray, codes: np.ndarray, count: int) -> FloatArray:
    low, high = np.full(count, np.nan), np.full(count, np.nan)
    np.fmin.at(low, codes, values)
    np.fmax.at(high, codes, values)
    return np.where(high + low >= 0, high, low)


def instrument_history(visits: pd.DataFrame) -> pd.DataFrame:
    """A row per instrument, of its present life. Its `present` interval is the middle one of its
    last three, or its group's if it has none."""
    own = visits[visits["life"] == visits.groupby("asset")["life"].transform("max")]
    last, groups = (
        own.drop_duplicates("asset", keep="last").set_index("asset"),
        own.groupby("asset"),
    )
    worse = own["adjusted"] & (own["after"].abs() > own["found"].abs() + _WORSE)
    gaps = visits.dropna(subset="gap")
    present = gaps.groupby("asset").tail(3).groupby("asset")["gap"].quantile(0.5, "lower")
    usual = last["group"].map(gaps.groupby("group")["gap"].median()).fillna(gaps["gap"].median())
    return last.drop(columns=["gap", "drift"]).assign(
        calibrations=groups.size(),
        intervals=groups["drift"].count(),
        failures=groups["failed"].sum(),
        repeat_offender=groups.tail(RECENT).groupby("asset")["failed"].sum() >= REPEATED,
        adjustments=groups["adjusted"].sum(),
        left_worse=worse.groupby(own["asset"]).sum(),
        present=present.reindex(last.index).fillna(usual),
    )


def pooled(visits: pd.DataFrame, reliability: float, step: float) -> pd.DataFrame:
    """A row per group, by two plain rules that treat all its instruments alike.

    The interval is the mean one × ln(target) / ln(share found in tolerance), which takes failures
    to come at a steady rate. The drift bound is |mean| + k × standard deviation, with Howe's k for
    95 % of drifts at 95 % confidence.
    """
    groups = visits.dropna(subset="drift").groupby("group")
    count, failed, interval = groups.size(), groups["failed"].sum(), groups["gap"].mean()
    share, freedom = 1 - failed / count, (count - 1).replace(0, np.nan)
    with np.errstate(divide="ignore"):
        ratio = np.minimum(np.abs(np.log(reliability) / np.log(share)), step)
    k = 1.96 * np.sqrt(freedom * (1 + 1 / count) / chdtri(freedom, 0.95))
    mean, spread = groups["drift"].mean(), groups["drift"].std()
    columns = {
        "instruments": groups["asset"].nunique(),
        "checks": count,
        "in_tolerance": count - failed,
        "observed_reliability": share,
        "mean_interval_days": interval,
        "pooled_interval_days": np.floor(interval * ratio),
        "drift_mean": mean,
        "drift_sd": spread,
        "drift_bound": mean.abs() + k * spread,
    }
    return pd.DataFrame(columns)
