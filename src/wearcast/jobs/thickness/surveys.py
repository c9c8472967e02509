"""Offsets shared by a whole survey, as a new gauge or contractor brings.

A gauge moves every reading alike. Corrosion moves fast locations more than slow ones and one
circuit more than another, so a shift that differs between them is left in the readings.

An even loss everywhere looks just like a gauge that reads low. So an offset is taken out of a
reading only where later readings of that point refute it, or where that thins the present wall.
"""

from collections.abc import Hashable, Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import pairwise

import numpy as np
import pandas as pd

from wearcast.core.arrays import FloatArray, IntArray
from wearcast.core.asset import Asset
from wearcast.jobs.thickness.readings import GROSS, location_of

_APART, _LONGEST = 1 / 12, 1 / 4  # Years between two surveys, and within one.
_FEWEST = 6  # Locations that must show a shift.
_SOUND = 3  # Other surveys that it takes to show a straight trend.
_CLEAR, _HINT = 4.0, 1.0  # Standard errors. A hint of real loss is enough to leave it in.
_MATERIAL = 0.75  # A shift under this many times the gauge's scatter does no harm.
_UNEVEN = 0.4  # The share of a shift that slow locations, or a circuit, may fall short by.


@dataclass(frozen=True)
class SurveyOffset:
    """The survey that began at `start` reads `size` above the trends of its `locations`. That was
    taken out of the readings of `corrected` of them."""

    start: float
    locations: int
    size: float
    corrected: int


def without_offsets(
    assets: Sequence[Asset], new_walls: Mapping[Hashable, float], year: float
) -> tuple[tuple[Asset, ...], list[SurveyOffset]]:
    """The assets with the surveys' offsets taken out where that is safe, and the offsets.

    `new_walls` has the times of the nominal walls among the readings, which no gauge took.
    """
    if sum(len(asset.signal) > 1 for asset in assets) < _FEWEST:
        return tuple(assets), []
    readings = _readings(assets, new_walls, year)
    sizes, explained = _sizes(readings.copy())
    if not sizes:
        return tuple(assets), []
    size = readings["survey"].map(sizes).fillna(0.0)
    parts = readings.assign(sound=readings["survey"].where(size == 0)).groupby("part")
    later = parts["sound"].transform("max") > readings["survey"]
    refuted = explained & later & (parts["sound"].transform("nunique") >= _SOUND)
    thins = (size > 0) & (parts["survey"].transform("max") == readings["survey"])
    taken = size.where(refuted | thins, 0.0)
    offsets = [
        SurveyOffset(
            own["time"].min(),
            own["location"].nunique(),
            sizes[survey],
            own["location"][taken[own.index] != 0].nunique(),
        )
        for survey, own in readings[size != 0].groupby("survey")
    ]
    ends = np.cumsum([len(asset.signal) for asset in assets])
    shifts = np.split(taken.reindex(range(ends[-1]), fill_value=0.0).to_numpy(), ends[:-1])
    return tuple(map(_shifted, assets, shifts)), offsets


def _shifted(asset: Asset, shift: FloatArray) -> Asset:
    if not shift.any():
        return asset
    return replace(asset, signal=replace(asset.signal, value=asset.signal.value - shift))


