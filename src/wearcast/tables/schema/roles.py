"""Which role a column can play, to judge by its header and its cells."""

import re
from collections.abc import Collection

import numpy as np
import pandas as pd

from wearcast.core.arrays import FloatArray, IntArray
from wearcast.core.measures.units import quantity_of
from wearcast.core.source import FILE_STRIDE
from wearcast.tables import words
from wearcast.tables.cells.text import is_text
from wearcast.tables.schema.codes import extremes
from wearcast.tables.schema.columns import best_matches, columns_of, without_unit
from wearcast.tables.table import Table
from wearcast.tables.unit_labels import is_measure, time_unit

_ALARM_HEADER = words.ALARM + words.LOW + words.HIGH + words.WALL + ("level", "value", "setpoint")
_SURELY_A_LIMIT = (words.LIMIT + words.TOLERANCE) + words.phrases(
    "required, allowable, allowed, spec, requise, requerido, requerida"
)
# The timings of a valve or a breaker, such as its "Trip time", are readings.
_NOT_TIMES = (words.OTHER_DATE + words.DERIVED + words.WEAR) + words.phrases(
    "interval, per, trip time, stroke time, response time, closing time, opening time"
)
_ANGLE = re.compile(
    r"\d{1,3} ?(°|º|deg|degrees?|度)|\d\d?(:[0-5][05](:00)?| ?o.?clock| ?oc| ?点钟?)"
)


def time_columns(table: Table, besides: Collection[str | None] = ()) -> list[str]:
    """The columns that are likeliest to say when each row was measured."""
    free = columns_of(table, besides=besides)
    usable = [c for c in free if not words.holds(without_unit(c), _NOT_TIMES)]
    counts = [c for c in usable if table.kinds[c] in ("numbers", "durations")]
    if dates := words.lacking(columns_of(table, "dates", besides=besides), words.OTHER_DATE):
        rivals = [c for c in counts if words.is_only(c, words.TIME) and c not in table.units]
        return (best_matches(dates, words.WHEN) or dates) + rivals
    timed = [c for c, unit in table.units.items() if unit and time_unit(c, unit) in words.AGE]
    return (
        best_matches(counts, words.WHEN, words.AGE)
        or [c for c in counts if table.kinds[c] == "durations" or c in timed]
        or [c for c in usable if words.is_only(c, words.WHEN)]
        or [c for c in counts if words.plain(without_unit(c)) in ("t", "x")]
    )


def quantities(table: Table, besides: Collection[str | None] = ()) -> list[str]:
    """The columns of numbers that are not serial numbers, names or flags."""
    numbers = columns_of(table, "numbers", besides=besides)
    return [c for c in numbers if c in table.units or not _is_numbering(table, c)]


def value_columns(table: Table, besides: Collection[str | None] = ()) -> list[str]:
    """The columns that could hold readings: quantities, but not limits or design figures.

    A column headed as readings counts even if it is text, so that its bad cells get reported.
    """
    found = quantities(table, besides)
    found = words.lacking(found, words.INSTALLED) or found
    found = [c for c in found if not _is_limit_or_design(without_unit(c))] or found
    texts = columns_of(table, "text", "empty", besides=besides)
    return found + [c for c in texts if words.is_only(without_unit(c), words.READING + words.WALL)]


def unit_column(table: Table) -> str | None:
    """The column that gives each reading's unit, unless "Unit" means a piece of plant."""
    for column in words.holding(columns_of(table, "text"), ("unit", "units", "uom", "单位")):
        if all(is_measure(str(label)) for label in table.labels(column)[1]):
            return column
    return None


def is_headed_point(column: str) -> bool:
    """Whether a header is "Point", which names assets unless another column does."""
    return words.plain(column) in ("point", "point no", "point id", "point number", "pt")


def is_wall_register(table: Table) -> bool:
    """Whether any header speaks of a wall or of its required thickness."""
    return bool(words.holding(table.kinds, words.OF_A_WALL))


