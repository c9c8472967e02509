"""Understanding a table of sensor readings: its units, times, failures and sensors."""

from collections.abc import Hashable, Mapping
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd

from wearcast.core.arrays import BoolArray, FloatArray, IntArray
from wearcast.core.asset import Asset, Signal
from wearcast.core.errors import InputError
from wearcast.core.measures.gauge import error_codes
from wearcast.core.notes import Note
from wearcast.core.options import picked
from wearcast.core.register import Register
from wearcast.jobs.health.cutting import SensorRows, cut_into_runs, one_row_per_time
from wearcast.jobs.health.failures import Endings, failure_columns
from wearcast.jobs.health.model.runs import Runs
from wearcast.tables import words
from wearcast.tables.future_dates import check_dates
from wearcast.tables.options import ReadingOptions
from wearcast.tables.questions import counted, quoted
from wearcast.tables.reader import load
from wearcast.tables.schema.accounts import skipped_note
from wearcast.tables.schema.columns import columns_of, given_columns, is_keyword, one_or_ask
from wearcast.tables.schema.readings.naming import name_rows
from wearcast.tables.schema.roles import quantities, time_columns
from wearcast.tables.schema.safeguards import check_on_scale
from wearcast.tables.table import Table

_MOST_COLUMNS, _MOST_VALUES = 500, 50_000_000
_MOST_LABELS = 12  # A column with no more different words than this may name operating modes.
_SENSOR = ("sensor", "parameter", "variable", "signal", "channel", "measurement", "metric")
_LEAKS = ("rul", "remaining life", "remaining useful life", "time to failure", "ttf", "剩余寿命")


@dataclass(frozen=True, eq=False)
class SensorLog:
    """A table once it is understood. The `register` has the units' names, but no readings.

    By run, `unit` is its place in the register, `born` the time at age zero, and `current` whether
    it is still in service. `rows` are the source rows of the readings. `unread` are the units in
    service that have no reading in their present life. `conditions` are the columns that the user
    named as such, and `leaks` those that are headed like the remaining life.
    """

    table: Table
    register: Register
    runs: Runs
    unit: IntArray
    born: FloatArray
    current: BoolArray
    rows: IntArray
    unread: list[int]
    conditions: list[str] | None
    leaks: list[str]
    as_of: float | None

    @property
    def columns(self) -> Mapping[str, str]:
        return self.register.columns

    @property
    def notes(self) -> tuple[Note, ...]:
        return self.register.notes

    def unit_names(self, runs: IntArray) -> list[Hashable]:
        return [self.register.assets[unit].name for unit in self.unit[runs].tolist()]

    def times(self, rows: IntArray) -> Any:
        """The user's times at these rows of the runs."""
        return self.register.clock.times(self.born[self.runs.run[rows]] + self.runs.age[rows])


def read_log(source: Any, options: Mapping[str, Any]) -> SensorLog:
    reading = picked(ReadingOptions, options)
    table = _with_sensors_in_columns(load(source, **reading))
    marking = failure_columns(table, options["failed"], options["events"])
    register, units, times = _units_and_times(table, options, marking)
    endings = Endings(table, register, units, times)
    for option in ("failed", "events"):
        if option in marking:
            endings.add_column(marking[option], option)
        elif options[option] is not None:
            endings.add(options[option], option, reading | {"sheet": None})
    notes = [*register.notes, *endings.notes]

    conditions = options["conditions"]
    if is_keyword(table, conditions, "none"):
        conditions = []
    elif conditions is not None:
        conditions = given_columns(table, conditions, "conditions")
    free = columns_of(table, besides=register.columns.values())
    names = given_columns(table, options["sensors"], "sensors") or _possible_sensors(table, free)
    names = [name for name in dict.fromkeys([*names, *(conditions or ())]) if name in free]
    leaks, names = words.holding(names, _LEAKS), words.lacking(names, _LEAKS)
    readings = SensorRows(units, times, _sensor_values(table, names, notes), table.rows)
    for name in names:
        check_on_scale(table, [name], units, times)

    as_of = None if options["as_of"] is None else register.clock.number(options["as_of"], "as_of")
    until = np.inf if as_of is None else as_of
    ends = sorted(end for end in endings.ends if end.time <= until)
    kept = _complete_rows(readings, endings.down, notes) & (times <= until)
    if as_of is None:
        dated = pd.DataFrame({"asset": units, "time": times, "row": table.rows})
        check_dates(dated[kept], register.clock, table.sources)
    readings = one_row_per_time(table, register, readings.only(kept), notes)
    runs, unit, born, current, rows = cut_into_runs(register, readings, names, ends, notes)
    last_failed = {end.unit: end.failed for end in ends}
    without_run = np.setdiff1d(np.arange(len(register.assets)), unit[current]).tolist()
    unread = [place for place in without_run if not last_failed.get(place)]
    register = replace(register, notes=tuple(notes), sources=(*table.sources, *endings.sources))
    return SensorLog(
        table, register, runs, unit, born, current, rows, unread, conditions, leaks, as_of
    )


