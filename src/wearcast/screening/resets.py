"""Finding replacements and cleanings that nobody logged.

A reset is a jump against the wear that two readings confirm, that undoes most of the wear so far,
and that lasts. A rested battery or a seasonal swing recovers too, but little, briefly or slowly.
"""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from itertools import groupby

import numpy as np

from wearcast.core.arrays import FloatArray, IntArray
from wearcast.screening.batch import Batch, median, runs
from wearcast.screening.steps import MAGNITUDE, StepMeasures, t_threshold

_FAINT = 2.5  # A step of this many standard deviations is a candidate.
_CERTAIN = 10.0  # A fitted step of this many is significant, however few readings show the noise.
_UNDONE = 0.5  # The share of the wear that a reset undoes, and of its time that it buys.
_OF_RANGE = 0.1  # A reset is at least this share of the record's range.
_WINDOW = 8  # The readings on each side of a fitted step.
# Where a group has three resets and one for every ten records, a faint step is more likely a reset
# than noise, so the thresholds are lowered to this share.
_WHERE_COMMON = 0.6


@dataclass(frozen=True)
class Reset:
    """`index` is that of the first reading after it. No renewal makes a signal many times better
    than new, so from one that is `too_good` on, the readings are probably in another unit."""

    index: int
    too_good: bool = False


def find_resets(series: Batch, steps: StepMeasures) -> list[Reset]:
    """The resets of records that have one reading at each time, indexed as `series` is.

    As soon as they prove common in a group, its search stops, and starts again more leniently.
    """
    group = series.group
    short_of_common = np.maximum(3, np.bincount(group) / 10)
    resets = []
    for reset in _search(series, steps, 1.0, lambda record: short_of_common[group[record]] > 0):
        short_of_common[group[series.record[reset.index]]] -= 1
        resets.append(reset)
    if not (common := short_of_common[group] <= 0).any():
        return resets
    resets = [reset for reset in resets if not common[series.record[reset.index]]]
    return [*resets, *_search(series, steps, _WHERE_COMMON, common.item)]


def _search(
    series: Batch, steps: StepMeasures, strictness: float, wanted: Callable[[int], bool]
) -> Iterator[Reset]:
    """The resets of the records that are `wanted` when their turn comes.

    Each candidate is a drop from the reading `top` to `landing`, in a life that began at `start`.
    """
    candidates = np.column_stack(runs(_candidates(series, steps, strictness))).tolist()
    for record, drops in groupby(candidates, lambda drop: series.record.item(drop[0])):
        if not wanted(record):
            continue
        rows, directed = series.rows_of(record), series.wear_sign.item(record) != 0
        time, value = series.time[: rows.stop], series.value[: rows.stop]
        start, least_drop = rows.start, _OF_RANGE * float(np.ptp(value[rows]))
        for first, stop in drops:
            top, landing = first - 1, stop - 1
            sign = 1 if value[top] > value[landing] else -1
            drop = sign * float(value[top] - value[landing] + steps.trend[first:stop].sum())
            if drop < least_drop or top <= start:
                continue
            as_new = median(value[start : start + 1 + min((top - start) // 8, _WINDOW)])
            worn = sign * (value.item(top) - as_new)
            jumps = np.count_nonzero(steps.jumps[first:stop])
            # Only a single jump against a known direction of wear needs no wear before it.
            least_worn = -drop / 2 if directed and jumps == stop - first == 1 else drop / 4
            if not least_worn <= worn <= drop / _UNDONE:
                continue
            if not _lasts(time, value, start, top, landing, sign):
                continue
            if not jumps:
                near = slice(max(first - _WINDOW, start), landing + _WINDOW)
                wear, split = sign * value[near], landing - near.start
                if not _significance(time[near], wear, split, steps, record) > strictness:
                    continue
            far_better = value[landing] / MAGNITUDE > as_new > _CERTAIN * steps.noise[record]
            if directed and sign < 0 and far_better:
                yield Reset(landing, too_good=True)
                break
            yield Reset(landing)
            start = landing


def _candidates(series: Batch, steps: StepMeasures, strictness: float) -> IntArray:
    """The direction of each step against the wear that the readings beyond it bear out."""
    residual, direction = steps.residual, np.sign(steps.residual).astype(int)
    faint = (_FAINT * np.sqrt(2) * strictness * steps.noise)[series.record]
    large = np.abs(residual) > np.maximum(faint, 1.5 * np.abs(steps.trend))
    at = np.flatnonzero(large & (direction != series.wear_sign[series.record]))
    record = series.record[at]
    at = at[(at > series.starts[record] + 1) & (at < series.stops[record] - 1)]
    three_steps = residual[at - 1] + residual[at] + residual[at + 1]
    at = at[direction[at] * three_steps > faint[at] * strictness]
    marks = np.zeros(len(series), int)
    marks[at] = direction[at]
    return marks


def _lasts(
    time: FloatArray, value: FloatArray, start: int, top: int, landing: int, sign: int
) -> bool:
    """Whether the drop is lost again no more than twice as fast as it was lost the first time.

    That is asked of the whole drop, and of its better half, which a passing recovery soon loses.
    """
    old = sign * value[start : top + 1]
    high, low = old.item(-1), sign * value.item(landing)
    half, duration = (high + low) / 2, time[top] - time[start]
    in_better_half = float(np.mean((old >= low) & (old < half)))
    if low < old.item(0):  # The record saw only part of that wear, so all of it took longer.
        duration *= (high - low) / max(high - old.item(0), (high - low) / 5)
        in_better_half = max(in_better_half, 0.5 * (half < old.item(0)))
    for level, share_of_time, allowed in ((high, 1.0, 1 / 8), (half, in_better_half, 1 / 2)):
        until = time[landing] + _UNDONE * share_of_time * duration
        count = max(time[landing:].searchsorted(until, "right"), 2)
        after = sign * value[landing : landing + count]
        if np.count_nonzero(after >= level) > allowed * len(after):
            return False
    return True


def _significance(
    time: FloatArray, wear: FloatArray, split: int, steps: StepMeasures, record: int
) -> float:
    """The drop at `split` between two lines of one slope, over the most that noise could give."""
    sides = (slice(split), slice(split, None))
    t, w = (np.concatenate([x[side] - x[side].mean() for side in sides]) for x in (time, wear))
    slope, dof = (t @ w) / (t @ t), len(time) - 3
    apart = time[split:].mean() - time[:split].mean()
    drop = wear[:split].mean() - wear[split:].mean() + slope * apart
    scatter = max(np.sqrt(np.sum((w - slope * t) ** 2) / dof), steps.noise_floor[record])
    if steps.dof[record] > dof:
        scatter, dof = max(scatter, steps.noise[record]), steps.dof[record]
    leverage = np.sqrt(1 / split + 1 / (len(time) - split) + apart**2 / (t @ t))
    # The largest of n noises is about √(2 ln n), so a long record asks for more.
    least = 1 + np.sqrt(2 * np.log(2 * steps.dof[record] + len(time)))
    threshold = np.clip(t_threshold(dof), least, _CERTAIN if dof > 1 else None)
    return float(drop / (threshold * scatter * max(leverage, 1)))
