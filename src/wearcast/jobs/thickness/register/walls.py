"""Each point's record of walls: reading it, checking it, and completing it."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from wearcast.core.asset import Asset, Event, Signal
from wearcast.core.errors import InputError
from wearcast.core.measures.units import quantity_of, same_unit
from wearcast.core.notes import Note
from wearcast.core.register import Register, group_by
from wearcast.jobs.thickness.readings import MOST_GROWTH
from wearcast.jobs.thickness.register.columns import (
    TABLE_OPTIONS,
    UNIT_HEADERS,
    name_and_unit,
    pressure_units_column,
)
from wearcast.tables import words
from wearcast.tables.cells.numerals import read_number
from wearcast.tables.questions import Question, counted, quoted
from wearcast.tables.schema.auxiliary.events import with_events
from wearcast.tables.schema.gathering import understand
from wearcast.tables.schema.mixed_units import check_one_unit
from wearcast.tables.schema.readings.layouts import Layout
from wearcast.tables.table import Table

WALL_UNITS = ("mm", "in", "mil")
# A limit outside these shares of its wall may be in another unit, as inches against millimetres.
_LEAST_SHARE, _GREATEST_SHARE = 1 / 25.4, 5


def read_walls(
    table: Table, options: Mapping[str, Any], design_columns: Mapping[str, list[str]]
) -> tuple[Table, Register, Layout]:
    """The readings, limits and events, from the columns that hold no design data."""
    choices = {option: options[option] for option in (*TABLE_OPTIONS, "encoding")}
    reserved = {c: name.replace("_", " ") for name, found in design_columns.items() for c in found}
    reserved |= {c: "unit" for name in UNIT_HEADERS if (c := pressure_units_column(table, name))}
    register, layout = understand(table, choices, reserved, units=False, wall=True)
    walls, limits = [c.value for c in layout.reading_columns], register.columns.get("limit")
    limit_unit = table.units.get(limits, "") if limits else read_number(options["below"]).unit
    if options["value"] is None and words.holds(walls[0], words.LOST):
        raise InputError(
            f"{table.place(walls[0])}: this is metal lost, not the wall that is left. Add a column "
            '"Thickness", or use `assess` with the greatest loss allowed as `above`.',
            "value",
        )
    if (unit := options["unit"]) is not None:
        if quantity_of(str(unit)) != "length":
            raise InputError(f'The unit must be mm, in or mil; got "{unit}".', "unit")
        if register.unit and not same_unit(unit, register.unit):
            raise InputError(f"The table says {register.unit}, not {unit}.", "unit")
        if not register.unit:  # Read the table again, so that the limits are converted to it.
            table = replace(table, units={**table.units, **dict.fromkeys(walls, unit)})
            register, layout = understand(table, choices, reserved, units=False, wall=True)
    for marks in design_columns.get("replaced", ()):
        register = with_events(register, table, layout, marks, marks)
    check_one_unit(table, walls[0], register.assets, wall=True)
    assets, merge_notes = _merge_unnamed_points(register.assets)
    units_stated = bool(unit or (register.unit and limit_unit))
    limit_notes = _check_limits(table, assets, units_stated=units_stated)
    notes = (*register.notes, *limit_notes, *merge_notes)
    register = replace(register, assets=assets, unit=register.unit or limit_unit, notes=notes)
    _check_earlier_readings_dated(table, register)
    return table, register, layout


def _check_limits(table: Table, assets: Sequence[Asset], *, units_stated: bool) -> list[Note]:
    """Ask if most limits seem to be in another unit than the readings, and note any that do."""
    assets = [asset for asset in assets if asset.below and len(asset.signal)]
    shares = np.array([(a.below or 0) / (a.signal.value.item(0) or np.nan) for a in assets])
    tiny, huge = shares < _LEAST_SHARE, shares > _GREATEST_SHARE
    if not units_stated and 2 * max(tiny.sum(), huge.sum()) > len(assets):
        asset = assets[(tiny | huge).argmax()]
        raise Question(
            f"{table.source.name}: {quoted(asset.name)} reads {asset.signal.value[0]:g} against a "
            f"required {asset.below:g}, as if one were in another unit. Give both units in the "
            'headers, as in "Thickness (mm)" and "t_min (in)", or give the one unit with `unit`.',
            "unit",
            WALL_UNITS,
        )
    if not tiny.any():
        return []
    message = (
        f"At {counted(tiny.sum(), 'point')}, such as {quoted(assets[tiny.argmax()].name)}, the "
        "required thickness is under 4 % of the wall. Check its unit, and that it includes a "
        "structural minimum."
    )
    return [Note("limit", message)]


def _check_earlier_readings_dated(table: Table, register: Register) -> None:
    """A location's only earlier reading must not be left out for want of its date."""
    for column in words.holding(register.accounts.unused, words.PREVIOUS):
        in_wall_unit = name_and_unit(table, column)[1] == register.unit != ""
        is_wall = in_wall_unit or words.holds(column, words.WALL + words.READING)
        read_once = (len(asset.signal) == 1 for asset in register.assets)
        if is_wall and table.kinds[column] == "numbers" and any(read_once):
            raise Question(
                f"{table.place(column)}: these earlier readings have no date, so no rate can be "
                'worked out. Add a column "Previous date", or remove this one.'
            )


