"""What has changed since an earlier date. It is worked out from the readings, with no saved state.

The register is assessed again as it stood on that date, and the two answers are compared.
"""

from collections.abc import Callable, Hashable, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd

from wearcast.core.arrays import BoolArray, FloatArray, IntArray
from wearcast.core.asset import Asset
from wearcast.core.errors import InputError
from wearcast.core.measures.gauge import last_decimal_place
from wearcast.core.register import Register, label_codes
from wearcast.fleet.forecasts import FleetForecast
from wearcast.pipeline.settings import Settings
from wearcast.screening.history import History

PAST_LIMIT, OVERDUE, RATE_JUMP = "newly past the limit", "newly overdue", "rate jump"
EARLIER, NOT_READ = "due earlier", "due but not read"
COLUMNS = ["asset", "change", "before", "after", "quantity"]
_SOONER = 0.25  # The share of the remaining time by which a median life must shorten.

_FASTER = 1.5  # A jump is to at least this many times the earlier rate.
_FALSE_ALARMS = 0.01  # The chance that noise alone lists any asset of a register.
_LEAST_THRESHOLD, _MOST_THRESHOLD = 3.0, 5.0  # In standard errors that a jump must clear.
_OF_MARGIN = 0.2  # In a very small table, a gap of this share of the margin to the limit is a jump.
_WINDOW = 8  # Earlier readings that give the earlier rate, or twice the new ones if that is more.
_POOLED = 10  # A group of this many assets pools its noise, with this many readings' weight.


@dataclass(frozen=True, eq=False)
class Snapshot:
    """Where each asset stands on one date. Times are numbers on the register's clock.

    `read` is the time of its latest reading, or NaN if it has none. `due` is when it next needs
    attention. A later assessment has it due earlier only if its `expected` time is then before
    this one's `earlier_than`, so that a date which merely wavers is not listed.
    """

    names: Sequence[Hashable]
    read: FloatArray
    reading: FloatArray
    past_limit: BoolArray
    due: FloatArray
    expected: FloatArray
    earlier_than: FloatArray

    def reindexed(self, names: Sequence[Hashable]) -> "Snapshot":
        """The snapshot of these assets. One that is not here has never been read."""
        rows = {name: row for row, name in enumerate(self.names)}
        at = np.array([rows.get(name, -1) for name in names], int)
        read, reading, due, expected, earlier_than = (
            np.append(column, np.nan)[at]
            for column in (self.read, self.reading, self.due, self.expected, self.earlier_than)
        )
        past_limit = np.append(self.past_limit, False)[at]
        return Snapshot(names, read, reading, past_limit, due, expected, earlier_than)


def no_changes() -> pd.DataFrame:
    return pd.DataFrame(columns=COLUMNS, dtype=object)


def as_it_stood(
    register: Register, settings: Settings, since: float
) -> tuple[Register, Settings] | None:
    """The register and the settings for the run of that date, if anything had been read by then."""
    if settings.as_of is not None and since > settings.as_of:
        raise InputError("`since` is after `as_of`. Give an earlier time.", "since")
    earlier = register.until(since, known_drivers=True)
    if not any(len(asset.signal) for asset in earlier.assets):
        return None
    as_of = None if settings.as_of is None else since
    return earlier, replace(settings, as_of=as_of)


def assessment_changes(now: FleetForecast, since: float) -> pd.DataFrame:
    """The changes for `assess`, where an asset is due at the low end of its life.

    What is overdue is judged at `as_of`, or else at the register's latest reading.
    """
    then = as_it_stood(now.register, replace(now.settings, horizon=now.horizon), since)
    before = then and _snapshot(FleetForecast.of(*then, now.workers), since)
    after, clock = _snapshot(now, since), now.register.clock
    today = np.fmax.reduce(after.read) if now.settings.as_of is None else now.settings.as_of
    jumps = rate_jumps([model.history for model in now.models.values()], since)
    words = "asset", f"rate per {(clock.unit or 'unit time').removesuffix('s')}", "earliest end"
    return compare_snapshots(before, after, jumps, (since, today), clock.times, *words)


