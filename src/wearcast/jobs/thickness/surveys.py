"""Offsets shared by a whole survey, as a new gauge or contractor brings.

A gauge moves every reading alike. Corrosion moves fast locations more than slow ones and one
circuit more than another, so a shift that differs between them is left in the readings.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import pairwise

import numpy as np
import pandas as pd

from wearcast.core.arrays import FloatArray, IntArray
from wearcast.core.asset import Asset
from wearcast.jobs.thickness.rule import GROSS

_APART, _LONGEST = 1 / 12, 1 / 4  # Years between two surveys, and within one.
_FEWEST = 6  # Locations that must show a shift.
_CLEAR, _HINT = 4.0, 1.0  # Standard errors. A hint of real loss is enough to leave it in.
_MATERIAL = 0.75  # A shift under this many times the gauge's scatter does no harm.
_UNEVEN = 0.4  # The share of a shift that slow locations, or a circuit, may fall short by.


@dataclass(frozen=True)
class Offset:
    """Readings from `start` to `end` stand `size` above the trends of their `locations`."""

    start: float
    end: float
    locations: int
    size: float


def find_offsets(assets: Sequence[Asset], year: float) -> list[Offset]:
    """The surveys that stand off, found one at a time since each tilts the trends of the rest.

    If more than a third of the surveys seem to, the trends are curved and none is an offset.
    """
    if sum(asset.signal.span > 0 for asset in assets) < _FEWEST:
        return []
    readings = _readings(assets, year)
    sizes: dict[int, float] = {}
    most = max(readings["survey"].nunique() // 3, 1)
    for _ in range(3 * most + 1):
        shifts = _shifts(readings)
        survey, size = _largest(shifts, floor=1e-3 * readings["value"].median())
        if not size:
            break
        if len({*sizes, survey}) > most:
            return []
        if not _like_a_gauge(readings, shifts[shifts["survey"] == survey], size):
            break
        sizes[survey] = sizes.get(survey, 0.0) + size
        readings.loc[readings["survey"] == survey, "value"] -= size
    parts = [(readings[readings["survey"] == survey], sizes[survey]) for survey in sorted(sizes)]
    return [
        Offset(part["time"].min(), part["time"].max(), part["location"].nunique(), size)
        for part, size in parts
    ]


def without_offsets(asset: Asset, offsets: Sequence[Offset]) -> Asset:
    """The asset with each offset taken out of its readings, which keep their order."""
    time, value = asset.signal.time, asset.signal.value
    for offset in offsets:
        value = value - offset.size * ((offset.start <= time) & (time <= offset.end))
    return replace(asset, signal=replace(asset.signal, value=value))


def _readings(assets: Sequence[Asset], year: float) -> pd.DataFrame:
    """A row per reading. A `part` is a location's time between renewals, logged or plain."""
    counts = [len(asset.signal) for asset in assets]
    time = np.concatenate([asset.signal.time for asset in assets])
    location = np.repeat(np.arange(len(assets)), counts)
    renewals = [[e.time for e in asset.events if e.kind != "shutdown"] for asset in assets]
    life = [
        np.searchsorted(sorted(times), asset.signal.time, "right")
        for times, asset in zip(renewals, assets, strict=True)
    ]
    value = np.concatenate([asset.signal.value for asset in assets])
    regrown = np.diff(value, prepend=np.inf) > GROSS * value
    new_part = np.diff(location, prepend=-1) | np.diff(np.concatenate(life), prepend=0) | regrown
    circuits = pd.factorize(pd.Series([asset.group for asset in assets], dtype=object))[0]
    return pd.DataFrame(
        {
            "location": location,
            "circuit": circuits[location],
            "part": np.cumsum(new_part != 0),
            "survey": _surveys(time / year),
            "time": time,
            "value": value,
        }
    )


def _surveys(years: FloatArray) -> IntArray:
    dates, place = np.unique(years, return_inverse=True)
    starts = [dates[0]]
    for before, date in pairwise(dates):
        if date - before > _APART or date - starts[-1] > _LONGEST:
            starts.append(date)
    return np.searchsorted(starts, dates, "right")[place]


