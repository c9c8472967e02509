"""Which columns name the assets, when the user has not said."""

from collections.abc import Collection

import numpy as np
import pandas as pd

from wearcast.core.arrays import FloatArray, IntArray
from wearcast.tables import words
from wearcast.tables.schema.columns import one_or_ask
from wearcast.tables.schema.roles import names_points, share_varying
from wearcast.tables.table import Table
from wearcast.tables.unit_labels import is_measure

_LOCATION = ("cml", "tml", "location", "loc", "tag", "asset", "测点", "messstelle")


def repeats_in_time(times: FloatArray, codes: IntArray | None = None) -> bool:
    """Whether two rows share a time, and with `codes` a label too."""
    if codes is None and len(pd.unique(head := times[:1000][np.isfinite(times[:1000])])) < len(
        head
    ):
        return True
    moments = pd.factorize(times)[0]
    known = (moments >= 0) if codes is None else (moments >= 0) & (codes >= 0)
    keys = moments if codes is None else moments * (codes.max() + 1) + codes
    return len(pd.unique(keys[known])) < known.sum()


def unit_column(table: Table) -> str | None:
    """A column that gives each reading's unit, where "Unit" does not mean a piece of plant."""
    for column, kind in table.kinds.items():
        headed = kind == "text" and words.holds(column, ("unit", "units", "uom", "单位"))
        if headed and all(is_measure(str(name)) for name in table.labels(column)[1]):
            return column
    return None


def headed_as_names(table: Table, times: FloatArray, besides: Collection[str | None]) -> list[str]:
    """Columns headed like names, less those that merely number the rows or name points."""
    together = repeats_in_time(times)
    found = [
        column
        for column, kind in table.kinds.items()
        if column not in besides and column not in table.units and column != unit_column(table)
        if (kind == "text" and words.holds(column, words.ASSET))
        or (kind == "numbers" and _numbers_assets(table, column))
        if not words.holds(column, words.REMARK + words.DESCRIPTION + words.READING)
    ]
    if len(found) > 1:
        found = [column for column in found if not _is_point(table, column, found)] or found
    if together and len(found) == 1:
        return found
    repeating = [column for column in found if _repeats(table.labels(column)[0])]
    if repeating or together:
        return repeating or found
    return [column for column in found if not words.is_only(column, ("id", "point", "serial"))]


def _numbers_assets(table: Table, column: str) -> bool:
    """Whether numbers under a header such as "CML" or "Coupon" are names, as 101 and 1.1 can be."""
    if not words.is_only(column, words.ASSET):
        return False
    cells = table.frame[column]
    if cells.dtype.kind != "f" or (cells.dropna() % 1 == 0).all():
        return True
    return words.is_only(column, words.IDENTIFIER) or 2 * cells.nunique() <= cells.count()


def _is_point(table: Table, column: str, identifiers: list[str]) -> bool:
    """Whether a column names the points of a location: Top and Bottom, or each CML's "Point" 1."""
    if names_points(table, column):
        return True
    locations = [c for c in identifiers if c != column and words.holds(c, _LOCATION)]
    if not locations or not words.holds(column, ("point", "punto", "messpunkt")):
        return False
    codes, names = table.labels(column)
    if len(names) < 2 or (codes < 0).any() or words.holds(locations[0], ("cml", "tml")):
        return True
    return share_varying(table, locations[0], codes) > 0


def innermost(table: Table, identifiers: list[str]) -> str:
    """The column with the most names, unless those are lines that may hold several CMLs."""
    if len(identifiers) == 1:
        return identifiers[0]
    fine = [column for column in identifiers if words.holds(column, words.IDENTIFIER)]
    most = max(identifiers, key=lambda column: (len(table.labels(column)[1]), column in fine))
    inner = [c for c in fine if most not in fine and words.holds(c, ("cml", "tml", "point"))]
    shares = {column: share_varying(table, column, table.labels(most)[0]) for column in inner}
    return next((c for c in inner if shares[c] > (0.5 if words.holds(c, ("point",)) else 0)), most)


def found_by_content(
    table: Table, times: FloatArray, besides: Collection[str | None]
) -> str | None:
    """A column of text whose labels recur."""
    other = words.REMARK + words.READING + words.WALL + words.DATE + words.REPLICATE
    texts = [
        column
        for column, kind in table.kinds.items()
        if kind == "text" and column not in besides and not words.holds(column, other)
        if column != unit_column(table)
    ]
    texts = [column for column in texts if not names_points(table, column)] or texts
    labels = {column: table.labels(column)[0] for column in texts}
    found = [c for c in texts if _repeats(labels[c]) and labels[c].max() > 0]
    if texts and repeats_in_time(times):
        found = found or [c for c in texts if labels[c].max() > 0]
        found = [c for c in found if not repeats_in_time(times, labels[c])] or found
    if not found:
        return None
    finest = max(found, key=lambda column: labels[column].max())
    rivals = [c for c in found if c == finest or share_varying(table, c, labels[finest]) > 0]
    return one_or_ask(table, rivals, "asset", ', or give `asset="none"` for a single one')


def _repeats(codes: IntArray) -> bool:
    return bool((codes >= 0).sum() > codes.max() + 1 or ((codes < 0).any() and codes.max() > 0))
