"""Setting outliers aside, each with its reason: loggers' codes, and runs that a search finds.

The search leaves bends, lasting steps and speed-ups alone. A reading is set aside only if later
readings refute it, or if it is the last and keeping it would lengthen the life.
"""

import math
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from wearcast.core.arrays import BoolArray, FloatArray, IntArray
from wearcast.core.measures.gauge import ERROR_CODES
from wearcast.screening.batch import Batch, median, runs
from wearcast.screening.steps import MAGNITUDE, StepMeasures, measure_steps

_MOST_TYPOS = 2  # More readings than this in a row are one event, and not so many slips of the pen.
_CODES = (*ERROR_CODES, 32767.0, -32767.0, -32768.0, 65535.0)  # With the ends of 16-bit integers.
_OVERFLOW = (9.9e37, 3.5e38)  # From what instruments write for one to the largest 32-bit float.
_RECOVERY = 0.05  # A last code that is better by this share of itself is not taken for a reading.
_CODE = "is what a logger writes when it has no reading"
_SLIPPED = "looks like a slipped decimal point, as {:.6g} would fit the other readings"
_FAR = "is far from the {:.4g} that the readings around it suggest"
_SHORT_RUN = 8  # A run of up to this many readings may be a slip of the pen or of the logger.
_LONGEST_RUN = 10_000  # No longer run is looked for.
_DWARFS = 3  # One change dwarfs another if it is this many times as large.


@dataclass(frozen=True)
class Outlier:
    """A suspect reading, by its `index` in the asset's signal, or the first of `count` in a row.

    `reason` continues a sentence that starts with its value. `possible` is true where nothing but
    its distance from the others speaks against it. One that is `kept` is only reported.
    """

    index: int
    reason: str
    possible: bool = False
    kept: bool = False
    count: int = 1


class OutlyingRun(NamedTuple):
    """The readings from `first` up to `stop`, and the level `expected` in their place. A run that
    is `kept` is only reported."""

    first: int
    stop: int
    expected: float
    kept: bool = False


def remove_outliers(batch: Batch) -> tuple[Batch, dict[int, list[Outlier]], BoolArray]:
    """The readings that stay, each record's outliers, and which readings of `batch` may be real.

    Of several readings at one time, the best are judged by the best at other times and the worst
    by the worst. So a point that is always worse than the others is no outlier.
    """
    found: dict[int, list[Outlier]] = defaultdict(list)
    used = ~_logger_codes(batch)
    for row in np.flatnonzero(~used).tolist():
        found[batch.record.item(row)].append(Outlier(batch.position.item(row), _CODE))
    real = used.copy()
    for worst in (False, True) if batch.has_replicates else (True,):
        left, batch_rows = batch.where(used), np.flatnonzero(used)
        series = left.envelope(worst=worst)
        for run in _outlying_runs(series):
            if len(rows := _outlying_rows(left, run, series.value.item(run.first), worst)):
                outliers = _with_reasons(left, rows, run)
                found[series.record.item(run.first)] += outliers
                if not run.kept:
                    used[batch_rows[rows]] = False
                    real[batch_rows[rows]] = any(outlier.possible for outlier in outliers)
    return batch.where(used), found, real


def removable(batch: Batch, rows: IntArray) -> IntArray:
    """Those of the readings that a test may set aside. Every test's choice passes through here,
    and none may take a reading at or past a limit that no later reading can refute."""
    last = batch.time[rows] == batch.time[batch.stops[batch.record[rows]] - 1]
    return rows[~last | (batch.margins[rows] > 0)]


def outliers_at(
    batch: Batch, rows: IntArray, reason: str, *, possible: bool = False, kept: bool = False
) -> list[Outlier]:
    """One outlier for each reading, or one for all of a long run."""
    indices = batch.position[rows].tolist()
    if len(rows) > _MOST_TYPOS and indices[-1] - indices[0] == len(rows) - 1:
        return [Outlier(indices[0], reason, possible, kept, len(rows))]
    return [Outlier(index, reason, possible, kept) for index in indices]


def _logger_codes(batch: Batch) -> BoolArray:
    """The readings, such as -999, that stand for no reading: codes that are far from the record's
    other readings and from its limits, and those that end a record and would lengthen its life."""
    value, record = batch.value, batch.record
    coded = np.abs(value) >= min(map(abs, _CODES))
    overflows = np.searchsorted(_OVERFLOW, np.abs(value[coded]), "right") == 1
    coded[coded] = np.isin(value[coded], _CODES) | overflows
    if not coded.any():
        return coded
    limits = np.nan_to_num([batch.above, batch.below], posinf=0, neginf=0)
    high, low = limits.max(axis=0, initial=0), limits.min(axis=0, initial=0)
    np.maximum.at(high, record[~coded], value[~coded])
    np.minimum.at(low, record[~coded], value[~coded])
    far = (value > MAGNITUDE * high[record]) | (value < 2 * low[record])
    last_real = np.full(len(batch.group), -1)
    np.maximum.at(last_real, record[~coded], np.flatnonzero(~coded))
    last_real = last_real[record]
    at_end = (last_real >= 0) & (batch.time >= batch.time[last_real])
    recovers = batch.margins - batch.margins[last_real] > _RECOVERY * np.abs(value)
    return coded & (far | (at_end & recovers))


