"""Noticing a column of readings that changes its unit part-way, with no label to say so."""

from collections.abc import Sequence

import numpy as np

from wearcast.core.arrays import FloatArray
from wearcast.core.asset import Asset
from wearcast.core.errors import InputError
from wearcast.tables import words
from wearcast.tables.questions import counted, quoted
from wearcast.tables.table import Table

_LENGTHS = {
    25.4: "inches and millimetres",
    1000 / 25.4: "mils and millimetres",
    1000.0: "units a thousand times apart",
}
_FACTORS = {**_LENGTHS, 100.0: "fractions and percentages"}
_WALL_STEP = 1.6  # The largest ratio that wear alone puts between two readings of a wall.
_OTHER_STEP = 1.1  # Other signals can really jump, so they must match a factor closely.
_NEARBY = 20  # The readings on each side of a jump that show its usual level.


def check_one_unit(table: Table, column: str, assets: Sequence[Asset], wall: bool = False) -> None:
    """Ask, if an asset's readings jump by the factor between two units and then stay there.

    A single odd reading is left to screening, unless most assets have one. The column is of a
    `wall`, which cannot really jump, if the caller or its header says so.
    """
    if not assets:
        return
    wall |= words.holds(column, words.WALL) and not words.holds(column, ("loss", "rate", "change"))
    values = np.concatenate([asset.signal.value for asset in assets])
    ends = np.cumsum([len(asset.signal) for asset in assets])
    with np.errstate(all="ignore"):
        steps = np.diff(np.log(values))
    steps[ends[(ends > 0) & (ends < len(values))] - 1] = np.nan
    factors, slack = (_LENGTHS, np.log(_WALL_STEP)) if wall else (_FACTORS, np.log(_OTHER_STEP))
    jumps = np.flatnonzero(np.abs(steps) > np.log(min(factors)) - slack)
    misses = np.abs(np.abs(steps[jumps, None]) - np.log(list(factors)))

    lasting, lone = [], []
    near = misses.min(axis=1) <= slack
    for jump, miss in zip(jumps[near], misses[near], strict=True):
        owner = int(ends.searchsorted(jump, "right"))
        asset = assets[owner]
        at = int(jump - ends[owner] + len(asset.signal))
        time = asset.signal.time
        if any(time[at] <= e.time <= time[at + 1] for e in asset.events):
            continue
        found = asset, at, list(factors.values())[miss.argmin()]
        if _lasts(steps[jump - at : ends[owner] - 1], at, 1 if wall else 2, slack) and (
            wall or _shifts(asset.signal.value, at)
        ):
            lasting.append(found)
        elif wall:
            lone.append(found)
    several = len({asset.name for asset, *_ in lone}) > max(1, len(assets) / 2)
    if changes := lasting + (lone if lasting or several else []):
        asset, at, units = changes[0]
        before, after = asset.signal.value[at : at + 2]
        others = len({other.name for other, *_ in changes}) - 1
        raise InputError(
            f"{table.place(column, asset.signal.rows[at + 1])}: {quoted(asset.name)} goes from "
            f"{before:g} to {after:g}, as if between {units}"
            + (f", and so it is with {counted(others, 'other asset')}" if others else "")
            + ". Which unit is each reading in? Convert them to one, or write it in each cell, as "
            '"0.28 in". If the jump is real, list it among the `events`.'
        )


def _lasts(steps: FloatArray, at: int, needed: int, slack: float) -> bool:
    """Whether `needed` steps on each side of a jump are steady, as they would be in one unit."""
    around = np.r_[steps[max(at - needed, 0) : at], steps[at + 1 : at + 1 + needed]]
    return len(around) == 2 * needed and bool((np.abs(around) < slack).all())


def _shifts(values: FloatArray, at: int) -> bool:
    """Whether the usual level moves with a jump too, as it does not after a short dip."""
    around = values[max(at + 1 - _NEARBY, 0) : at + 1], values[at + 1 : at + 1 + _NEARBY]
    low, high = sorted(float(np.median(np.abs(side))) for side in around)
    return high > np.sqrt(min(_FACTORS)) * low
