"""The steps from each reading to the next, and which of them are jumps.

Everything that screening finds is made of jumps. An outlier is a jump and a jump back, a reset is
a lasting jump against the wear, and a burst is a lasting jump with it.
"""

from dataclasses import dataclass

import numpy as np

from wearcast.core.arrays import BoolArray, FloatArray, IntArray
from wearcast.screening.batch import Batch

MAGNITUDE = 5.0  # A ratio of two readings from this up is taken as a change of magnitude.
_JUMP = 6.0  # The least size of a jump, in standard deviations of a step.
_FALSE_ALARM = 0.005  # How often noise may pass a threshold because few readings show its size.
_BLOCK = 32  # The rate and the noise may change along a record, so each block of steps has its own.
# A record of fewer steps than the first of these takes the noise of its group, if that has as many
# records as the second. The third is the degrees of freedom that such noise is taken to have.
_SHORT_RECORD, _FEWEST_SISTERS, _GROUP_DOF = 15, 5, 30


@dataclass(frozen=True, eq=False)
class StepMeasures:
    """Each reading's step from the one before it, which is 0 for the first of a record.

    `trend` is the part that the usual rate explains, `residual` is the rest, and `scale` is the
    residual's standard deviation. `jumps` is 1 for a jump up, -1 for one down, and otherwise 0.
    For each record, `noise` is the standard deviation of one reading, `dof` the degrees of freedom
    of that estimate, and `noise_floor` the least noise that the gauge could show.
    """

    trend: FloatArray
    residual: FloatArray
    scale: FloatArray
    jumps: IntArray
    noise: FloatArray
    dof: IntArray
    noise_floor: FloatArray


def t_threshold(dof: IntArray | int) -> FloatArray:
    """A bound on Student's t that noise seldom passes: √(n (p^(-2/n) - 1)) for n degrees."""
    degrees = np.maximum(dof, 0.5)
    return np.asarray(np.sqrt(degrees * (_FALSE_ALARM ** (-2 / degrees) - 1)))


def measure_steps(series: Batch) -> StepMeasures:
    """The steps of records that have one reading at each time."""
    record, lengths = series.record, np.maximum(series.counts - 1, 0)
    is_step = np.diff(record, prepend=-1) == 0
    change = np.where(is_step, np.diff(series.value, prepend=0.0), 0.0)
    gap = np.where(is_step, np.diff(series.time, prepend=0.0), 0.0)

    block_record, sizes = _blocks(lengths)
    trend, scale = np.zeros((2, len(series)))
    lower, upper = _block_medians(change[is_step] / gap[is_step], sizes)
    # Of two middle rates, the one nearer zero is the less likely to be a jump's.
    trend[is_step] = np.repeat(np.clip(0.0, lower, upper), sizes)
    trend *= gap
    residual = change - trend
    # The median absolute deviation, corrected for the fitted rate, gives the standard deviation.
    block_scale = 1.4826 * (1 + 1 / sizes) * _block_medians(np.abs(residual[is_step]), sizes)[1]

    floor = _half_gauge_step(series, np.abs(change), lengths)
    record_scale = np.maximum(_medians_by(block_record, block_scale, len(lengths))[0], floor)
    record_scale, dof = _pooled_scale(record_scale, lengths, series.group)
    record_scale = np.maximum(record_scale, floor)
    # In a block of a few steps, one outlier spoils the median, so the record's scale stands.
    scale[is_step] = np.repeat(np.where(sizes > 4, block_scale, 0.0), sizes)
    np.maximum(scale, record_scale[record], out=scale)

    threshold = np.maximum(np.maximum(t_threshold(dof), _JUMP)[record] * scale, 2 * np.abs(trend))
    jumps = np.where(np.abs(residual) > threshold, np.sign(residual), 0).astype(int)
    if (noise_unknown := is_step & (dof < 4)[record]).any():
        jumps = np.where(jumps != 0, jumps, _magnitude_jumps(series, noise_unknown))
    # A step holds the noise of two readings.
    noise, noise_floor = record_scale / np.sqrt(2), floor / np.sqrt(2)
    return StepMeasures(trend, residual, scale, jumps, noise, dof, noise_floor)


def _blocks(lengths: IntArray) -> tuple[IntArray, IntArray]:
    """Cut each record's steps into even blocks, and give each block's record and size."""
    counts = -(-lengths // _BLOCK)
    record = np.repeat(np.arange(len(lengths)), counts)
    number = np.arange(len(record)) - (np.cumsum(counts) - counts)[record]
    length, count = lengths[record], counts[record]
    return record, (number + 1) * length // count - number * length // count


def _block_medians(values: FloatArray, sizes: IntArray) -> tuple[FloatArray, FloatArray]:
    """The lower and the upper median of each block of values."""
    width, rows = sizes.max(initial=1), np.arange(len(sizes))
    table = np.full((len(sizes), width), np.inf)
    table[np.arange(width) < sizes[:, None]] = values
    table.sort()
    return table[rows, (sizes - 1) // 2], table[rows, sizes // 2]


def _medians_by(labels: IntArray, values: FloatArray, count: int) -> tuple[FloatArray, IntArray]:
    """The upper median of the values with each label from 0 to `count`, and how many they are."""
    sizes = np.bincount(labels, minlength=count)
    ordered = np.append(values[np.lexsort((values, labels))], 0.0)
    return np.where(sizes > 0, ordered[np.cumsum(sizes) - sizes + sizes // 2], 0.0), sizes


def _half_gauge_step(series: Batch, size: FloatArray, lengths: IntArray) -> FloatArray:
    """Half the smallest change of each record in which readings repeat; next to 0 for others."""
    changes, step = series.sums(size > 0), np.zeros(len(lengths))
    filled = series.counts > 0
    step[filled] = np.minimum.reduceat(np.where(size > 0, size, np.inf), series.starts[filled])
    step[changes == 0] = 0.0
    # The only changes in a steady record may be an outlier's. No gauge is coarser than 5 %.
    level = np.maximum(*np.abs(series.ends(series.value)))
    step = np.where((changes <= 2) & (level > 0), np.minimum(step, level / 20), step)
    return np.where(changes < lengths, step / 2, step / 1000)


def _pooled_scale(
    scale: FloatArray, lengths: IntArray, group: IntArray
) -> tuple[FloatArray, IntArray]:
    """Each record's scale and its degrees of freedom, once short ones have taken their group's."""
    shown = (lengths > 1) & (scale > 0)
    group_scale, sisters = _medians_by(group[shown], scale[shown], group.max(initial=0) + 1)
    pooled = (lengths < _SHORT_RECORD) & (sisters[group] >= _FEWEST_SISTERS)
    dof = np.where(pooled, _GROUP_DOF, np.maximum(lengths - 1, 0) // 2)
    return np.where(pooled, group_scale[group], scale), dof


def _magnitude_jumps(series: Batch, among: BoolArray) -> IntArray:
    """The steps that change the magnitude, which are gross even where the noise is unknown.

    That means nothing in a record that has both signs, or in one that grows by such a factor.
    """
    value, before = series.value, np.roll(series.value, 1)
    one_sign = (series.sums(value < 0) * series.sums(value > 0) == 0)[series.record]
    ratio = np.where(among & one_sign & (value * before > 0), value / before, 1.0)
    marks = np.where((ratio >= MAGNITUDE) | (ratio <= 1 / MAGNITUDE), np.sign(value - before), 0)
    repeated = (marks == np.roll(marks, 1)) | (marks == np.roll(marks, -1))
    return np.where(repeated, 0, marks).astype(int)
