"""A limit as the user or a column states it, and its level for each asset."""

import re
from dataclasses import dataclass, replace
from math import isfinite, isnan

import numpy as np

from wearcast.core.arrays import FloatArray
from wearcast.core.errors import InputError
from wearcast.core.measures.units import convert, factor, same_unit, without_float_error
from wearcast.core.notes import Note
from wearcast.tables import words
from wearcast.tables.cells.numerals import read_number
from wearcast.tables.cells.text import is_text
from wearcast.tables.questions import quoted
from wearcast.tables.schema.readings.layouts import Layout
from wearcast.tables.spellings import without_slips
from wearcast.tables.table import Table

OFF_SCALE = 10  # Readings that are this many times their limit are not on its scale.
_PLUS_MINUS = re.compile(r"±|\+ ?/? ?-")
_PERCENTAGES = ("soh", "retention", "percent", "pct")


@dataclass(frozen=True)
class Limit:
    """An `upper` or a lower limit, which is a `column`, or else a `number` in `unit`.

    A `tolerance` is a distance from zero, or from the column `centre` if there is one.
    """

    upper: bool
    column: str | None = None
    number: float = np.nan
    unit: str = ""
    tolerance: bool = False
    centre: str | None = None

    @property
    def option(self) -> str:
        return "above" if self.upper else "below"

    def place(self, table: Table) -> str:
        """What messages call it."""
        return table.place(self.column) if self.column else f"`{self.option}`"

    def both_sides(self) -> list["Limit"]:
        return [replace(self, upper=True), replace(self, upper=False)]

    def by_reading(self, layout: Layout) -> FloatArray:
        """Its level beside each reading, in the readings' unit."""
        table, column, place = layout.table, self.column, self.place(layout.table)
        if column and self.tolerance and is_text(table.frame[column]):
            unsigned = table.frame[column].astype("str").str.replace(_PLUS_MINUS, "", regex=True)
            table = replace(table, frame=table.frame.assign(**{column: unsigned}))
        unit, values = self.unit, np.full(len(table.rows), self.number)
        if column:
            unit, values = table.units.get(column, ""), table.numbers(column, self.option)
        if not self.tolerance:
            _check_percentages(layout, self, np.fmax.reduce(values), unit)
            return convert(values, unit, layout.unit, place, self.option)[layout.index]

        centre = np.zeros(len(values))
        if name := self.centre:
            centre_unit = table.units.get(name, "")
            centre = convert(table.numbers(name), centre_unit, layout.unit, table.place(name))
        relative = self.centre and unit == "%" and layout.unit != "%"
        scale = centre / 100 if relative else factor(unit, layout.unit, place, self.option)
        distance = np.abs(values * scale)
        return without_float_error(centre + (distance if self.upper else -distance))[layout.index]


def given_limits(table: Table, above: float | str | None, below: float | str | None) -> list[Limit]:
    """The upper limit and then the lower one. A tolerance also gives the side that is left out."""
    sides = ((True, above), (False, below))
    found = [_parse_limit(table, upper, given) for upper, given in sides if given is not None]
    return found[0].both_sides() if len(found) == 1 and found[0].tolerance else found


def is_tolerance(table: Table, column: str) -> bool:
    """Whether a column is a distance either way, by its header or by a ± that starts its cells."""
    cells = table.frame[column].iloc[:100].dropna()
    if len(cells) and _PLUS_MINUS.match(str(cells.iloc[0])):
        return True
    one_sided = words.holds(column, words.LOWER_LIMIT + words.UPPER_LIMIT)
    one_sided &= not words.holds(column, ("error",))
    headed = _PLUS_MINUS.search(column) or (words.holds(column, words.TOLERANCE) and not one_sided)
    return bool(headed) and table.kinds[column] == "numbers"


