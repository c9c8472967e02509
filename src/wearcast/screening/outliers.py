"""Finding gross outliers, while leaving bends, lasting steps and speed-ups alone.

Doubt goes to the safe side. A reading is set aside only if later readings refute it, or if it is
the last and keeping it would lengthen the life.
"""

import math
from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from wearcast.core.arrays import BoolArray, FloatArray
from wearcast.core.measures.error_codes import ERROR_CODES
from wearcast.screening.batch import Batch, middle, runs
from wearcast.screening.steps import TENFOLD, StepMeasures

FEW = 8  # A run of up to this many readings may be a slip of the pen or of the logger.
_DWARFS = 3  # One change dwarfs another if it is this many times as large.
_FURTHEST = 10_000  # The longest excursion that is looked for, in readings.
_CODES = (*ERROR_CODES, 32767.0, -32767.0, -32768.0, 65535.0)  # With the ends of 16-bit integers.
_OVERFLOW = (9.9e37, 3.5e38)  # From what instruments write for one to the largest 32-bit float.


@dataclass(frozen=True)
class OutlyingRun:
    """Doubtful readings from `first` up to `stop`, and the level `expected` in their place."""

    first: int
    stop: int
    expected: float
    kept: bool = False


def logger_codes(batch: Batch) -> BoolArray:
    """The readings, such as -999, that stand for no reading: codes that are far from the record's
    other readings and from its limits."""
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
    return coded & ((value > TENFOLD * high[record]) | (value < 2 * low[record]))


def find_outliers(series: Batch, steps: StepMeasures) -> Iterator[OutlyingRun]:
    """The doubtful runs of records that have one reading at each time, indexed as `series` is."""
    for record in _worth_a_look(series, steps):
        span = series.span(record)
        for run in _Search(series, steps, record).runs():
            yield OutlyingRun(span.start + run.first, span.start + run.stop, run.expected, run.kept)


def slipped(reading: float, expected: float) -> float | None:
    """The reading with its decimal point moved, if that brings it near the expected level."""
    if not 1e-30 < (reading / expected if expected else 0) < 1e30:
        return None
    places = round(math.log10(expected / reading))
    restored = reading * 10.0**places
    return restored if places and abs(restored / expected - 1) <= 0.35 else None


def _worth_a_look(series: Batch, steps: StepMeasures) -> list[int]:
    """The records with a jump that turns back, or that dwarfs the steps on both sides of it."""
    at = np.flatnonzero(steps.jumps)
    change = np.append(steps.trend + steps.excess, 0.0)
    size, before, after = np.abs(change[at]), change[at - 1], change[at + 1]
    turns = (change[at] * before < 0) | (change[at] * after < 0)
    alone = size > _DWARFS * np.maximum(np.abs(before), np.abs(after))
    return np.unique(series.record[at[turns | alone]]).tolist()  # type: ignore[no-any-return]


