"""Which columns hold the readings, when the user has not said."""

import re
from collections.abc import Collection

import numpy as np
import pandas as pd

from wearcast.core.arrays import FloatArray, IntArray
from wearcast.tables import words
from wearcast.tables.schema.codes import repeats_in_time
from wearcast.tables.schema.columns import best_matches, columns_of, one_or_ask, without_unit
from wearcast.tables.schema.readings import wide
from wearcast.tables.schema.readings.naming import Naming
from wearcast.tables.schema.roles import (
    is_side,
    is_survey_extreme,
    names_points,
    numbers_or_nan,
    quantities,
    share_varying,
    value_columns,
)
from wearcast.tables.table import Table

# Words that explain why a column of numbers is not a reading, however like one it looks.
_NOT_READINGS = (
    (words.ANY_LIMIT + words.ALARM + words.LOW + words.HIGH + words.TARGET + words.NOMINAL)
    + (words.COVARIATE + words.AGE + words.DERIVED + words.STATISTIC + words.PREVIOUS + words.LOST)
    + words.phrases(
        "last, next, change, difference, error, uncertainty, offset, id, action, flag, predicted,"
        "projected, forecast, expected, estimated, smoothed, fit, true, ca, margin, excess,"
        "available, spare, over, coating, paint, insulation, lining, cladding"
    )
)
_READINGS = words.READING + words.WALL + ("latest", "retest", "recheck", "repeat", "ut", "复测")
_ROUNDING = 0.005  # The share by which a rounded summary may lie outside its readings.


def value_candidates(
    table: Table, times: FloatArray, taken: Collection[str | None], every: bool
) -> list[str]:
    """The columns that could hold readings. With `every`, the user says that all of them do."""
    found = value_columns(table, taken)
    if best_matches(found, words.MEASURE) and not every:
        return found
    if repeats_in_time(times):
        if len(found) > 1:
            found = [column for column in found if not _labels_rows(table, column, times)] or found
        if 3 * len(pd.unique(times)) < 2 * len(times):
            return found
    # With a row for each time, a column headed "Tank" or "Coupon" may hold that asset's readings.
    found += [
        column
        for column in columns_of(table, "numbers", besides={*taken, *found})
        if words.is_only(column, (*words.ASSET, *words.GROUP, "gauge", "instrument"))
        and _looks_measured(numbers_or_nan(table, column), every and column.casefold() != "id")
    ]
    return [column for column in table.kinds if column in found]


def choose_values(
    table: Table, likely: list[str], naming: Naming | None, taken: Collection[str | None]
) -> list[str]:
    """The column of readings, or several if they are points. If it is unclear, this asks."""
    assets = naming.codes if naming else np.zeros(len(table.rows), np.int64)
    likely = [column for column in likely if naming is None or column not in naming.columns]
    if len(likely) > 1:
        # Neither positions, nor earlier readings that have no date, are the readings.
        spots = [c for c in likely if names_points(table, c) and not is_side(wide.point_label(c))]
        likely = [c for c in words.lacking(likely, words.PREVIOUS) if c not in spots] or likely
    minima = words.holding(quantities(table, [*likely, *taken]), words.LOWER_LIMIT)
    minima = [column for column in minima if is_survey_extreme(table, column, assets)]

    # Beside a column of readings, a constant "North" and "East" are coordinates, not points.
    points = wide.point_columns(table, likely)
    if points and (
        not best_matches(likely, words.MEASURE)
        or any(share_varying(table, column, assets) for column in points)
        or best_matches(points, words.MEASURE)
    ):
        others = [column for column in likely + minima if column not in points]
        return points + _further_points(table, points, others, assets)

    likely += minima
    # A wall falls to its required thickness, and a "Loss" beside it is worked out from it.
    without_losses = words.lacking(likely, words.LOST)
    if words.holding(table.kinds, words.LOWER_LIMIT) and best_matches(without_losses, words.WALL):
        likely = without_losses
    found = best_matches(likely, words.MEASURE, ("mm", "mils", "inches")) or likely
    if len({wide.without_repeat_mark(column) for column in found}) > 1:
        found = [column for column in found if share_varying(table, column, assets)] or found
    if len(found) == 1:
        found += [c for c in likely if c != found[0] and _is_rival(table, c, found[0], assets)]
    each = "a point" if naming else "an asset"
    remedy = f', or give `value="all"` if each column is {each}' if found else ""
    return [one_or_ask(table, found, "value", remedy)]


