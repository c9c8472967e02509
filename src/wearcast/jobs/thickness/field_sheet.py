"""The columns of a field sheet, and reading a filled one back."""

from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from wearcast.core.errors import InputError
from wearcast.core.notes import Note
from wearcast.core.register import JOINT, Register
from wearcast.tables.schema.roles import names_points
from wearcast.tables.table import Table
from wearcast.tables.unit_labels import split_unit

# What a sheet prints for the inspector's reference. None of it is read back.
_PRINTED = {
    "due_date": "Due",
    "last_time": "Last read",
    "last_reading": "Last reading",
    "limit": "Required",
    "call_below": "Call engineer below",
}
_VALUE, _DATE, _REPLACED = "Thickness", "Date", "Replaced?"


def sheet_columns(register: Register, rows: pd.DataFrame) -> dict[str, tuple[str, Any]]:
    """Each column's header and cells, by its role. The blank boxes have None for cells."""
    own, unit = register.columns, f" ({register.unit})" if register.unit else ""
    columns = {"group": (own["group"], rows["group"])} if "group" in rows else {}
    for name, usual, roles in (
        ("asset", "Location", [r for r in register.naming_roles if not r.startswith("point")]),
        ("point", "Position", [r for r in register.naming_roles if r.startswith("point")]),
    ):
        if name in rows:
            columns |= _naming(rows[name], {role: own[role] for role in roles} or {name: usual})
    for role, header in _PRINTED.items():
        columns[role] = header + ("" if role.endswith(("date", "time")) else unit), rows[role]
    time = _DATE if register.clock.calendar else own.get("time", "Year")
    if "group" in columns and any(own["group"] == own[role] for role in register.naming_roles):
        del columns["group"]
    boxes = {"time": time, "value": _VALUE + unit, "replaced": _REPLACED, "remarks": "Remarks"}
    return columns | {role: (header, None) for role, header in boxes.items()}


def _naming(names: pd.Series, headers: dict[str, str]) -> dict[str, tuple[str, Any]]:
    """Names under the register's own headers. One that several columns made is split again."""
    if len(headers) == 1:
        return {role: (header, names) for role, header in headers.items()}
    parts = names.astype("str").str.split(JOINT, n=len(headers) - 1, regex=False)
    return {role: (header, parts.str.get(at)) for at, (role, header) in enumerate(headers.items())}


def read_back(table: Table) -> Table:
    """A field sheet without what was printed for reference. Any other table is returned as it is.

    A date that was written once for a location holds for its other points. So does a replacement,
    for those that read thicker than before. A reading with no date at all is an error, since to
    skip it might hide a thin wall.
    """
    names = {split_unit(column)[0]: column for column in table.kinds}
    if _PRINTED["call_below"] not in names or _VALUE not in names:
        return table
    printed = [names[header] for header in _PRINTED.values() if header in names]
    order = list(table.kinds)
    frame = table.frame.drop(columns=printed)
    before = order[: order.index(printed[0])]
    places = [c for c in before if not names_points(table, c) and c != "Point"] or before
    time = names.get(_DATE, order[order.index(names[_VALUE]) - 1])
    walls = table.numbers(names[_VALUE])
    read = np.isfinite(walls)
    shared: dict[str, Any] = {time: True}
    if _REPLACED in names and _PRINTED["last_reading"] in names:
        last = pd.to_numeric(table.frame[names[_PRINTED["last_reading"]]], errors="coerce")
        shared[names[_REPLACED]] = walls > last.to_numpy(float, na_value=np.nan)
    for column, where in shared.items() if places else ():
        first = (
            frame[column].groupby([frame[name] for name in places], dropna=False).transform("first")
        )
        frame[column] = frame[column].mask(frame[column].isna() & where, first)
    if (undated := read & frame[time].isna().to_numpy()).any():
        place = table.place(time, table.rows[undated.argmax()])
        raise InputError(f"{place}: the reading has no date. Write the date on which it was taken.")
    note = Note(
        "assumed",
        "It is a field sheet, so only its names and its boxes were read.",
    )
    kinds = {column: kind for column, kind in table.kinds.items() if column not in printed}
    return replace(table, frame=frame, kinds=kinds, notes=(*table.notes, note))
