"""A thickness register understood: its points, limits, classes and nominal walls."""

from collections.abc import Hashable, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from wearcast.core.arrays import FloatArray
from wearcast.core.asset import Asset
from wearcast.core.errors import InputError
from wearcast.core.measures.clock import today_on
from wearcast.core.measures.units import DAYS_PER_YEAR
from wearcast.core.notes import Note
from wearcast.core.register import Register
from wearcast.jobs.thickness.readings import location_of
from wearcast.jobs.thickness.register.columns import (
    OPTIONS,
    RowOwners,
    at_rows,
    found_columns,
    header_unit,
    named_column,
    units_column,
)
from wearcast.jobs.thickness.register.pipe_data import UNIT_HEADERS, PipeData
from wearcast.jobs.thickness.register.required import (
    USUAL,
    PipeWorking,
    required_walls,
    schedule_walls,
)
from wearcast.jobs.thickness.register.wall_units import (
    check_limits,
    stated_unit,
)
from wearcast.jobs.thickness.register.walls import as_a_wall, with_unnamed_points
from wearcast.jobs.thickness.rule import CAPS, class_called
from wearcast.tables import words
from wearcast.tables.cells.numerals import read_number
from wearcast.tables.questions import Question, counted, listed
from wearcast.tables.schema.auxiliary.events import with_events
from wearcast.tables.schema.columns import is_keyword
from wearcast.tables.schema.gathering import understand
from wearcast.tables.schema.readings.layouts import Layout
from wearcast.tables.schema.readings.row_units import in_one_unit
from wearcast.tables.table import Table
from wearcast.tables.unit_jumps import check_one_unit

_SHARED = ("asset", "time", "value", "below", "group")
_OLDEST = 200  # Years.
_STRICTEST = "1"


@dataclass(frozen=True, eq=False)
class Locations:
    """The register has an asset for each point, with every thickness in the register's unit.

    `caps` is by class, and the other mappings are by asset.
    `new_walls` has the time of each nominal wall that counts as a first
    reading. `year` is a year's length on the register's clock, and `columns` are by option.
    """

    register: Register
    caps: Mapping[str, float]
    classes: Mapping[Hashable, str]
    nominal: Mapping[Hashable, float]
    new_walls: Mapping[Hashable, float]
    pipes: PipeWorking
    year: float
    columns: Mapping[str, str]

    @property
    def notes(self) -> tuple[Note, ...]:
        return self.register.notes


def read_locations(
    table: Table, options: Mapping[str, Any], caps: Mapping[str, float]
) -> Locations:
    """`options` are those of `assess_thickness`."""
    given = {option: options[option] for option in (*_SHARED, *OPTIONS)}
    table, events = in_one_unit(table), options["events"]
    unmarked = (
        {"replaced": "none"}
        if isinstance(events, str) and is_keyword(table, [events], "none")
        else {}
    )
    found = found_columns(table, given | unmarked | {"events": named_column(table, events)})
    named = {o: [column] for o in OPTIONS if (column := named_column(table, given[o]))}
    values = {o: given[o] for o in OPTIONS if given[o] is not None and o not in named}
    choices = {option: given[option] for option in _SHARED}
    choices |= {"events": events, "encoding": options["encoding"]}
    table, register, layout = _understood(table, choices, found | named, options["unit"])
    data = PipeData(table, found | named, values, register.unit)
    owners = RowOwners(layout, register.assets)

    stated = np.array([asset.below for asset in register.assets], float)
    required, pipes, notes = required_walls(data, owners, stated)
    walls, wall_notes = _nominal(data, owners)
    installed = _installed(data, owners, register)
    classes, class_notes = _classes(data, owners, caps)
    year, year_notes = _year(register)
    assets, new_walls = [], {}
    read = {location_of(asset) for asset in register.assets if len(asset.signal)}
    for asset, limit, wall, start in zip(
        register.assets, required.tolist(), walls.tolist(), installed.tolist(), strict=True
    ):
        if len(asset.signal) or location_of(asset) not in read:
            assets.append(as_a_wall(asset, limit, wall, start))
            if len(assets[-1].signal) > len(asset.signal):
                new_walls[asset.name] = start
    if new_walls:
        notes.append(Note("assumed", "The nominal wall at installation counts as a first reading."))
    idle = [] if len(pipes.table) else ["design_pressure", "allowable_stress", *USUAL]
    if idle and not ("size" in data and "schedule" in data):
        idle += ["size", "schedule"]
    filled = {a.name for a, gap in zip(register.assets, np.isnan(stated), strict=True) if gap}
    filled = filled if len(pipes.table) else set()
    notes = [
        *(note for note in register.notes if not (note.kind == "limit" and note.asset in filled)),
        *_found_notes(found, idle),
        *year_notes,
        *notes,
        *wall_notes,
        *class_notes,
        *_stops_note(register.assets),
    ]
    names = [asset.name for asset in register.assets]
    return Locations(
        replace(register, assets=tuple(assets), rising=False, notes=tuple(notes)),
        caps,
        dict(zip(names, classes, strict=True)),
        {name: wall for name, wall in zip(names, walls.tolist(), strict=True) if wall > 0},
        new_walls,
        pipes,
        year,
        {
            **{"below" if role == "limit" else role: c for role, c in register.columns.items()},
            **{option: columns[0] for option, columns in data.columns.items()},
        },
    )


