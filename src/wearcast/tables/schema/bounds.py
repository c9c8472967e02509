"""The limits that readings must not reach: one side, both sides, or a ± tolerance."""

import re
from collections.abc import Collection
from dataclasses import dataclass, replace
from math import isfinite, isnan

import numpy as np
import pandas as pd

from wearcast.core.arrays import FloatArray
from wearcast.core.errors import InputError
from wearcast.core.measures.units import convert, factor, same_unit, without_float_error
from wearcast.core.notes import Note
from wearcast.tables import words
from wearcast.tables.cells.numerals import read_number
from wearcast.tables.cells.text import is_text
from wearcast.tables.questions import Question, quoted
from wearcast.tables.schema.columns import best_matches, one_or_ask
from wearcast.tables.schema.readings.layouts import Layout
from wearcast.tables.schema.roles import LIMITS, is_least_reading, quantities, share_varying
from wearcast.tables.spellings import without_slips
from wearcast.tables.table import Table
from wearcast.tables.unit_labels import split_unit

_NOT_LIMITS = words.DERIVED + words.DATE + words.AGE + words.MEASURED + ("mill", "fabrication")
_OF_THE_WALL = words.WALL + words.READING + ("ut", "remaining")
_PERCENTAGES = ("soh", "retention", "percent", "pct")
_FAR = 10  # Readings that are this many times their limit are not on its scale.
_EITHER_WAY = re.compile(r"±|\+ ?/? ?-")


@dataclass(frozen=True)
class Limit:
    """A number in `unit` or a column, for readings that rise to it or fall to it.

    A `tolerance` is a distance from zero, or from the column `centre` if there is one.
    """

    rising: bool
    column: str | None = None
    number: float = np.nan
    unit: str = ""
    tolerance: bool = False
    centre: str | None = None

    @property
    def option(self) -> str:
        return "above" if self.rising else "below"


def given_limits(table: Table, above: float | str | None, below: float | str | None) -> list[Limit]:
    """The upper limit and then the lower one. A tolerance also gives the side that is left out."""
    sides = ((True, above), (False, below))
    found = [_given(table, rising, given) for rising, given in sides if given is not None]
    return _both_ways(found[0]) if len(found) == 1 and found[0].tolerance else found


def found_limits(table: Table, layout: Layout, besides: Collection[str]) -> list[Limit]:
    """The columns whose headers call them limits."""
    value = layout.reading_columns[0].value
    # A bare ± under any other header may be the gauge's accuracy.
    allowed = (*LIMITS, "spec", "specification", "allowed", "allowable")
    signed = [
        c
        for c in table.kinds
        if c not in besides and words.holds(c, allowed) and _is_tolerance(table, c)
    ]
    steady = [
        column
        for column in dict.fromkeys([*quantities(table, besides), *signed])
        if (column in signed or words.holds(column, LIMITS)) and table.kinds[column] != "empty"
        if not words.holds(column, _NOT_LIMITS)
        if words.holds(column, words.OF_A_WALL) or not _of_another_quantity(column, value)
        if not is_least_reading(table, column, layout.naming.codes[: len(table.rows)])
    ]
    sided = [column for column in steady if column not in signed]
    lower = best_matches(sided, words.LOWER_LIMIT)
    wall = any(words.holds(column, words.OF_A_WALL) for column in (value, *lower))
    upper = (
        []
        if wall and lower
        else best_matches([c for c in sided if c not in lower], words.UPPER_LIMIT)
    )
    found = [Limit(True, one_or_ask(table, upper, "above"))] if upper else []
    found += [Limit(False, one_or_ask(table, lower, "below"))] if lower else []
    if found:
        return found
    if sided:
        return [_on_its_side(table, layout, sided)]
    if steady and not wall:
        return _both_ways(Limit(True, one_or_ask(table, steady, "above"), tolerance=True))
    return [] if wall else _loosely_headed(table, layout, besides)


def _loosely_headed(table: Table, layout: Layout, besides: Collection[str]) -> list[Limit]:
    """Constant columns headed "Low" and "High", or else the one headed "Alarm" or the like."""
    codes, value = layout.naming.codes[: len(table.rows)], layout.reading_columns[0].value
    loose = [
        column
        for column in quantities(table, besides)
        if words.holds(column, words.ALARM + words.LOW + words.HIGH)
        if table.units.get(column, layout.unit) == layout.unit
        if not words.holds(column, _NOT_LIMITS) and not _of_another_quantity(column, value)
        if not share_varying(table, column, codes)
    ]
    high, low = (
        [
            c
            for c in loose
            if words.is_only(split_unit(c)[0], side + words.ALARM)
            if words.holds(c, side)
        ]
        for side in (words.HIGH, words.LOW)
    )
    if len(high) == len(low) == 1:
        return [Limit(True, high[0]), Limit(False, low[0])]
    alarms = [c for c in loose if words.holds(c, words.ALARM) and (table.numbers(c) > 1).any()]
    return [_on_its_side(table, layout, alarms)] if len(alarms) == 1 else []