def is_side(label: object) -> bool:
    """Whether a label is a place around a pipe or vessel: Top, NE, 90° or 3 o'clock."""
    text = str(label).casefold().strip()
    return words.is_only(text, words.SIDE) or bool(_ANGLE.fullmatch(text))


def names_points(table: Table, column: str) -> bool:
    """Whether a column says where on a location each reading was taken, by header or by cells."""
    if words.holds(column, words.MEASURE + words.CONDITION + words.DATE):
        return False
    if words.holds(column, words.SPOT) and not any(map(str.isdigit, column)):
        return table.kinds[column] != "dates"
    # The first cells rule most columns out, before all their labels need be listed.
    first_cells = table.frame[column].iloc[:20].dropna()
    if table.kinds[column] != "text" or not all(map(is_side, first_cells)):
        return False
    labels = table.labels(column)[1]
    return len(labels) > 1 and all(map(is_side, labels))


def is_survey_extreme(table: Table, column: str, assets: IntArray) -> bool:
    """Whether a column headed "Minimum" or "Maximum" holds each survey's extreme, not a limit.

    It does if it changes within most assets in one file. "Tmin" is usually a limit that may be
    revised, so it must also differ on three rows in four, and have several rows to an asset.
    """
    statistic = words.holds(column, (*words.STATISTIC, "tmin", "最小", "最低"))
    if not statistic or words.holds(column, _SURELY_A_LIMIT):
        return False
    files = len(table.sources)
    by_file = np.where(assets < 0, -1, assets * files + table.rows // FILE_STRIDE % files)
    if share_varying(table, column, by_file) <= 0.5:
        return False
    if not words.holds(column, ("t min", "tmin")):
        return True
    cells = pd.DataFrame({"asset": assets, "cell": table.numbers(column)}).dropna()
    return len(cells.drop_duplicates()) > 0.75 * len(cells) > 2 * cells["asset"].nunique()


def share_varying(table: Table, column: str, assets: IntArray) -> float:
    """The share of assets within which a column changes. `assets` has each row's code."""
    if is_text(table.frame[column]) or table.kinds[column] != "numbers":
        codes = table.labels(column)[0]
        values = np.where(codes < 0, np.nan, codes)
    else:
        values = table.numbers(column)
    least, greatest = extremes(values, assets, int(assets.max()) + 1)
    return float((least < greatest).sum() / max(np.isfinite(least).sum(), 1))


def numbers_or_nan(table: Table, column: str) -> FloatArray:
    """A column as floats, with NaN for a bad cell, since a column on trial must not raise."""
    return pd.to_numeric(table.frame[column], errors="coerce").to_numpy(float, na_value=np.nan)


def same_quantity(unit: str, other: str) -> bool:
    """Whether two units are written alike, or are known to measure the same quantity."""
    return unit == other or quantity_of(unit) == (quantity_of(other) or "")


def _is_limit_or_design(name: str) -> bool:
    """The header "Minimum thickness" is a limit, but "Minimum measured thickness" is a reading."""
    if words.holds(name, words.MEASURED) and words.holds(name, words.LOWER_LIMIT):
        return False
    alarm = words.holds(name, words.ALARM) and words.is_only(name, _ALARM_HEADER)
    headed = words.holds(name, words.ANY_LIMIT + words.NOMINAL + words.DERIVED)
    return headed or alarm or "±" in name


def _is_numbering(table: Table, column: str) -> bool:
    """Whether a header shows that its numbers count rows, name things or are flags."""
    parts = words.plain(column).split()
    if not parts or parts[0] == "unnamed" or parts[-1] in (*words.NUMBERING, "id"):
        return True
    bare_index = parts == ["column", "a"] and len(table.kinds) > 2
    return bare_index or words.is_only(column, words.ASSET + words.GROUP + words.REMARK)
