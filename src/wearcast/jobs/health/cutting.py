"""Cutting each unit's readings into runs, one for each of its lives."""

from typing import NamedTuple

import numpy as np
import pandas as pd

from wearcast.core.arrays import BoolArray, FloatArray, IntArray
from wearcast.core.errors import InputError
from wearcast.core.notes import Note
from wearcast.core.register import Register
from wearcast.jobs.health.failures import Ending
from wearcast.jobs.health.model.runs import Runs
from wearcast.tables.questions import counted, listed, quoted
from wearcast.tables.table import Table

FEWEST_FAILURES, FEWEST_READINGS = 5, 3


class SensorRows(NamedTuple):
    """For each row: its unit's place in the register, its time, its readings and its source row."""

    units: IntArray
    times: FloatArray
    values: FloatArray
    rows: IntArray

    def only(self, which: BoolArray | IntArray) -> "SensorRows":
        return SensorRows._make(column[which] for column in self)


def one_row_per_time(
    table: Table, register: Register, readings: SensorRows, notes: list[Note]
) -> SensorRows:
    """The rows by unit and time, with those of one unit and time averaged."""
    readings = readings.only(np.lexsort((readings.times, readings.units)))
    units, times, values, rows = readings
    repeats = np.flatnonzero((np.diff(units) == 0) & (np.diff(times) == 0)) + 1
    if not len(repeats):
        return readings
    # Replicates stand together in a file. Many that lie apart and differ are a second record.
    differences = np.abs(values[repeats] - values[repeats - 1])
    apart = repeats[
        (differences > 0).any(axis=1) & (rows[repeats] - rows[repeats - 1] > FEWEST_READINGS)
    ]
    counts = np.bincount(units)
    clashing = np.bincount(units[apart], minlength=len(counts)) > 2 + counts / 20
    if clashing.any():
        place = table.place(register.columns["time"], rows[apart[clashing[units[apart]]]].min())
        names = listed(register.assets[unit].name for unit in np.flatnonzero(clashing))
        raise InputError(
            f"{place}: the times of {names} start again, with other readings. If these are "
            "different units or lives, give each its own name.",
            "asset",
        )
    if len(twice := repeats[np.isfinite(differences).any(axis=1)]):
        message = f"Averaged {counted(len(twice), 'row')} with others of the same unit and time."
        notes.append(Note("assumed", message, row=int(rows[twice].min())))
    first = ~np.isin(np.arange(len(units)), repeats)
    means = pd.DataFrame(values).groupby(first.cumsum()).mean().to_numpy()
    return readings.only(first)._replace(values=means)


def cut_into_runs(
    register: Register,
    readings: SensorRows,
    names: list[str],
    ends: list[Ending],
    notes: list[Note],
) -> tuple[Runs, IntArray, FloatArray, BoolArray, IntArray]:
    """The runs; for each its unit, its time at age zero and whether it is still in service; and
    the readings' source rows."""
    units, times = readings.units, readings.times
    end, failed = _next_ending(readings, ends)
    # A run is a stretch of rows with the same unit and the same ending. `first` has its first row.
    changes = (units[1:] != units[:-1]) | (end[1:] != end[:-1])
    first = np.flatnonzero(np.append(len(units) > 0, changes))
    counts, current = np.diff(first, append=len(units)), np.isinf(end[first])

    enough = current | (counts >= FEWEST_READINGS)
    for at in first[~enough]:
        message = f"Left out a life with fewer than {FEWEST_READINGS} readings."
        name, row = register.assets[units[at]].name, int(readings.rows[at])
        notes.append(Note("skipped", message, name, row))
    readings = readings.only(enough.repeat(counts))
    first, counts, current = first[enough], counts[enough], current[enough]
    if (failures := int(failed[first].sum())) < FEWEST_FAILURES:
        raise InputError(
            f"There are too few failures to learn from: {failures}, and at least {FEWEST_FAILURES} "
            f"are needed, each with {FEWEST_READINGS} readings or more. If one sensor has a "
            "known limit, assess that sensor against it instead.",
            "failed",
        )

    born, until = times[first], np.where(current, times[first + counts - 1], end[first])
    renewed = (first > 0) & (units[first - 1] == units[first])
    if renewed.any():
        example = quoted(register.assets[units[first[renewed][0]]].name)
        message = f"Readings after a failure or a replacement begin a new life, as for {example}."
        notes.append(Note("assumed", message))
    if not register.clock.calendar:
        born = _times_when_new(born, until, failed[first], renewed, notes)
    run = np.arange(len(first)).repeat(counts)
    age = readings.times - born[run]
    runs = Runs(run, age, readings.values, tuple(names), until - born, failed[first])
    return runs, units[first], born, current, readings.rows


def _next_ending(readings: SensorRows, ends: list[Ending]) -> tuple[FloatArray, BoolArray]:
    """For each row, its unit's first ending at or after it (inf if none), and if it is a failure.

    A failure outranks a replacement at the same time.
    """
    end, failed = np.full(len(readings.units), np.inf), np.zeros(len(readings.units), bool)
    for unit, time, is_failure in sorted(ends, key=lambda each: (-each.time, each.failed)):
        first, last = readings.units.searchsorted([unit, unit + 1])
        before = slice(first, first + readings.times[first:last].searchsorted(time, "right"))
        end[before], failed[before] = time, is_failure
    return end, failed


def _times_when_new(
    first: FloatArray, until: FloatArray, failed: BoolArray, renewed: BoolArray, notes: list[Note]
) -> FloatArray:
    """A life begins at its first reading. But where the failed units' records all start together,
    times are ages, and a record that starts later is of a unit that was already in service."""
    usual, slack = np.median(first[failed]), 0.1 * np.median((until - first)[failed])
    late = ~renewed & (first > usual + slack)
    if not late.any() or np.mean(np.abs(first[failed] - usual) <= slack) < 0.9:
        return first
    message = (
        f"The times were taken as ages. The records of {counted(late.sum(), 'unit')} start in "
        "mid-life, so their own starting levels are not known and their lives are less sure."
    )
    notes.append(Note("assumed", message))
    return np.where(late, usual, first)
