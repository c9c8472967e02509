"""What is constant for an asset: its group, its covariates and when it was installed."""

from collections.abc import Collection, Hashable, Sequence
from math import isnan
from typing import Any

import numpy as np
import pandas as pd

from wearcast.core.arrays import FloatArray
from wearcast.core.asset import Event
from wearcast.core.errors import InputError
from wearcast.core.measures.dates import dates_from_numbers
from wearcast.core.measures.units import DAYS_PER_YEAR, quantity_of
from wearcast.core.notes import Note
from wearcast.tables import words
from wearcast.tables.cells.text import is_text
from wearcast.tables.questions import quoted
from wearcast.tables.schema.columns import best_matches, one_or_ask
from wearcast.tables.schema.readings.layouts import Layout
from wearcast.tables.schema.roles import LIMITS, quantities
from wearcast.tables.table import Table
from wearcast.tables.unit_labels import is_unit, split_unit

# A register's "Remaining life" or "Last reading" would let a backtest see the future.
_OUTCOMES = (words.MEASURED + words.PREVIOUS + words.INSTALLED + LIMITS) + (
    *("last", "latest", "final", "loss", "survey", "term", "life", "rul"),
    *("corrosion rate", "st rate", "lt rate"),
)
# All that a header of installation dates may say. "Insulation installed" is about something else.
_OF_INSTALLING = (
    *" ".join(words.INSTALLED).split(),
    *(*words.DATE, *words.TIME, *words.ASSET),
    *("year", "on", "at", "since", "put", "first", "original", "spool"),
)


def find_group_column(table: Table, besides: Collection[str]) -> str | None:
    """The first column headed "circuit", "group" or the like."""
    found = [
        column
        for column, kind in table.kinds.items()
        if kind in ("text", "numbers") and column not in besides
        if words.is_only(column, (*words.GROUP, "id", "name", "corrosion", "piping"))
    ]
    return next(iter(best_matches(found, ("circuit", "回路"), words.GROUP)), None)


def groups(table: Table, layout: Layout, column: str | None) -> tuple[list[Hashable], list[Note]]:
    """Each asset's group. Where its rows disagree, that of its latest reading."""
    names = layout.naming.names
    if column is None:
        return [None] * len(names), []
    codes, labels = table.labels(column, "group")
    held = np.where(codes < 0, np.nan, codes)[layout.index]
    least, greatest = layout.per_asset(held)
    notes = []
    if (least < greatest).any():
        times = np.where(np.isnan(held), np.nan, np.nan_to_num(layout.times, nan=-1e300))
        latest = times == np.append(layout.per_asset(times)[1], np.nan)[layout.naming.codes]
        varying, least = least < greatest, layout.per_asset(np.where(latest, held, np.nan))[0]
        for at in np.flatnonzero(varying):
            message = (
                f"It has more than one {quoted(column)}; used {quoted(labels[int(least[at])])}."
            )
            notes.append(Note("assumed", message, names[at]))
    return [None if isnan(code) else labels[int(code)] for code in least.tolist()], notes


def found_covariates(
    table: Table, layout: Layout, besides: Collection[str]
) -> tuple[dict[str, FloatArray], dict[str, str]]:
    """The conditions that are constant for each asset and differ between assets, by asset.

    Also returns why each other column of numbers is no covariate.
    """
    found, reasons = {}, {}
    for column in quantities(table, besides):
        if is_text(table.frame[column]) or words.holds(column, _OUTCOMES):
            continue
        least, greatest = layout.per_asset(table.numbers(column)[layout.index])
        if (least < greatest).any():
            cause = words.holds(column, words.COVARIATE)
            reasons[column] = "a changing condition; see `drivers`" if cause else "other numbers"
        elif not np.fmin.reduce(least) < np.fmax.reduce(least):
            reasons[column] = "the same throughout"
        elif _is_condition(table, column, layout.unit):
            found[column] = least
        else:
            reasons[column] = "not headed as a condition; if it is one, name it in `covariates`"
    return found, reasons