def _with_sensors_in_columns(table: Table) -> Table:
    """A historian's export has one column of values, and another that names each row's sensor.
    Each sensor gets a column here, which is blank in the other sensors' rows."""
    naming = words.holding(columns_of(table, "text"), _SENSOR)
    naming = [column for column in naming if words.is_only(column, (*_SENSOR, "name"))]
    values = [c for c in quantities(table) if words.is_only(c, ("sensor", *words.READING))]
    if len(naming) != 1 or len(values) != 1:
        return table
    codes, labels = table.labels(naming[0])
    if len(labels) > _MOST_COLUMNS or len(labels) * len(codes) > _MOST_VALUES:
        message = "it names too many sensors for so many rows. Give each sensor a column."
        raise InputError(f"{table.place(naming[0])}: {message}", "sensors")
    readings = table.numbers(values[0], "sensors")
    sensors = {str(name): np.where(codes == at, readings, np.nan) for at, name in enumerate(labels)}
    kinds = {c: kind for c, kind in table.kinds.items() if c not in (*naming, *values)}
    frame = pd.DataFrame({**table.frame[list(kinds)], **sensors}, table.frame.index)
    note = Note("assumed", f"Took {quoted(naming[0])} to name the sensor in each row.")
    kinds |= dict.fromkeys(sensors, "numbers")
    off = table.is_off_scale(values[0])
    off_scale = {name: table.rows[off & (codes == at)].tolist() for at, name in enumerate(sensors)}
    return replace(table, frame=frame, kinds=kinds, notes=(*table.notes, note), off_scale=off_scale)


def _units_and_times(
    table: Table, options: Mapping[str, Any], marking: dict[str, str]
) -> tuple[Register, IntArray, FloatArray]:
    """The units, and each row's unit and time. `marking` has the columns of failures, by role."""
    given, besides = given_columns(table, options["asset"], "asset"), marking.values()
    time = options["time"] or one_or_ask(table, time_columns(table, [*given, *besides]), "time")
    time = table.column(time, "time")
    times, clock = table.times(time, "time")
    naming = name_rows(table, given, None, times, [time, *besides])
    if naming is None or time in naming.columns:
        message = f"{table.source.name}: no column names the units. Give it as `asset`."
        raise InputError(message, "asset")
    roles = ["asset", *(f"asset {number}" for number in range(2, len(naming.columns) + 1))]
    register = Register(
        tuple(Asset(name, Signal.of([], [])) for name in naming.names),
        clock,
        columns=dict(zip(roles, naming.columns, strict=True)) | {"time": time} | marking,
        notes=(*table.notes, *naming.notes),
        sources=table.sources,
    )
    return register, naming.codes, times


def _possible_sensors(table: Table, free: list[str]) -> list[str]:
    """Numbers that are not serial numbers, and words that may name a few operating modes."""
    measured = quantities(table)
    return [
        column
        for column in free
        if column in measured
        or (table.kinds[column] == "numbers" and np.nansum(table.numbers(column) % 1))
        or (table.kinds[column] == "text" and 1 < len(table.labels(column)[1]) <= _MOST_LABELS)
    ]


def _sensor_values(table: Table, names: list[str], notes: list[Note]) -> FloatArray:
    """A column for each name, with words as codes and a logger's error codes as blanks."""
    if not 0 < len(names) <= _MOST_COLUMNS or len(names) * len(table.rows) > _MOST_VALUES:
        raise InputError(
            f"{table.source.name} has {counted(len(names), 'column')} of sensors in "
            f"{counted(len(table.rows), 'row')}. From 1 to {_MOST_COLUMNS} columns and at most "
            f"{_MOST_VALUES:,} readings can be used: name the `sensors`, or average over time.",
            "sensors",
        )
    values = np.empty((len(table.rows), len(names)))
    for name, column in zip(names, values.T, strict=True):
        if table.kinds[name] == "text":
            codes = table.labels(name)[0]
            column[:] = np.where(codes < 0, np.nan, codes)
            continue
        column[:] = table.numbers(name, "sensors")
        if (bad := error_codes(column) | (np.abs(column) > 1e100)).any():
            column[bad] = np.nan
            message = f"Left out {counted(bad.sum(), 'error code')} of {quoted(name)}."
            notes.append(Note("set_aside", message, row=int(table.rows[bad.argmax()])))
    return values


def _complete_rows(readings: SensorRows, down: BoolArray, notes: list[Note]) -> BoolArray:
    kept = np.ones(len(down), bool)
    for why, skipped in {
        "with no unit": readings.units < 0,
        "with no time": ~np.isfinite(readings.times),
        "with no reading": np.isnan(readings.values).all(axis=1),
        "logged while the unit stood failed": down,
    }.items():
        notes += skipped_note(readings.rows[kept & skipped], why)
        kept &= ~skipped
    return kept
