"""What the records show without any model: failures, intervals and the pooled figures."""

import numpy as np
import pandas as pd
from scipy.special import chdtri

from wearcast.tables.schema.codes import extremes

_RECENT, _REPEATED = 4, 2  # A repeat offender failed this many of its most recent calibrations.
_LIMIT = 1 + 1e-9  # An error exactly at the tolerance is in it, even after a subtraction.
_WORSE = 0.1  # An adjustment that adds this share of the tolerance to the error made it worse.


def with_drifts(frame: pd.DataFrame) -> pd.DataFrame:
    """The records with the error that each test point was left with (`after`), and its `drift`
    since the calibration before. `series` numbers each test point of each life."""
    keys = frame[["asset", "life", "point"]].to_numpy()
    first = np.append(True, (keys[1:] != keys[:-1]).any(axis=1))
    after = frame["left"].fillna(frame["found"])
    drift = (frame["found"] - after.shift()).mask(first)
    return frame.assign(series=first.cumsum() - 1, after=after, drift=drift)


def by_calibration(frame: pd.DataFrame) -> pd.DataFrame:
    """A row per calibration, where the worst test point governs. `found`, `after` and `drift` are
    signed shares of the tolerance, and `gap` is the days since the calibration before."""
    groups = frame.groupby(["asset", "life", "day"])
    calibrations, codes = groups["group"].first().reset_index(), groups.ngroup().to_numpy()
    for column in ("found", "after", "drift"):
        shares = (frame[column] / frame["tolerance"]).to_numpy()
        low, high = extremes(shares, codes, len(calibrations))
        calibrations[column] = np.where(high + low >= 0, high, low)
    changed = frame["found"].notna() & (frame["after"] != frame["found"])
    return calibrations.assign(
        gap=calibrations.groupby("asset")["day"].diff().replace(0, np.nan),
        adjusted=np.bincount(codes, changed) > 0,
        failed=(calibrations["found"].abs() > _LIMIT) | (np.bincount(codes, frame["marked"]) > 0),
        left_outside=calibrations["after"].abs() > _LIMIT,
    )


def by_instrument(calibrations: pd.DataFrame) -> pd.DataFrame:
    """A row per instrument: its last calibration, and counts over its present life. Its `present`
    interval is the middle one of its last three, or its group's if it has none."""
    last_life = calibrations.groupby("asset")["life"].transform("max")
    current = calibrations[calibrations["life"] == last_life]
    groups = current.groupby("asset")
    last = groups.tail(1).set_index("asset")
    worse = current["adjusted"] & (current["after"].abs() > current["found"].abs() + _WORSE)
    gaps = calibrations.dropna(subset="gap")
    present = gaps.groupby("asset").tail(3).groupby("asset")["gap"].quantile(0.5, "lower")
    usual = last["group"].map(gaps.groupby("group")["gap"].median()).fillna(gaps["gap"].median())
    return last.assign(
        calibrations=groups.size(),
        intervals=groups["drift"].count(),
        failures=groups["failed"].sum(),
        repeat_offender=groups.tail(_RECENT).groupby("asset")["failed"].sum() >= _REPEATED,
        adjustments=groups["adjusted"].sum(),
        left_worse=worse.groupby(current["asset"]).sum(),
        present=present.reindex(last.index).fillna(usual),
    )


def by_group(calibrations: pd.DataFrame, reliability: float, step: float) -> pd.DataFrame:
    """A row per group, by two plain rules that treat all its instruments alike.

    The interval is the mean one × ln(target) / ln(share found in tolerance), as for exponential
    times to failure. The drift bound is the normal tolerance bound |mean| + k × standard deviation,
    with Howe's k for 95 % of drifts at 95 % confidence.
    """
    groups = calibrations.dropna(subset="drift").groupby("group")
    count, failed, interval = groups.size(), groups["failed"].sum(), groups["gap"].mean()
    share, dof = 1 - failed / count, (count - 1).replace(0, np.nan)
    with np.errstate(divide="ignore"):
        ratio = np.minimum(np.abs(np.log(reliability) / np.log(share)), step)
    k = 1.96 * np.sqrt(dof * (1 + 1 / count) / chdtri(dof, 0.95))
    mean, sd = groups["drift"].mean(), groups["drift"].std()
    columns = {
        "instruments": groups["asset"].nunique(),
        "checks": count,
        "in_tolerance": count - failed,
        "observed_reliability": share,
        "mean_interval_days": interval,
        "pooled_interval_days": np.floor(interval * ratio),
        "drift_mean": mean,
        "drift_sd": sd,
        "drift_bound": mean.abs() + k * sd,
    }
    return pd.DataFrame(columns)
