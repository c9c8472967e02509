"""Simulated fleets, as the network's inputs and the truths that it should forecast."""

from dataclasses import dataclass

import numpy as np
from simulator import futures, simulate

from wearcast.forecasters.learned.axes import RATE_UNIT, asinh, compressed
from wearcast.forecasters.learned.inputs import Inputs, network_inputs, trend
from wearcast.forecasters.learned.records import MOST_READINGS, Records

# How many assets to forecast in each step, and the sizes of their fleets.
_MIX = (330, [1]), (120, [2, 3, 4, 4, 5, 7]), (340, [9, 10, 12, 14, 16, 18, 24, 32, 40, 64])
_NAMED, _DIRECTED, _MISDIRECTED = 0.6, 0.85, 0.015  # The last is a limit on the wrong side.


@dataclass(frozen=True)
class Batch:
    inputs: Inputs
    series: np.ndarray
    in_service: np.ndarray
    rate: np.ndarray
    law: np.ndarray
    flags: np.ndarray  # Whether it has sped up, and whether it is unlike its sisters.
    noise: np.ndarray


def draw_batch(rng, count, size, hard_cases=False):
    """About `count` running assets, from fleets of `size`."""
    each = 1 + size // 8
    fleets = count // each
    assets, shared, ages, values, counts, running, process = simulate(
        rng.integers(2**31), fleets, size, hard_cases
    )
    real, fleet = np.arange(MOST_READINGS) < counts[:, None], np.arange(fleets).repeat(size)
    directed = rng.random(fleets) < _DIRECTED
    rising = np.bincount(fleet, trend(values[real], counts)) >= 0
    sign = np.where(np.where(directed, rng.random(fleets) > _MISDIRECTED, rising), 1, -1)[fleet]
    records = Records.of(ages[real], (sign[:, None] * values)[real], counts)

    sisters = fleet[:, None] * size + np.arange(size)
    usable = (records.span[sisters] > 0) & (sisters != np.arange(len(fleet))[:, None])
    order = np.argsort(~usable, axis=1, kind="stable")[:, : size - 1]
    sisters = np.take_along_axis(np.where(usable, sisters, -1), order, axis=1)
    running &= (usable.any(axis=1) if size > 1 else counts > 1) & (
        (records.range > 0) | (records.last != 0)
    )
    asked = np.flatnonzero(running & (running.reshape(fleets, size).cumsum(axis=1) <= each).ravel())
    named = np.where(rng.random(len(asked)) < _NAMED, process[fleet[asked]], -1)
    inputs = network_inputs(records, asked, sisters[asked], named, directed[fleet[asked]])

    series, in_service, present = futures(
        assets[asked], shared, inputs.time_unit, records.span[asked]
    )
    sign, unit = sign[asked], inputs.value_unit
    series[sign < 0] = -series[sign < 0][:, [0, 1, 3, 2]]
    changes = (series - records.last[asked, None, None]) / unit[:, None, None]
    return Batch(
        inputs,
        compressed(changes.astype(np.float32)).clip(-10, 10),
        in_service,
        asinh(sign * present[:, 0] * inputs.time_unit / unit / RATE_UNIT).clip(-10, 10).astype("f"),
        present[:, 1].astype(int),
        np.column_stack([present[:, 2] * (sign > 0), assets["departs"][asked]]).astype("f"),
        np.log(present[:, 3] / unit).clip(-9, 3).astype("f"),
    )


def draw_step(seed, hard_cases, step):
    """One training step's batches: lone assets, small fleets and large ones."""
    rng = np.random.default_rng([seed, step])
    return [draw_batch(rng, count, int(rng.choice(sizes)), hard_cases) for count, sizes in _MIX]
