"""All that the network sees of a batch of assets. Training and forecasting both use this."""

from dataclasses import dataclass

import numpy as np

from wearcast.core.arrays import BoolArray, FloatArray, IntArray
from wearcast.core.processes import PROCESSES
from wearcast.forecasters.learned.axes import HORIZONS, asinh, compressed
from wearcast.forecasters.learned.own_features import own_features
from wearcast.forecasters.learned.records import Records, nonzero
from wearcast.forecasters.learned.sister_features import (
    Comparison,
    compare_sisters,
    nearest_sisters,
    record_units,
)


@dataclass(frozen=True, eq=False)
class Inputs:
    """`shape` describes the asset's own record, and `context` what else is known of it.
    `forecasts` are simple ones from that record, on the network's scale."""

    shape: FloatArray
    context: FloatArray
    forecasts: FloatArray
    sisters: Comparison | None
    time_unit: FloatArray
    value_unit: FloatArray


def network_inputs(
    records: Records,
    asked: IntArray,
    sisters: IntArray,
    process: IntArray,
    directed: BoolArray,
) -> Inputs:
    """`asked` and `sisters` are rows of `records`; each asset's row of sisters is padded with -1.

    `process` is an index in PROCESSES, or -1. `directed` says that a limit gave the direction of
    damage.
    """
    own, count = records.take(asked), (sisters >= 0).sum(axis=1)
    if count.any():
        sisters = nearest_sisters(own, records, sisters)
    time_unit, value_unit = record_units(own, records, sisters)
    time_unit, unit = nonzero(time_unit), nonzero(value_unit)
    shape, forecasts = own_features(own, HORIZONS * (time_unit / nonzero(own.span))[:, None])
    forecasts = compressed((forecasts * (own.range / unit)[:, None, None]).astype(np.float32))
    context = np.column_stack(
        [
            3.0 * (process[:, None] == np.arange(len(PROCESSES))),
            2.0 * ~directed,
            0.7 * np.log1p(count),
            np.log(own.span / time_unit + 0.01),
            np.log(own.range / unit + 0.01),
            0.3 * asinh(own.last / unit).clip(-10, 10),
            0.5 * asinh(own.first_age / time_unit).clip(0, 6),
        ]
    )
    return Inputs(
        shape.clip(-8, 8).astype(np.float32),
        context.astype(np.float32),
        forecasts.clip(-9, 9),
        compare_sisters(own, records, sisters, time_unit, unit) if count.any() else None,
        time_unit,
        value_unit,
    )


def trend(value: FloatArray, count: IntArray) -> FloatArray:
    """For records laid end to end, each one's change from first reading to last, over its range.
    Where no limit gives the direction of damage, the sum of these over a group does."""
    ends = count.cumsum()
    starts = ends - count
    extent = np.maximum.reduceat(value, starts) - np.minimum.reduceat(value, starts)
    return (value[ends - 1] - value[starts]) / nonzero(extent)