def compare_snapshots(
    before: Snapshot | None,
    after: Snapshot,
    jumps: pd.DataFrame,
    period: tuple[float, float],
    times: Callable[[FloatArray], Any],
    noun: str,
    rate: str,
    due: str,
) -> pd.DataFrame:
    """A row per change, the worst kind first and within each kind in the order of `after`.

    `period` runs from the earlier date to today, and `jumps` has the rates that have jumped.
    `times` turns numbers into due dates. The last three arguments are what the table calls an
    asset, a rate and a due date.
    """
    since, today = period
    blank = np.zeros(0)
    before = before or Snapshot([], blank, blank, blank > 0, blank, blank, blank)
    was = before.reindexed(after.names)
    names = np.fromiter(after.names, object)
    read, known = after.read > since, np.isfinite(was.read)
    newly_past = after.past_limit & ~was.past_limit
    overdue = (after.due <= today) & ~(was.due <= since) & np.isfinite(after.read) & ~newly_past
    earlier = read & (after.due < was.due) & (after.expected < was.earlier_than) & ~after.past_limit
    # With no new reading anywhere there was no round, so nothing was missed.
    missed = ~read & (np.where(known, was.due, after.due) <= today) & read.any()
    rates = jumps.reindex(pd.Index(names, dtype=object)).to_numpy(float).T
    dates, nothing = [times(was.due), times(after.due)], np.full(len(names), None)
    # Each kind has a name, a mask of assets, the values before and after, and what those are.
    kinds: list[tuple[Any, ...]] = [
        (PAST_LIMIT, newly_past, was.reading, after.reading, "reading"),
        (OVERDUE, overdue, *dates, due),
        (RATE_JUMP, np.isfinite(rates[1]), *rates, rate),
        (EARLIER, earlier, *dates, due),
        (f"new {noun}", read & ~known, nothing, after.reading, "reading"),
        (NOT_READ, missed, *dates, due),
    ]
    rows = [
        (name, change, None if pd.isna(old) else old, None if pd.isna(new) else new, quantity)
        for change, which, olds, news, quantity in kinds
        for name, old, new in zip(
            names[which], olds[which].tolist(), news[which].tolist(), strict=True
        )
    ]
    table = pd.DataFrame(rows, columns=COLUMNS, dtype=object)
    return table.assign(**table[["asset", "change", "quantity"]].infer_objects())


def latest_times(assessment: FleetForecast, names: Sequence[Hashable]) -> FloatArray:
    """When each asset was last read, even if that reading was set aside."""
    times = (assessment.models[name].history.asset.signal.time for name in names)
    return np.array([time[-1] if len(time) else np.nan for time in times])


def _snapshot(assessment: FleetForecast, since: float) -> Snapshot:
    table = assessment.table
    names = table["asset"].tolist()
    now = np.array([assessment.models[name].now for name in names])
    past_limit = (table["status"] == "past_limit").to_numpy()
    due = np.where(past_limit, np.nan, now + table["life_low"].to_numpy())
    median = now + table["life_median"].to_numpy()
    left = np.minimum(median, now + assessment.horizon) - since
    reading = table["last_reading"].to_numpy(float)
    read = latest_times(assessment, names)
    return Snapshot(names, read, reading, past_limit, due, median, since + (1 - _SOONER) * left)


def rate_jumps(histories: Sequence[History], since: float) -> pd.DataFrame:
    """The rates `before` and `after` the time `since`, for each asset whose rate has jumped.

    A line is fitted to the earlier readings. The rate after is that of a second line, which leaves
    the first at its last reading and runs through the new ones. It has jumped if it is half as
    fast again, and the gap that opens between the lines is beyond the readings' noise. The
    test uses only the screened readings, so its answer is the same for every forecaster.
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
