"""Which asset each row belongs to."""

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
from wearcast.tables.schema.codes import block_heads, extremes, pair_codes, share_overlapping
from wearcast.tables.schema.readings.identifiers import (
    found_by_content,
    headed_as_names,
    innermost,
    repeats_in_time,
)
from wearcast.tables.schema.roles import share_varying
from wearcast.tables.table import Table

_SEPARATORS = re.compile(r"[\s_-]")
_DITTO = frozenset(('"', "''", "〃", "”", "ditto", "Ditto", "do.", "dto.", "idem", "同上"))


@dataclass(frozen=True, eq=False)
class Naming:
    """Each row's asset as an index into `names`, or -1. A name is made of `columns`' cells.

    Once locations are split into points, `points` has each asset's
    point, `location_codes` has its index
    into `locations`, and `point_columns` are the columns that told the points apart.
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
    others: list[str] = []
    if not given:
        others = headed_as_names(table, times, [*besides, group]) or headed_as_names(
            table, times, besides
        )
        found = innermost(table, others) if others else found_by_content(table, times, besides)
        if found is None:
            return None
        given = [found]
    naming, *inner = (_by_column(table, column) for column in given)
    for part in inner:
        codes, outer, own = pair_codes(naming.codes, part.codes)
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
        codes, outer, own = pair_codes(
            np.where((codes < 0) & (inner >= 0), len(names), codes), inner
        )
        first, second = [*names, None], [*labels, None]
        names = [joined(first[a], second[b]) for a, b in zip(outer, own, strict=True)]
    return codes, names


def with_points(
    naming: Naming, codes: IntArray, labels: Sequence[Hashable], column: str | None = None
) -> Naming:
    """Each asset split by `codes`, which index `labels`. A code of -1 is the asset's own series.

    Where no column names the assets, the labels alone do, and there are no locations.
    """
    split, outer, inner = pair_codes(naming.codes, codes)
    own = [labels[code] if code >= 0 else None for code in inner.tolist()]
    parents = [naming.names[code] for code in outer.tolist()]
    columns = () if column is None else (column,)
    if not naming.columns and len(naming.names) == 1:
        names = [naming.names[0] if point is None else point for point in own]
        return Naming(split, names, columns, naming.notes)
    if naming.location_codes is None:
        naming = replace(naming, locations=naming.names)
        location_codes, points = outer, own
    else:
        location_codes = naming.location_codes[outer]
        points = list(map(joined, (naming.points[code] for code in outer.tolist()), own))
    return replace(
        naming,
        codes=split,
        names=list(map(joined, parents, own)),
        location_codes=location_codes,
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
        location_codes=None if naming.location_codes is None else naming.location_codes[kept],
        points=[naming.points[at] for at in kept.tolist()] if naming.points else (),
    )


def joined(outer: Hashable | None, inner: Hashable | None) -> Hashable:
    """A name of two parts, or the one part that there is."""
    if outer is None or inner is None:
        return inner if outer is None else outer
    return f"{outer}{JOINT}{inner}"


def _by_column(table: Table, column: str) -> Naming:
    codes, names = table.labels(column, "asset")
    heads = block_heads(codes >= 0, codes)
    if dittos := [at for at, name in enumerate(names) if name in _DITTO]:
        own = ~np.isin(codes, dittos)
        codes = np.where(own, codes - np.searchsorted(dittos, codes), -1)
        names = [name for name in names if name not in _DITTO]
        heads = np.maximum.accumulate(np.where(own, np.arange(len(own)), 0))
    if heads is None:
        return Naming(codes, names, (column,))
    message = f"Rows with no {quoted(column)} were taken to belong to the one above."
    note = Note("assumed", message, row=int(table.rows[codes.argmin()]))
    return Naming(codes[heads], names, (column,), (note,))


def _one_spelling(naming: Naming, times: FloatArray) -> Naming:
    """p-101 and P 101 are P-101, unless both were measured at one time."""
    squeezed = _SEPARATORS.sub("", "\0".join(map(str, naming.names)).casefold()).split("\0")
    if len(set(squeezed)) == len(naming.names):
        return naming
    alike = defaultdict(list)
    for code, name in enumerate(naming.names):
        if isinstance(name, str):
            alike[name if name.isdigit() else name_key(name)].append(code)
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
    together = visits.drop_duplicates().duplicated(["asset", "time"]).any()
    # A lone row under another line is a slip. Two records that run side by side are two assets.
    records = visits[visits.duplicated(["asset", "place"], keep=False)]
    columns = (records[name].to_numpy() for name in ("asset", "place", "time"))
    if varying <= 0.5 and not together and not share_overlapping(*columns):
        return naming
    codes, own, outer = pair_codes(naming.codes, places)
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
