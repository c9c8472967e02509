"""What the network is told about an asset's own record.

The factors and offsets bring each feature to about the range -2 to 2. The weights were trained on
exactly these features, so any change here or in sister_features.py needs `make train`.
"""

import numpy as np

from wearcast.core.arrays import FloatArray
from wearcast.forecasters.learned.axes import asinh
from wearcast.forecasters.learned.records import STEPS, Records, nonzero

_BINS = 24
_POWERS = np.array([0.1, 0.35, 0.6, 0.8], np.float32)[:, None]
_EXPONENTS = np.array([-7, -3, -1.3, -0.5, 0.5, 1.2, 2.5, 5], np.float32)[:, None]
_SLOWING = len(_POWERS) + np.count_nonzero(_EXPONENTS < 0)  # The laws that slow down come first.


def own_features(records: Records, ahead: FloatArray) -> tuple[FloatArray, FloatArray]:
    """A row of features for each record, and simple forecasts of it (record, forecast, horizon).

    `ahead` is in lengths of the record, and the forecasts are in units of its range.
    """
    lines, line_forecasts, misfit = _lines(records, ahead)
    laws, law_forecasts = _laws(records, ahead, misfit)
    parts = [*_outline(records), *_texture(records), *_season(records), *lines, *laws]
    return np.column_stack(parts), np.stack([*line_forecasts, *law_forecasts], axis=1)


def log_size(size: FloatArray) -> FloatArray:
    """A share of the range between 0.0003 and 1, as a number between about -2 and 2."""
    return 0.5 * np.log(size + 3e-4) + 2


def _outline(records: Records) -> list[FloatArray]:
    """The record's shape in even bins, and its first and last readings one by one."""
    curve, time, value = records.curve, records.time, records.value
    bins = (curve[:, 1:] + curve[:, :-1]).reshape(len(curve), _BINS, -1).mean(axis=2) / 2
    chord = curve[:, :1] * (1 - (np.arange(_BINS, dtype=np.float32) + 0.5) / _BINS)
    rows, second = np.arange(len(time)), np.minimum(1 - records.count, -1)
    return [
        2 * bins + 1,
        0.5 * asinh((bins - chord) / 0.03),
        0.6 * asinh(np.diff(bins, prepend=curve[:, :1]) * (_BINS / 0.4)),
        0.5 * asinh(value[:, -7:-1] / 0.03),
        0.5 * np.log(1.001 - time[:, -7:-1]) + 1,
        0.5 * asinh(records.bends[:, -3:] / 0.005),
        0.5 * np.log(time[rows, second] * records.count + 1e-3),
        0.5 * asinh((value[rows, second] - value[:, 0]) / 0.03),
        np.log(records.count) - 2.5,
        1.0 * (records.count[:, None] == np.arange(1, 5)),
        asinh(5 * records.first_age / nonzero(records.span)).clip(0, 6),
        0.5 * asinh(5 * (records.last / nonzero(records.range) + value[:, 0])).clip(-10, 10),
        1.0 * (records.range == 0),
    ]


def _texture(records: Records) -> list[FloatArray]:
    """How the readings scatter, and whether they lie on the steps of a coarse gauge."""
    bends, inner = records.bends, np.maximum(records.count - 2, 1)
    size, late = np.abs(bends), records.time[:, 1:-1] > 0.5001
    power = (bends * bends).sum(axis=1) + 1e-10
    rise, moves = np.diff(records.value), np.maximum(records.count - 1, 1)
    moved = np.abs(rise) > 1e-9
    step = np.where(moved, np.abs(rise), 1).min(axis=1)
    multiples = rise / step[:, None]
    off_step = np.abs(multiples - np.rint(multiples)).sum(axis=1) / moves
    gaps = np.diff(records.time)
    return [
        log_size(records.roughness),
        log_size((np.sqrt(size + 1e-7).sum(axis=1, where=records.real[:, :-2]) / inner) ** 2),
        log_size(size.max(axis=1)),
        log_size((size * late).sum(axis=1) / np.maximum(late.sum(axis=1), 1)),
        2 * (bends[:, 1:] * bends[:, :-1]).sum(axis=1) / power,
        2 * (bends * bends * bends).sum(axis=1) / power**1.5,
        2 * (np.sign(rise) * moved).sum(axis=1) / moves,
        3 * (1 - moved.sum(axis=1) / moves),
        log_size(step),
        2 * np.exp(-30 * off_step),
        np.log(moves * (gaps * gaps).sum(axis=1) + (records.count == 1)),
    ]


def _season(records: Records) -> list[FloatArray]:
    """The strongest swing about a straight line: its share of the scatter, frequency and phase."""
    parts = records.curve @ _WAVES
    cosine, sine = np.split(parts[:, :-3], 2, axis=1)
    power = cosine * cosine + sine * sine
    scatter = (records.curve**2).sum(axis=1) - (parts[:, -3:] ** 2).sum(axis=1)
    weight = (power / (power.max(axis=1, keepdims=True) + 1e-6)) ** 8
    weight /= weight.sum(axis=1, keepdims=True) + 1e-6
    return [
        3 * (weight * power).sum(axis=1) / (np.abs(scatter) + 1e-2),
        weight @ np.log(_CYCLES / 3),
        asinh((weight * cosine).sum(axis=1)),
        asinh((weight * sine).sum(axis=1)),
    ]


