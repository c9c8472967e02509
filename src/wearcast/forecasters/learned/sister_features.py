"""What the network is told about an asset's sisters.

Each sister is laid over the asset in three ways: at the same age; stretched in time so that both
have worn by the same amount; and shifted to where it stood at the asset's present level. What it
did next is then a forecast for the asset, and the network learns which ones to believe.
"""

from dataclasses import dataclass

import numpy as np

from wearcast.core.arrays import BoolArray, FloatArray, IntArray
from wearcast.forecasters.learned.axes import HORIZONS, asinh, compressed
from wearcast.forecasters.learned.own_features import log_size
from wearcast.forecasters.learned.records import STEPS, Records, look_up, nonzero

_NEAREST = 12  # The number of sisters that each asset attends to.
_PAST: FloatArray = np.array([0, 0.3, 0.55, 0.75, 0.9, 1], "f")  # Shares of the record.
_RECENCY = np.array([0.08, 0.12, 0.15, 0.19, 0.21, 0.25], np.float32)
_AHEAD = HORIZONS.astype(np.float32)
_GOLDEN = (5**0.5 - 1) / 2


@dataclass(frozen=True, eq=False)
class Comparison:
    """Arrays by asset and sister. `forecasts` and `overreach` go on by alignment and horizon;
    `overreach` is the share of that horizon which lies beyond the sister's last reading."""

    features: FloatArray
    forecasts: FloatArray
    overreach: FloatArray
    present: BoolArray


def nearest_sisters(own: Records, records: Records, sisters: IntArray) -> IntArray:
    """For each asset in `own`, the sisters that wear most like it, and preferably further.

    `sisters` holds rows of `records`, padded with -1, and so does the result.
    """
    span, extent = nonzero(records.span)[sisters], records.range[sisters]
    start = (own.first_age[:, None] - records.first_age[sisters]) / span
    stop = start + np.maximum(own.span[:, None] / span, 1e-3)
    first, last = (look_up(records.curve, sisters, share) for share in (start, stop))
    overlap = np.clip(stop, 0, 1) - np.clip(start, 0, 1)
    rate = extent * (last - first - 0.01 * records.curve[sisters, 0]) / (overlap + 0.01) / span
    unit = nonzero(own.range[:, None] + extent / own.count[:, None] ** 2)
    gain, level = -own.value[:, :1] * own.range[:, None], own.last[:, None]
    offset = records.last[sisters] + extent * first - (level - gain)
    # Near means a like gain and starting level over the asset's ages, and more record beyond them.
    distance = np.abs(asinh(4 * rate * own.span[:, None] / unit) - asinh(4 * gain / unit))
    distance += 0.3 * np.abs(asinh(2 * offset / unit))
    distance -= np.clip((1 - stop) / (stop - start), -0.3, 1)
    distance -= 0.3 * np.clip(extent / unit - 1, -1, 1)
    # A small, uneven offset breaks ties, which must not rest on rounding.
    distance += 1e-3 * (np.arange(sisters.shape[1]) * _GOLDEN % 1)
    order = np.where(sisters < 0, np.inf, distance).argsort(axis=1)[:, :_NEAREST]
    return np.take_along_axis(sisters, order, axis=1)


def record_units(
    own: Records, records: Records, sisters: IntArray
) -> tuple[FloatArray, FloatArray]:
    """Each asset's units of time and value: its record's length and range. A record of few
    readings, or of equal ones, also takes something from its sisters'."""
    weight = (sisters >= 0) / np.maximum((sisters >= 0).sum(axis=1, keepdims=True), 1)
    spans = records.span[sisters]
    time = np.maximum(own.span, np.minimum(0.3, 1.5 / own.count) * (weight * spans).sum(axis=1))
    ranges = records.range[sisters] * np.minimum(time[:, None] / nonzero(spans), 1)
    usual = (weight * np.sqrt(ranges)).sum(axis=1) ** 2
    value = np.hypot(own.range, usual / own.count)
    return time, np.where(value > 0, value, 0.01 * np.abs(own.last))


