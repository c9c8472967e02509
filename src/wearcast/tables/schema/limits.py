"""The limits that readings must not reach, as the user or the headers state them."""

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
from wearcast.core.register import without_slips
from wearcast.tables import words
from wearcast.tables.cells.numerals import read_number
from wearcast.tables.cells.text import is_text
from wearcast.tables.questions import Question, quoted
from wearcast.tables.schema.codes import by_code
from wearcast.tables.schema.columns import best_matches, columns_of, one_or_ask, without_unit
from wearcast.tables.schema.readings.layouts import Layout
from wearcast.tables.schema.roles import is_survey_extreme, quantities, share_varying
from wearcast.tables.table import Table

_OFF_SCALE = 10  # Readings that are this many times their limit are not on its scale.
_PLUS_MINUS = re.compile(r"±|\+ ?/? ?-")
_PERCENTAGES = ("soh", "retention", "percent", "pct")
_NOT_LIMITS = words.DERIVED + words.DATE + words.AGE + words.MEASURED + ("mill", "fabrication")
# A bare ± under any other header may be the gauge's accuracy.
_TOLERANCES = (*words.ANY_LIMIT, "spec", "specification", "allowed", "allowable")
_WALL_HEADER = words.WALL + words.READING + ("ut", "remaining")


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


def _is_tolerance(table: Table, column: str) -> bool:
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
            message = f"{header} varies from {least[at]:g} to {greatest[at]:g}"
            notes.append(Note("limit", f"{message}; used {chosen[at]:g}.", names[at]))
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
        return Limit(upper, column, tolerance=_is_tolerance(table, column))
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
        if (usual := np.median(layout.values[layout.complete])) > _OFF_SCALE * level:
            raise InputError(
                f"{place} is {level:g}, but the readings are percentages such as {usual:.3g}. "
                f'Write it as "{100 * level:g}%" or "{level:g}%".',
                limit.option,
            )
    elif unit == "%" and not layout.unit:
        largest = np.abs(layout.values[layout.complete]).max()
        if largest <= 1.5 and level > _OFF_SCALE * largest:
            raise InputError(
                f"{place} is {level:g}%, but the readings have no unit and are at most "
                f"{largest:g}. If they are fractions, write it as {level / 100:g}. If not, add "
                '"(%)" to their header.',
                limit.option,
            )


def _find_limits(layout: Layout, besides: Collection[str]) -> list[Limit]:
    """The limits in the columns that are headed as such.

    A lower or upper limit comes before a bare "Limit", that before a tolerance, and that before an
    alarm level. A wall has only a lower limit.
    """
    table, value = layout.table, layout.value_column
    tolerances = words.holding(columns_of(table, besides=besides), _TOLERANCES)
    tolerances = [column for column in tolerances if _is_tolerance(table, column)]
    free = dict.fromkeys(quantities(table, besides) + tolerances)
    found = [
        column
        for column in words.lacking(free, _NOT_LIMITS)
        if (column in tolerances or words.holds(column, words.ANY_LIMIT))
        and table.kinds[column] != "empty"
        and (words.holds(column, words.OF_A_WALL) or not _is_of_another_quantity(column, value))
        and not is_survey_extreme(table, column, layout.row_assets)
    ]
    one_sided = [column for column in found if column not in tolerances]
    lower = best_matches(one_sided, words.LOWER_LIMIT)
    upper = best_matches([column for column in one_sided if column not in lower], words.UPPER_LIMIT)
    is_wall = bool(words.holding([value, *lower], words.OF_A_WALL))

    limits = []
    if upper and not (is_wall and lower):
        limits.append(Limit(True, one_or_ask(table, upper, "above")))
    if lower:
        limits.append(Limit(False, one_or_ask(table, lower, "below")))
    if one_sided:
        return limits or [_limit_of_unstated_side(layout, one_sided)]
    if is_wall:
        return []
    if found:
        return Limit(True, one_or_ask(table, found, "above"), tolerance=True).both_sides()
    return _alarm_limits(layout, besides)