def _understood(
    table: Table, choices: Mapping[str, Any], own: Mapping[str, list[str]], unit: str | None
) -> tuple[Table, Register, Layout]:
    """The register. If only `unit` says what its readings are in, it is understood twice."""
    reserved = {c: option.replace("_", " ") for option, columns in own.items() for c in columns}
    for about in UNIT_HEADERS.values():
        if column := units_column(table, "pressure", about):
            reserved[column] = "unit"
    register, layout = understand(table, choices, reserved, units=False)
    walls, limit = [one.value for one in layout.reading_columns], register.columns.get("limit")
    if choices["value"] is None and words.holds(walls[0], words.LOST):
        raise InputError(
            f"{table.place(walls[0])}: this is metal lost, not the wall that is left. Add a column "
            '"Thickness", or use `assess` with the greatest loss allowed as `above`.',
            "value",
        )
    limit_unit = table.units.get(limit, "") if limit else read_number(choices["below"])[2]
    labelled = bool(unit or (register.unit and limit_unit))
    if (unit := stated_unit(unit, register.unit)) != register.unit:
        table = replace(table, units={**table.units, **dict.fromkeys(walls, unit)})
        register, layout = understand(table, choices, reserved, units=False)
    for marks in own.get("replaced", ()):
        register = with_events(register, table, layout, marks, marks)
    check_one_unit(table, walls[0], register.assets, wall=True)
    assets, moved = with_unnamed_points(register.assets)
    notes = (*register.notes, *check_limits(table, assets, labelled), *moved)
    register = replace(register, assets=assets, unit=unit or limit_unit, notes=notes)
    _check_undated(table, register)
    return table, register, layout


def _check_undated(table: Table, register: Register) -> None:
    """A location's only earlier reading must not be left out for want of its date."""
    for column in register.accounts.unused:
        wall = (
            words.holds(column, words.WALL + words.READING)
            or header_unit(table, column)[1] == register.unit != ""
        )
        earlier = wall and words.holds(column, words.PREVIOUS) and table.kinds[column] == "numbers"
        if earlier and any(len(asset.signal) == 1 for asset in register.assets):
            raise Question(
                f"{table.place(column)}: these earlier readings have no date, so no rate can be "
                'worked out. Add a column "Previous date", or remove this one.'
            )


def _found_notes(found: Mapping[str, list[str]], idle: Sequence[str]) -> list[Note]:
    called = {
        "installed": "installation date",
        "nominal": "nominal wall",
        "replaced": "replacements",
    }
    roles = [
        f"{listed(columns)} as the {called.get(option, option.replace('_', ' '))}"
        for option, columns in found.items()
        if option not in idle
    ]
    notes = [Note("assumed", f"Took {', '.join(roles)}.")] if roles else []
    if unused := [column for option in idle for column in found.get(option, ())]:
        message = f"Not used: {listed(unused)} (the register gives the required thickness)."
        notes.append(Note("unused", message))
    return notes