def _on_its_side(table: Table, layout: Layout, columns: list[str]) -> Limit:
    """A bare "limit" does not say on which side it lies, but assets begin on the safe one.

    Readings that run away from it may instead have been past it from the start.
    """
    column = one_or_ask(table, columns, "below", " (or `above`, if the readings rise to it)")
    value = layout.reading_columns[0].value
    if words.holds(value, words.WALL) and words.is_only(split_unit(value)[0], _OF_THE_WALL):
        return Limit(False, column)
    gaps = _by_reading(table, layout, Limit(True, column)) - layout.values
    first, last = (
        gaps[layout.times == np.append(end, np.nan)[layout.naming.codes]]
        for end in layout.per_asset(np.where(layout.complete, layout.times, np.nan))
    )
    rising = bool((first > 0).sum() > (first < 0).sum())
    start, end = (pd.Series(own if rising else -own).median() for own in (first, last))
    nearest, farthest = (
        pd.Series(own).median() for own in layout.per_asset(gaps if rising else -gaps)
    )
    if end > 2 * start >= 0 and end - start > 0.9 * (farthest - nearest):
        raise Question(
            f"{table.place(column)}: the readings move away from it, or are past it from the "
            "start. Name it with `above` if they must not rise to it, or with `below`.",
            "below" if rising else "above",
            [column],
        )
    return Limit(rising, column)


def centred(
    table: Table, layout: Layout, limits: list[Limit], besides: Collection[str]
) -> list[Limit]:
    """The limits, with each tolerance put around a column such as "Nominal", if the readings lie
    nearer to that than to zero."""
    if not any(one.tolerance or words.holds(one.column or "", words.TOLERANCE) for one in limits):
        return limits
    whole, centre, typical = layout.complete, None, 0.0
    for column in best_matches(quantities(table, besides), words.TARGET):
        targets = table.numbers(column)[layout.index][whole]
        nearer = (
            np.nansum(np.abs(layout.values[whole] - targets)) < np.abs(layout.values[whole]).sum()
        )
        if nearer and not share_varying(table, column, layout.naming.codes[: len(table.rows)]):
            centre, typical = column, float(np.nanmedian(np.abs(targets)))
    found = []
    for limit in limits:
        # An "Upper tolerance" may be the level itself, such as 10.5 around 10, or the distance.
        if limit.column and not limit.tolerance and words.holds(limit.column, words.TOLERANCE):
            level = np.nanmedian(np.abs(table.numbers(limit.column, limit.option)))
            distance = level < typical / 2 if centre else np.nanmedian(layout.values) < level
            limit = replace(limit, tolerance=bool(distance))
        found.append(replace(limit, centre=centre) if limit.tolerance else limit)
        if limit.tolerance and not centre:
            size = np.abs(_by_reading(table, layout, limit))
            if (np.abs(layout.values) > _FAR * size)[whole].all():
                what = table.place(limit.column) if limit.column else f"`{limit.option}`"
                raise InputError(
                    f"{what}: the readings are far from zero, so around which value does this "
                    'tolerance lie? Add a column "Nominal", or give `above` and `below`.',
                    limit.option,
                )
    return found


def levels(table: Table, layout: Layout, limits: list[Limit]) -> tuple[FloatArray, list[Note]]:
    """Each asset's upper and lower limit, as two rows with NaN for none.

    Where an asset's rows disagree, it gets the limit that it will reach first.
    """
    names, notes = layout.naming.names, []
    found = np.full((2, len(names)), np.nan)
    for limit in limits:
        least, greatest = layout.per_asset(_by_reading(table, layout, limit))
        chosen = found[int(not limit.rising)] = least if limit.rising else greatest
        if limit.column is None or (limit is not limits[0] and limit.column == limits[0].column):
            continue
        shown, unit = quoted(limit.column), table.units.get(limit.column, "")
        if unit and layout.unit and not same_unit(unit, layout.unit):
            notes.append(Note("assumed", f"Converted {shown} from {unit} to {layout.unit}."))
        for at in np.flatnonzero(least < greatest):
            message = f"{shown} varies from {least[at]:g} to {greatest[at]:g}; used {chosen[at]:g}."
            notes.append(Note("limit", message, names[at]))
        outcome = (
            "that side has no limit"
            if len({one.column for one in limits}) > 1
            else "no life is given"
        )
        blank = np.isnan(chosen)
        known = {without_slips(names[at]): at for at in np.flatnonzero(~blank & blank.any())}
        for at in np.flatnonzero(blank):
            if (near := known.get(without_slips(names[at]))) is None:
                notes.append(Note("limit", f"{shown} is blank, so {outcome}.", names[at]))
                continue
            found[:, at] = np.where(np.isnan(found[:, at]), found[:, near], found[:, at])
            message = f"It has no {shown}, and was given that of {quoted(names[near])}."
            notes.append(Note("new_name", f"{message} Is it a slip for that name?", names[at]))
    crossed = found[0] <= found[1]
    if crossed.all():
        message = f"`above` ({found[0, 0]:g}) must be greater than `below` ({found[1, 0]:g})."
        raise InputError(f"{message} The readings should lie between the two.", "below")
    for at in np.flatnonzero(crossed):
        message = f"Its upper limit, {found[0, at]:g}, is not above its lower one. Correct them."
        notes.append(Note("limit", message, names[at]))
    return found, notes