def limit_levels(layout: Layout, limits: list[Limit]) -> tuple[FloatArray, list[Note]]:
    """A row of each asset's upper limit and a row of its lower one, with NaN for none.

    Where an asset's rows disagree, it gets the limit that it will reach first. One with no limit,
    whose name is a typing slip away from another's, gets that one's.
    """
    names, notes = layout.naming.names, []
    levels = np.full((2, len(names)), np.nan)
    one_column = len({limit.column for limit in limits}) == 1
    for limit in limits:
        least, greatest = layout.per_asset(limit.by_reading(layout))
        chosen = levels[0 if limit.upper else 1] = least if limit.upper else greatest
        if limit.column is None or (one_column and limit is not limits[0]):
            continue
        header, unit = quoted(limit.column), layout.table.units.get(limit.column, "")
        if unit and layout.unit and not same_unit(unit, layout.unit):
            notes.append(Note("assumed", f"Converted {header} from {unit} to {layout.unit}."))
        for at in np.flatnonzero(least < greatest):
            message = (
                f"{header} varies from {least[at]:g} to {greatest[at]:g}; used {chosen[at]:g}."
            )
            notes.append(Note("limit", message, names[at]))
        blank = np.isnan(chosen)
        known = {without_slips(names[at]): at for at in np.flatnonzero(~blank & blank.any())}
        for at in np.flatnonzero(blank):
            if (twin := known.get(without_slips(names[at]))) is None:
                outcome = "no life is given" if one_column else "that side has no limit"
                notes.append(Note("limit", f"{header} is blank, so {outcome}.", names[at]))
            else:
                levels[:, at] = np.where(np.isnan(levels[:, at]), levels[:, twin], levels[:, at])
                message = f"It has no {header}, and was given that of {quoted(names[twin])}."
                notes.append(Note("new_name", f"{message} Is it a slip for that name?", names[at]))
    above, below = levels
    if (above <= below).all():
        message = f"`above` ({above[0]:g}) must be greater than `below` ({below[0]:g})."
        raise InputError(f"{message} The readings should lie between the two.", "below")
    for at in np.flatnonzero(above <= below):
        message = f"Its upper limit, {above[at]:g}, is not above its lower one. Correct them."
        notes.append(Note("limit", message, names[at]))
    return levels, notes


def _parse_limit(table: Table, upper: bool, given: float | str) -> Limit:
    """The limit that an option gives: a number, text such as "±0.5 mm", or a column's name."""
    option, text = "above" if upper else "below", given if isinstance(given, str) else ""
    number = read_number(_PLUS_MINUS.sub("", text).strip() if text else given)
    if isinstance(given, str) and isnan(number.value):
        column = table.column(given, option)
        return Limit(upper, column, tolerance=is_tolerance(table, column))
    if "," in text and abs(number.point - number.comma) > 0:
        message = f"`{option}` {given} may be {number.point:g} or {number.comma:g}."
        raise InputError(f"{message} Write the one you mean.", option)
    if not isfinite(number.value):
        raise InputError(f"`{option}` must be a finite number or a column's name.", option)
    return Limit(upper, None, number.value, number.unit, bool(_PLUS_MINUS.search(text)))


def _check_percentages(layout: Layout, limit: Limit, level: float, unit: str) -> None:
    """Ask if one of the limit and the readings seems to be a fraction, and the other in percent."""
    place = limit.place(layout.table)
    headed = not layout.unit and words.holds(layout.value_column, _PERCENTAGES)
    if (layout.unit == "%" or headed) and not unit and 0 < level <= 1:
        if (usual := np.median(layout.values[layout.complete])) > OFF_SCALE * level:
            raise InputError(
                f"{place} is {level:g}, but the readings are percentages such as {usual:.3g}. "
                f'Write it as "{100 * level:g}%" or "{level:g}%".',
                limit.option,
            )
    elif unit == "%" and not layout.unit:
        largest = np.abs(layout.values[layout.complete]).max()
        if largest <= 1.5 and level > OFF_SCALE * largest:
            raise InputError(
                f"{place} is {level:g}%, but the readings have no unit and are at most "
                f"{largest:g}. If they are fractions, write it as {level / 100:g}. If not, add "
                '"(%)" to their header.',
                limit.option,
            )
