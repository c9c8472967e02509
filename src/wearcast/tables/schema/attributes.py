"""What is constant for an asset: its limit, its group and its covariates."""

from collections.abc import Collection, Hashable, Sequence
from dataclasses import dataclass
from math import isfinite, isnan

import numpy as np

from wearcast.core.arrays import FloatArray
from wearcast.core.errors import InputError
from wearcast.core.notes import Note
from wearcast.core.units import factor
from wearcast.tables import words
from wearcast.tables.cells.numerals import readings
from wearcast.tables.cells.text import is_text
from wearcast.tables.questions import flag, quoted
from wearcast.tables.schema.layouts import Layout
from wearcast.tables.schema.roles import extremes, named, quantities, share_varying, the_one
from wearcast.tables.table import Table

_NOT_LIMITS = words.DERIVED + words.DATE + words.AGE + words.MEASURED
_OF_A_WALL = (*words.WALL, "t min", "tmin")  # "Pressure t_min" is no limit of pressure.


@dataclass(frozen=True)
class Limit:
    """A number in `unit` or a column, for readings that rise to it or fall to it."""

    rising: bool
    column: str | None = None
    number: float = np.nan
    unit: str = ""

    @property
    def option(self) -> str:
        return "above" if self.rising else "below"


def given_limit(table: Table, above: float | str | None, below: float | str | None) -> Limit | None:
    if above is not None and below is not None:
        raise InputError("Give one limit: --above for readings that rise, or --below.", "below")
    given, option = (above, "above") if below is None else (below, "below")
    if given is None:
        return None
    point, comma, unit = readings(given)
    if isinstance(given, str) and isnan(point) and isnan(comma):
        return Limit(below is None, table.column(given, option))
    if isinstance(given, str) and "," in given and abs(point - comma) > 0:
        message = f"{flag(option)} {given} may be {point:g} or {comma:g}. Write the one you mean."
        raise InputError(message, option)
    number = comma if isnan(point) else point
    if not isfinite(number):
        raise InputError(f"{flag(option)} must be a finite number or a column's name.", option)
    return Limit(below is None, None, number, unit)


def found_limit(table: Table, layout: Layout, besides: Collection[str]) -> Limit | None:
    """The column whose header calls it a limit, if it holds still while the readings move."""
    steady = [
        column
        for column in quantities(table, besides)
        if words.holds(column, words.LOWER_LIMIT + words.UPPER_LIMIT + words.LIMIT)
        and not words.holds(column, _NOT_LIMITS)
        and (words.holds(column, _OF_A_WALL) or not words.holds(column, words.CONDITION))
        and (layout.kind != "long" or share_varying(table, column, layout.naming.codes) <= 0.5)
    ]
    if not steady:
        return None
    both = named(steady, words.LOWER_LIMIT) + named(steady, words.UPPER_LIMIT)
    column = the_one(table, both or steady, "below", " (or --above, if the readings rise to it)")
    if both:
        return Limit(words.holds(column, words.UPPER_LIMIT), column)
    # A bare "limit" does not say on which side it lies, but assets begin on the safe one.
    known = np.isfinite(layout.times + layout.values) & (layout.naming.codes >= 0)
    starts = _per_asset(layout, np.where(known, layout.times, np.nan))[0]
    first = known & (layout.times == np.append(starts, np.nan)[layout.naming.codes])
    gaps = (_in_unit(table, column, layout.unit)[layout.index] - layout.values)[first]
    return Limit(bool((gaps > 0).sum() > (gaps < 0).sum()), column)


def limits(
    table: Table, layout: Layout, limit: Limit | None
) -> tuple[list[float | None], list[Note]]:
    """Each asset's limit. Where its rows disagree, the one that it will reach first."""
    names = layout.naming.names
    if limit is None:
        return [None] * len(names), []
    if limit.column is None:
        return [limit.number * factor(limit.unit, layout.unit)] * len(names), []
    values = _in_unit(table, limit.column, layout.unit, limit.option)[layout.index]
    least, greatest = _per_asset(layout, values)
    chosen, shown, notes = least if limit.rising else greatest, quoted(limit.column), []
    if factor(unit := table.units.get(limit.column, ""), layout.unit) != 1:
        notes.append(Note("assumed", f"Converted {shown} from {unit} to {layout.unit}."))
    for at in np.flatnonzero(least < greatest):
        message = f"{shown} varies from {least[at]:g} to {greatest[at]:g}; used {chosen[at]:g}."
        notes.append(Note("limit", message, names[at]))
    for at in np.flatnonzero(np.isnan(chosen)):
        notes.append(Note("limit", f"{shown} is blank, so no life is given.", names[at]))
    return [None if isnan(value) else value for value in chosen.tolist()], notes