def _waves(cycles: FloatArray) -> FloatArray:
    """For each frequency a cosine and a sine, orthogonal to a parabola; then that parabola."""
    back = np.linspace(-1, 0, STEPS + 1)
    trend = np.vander(back, 3, increasing=True)
    angles = 2 * np.pi * cycles[:, None] * back
    bases = np.array([np.column_stack([trend, np.cos(a), np.sin(a)]) for a in angles])
    q, r = np.linalg.qr(bases)
    q *= np.sign(np.diagonal(r, axis1=1, axis2=2))[:, None]
    return np.hstack([q[:, :, 3].T, q[:, :, 4].T, q[0, :, :3]]).astype(np.float32)


_CYCLES = np.arange(1.5, 12, 0.25)
_WAVES = _waves(_CYCLES)


def _lines(
    records: Records, ahead: FloatArray
) -> tuple[list[FloatArray], list[FloatArray], FloatArray]:
    """Lines and parabolas fitted to the whole record and to ever more recent parts of it."""
    back, value = records.time - 1, records.value
    square = back * back
    terms = [np.ones_like(back), back, square, square * back, square * square]
    terms += [value, value * back, value * square, value * value]
    memory = np.array([1e-6, 1 / 0.4**2, 1 / 0.15**2, 1 / 0.05**2])[:, None]
    weight = records.real[:, None] / (1 + memory * square[:, None]) ** 2
    weight /= weight.sum(axis=2, keepdims=True)
    # These are weighted means of powers of time (t) and value (y), by record and by memory.
    _, t, t2, t3, t4, y, yt, yt2, yy = (weight @ np.stack(terms, axis=2)).transpose(2, 0, 1)
    variance, skew = t2 - t * t + 1e-12, t3 - t * t2
    slope = (yt - y * t) / variance
    level, misfit = y - slope * t, np.maximum(yy - y * y - slope * slope * variance, 0)
    # The parabola adds the part of time squared that a line cannot follow.
    leftover = t4 - t2 * t2 - skew * skew / variance + 1e-4 * variance * variance
    bend = (yt2 - y * t2 - slope * skew) / (leftover + 1e-18)
    bent_slope = slope - bend * skew / variance
    bent_level = y - bent_slope * t - bend * t2
    features = [
        0.6 * asinh(level / 0.02),
        asinh(slope / 0.3),
        asinh((slope[:, 1:] - slope[:, :1]) / 0.1) * 0.6,
        log_size(np.sqrt(misfit)),
        0.6 * asinh(bent_level[:, :2] / 0.02),
        asinh(bent_slope[:, :3] / 0.3),
        0.6 * asinh(bend[:, :3] / 0.1),
        log_size(np.sqrt(np.maximum(misfit - bend * bend * leftover, 0)))[:, :2],
    ]
    forecasts = [level[:, [k]] + slope[:, [k]] * ahead for k in range(len(memory))]
    forecasts += [(y[:, [1]] + 0 * ahead), -value[:, :1] * ahead]
    bending = bend[:, [1]] * ahead * np.minimum(ahead, 1.5)
    forecasts.append(bent_level[:, [1]] + bent_slope[:, [1]] * ahead + bending)
    return features, forecasts, misfit[:, 0]


def _laws(
    records: Records, ahead: FloatArray, line_misfit: FloatArray
) -> tuple[list[FloatArray], list[FloatArray]]:
    """Power and exponential laws of age: how well each fits, and the forecasts of those that slow
    down and of those that speed up, each averaged by its fit."""
    lead = np.minimum(records.first_age / nonzero(records.span), 20)[:, None]
    time, count = np.hstack([records.time, 1 + ahead]), records.count[:, None]
    age = ((lead + time) / (lead + 1)).astype(np.float32)[:, None]
    near = np.minimum(time - 1, 1.5).astype(np.float32)[:, None]
    shapes = np.concatenate([np.exp(_POWERS * np.log(age + 1e-30)), np.exp(_EXPONENTS * near)], 1)
    past, future = np.split(shapes.astype(float), [records.time.shape[1]], axis=2)
    share = (records.real / count)[:, :, None]
    mean, mean_value = past @ share, records.value[:, None] @ share
    past = past - mean
    variance = (past * past) @ share + 1e-14
    size = past @ (share * records.value[:, :, None]) / variance
    total = (records.value**2)[:, None] @ share - mean_value**2
    misfit = np.maximum(total - size * size * variance, 0)[:, :, 0]
    gain = np.log((line_misfit[:, None] + 1e-6) / (misfit + 1e-6))
    paths = mean_value + size * (future - mean)
    weight = np.exp(np.sqrt(count) * (gain - gain.max(axis=1, keepdims=True)))[:, None] + 1e-30
    families = (slice(len(_POWERS)), slice(_SLOWING), slice(_SLOWING, None))
    forecasts = [
        (weight[:, :, laws] @ paths[:, laws])[:, 0] / weight[:, :, laws].sum(axis=2)
        for laws in families
    ]
    return [asinh(2 * gain) * 0.6], forecasts