def looks_like_readings(
    table: Table, column: str, values: FloatArray, readings: FloatArray, assets: IntArray
) -> bool:
    """Whether a column's `values` keep close to the `readings`, for no reason in its header.

    One that stays the same from one of an asset's rows to the next is a design figure instead.
    """
    filled = np.isfinite(values) & (assets >= 0)
    if words.holds(column, _NOT_READINGS) or not filled.any():
        return False
    if np.bincount(assets[filled]).max() > 1 and not share_varying(table, column, assets):
        return False
    if is_headed_as_readings(column):
        return True
    ratios = pd.Series(values / np.where(readings == 0, np.nan, readings)).dropna()
    measured = column in table.units or (values[filled] % 1).any()
    return bool(measured and (ratios.empty or ratios.between(0.7, 1.4).mean() >= 0.5))


def is_headed_as_readings(column: str, also: words.Words = ()) -> bool:
    """Whether a header says nothing but "Reading", "2023 retest" or the like."""
    return words.is_only(re.sub(r"\d", "", without_unit(column)), _READINGS + also)


def _labels_rows(table: Table, column: str, times: FloatArray) -> bool:
    """Whether a few recurring numbers tell simultaneous rows apart, as a rig's number does."""
    sample = table.frame[column].iloc[:10_000]
    if words.holds(column, words.MEASURE) or 2 * sample.nunique() > sample.count():
        return False
    return not repeats_in_time(times, table.labels(column)[0])


def _looks_measured(values: FloatArray, may_repeat: bool) -> bool:
    """Whether numbers look like measurements, and not like names or a count of the rows."""
    values = values[~np.isnan(values)]
    if (values % 1).any():
        return True
    counts_rows = (np.diff(values) == 1).all()
    return not counts_rows and (may_repeat or 2 * len(set(values)) > len(values))


def _further_points(
    table: Table, points: list[str], others: list[str], assets: IntArray
) -> list[str]:
    """The `others` that hold readings outside the range of the points, and so are no summary."""
    cells = np.array([table.numbers(column, "value") for column in points])
    least, greatest = np.fmin.reduce(cells), np.fmax.reduce(cells)
    slack, order = _ROUNDING * np.abs(greatest), list(table.kinds)
    found = []
    for column in others:
        values = numbers_or_nan(table, column)
        inside = (values >= least - slack) & (values <= greatest + slack)
        if inside[np.isfinite(values)].all() or not wide.are_alike(table, [column, *points]):
            continue
        if words.holds(column, ("min",)) and not words.holds(column, words.MEASURED):
            continue
        adjoins = min(abs(order.index(column) - order.index(point)) for point in points) <= 2
        adjoins &= table.units.get(column) == table.units.get(points[0])
        if words.holds(column, (*words.READING, *words.WALL, "min", "lowest")) or (
            looks_like_readings(table, column, values, least, assets) and adjoins
        ):
            found.append(column)
    return found


def _is_rival(table: Table, column: str, chosen: str, assets: IntArray) -> bool:
    """Whether another column is headed as readings too, and looks just like the chosen one."""
    return (
        table.units.get(column, "") == table.units.get(chosen)
        and words.holds(column, _READINGS)
        and not words.holds(column, _NOT_READINGS)
        and wide.are_alike(table, [column, chosen])
        and share_varying(table, column, assets) > 0
    )
