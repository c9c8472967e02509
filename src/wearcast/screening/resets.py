"""Finding replacements and cleanings that nobody logged.

A reset is a jump against the wear that two readings confirm, that undoes most of the wear so far,
and that lasts. A rested battery or a seasonal swing recovers too, but little, briefly or slowly.
"""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from itertools import groupby

import numpy as np

from wearcast.core.arrays import FloatArray, IntArray
from wearcast.screening.batch import Batch, middle, runs
from wearcast.screening.steps import TENFOLD, StepMeasures, threshold

_FAINT = 2.5  # A step of this many standard deviations gets a closer look, if it holds.
_PLAIN = 10.0  # A fitted step of this many is plain, however few readings show the noise.
_UNDONE = 0.5  # The share of the wear that a reset undoes, and of its time that it buys.
_OF_RANGE = 0.1  # A reset is no detail beside all that the record spans.
_REACH = 8  # Readings on each side of a fitted step.
# Where a group has three resets and one for every ten records, a faint step is more likely a reset
# than noise, so the thresholds are lowered to this share.
_EXPECTED = 0.6


@dataclass(frozen=True)
class Reset:
    """`index` is that of the first reading after it. No renewal makes a signal many times better
    than new, so from one that is `too_good` on, the readings are probably in another unit."""

    index: int
    too_good: bool = False


def find_resets(series: Batch, steps: StepMeasures) -> list[Reset]:
    """The resets of records that have one reading at each time, indexed as `series` is."""
    group = series.group
    wanting = np.maximum(3, np.bincount(group) / 10)  # The resets that make them common in a group.
    resets = []
    for reset in _resets(series, steps, 1.0, lambda record: wanting[group[record]] > 0):
        wanting[group[series.record[reset.index]]] -= 1
        resets.append(reset)
    if not (common := wanting[group] <= 0).any():
        return resets
    resets = [reset for reset in resets if not common[series.record[reset.index]]]
    return [*resets, *_resets(series, steps, _EXPECTED, common.item)]


def _resets(
    series: Batch, steps: StepMeasures, strictness: float, wanted: Callable[[int], bool]
) -> Iterator[Reset]:
    """Those of the records that are `wanted` when their turn comes."""
    firsts, stops = runs(_candidates(series, steps, strictness))
    moves = zip(series.record[firsts].tolist(), firsts.tolist(), stops.tolist(), strict=True)
    for record, own in groupby(moves, lambda move: move[0]):
        if not wanted(record):
            continue
        span, known = series.span(record), series.wear.item(record) != 0
        time, value = series.time[: span.stop], series.value[: span.stop]
        start, least = span.start, _OF_RANGE * float(np.ptp(value[span]))
        for _, first, stop in own:
            top, landing = first - 1, stop - 1
            sign = 1 if value[top] > value[landing] else -1
            drop = sign * float(value[top] - value[landing] + steps.trend[first:stop].sum())
            if drop < least or top <= start:
                continue
            new = middle(value[start : start + 1 + min((top - start) // 8, _REACH)])
            worn, jumps = sign * (value.item(top) - new), np.count_nonzero(steps.jumps[first:stop])
            # With no wear before it, a step must be plainly against a known direction of wear.
            unworn = known and jumps == stop - first == 1
            if not (-drop / 2 if unworn else drop / 4) <= worn <= drop / _UNDONE:
                continue
            if not _lasts(time, value, start, top, landing, sign):
                continue
            if not jumps:
                near = slice(max(first - _REACH, start), landing + _REACH)
                score = _score(time[near], sign * value[near], landing - near.start, steps, record)
                if not score > strictness:
                    continue
            if known and sign < 0 and value[landing] / TENFOLD > new > _PLAIN * steps.noise[record]:
                yield Reset(landing, too_good=True)
                break
            yield Reset(landing)
            start = landing


def _candidates(series: Batch, steps: StepMeasures, strictness: float) -> IntArray:
    """The direction of each step against the wear that the readings beyond it bear out."""
    size, direction = np.abs(steps.excess), np.sign(steps.excess).astype(int)
    faint = (_FAINT * np.sqrt(2) * strictness * steps.noise)[series.record]
    large = size > np.maximum(faint, 1.5 * np.abs(steps.trend))
    at = np.flatnonzero(large & (direction != series.wear[series.record]))
    record = series.record[at]
    at = at[(at > series.firsts[record] + 1) & (at < series.stops[record] - 1)]
    wider = steps.excess[at - 1] + steps.excess[at] + steps.excess[at + 1]
    at = at[direction[at] * wider > faint[at] * strictness]
    marks = np.zeros(len(series), int)
    marks[at] = direction[at]
    return marks


def _lasts(
    time: FloatArray, value: FloatArray, start: int, top: int, landing: int, sign: int
) -> bool:
    """Whether the drop is lost again no more than twice as fast as it was lost the first time.

    That is asked of the whole drop, and of its better half, which a passing recovery soon loses.
    """
    old, new = sign * value[start : top + 1], value[landing:]
    high, low = old.item(-1), sign * value.item(landing)
    half, took = (high + low) / 2, time[top] - time[start]
    in_better_half = float(np.mean((old >= low) & (old < half)))
    if low < old.item(0):  # The record saw only part of that wear, so all of it took longer.
        took *= (high - low) / max(high - old.item(0), (high - low) / 5)
        in_better_half = max(in_better_half, 0.5 * (half < old.item(0)))
    for level, share, allowed in ((high, 1.0, 1 / 8), (half, in_better_half, 1 / 2)):
        count = time[landing:].searchsorted(time[landing] + _UNDONE * share * took, "right")
        after = sign * new[: max(count, 2)]
        if np.count_nonzero(after >= level) > allowed * len(after):
            return False
    return True


def _score(
    time: FloatArray, wear: FloatArray, landing: int, steps: StepMeasures, record: int
) -> float:
    """The drop between two lines of one slope, over the most that their scatter could give."""
    sides = (slice(landing), slice(landing, None))
    t, w = (np.concatenate([x[side] - x[side].mean() for side in sides]) for x in (time, wear))
    slope, freedom = (t @ w) / (t @ t), len(time) - 3
    apart = time[landing:].mean() - time[:landing].mean()
    drop = wear[:landing].mean() - wear[landing:].mean() + slope * apart
    scatter = max(np.sqrt(np.sum((w - slope * t) ** 2) / freedom), steps.grain[record])
    if steps.freedom[record] > freedom:
        scatter, freedom = max(scatter, steps.noise[record]), steps.freedom[record]
    leverage = np.sqrt(1 / landing + 1 / (len(time) - landing) + apart**2 / (t @ t))
    # The largest of n noises is about √(2 ln n), so a long record asks for more.
    least = 1 + np.sqrt(2 * np.log(2 * steps.freedom[record] + len(time)))
    needed = np.clip(threshold(freedom), least, _PLAIN if freedom > 1 else None)
    return float(drop / (needed * scatter * max(leverage, 1)))
