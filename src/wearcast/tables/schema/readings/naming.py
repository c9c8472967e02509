"""Which columns name the assets, and which asset each row belongs to."""

import re
from collections import defaultdict
from collections.abc import Collection, Hashable, Iterable, Sequence
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from wearcast.core.arrays import FloatArray, IntArray
from wearcast.core.notes import Note
from wearcast.core.register import JOINT, name_key
from wearcast.tables import words
from wearcast.tables.questions import listed, quoted
from wearcast.tables.schema.codes import (
    block_heads,
    by_code,
    extremes,
    last_marked,
    pair_codes,
    repeats_in_time,
    share_overlapping,
)
from wearcast.tables.schema.columns import columns_of, one_or_ask
from wearcast.tables.schema.roles import names_points, share_varying, unit_column
from wearcast.tables.table import Table

_DITTO = frozenset(('"', "''", "〃", "”", "ditto", "Ditto", "do.", "dto.", "idem", "同上"))
_CML = ("cml", "tml")  # A condition, or thickness, monitoring location.
_LOCATION = (*_CML, "location", "loc", "tag", "asset", "测点", "messstelle")


@dataclass(frozen=True, eq=False)
class Naming:
    """`codes` has each row's asset as an index into `names`, which are made of `columns`' cells.

    Once locations are split into points, each asset has its point in `points`, and its index into
    `locations` in `location_codes`. `point_columns` are the columns that told the points apart.
    """

    codes: IntArray
    names: list[Hashable]
    columns: tuple[str, ...] = ()
    notes: tuple[Note, ...] = ()
    locations: Sequence[Hashable] = ()
    location_codes: IntArray | None = None
    points: Sequence[Hashable] = ()
    point_columns: tuple[str, ...] = ()

    @property
    def roles(self) -> dict[str, str]:
        """The asset column, those that it is "within" from the inside out, and those of points."""
        outer = ["asset", "within", *(f"within {n}" for n in range(2, len(self.columns)))]
        inner = ["point", *(f"point {n + 1}" for n in range(1, len(self.point_columns)))]
        roles = dict(zip(outer, reversed(self.columns), strict=False))
        return roles | dict(zip(inner, self.point_columns, strict=False))


def name_rows(
    table: Table,
    given: Sequence[str],
    group: str | None,
    times: FloatArray,
    besides: Collection[str | None],
) -> Naming | None:
    """The assets by the given columns or else the likeliest, or None if no column names them."""
    headed: list[str] = []
    if not given:
        headed = _identifiers_by_header(table, times, [*besides, group])
        headed = headed or _identifiers_by_header(table, times, besides)
        column = _innermost(table, headed) if headed else None
        found = column or _identifier_by_content(table, times, besides)
        if found is None:
            return None
        given = [found]
    naming, *parts = (_name_by_column(table, column) for column in given)
    for part in parts:
        codes, names = _joined_labels(naming.codes, naming.names, part.codes, part.names)
        naming = Naming(codes, names, naming.columns + part.columns, naming.notes + part.notes)
    naming = _merge_spellings(naming, times)
    for parent in [*headed, group]:
        if parent is not None and parent not in naming.columns:
            naming = _name_within(table, naming, parent, times)
    return naming


def labels_by_block(table: Table, column: str) -> tuple[IntArray, list[Hashable]]:
    """A column's names. One that is written once, above blanks, heads a block of rows."""
    naming = _name_by_column(table, column)
    return naming.codes, naming.names


def names_in(table: Table, columns: Sequence[str]) -> tuple[IntArray, list[Hashable]]:
    """The names that some columns spell together, and which each row has (-1 if all are blank)."""
    codes, names = table.labels(columns[0])
    for column in columns[1:]:
        inner, labels = table.labels(column)
        outer = np.where((codes < 0) & (inner >= 0), len(names), codes)
        codes, names = _joined_labels(outer, [*names, None], inner, labels)
    return codes, names


def point_labels(table: Table, column: str) -> tuple[IntArray, list[Hashable]]:
    """A column's labels, with "top" the same as "Top", and clock positions written as "3:00"."""
    codes, labels = table.labels(column)
    if table.kinds[column] == "durations":
        minutes = np.round(extremes(24 * 60 * table.times(column)[0], codes, len(labels))[0])
        labels = [f"{whole // 60:.0f}:{whole % 60:02.0f}" for whole in minutes]
    merged, usual = pd.factorize(np.array(usual_spellings(labels), object))
    return by_code(merged, codes, -1), usual.tolist()


def point_key(label: object) -> str:
    """What the spellings of one point share: "BTM" is "Bottom", and "N" is "North"."""
    key = name_key(label)
    return words.SHORT_SIDES.get(key, key)


def usual_spellings(labels: Iterable[Hashable]) -> list[Hashable]:
    """Each label as the first one with the same `point_key` is spelt."""
    first: dict[str, Hashable] = {}
    return [first.setdefault(point_key(label), label) for label in labels]


def with_points(
    naming: Naming, codes: IntArray, labels: Sequence[Hashable], column: str | None = None
) -> Naming:
    """Each asset split by `codes`, which index `labels`. A code of -1 is the asset's own series.

    Where no column names the assets, the labels alone do, and there are no locations.
    """
    split, parents, inner = pair_codes(naming.codes, codes)
    points = _pick(labels, inner)
    columns: tuple[str, ...] = () if column is None else (column,)
    if not naming.columns and len(naming.names) == 1:
        names = [naming.names[0] if point is None else point for point in points]
        return Naming(split, names, columns, naming.notes)
    names = list(map(_join, _pick(naming.names, parents), points))
    if naming.location_codes is None:
        naming = replace(naming, locations=naming.names, location_codes=parents)
    else:
        points = list(map(_join, _pick(naming.points, parents), points))
        naming = replace(naming, location_codes=naming.location_codes[parents])
    columns = naming.point_columns + columns
    return replace(naming, codes=split, names=names, points=points, point_columns=columns)