def _outlying_rows(batch: Batch, run: OutlyingRun, extreme: float, worst: bool) -> IntArray:
    """The readings behind a run in the envelope of the `worst` readings, or in that of the best.
    `extreme` is the run's first value."""
    rows, miss = batch.survey_rows(run.first, run.stop), extreme - run.expected
    side = batch.bad_side[batch.record[rows[0]]]
    if len(rows) > run.stop - run.first:  # Of replicates, only those that are off go.
        rows = rows[(batch.value[rows] - run.expected) / miss > 0.5]
    if not worst:
        if run.kept or side * miss > 0:
            return rows[:0]
        # Whether a whole survey is off is for its worst reading to say.
        surveys = (batch.survey_rows(n, n + 1) for n in range(run.first, run.stop))
        rows = np.setdiff1d(rows, [at[(side * batch.value[at]).argmax()] for at in surveys])
    return rows if run.kept else removable(batch, rows)


def _with_reasons(batch: Batch, rows: IntArray, run: OutlyingRun) -> list[Outlier]:
    far = _FAR.format(run.expected)
    if len(rows) > _MOST_TYPOS:
        return outliers_at(batch, rows, far, possible=True, kept=run.kept)
    outliers = []
    for row in rows.tolist():
        restored = _decimal_point_restored(batch.value.item(row), run.expected)
        reason = far if restored is None else _SLIPPED.format(restored)
        outliers.append(Outlier(batch.position.item(row), reason, restored is None, run.kept))
    return outliers


def _outlying_runs(series: Batch) -> Iterator[OutlyingRun]:
    """The runs in records that have one reading at each time, indexed as `series` is.

    A record is searched only if it has a jump that turns back, or that dwarfs both steps beside it.
    """
    steps = measure_steps(series)
    at = np.flatnonzero(steps.jumps)
    change = np.append(steps.trend + steps.residual, 0.0)
    before, jump, after = change[at - 1], change[at], change[at + 1]
    turns = (jump * before < 0) | (jump * after < 0)
    dwarfs = np.abs(jump) > _DWARFS * np.maximum(np.abs(before), np.abs(after))
    for record in np.unique(series.record[at[turns | dwarfs]]).tolist():
        start = series.starts.item(record)
        for run in _Search(series, steps, record).runs():
            yield run._replace(first=start + run.first, stop=start + run.stop)


def _decimal_point_restored(reading: float, expected: float) -> float | None:
    """The reading with its decimal point moved, if that brings it near the expected level."""
    if not expected or not 1e-30 < reading / expected < 1e30:
        return None
    places = round(math.log10(expected / reading))
    restored = reading * 10.0**places
    return restored if places and abs(restored / expected - 1) <= 0.35 else None


