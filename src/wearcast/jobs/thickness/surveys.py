"""Offsets shared by a whole survey, as a new gauge or contractor brings.

A gauge moves every reading alike. Corrosion moves fast locations more than slow ones and one
circuit more than another, so a shift that differs between them is left in the readings.

An even loss everywhere looks just like a gauge that reads low. So an offset is taken out of a
reading only where later readings of that point refute it, or where that thins the present wall.

Here a *part* is one point's time between renewals, and its *shift* in a survey is how far its
readings then stand from the straight line through its other readings.
"""

from collections.abc import Sequence
from dataclasses import replace
from itertools import pairwise
from typing import NamedTuple

import numpy as np
import pandas as pd

from wearcast.core.arrays import FloatArray, IntArray
from wearcast.core.asset import Asset
from wearcast.core.notes import Note
from wearcast.core.register import Register, label_codes
from wearcast.jobs.thickness.readings import GROSS_ERROR, SD_PER_MAD, location_of

_SURVEY_GAP, _SURVEY_LENGTH = 1 / 12, 1 / 4  # Years: a longer gap, or survey, begins a new one.
_FEWEST_LOCATIONS = 6  # It takes so many to show an offset.
_FEWEST_SURVEYS = 3  # It takes so many without an offset to show that a trend is straight.
_CLEAR, _HINT = 4.0, 1.0  # Standard errors. A hint of real loss is enough to leave a shift in.
_HARMLESS = 0.75  # A shift under this many times the gauge's scatter is ignored.
_MEDIAN_ERROR = 1.25  # A median's standard error over a mean's: about the root of π / 2.
_UNEVEN = 0.4  # The share of an offset by which slow locations, or a circuit, may fall short.


class SurveyOffset(NamedTuple):
    """The survey that began at `start` reads `size` above the trends of its `locations`. That was
    taken out of the readings of `corrected` of them."""

    start: float
    locations: int
    size: float
    corrected: int

    def note(self, register: Register) -> Note:
        size = f"{abs(self.size):.2g} {register.unit}".strip()
        message = (
            f"The survey of {register.clock.text(self.start)} reads {size} "
            f"{'high' if self.size > 0 else 'low'} across its {self.locations} locations"
        )
        if self.corrected:
            where = "" if self.corrected == self.locations else f" at {self.corrected} of them"
            message += (
                f", as with a new gauge or contractor. The forecast takes that offset out{where}; "
                "the rule uses the readings as typed. Check the gauge's calibration."
            )
        else:
            message += (
                ". That may be a new gauge or contractor, or it may be real, so its readings are "
                "used as typed. Check the gauge's calibration, and correct the register if it was "
                "off."
            )
        return Note("survey_offset", message)


def without_offsets(
    assets: Sequence[Asset], new_wall_time: FloatArray, year: float
) -> tuple[tuple[Asset, ...], list[SurveyOffset]]:
    """The assets with the surveys' offsets taken out where that is safe, and the offsets.

    `new_wall_time` is the time of each one's nominal wall, which is a reading that no gauge took.
    """
    if sum(len(asset.signal) > 1 for asset in assets) < _FEWEST_LOCATIONS:
        return tuple(assets), []
    readings = _gauge_readings(assets, new_wall_time, year)
    sizes, trends_are_straight = _find_offsets(readings.copy())
    if not sizes:
        return tuple(assets), []
    survey, offset = readings["survey"], readings["survey"].map(sizes).fillna(0.0)
    sound_surveys = survey.where(offset == 0).groupby(readings["part"])
    shows_trend = trends_are_straight & (sound_surveys.transform("nunique") >= _FEWEST_SURVEYS)
    refuted = shows_trend & (sound_surveys.transform("max") > survey)
    last_and_high = (offset > 0) & (survey.groupby(readings["part"]).transform("max") == survey)
    readings["removed"] = offset.where(refuted | last_and_high, 0.0)
    offsets = [
        SurveyOffset(
            rows["time"].min(),
            rows["location"].nunique(),
            sizes[number],
            rows["location"][rows["removed"] != 0].nunique(),
        )
        for number, rows in readings[offset != 0].groupby("survey")
    ]
    ends = np.cumsum([len(asset.signal) for asset in assets])
    removed = readings["removed"].reindex(range(ends[-1]), fill_value=0.0).to_numpy()
    return tuple(map(_corrected, assets, np.split(removed, ends[:-1]))), offsets


