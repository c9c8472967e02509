"""Several tables as one: columns matched by meaning, constants carried over, repeats dropped."""

from collections.abc import Mapping, Sequence
from dataclasses import replace

import numpy as np
import pandas as pd

from wearcast.core.arrays import BoolArray, IntArray
from wearcast.core.errors import InputError
from wearcast.core.notes import Note
from wearcast.core.source import FILE_STRIDE, cited
from wearcast.tables import limits, words
from wearcast.tables.formats.titles import time_in_title
from wearcast.tables.joining.joined import JoinedTable
from wearcast.tables.joining.matching import matched_columns
from wearcast.tables.joining.parts import (
    Part,
    are_separate_assets,
    is_asset_list,
    prepared,
    with_column,
)
from wearcast.tables.joining.stacking import other_names, renumbered, stacked
from wearcast.tables.questions import counted, listed, quoted
from wearcast.tables.schema.roles import LIMITS, extremes
from wearcast.tables.table import Table

# Headers of what stays true of an asset, and of what is true of one reading only.
_LASTING = (
    words.ASSET + words.GROUP + words.INSTALLED + words.DESCRIPTION + words.NOMINAL
) + LIMITS
_LASTING += ("class", "material", "schedule", "sch", "nps", "dn", "od", "diameter", "stress")
_PASSING = words.EVENTS + words.PREVIOUS + words.MEASURED + ("replaced", "cleaned", "renewed")


def join(tables: Sequence[Table], name: str | None = None, sheets: bool = False) -> JoinedTable:
    """The tables' rows in order, under the first one's headers and in its units.

    `sheets` says that they are a workbook's, and so were not listed by the user as one record.
    """
    parts, notes = prepared(tables), []
    name = name or _name([table.source.name for table in tables])
    limits.check(name, "rows", sum(len(part.table.rows) for part in parts))
    if are_separate_assets(parts):
        parts = [_named_by_title(part) for part in parts]
        titles = listed(part.title for part in parts)
        notes.append(Note("assumed", f"Took each of {titles} as an asset."))
    headers, roles = matched_columns(parts)
    _check_dated(parts)
    played = {column: role for role, column in reversed(roles.items())}
    names = list(dict.fromkeys(column for own in headers for column in own))
    limits.check_shape(name, sum(len(part.table.rows) for part in parts), len(names))
    columns = {
        column: stacked(
            column,
            [(part, own.get(column)) for part, own in zip(parts, headers, strict=True)],
            played.get(column),
        )
        for column in names
    }
    for part, own in zip(parts, headers, strict=True):
        notes += renumbered([*part.table.notes, *_matches_note(own)], part)
    notes += [note for column in columns.values() for note in column.notes]
    numbered = list(enumerate((part.table for part in parts), 1))
    first = tables[0]
    table = JoinedTable(
        frame=pd.DataFrame({name: column.cells for name, column in columns.items()}, copy=False),
        rows=np.concatenate([number * FILE_STRIDE + own.rows for number, own in numbered]),
        kinds={name: column.kind for name, column in columns.items()},
        units={name: column.unit for name, column in columns.items() if column.unit},
        notes=tuple(notes),
        source=replace(first.source, name=name),
        form=replace(first.form, header_row=None),
        stated=first.stated,
        aliases=other_names(headers, parts),
        converted=frozenset(name for name, column in columns.items() if column.converted),
        skipped={
            n * FILE_STRIDE + row: why for n, own in numbered for row, why in own.skipped.items()
        },
        parts=tuple(tables),
        headers=tuple(headers),
        faults={name: column.fault for name, column in columns.items() if column.fault},
    )
    if "asset" in roles:
        table = _carried_over(table, parts, roles)
    table = _without_repeats(table, roles)
    if sheets and {"asset", "time"} <= roles.keys():
        _check_one_history(table, parts, roles)
    return replace(table, notes=tuple(cited(table.notes, table.sources)))


def _name(names: list[str]) -> str:
    return " and ".join(names) if len(names) == 2 else f"{names[0]} and {len(names) - 1} more"


