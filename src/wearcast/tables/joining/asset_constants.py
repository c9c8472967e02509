"""Copying what stays true of an asset, such as its limit, to the parts that lack those columns."""

from collections.abc import Mapping, Sequence
from dataclasses import replace

import numpy as np
import pandas as pd

from wearcast.core.arrays import BoolArray, IntArray
from wearcast.core.errors import InputError
from wearcast.tables import words
from wearcast.tables.joining.joined_table import JoinedTable
from wearcast.tables.joining.part import Part
from wearcast.tables.questions import quoted
from wearcast.tables.schema.codes import by_code, extremes

_PIPE_DATA = words.phrases("nps, dn, od, diameter, stress")
_OF_AN_ASSET = words.ASSET + words.GROUP + words.INSTALLED + words.DESCRIPTION + words.NOMINAL
_OF_AN_ASSET += words.ANY_LIMIT + _PIPE_DATA + words.phrases("class, material, schedule, sch")
_OF_ONE_READING = (
    words.EVENTS + words.PREVIOUS + words.MEASURED + ("replaced", "cleaned", "renewed")
)
_SETS_A_LIMIT = (
    words.ANY_LIMIT + _PIPE_DATA + words.phrases("size, design pressure, structural, joint, weld")
)


def carry_constants_over(
    table: JoinedTable, parts: Sequence[Part], roles: Mapping[str, str]
) -> JoinedTable:
    """The table with the constants filled in, and without the rows that only describe an asset."""
    is_list = np.array([part.is_asset_list for part in parts]) & any(p.has_times for p in parts)
    # Circuits and the like come first, since they then help to tell whose the other constants are.
    parents = [column for role, column in roles.items() if role.startswith(("within", "group"))]
    identifying = {c for p in parts for role, c in p.roles.items() if role.startswith("within")}
    for column in parents:
        if (missing := _missing_rows(table, column, is_list)).any():
            assets = table.keys([roles["asset"]])
            table, unfilled = _fill(table, column, missing, [assets])
            ambiguous = unfilled & np.isin(assets, assets[~missing]) & (assets >= 0)
            if column in identifying and ambiguous.any():
                at, asset = int(ambiguous.argmax()), roles["asset"]
                raise InputError(
                    f"{table.place(asset, table.rows[at])}: {quoted(table.frame[asset].iloc[at])} "
                    f"occurs under more than one {quoted(column)}. Add that column to this file "
                    "too."
                )

    settled = [*parents, *map(roles.get, ("asset", "time", "value", "point"))]
    gaps = {
        column: missing
        for column in words.lacking(table.kinds, _OF_ONE_READING)
        if column not in settled and (missing := _missing_rows(table, column, is_list)).any()
    }
    if not gaps and not is_list.any():
        return table
    keys = [assets := table.keys([roles["asset"], *parents])]
    if "point" in roles:
        keys.append(table.keys([roles["asset"], *parents, roles["point"]]))
    for column, missing in gaps.items():
        of_an_asset = is_list[table.parts_with(column)].any() or words.holds(column, _OF_AN_ASSET)
        if of_an_asset or _is_constant(table, column, roles.get("time"), keys[-1]):
            table, _ = _fill(table, column, missing, keys)
    in_list = is_list[table.part_of]
    return table.without(in_list & np.isin(assets, assets[~in_list]), "describes an asset")


def borrow_limits(
    table: JoinedTable, roles: Mapping[str, str], near_names: Mapping[str, list[str]]
) -> JoinedTable:
    """Give a new name the limits and pipe data of the known name that it is near.

    The new one may be a slip, and without a limit its readings could never be past it. Of several
    known names, the one with the strictest limit is taken.
    """
    if not near_names:
        return table
    names, strictness = table.frame[roles["asset"]], {}
    for role, sign in (("upper limit", -1), ("tolerance", -1), ("lower limit", 1)):
        if role in roles:
            limits = sign * pd.to_numeric(table.frame[roles[role]], errors="coerce")
            strictness = limits.groupby(names).max().dropna().to_dict()
    strictest = {
        new: max(known, key=lambda name: strictness.get(name, -np.inf))
        for new, known in near_names.items()
    }
    key = pd.factorize(names.replace(strictest))[0]
    for column in words.lacking(words.holding(table.kinds, _SETS_A_LIMIT), _OF_ONE_READING):
        missing = (names.isin(near_names) & table.frame[column].isna()).to_numpy()
        table, _ = _fill(table, column, missing, [key])
    return table


def _missing_rows(table: JoinedTable, column: str, is_list: BoolArray) -> BoolArray:
    """The rows of parts that lack a column. A list of assets also fills the others' blank cells."""
    has_column = table.parts_with(column)
    if is_list[has_column].any():
        return table.frame[column].isna().to_numpy()
    return ~has_column[table.part_of]


def _fill(
    table: JoinedTable, column: str, missing: BoolArray, keys: list[IntArray]
) -> tuple[JoinedTable, BoolArray]:
    """Give each `missing` row the value of the rows with its key, if they all have the same one.

    Each array of keys is tried in turn. The rows that are still missing are returned too.
    """
    cells = pd.factorize(table.frame[column])[0]
    filled = cells >= 0
    take_from = np.arange(len(cells))
    for key in keys:
        least, greatest = extremes(np.where(filled, cells, np.nan), key, key.max() + 1)
        filled_row = np.full(key.max() + 2, -1)  # One for each key, and the last for blank keys.
        filled_row[key[filled]] = np.flatnonzero(filled)
        found = missing & by_code(least == greatest, key, False)
        take_from[found] = filled_row[key[found]]
        missing = missing & ~found
    frame = table.frame.assign(**{column: table.frame[column].array.take(take_from)})
    return replace(table, frame=frame), missing


def _is_constant(table: JoinedTable, column: str, time: str | None, key: IntArray) -> bool:
    """Whether a column is seen to stay the same for each asset, from one time to another."""
    filled = table.frame[column].notna().to_numpy()

    def varies(name: str) -> bool:
        codes = np.where(filled, pd.factorize(table.frame[name])[0], np.nan)
        least, greatest = extremes(codes, key, key.max() + 1)
        return bool((least < greatest).any())

    return time is not None and varies(time) and not varies(column)