def _corrected(asset: Asset, offsets: FloatArray) -> Asset:
    if not offsets.any():
        return asset
    return replace(asset, signal=replace(asset.signal, value=asset.signal.value - offsets))


def _gauge_readings(
    assets: Sequence[Asset], new_wall_time: FloatArray, year: float
) -> pd.DataFrame:
    """A row per reading, indexed by its place among all the assets' readings end to end."""
    counts = [len(asset.signal) for asset in assets]
    time = np.concatenate([asset.signal.time for asset in assets])
    value = np.concatenate([asset.signal.value for asset in assets])
    point = np.repeat(np.arange(len(assets)), counts)
    # A part begins with each point, at each logged renewal, and where the wall has plainly grown.
    grown = (np.diff(value, prepend=np.inf) > GROSS_ERROR * value) & (np.diff(time, prepend=0) > 0)
    begins_part = np.append((np.diff(point, prepend=-1) != 0) | grown, False)
    for asset, start in zip(assets, np.cumsum([0, *counts]), strict=False):
        for event in asset.events:
            begins_part[start + asset.signal.time.searchsorted(event.time)] = True
    columns = {
        "location": label_codes(map(location_of, assets))[point],
        "circuit": label_codes(asset.group for asset in assets)[point],
        "part": np.cumsum(begins_part[:-1]),
        "time": time,
        "value": value,
    }
    measured = time != new_wall_time[point]
    return pd.DataFrame(columns)[measured].assign(survey=_survey_numbers(time[measured] / year))


def _survey_numbers(years: FloatArray) -> IntArray:
    dates = np.unique(years)
    starts = [dates[0]]
    for before, date in pairwise(dates):
        if date - before > _SURVEY_GAP or date - starts[-1] > _SURVEY_LENGTH:
            starts.append(date)
    return np.searchsorted(starts, years, "right")


