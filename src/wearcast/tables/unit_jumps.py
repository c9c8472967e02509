"""Noticing a column of readings that changes its unit part-way, with no label to say so."""

from collections.abc import Sequence

import numpy as np

from wearcast.core.arrays import FloatArray
from wearcast.core.asset import Asset
from wearcast.core.errors import InputError
from wearcast.tables import words
from wearcast.tables.questions import counted, quoted
from wearcast.tables.table import Table

# The ratios between units that get mixed up, and what a message calls each pair.
LENGTH_RATIOS = {
    25.4: "inches and millimetres",
    1000 / 25.4: "mils and millimetres",
    1000.0: "units a thousand times apart",
}
ALL_RATIOS = {**LENGTH_RATIOS, 100.0: "fractions and percentages"}
_WALL_SLACK = 1.6  # The largest ratio that wear alone puts between two readings of a wall.
_OTHER_SLACK = 1.1  # Other signals can really jump, so they must match a ratio closely.
_NEARBY = 20  # The readings on each side of a jump that show its usual level.


def check_one_unit(table: Table, column: str, assets: Sequence[Asset], wall: bool = False) -> None:
    """Ask, if an asset's readings jump by the ratio between two units and then stay there.

    A single odd reading is left to screening, unless most assets have one. The column is of a
    `wall`, which cannot really jump, if the caller or its header says so.
    """
    if not assets:
        return
    wall |= words.holds(column, words.WALL) and not words.holds(column, ("loss", "rate", "change"))
    ratios = LENGTH_RATIOS if wall else ALL_RATIOS
    slack = np.log(_WALL_SLACK if wall else _OTHER_SLACK)
    # All the assets' steps are searched at once, since a register may have a million readings.
    ends = np.cumsum([len(asset.signal) for asset in assets])
    with np.errstate(all="ignore"):
        log_steps = np.diff(np.log(np.concatenate([asset.signal.value for asset in assets])))
    log_steps[ends[(ends > 0) & (ends <= len(log_steps))] - 1] = np.nan  # From asset to asset.
    jumps = np.flatnonzero(np.abs(log_steps) > np.log(min(ratios)) - slack)
    misses = np.abs(np.abs(log_steps[jumps, None]) - np.log(list(ratios)))
    is_close = misses.min(axis=1) <= slack

    lasting, single = [], []
    for jump, nearest in zip(jumps[is_close], misses[is_close].argmin(axis=1), strict=True):
        owner = ends.searchsorted(jump, "right")
        asset = assets[owner]
        start = ends[owner] - len(asset.signal)
        at, time = jump - start, asset.signal.time
        if any(time[at] <= event.time <= time[at + 1] for event in asset.events):
            continue
        change = asset, at, list(ratios.values())[nearest]
        steady = _is_steady_around(log_steps[start : ends[owner] - 1], at, 1 if wall else 2, slack)
        if steady and (wall or _level_shifts(asset.signal.value, at)):
            lasting.append(change)
        elif wall:
            single.append(change)
    if not lasting and len({asset.name for asset, *_ in single}) <= max(1, len(assets) / 2):
        return
    changes = lasting + single
    asset, at, units = changes[0]
    before, after = asset.signal.value[at : at + 2]
    others = len({other.name for other, *_ in changes}) - 1
    also = f", and so it is with {counted(others, 'other asset')}" if others else ""
    raise InputError(
        f"{table.place(column, asset.signal.rows[at + 1])}: {quoted(asset.name)} goes from "
        f"{before:g} to {after:g}, as if between {units}{also}. Which unit is each reading in? "
        'Convert them to one, or write it in each cell, as "0.28 in". If the jump is real, list it '
        "among the `events`."
    )


def _is_steady_around(log_steps: FloatArray, at: int, needed: int, slack: float) -> bool:
    """Whether `needed` steps on each side of a jump are small, as they would be in one unit."""
    around = np.r_[log_steps[max(at - needed, 0) : at], log_steps[at + 1 : at + 1 + needed]]
    return len(around) == 2 * needed and bool((np.abs(around) < slack).all())


def _level_shifts(values: FloatArray, at: int) -> bool:
    """Whether the usual level moves with a jump too, as it does not after a short dip."""
    sides = values[max(at + 1 - _NEARBY, 0) : at + 1], values[at + 1 : at + 1 + _NEARBY]
    low, high = sorted(float(np.median(np.abs(side))) for side in sides)
    return high > np.sqrt(min(ALL_RATIOS)) * low