def settle_limits(layout: Layout, given: list[Limit], besides: Collection[str]) -> list[Limit]:
    """The limits, given or found, with each tolerance around a column such as "Nominal" or zero."""
    limits = given or _find_limits(layout, besides)
    headed = [words.holds(limit.column or "", words.TOLERANCE) for limit in limits]
    if not any(headed) and not any(limit.tolerance for limit in limits):
        return limits
    table, centred = layout.table, []
    centre, typical_centre = _find_centre(layout, besides)
    for limit, headed_tolerance in zip(limits, headed, strict=True):
        if headed_tolerance and not limit.tolerance:
            # An "Upper tolerance" may be the level itself, such as 10.5 around 10, or the distance.
            size = np.nanmedian(np.abs(table.numbers(limit.column, limit.option)))
            is_distance = (
                size < typical_centre / 2 if centre else np.nanmedian(layout.values) < size
            )
            limit = replace(limit, tolerance=bool(is_distance))
        if limit.tolerance and not centre:
            far = np.abs(layout.values) > _OFF_SCALE * np.abs(limit.by_reading(layout))
            if far[layout.complete].all():
                raise InputError(
                    f"{limit.place(table)}: the readings are far from zero, so around which value "
                    'does this tolerance lie? Add a column "Nominal", or give `above` and `below`.',
                    limit.option,
                )
        centred.append(replace(limit, centre=centre) if limit.tolerance else limit)
    return centred


def _find_centre(layout: Layout, besides: Collection[str]) -> tuple[str | None, float]:
    """A constant column such as "Nominal" that is nearer the readings than zero, and its size."""
    table, values = layout.table, layout.values[layout.complete]
    centre, size = None, 0.0
    for column in best_matches(quantities(table, besides), words.TARGET):
        targets = table.numbers(column)[layout.index][layout.complete]
        nearer = np.nansum(np.abs(values - targets)) < np.abs(values).sum()
        if nearer and not share_varying(table, column, layout.row_assets):
            centre, size = column, float(np.nanmedian(np.abs(targets)))
    return centre, size


def _alarm_limits(layout: Layout, besides: Collection[str]) -> list[Limit]:
    """Constant columns headed "Low" and "High", or else the one headed "Alarm" or the like."""
    table = layout.table
    headed = words.holding(quantities(table, besides), words.ALARM + words.LOW + words.HIGH)
    levels = [
        column
        for column in words.lacking(headed, _NOT_LIMITS)
        if table.units.get(column, layout.unit) == layout.unit
        and not _is_of_another_quantity(column, layout.value_column)
        and not share_varying(table, column, layout.row_assets)
    ]
    high, low = (
        [c for c in words.holding(levels, end) if words.is_only(without_unit(c), end + words.ALARM)]
        for end in (words.HIGH, words.LOW)
    )
    if len(high) == len(low) == 1:
        return [Limit(True, high[0]), Limit(False, low[0])]
    # An alarm of only 0 and 1 is a flag.
    alarms = [c for c in words.holding(levels, words.ALARM) if (table.numbers(c) > 1).any()]
    return [_limit_of_unstated_side(layout, alarms)] if len(alarms) == 1 else []


def _limit_of_unstated_side(layout: Layout, columns: list[str]) -> Limit:
    """A bare "Limit" does not say on which side it lies, but assets begin on the safe one.

    Readings that run away from it may instead have been past it from the start, so then this asks.
    """
    table, value = layout.table, layout.value_column
    column = one_or_ask(table, columns, "below", " (or `above`, if the readings rise to it)")
    if words.holds(value, words.WALL) and words.is_only(without_unit(value), _WALL_HEADER):
        return Limit(False, column)
    gaps = Limit(True, column).by_reading(layout) - layout.values
    is_first, is_last = (
        layout.times == by_code(times, layout.naming.codes)
        for times in layout.first_and_last_times()
    )
    upper = bool((gaps[is_first] > 0).sum() > (gaps[is_first] < 0).sum())
    margins = gaps if upper else -gaps
    start, end, nearest, farthest = (
        pd.Series(part).median()
        for part in (margins[is_first], margins[is_last], *layout.per_asset(margins))
    )
    # The margin has doubled, and that growth is nearly all the movement that there was.
    if end > 2 * start >= 0 and end - start > 0.9 * (farthest - nearest):
        raise Question(
            f"{table.place(column)}: the readings move away from it, or are past it from the "
            "start. Name it with `above` if they must not rise to it, or with `below`.",
            "below" if upper else "above",
            [column],
        )
    return Limit(upper, column)


def _is_of_another_quantity(column: str, value: str) -> bool:
    """Whether a limit is of a condition, as "Max temperature" is, that the readings are not."""
    return any(words.holds(column, (w,)) and not words.holds(value, (w,)) for w in words.CONDITION)
