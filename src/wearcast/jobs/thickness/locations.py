"""A thickness register understood: its columns, units, classes and nominal walls."""

from collections.abc import Hashable, Mapping
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from wearcast.core.arrays import FloatArray
from wearcast.core.asset import Asset, Event, Signal
from wearcast.core.clock import DAYS_PER_YEAR
from wearcast.core.errors import InputError
from wearcast.core.notes import Note
from wearcast.core.register import Register
from wearcast.core.units import factor, quantity_of
from wearcast.jobs.thickness.rule import CAPS, class_called
from wearcast.tables import words
from wearcast.tables.cells.numerals import readings
from wearcast.tables.questions import counted
from wearcast.tables.schema.events import without_cleanings
from wearcast.tables.schema.gathering import gather
from wearcast.tables.schema.roles import find
from wearcast.tables.table import Table

# The kind of column that each option names, and the words of its header.
_HEADERS = {
    "nominal": ("numbers", ("nominal", "nom", "tnom", "original", "initial", "公称", "原始")),
    "installed": (
        "times",
        (
            "installed",
            "installation",
            "install",
            "in service",
            "commissioned",
            "built",
            "投用",
            "安装",
        ),
    ),
    "service_class": ("labels", ("class", "级别")),
}
_NOT_A_WALL = ("size", "diameter", "bore", "od", "nps", "dn", "pressure", "date", "直径", "压力")
_REPLACED = ("replaced", "renewed")
_OLDEST = 200  # Years.
_STRICTEST = "1"


@dataclass(frozen=True)
class Locations:
    """Every thickness is in the register's unit. `year` is a year's length on its clock."""

    register: Register
    classes: Mapping[Hashable, str]
    year: float


def read_locations(
    table: Table, given: Mapping[str, Any], events: Any, unit: str | None
) -> Locations:
    """`given` has the options of `assess_thickness` that name columns, None where not given."""
    options, notes = _with_found(table, given)
    nominal, installed, service_class = extras = [options.pop(name) for name in _HEADERS]
    unit_column = _unit_column(table)
    own = [_column(table, option) for option in (*extras, unit_column)]
    kinds = {column: kind for column, kind in table.kinds.items() if column not in own}
    rest = replace(table, frame=table.frame[list(kinds)], kinds=kinds)
    marks = [column for column in kinds if words.is_only(column, _REPLACED)]
    if events is None and marks:
        events = marks[0]
        notes.append(Note("assumed", f'Took "{events}" as the replacements.'))
    register = without_cleanings(gather(rest, **options, events=events))
    if register.rising is not False:
        remedy = "Give that column, or a number, with --below."
        raise InputError(f"{table.source.name} has no clear required thickness. {remedy}", "below")
    year, year_notes = _year(register)
    register, by_row = _in_one_unit(table, register, unit_column, unit, given["below"])
    assets = list(register.assets)
    if nominal is not None and installed is not None:
        walls = _walls(table, nominal, register.unit, by_row)
        dates = _dates(table, installed, register)
        assets = [_from_new(a, _last(table, a, walls), _last(table, a, dates)) for a in assets]
        notes.append(Note("assumed", "The nominal wall at installation counts as a first reading."))
    elif given["nominal"] is not None or given["installed"] is not None:
        missing = "installed" if installed is None else "nominal"
        raise InputError("A first reading needs both --nominal and --installed.", missing)
    classes, class_notes = _classes(table, assets, service_class)
    notes = [*register.notes, *year_notes, *notes, *class_notes, *_unit_doubt(assets)]
    return Locations(replace(register, assets=tuple(assets), notes=tuple(notes)), classes, year)


def _with_found(table: Table, given: Mapping[str, Any]) -> tuple[dict[str, Any], list[Note]]:
    options, found = dict(given), []
    for option, (kind, phrases) in _HEADERS.items():
        if options[option] is None:
            taken = [_column(table, name) for name in options.values()]
            if option == "nominal":
                taken += [column for column in table.kinds if words.holds(column, _NOT_A_WALL)]
            if column := find(table, phrases, kind, option, taken):
                options[option] = column
                found.append(f'"{column}" as {option}')
    return options, [Note("assumed", f"Took {', '.join(found)}.")] if found else []


def _year(register: Register) -> tuple[float, list[Note]]:
    """A year's length on the register's clock."""
    if days := register.clock.days_per_unit:
        return DAYS_PER_YEAR / days, []
    if register.clock.unit or max(asset.signal.span for asset in register.assets) > _OLDEST:
        wanted = 'dates, or a unit of time in its header as in "Age (days)"'
        raise InputError(f"Rates are by the year, so the time column needs {wanted}.", "time")
    return 1.0, [Note("assumed", "The times are plain numbers, and were taken as years.")]


def is_length(unit: object) -> bool:
    return quantity_of(str(unit)) == "length"


def _unit_column(table: Table) -> str | None:
    """A column that gives each row's unit of thickness, whatever its header."""
    texts = (column for column, kind in table.kinds.items() if kind == "text")
    return next((c for c in texts if all(map(is_length, table.labels(c)[1] or [""]))), None)


