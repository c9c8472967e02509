"""Which columns hold the readings, when the user has not said."""

import re
from collections.abc import Collection

import numpy as np
import pandas as pd

from wearcast.core.arrays import FloatArray, IntArray
from wearcast.tables import words
from wearcast.tables.schema.columns import best_matches, one_or_ask
from wearcast.tables.schema.readings import spreads
from wearcast.tables.schema.readings.identifiers import repeats_in_time
from wearcast.tables.schema.readings.naming import Naming
from wearcast.tables.schema.roles import (
    LIMITS,
    is_least_reading,
    is_side,
    names_points,
    quantities,
    share_varying,
    value_columns,
)
from wearcast.tables.table import Table
from wearcast.tables.unit_labels import split_unit

_MEASURE = words.READING + words.WEAR
_EXPLAINED = (
    LIMITS + words.COVARIATE + words.NOMINAL + words.DERIVED + words.STATISTIC + words.PREVIOUS
) + ("last", "loss", "lost", "change", "difference", "error", "uncertainty", "offset", "id")
_EXPLAINED += (*words.ALARM, *words.LOW, *words.HIGH, *words.TARGET, *words.AGE, "action", "next")
_EXPLAINED += ("predicted", "projected", "forecast", "expected", "estimated", "ca", "margin")
_EXPLAINED += (*words.LOST, "flag", "excess", "available", "spare", "over")
_EXPLAINED += ("coating", "paint", "insulation", "lining", "cladding", "smoothed", "fit", "true")
_OF_READINGS = words.READING + words.WALL + ("latest", "retest", "recheck", "repeat", "ut", "复测")


def candidates(
    table: Table, times: FloatArray, taken: Collection[str | None], every: bool
) -> list[str]:
    """The columns that could hold readings. With `every`, the user says that all of them do."""
    found = value_columns(table, taken)
    if best_matches(found, _MEASURE) and not every:
        return found
    if repeats_in_time(times):
        found = [c for c in found if len(found) == 1 or not _labels_rows(table, c, times)] or found
        if 3 * len(pd.unique(times)) < 2 * len(times):
            return found
    # With a row for each time, a column headed "Tank" or "Coupon" may hold that asset's readings.
    things = words.ASSET + words.GROUP + ("gauge", "instrument")
    return [
        column
        for column, kind in table.kinds.items()
        if column in found
        or (
            (kind == "numbers" and column not in taken and words.is_only(column, things))
            and _is_measured(table.frame[column], every and column.casefold() != "id")
        )
    ]


def chosen_values(
    table: Table, likely: list[str], naming: Naming | None, taken: Collection[str | None]
) -> list[str]:
    """The column of readings, or several if they are points. Any doubt is a question."""
    likely = [column for column in likely if naming is None or column not in naming.columns]
    if len(likely) > 1:
        likely = [column for column in likely if not _is_aside(table, column)] or likely
    codes = naming.codes if naming else np.zeros(len(table.rows), np.int64)
    least = [c for c in quantities(table, [*likely, *taken]) if words.holds(c, words.LOWER_LIMIT)]
    least = [column for column in least if is_least_reading(table, column, codes)]
    points = spreads.point_columns(table, likely)
    # Beside a column of readings, a constant "North" and "East" are coordinates.
    if points and (
        not best_matches(likely, _MEASURE)
        or any(share_varying(table, c, codes) for c in points)
        or best_matches(points, _MEASURE)
    ):
        return points + _beyond(
            table, points, [c for c in likely + least if c not in points], codes
        )
    likely = likely + least
    if any(words.holds(column, words.LOWER_LIMIT) for column in table.kinds):
        # A wall falls to its required thickness, and a "Loss" beside it is worked out from it.
        left = [column for column in likely if not words.holds(column, words.LOST)]
        likely = left if best_matches(left, words.WALL) else likely
    found = best_matches(likely, _MEASURE, ("mm", "mils", "inches")) or likely
    if len({spreads.without_repeat_mark(column) for column in found}) > 1:
        found = [column for column in found if share_varying(table, column, codes) > 0] or found
    if len(found) == 1:
        found += [c for c in likely if c != found[0] and _is_rival(table, c, found[0], codes)]
    each = "a point" if naming else "an asset"
    remedy = f', or give `value="all"` if each column is {each}' if found else ""
    return [one_or_ask(table, found, "value", remedy)]


