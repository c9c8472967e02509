"""Which columns name the assets, when the user has not said."""

from collections.abc import Collection

from wearcast.core.arrays import FloatArray, IntArray
from wearcast.tables import words
from wearcast.tables.schema.codes import repeats_in_time
from wearcast.tables.schema.columns import columns_of, one_or_ask
from wearcast.tables.schema.roles import names_points, share_varying, unit_column
from wearcast.tables.table import Table

_CML = ("cml", "tml")  # A condition, or thickness, monitoring location.
_LOCATION = (*_CML, "location", "loc", "tag", "asset", "测点", "messstelle")


def identifiers_by_header(
    table: Table, times: FloatArray, besides: Collection[str | None]
) -> list[str]:
    """The columns that are headed like names, less those that number the rows or name points."""
    free = columns_of(
        table, "text", "numbers", besides={*besides, *table.units, unit_column(table)}
    )
    free = words.lacking(free, words.REMARK + words.DESCRIPTION + words.READING)
    found = [column for column in free if _is_headed_as_names(table, column)]
    if len(found) > 1:
        found = [column for column in found if not _is_point(table, column, found)] or found
    times_repeat = repeats_in_time(times)
    if times_repeat and len(found) == 1:
        return found
    recurring = [column for column in found if _labels_recur(table.labels(column)[0])]
    if recurring or times_repeat:
        return recurring or found
    return [column for column in found if not words.is_only(column, ("id", "point", "serial"))]


def identifier_by_content(
    table: Table, times: FloatArray, besides: Collection[str | None]
) -> str | None:
    """The column of text whose labels recur, and tell apart the rows that share a time."""
    other_roles = words.REMARK + words.READING + words.WALL + words.DATE + words.REPLICATE
    texts = columns_of(table, "text", besides=[*besides, unit_column(table)])
    texts = words.lacking(texts, other_roles)
    texts = [column for column in texts if not names_points(table, column)] or texts
    codes = {column: table.labels(column)[0] for column in texts}
    varied = [column for column in texts if codes[column].max() > 0]
    found = [column for column in varied if _labels_recur(codes[column])]
    if varied and repeats_in_time(times):
        found = found or varied
        found = [column for column in found if not repeats_in_time(times, codes[column])] or found
    if not found:
        return None
    finest = max(found, key=lambda column: codes[column].max())
    rivals = [c for c in found if c == finest or share_varying(table, c, codes[finest]) > 0]
    return one_or_ask(table, rivals, "asset", ', or give `asset="none"` for a single one')


def innermost(table: Table, identifiers: list[str]) -> str:
    """The column with the most names, unless those are lines that each hold several CMLs."""
    if len(identifiers) == 1:
        return identifiers[0]
    specific = words.holding(identifiers, words.IDENTIFIER)
    most = max(identifiers, key=lambda column: (len(table.labels(column)[1]), column in specific))
    if most not in specific:
        for column in words.holding(specific, (*_CML, "point")):
            needed = 0.5 if words.holds(column, ("point",)) else 0
            if share_varying(table, column, table.labels(most)[0]) > needed:
                return column
    return most


def _is_headed_as_names(table: Table, column: str) -> bool:
    """Numbers need a header such as "CML" or "Coupon" alone, and must not look like readings."""
    if table.kinds[column] == "text":
        return words.holds(column, words.ASSET)
    if not words.is_only(column, words.ASSET):
        return False
    cells = table.frame[column]
    whole_numbers = cells.dtype.kind != "f" or (cells.dropna() % 1 == 0).all()
    if whole_numbers or words.is_only(column, words.IDENTIFIER):
        return True
    return 2 * cells.nunique() <= cells.count()


def _is_point(table: Table, column: str, identifiers: list[str]) -> bool:
    """Whether a column names the points of a location: Top and Bottom, or each CML's "Point" 1."""
    if names_points(table, column):
        return True
    locations = words.holding([c for c in identifiers if c != column], _LOCATION)
    if not locations or not words.holds(column, ("point", "punto", "messpunkt")):
        return False
    codes, names = table.labels(column)
    if len(names) < 2 or (codes < 0).any() or words.holds(locations[0], _CML):
        return True
    return share_varying(table, locations[0], codes) > 0


def _labels_recur(codes: IntArray) -> bool:
    """Whether a label is on several rows, or there are blanks that it may stand for too."""
    labels = codes.max() + 1
    return bool((codes >= 0).sum() > labels or ((codes < 0).any() and labels > 1))
