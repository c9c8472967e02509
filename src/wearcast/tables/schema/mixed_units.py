"""Noticing readings or limits that were typed in another unit, with no label to say so.

Only a limit that is too lax is looked for. One that is too strict shows as an asset past it.
"""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from wearcast.core.arrays import BoolArray, FloatArray
from wearcast.core.asset import Asset
from wearcast.core.errors import InputError
from wearcast.core.measures.units import factor, quantity_of
from wearcast.tables import words
from wearcast.tables.cells.numerals import read_number
from wearcast.tables.joining.joined_table import JoinedTable
from wearcast.tables.questions import counted, quoted
from wearcast.tables.schema.limits import Limit
from wearcast.tables.schema.readings.layouts import Layout
from wearcast.tables.table import Table

# The ratios between units that get mixed up, and what a message calls each pair.
_LENGTH_RATIOS = {
    25.4: "inches and millimetres",
    1000 / 25.4: "mils and millimetres",
    1000.0: "units a thousand times apart",
}
_ALL_RATIOS = {**_LENGTH_RATIOS, 100.0: "fractions and percentages"}
_WALL_SLACK = 1.6  # The largest ratio that wear alone puts between two readings of a wall.
_OTHER_SLACK = 1.1  # Other signals can really jump, so they must match a ratio closely.
_NEARBY = 20  # The readings on each side of a jump that show its usual level.
# A limit and a reading that are 20 times apart may be level, once in the same unit.
_FAR_APART = 1 / 20
# By quantity. Units of any other are mixed up only by a prefix, as volts and millivolts are.
_RATIOS = {"length": list(_LENGTH_RATIOS), "fraction": [100.0]}
_MATCH = 1.25  # A converted limit matches another if they are within this factor.
_LEAST_STRUCTURAL_MINIMUM = 1.5  # In millimetres. Codes give 1/16 in or more, whatever the wall.


def check_one_unit(table: Table, column: str, assets: Sequence[Asset], wall: bool = False) -> None:
    """Ask, if an asset's readings jump by the ratio between two units and then stay there.

    A single odd reading is left to screening, unless most assets have one. The column is of a
    `wall`, which cannot really jump, if the caller or its header says so.
    """
    if not assets:
        return
    wall |= words.holds(column, words.WALL) and not words.holds(column, ("loss", "rate", "change"))
    ratios = _LENGTH_RATIOS if wall else _ALL_RATIOS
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
        # In one unit, the steps on each side of the jump would be small.
        steps, needed = log_steps[start : ends[owner] - 1], 1 if wall else 2
        around = np.r_[steps[max(at - needed, 0) : at], steps[at + 1 : at + 1 + needed]]
        steady = len(around) == 2 * needed and (np.abs(around) < slack).all()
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


def _level_shifts(values: FloatArray, at: int) -> bool:
    """Whether the usual level moves with a jump too, as it does not after a short dip."""
    sides = values[max(at + 1 - _NEARBY, 0) : at + 1], values[at + 1 : at + 1 + _NEARBY]
    low, high = sorted(float(np.median(np.abs(side))) for side in sides)
    return high > np.sqrt(min(_ALL_RATIOS)) * low