def _labels_rows(table: Table, column: str, times: FloatArray) -> bool:
    """Whether a few recurring numbers tell simultaneous rows apart, as a rig's number does."""
    cells = table.frame[column]
    if (
        words.holds(column, _MEASURE)
        or 2 * cells.iloc[:10_000].nunique() > cells.iloc[:10_000].count()
    ):
        return False
    return not repeats_in_time(times, table.labels(column)[0])


def _is_measured(cells: pd.Series, said: bool) -> bool:
    """Whether numbers look like measurements, and not like names or a count of the rows."""
    numbers = pd.to_numeric(cells, errors="coerce").dropna().to_numpy(float)
    if (numbers % 1).any():
        return True
    return not (np.diff(numbers) == 1).all() and (said or 2 * len(set(numbers)) > len(numbers))


def _is_aside(table: Table, column: str) -> bool:
    """Whether a column holds positions, or earlier readings that have no date."""
    if words.holds(column, words.PREVIOUS):
        return True
    return names_points(table, column) and not is_side(spreads.point_label(column))


def _beyond(table: Table, points: list[str], others: list[str], codes: IntArray) -> list[str]:
    """Columns of readings beside the points that are no summary of them, and so are points too."""
    cells = np.array([table.numbers(column, "value") for column in points])
    least, greatest = np.fmin.reduce(cells), np.fmax.reduce(cells)
    slack = 0.005 * np.abs(greatest)  # A summary may be rounded.
    found = []
    for column in others:
        own = pd.to_numeric(table.frame[column], errors="coerce").to_numpy(float)
        inside = (own >= least - slack) & (own <= greatest + slack)
        if inside[np.isfinite(own)].all() or not spreads.are_alike(table, [column, *points]):
            continue
        headed = words.holds(column, words.READING + words.WALL + ("min", "lowest"))
        if headed or (
            looks_like_readings(table, column, own, least, codes)
            and _is_between(table, column, points)
        ):
            found.append(column)
    return [c for c in found if not words.holds(c, ("min",)) or words.holds(c, words.MEASURED)]


def _is_between(table: Table, column: str, points: list[str]) -> bool:
    """Whether a column adjoins the points, and is headed with a unit only as they are."""
    order = list(table.kinds)
    beside = min(abs(order.index(column) - order.index(point)) for point in points) <= 2
    return beside and table.units.get(column) == table.units.get(points[0])


def looks_like_readings(
    table: Table, column: str, own: FloatArray, readings: FloatArray, codes: IntArray
) -> bool:
    """Whether a column keeps close to the readings beside it, for no reason that its header gives.

    One that stays the same from one of an asset's rows to the next is a design figure instead.
    """
    filled = np.isfinite(own) & (codes >= 0)
    if words.holds(column, _EXPLAINED) or not filled.any():
        return False
    if np.bincount(codes[filled]).max() > 1 and not share_varying(table, column, codes):
        return False
    if is_headed_as_readings(column):
        return True
    shares = pd.Series(own / np.where(readings == 0, np.nan, readings)).dropna()
    measured = column in table.units or (own[filled] % 1).any()
    return bool(measured and (shares.empty or shares.between(0.7, 1.4).mean() >= 0.5))


def is_headed_as_readings(column: str, also: words.Words = ()) -> bool:
    """Whether a header says nothing but "Reading", "2023 retest" or the like."""
    return words.is_only(re.sub(r"\d", "", split_unit(column)[0]), _OF_READINGS + also)


def _is_rival(table: Table, column: str, value: str, codes: IntArray) -> bool:
    """Whether another column is headed as readings too, and looks just like them."""
    return (
        table.units.get(column, "") == table.units.get(value)
        and words.holds(column, _OF_READINGS)
        and not words.holds(column, _EXPLAINED)
        and spreads.are_alike(table, [column, value])
        and share_varying(table, column, codes) > 0
    )
