"""Which asset each row belongs to."""

from collections import defaultdict
from collections.abc import Collection, Hashable, Iterable, Sequence
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from wearcast.core.arrays import BoolArray, FloatArray, IntArray
from wearcast.core.notes import Note
from wearcast.core.register import JOINT, name_key
from wearcast.tables import words
from wearcast.tables.questions import listed, quoted
from wearcast.tables.schema.roles import extremes, names_points, share_varying, the_one
from wearcast.tables.table import Table
from wearcast.tables.units import is_measure

_LOCATION = ("cml", "tml", "location", "loc", "tag", "asset", "测点", "messstelle")


@dataclass(frozen=True, eq=False)
class Naming:
    """Each row's asset as an index into `names`, or -1. A name is made of `columns`' cells.

    Once locations are split into points, `points` has each asset's point, `homes` has its index
    into `locations`, and `point_columns` are the columns that told the points apart.
    """

    codes: IntArray
    names: list[Hashable]
    columns: tuple[str, ...] = ()
    notes: tuple[Note, ...] = ()
    locations: Sequence[Hashable] = ()
    homes: IntArray | None = None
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
    others: list[str] = []
    if not given:
        others = _identifiers(table, times, [*besides, group]) or _identifiers(
            table, times, besides
        )
        found = _innermost(table, others) if others else _by_content(table, times, besides)
        if found is None:
            return None
        given = [found]
    naming, *inner = (_by_column(table, column) for column in given)
    for part in inner:
        codes, outer, own = combined(naming.codes, part.codes)
        names = [
            joined(naming.names[a], part.names[b] if b >= 0 else None)
            for a, b in zip(outer.tolist(), own.tolist(), strict=True)
        ]
        naming = Naming(codes, names, naming.columns + part.columns, naming.notes + part.notes)
    naming = _one_spelling(naming, times)
    for parent in [*others, group]:
        if parent is not None and parent not in naming.columns:
            naming = _within(table, naming, parent, times)
    return naming


def labels_by_block(table: Table, column: str) -> tuple[IntArray, list[Hashable]]:
    """A column's names. One that is written once, above blanks, heads a block of rows."""
    naming = _by_column(table, column)
    return naming.codes, naming.names


def point_labels(table: Table, column: str) -> tuple[IntArray, list[Hashable]]:
    """A column's labels, with "top" the same as "Top", and clock positions written as "3:00"."""
    codes, labels = table.labels(column)
    if table.kinds[column] == "durations":
        minutes = np.round(extremes(1440 * table.times(column)[0], codes, len(labels))[0])
        labels = [f"{whole // 60:.0f}:{whole % 60:02.0f}" for whole in minutes]
    merged, usual = pd.factorize(np.array(usual_spellings(labels), object))
    return np.append(merged, -1)[codes], usual.tolist()


def point_key(label: object) -> str:
    """What the spellings of one point share: "BTM" is "Bottom", and "N" is "North"."""
    key = name_key(label)
    return words.SHORT_SIDES.get(key, key)


def usual_spellings(labels: Iterable[Hashable]) -> list[Hashable]:
    """Each label as the first one with the same `point_key` is spelt."""
    first: dict[str, Hashable] = {}
    return [first.setdefault(point_key(label), label) for label in labels]


def names_in(table: Table, columns: Sequence[str]) -> tuple[IntArray, list[Hashable]]:
    """The names that some columns spell together, and which each row has (-1 if all are blank)."""
    codes, names = table.labels(columns[0])
    for column in columns[1:]:
        inner, labels = table.labels(column)
        codes, outer, own = combined(np.where((codes < 0) & (inner >= 0), len(names), codes), inner)
        first, second = [*names, None], [*labels, None]
        names = [joined(first[a], second[b]) for a, b in zip(outer, own, strict=True)]
    return codes, names


def combined(outer: IntArray, inner: IntArray) -> tuple[IntArray, IntArray, IntArray]:
    """A code for each pair of codes that occurs, and the two parts of each new code.

    A row whose `outer` code is -1 stays so. An `inner` code of -1 counts like any other.
    """
    width = int(inner.max(initial=0)) + 2
    pairs = np.where(outer >= 0, outer.astype(float) * width + inner + 1, np.nan)
    codes, found = pd.factorize(pairs, sort=True)
    first, second = np.divmod(found.astype(np.int64), width)
    return codes, first, second - 1


def with_points(
    naming: Naming, codes: IntArray, labels: Sequence[Hashable], column: str | None = None
) -> Naming:
    """Each asset split by `codes`, which index `labels`. A code of -1 is the asset's own series.

    Where no column names the assets, the labels alone do, and there are no locations.
    """
    split, outer, inner = combined(naming.codes, codes)
    own = [labels[code] if code >= 0 else None for code in inner.tolist()]
    parents = [naming.names[code] for code in outer.tolist()]
    columns = () if column is None else (column,)
    if not naming.columns and len(naming.names) == 1:
        names = [naming.names[0] if point is None else point for point in own]
        return Naming(split, names, columns, naming.notes)
    if naming.homes is None:
        naming = replace(naming, locations=naming.names)
        homes, points = outer, own
    else:
        homes = naming.homes[outer]
        points = list(map(joined, (naming.points[code] for code in outer.tolist()), own))
    return replace(
        naming,
        codes=split,
        names=list(map(joined, parents, own)),
        homes=homes,
        points=points,
        point_columns=naming.point_columns + columns,
    )