def _in_one_unit(
    table: Table, register: Register, column: str | None, unit: str | None, below: Any
) -> tuple[Register, FloatArray]:
    """The register, where its header names no unit, in the one given or the column's commonest.

    Also returns what turns each of the table's rows into that unit.
    """
    by_row = np.ones(len(table.rows))
    if unit is not None and not is_length(unit):
        raise InputError(f'The unit must be mm, in or mil; got "{unit}".', "unit")
    if factor(register.unit, unit or "") != 1:
        raise InputError(f"The table's header says {register.unit}, not {unit}.", "unit")
    limit_column = register.columns.get("limit")
    if unit is None and column is None:
        unit = register.unit or table.units.get(limit_column or "", "")
        return replace(register, unit=unit), by_row
    if register.unit:
        return register, by_row
    notes = register.notes
    if column is not None:
        codes, names = table.labels(column)
        unit = unit or str(names[np.bincount(codes[codes >= 0]).argmax()])
        by_row = np.array([factor(str(name), unit) for name in (*names, unit)])[codes]
        notes += (Note("assumed", f'Took "{column}" as each row\'s unit; results are in {unit}.'),)
    limits = _factors(table, limit_column, str(unit), by_row)
    if limit_column is None:
        limits *= factor(readings(below)[2], str(unit))
    assets = tuple(_converted(table, asset, by_row, limits) for asset in register.assets)
    return replace(register, assets=assets, unit=str(unit), notes=notes), by_row


def _unit_doubt(assets: list[Asset]) -> list[Note]:
    """Inches beside millimetres or mils make every limit a sliver of its wall."""
    slivers = [a.limit < a.signal.value[-1] / 25 for a in assets if a.limit and len(a.signal)]
    message = (
        "The required thickness is under 4 % of the wall. If it is in another unit than the "
        'readings, give both units in the headers, as in "t_min (in)".'
    )
    return [Note("assumed", message)] if 2 * sum(slivers) > len(slivers) else []


def _factors(table: Table, column: str | None, unit: str, by_row: FloatArray) -> FloatArray:
    """What turns each row of a column into `unit`. A constant is in it already."""
    if column is None or column in table.units:
        return np.full(len(by_row), factor(table.units.get(column or "", ""), unit))
    return by_row


def _converted(table: Table, asset: Asset, by_row: FloatArray, limits: FloatArray) -> Asset:
    signal = asset.signal
    signal = replace(signal, value=signal.value * by_row[table.rows.searchsorted(signal.rows)])
    limit = asset.limit and asset.limit * _last(table, asset, limits)
    return replace(
        asset, signal=signal.select(np.lexsort((signal.value, signal.time))), below=limit
    )


def _from_new(asset: Asset, wall: float, installed: float) -> Asset:
    """With the new wall as a reading. Readings from before the installation are an older part's."""
    signal = asset.signal
    if not wall > 0 or np.isnan(installed):
        return asset
    events, place = asset.events, int(signal.time.searchsorted(installed))
    if installed in signal.time:
        return asset
    if place and not any(event.time == installed for event in events):
        events = (*events, Event("replacement", installed, row=int(signal.rows[-1])))
    row = signal.rows[min(place, len(signal) - 1)]
    parts = zip((signal.time, signal.value, signal.rows), (installed, wall, row), strict=True)
    time, value, rows = (np.insert(old, place, new) for old, new in parts)
    return replace(asset, signal=Signal(time, value, rows, signal.unit), events=events)


def _classes(
    table: Table, assets: list[Asset], option: Any
) -> tuple[dict[Hashable, str], list[Note]]:
    names, column = [asset.name for asset in assets], _column(table, option)
    if column is None and option is not None:
        if (called := class_called(option)) is None:
            choices = f"one of {', '.join(CAPS)}, or a column"
            raise InputError(f'The class must be {choices}; got "{option}".', "service_class")
        return dict.fromkeys(names, called), []
    found: list[str | None] = [None] * len(assets)
    if column is not None:
        codes, labels = table.labels(column, "service_class")
        known = np.where(codes < 0, np.nan, codes)
        last = [_last(table, asset, known) for asset in assets]
        found = [None if np.isnan(code) else class_called(labels[int(code)]) for code in last]
    message = (
        f"No class ({', '.join(CAPS)}) is given for {counted(found.count(None), 'location')}, so "
        f"class {_STRICTEST}, the strictest, is used."
    )
    classes = {name: called or _STRICTEST for name, called in zip(names, found, strict=True)}
    return classes, [Note("assumed", message)] if None in found else []


def _column(table: Table, option: Any) -> str | None:
    """The column that an option names, or None if it is a value."""
    return table.column(option) if isinstance(option, str) and table.matching(option) else None


def _walls(table: Table, option: float | str, unit: str, by_row: FloatArray) -> FloatArray:
    try:
        return np.full(len(by_row), float(option))
    except ValueError:
        column = table.column(option, "nominal")
        return table.numbers(column, "nominal") * _factors(table, column, unit, by_row)


def _dates(table: Table, option: Any, register: Register) -> FloatArray:
    clock = register.clock
    if _column(table, option) or (isinstance(option, str) and not option[:1].isdigit()):
        times, own = table.times(option, "installed")
        if own.calendar and not clock.calendar and _by_year(register):
            return own.times(times).year.to_numpy(float)
        return table.times_on(clock, option, "installed")
    return np.full(len(table.rows), clock.numbers(option)[0])


def _by_year(register: Register) -> bool:
    """Whether the times are calendar years, such as 1998, and not ages."""
    in_years = register.clock.unit in ("", "years")
    return in_years and all((asset.signal.time > _OLDEST).all() for asset in register.assets)


def _last(table: Table, asset: Asset, column: FloatArray) -> float:
    """A column's latest entry among the asset's rows, since it is often typed only once."""
    own = column[table.rows.searchsorted(asset.signal.rows)]
    own = own[np.isfinite(own)]
    return float(own[-1]) if len(own) else np.nan