def _year(register: Register) -> tuple[float, list[Note]]:
    """A year's length on the register's clock."""
    if days := register.clock.days_per_unit:
        return DAYS_PER_YEAR / days, []
    if register.clock.unit or max(asset.signal.span for asset in register.assets) > _OLDEST:
        wanted = 'dates, or a unit of time in its header as in "Age (days)"'
        raise InputError(f"Rates are by the year, so the time column needs {wanted}.", "time")
    return 1.0, [Note("assumed", "The times are plain numbers, and were taken as years.")]


def _nominal(data: PipeData, owners: RowOwners) -> tuple[FloatArray, list[Note]]:
    """Each point's nominal wall: as given, or else from its schedule."""
    walls = np.full(len(owners.assets), np.nan)
    notes: list[Note] = []
    if "nominal" in data:
        given = data.lengths("nominal")
        walls = at_rows(given, owners.latest(given > 0))
    if "schedule" in data and "size" in data and np.isnan(walls).any():
        try:
            scheduled, notes = schedule_walls(data, owners)
            walls = np.where(np.isnan(walls), scheduled, walls)
        except InputError as error:
            notes = [Note("unused", f"The schedule was not used. {error}")]
    if "nominal" in data.values and "installed" not in data:
        raise InputError("A first reading needs both `nominal` and `installed`.", "installed")
    return walls, notes


def _installed(data: PipeData, owners: RowOwners, register: Register) -> FloatArray:
    """When each point's present part was fitted. A date yet to come is only a plan."""
    table, clock = data.table, register.clock
    if "installed" not in data:
        return np.full(len(owners.assets), np.nan)
    given = data.columns.get("installed", [data.values.get("installed")])[0]
    if "installed" in data.values and any(map(str.isdigit, str(given))):
        times = np.full(len(table.rows), clock.number(given, "installed"))
    else:
        times, own = table.times(given, "installed")
        if own.calendar and not clock.calendar and _by_year(register):
            times = own.times(times).year.to_numpy(float)
        else:
            times = table.times_on(clock, given, "installed")
    now = np.fmax.reduce(owners.layout.times, initial=today_on(clock) or np.inf)
    return at_rows(times, owners.greatest(np.where(times <= now, times, np.nan)))


def _by_year(register: Register) -> bool:
    """Whether the times are calendar years, such as 1998, and not ages."""
    in_years = register.clock.unit in ("", "years")
    return in_years and all((asset.signal.time > _OLDEST).all() for asset in register.assets)


def _stops_note(assets: Sequence[Asset]) -> list[Note]:
    if all(event.kind == "replacement" for asset in assets for event in asset.events):
        return []
    message = (
        "Only replacements are used among the events. Cleaning restores no wall, and walls are "
        "read, and may corrode, during shutdowns."
    )
    return [Note("skipped", message)]


def _classes(
    data: PipeData, owners: RowOwners, caps: Mapping[str, float]
) -> tuple[list[str], list[Note]]:
    """Each point's class. Where its rows disagree, the one with the shortest interval."""
    if (given := data.values.get("service_class")) is not None:
        if (called := class_called(given)) is None:
            choices = f"one of {', '.join(CAPS)}, or a column"
            raise InputError(f'The class must be {choices}; got "{given}".', "service_class")
        return [called] * len(owners.assets), []
    found: list[str | None] = [None] * len(owners.assets)
    if "service_class" in data:
        codes, labels = data.table.labels(data.columns["service_class"][0], "service_class")
        kinds = [*map(class_called, labels), None]
        years = np.array([caps.get(kind or "", np.nan) for kind in kinds])
        found = [kinds[code] for code in np.append(codes, -1)[owners.greatest(-years[codes])]]
    unknown = len(set(owners.locations[[called is None for called in found]].tolist()))
    message = (
        f"No class ({', '.join(CAPS)}) is given for {counted(unknown, 'location')}, so "
        f"class {_STRICTEST}, the strictest, is used."
    )
    return [called or _STRICTEST for called in found], [Note("assumed", message)] if unknown else []