def _merge_unnamed_points(assets: Sequence[Asset]) -> tuple[tuple[Asset, ...], list[Note]]:
    """The assets in the same order, with readings that name no point moved to the thinnest point.

    One reading for a location is its thinnest, so it continues that point's record. It is moved
    only if it comes before all of that record, or after it and is no thicker.
    """
    named = [at for at, asset in enumerate(assets) if asset.point is not None and len(asset.signal)]
    named_points = group_by(named, lambda at: assets[at].location)
    merged, moves = list(assets), 0
    for at, asset in enumerate(assets):
        unnamed, points = asset.signal, named_points.get(asset.location)
        if asset.point is not None or not len(unnamed) or not points:
            continue
        before = unnamed.time[-1] < min(assets[point].signal.time[0] for point in points)
        thinnest = min(points, key=lambda point: assets[point].signal.value[0 if before else -1])
        signal, events = assets[thinnest].signal, assets[thinnest].events
        no_thicker = unnamed.value.max() <= (1 + MOST_GROWTH) * signal.value[-1]
        if before or (unnamed.time[0] > signal.time[-1] and no_thicker):
            signal = _inserted(signal, unnamed)
            events = tuple(sorted({*events, *asset.events}, key=lambda event: event.time))
            merged[thinnest] = replace(assets[thinnest], signal=signal, events=events)
            merged[at] = replace(asset, signal=unnamed.select(slice(0)))
            moves += 1
    message = (
        f"At {counted(moves, 'location')}, readings that name no point were taken as those of the "
        "thinnest point."
    )
    return tuple(merged), [Note("assumed", message)] if moves else []


def as_wall(asset: Asset, required: float, nominal: float, installed: float) -> Asset:
    """The point with its limit, no events but replacements, and its new wall as a first reading.

    Readings from before the installation are an older part's. A part that reads thicker than its
    nominal wall did not start there, and counting from there would flatten its rate.
    """
    signal, start = asset.signal, asset.start
    events = [event for event in asset.events if event.kind == "replacement"]
    if len(signal) and not math.isnan(installed):
        older = int(signal.time.searchsorted(installed))  # The readings of an older part.
        following = min(older, len(signal) - 1)
        rows = signal.rows[following : following + 1]
        if not older:
            start = float(installed)
        elif (nominal > 0 or older < len(signal)) and all(e.time != installed for e in events):
            events.append(Event("replacement", float(installed), row=rows.item()))
            events.sort(key=lambda event: event.time)
        no_thicker = signal.value[following] <= (1 + MOST_GROWTH) * nominal
        if no_thicker and signal.time[following] != installed:
            signal = _inserted(signal, Signal(np.array([installed]), np.array([nominal]), rows))
    below = None if math.isnan(required) else float(required)
    return replace(asset, signal=signal, above=None, below=below, start=start, events=tuple(events))


def _inserted(signal: Signal, new: Signal) -> Signal:
    """The signal with new readings, which must all fit in one gap between its times."""
    at = signal.time.searchsorted(new.time[0])
    pairs: Any = (signal.time, new.time), (signal.value, new.value), (signal.rows, new.rows)
    time, value, rows = (np.concatenate([old[:at], added, old[at:]]) for old, added in pairs)
    return Signal(time, value, rows, signal.unit)
