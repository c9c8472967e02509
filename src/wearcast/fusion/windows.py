"""Averages of a fast record over the windows of a slow one."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from wearcast.core.arrays import FloatArray, IntArray

# Where a slow sample's window may lie against its time stamp. The first is the likeliest.
ALIGNMENTS = ("around", "before", "after", "at")
_LONGEST_WINDOW = 4  # In usual periods: a longer gap between slow samples is a break in the record.


@dataclass(frozen=True, eq=False)
class Integral:
    """Running totals of a record, from which the mean over any window takes two look-ups.

    Each reading stands for the time that is nearer to it than to any other, but only up to a
    reach, so that a burst of readings counts for no more than its length and a gap for nothing.
    """

    knots: FloatArray
    running: NDArray[np.complex128]  # The total, with the time covered as its imaginary part.
    centre: float

    @classmethod
    def of(cls, time: FloatArray, value: FloatArray, reach: float | FloatArray) -> "Integral":
        """From finite values at two or more rising times."""
        middles = (time[1:] + time[:-1]) / 2
        edges = np.concatenate([2 * time[:1] - middles[0], middles, 2 * time[-1:] - middles[-1]])
        opens, closes = np.maximum(edges[:-1], time - reach), np.minimum(edges[1:], time + reach)
        centre = float(value[0])  # Totals of a large, steady value would lose its small changes.
        steps = np.zeros(2 * len(time), complex)
        steps[1::2] = (closes - opens) * (value - centre + 1j)
        return cls(np.column_stack([opens, closes]).ravel(), steps.cumsum(), centre)

    def means(self, start: FloatArray, end: FloatArray) -> tuple[FloatArray, FloatArray]:
        """Each window's mean by time (NaN if it is empty), and how much of it has readings."""
        gain = np.interp(end, self.knots, self.running) - np.interp(start, self.knots, self.running)
        total, length = gain.real, gain.imag
        filled = length > 1e-6 * (end - start)
        return self.centre + total / np.where(filled, length, np.nan), length * filled


def average_repeats(time: FloatArray, value: FloatArray) -> tuple[FloatArray, FloatArray]:
    """A sorted record with one value at each time: the mean of its readings then."""
    if (time[1:] > time[:-1]).all():
        return time, value
    first = np.flatnonzero(np.diff(time, prepend=-np.inf))
    return time[first], np.add.reduceat(value, first) / np.diff(first, append=len(time))


def median_step(time: FloatArray) -> float:
    """The median gap between distinct sorted times, or 0 if there is none."""
    steps = np.diff(time)
    steps = steps[steps > 0]
    return float(np.median(steps)) if len(steps) else 0.0


def window_bounds(
    time: FloatArray, alignment: str, instant: float
) -> tuple[FloatArray, FloatArray]:
    """The start and end of the time that each slow sample stands for.

    A sample taken "at" its stamp covers only `instant`, one step of the fast clock.
    """
    period = median_step(time)
    gaps = np.concatenate([[period], np.minimum(np.diff(time), _LONGEST_WINDOW * period), [period]])
    before, after = {
        "around": (gaps[:-1] / 2, gaps[1:] / 2),
        "before": (gaps[:-1], 0.0),
        "after": (0.0, gaps[1:]),
        "at": (instant / 2, instant / 2),
    }[alignment]
    return time - before, time + after


def interpolate_near(
    time: FloatArray, value: FloatArray, onto: FloatArray, reach: float
) -> FloatArray:
    """A record at other times, joined by straight lines; NaN beyond `reach` of any reading."""
    known = np.isfinite(value)
    time, value = time[known], value[known]
    near = time.searchsorted(onto + reach, "right") > time.searchsorted(onto - reach)
    return np.where(near, np.interp(onto, time, value), np.nan)


@dataclass(frozen=True, eq=False)
class Cells:
    """Windows cut into short cells. `first` is each window's first cell, and `weight` the time
    that a cell stands for, which is more than its length where a long window is only sampled."""

    start: FloatArray
    end: FloatArray
    weight: FloatArray
    first: IntArray

    @classmethod
    def of(cls, edges: FloatArray, step: float, most: int = 32) -> "Cells":
        """Cells about `step` long, and at most `most` a window, between rising `edges`."""
        length = np.diff(edges)
        count = np.clip(np.ceil(length / step - 0.25), 1, most).astype(np.int64)
        first, weight = count.cumsum() - count, (length / count).repeat(count)
        within = np.arange(len(weight)) - first.repeat(count) + 0.5
        middle = edges[:-1].repeat(count) + within * weight
        half = np.minimum(weight, 1.25 * step) / 2
        return cls(middle - half, middle + half, weight, first)

    @classmethod
    def joined(cls, parts: Sequence["Cells"]) -> "Cells":
        offsets = np.cumsum([0, *(len(part.weight) for part in parts[:-1])])
        columns = [
            (part.start, part.end, part.weight, part.first + offset)
            for part, offset in zip(parts, offsets, strict=True)
        ]
        return cls(*map(np.concatenate, zip(*columns, strict=True)))

    @property
    def middle(self) -> FloatArray:
        return (self.start + self.end) / 2

    def totals(self, values: FloatArray) -> FloatArray:
        """Each window's integral of `values`, which has a row per cell."""
        return np.add.reduceat((values.T * self.weight).T, self.first)