def merge_equal_names(naming: Naming) -> Naming:
    """Assets whose names come out equal are made one, since results are kept by name.

    That happens where some rows give the point in one column, and others in another.
    """
    if len(set(naming.names)) == len(naming.names):
        return naming
    merged, names = pd.factorize(np.array(naming.names, object))
    naming = replace(naming, codes=by_code(merged, naming.codes, -1), names=names.tolist())
    if naming.location_codes is None:
        return naming
    kept = np.zeros(len(names), np.int64)
    kept[merged] = np.arange(len(merged))
    points = _pick(naming.points, kept)
    return replace(naming, location_codes=naming.location_codes[kept], points=points)


def _name_by_column(table: Table, column: str) -> Naming:
    """A row with a ditto mark, or a blank one in a block, belongs to the asset above it."""
    codes, names = table.labels(column, "asset")
    heads = block_heads(codes >= 0, codes)
    if dittos := [code for code, name in enumerate(names) if name in _DITTO]:
        is_ditto = np.isin(codes, dittos)
        codes = np.where(is_ditto, -1, codes - np.searchsorted(dittos, codes))
        names = [name for name in names if name not in _DITTO]
        heads = last_marked(~is_ditto)
    if heads is None:
        return Naming(codes, names, (column,))
    message = f"Rows with no {quoted(column)} were taken to belong to the one above."
    note = Note("assumed", message, row=int(table.rows[codes.argmin()]))
    return Naming(codes[heads], names, (column,), (note,))


def _merge_spellings(naming: Naming, times: FloatArray) -> Naming:
    """Take p-101 and P 101 as P-101, the commonest spelling, unless two share a time."""
    # One substitution over all the names is far quicker than `name_key` on each of them.
    squeezed = re.sub(r"[\s_-]", "", "\0".join(map(str, naming.names)).casefold()).split("\0")
    if len(set(squeezed)) == len(naming.names):
        return naming
    spellings = defaultdict(list)
    for code, name in enumerate(naming.names):
        if isinstance(name, str):
            spellings[name if name.isdigit() else name_key(name)].append(code)
    rows = pd.Series(naming.codes).groupby(naming.codes).indices
    merged, notes = np.arange(len(naming.names)), list(naming.notes)
    for codes in (codes for codes in spellings.values() if len(codes) > 1):
        usual = max(codes, key=lambda code: len(rows[code]))
        if repeats_in_time(np.concatenate([np.unique(times[rows[code]]) for code in codes])):
            outcome = "different assets, since they share a time"
        else:
            merged[codes], outcome = usual, "one asset"
        message = f"{listed(naming.names[code] for code in codes)} were taken as {outcome}."
        notes.append(Note("assumed", message, naming.names[usual]))
    kept, merged = np.unique(merged, return_inverse=True)
    names = _pick(naming.names, kept)
    return Naming(by_code(merged, naming.codes, -1), names, naming.columns, tuple(notes))


def _name_within(table: Table, naming: Naming, parent: str, times: FloatArray) -> Naming:
    """Where every line has its own "CML 1", the line, in `parent`, becomes part of the name."""
    lines, labels = table.labels(parent)
    if len(labels) < 2 or not (varying := share_varying(table, parent, naming.codes)):
        return naming
    known = (naming.codes >= 0) & (lines >= 0)
    visits = pd.DataFrame({"asset": naming.codes, "line": lines, "time": times})[known].dropna()
    simultaneous = visits.drop_duplicates().duplicated(["asset", "time"]).any()
    # A lone row under another line is a slip. Two records that run side by side are two assets.
    records = visits[visits.duplicated(["asset", "line"], keep=False)]
    columns = (records[column].to_numpy() for column in records)
    if varying <= 0.5 and not simultaneous and not share_overlapping(*columns):
        return naming
    codes, inner, outer = pair_codes(naming.codes, lines)
    order = np.lexsort((inner, outer))
    names = list(map(_join, _pick(labels, outer[order]), _pick(naming.names, inner[order])))
    message = (
        f"The same {quoted(naming.columns[-1])} occurs under more than one {quoted(parent)}, "
        f"so assets are named by both, as in {quoted(names[-1])}."
    )
    notes = (*naming.notes, Note("assumed", message))
    return Naming(by_code(np.argsort(order), codes, -1), names, (parent, *naming.columns), notes)


def _joined_labels(
    outer: IntArray, names: Sequence[Hashable], inner: IntArray, labels: Sequence[Hashable]
) -> tuple[IntArray, list[Hashable]]:
    """A code for each row's pair of an outer name and an inner label, and the joined names."""
    codes, first, second = pair_codes(outer, inner)
    return codes, list(map(_join, _pick(names, first), _pick(labels, second)))


def _pick(labels: Sequence[Hashable], codes: IntArray) -> list[Hashable]:
    """The label of each code, or None for a blank."""
    return [labels[code] if code >= 0 else None for code in codes.tolist()]


def _join(outer: Hashable, inner: Hashable) -> Hashable:
    """A name of two parts, or the one part that there is."""
    if outer is None or inner is None:
        return inner if outer is None else outer
    return f"{outer}{JOINT}{inner}"


def _identifiers_by_header(
    table: Table, times: FloatArray, besides: Collection[str | None]
) -> list[str]:
    """The columns that are headed like names, less those that number the rows or name points."""
    taken = {*besides, *table.units, unit_column(table)}
    free = columns_of(table, "text", "numbers", besides=taken)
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


def _identifier_by_content(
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


def _innermost(table: Table, identifiers: list[str]) -> str:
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
