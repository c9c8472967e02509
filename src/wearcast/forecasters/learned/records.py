"""Many records in arrays, each scaled to its own length and range."""

from dataclasses import dataclass

import numpy as np

from wearcast.core.arrays import BoolArray, FloatArray, IntArray

MOST_READINGS = 64  # A longer record is first averaged down to this many.
STEPS = 96  # A record is resampled at this many even steps.
_GRID = np.linspace(0, 1, STEPS + 1)
_SHARES = np.linspace(0, 1, 49)


@dataclass(frozen=True, eq=False)
class Records:
    """A row for each record, with damage counted upward.

    `time` runs from 0 at the first reading to 1 at the last, and `value` is measured from the last
    reading in units of `range`. Both are padded on the left with copies of the first reading, and
    `real` marks the rest. `bends` are the readings' distances from the line through their
    neighbours. `curve` is the value at even steps. `passage` is the time at which the record's
    rising envelope has covered each even share of the way from `bottom` to `top`.
    """

    count: IntArray
    first_age: FloatArray
    span: FloatArray
    last: FloatArray
    range: FloatArray
    time: FloatArray
    value: FloatArray
    real: BoolArray
    bends: FloatArray
    curve: FloatArray
    passage: FloatArray
    bottom: FloatArray
    top: FloatArray

    @classmethod
    def of(cls, age: FloatArray, value: FloatArray, count: IntArray) -> "Records":
        """From the records' ages and values, laid end to end. No record repeats an age."""
        ends, back = count.cumsum(), np.arange(max(count.max(), 8))[::-1]
        real = back < count[:, None]
        indices = ends[:, None] - 1 - np.minimum(back, count[:, None] - 1)
        ages, values = age[indices], value[indices]
        span, extent = ages[:, -1] - ages[:, 0], np.ptp(values, axis=1)
        time = (ages - ages[:, :1]) / nonzero(span)[:, None]
        scaled = (values - values[:, -1:]) / nonzero(extent)[:, None]
        curve = _interpolated(_GRID, time, scaled)
        envelope = _envelope(curve)
        bottom, top = envelope[:, 0], envelope[:, -1]
        share = envelope - bottom[:, None] + 1e-4 * _GRID
        passage = _interpolated(_SHARES, share / share[:, -1:], np.broadcast_to(_GRID, share.shape))
        return cls(
            count,
            ages[:, 0],
            span,
            values[:, -1],
            extent,
            time,
            scaled,
            real,
            _bends(time, scaled, real),
            curve.astype(np.float32),
            passage.astype(np.float32),
            bottom,
            top,
        )

    def take(self, rows: IntArray) -> "Records":
        return Records(*(field[rows] for field in vars(self).values()))

    @property
    def roughness(self) -> FloatArray:
        """The mean distance of a reading from the line through its two neighbours."""
        return np.abs(self.bends).sum(axis=1) / np.maximum(self.count - 2, 1)


def nonzero(size: FloatArray) -> FloatArray:
    """A divisor, with 1 in place of 0."""
    return np.where(size > 0, size, 1)


def look_up(table: FloatArray, rows: IntArray, share: FloatArray) -> FloatArray:
    """Interpolate in rows of a table of even steps, at shares of its length between 0 and 1."""
    steps = table.shape[1] - 1
    place = np.clip(share, 0, 1 - 1e-6).astype(np.float32, copy=False) * steps
    left = np.floor(place)
    place -= left
    index = left.astype(np.intp) + rows * (steps + 1)
    low = table.take(index)
    return low + place * (table.ravel()[1:].take(index) - low)


def _interpolated(at: FloatArray, x: FloatArray, y: FloatArray) -> FloatArray:
    """np.interp for every row in one call: the rows, each within 0 to 1, are laid side by side."""
    shift = 2.0 * np.arange(len(x))[:, None]
    inside = np.minimum(at, x[:, -1:])
    return np.interp((inside + shift).ravel(), (x + shift).ravel(), y.ravel()).reshape(len(x), -1)


def _envelope(curve: FloatArray) -> FloatArray:
    """A rising outline from the record's lowest point on, midway between its highs and lows."""
    lows = np.minimum.accumulate(curve[:, ::-1], axis=1)[:, ::-1]
    risen = lows > lows[:, :1] + 1e-6
    return (lows + np.maximum.accumulate(np.where(risen, curve, lows), axis=1)) / 2


def _bends(time: FloatArray, value: FloatArray, real: BoolArray) -> FloatArray:
    gap, rise = np.diff(time), np.diff(value)
    share = gap[:, :-1] / nonzero(gap[:, :-1] + gap[:, 1:])
    return (rise[:, :-1] - share * (rise[:, :-1] + rise[:, 1:])) * real[:, :-2]
