"""Finding the columns of limits by their headers, and what a tolerance lies around."""

from collections.abc import Collection
from dataclasses import replace

import numpy as np
import pandas as pd

from wearcast.core.errors import InputError
from wearcast.tables import words
from wearcast.tables.questions import Question
from wearcast.tables.schema.codes import by_code
from wearcast.tables.schema.columns import best_matches, columns_of, one_or_ask, without_unit
from wearcast.tables.schema.limits.limit import OFF_SCALE, Limit, is_tolerance
from wearcast.tables.schema.readings.layouts import Layout
from wearcast.tables.schema.roles import is_survey_extreme, quantities, share_varying

_NOT_LIMITS = words.DERIVED + words.DATE + words.AGE + words.MEASURED + ("mill", "fabrication")
# A bare ± under any other header may be the gauge's accuracy.
_TOLERANCES = (*words.ANY_LIMIT, "spec", "specification", "allowed", "allowable")
_WALL_HEADER = words.WALL + words.READING + ("ut", "remaining")


def find_limits(layout: Layout, besides: Collection[str]) -> list[Limit]:
    """The limits in the columns that are headed as such.

    A lower or upper limit comes before a bare "Limit", that before a tolerance, and that before an
    alarm level. A wall has only a lower limit.
    """
    table, value = layout.table, layout.value_column
    tolerances = words.holding(columns_of(table, besides=besides), _TOLERANCES)
    tolerances = [column for column in tolerances if is_tolerance(table, column)]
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


def centre_tolerances(layout: Layout, limits: list[Limit], besides: Collection[str]) -> list[Limit]:
    """The limits, with each tolerance put around a column such as "Nominal", or else zero."""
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
            far = np.abs(layout.values) > OFF_SCALE * np.abs(limit.by_reading(layout))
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