def _named_by_title(part: Part) -> Part:
    table = with_column(part.table, "Asset", part.title, "text")
    return Part(table, part.layout, {**part.roles, "asset": "Asset"})


def _matches_note(headers: Mapping[str, str]) -> list[Note]:
    pairs = [f"{quoted(own)} as {quoted(name)}" for name, own in headers.items() if own != name]
    return [Note("assumed", f"Took {', '.join(pairs)}.")] if pairs else []


def _check_dated(parts: Sequence[Part]) -> None:
    """Readings with no time, or no asset, would be skipped, and might be the ones that matter."""
    timed, named = any(part.is_timed for part in parts), [p for p in parts if "asset" in p.roles]
    for part in parts:
        name = part.table.source.name
        if timed and not part.is_timed and not is_asset_list(part):
            raise InputError(
                f"{name} has no dates. Add a column of them, or put the date in its name, as in "
                '"2026-10-01".'
            )
        if named and "asset" not in part.roles and part.layout and part.layout.kind == "long":
            column = quoted(named[0].roles["asset"])
            if not part.table.matching(named[0].roles["asset"]):
                raise InputError(f"{name} does not name its assets. Add the column {column}.")


def _codes(table: JoinedTable, columns: Sequence[str]) -> IntArray:
    """A number for each row's cells in these columns, or -1 if the first is blank."""
    codes = table.frame.groupby(list(columns), sort=False, dropna=False).ngroup().to_numpy()
    return np.where(table.frame[columns[0]].isna(), -1, codes)


def _carried_over(
    table: JoinedTable, parts: Sequence[Part], roles: Mapping[str, str]
) -> JoinedTable:
    """The table with each asset's constants filled in for the parts that lack those columns.

    A part that only lists assets has then done its work, and its rows are dropped.
    """
    part_of = table.rows // FILE_STRIDE - 1
    listing = np.array([is_asset_list(part) for part in parts]) & any(p.is_timed for p in parts)
    asset, frame = roles["asset"], table.frame.copy(deep=False)
    outer = [c for role, c in roles.items() if role.startswith(("within", "group"))]
    # Names come first, since they then help to tell whose the other constants are.
    keys = [[asset], [asset, *outer], [asset, *outer, *filter(None, [roles.get("point")])]]
    keys = [key for at, key in enumerate(keys) if key not in keys[:at]]
    own = [roles.get(role) for role in ("asset", "time", "value", "point")]
    codes = [_codes(table, keys[0])]
    for column in [*outer, *(c for c in table.kinds if c not in outer and c not in own)]:
        if column not in outer and len(codes) < len(keys):
            codes += [_codes(replace(table, frame=frame), key) for key in keys[1:]]
        has = np.array([column in headers for headers in table.headers])
        if has.all() and not listing.any():
            continue
        cells = pd.factorize(frame[column])[0]
        donors = cells >= 0
        listed_only = listing[has].any()
        if words.holds(column, _PASSING) or not donors.any():
            continue
        if not (
            listed_only
            or words.holds(column, _LASTING)
            or _is_constant(table, roles, cells, codes[-1])
        ):
            continue
        source = np.arange(len(cells))
        wanting = ~has[part_of] | (~donors & listed_only)
        for key in codes:
            only = _only_row(cells, key)[key]
            source = np.where(wanting & (only >= 0), only, source)
            wanting &= only < 0
        frame[column] = frame[column].array.take(source)
        if column in outer and column in [
            part.roles.get(role)
            for part in parts
            for role in part.roles
            if role.startswith("within")
        ]:
            _check_unique(
                table,
                asset,
                column,
                wanting & np.isin(codes[0], codes[0][donors]) & (codes[0] >= 0),
            )
    table = replace(table, frame=frame)
    if not listing.any():
        return table
    gone, key = listing[part_of], _codes(table, keys[min(1, len(keys) - 1)] if outer else keys[0])
    unread = gone & ~np.isin(key, key[~gone])
    return _without(table, gone & ~unread, "describes an asset")