class _Search:
    """One record's search. `level` is its readings, with those set aside so far smoothed over."""

    def __init__(self, series: Batch, steps: StepMeasures, record: int) -> None:
        span = series.span(record)
        self.time, self.level = series.time[span], series.value[span].copy()
        self.jumps, self.scale = steps.jumps[span], steps.scale[span]
        self.wear = series.wear.item(record)
        self.above, self.below = series.above.item(record), series.below.item(record)
        self.limited = math.isfinite(self.above) or math.isfinite(self.below)

    def runs(self) -> Iterator[OutlyingRun]:
        """Runs of jumps in one direction count as one move, which may end an excursion."""
        level, done = self.level, 0
        if len(level) > 2 and self.jumps[1] and self._first_is_off():
            yield OutlyingRun(0, 1, level.item(1))
            level[0] = level[1]
        # Where the noise is unknown, only the way out of an outlier may have been seen as a jump.
        moves = self.jumps.copy()
        lone = np.flatnonzero((moves[1:-1] != 0) & (moves[2:] == 0)) + 1
        back = lone[(level[lone + 1] - level[lone]) / (level[lone] - level[lone - 1]) < -0.5]
        moves[back + 1] = -moves[back]
        for first, stop in zip(*(ends.tolist() for ends in runs(moves)), strict=True):
            if run := self._excursion(first - 1, stop - 1, done):
                yield run
                level[run.first : run.stop], done = run.expected, run.stop
        if self.jumps[-1] and done < len(level) - 1 and (run := self._last()):
            yield run

    def margin(self, value: float) -> float:
        return min(self.above - value, value - self.below)

    def worse(self, value: float, other: float) -> bool:
        """Whether a value is nearer a limit than another, or further in the direction of wear."""
        if self.limited:
            return self.margin(value) < self.margin(other)
        return self.wear * (value - other) > 0

    def _first_is_off(self) -> bool:
        """A steep start may be running-in, so a jump that could be wear must change the magnitude
        as well as dwarf all that follows."""
        first, second = self.level[:2].tolist()
        rest = self.level[1:]
        if self.worse(first, second) or (
            not self.wear and (rest[-1] - second) * (first - second) > 0
        ):
            return abs(first - second) > float(np.ptp(rest[:FEW]))
        tenfold = first * second > 0 and max(first / second, second / first) >= TENFOLD
        return tenfold and abs(first - second) > _DWARFS * float(np.ptp(rest[: 4 * FEW]))

    def _excursion(self, top: int, landing: int, done: int) -> OutlyingRun | None:
        """The readings before a move, if it brings the record back to where it was before them.

        Their core is those above a third of the move. `done` is where the last such run stopped.
        """
        level, count = self.level, len(self.level)
        peak, after = level.item(top), level.item(landing)
        sign, drop = (1 if peak > after else -1), abs(peak - after)
        base, noise = sign * after, _DWARFS * self.scale.item(top)
        core = top + 1 - _length_above(level[max(done - 1, 0) : top + 1], sign, base + drop / 3)
        if not max(done, 1, top - _FURTHEST) <= core <= top:
            return None
        stop = top + max(int(np.count_nonzero(sign * level[top:landing] > base + drop / 12)), 1)
        unknown = not self.wear and not self.limited
        bad = self.worse(peak, after) or (unknown and 2 * (stop - core) < count)
        sudden = sign * (level[core] - level[core - 1]) > drop / 2
        # The foot of a bad run that began gradually belongs to it.
        foot = 0 if sudden or not bad else _length_above(level[done:core], sign, base + noise)
        first = core - foot if foot <= min(2 * (stop - core), core - done - 1) else core
        length = stop - first
        # A bad run may be long, as an upset is. It takes two later readings to refute it.
        brief = length <= min(FEW, count / 3)
        if length > 1 and not (count - stop > 1 and (brief or first > 2) if bad else brief):
            return None
        before = sign * middle(level[max(first - length, 0) : first])
        later = sign * middle(level[stop : stop + length])
        height = sign * middle(level[core : top + 1]) - max(before, later)
        if height < drop / 2 or abs(before - later) > height / 2:
            return None
        # Wear that a renewal undid is no upset. An upset leaves the signal no better than before,
        # and it begins suddenly, or else after a calm that lasted several times as long as it does.
        if length > 1 and bad and before - later > max(noise, drop / 10):
            return None
        if length > 1 and not sudden:
            calm = level[max(first - 3 * length, 0) : first]
            if first < 3 * length or np.ptp(calm) > max(drop / 3, 2 * noise):
                return None
        return OutlyingRun(first, stop, sign * (before + later) / 2)

    def _last(self) -> OutlyingRun | None:
        """Nothing can refute the last reading, so it goes only if it is no worse than the one
        before. Where there is no life to lengthen, a slipped decimal point is enough."""
        level, time, count = self.level, self.time, len(self.level)
        before, last = level[-2:].tolist()
        step = before - level.item(-3) if count > 2 else 0.0
        stretch = max((time[-1] - time[-2]) / (time[-2] - time[-3]), 1) if step else 1
        if step * (last - before) > 0 and abs(last - before) < _DWARFS * abs(step) * stretch:
            return None
        if self.limited:
            aside = self.margin(last) > 0 and not self.worse(last, before)
        else:
            turned = (before - level.item(0)) * (last - before) < 0
            clear = abs(before - level.item(0)) > _DWARFS * self.scale[-1]
            better = self.worse(before, last) if self.wear else turned and clear
            aside = count > 2 and (better or slipped(last, before) is not None)
        return OutlyingRun(count - 1, count, before, not aside) if aside or count > 2 else None


def _length_above(level: FloatArray, sign: int, foot: float) -> int:
    """How many of the last readings stand above `foot`. Most runs are short, so look near first."""
    for reach in (FEW, _FURTHEST + 1):
        low = sign * level[: -reach - 1 : -1] <= foot
        if low.any():
            return int(low.argmax())
    return len(low)