def _sizes(readings: pd.DataFrame) -> tuple[dict[int, float], bool]:
    """Each survey's offset, and whether the trends are straight once these are taken out.

    They are found one at a time, since each tilts the trends of the rest. If more than a third of
    the surveys seem to stand off, the trends are curved and none is an offset.
    """
    sizes: dict[int, float] = {}
    most = max(readings["survey"].nunique() // 3, 1)
    for _ in range(3 * most + 1):
        shifts = _shifts(readings)
        survey, size = _largest(shifts, floor=1e-3 * readings["value"].median())
        if not size:
            return sizes, True
        if len({*sizes, survey}) > most:
            return {}, False
        if not _like_a_gauge(readings, shifts[shifts["survey"] == survey], size):
            break
        sizes[survey] = sizes.get(survey, 0.0) + size
        readings.loc[readings["survey"] == survey, "value"] -= size
    return sizes, False


def _readings(
    assets: Sequence[Asset], new_walls: Mapping[Hashable, float], year: float
) -> pd.DataFrame:
    """A row per reading. A `part` is a point's time between renewals, logged or plain to see."""
    counts = [len(asset.signal) for asset in assets]
    time = np.concatenate([asset.signal.time for asset in assets])
    value = np.concatenate([asset.signal.value for asset in assets])
    point = np.repeat(np.arange(len(assets)), counts)
    regrown = (np.diff(value, prepend=np.inf) > GROSS * value) & (np.diff(time, prepend=0) > 0)
    new_part = np.append((np.diff(point, prepend=-1) != 0) | regrown, False)
    for asset, start in zip(assets, np.cumsum([0, *counts]), strict=False):
        for event in asset.events:
            new_part[start + asset.signal.time.searchsorted(event.time)] = True
    circuits, locations = (
        pd.factorize(np.fromiter(names, object))[0][point]
        for names in ((asset.group for asset in assets), map(location_of, assets))
    )
    readings = pd.DataFrame(
        {
            "location": locations,
            "circuit": circuits,
            "part": np.cumsum(new_part[:-1]),
            "time": time,
            "value": value,
        }
    )
    read = time != np.repeat([new_walls.get(asset.name, np.nan) for asset in assets], counts)
    return readings[read].assign(survey=_surveys(time[read] / year))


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
        | dict.fromkeys(["n", "stt", "slope", "circuit", "location"], "first")
    )
    weight = sums["k"] - sums["k"] ** 2 / sums["n"] - sums["t"] ** 2 / sums["stt"]
    return sums.assign(weight=weight, shift=sums["r"] / weight)[weight > 0.01]


def _largest(shifts: pd.DataFrame, floor: float) -> tuple[int, float]:
    """The survey whose shift explains most, and that shift; 0 if none is clear and material.

    With three surveys, a shift in any one explains the same. The power just under 2 then
    favours the smallest shift.
    """
    best, found = 0.0, (0, 0.0)
    for survey, own in shifts.groupby("survey"):
        if own["location"].nunique() >= _FEWEST:
            size, scatter = _centre(own)
            least = max(scatter, floor) * max(_MATERIAL, _CLEAR * _standard_error(own))
            explained = abs(size) ** 1.9 * own["weight"].sum()
            if abs(size) > least and explained > best:
                best, found = explained, (survey, size)
    return found


def _like_a_gauge(readings: pd.DataFrame, own: pd.DataFrame, size: float) -> bool:
    """A loss is real if it adds scatter, or if it is the latest and in one circuit of several.
    Any shift is real if slow locations or a circuit fall short of it."""
    scatter = _centre(own)[1]
    if size < 0:
        alone = own["circuit"].nunique() == 1 < readings["circuit"].nunique()
        others = _shifts(readings[readings["survey"] != own["survey"].iloc[0]])
        usual = _centre(others)[1] if len(others) else np.inf
        if (alone and (own["t"] > 0).all()) or scatter > max(2 * usual, -size / 8):
            return False
    # The slowest tenth is left out, as it holds the parts whose replacement was not logged.
    speed = own["slope"].rank(pct=True, ascending=False)

    def falls_short(part: pd.DataFrame, others: pd.DataFrame, errors: float) -> bool:
        if min(len(part), len(others)) < 2:
            return False
        short = (_centre(others)[0] - _centre(part)[0]) * np.sign(size)
        error = scatter * np.hypot(_standard_error(part), _standard_error(others))
        return short > max(_UNEVEN * abs(size), errors * error)

    if size < 0 and falls_short(own[speed.between(0.1, 0.4)], own[speed > 0.7], _HINT):
        return False
    return not any(falls_short(circuit, own, _CLEAR) for _, circuit in own.groupby("circuit"))


def _centre(shifts: pd.DataFrame) -> tuple[float, float]:
    """The weighted median shift, and the scatter of one reading about it."""
    shift, weight = shifts["shift"].to_numpy(), shifts["weight"].to_numpy()
    median = float(np.quantile(shift, 0.5, weights=weight, method="inverted_cdf"))
    return median, 1.4826 * float(np.median(np.abs(shift - median) * np.sqrt(weight)))


def _standard_error(shifts: pd.DataFrame) -> float:
    """The standard error of their median, in units of one reading's scatter."""
    return 1.25 / np.sqrt(shifts["weight"].sum())