def _shifts(readings: pd.DataFrame) -> pd.DataFrame:
    """How far each part's readings in each survey stand from the line through its others.

    With residuals r from the whole line, that is sum(r) / weight, and its variance is the gauge's
    over the weight: k - k²/n - sum(t)² / Stt for k of the part's n readings, at centred times t.
    """
    parts = readings.groupby("part")
    t, y = (readings[name] - parts[name].transform("mean") for name in ("time", "value"))
    stt = (t * t).groupby(readings["part"]).transform("sum")
    slope = (t * y).groupby(readings["part"]).transform("sum") / stt.where(stt > 0)
    terms = readings.assign(t=t, r=y - slope * t, n=parts["time"].transform("size"), k=1)
    cells = terms.assign(stt=stt, slope=slope).groupby(["survey", "part"], as_index=False)
    sums = cells.agg(
        dict.fromkeys(["t", "r", "k"], "sum")
        | dict.fromkeys(["n", "stt", "slope", "circuit"], "first")
    )
    weight = sums["k"] - sums["k"] ** 2 / sums["n"] - sums["t"] ** 2 / sums["stt"]
    return sums.assign(weight=weight, shift=sums["r"] / weight)[weight > 0.01]


def _largest(shifts: pd.DataFrame, floor: float) -> tuple[int, float]:
    """The survey whose shift explains most, and that shift; 0 if none is clear and material.

    Three readings cannot tell which is off, and then the smallest shift wins.
    """
    best, found = 0.0, (0, 0.0)
    for survey, own in shifts.groupby("survey"):
        if len(own) >= _FEWEST:
            size, scatter = _centre(own)
            least = max(scatter, floor) * max(_MATERIAL, _CLEAR * _doubt(own))
            explained = abs(size) ** 1.9 * own["weight"].sum()
            if abs(size) > least and explained > best:
                best, found = explained, (survey, size)
    return found


def _like_a_gauge(readings: pd.DataFrame, own: pd.DataFrame, size: float) -> bool:
    """A loss stays if it adds scatter, or is the latest in just one of several circuits."""
    scatter = _centre(own)[1]
    if size < 0:
        alone = own["circuit"].nunique() == 1 < readings["circuit"].nunique()
        others = _shifts(readings[readings["survey"] != own["survey"].iloc[0]])
        usual = _centre(others)[1] if len(others) else np.inf
        if (alone and (own["t"] > 0).all()) or scatter > max(2 * usual, -size / 8):
            return False
    # The very slowest are parts that were replaced without a word.
    pace = own["slope"].rank(pct=True, ascending=False)

    def falls_short(part: pd.DataFrame, others: pd.DataFrame, errors: float) -> bool:
        if min(len(part), len(others)) < 2:
            return False
        short = (_centre(others)[0] - _centre(part)[0]) * np.sign(size)
        doubt = scatter * np.hypot(_doubt(part), _doubt(others))
        return short > max(_UNEVEN * abs(size), errors * doubt)

    if size < 0 and falls_short(own[pace.between(0.1, 0.4)], own[pace > 0.7], _HINT):
        return False
    return not any(falls_short(circuit, own, _CLEAR) for _, circuit in own.groupby("circuit"))


def _centre(shifts: pd.DataFrame) -> tuple[float, float]:
    """The weighted median shift, and the scatter of one reading about it."""
    shift, weight = shifts["shift"].to_numpy(), shifts["weight"].to_numpy()
    median = float(np.quantile(shift, 0.5, weights=weight, method="inverted_cdf"))
    return median, 1.4826 * float(np.median(np.abs(shift - median) * np.sqrt(weight)))


def _doubt(shifts: pd.DataFrame) -> float:
    """The standard error of their median, in units of one reading's scatter."""
    return 1.25 / np.sqrt(shifts["weight"].sum())