def compare_sisters(
    own: Records, records: Records, sisters: IntArray, time_unit: FloatArray, unit: FloatArray
) -> Comparison:
    """Lay each sister over its asset. All is put in the asset's units, from its last reading."""

    def scaled(numbers: FloatArray, by: FloatArray) -> FloatArray:
        return np.clip(numbers / by[:, None], -1e6, 1e6).astype(np.float32)

    now, own_rows = (own.first_age + own.span)[:, None], np.arange(len(sisters))[:, None]
    span = np.maximum(scaled(records.span[sisters], time_unit), 1e-4)
    start = scaled(records.first_age[sisters] - now, time_unit)
    extent = scaled(records.range[sisters], unit)
    end_level = scaled(records.last[sisters] - own.last[:, None], unit)
    own_span, own_range = scaled(own.span[:, None], time_unit), scaled(own.range[:, None], unit)
    age = scaled(now, time_unit)

    # Where each alignment meets the sister's record, as a share of it, and how it is stretched.
    bottom = end_level + extent * records.bottom[sisters].astype(np.float32)
    rise = extent * (records.top - records.bottom)[sisters].astype(np.float32) + 1e-3
    level = own_range * own.top[:, None].astype(np.float32)
    gain = own_range * (own.top - own.bottom)[:, None].astype(np.float32)
    heights = np.stack([gain / rise, (level - bottom) / rise, (level - 0.4 * gain - bottom) / rise])
    passed = look_up(records.passage, sisters, heights)
    by_gain, by_level, earlier = passed + np.clip(heights - np.clip(heights, 0, 1), -1, 3)
    recent = own_span * (1 - look_up(own.passage, own_rows, np.array(0.6)))
    meeting = np.stack([-start / span, by_gain, by_level], axis=2)
    from_birth = (by_gain * span + start + age + 0.02) / (age + 0.02)
    lately = ((by_level - earlier) * span + 0.02) / (recent + 0.02)
    stretch = np.stack([np.ones_like(span), from_birth, lately], axis=2).clip(0.05, 20)

    # The sister's levels at the asset's past and future times. Past its end it goes straight on.
    offsets = np.hstack([own_span * (_PAST - 1), np.broadcast_to(_AHEAD, (len(now), len(_AHEAD)))])
    speed = stretch / span[:, :, None]
    places = meeting[..., None] + speed[..., None] * offsets[:, None, None]
    beyond = np.maximum(places - 1, 0)
    end_slope = -records.curve[:, -1 - STEPS // 4][sisters] * 4
    levels = look_up(records.curve, sisters[:, :, None, None], places)
    levels += beyond * end_slope[:, :, None, None]
    levels *= extent[:, :, None, None]
    past, future = levels[..., : len(_PAST)], levels[..., len(_PAST) :]
    overreach = np.minimum(beyond[..., len(_PAST) :] / (speed[..., None] * (_AHEAD + 0.02)), 1)

    # How well each alignment matches the asset's past. The one by age also gives a second forecast,
    # resized to the spread of the asset's own readings.
    own_past = (own_range * look_up(own.curve, own_rows, _PAST))[:, None, None]
    mean, own_mean = (past @ _RECENCY)[..., None], (own_past @ _RECENCY)[..., None]
    centred, own_centred = past - mean, own_past - own_mean
    spread = (centred[:, :, 0] ** 2) @ _RECENCY + 1e-4
    size = np.sqrt(((own_centred[:, :, 0] ** 2) @ _RECENCY + 1e-4) / spread).clip(0.03, 30)
    centred[:, :, 0] *= size[..., None]
    misfit = own_centred - centred
    change = future - past[..., -1:]
    resized = own_mean[:, :, 0] + size[..., None] * (future[:, :, 0] - mean[:, :, 0])
    change[:, :, 1:] += level[:, :, None, None]
    forecasts = compressed(np.concatenate([resized[:, :, None], change], axis=2)).clip(-9, 9)
    overreach = overreach[:, :, [0, 0, 1, 2]]

    flat = (*sisters.shape, -1)
    observed = 0.7 * forecasts[..., 3:17:2] * (1 - overreach[..., 3:17:2])
    roughness: FloatArray = records.roughness[sisters].astype("f")
    scalars = [
        1.5 * np.log(size),
        1.2 * np.log(span),
        0.8 * np.log(extent + 1e-3),
        log_size(roughness),
        log_size(roughness * extent),
        np.log(records.count.astype(np.float32))[sisters] - 2.5,
        asinh(-2 * records.curve[sisters, 0] * extent / span),
        asinh(2 * end_slope * extent / span),
        0.5 * asinh(10 * end_level),
    ]
    features = [
        np.stack(scalars, axis=2),
        2 * records.curve[:, : -1 : STEPS // 8][sisters] + 1,
        0.5 * asinh(misfit / 0.02).reshape(flat),
        observed[:, :, [0, 2, 3]].reshape(flat),
        1.5 * np.log(stretch[:, :, 1:]),
        log_size(np.sqrt((misfit * misfit) @ _RECENCY)),
        asinh(3 * (1 - meeting) / speed),
        asinh(3 * places[..., 0]),
        0.5 * asinh(10 * (past[..., -1] + end_level[..., None])),
    ]
    return Comparison(np.concatenate(features, 2).clip(-8, 8), forecasts, overreach, sisters >= 0)