class _Search:
    """One record's search. `level` is its readings, with those set aside so far smoothed over."""

    def __init__(self, series: Batch, steps: StepMeasures, record: int) -> None:
        rows = series.rows_of(record)
        self.time, self.level = series.time[rows], series.value[rows].copy()
        self.jumps, self.scale = steps.jumps[rows], steps.scale[rows]
        self.wear_sign = series.wear_sign.item(record)
        self.above, self.below = series.above.item(record), series.below.item(record)
        self.has_limit = math.isfinite(self.above) or math.isfinite(self.below)

    def runs(self) -> Iterator[OutlyingRun]:
        """Test the first reading, then what precedes each move, and then the last reading.

        A move is one or more jumps in one direction. It may be the way back from a run of outliers.
        """
        level, done = self.level, 0
        if len(level) > 2 and self.jumps[1] and self._first_is_outlier():
            yield OutlyingRun(0, 1, level.item(1))
            level[0] = level[1]
        # Where the noise is unknown, the way back from an outlier may not have counted as a jump.
        moves = self.jumps.copy()
        lone = np.flatnonzero((moves[1:-1] != 0) & (moves[2:] == 0)) + 1
        undone = lone[(level[lone + 1] - level[lone]) / (level[lone] - level[lone - 1]) < -0.5]
        moves[undone + 1] = -moves[undone]
        for first, stop in np.column_stack(runs(moves)).tolist():
            if run := self._run_before_move(first - 1, stop - 1, done):
                yield run
                level[run.first : run.stop], done = run.expected, run.stop
        if self.jumps[-1] and done < len(level) - 1 and (run := self._last_reading()):
            yield run

    def _margin(self, value: float) -> float:
        return min(self.above - value, value - self.below)

    def _worse(self, value: float, other: float) -> bool:
        """Whether a value is nearer a limit than another, or further in the direction of wear."""
        if self.has_limit:
            return self._margin(value) < self._margin(other)
        return self.wear_sign * (value - other) > 0

    def _first_is_outlier(self) -> bool:
        """A steep start may be running-in, so a jump that could be wear must change the magnitude
        as well as dwarf all that follows."""
        first, second = self.level[:2].tolist()
        rest, jump = self.level[1:], abs(first - second)
        against_trend = not self.wear_sign and (rest[-1] - second) * (first - second) > 0
        if self._worse(first, second) or against_trend:
            return jump > float(np.ptp(rest[:_SHORT_RUN]))
        gross = first * second > 0 and max(first / second, second / first) >= MAGNITUDE
        return gross and jump > _DWARFS * float(np.ptp(rest[: 4 * _SHORT_RUN]))

    def _run_before_move(self, top: int, landing: int, done: int) -> OutlyingRun | None:
        """The readings before the move from `top` to `landing`, if it brings the record back to
        where it was before them. `done` is where the previous run stopped.

        Levels are multiplied by `sign`, so that the run is a hump and the move is a drop.
        """
        level, count = self.level, len(self.level)
        peak, after = level.item(top), level.item(landing)
        sign, drop = (1 if peak > after else -1), abs(peak - after)
        base, noise = sign * after, _DWARFS * self.scale.item(top)

        # The hump's core is the readings above a third of the drop.
        core = top + 1 - _tail_above(level[max(done - 1, 0) : top + 1], sign, base + drop / 3)
        if not max(done, 1, top - _LONGEST_RUN) <= core <= top:
            return None
        stop = top + max(int(np.count_nonzero(sign * level[top:landing] > base + drop / 12)), 1)
        no_direction = not self.wear_sign and not self.has_limit
        bad = self._worse(peak, after) or (no_direction and 2 * (stop - core) < count)
        sudden = sign * (level[core] - level[core - 1]) > drop / 2
        # The foot of a bad run that began gradually belongs to it.
        foot = 0 if sudden or not bad else _tail_above(level[done:core], sign, base + noise)
        first = core - foot if foot <= min(2 * (stop - core), core - done - 1) else core
        length = stop - first

        before = sign * median(level[max(first - length, 0) : first])
        later = sign * median(level[stop : stop + length])
        height = sign * median(level[core : top + 1]) - max(before, later)
        if height < drop / 2 or abs(before - later) > height / 2:
            return None
        run = OutlyingRun(first, stop, sign * (before + later) / 2)
        if length == 1:
            return run

        # A good run must be brief. A bad one may be a long upset, but two later readings must
        # refute it. If it leaves the signal better than before, it was wear that a renewal undid.
        brief = length <= min(_SHORT_RUN, count / 3)
        refuted = count - stop > 1 and (brief or first > 2)
        renewed = before - later > max(noise, drop / 10)
        if not (refuted and not renewed if bad else brief):
            return None
        if sudden:
            return run
        # A run that began gradually must follow a calm three times as long as itself.
        calm = level[max(first - 3 * length, 0) : first]
        return None if first < 3 * length or np.ptp(calm) > max(drop / 3, 2 * noise) else run

    def _last_reading(self) -> OutlyingRun | None:
        """Nothing can refute the last reading, so it goes only if it is no worse than the one
        before. Where there is no life to lengthen, a slipped decimal point is enough."""
        level, time, count = self.level, self.time, len(self.level)
        before, last = level[-2:].tolist()
        step = before - level.item(-3) if count > 2 else 0.0
        if step * (last - before) > 0:  # It may only carry on the step before it.
            longer = max((time[-1] - time[-2]) / (time[-2] - time[-3]), 1)
            if abs(last - before) < _DWARFS * abs(step) * longer:
                return None
        if self.has_limit:
            aside = self._margin(last) > 0 and not self._worse(last, before)
        else:
            worn = before - level.item(0)
            turned = worn * (last - before) < 0 and abs(worn) > _DWARFS * self.scale[-1]
            better = self._worse(before, last) if self.wear_sign else turned
            aside = count > 2 and (better or _decimal_point_restored(last, before) is not None)
        return OutlyingRun(count - 1, count, before, not aside) if aside or count > 2 else None


def _tail_above(level: FloatArray, sign: int, floor: float) -> int:
    """How many of the last readings stand above `floor`. Most runs are short: look near first."""
    for reach in (_SHORT_RUN, _LONGEST_RUN + 1):
        low = sign * level[: -reach - 1 : -1] <= floor
        if low.any():
            return int(low.argmax())
    return len(low)