def check_limit_units(layout: Layout, limit: Limit, levels: FloatArray) -> None:
    """Ask, if a column's limit for some asset makes sense only in another unit.

    `levels` are by asset. A column whose cells all state their unit is trusted.
    """
    table, column = layout.table, limit.column
    if column is None or limit.centre:
        return
    sizes = layout.per_asset(np.abs(layout.values))[1]
    if not limit.upper and (levels < _FAR_APART * sizes).any():
        # The median is slower to find, but one slipped decimal point does not move it.
        medians = pd.Series(np.abs(layout.values)).groupby(layout.naming.codes).median()
        sizes = medians.reindex(range(len(levels))).to_numpy()
    with np.errstate(all="ignore"):
        # Near 1 the readings are at their limit, and near 0 they are far from it.
        closeness = sizes / levels if limit.upper else levels / sizes
    far, usual = (closeness > 0) & (closeness < _FAR_APART), closeness >= _FAR_APART
    if not far.any():
        return
    if limit.upper or not layout.measures_wall(column):
        suspect = _matches_once_converted(layout, limit, levels, far, usual)
    elif usual.any():
        suspect = _stands_apart(closeness, far) & ~_is_structural(layout, levels, sizes, usual)
    else:  # The whole column is suspect, unless the units are stated or the caller checks them.
        suspect = far & (not layout.is_wall and not (layout.unit and column in table.units))
    if not suspect.any() or _cells_state_units(table, column):
        return
    asset, others = suspect.argmax(), int(suspect.sum()) - 1
    remedy = 'write the unit in every cell of the column, as in "0.25 in"'
    remedy = remedy if usual.any() else "write a unit in both headers"
    has_level = limit.by_reading(layout) == levels[asset]
    raise InputError(
        f"{table.place(column, layout.rows[has_level.argmax()])}: "
        f"{quoted(layout.naming.names[asset])} has a limit of {levels[asset]:g} against readings "
        f"of about {sizes[asset]:g}, as if it were in another unit"
        + (f", and so it is with {counted(others, 'other asset')}" if others else "")
        + f". Convert it, or {remedy}, or give `{limit.option}` as one number.",
        limit.option,
    )


def _cells_state_units(table: Table, column: str) -> bool:
    """Whether every number in a column was typed with its unit."""
    if isinstance(table, JoinedTable):
        files = zip(table.parts, table.headers, strict=True)
        return all(
            _cells_state_units(file, names[column]) for file, names in files if column in names
        )
    if column not in table.original_cells:
        return False
    numbers = map(read_number, table.original_cells[column]().dropna().unique())
    return all(number.unit for number in numbers if not np.isnan(number.value))


def _stands_apart(closeness: FloatArray, far: BoolArray) -> BoolArray:
    """The far limits of walls that are no mere tail of the others.

    A wall's limit for a low pressure can really be tiny. But then it is not both under half of the
    next tiniest, and under a fifth of the median of those above it.
    """
    ordered = np.sort(closeness[closeness > 0])
    for last in reversed(range(far.sum())):
        level, above = ordered[last], ordered[last + 1 :]
        if 2 * level < above[0] and 5 * level < np.median(above):
            return far & (closeness <= level)
    return np.zeros_like(far)


def _is_structural(
    layout: Layout, levels: FloatArray, sizes: FloatArray, usual: BoolArray
) -> BoolArray:
    """The limits that may be a structural minimum, which a thick wall shares with thin ones.

    Such a limit is nearer the least of the usual limits as it is than once converted from inches.
    """
    unit = layout.unit if quantity_of(layout.unit) == "length" else ""
    millimetres = factor(unit or ("mil" if np.nanmedian(sizes) > 100 else "mm"), "mm")
    like_others = levels * np.sqrt(min(_LENGTH_RATIOS)) > levels[usual].min()
    return like_others & (levels * millimetres >= _LEAST_STRUCTURAL_MINIMUM)


def _matches_once_converted(
    layout: Layout, limit: Limit, levels: FloatArray, far: BoolArray, usual: BoolArray
) -> BoolArray:
    """The far limits that a ratio between two units would turn into one of the usual limits."""
    ratios = list(_ALL_RATIOS)
    if layout.unit:
        ratios = _RATIOS.get(quantity_of(layout.unit) or "", [1000.0])
    known, suspect = np.unique(levels[usual]), np.zeros_like(far)
    for ratio in ratios:
        converted = levels / ratio if limit.upper else levels * ratio
        suspect |= known.searchsorted(converted / _MATCH) < known.searchsorted(converted * _MATCH)
    return far & suspect