def without_namesakes(naming: Naming) -> Naming:
    """Assets whose names come out equal as one, since results are kept by name.

    That happens where some rows give the point in one column, and others in another.
    """
    if len(set(naming.names)) == len(naming.names):
        return naming
    merged, names = pd.factorize(np.array(naming.names, object))
    kept = np.zeros(len(names), np.int64)
    kept[merged] = np.arange(len(merged))
    return replace(
        naming,
        codes=np.append(merged, -1)[naming.codes],
        names=names.tolist(),
        homes=None if naming.homes is None else naming.homes[kept],
        points=[naming.points[at] for at in kept.tolist()] if naming.points else (),
    )


def joined(outer: Hashable | None, inner: Hashable | None) -> Hashable:
    """A name of two parts, or the one part that there is."""
    if outer is None or inner is None:
        return inner if outer is None else outer
    return f"{outer}{JOINT}{inner}"


def block_heads(filled: BoolArray, cells: np.ndarray) -> IntArray | None:
    """The row that heads each row's block, if a column is written once above blank cells."""
    repeated = (filled[1:] & filled[:-1] & (cells[1:] == cells[:-1])).any()
    if not filled[0] or repeated or 3 * (~filled).sum() < len(filled):
        return None
    return np.maximum.accumulate(np.where(filled, np.arange(len(filled)), 0))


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


def _identifiers(table: Table, times: FloatArray, besides: Collection[str | None]) -> list[str]:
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


def _innermost(table: Table, identifiers: list[str]) -> str:
    """The column with the most names, unless those are lines that each hold several CMLs."""
    if len(identifiers) == 1:
        return identifiers[0]
    fine = [column for column in identifiers if words.holds(column, words.IDENTIFIER)]
    most = max(identifiers, key=lambda column: (len(table.labels(column)[1]), column in fine))
    inner = [c for c in fine if most not in fine and words.holds(c, ("cml", "tml", "point"))]
    return next((c for c in inner if share_varying(table, c, table.labels(most)[0]) > 0.5), most)


def _by_content(table: Table, times: FloatArray, besides: Collection[str | None]) -> str | None:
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
    return the_one(table, rivals, "asset", ', or give `asset="none"` for a single one')


def _repeats(codes: IntArray) -> bool:
    return bool((codes >= 0).sum() > codes.max() + 1 or ((codes < 0).any() and codes.max() > 0))


def _by_column(table: Table, column: str) -> Naming:
    codes, names = table.labels(column, "asset")
    if (heads := block_heads(codes >= 0, codes)) is None:
        return Naming(codes, names, (column,))
    message = f"Rows with no {quoted(column)} were taken to belong to the one above."
    note = Note("assumed", message, row=int(table.rows[codes.argmin()]))
    return Naming(codes[heads], names, (column,), (note,))


def _one_spelling(naming: Naming, times: FloatArray) -> Naming:
    """p-101 is P-101, unless both were measured at one time."""
    if len({str(name).casefold() for name in naming.names}) == len(naming.names):
        return naming
    alike = defaultdict(list)
    for code, name in enumerate(naming.names):
        if isinstance(name, str):
            alike[name.casefold()].append(code)
    clashes = [codes for codes in alike.values() if len(codes) > 1]
    if not clashes:
        return naming
    rows = pd.Series(naming.codes).groupby(naming.codes).indices
    target, notes = np.arange(len(naming.names)), list(naming.notes)
    for codes in clashes:
        own = np.concatenate([np.unique(times[rows[code]]) for code in codes])
        usual = max(codes, key=lambda code: len(rows[code]))
        same = not repeats_in_time(own)
        target[codes] = usual if same else codes
        outcome = "one asset" if same else "different assets, since they share a time"
        message = f"{listed(naming.names[code] for code in codes)} were taken as {outcome}."
        notes.append(Note("assumed", message, naming.names[usual]))
    kept, target = np.unique(target, return_inverse=True)
    names = [naming.names[code] for code in kept]
    return Naming(np.append(target, -1)[naming.codes], names, naming.columns, tuple(notes))


def _within(table: Table, naming: Naming, parent: str, times: FloatArray) -> Naming:
    """Where every line has its own "CML 1", the line becomes part of the name."""
    places, labels = table.labels(parent)
    if len(labels) < 2 or not (varying := share_varying(table, parent, naming.codes)):
        return naming
    known = (naming.codes >= 0) & (places >= 0)
    visits = pd.DataFrame({"asset": naming.codes, "time": times, "place": places})[known].dropna()
    if varying <= 0.5 and not visits.drop_duplicates().duplicated(["asset", "time"]).any():
        return naming
    codes, own, outer = combined(naming.codes, places)
    order = np.lexsort((own, outer))
    codes = np.append(np.argsort(order), -1)[codes]
    names = [
        joined(labels[outer[at]] if outer[at] >= 0 else None, naming.names[own[at]]) for at in order
    ]
    message = (
        f"The same {quoted(naming.columns[-1])} occurs under more than one {quoted(parent)}, "
        f"so assets are named by both, as in {quoted(names[-1])}."
    )
    return Naming(
        codes, names, (parent, *naming.columns), (*naming.notes, Note("assumed", message))
    )