def _given(table: Table, rising: bool, given: float | str) -> Limit:
    option = "above" if rising else "below"
    bare = _EITHER_WAY.sub("", given).strip() if isinstance(given, str) else given
    point, comma, unit = read_number(bare)
    if isinstance(given, str) and isnan(point) and isnan(comma):
        column = table.column(given, option)
        return Limit(rising, column, tolerance=_is_tolerance(table, column))
    if isinstance(given, str) and "," in given and abs(point - comma) > 0:
        message = f"`{option}` {given} may be {point:g} or {comma:g}. Write the one you mean."
        raise InputError(message, option)
    number = comma if isnan(point) else point
    if not isfinite(number):
        raise InputError(f"`{option}` must be a finite number or a column's name.", option)
    return Limit(rising, None, number, unit, isinstance(given, str) and bare != given.strip())


def _both_ways(limit: Limit) -> list[Limit]:
    return [replace(limit, rising=True), replace(limit, rising=False)]


def _is_tolerance(table: Table, column: str) -> bool:
    """Whether a column is a distance either way, by its header or by a ± that starts its cells."""
    cells = table.frame[column].iloc[:100].dropna()
    first = str(cells.iloc[0]) if len(cells) else ""
    if _EITHER_WAY.match(first) or (
        table.kinds[column] == "numbers" and _EITHER_WAY.search(column)
    ):
        return True
    sided = words.holds(column, words.LOWER_LIMIT + words.UPPER_LIMIT)
    headed = words.holds(column, words.TOLERANCE) and table.kinds[column] == "numbers"
    return headed and (not sided or words.holds(column, ("error",)))


def _of_another_quantity(column: str, value: str) -> bool:
    """Whether a limit is of a condition, as "Max temperature" is, that the readings are not."""
    return any(words.holds(column, (w,)) and not words.holds(value, (w,)) for w in words.CONDITION)


def _by_reading(table: Table, layout: Layout, limit: Limit) -> FloatArray:
    """The limit beside each reading, in the readings' unit."""
    column, option = limit.column, limit.option
    what, unit = (
        table.place(column) if column else f"`{option}`",
        table.units.get(column or "", limit.unit),
    )
    values = np.full(len(table.rows), limit.number)
    if column and limit.tolerance and is_text(table.frame[column]):
        bare = table.frame[column].astype("str").str.replace(_EITHER_WAY, "", regex=True)
        table = replace(table, frame=table.frame.assign(**{column: bare}))
    if column:
        values = table.numbers(column, option)
    if not limit.tolerance:
        _check_percentages(layout, np.fmax.reduce(values), unit, what, option)
        return convert(values, unit, layout.unit, what, option)[layout.index]
    centre = table.numbers(limit.centre) if limit.centre else np.zeros(len(values))
    if limit.centre:
        centre = convert(
            centre, table.units.get(limit.centre, ""), layout.unit, table.place(limit.centre)
        )
    relative = limit.centre and unit == "%" != layout.unit
    size = np.abs(values * (centre / 100 if relative else factor(unit, layout.unit, what, option)))
    return without_float_error(centre + (size if limit.rising else -size))[layout.index]


def _check_percentages(layout: Layout, limit: float, unit: str, what: str, option: str) -> None:
    """Ask if one of the limit and the readings seems to be a fraction, and the other in percent."""
    headed = not layout.unit and words.holds(layout.reading_columns[0].value, _PERCENTAGES)
    if (layout.unit == "%" or headed) and not unit and 0 < limit <= 1:
        if (usual := np.median(layout.values[layout.complete])) > _FAR * limit:
            raise InputError(
                f"{what} is {limit:g}, but the readings are percentages such as {usual:.3g}. "
                f'Write it as "{100 * limit:g}%" or "{limit:g}%".',
                option,
            )
    elif unit == "%" and not layout.unit:
        largest = np.abs(layout.values[layout.complete]).max()
        if largest <= 1.5 and limit > _FAR * largest:
            raise InputError(
                f"{what} is {limit:g}%, but the readings have no unit and are at most {largest:g}. "
                f'If they are fractions, write it as {limit / 100:g}. If not, add "(%)" to their '
                "header.",
                option,
            )