def found_group(table: Table, besides: Collection[str]) -> str | None:
    """The first column headed "circuit", "group" or the like."""
    found = [
        column
        for column, kind in table.kinds.items()
        if kind in ("text", "numbers") and column not in besides
        if words.is_only(column, (*words.GROUP, "id", "name", "corrosion", "piping"))
    ]
    return next(iter(named(found, ("circuit", "回路"), words.GROUP)), None)


def groups(table: Table, layout: Layout, column: str | None) -> tuple[list[Hashable], list[Note]]:
    """Each asset's group. Where its rows disagree, that of its latest reading."""
    names = layout.naming.names
    if column is None:
        return [None] * len(names), []
    codes, labels = table.labels(column, "group")
    held = np.where(codes < 0, np.nan, codes)[layout.index]
    least, greatest = _per_asset(layout, held)
    notes = []
    if (least < greatest).any():
        times = np.where(np.isnan(held), np.nan, np.nan_to_num(layout.times, nan=-1e300))
        latest = times == np.append(_per_asset(layout, times)[1], np.nan)[layout.naming.codes]
        varying, least = least < greatest, _per_asset(layout, np.where(latest, held, np.nan))[0]
        for at in np.flatnonzero(varying):
            message = (
                f"It has more than one {quoted(column)}; used {quoted(labels[int(least[at])])}."
            )
            notes.append(Note("assumed", message, names[at]))
    return [None if isnan(code) else labels[int(code)] for code in least.tolist()], notes


def covariates_of(
    table: Table, layout: Layout, wanted: Sequence[str] | None, besides: Collection[str]
) -> tuple[dict[str, FloatArray], list[Note]]:
    """Each covariate's value for each asset, NaN where it has none."""
    found: dict[str, FloatArray] = {}
    notes: list[Note] = []
    if wanted is None:
        for column in quantities(table, besides):
            if not (is_text(table.frame[column]) or _tells_the_outcome(column)):
                least, greatest = _per_asset(layout, table.numbers(column)[layout.index])
                if not (least < greatest).any() and np.fmin.reduce(least) < np.fmax.reduce(least):
                    found[column] = least
        return found, notes
    for column in (table.column(name, "covariates") for name in wanted):
        least, greatest = _per_asset(layout, table.numbers(column, "covariates")[layout.index])
        if (least < greatest).mean() > 0.5:
            message = "it changes within assets, so give it with --drivers, not --covariates."
            raise InputError(f"{table.place(column)}: {message}", "covariates")
        for at in np.flatnonzero(least < greatest):
            message = f"{quoted(column)} is not constant, so it was left out for this asset."
            notes.append(Note("blank", message, layout.naming.names[at]))
        found[column] = np.where(least < greatest, np.nan, least)
    return found, notes


def _tells_the_outcome(column: str) -> bool:
    """A register's "Remaining life" or "Last reading" would let a backtest see the future."""
    worn = (*words.MEASURED, "last", "latest", "final", "loss", "survey")
    derived = ("corrosion rate", "st rate", "lt rate", "term", "life", "rul")
    return words.holds(column, worn + derived) or words.plain(column) == "rate"


def _in_unit(table: Table, column: str, unit: str, option: str | None = None) -> FloatArray:
    return table.numbers(column, option) * factor(table.units.get(column, ""), unit)


def _per_asset(layout: Layout, values: FloatArray) -> tuple[FloatArray, FloatArray]:
    finite = np.where(np.isfinite(values), values, np.nan)
    return extremes(finite, layout.naming.codes, len(layout.naming.names))
