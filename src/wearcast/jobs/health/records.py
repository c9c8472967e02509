"""Understanding a table of sensor readings: its units, times, failures and sensors."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd

from wearcast.core.arrays import BoolArray, FloatArray, IntArray
from wearcast.core.asset import Asset, Signal
from wearcast.core.errors import InputError
from wearcast.core.measures.error_codes import error_codes
from wearcast.core.notes import Note
from wearcast.core.options import picked
from wearcast.core.register import Register
from wearcast.jobs.health.cutting import SensorRows, cut_into_runs, one_row_per_time
from wearcast.jobs.health.failures import EndingsReader, failure_columns
from wearcast.jobs.health.model.runs import Runs
from wearcast.tables import words
from wearcast.tables.options import ReadingOptions
from wearcast.tables.questions import counted, quoted
from wearcast.tables.reader import load
from wearcast.tables.schema.columns import one_or_ask
from wearcast.tables.schema.readings.naming import name_rows
from wearcast.tables.schema.roles import quantities, time_columns
from wearcast.tables.table import Table

_MOST_COLUMNS, _MOST_VALUES = 500, 50_000_000
_MOST_LABELS = 12  # in a column of words, for it to be an operating mode
_SENSOR = ("sensor", "parameter", "variable", "signal", "channel", "measurement", "metric")
_ANSWERS = ("rul", "remaining life", "remaining useful life", "time to failure", "ttf", "剩余寿命")


@dataclass(frozen=True, eq=False)
class SensorLog:
    """A table once it is understood. The `register` has the units' names, but no readings.

    By run, `unit` is its place in the register, `born` the time at age zero, and `current` whether
    it is still in service. `rows` are the source rows of the readings. `labels` are the columns
    of words, and `answers` those headed like the remaining life.
    """

    table: Table
    register: Register
    runs: Runs
    unit: IntArray
    born: FloatArray
    current: BoolArray
    rows: IntArray
    unread: list[int]  # units in service that have no reading in their present life
    labels: list[str]
    conditions: list[str] | None
    answers: list[str]
    as_of: float | None

    @property
    def columns(self) -> Mapping[str, str]:
        return self.register.columns

    @property
    def notes(self) -> tuple[Note, ...]:
        return self.register.notes


def read_log(source: Any, options: Mapping[str, Any]) -> SensorLog:
    reading = picked(ReadingOptions, options)
    table = _with_sensors_in_columns(load(source, **reading))
    marking = failure_columns(table, options["failed"], options["events"])
    register, units, times, taken = _units_and_times(table, options, list(marking.values()))
    reader = EndingsReader(table, register, units, times)
    for option in ("failed", "events"):
        if option in marking:
            reader.add_column(marking[option], option)
        elif options[option] is not None:
            reader.add(options[option], option, reading | {"sheet": None})
    endings = reader.found
    notes = [*register.notes, *endings.notes]

    free = [column for column in table.kinds if column not in taken]
    conditions = _named(table, options["conditions"], "conditions")
    names = _named(table, options["sensors"], "sensors") or _usable(table, free)
    names = [name for name in dict.fromkeys([*names, *(conditions or ())]) if name in free]
    answers = [name for name in names if words.holds(name, _ANSWERS)]
    names = [name for name in names if name not in answers]
    values = _values(table, names, notes)

    as_of = None if options["as_of"] is None else register.clock.number(options["as_of"], "as_of")
    kept = _kept(table, units, times, values, endings.down, notes)
    if as_of is not None:
        kept &= times <= as_of
        endings.ends = [end for end in endings.ends if end[1] <= as_of]
    readings = one_row_per_time(
        table, register, SensorRows(units, times, values, table.rows), kept, notes
    )
    runs, unit, born, current, rows = cut_into_runs(register, readings, names, endings, notes)
    out_of_service = {place: failed for place, _, failed in sorted(endings.ends)}
    without_run = np.setdiff1d(np.arange(len(register.assets)), unit[current]).tolist()
    unread = [place for place in without_run if not out_of_service.get(place)]
    register = replace(
        register,
        columns={**register.columns, **endings.columns},
        notes=tuple(notes),
        sources=(*register.sources, *endings.sources),
    )
    labels = [name for name in names if table.kinds[name] == "text"]
    return SensorLog(
        table, register, runs, unit, born, current, rows, unread, labels, conditions, answers, as_of
    )


def _with_sensors_in_columns(table: Table) -> Table:
    """A historian's export has one column of values, and another that names each row's sensor.
    Each sensor gets a column here, which is blank in the other sensors' rows."""
    naming = [
        c for c in table.kinds if table.kinds[c] == "text" and words.is_only(c, (*_SENSOR, "name"))
    ]
    naming = [c for c in naming if words.holds(c, _SENSOR)]
    values = [c for c in quantities(table) if words.is_only(c, ("sensor", *words.READING))]
    if len(naming) != 1 or len(values) != 1:
        return table
    codes, labels = table.labels(naming[0])
    if len(labels) > _MOST_COLUMNS or len(labels) * len(codes) > _MOST_VALUES:
        message = "it names too many sensors for so many rows. Give each sensor a column."
        raise InputError(f"{table.place(naming[0])}: {message}", "sensors")
    readings = table.numbers(values[0], "sensors")
    spread = {str(name): np.where(codes == at, readings, np.nan) for at, name in enumerate(labels)}
    kinds = {c: kind for c, kind in table.kinds.items() if c not in (*naming, *values)}
    frame = pd.DataFrame({**table.frame[list(kinds)], **spread}, table.frame.index)
    note = Note("assumed", f"Took {quoted(naming[0])} to name the sensor in each row.")
    kinds |= dict.fromkeys(spread, "numbers")
    return replace(table, frame=frame, kinds=kinds, notes=(*table.notes, note))


