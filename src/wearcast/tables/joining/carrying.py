"""Carrying an asset's constants over to the parts that lack those columns."""

from collections.abc import Mapping, Sequence
from dataclasses import replace

import numpy as np
import pandas as pd

from wearcast.core.arrays import BoolArray, IntArray
from wearcast.core.errors import InputError
from wearcast.tables import words
from wearcast.tables.joining.joined import JoinedTable
from wearcast.tables.joining.parts import Part
from wearcast.tables.questions import quoted
from wearcast.tables.schema.codes import extremes
from wearcast.tables.schema.roles import LIMITS

# Headers of what stays true of an asset, and of what is true of one reading only.
_LASTING = (
    *(*words.ASSET, *words.GROUP, *words.INSTALLED, *words.DESCRIPTION, *words.NOMINAL, *LIMITS),
    *("class", "material", "schedule", "sch", "nps", "dn", "od", "diameter", "stress"),
)
_SETS_A_LIMIT = (
    *LIMITS,
    *("size", "nps", "dn", "od", "diameter", "design pressure", "stress", "structural"),
    *("joint", "weld"),
)
_PASSING = (*words.EVENTS, *words.PREVIOUS, *words.MEASURED, "replaced", "cleaned", "renewed")


def carried_over(
    table: JoinedTable, parts: Sequence[Part], roles: Mapping[str, str]
) -> JoinedTable:
    """The table with the constants filled in, and without the rows that only describe an asset."""
    lists = np.array([part.is_asset_list for part in parts]) & any(p.is_timed for p in parts)
    outer = [column for role, column in roles.items() if role.startswith(("within", "group"))]
    needed = {
        own for part in parts for role, own in part.roles.items() if role.startswith("within")
    }
    # Circuits come first, since they then help to tell whose the other constants are.
    for column in outer:
        if (wanting := _wanting(table, column, lists)).any():
            key = table.keys([roles["asset"]])
            table, left = _filled(table, column, wanting, [key])
            if column in needed:
                _check_unique(table, roles["asset"], column, left & np.isin(key, key[~wanting]))
    own = [roles.get(role) for role in ("asset", "time", "value", "point")]
    wanted = {c: _wanting(table, c, lists) for c in table.kinds if c not in (*own, *outer)}
    wanted = {c: rows for c, rows in wanted.items() if rows.any() and not words.holds(c, _PASSING)}
    if not wanted and not lists.any():
        return table
    keys = [table.keys([roles["asset"], *outer])]
    if "point" in roles:
        keys.append(table.keys([roles["asset"], *outer, roles["point"]]))
    for column, wanting in wanted.items():
        lasting = lists[table.having(column)].any() or words.holds(column, _LASTING)
        if lasting or _is_constant(table, column, roles.get("time"), keys[-1]):
            table = _filled(table, column, wanting, keys)[0]
    describing = lists[table.part_of]
    return table.without(describing & np.isin(keys[0], keys[0][~describing]), "describes an asset")


def with_limits_of(
    table: JoinedTable, roles: Mapping[str, str], near: Mapping[str, list[str]]
) -> JoinedTable:
    """The table with the limits and pipe data of a known name given to a new name that is `near`
    it. The new one may be a slip, and without a limit its readings could never be past it.

    Of several known names, the one with the strictest limit is taken.
    """
    if not near:
        return table
    names, strictness = table.frame[roles["asset"]], {}
    for role, sign in (("upper limit", -1), ("tolerance", -1), ("lower limit", 1)):
        if role in roles:
            limits = sign * pd.to_numeric(table.frame[roles[role]], errors="coerce")
            strictness = limits.groupby(names).max().dropna().to_dict()
    chosen = {
        new: max(known, key=lambda name: strictness.get(name, -np.inf))
        for new, known in near.items()
    }
    key = pd.factorize(names.replace(chosen))[0]
    for column in table.kinds:
        if words.holds(column, _SETS_A_LIMIT) and not words.holds(column, _PASSING):
            wanting = (names.isin(near) & table.frame[column].isna()).to_numpy()
            table = _filled(table, column, wanting, [key])[0]
    return table


def _wanting(table: JoinedTable, column: str, lists: BoolArray) -> BoolArray:
    """The rows of parts that lack a column. A list of assets also fills the others' blank cells."""
    having = table.having(column)
    if lists[having].any():
        return table.frame[column].isna().to_numpy()
    return ~having[table.part_of]


def _filled(
    table: JoinedTable, column: str, wanting: BoolArray, keys: list[IntArray]
) -> tuple[JoinedTable, BoolArray]:
    """The table with each wanting row given the one value that its key has, trying each kind of
    key in turn; and the rows that are still wanting."""
    cells = pd.factorize(table.frame[column])[0]
    source = np.arange(len(cells))
    for key in keys:
        count = int(key.max()) + 1
        least, greatest = extremes(np.where(cells < 0, np.nan, cells), key, count)
        holder = np.full(count + 1, -1)
        holder[key[cells >= 0]] = np.flatnonzero(cells >= 0)
        settled = wanting & np.append(least == greatest, False)[key]
        source[settled], wanting = holder[key[settled]], wanting & ~settled
    frame = table.frame.assign(**{column: table.frame[column].array.take(source)})
    return replace(table, frame=frame), wanting


def _is_constant(table: JoinedTable, column: str, time: str | None, key: IntArray) -> bool:
    """Whether a column is seen to stay the same for each asset, from one time to another."""
    if time is None:
        return False
    cells, times = (pd.factorize(table.frame[name])[0] for name in (column, time))
    changes, lasts = (
        np.less(*extremes(np.where(cells < 0, np.nan, own), key, int(key.max()) + 1)).any()
        for own in (cells, times)
    )
    return bool(lasts and not changes)


def _check_unique(table: JoinedTable, asset: str, parent: str, doubtful: BoolArray) -> None:
    if (doubtful := doubtful & table.frame[asset].notna().to_numpy()).any():
        at = int(doubtful.argmax())
        raise InputError(
            f"{table.place(asset, table.rows[at])}: {quoted(table.frame[asset].iloc[at])} occurs "
            f"under more than one {quoted(parent)}. Add that column to this file too."
        )