def _only_row(cells: IntArray, key: IntArray) -> IntArray:
    """For each key, a row that holds its one value; -1 for none or several, and for key -1."""
    count = int(key.max()) + 1
    least, greatest = extremes(np.where(cells < 0, np.nan, cells), key, count)
    rows = np.full(count + 1, -1)
    rows[key[cells >= 0]] = np.flatnonzero(cells >= 0)
    return np.where(np.append(least == greatest, False), rows, -1)


def _is_constant(
    table: JoinedTable, roles: Mapping[str, str], cells: IntArray, key: IntArray
) -> bool:
    """Whether a column is seen to stay the same for each asset, from one time to another."""
    if "time" not in roles:
        return False
    count, filled = int(key.max()) + 1, np.where(cells < 0, np.nan, cells)
    times = np.where(cells < 0, np.nan, pd.factorize(table.frame[roles["time"]])[0])
    changes, lasts = (np.less(*extremes(own, key, count)) for own in (filled, times))
    return bool(lasts.any() and not changes.any())


def _check_unique(table: JoinedTable, asset: str, parent: str, doubtful: BoolArray) -> None:
    if doubtful.any():
        at = int(doubtful.argmax())
        raise InputError(
            f"{table.place(asset, table.rows[at])}: {quoted(table.frame[asset].iloc[at])} occurs "
            f"under more than one {quoted(parent)}. Add that column to this file too."
        )


def _without_repeats(table: JoinedTable, roles: Mapping[str, str]) -> JoinedTable:
    """The table without the rows that say nothing but what a row of an earlier part said."""
    part_of, repeated = table.rows // FILE_STRIDE - 1, np.zeros(len(table.rows), bool)
    shared = np.ones(len(part_of), bool)
    if "time" in roles:  # Only rows whose time occurs in another part need to be compared.
        times = pd.factorize(table.frame[roles["time"]])[0]
        shared = np.append(
            np.less(*extremes(part_of.astype(float), times, times.max() + 1)), False
        )[times]
    at = np.flatnonzero(shared)
    for columns in {frozenset(headers) for headers in table.headers[1:]} if len(at) else ():
        hashes = pd.util.hash_pandas_object(table.frame.iloc[at][sorted(columns)], index=False)
        earliest = pd.Series(part_of[at]).groupby(hashes.to_numpy()).transform("min").to_numpy()
        alike = np.array([headers.keys() == columns for headers in table.headers])
        repeated[at] |= alike[part_of[at]] & (earliest < part_of[at])
    if not repeated.any():
        return table
    notes = [
        Note(
            "assumed",
            f"Counted once {counted(len(rows), 'row')} that an earlier file has too.",
            row=int(rows[0]),
        )
        for number in np.unique(part_of[repeated])
        for rows in [table.rows[repeated & (part_of == number)]]
    ]
    return _without(replace(table, notes=(*table.notes, *notes)), repeated, "given twice")


def _without(table: JoinedTable, gone: BoolArray, why: str) -> JoinedTable:
    rows = np.setdiff1d(table.rows[gone], table.rows[~gone]).tolist()
    return replace(
        table,
        frame=table.frame[~gone].reset_index(drop=True),
        rows=table.rows[~gone],
        skipped={**table.skipped, **dict.fromkeys(rows, why)},
    )


def _check_one_history(table: JoinedTable, parts: Sequence[Part], roles: Mapping[str, str]) -> None:
    """Sheets that give the same names different histories may be two units, or two versions."""
    if all(time_in_title(part.title) for part in parts[1:]) or roles["time"] in table.faults:
        return
    names = [
        c for role, c in roles.items() if role.startswith(("asset", "within", "group", "point"))
    ]
    rows = {
        "name": _codes(table, [roles["asset"], *(c for c in names if c != roles["asset"])]),
        "part": table.rows // FILE_STRIDE,
    }
    spans = (
        pd.Series(table.times(roles["time"])[0]).groupby(list(rows.values())).agg(["min", "max"])
    )
    spans = spans.dropna().sort_values("min")
    before = spans.groupby(level=0)["max"].shift().dropna()
    if len(before) and (spans["min"][before.index] <= before).mean() > 0.5:
        raise InputError(
            "They give the same assets other readings for the same period. "
            "Rename the assets if they differ."
        )
