"""Finding the column that plays a role, by its name and its content."""

import re
from collections.abc import Collection

import numpy as np
import pandas as pd

from wearcast.core.arrays import IntArray
from wearcast.core.source import FILE_STRIDE
from wearcast.tables import words
from wearcast.tables.cells.text import is_text
from wearcast.tables.schema.codes import extremes
from wearcast.tables.schema.columns import best_matches
from wearcast.tables.table import Table
from wearcast.tables.unit_labels import split_unit, time_unit

LIMITS = words.LOWER_LIMIT + words.UPPER_LIMIT + words.LIMIT + words.TOLERANCE
_NOT_READINGS = LIMITS + words.NOMINAL + words.DERIVED
_OF_AN_ALARM = words.ALARM + words.LOW + words.HIGH + words.WALL + ("level", "value", "setpoint")
_ANGLE = re.compile(
    r"\d{1,3} ?(°|º|deg|degrees?|度)|\d\d?(:[0-5][05](:00)?| ?o.?clock| ?oc| ?点钟?)"
)
_NOT_TIMES = words.OTHER_DATE + words.DERIVED + words.WEAR + ("interval", "per")
# A valve's or a breaker's own timings are readings.
_NOT_TIMES += tuple(f"{word} time" for word in ("trip", "stroke", "response", "closing", "opening"))


def time_columns(table: Table, besides: Collection[str | None] = ()) -> list[str]:
    """The likeliest columns to say when each row was measured."""
    free = {c: kind for c, kind in table.kinds.items() if c not in besides}
    usable = [c for c in free if not words.holds(_label(c), _NOT_TIMES)]
    dates = [c for c in free if free[c] == "dates" and not words.holds(c, words.OTHER_DATE)]
    counts = [c for c in usable if free[c] in ("numbers", "durations")]
    if dates:
        rivals = [c for c in counts if words.is_only(c, words.TIME) and c not in table.units]
        return (best_matches(dates, words.DATE + words.TIME) or dates) + rivals
    return (
        best_matches(counts, words.DATE + words.TIME, words.AGE)
        or [c for c in counts if free[c] == "durations" or _counts_time(table, c)]
        or [c for c in usable if words.is_only(c, words.DATE + words.TIME)]
        or [c for c in counts if words.plain(_label(c)) in ("t", "x")]
    )


def quantities(table: Table, besides: Collection[str | None] = ()) -> list[str]:
    """The columns of numbers that are not serial numbers, names or flags."""
    return [
        column
        for column, kind in table.kinds.items()
        if kind == "numbers" and column not in besides and not _numbers_things(table, column)
    ]


def value_columns(table: Table, besides: Collection[str | None] = ()) -> list[str]:
    """The columns that could hold readings: quantities, but not limits or design figures."""
    found = quantities(table, besides)
    found = [c for c in found if not words.holds(c, words.INSTALLED)] or found
    found = [c for c in found if not _is_reference(_label(c))] or found
    spoilt = [c for c in table.kinds if c not in besides and table.kinds[c] in ("text", "empty")]
    return found + [c for c in spoilt if words.is_only(_label(c), words.READING + words.WALL)]


def is_headed_point(column: str) -> bool:
    """Whether a header is "Point", which names assets unless another column does."""
    return words.plain(column) in ("point", "point no", "point id", "point number", "pt")


def is_wall_register(table: Table) -> bool:
    """Whether a header speaks of a wall or of its required thickness."""
    return any(words.holds(column, words.OF_A_WALL) for column in table.kinds)


def is_side(label: object) -> bool:
    """Whether a label is a place around a pipe or vessel: Top, NE, 90° or 3 o'clock."""
    text = str(label).casefold().strip()
    return words.is_only(text, words.SIDE) or bool(_ANGLE.fullmatch(text))


def names_points(table: Table, column: str) -> bool:
    """Whether a column says where on a location each reading was taken, by header or by cells."""
    if words.holds(column, words.READING + words.WEAR + words.CONDITION + words.DATE):
        return False
    if words.holds(column, words.SPOT) and not any(map(str.isdigit, column)):
        return table.kinds[column] != "dates"
    head = table.frame[column].iloc[:20].dropna()
    if table.kinds[column] != "text" or not all(map(is_side, head)):
        return False
    labels = table.labels(column)[1]
    return len(labels) > 1 and all(map(is_side, labels))


def share_varying(table: Table, column: str, codes: IntArray) -> float:
    """The share of assets within which a column changes."""
    if is_text(table.frame[column]) or table.kinds[column] != "numbers":
        held = table.labels(column)[0]
        values = np.where(held < 0, np.nan, held)
    else:
        values = table.numbers(column)
    least, greatest = extremes(values, codes, int(codes.max()) + 1)
    return float((least < greatest).sum() / max(np.isfinite(least).sum(), 1))


def is_least_reading(table: Table, column: str, codes: IntArray) -> bool:
    """Whether a column headed "Minimum" or "Maximum" is a survey's extreme, and not a limit.

    It is if it changes within most assets. A limit may be revised too, but only now and then.
    """
    firm = (*words.LIMIT, "required", "allowable", "allowed", "spec", *words.TOLERANCE)
    firm += ("requise", "requerido", "requerida")
    if not words.holds(column, (*words.STATISTIC, "tmin", "最小", "最低")) or words.holds(
        column, firm
    ):
        return False
    by_file = np.where(
        codes < 0, -1, codes * len(table.sources) + table.rows // FILE_STRIDE % len(table.sources)
    )
    if share_varying(table, column, by_file) <= 0.5:
        return False
    if not words.holds(column, ("t min", "tmin")):
        return True
    cells = pd.DataFrame({"asset": codes, "cell": table.numbers(column)}).dropna()
    return len(cells.drop_duplicates()) > 0.75 * len(cells) > 2 * cells["asset"].nunique()


def _is_reference(label: str) -> bool:
    """The header "Minimum thickness" is a limit, but "Minimum measured thickness" is a reading."""
    least_found = words.holds(label, words.MEASURED) and words.holds(label, words.LOWER_LIMIT)
    alarm = words.holds(label, words.ALARM) and words.is_only(label, _OF_AN_ALARM)
    return (words.holds(label, _NOT_READINGS) or "±" in label or alarm) and not least_found


def _label(column: str) -> str:
    return split_unit(column)[0]


def _counts_time(table: Table, column: str) -> bool:
    unit = table.units.get(column, "")
    return time_unit(column, unit) in words.AGE if unit else False


def _numbers_things(table: Table, column: str) -> bool:
    if column in table.units:
        return False
    parts = words.plain(column).split()
    serial = bool(parts) and (parts[-1] in (*words.NUMBERING, "id") or parts[0] == "unnamed")
    unnamed = parts == ["column", "a"] and len(table.kinds) > 2
    return (
        serial
        or unnamed
        or not parts
        or words.is_only(column, words.ASSET + words.GROUP + words.REMARK)
    )
