"""A thickness register understood: its points, limits, classes and nominal walls."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from itertools import compress
from typing import Any

import numpy as np

from wearcast.core.arrays import FloatArray
from wearcast.core.errors import InputError
from wearcast.core.measures.clock import today_on
from wearcast.core.measures.units import DAYS_PER_YEAR
from wearcast.core.notes import Note
from wearcast.core.register import Register
from wearcast.jobs.thickness.register.columns import DESIGN_OPTIONS, guess_columns
from wearcast.jobs.thickness.register.design_data import DesignData
from wearcast.jobs.thickness.register.required import (
    USUAL_FACTORS,
    PipeWorking,
    nominal_walls,
    required_walls,
)
from wearcast.jobs.thickness.register.walls import as_wall, read_walls
from wearcast.jobs.thickness.rule import CAPS, STRICTEST_CLASS, caps_from, class_named
from wearcast.tables.questions import counted, listed
from wearcast.tables.schema.accounts import assumed_note
from wearcast.tables.schema.codes import by_code
from wearcast.tables.schema.columns import matching_columns
from wearcast.tables.schema.readings.row_units import in_one_unit
from wearcast.tables.table import Table

_OLDEST = 200  # Years. No wall is older, so a greater number is no age.
_ROLES = {"installed": "installation date", "nominal": "nominal wall", "replaced": "replacements"}


@dataclass(frozen=True, eq=False)
class Locations:
    """The `register` has an asset for each point, and each array has an entry for each of them.

    `cap` is the longest interval, in years. `new_wall_time` is the time at which the `nominal` wall
    counts as a first reading, or NaN. `year` is a year's length on the register's clock, and
    `columns` says which column gave each option.
    """

    register: Register
    service_class: np.ndarray
    cap: FloatArray
    nominal: FloatArray
    new_wall_time: FloatArray
    pipes: PipeWorking
    year: float
    columns: Mapping[str, str]

    @property
    def notes(self) -> tuple[Note, ...]:
        return self.register.notes


def read_locations(table: Table, options: Mapping[str, Any]) -> Locations:
    """`options` are those of `assess_thickness`."""
    caps, table = caps_from(options["cap"]), in_one_unit(table)
    guessed = guess_columns(table, options)
    columns, values = dict(guessed), {}
    for option in DESIGN_OPTIONS:
        if matching_columns(table, options[option]):
            columns[option] = [table.column(options[option])]
        elif options[option] is not None:
            values[option] = options[option]
    table, register, layout = read_walls(table, options, columns)
    data = DesignData(table, register, layout, columns, values)

    required, pipes, required_notes = required_walls(data)
    nominal, nominal_notes = nominal_walls(data)
    installed = _installation_times(data)
    classes, class_notes = _service_classes(data, caps)
    year, year_notes = _year_length(register)
    assets = list(map(as_wall, register.assets, required, nominal, installed))
    counts = np.array([len(asset.signal) for asset in register.assets])
    has_new_wall = np.array([len(asset.signal) for asset in assets]) > counts
    # A point with no reading is one that its location does not have, unless that has none at all.
    exists = (counts > 0) | ~np.isin(data.locations, data.locations[counts > 0])

    # Where pipe data stands in for a missing limit, the note that it is missing is out of date.
    filled = {asset.name for asset in register.assets if asset.below is None and len(pipes.table)}
    notes = [note for note in register.notes if note.kind != "limit" or note.asset not in filled]
    notes += [*_guess_notes(guessed, data, pipes), *year_notes, *required_notes]
    if has_new_wall.any():
        notes.append(Note("assumed", "The nominal wall at installation counts as a first reading."))
    notes += [*nominal_notes, *class_notes]
    if any(event.kind != "replacement" for asset in register.assets for event in asset.events):
        message = (
            "Only replacements are used among the events. Cleaning restores no wall, and walls are "
            "read, and may corrode, during shutdowns."
        )
        notes.append(Note("skipped", message))
    by_option = {"below" if role == "limit" else role: c for role, c in register.columns.items()}
    return Locations(
        replace(register, assets=tuple(compress(assets, exists)), rising=False, notes=tuple(notes)),
        classes[exists],
        np.array([caps[name] for name in classes[exists]]),
        nominal[exists],
        np.where(has_new_wall, installed, np.nan)[exists],
        pipes,
        year,
        by_option | {option: found[0] for option, found in columns.items()},
    )


def _guess_notes(
    guessed: Mapping[str, list[str]], data: DesignData, pipes: PipeWorking
) -> list[Note]:
    """Say which columns were taken for what, and which hold pipe data that was not needed."""
    needless = [] if len(pipes.table) else ["design_pressure", "allowable_stress", *USUAL_FACTORS]
    if needless and not ("size" in data and "schedule" in data):
        needless += ["size", "schedule"]
    roles = {option: _ROLES.get(option, option.replace("_", " ")) for option in guessed}
    used = [option for option in guessed if option not in needless]
    notes = assumed_note([f"{listed(guessed[option])} as the {roles[option]}" for option in used])
    if unused := [column for option in needless for column in guessed.get(option, ())]:
        message = f"Not used: {listed(unused)} (the register gives the required thickness)."
        notes.append(Note("unused", message))
    return notes


def _year_length(register: Register) -> tuple[float, list[Note]]:
    """A year's length on the register's clock."""
    if days := register.clock.days_per_unit:
        return DAYS_PER_YEAR / days, []
    if register.clock.unit or max(asset.signal.span for asset in register.assets) > _OLDEST:
        wanted = 'dates, or a unit of time in its header as in "Age (days)"'
        raise InputError(f"Rates are by the year, so the time column needs {wanted}.", "time")
    return 1.0, [Note("assumed", "The times are plain numbers, and were taken as years.")]


def _installation_times(data: DesignData) -> FloatArray:
    """When each point's present part was fitted, or NaN. A date yet to come is only a plan."""
    table, clock, assets = data.table, data.register.clock, data.register.assets
    if "installed" not in data:
        return np.full(len(assets), np.nan)
    if any(map(str.isdigit, str(given := data.values.get("installed")))):
        times = np.full(len(table.rows), clock.number(given, "installed"))
    else:
        column = data.columns.get("installed", [given])[0]
        times, own_clock = table.times(column, "installed")
        in_years = clock.unit in ("", "years") and own_clock.calendar
        if in_years and all((asset.signal.time > _OLDEST).all() for asset in assets):
            times = own_clock.times(times).year.to_numpy(float)  # As the readings are: 1998.
        else:
            times = table.times_on(clock, column, "installed")
    now = np.fmax.reduce(data.layout.times, initial=today_on(clock) or np.inf)
    return by_code(times, data.greatest_rows(np.where(times <= now, times, np.nan)))


def _service_classes(data: DesignData, caps: Mapping[str, float]) -> tuple[np.ndarray, list[Note]]:
    """Each point's class. Where its rows disagree, the one with the shortest interval."""
    codes, labels = data.labels("service_class")
    classes = [class_named(label) for label in labels]
    if "service_class" in data.values and not classes[0]:
        message = f'The class must be one of {", ".join(CAPS)}, or a column; got "{labels[0]}".'
        raise InputError(message, "service_class")
    rows = data.greatest_rows(-by_code([caps.get(name, np.nan) for name in classes], codes))
    found = by_code(np.array(classes, object), by_code(codes, rows, -1), STRICTEST_CLASS)
    unknown = len(np.unique(data.locations[rows < 0]))
    message = (
        f"No class ({', '.join(CAPS)}) is given for {counted(unknown, 'location')}, so "
        f"class {STRICTEST_CLASS}, the strictest, is used."
    )
    return found, [Note("assumed", message)] if unknown else []