def _units_and_times(
    table: Table, options: Mapping[str, Any], besides: list[str]
) -> tuple[Register, IntArray, FloatArray, list[str]]:
    """The units, each row's unit and time, and all the columns that are no sensors."""
    given = _named(table, options["asset"], "asset") or []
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
        columns=dict(zip(roles, naming.columns, strict=True)) | {"time": time},
        notes=(*table.notes, *naming.notes),
        sources=tuple(table.sources),
    )
    return register, naming.codes, times, [*naming.columns, time, *besides]


def _named(table: Table, given: str | Sequence[str] | None, option: str) -> list[str] | None:
    if given is None:
        return None
    names = [given] if isinstance(given, str) else list(given)
    if option == "conditions" and names == ["none"] and not table.matching("none"):
        return []
    return [table.column(name, option) for name in names]


def _usable(table: Table, free: list[str]) -> list[str]:
    """Numbers that are not serial numbers, and words that may name a few operating modes."""
    measured = quantities(table)
    return [
        column
        for column in free
        if column in measured
        or (table.kinds[column] == "numbers" and np.nansum(table.numbers(column) % 1))
        or (table.kinds[column] == "text" and 1 < len(table.labels(column)[1]) <= _MOST_LABELS)
    ]


def _values(table: Table, names: list[str], notes: list[Note]) -> FloatArray:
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


def _kept(
    table: Table,
    units: IntArray,
    times: FloatArray,
    values: FloatArray,
    down: BoolArray,
    notes: list[Note],
) -> BoolArray:
    kept = np.ones(len(units), bool)
    for why, skipped in {
        "with no unit": units < 0,
        "with no time": ~np.isfinite(times),
        "with no reading": np.isnan(values).all(axis=1),
        "logged while the unit stood failed": down,
    }.items():
        if (skipped := skipped & kept).any():
            message = f"Skipped {counted(skipped.sum(), 'row')} {why}."
            notes.append(Note("blank", message, row=int(table.rows[skipped.argmax()])))
            kept &= ~skipped
    return kept
