"""The steps from each reading to the next, and which of them are jumps.

Everything that screening finds is made of jumps. An outlier is a jump and a jump back, a reset is
a lasting jump against the wear, and a burst is a lasting jump with it.
"""

from dataclasses import dataclass

import numpy as np

from wearcast.core.arrays import BoolArray, FloatArray, IntArray
from wearcast.screening.batch import Batch, medians

JUMP = 6.0  # The least size of a jump, in standard deviations of a step.
TENFOLD = 5.0  # A ratio of two readings from this up is taken as a change of magnitude.
_CHANCE = 0.005  # How often noise may pass a threshold because too few readings show its size.
_BLOCK = 32  # The rate and the noise may change along a record, so each block has its own.
_SHORT = 15  # A record of fewer steps borrows the noise of its group, if that has enough records.
_FEWEST_SISTERS = 5
_WELL_KNOWN = 30  # The degrees of freedom that a group's noise is taken to have.


@dataclass(frozen=True, eq=False)
class StepMeasures:
    """Each reading's step from the one before it, which is 0 for the first of a record.

    `trend` is the part that the usual rate explains, `excess` is the rest, and `scale` is the
    standard deviation of that rest. `jumps` is 1 for a jump up, -1 for one down, and otherwise 0.
    For each record, `noise` is the standard deviation of one reading, `freedom` the degrees of
    freedom of that estimate, and `grain` the least noise that the gauge could show.
    """

    trend: FloatArray
    excess: FloatArray
    scale: FloatArray
    jumps: IntArray
    noise: FloatArray
    freedom: IntArray
    grain: FloatArray


def threshold(freedom: IntArray | int) -> FloatArray:
    """A bound on Student's t that noise seldom passes: √(n (p^(-2/n) - 1)) for n degrees."""
    degrees = np.maximum(freedom, 0.5)
    return np.asarray(np.sqrt(degrees * (_CHANCE ** (-2 / degrees) - 1)))


def measure_steps(series: Batch) -> StepMeasures:
    """The steps of records that have one reading at each time."""
    record, lengths = series.record, np.maximum(series.counts - 1, 0)
    inner = np.diff(record, prepend=-1) == 0
    change = np.where(inner, np.diff(series.value, prepend=0.0), 0.0)
    gap = np.where(inner, np.diff(series.time, prepend=0.0), 0.0)

    blocks = -(-lengths // _BLOCK)
    owner = np.repeat(np.arange(len(lengths)), blocks)
    number = np.arange(len(owner)) - (np.cumsum(blocks) - blocks)[owner]
    sizes = (number + 1) * lengths[owner] // blocks[owner] - number * lengths[owner] // blocks[
        owner
    ]
    trend, scale = np.zeros((2, len(series)))
    low, high = _middle_pairs(change[inner] / gap[inner], sizes)
    # Of two middle rates, the one nearer zero is the less likely to be a jump's.
    trend[inner] = np.repeat(np.clip(0.0, low, high), sizes)
    trend *= gap
    excess = change - trend
    # The median distance, corrected for the fitted rate, estimates the standard deviation.
    spread = 1.4826 * (1 + 1 / sizes) * _middle_pairs(np.abs(excess[inner]), sizes)[1]

    own = medians(spread, owner, len(lengths))[0]
    grain = _half_gauge_step(series, np.abs(change), lengths)
    usual, freedom = _with_sisters(np.maximum(own, grain), lengths, series.group)
    usual = np.maximum(usual, grain)
    # In a record of a few steps, one outlier spoils the median, so the group's noise stands.
    scale[inner] = np.repeat(np.where(sizes > 4, spread, 0.0), sizes)
    np.maximum(scale, usual[record], out=scale)

    least = np.maximum(np.maximum(threshold(freedom), JUMP)[record] * scale, 2 * np.abs(trend))
    jumps = np.where(np.abs(excess) > least, np.sign(excess), 0).astype(int)
    if (unsure := inner & (freedom < 4)[record]).any():
        unsure &= (series.sums(series.value < 0) * series.sums(series.value > 0) == 0)[record]
        jumps = np.where(jumps != 0, jumps, _tenfold(series.value, unsure))
    return StepMeasures(
        trend, excess, scale, jumps, usual / np.sqrt(2), freedom, grain / np.sqrt(2)
    )


def _middle_pairs(values: FloatArray, sizes: IntArray) -> tuple[FloatArray, FloatArray]:
    """The lower and the upper median of each block of values."""
    width, rows = sizes.max(initial=1), np.arange(len(sizes))
    table = np.full((len(sizes), width), np.inf)
    table[np.arange(width) < sizes[:, None]] = values
    table.sort()
    return table[rows, (sizes - 1) // 2], table[rows, sizes // 2]


def _half_gauge_step(series: Batch, size: FloatArray, lengths: IntArray) -> FloatArray:
    """Half the smallest change of each record in which readings repeat, and a trace for others."""
    changes, step = series.sums(size > 0), np.zeros(len(lengths))
    filled = series.counts > 0
    step[filled] = np.minimum.reduceat(np.where(size > 0, size, np.inf), series.firsts[filled])
    step[changes == 0] = 0.0
    # The only changes in a steady record may be an outlier's, and no gauge is as coarse as this.
    level = np.maximum(*np.abs(series.ends(series.value)))
    step = np.where((changes <= 2) & (level > 0), np.minimum(step, level / 20), step)
    return np.where(changes < lengths, step / 2, step / 1000)


def _with_sisters(
    own: FloatArray, lengths: IntArray, group: IntArray
) -> tuple[FloatArray, IntArray]:
    """Each record's scale and its degrees of freedom, once short ones have borrowed."""
    shown = (lengths > 1) & (own > 0)
    usual, sisters = medians(own[shown], group[shown], group.max(initial=0) + 1)
    borrows = (lengths < _SHORT) & (sisters[group] >= _FEWEST_SISTERS)
    freedom = np.where(borrows, _WELL_KNOWN, np.maximum(lengths - 1, 0) // 2)
    return np.where(borrows, usual[group], own), freedom


def _tenfold(value: FloatArray, asked: BoolArray) -> IntArray:
    """The steps that change the magnitude, which are gross even where the noise is unknown.

    Magnitude means nothing in a record that has both signs, so such records are not `asked`.
    """
    before = np.roll(value, 1)
    ratio = np.where(asked & (value * before > 0), value / before, 1.0)
    marks = np.where((ratio >= TENFOLD) | (ratio <= 1 / TENFOLD), np.sign(value - before), 0)
    steady = (marks == np.roll(marks, 1)) | (marks == np.roll(marks, -1))  # Growth by a factor.
    return np.where(steady, 0, marks).astype(int)
