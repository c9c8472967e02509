"""What is constant for an asset: its group, its covariates and when it was installed."""

from collections import defaultdict
from collections.abc import Collection, Hashable, Sequence
from math import isnan
from typing import Any

import numpy as np
import pandas as pd

from wearcast.core.arrays import FloatArray
from wearcast.core.asset import Event
from wearcast.core.errors import InputError
from wearcast.core.measures.dates import dates_from_numbers
from wearcast.core.measures.units import DAYS_PER_YEAR
from wearcast.core.notes import Note
from wearcast.tables import words
from wearcast.tables.cells.text import is_text
from wearcast.tables.questions import quoted
from wearcast.tables.schema.codes import by_code
from wearcast.tables.schema.columns import best_matches, columns_of, find_column, without_unit
from wearcast.tables.schema.readings.layouts import Layout
from wearcast.tables.schema.roles import quantities, same_quantity
from wearcast.tables.table import Table
from wearcast.tables.unit_labels import is_unit

# As a covariate, a register's "Remaining life" or "Last reading" would show a backtest the future.
_OUTCOMES = (words.MEASURED + words.PREVIOUS + words.INSTALLED + words.ANY_LIMIT) + words.phrases(
    "last, latest, final, loss, survey, term, life, rul, corrosion rate, st rate, lt rate"
)
# All that a header of installation dates may say. "Insulation installed" is about something else.
_INSTALLED_HEADER = (
    tuple(" ".join(words.INSTALLED).split()) + words.WHEN + words.ASSET
) + words.phrases("year, on, at, since, put, first, original, spool")
_GROUP_HEADER = (*words.GROUP, "id", "name", "corrosion", "piping")


def find_group_column(table: Table, besides: Collection[str]) -> str | None:
    """The first column headed "Circuit", or else "Group" or the like."""
    free = columns_of(table, "text", "numbers", besides=besides)
    headed = [column for column in free if words.is_only(column, _GROUP_HEADER)]
    return next(iter(best_matches(headed, ("circuit", "回路"), words.GROUP)), None)


def asset_groups(layout: Layout, column: str | None) -> tuple[list[Hashable], list[Note]]:
    """Each asset's group. Where its rows disagree, it is that of its latest reading."""
    names = layout.naming.names
    if column is None:
        return [None] * len(names), []
    codes, labels = layout.table.labels(column, "group")
    by_reading = np.where(codes < 0, np.nan, codes)[layout.index]
    chosen, greatest = layout.per_asset(by_reading)
    varying = np.flatnonzero(chosen < greatest)
    if len(varying):
        times = np.where(np.isnan(by_reading), np.nan, np.nan_to_num(layout.times, nan=-1e300))
        is_latest = times == by_code(layout.per_asset(times)[1], layout.naming.codes)
        chosen = layout.per_asset(np.where(is_latest, by_reading, np.nan))[0]
    groups = [None if isnan(code) else labels[int(code)] for code in chosen.tolist()]
    message = f"It has more than one {quoted(column)}; used"
    return groups, [Note("assumed", f"{message} {quoted(groups[a])}.", names[a]) for a in varying]


def find_covariates(
    layout: Layout, besides: Collection[str]
) -> tuple[dict[str, FloatArray], dict[str, str]]:
    """The conditions that are constant for each asset and differ between assets, by asset.

    Also returns why each other column of numbers is no covariate.
    """
    table, found, reasons = layout.table, {}, {}
    for column in words.lacking(quantities(table, besides), _OUTCOMES):
        if is_text(table.frame[column]):
            continue
        least, greatest = layout.per_asset(table.numbers(column)[layout.index])
        headed = words.holds(column, words.COVARIATE)
        if (least < greatest).any():
            reasons[column] = "a changing condition; see `drivers`" if headed else "other numbers"
        elif not np.fmin.reduce(least) < np.fmax.reduce(least):
            reasons[column] = "the same throughout"
        elif headed or _has_unit_of_a_condition(layout, column):
            found[column] = least
        else:
            reasons[column] = "not headed as a condition; if it is one, name it in `covariates`"
    return found, reasons