def given_covariates(
    table: Table, layout: Layout, columns: Sequence[str]
) -> tuple[dict[str, FloatArray], list[Note]]:
    """Each covariate's value for each asset, NaN where it has none."""
    found, notes = {}, []
    for column in columns:
        least, greatest = layout.per_asset(table.numbers(column, "covariates")[layout.index])
        if (least < greatest).mean() > 0.5:
            message = "it changes within assets, so give it in `drivers`, not in `covariates`."
            raise InputError(f"{table.place(column)}: {message}", "covariates")
        for at in np.flatnonzero(least < greatest):
            message = f"{quoted(column)} is not constant, so it was left out for this asset."
            notes.append(Note("blank", message, layout.naming.names[at]))
        found[column] = np.where(least < greatest, np.nan, least)
    return found, notes


def is_headed_installed(column: str) -> bool:
    name = split_unit(column)[0]
    return words.holds(name, words.INSTALLED) and words.is_only(name, _OF_INSTALLING)


def found_installed(table: Table, layout: Layout, besides: Collection[str]) -> str | None:
    """The column headed "Installed" or the like, if its times fit the readings' clock."""
    found = []
    for column, kind in table.kinds.items():
        if is_headed_installed(column) and kind in ("dates", "numbers") and column not in besides:
            try:
                dates = _installed(table, layout, column)
            except InputError:
                continue  # It is then named among the unused columns.
            if np.fmin.reduce(dates) <= np.fmax.reduce(layout.times):
                found.append(column)
    first = best_matches(found, ("in service", "commissioned", "commissioning"), words.INSTALLED)
    return one_or_ask(table, first, "installed") if found else None


def starts(
    table: Table, layout: Layout, column: str | None, given: Any
) -> tuple[FloatArray, dict[int, tuple[Event, ...]], list[Note]]:
    """When each asset went into service, from a column or else one time for all; NaN if unknown.

    A date in the column that falls among an asset's readings is returned as a replacement.
    """
    naming, notes = layout.naming, []
    events: dict[int, tuple[Event, ...]] = {}
    if column is None and given is None:
        return np.full(len(naming.names), np.nan), {}, []
    if column is None:
        dates = np.full(len(layout.times), layout.clock.number(given, "installed"))
    else:
        dates = _installed(table, layout, column)[layout.index]
    first, last = layout.per_asset(np.where(layout.complete, layout.times, np.nan))
    late = (naming.codes >= 0) & (dates > first[naming.codes])
    found = pd.DataFrame({"code": naming.codes, "date": dates, "row": table.rows[layout.index]})
    for code, date, row in found[late].drop_duplicates(["code", "date"]).to_numpy(object).tolist():
        renewed = column is not None and date <= last[code]
        if renewed:
            events[code] = (*events.get(code, ()), Event("replacement", date, row=row))
        outcome = "it was taken as a replacement" if renewed else "it was left out"
        message = f"Its installation, {layout.clock.text(date)}, is after its first reading, so"
        notes.append(Note("assumed", f"{message} {outcome}.", naming.names[code], row))
    start = layout.per_asset(np.where(late, np.nan, dates))[1]
    return np.where(start > first, np.nan, start), events, notes


def _installed(table: Table, layout: Layout, column: str) -> FloatArray:
    """A column of installation times. Beside calendar years such as 2015, dates become years."""
    times, own = table.times(column, "installed")
    if own.calendar and not layout.clock.calendar:
        read_as = dates_from_numbers(layout.times)
        if read_as and read_as[1] == "years":
            dates = own.times(times)
            return (dates.year + (dates.day_of_year - 1) / DAYS_PER_YEAR).to_numpy(float)
    return table.times_on(layout.clock, column, "installed")


def _is_condition(table: Table, column: str, unit: str) -> bool:
    """Whether the header names a condition, or has a unit that the readings cannot be in."""
    if words.holds(column, words.COVARIATE):
        return True
    own = table.units.get(column) or column.rpartition("_")[2] * ("_" in column)
    alike = own == unit or quantity_of(own) == (quantity_of(unit) or "")
    measured = words.holds(column, words.READING + words.WEAR + words.DERIVED + words.AGE)
    return is_unit(own) and not alike and not measured