def _find_offsets(readings: pd.DataFrame) -> tuple[dict[int, float], bool]:
    """The offsets by survey, and whether the trends are straight once these are taken out.

    They are found and subtracted one at a time, since each tilts the trends of the rest. If more
    than a third of the surveys seem to stand off, the trends are curved and none is an offset.
    """
    sizes: dict[int, float] = {}
    most = max(readings["survey"].nunique() // 3, 1)
    for _ in range(3 * most + 1):
        shifts = _shifts(readings)
        survey, size = _clearest_shift(shifts, least_scatter=1e-3 * readings["value"].median())
        if not size:
            return sizes, True
        if len({*sizes, survey}) > most:
            return {}, False
        shifts = shifts[shifts["survey"] == survey]
        tolerance, circuits = _CLEAR * _scatter(shifts), shifts.groupby("circuit")
        uneven = any(_falls_short(rows, shifts, size, tolerance) for _, rows in circuits)
        if uneven or (size < 0 and _is_real_loss(readings, shifts, size)):
            break
        sizes[survey] = sizes.get(survey, 0.0) + size
        readings.loc[readings["survey"] == survey, "value"] -= size
    return sizes, False


def _shifts(readings: pd.DataFrame) -> pd.DataFrame:
    """A row for each survey and part, with its `shift`, that shift's `weight` and its `slope`.

    With residuals r from the part's whole line, the shift is sum(r) / weight, and its variance is
    the gauge's over the weight. For k of the part's n readings, at centred times t, the weight is
    k - k²/n - sum(t)² / Stt.
    """
    parts = readings.groupby("part")
    t, y = (readings[name] - parts[name].transform("mean") for name in ("time", "value"))
    stt = (t * t).groupby(readings["part"]).transform("sum")
    slope = (t * y).groupby(readings["part"]).transform("sum") / stt.where(stt > 0)
    n = parts["time"].transform("size")
    terms = readings.assign(t=t, r=y - slope * t, k=1, n=n, stt=stt, slope=slope)
    sums = terms.groupby(["survey", "part"], as_index=False).agg(
        dict.fromkeys(["t", "r", "k"], "sum")
        | dict.fromkeys(["n", "stt", "slope", "circuit", "location"], "first")
    )
    weight = sums["k"] - sums["k"] ** 2 / sums["n"] - sums["t"] ** 2 / sums["stt"]
    return sums.assign(weight=weight, shift=sums["r"] / weight)[weight > 0.01]


def _clearest_shift(shifts: pd.DataFrame, least_scatter: float) -> tuple[int, float]:
    """The survey whose shift explains most, and that shift. It is 0 if none is clear and harmful.

    With three surveys, a shift in any one explains the same sum of squares. A power just under 2
    then favours the smallest shift.
    """
    most_explained, clearest = 0.0, (0, 0.0)
    for survey, rows in shifts.groupby("survey"):
        if rows["location"].nunique() >= _FEWEST_LOCATIONS:
            size, scatter = _median(rows), max(_scatter(rows), least_scatter)
            threshold = scatter * max(_HARMLESS, _CLEAR * _standard_error(rows))
            explained = abs(size) ** 1.9 * rows["weight"].sum()
            if abs(size) > threshold and explained > most_explained:
                most_explained, clearest = explained, (survey, size)
    return clearest


def _is_real_loss(readings: pd.DataFrame, shifts: pd.DataFrame, size: float) -> bool:
    """Whether a survey that reads low shows corrosion: it does if it is late and in one circuit of
    several, if it adds scatter, or if slow locations lose less than fast ones."""
    one_circuit = shifts["circuit"].nunique() == 1 < readings["circuit"].nunique()
    others = _shifts(readings[readings["survey"] != shifts["survey"].iloc[0]])
    usual_scatter, scatter = _scatter(others) if len(others) else np.inf, _scatter(shifts)
    if (one_circuit and (shifts["t"] > 0).all()) or scatter > max(2 * usual_scatter, -size / 8):
        return True
    # The slowest tenth is left out, as it holds the parts whose replacement was not logged.
    speed = shifts["slope"].rank(pct=True, ascending=False)
    slow, fast = shifts[speed.between(0.1, 0.4)], shifts[speed > 0.7]
    return _falls_short(slow, fast, size, _HINT * scatter)


def _falls_short(some: pd.DataFrame, others: pd.DataFrame, size: float, tolerance: float) -> bool:
    """Whether some parts show clearly less of an offset of this `size` than others do.

    `tolerance` is the number of standard errors allowed, times the scatter of one reading.
    """
    if min(len(some), len(others)) < 2:
        return False
    shortfall = (_median(others) - _median(some)) * np.sign(size)
    error = np.hypot(_standard_error(some), _standard_error(others))
    return shortfall > max(_UNEVEN * abs(size), tolerance * error)


def _median(shifts: pd.DataFrame) -> float:
    shift, weight = shifts["shift"].to_numpy(), shifts["weight"].to_numpy()
    return float(np.quantile(shift, 0.5, weights=weight, method="inverted_cdf"))


def _scatter(shifts: pd.DataFrame) -> float:
    """The standard deviation of one reading, from the shifts' spread about their median."""
    shift, weight = shifts["shift"].to_numpy(), shifts["weight"].to_numpy()
    return SD_PER_MAD * float(np.median(np.abs(shift - _median(shifts)) * np.sqrt(weight)))


def _standard_error(shifts: pd.DataFrame) -> float:
    """The standard error of the shifts' median, in units of one reading's scatter."""
    return _MEDIAN_ERROR / np.sqrt(shifts["weight"].sum())