def given_covariates(
    layout: Layout, columns: Sequence[str]
) -> tuple[dict[str, FloatArray], list[Note]]:
    """Each covariate's value for each asset, or NaN where it has none or it is not constant."""
    table, found, notes = layout.table, {}, []
    for column in columns:
        least, greatest = layout.per_asset(table.numbers(column, "covariates")[layout.index])
        varies = least < greatest
        if varies.mean() > 0.5:
            message = "it changes within assets, so give it in `drivers`, not in `covariates`."
            raise InputError(f"{table.place(column)}: {message}", "covariates")
        message = f"{quoted(column)} is not constant, so it was left out for this asset."
        notes += [Note("blank", message, layout.naming.names[at]) for at in np.flatnonzero(varies)]
        found[column] = np.where(varies, np.nan, least)
    return found, notes


def is_headed_installed(column: str) -> bool:
    """Whether a header says when the asset itself was installed."""
    name = without_unit(column)
    return words.holds(name, words.INSTALLED) and words.is_only(name, _INSTALLED_HEADER)


def find_installed_column(layout: Layout, besides: Collection[str]) -> str | None:
    """The column headed "Installed" or the like, if its times fit the readings' clock."""
    table, found = layout.table, []
    free = columns_of(table, "dates", "numbers", besides=besides)
    for column in filter(is_headed_installed, free):
        try:
            times = _installation_times(layout, column)
        except InputError:
            continue  # It is then named among the unused columns.
        if np.fmin.reduce(times) <= np.fmax.reduce(layout.times):
            found.append(column)
    in_service = ("in service", "commissioned", "commissioning")
    return find_column(table, found, in_service, words.INSTALLED, option="installed")


def service_starts(
    layout: Layout, column: str | None, moment: Any
) -> tuple[FloatArray, dict[int, tuple[Event, ...]], list[Note]]:
    """When each asset went into service, by a column or one `moment` for all, or NaN if unknown.

    A date in the column that falls among an asset's readings is returned as a replacement.
    """
    names, assets = layout.naming.names, layout.naming.codes
    if column is not None:
        times = _installation_times(layout, column)[layout.index]
    elif moment is not None:
        times = np.full(len(assets), layout.clock.number(moment, "installed"))
    else:
        return np.full(len(names), np.nan), {}, []
    first, last = layout.first_and_last_times()
    late = times > by_code(first, assets)
    late_rows = pd.DataFrame({"asset": assets, "time": times, "row": layout.rows})[late]
    replacements: dict[int, tuple[Event, ...]] = defaultdict(tuple)
    notes = []
    for asset, time, row in late_rows.drop_duplicates(["asset", "time"]).itertuples(index=False):
        outcome = "it was left out"
        if column is not None and time <= last[asset]:
            replacements[asset] += (Event("replacement", time, row=row),)
            outcome = "it was taken as a replacement"
        message = f"Its installation, {layout.clock.text(time)}, is after its first reading, so"
        notes.append(Note("assumed", f"{message} {outcome}.", names[asset], row))
    starts = layout.per_asset(np.where(late, np.nan, times))[1]
    return np.where(starts > first, np.nan, starts), replacements, notes


def _installation_times(layout: Layout, column: str) -> FloatArray:
    """Each row's time of installation. Beside calendar years such as 2015, dates become years."""
    times, clock = layout.table.times(column, "installed")
    if clock.calendar and not layout.clock.calendar:
        as_dates = dates_from_numbers(layout.times)
        if as_dates and as_dates[1] == "years":
            dates = clock.times(times)
            return (dates.year + (dates.day_of_year - 1) / DAYS_PER_YEAR).to_numpy(float)
    return layout.table.times_on(layout.clock, column, "installed")


def _has_unit_of_a_condition(layout: Layout, column: str) -> bool:
    """Whether a header, such as "Tj (°C)" or "p_bar", has a unit that the readings cannot be in."""
    suffix = column.rpartition("_")[2] if "_" in column else ""
    unit = layout.table.units.get(column) or suffix
    measured = words.holds(column, words.MEASURE + words.DERIVED + words.AGE)
    return is_unit(unit) and not same_quantity(unit, layout.unit) and not measured
