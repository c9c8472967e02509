"""The inspector's field sheet: its rows, its columns, and reading a filled one back."""

from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from wearcast.core.arrays import FloatArray
from wearcast.core.errors import InputError
from wearcast.core.measures.gauge import last_decimal_place
from wearcast.core.notes import Note
from wearcast.core.register import JOINT, Register
from wearcast.jobs.thickness.readings import MOST_GROWTH
from wearcast.jobs.thickness.schedule import Schedule
from wearcast.tables.schema.columns import without_unit
from wearcast.tables.schema.roles import names_points
from wearcast.tables.table import Table

# What a sheet prints for the inspector's reference. None of it is read back.
_PRINTED = {
    "due_date": "Due",
    "last_time": "Last read",
    "last_reading": "Last reading",
    "limit": "Required",
    "call_below": "Call engineer below",
}
_THICKNESS, _DATE, _REPLACED = "Thickness", "Date", "Replaced?"


def sheet_rows(schedule: Schedule, due_by: float) -> pd.DataFrame:
    """Every point of the locations that are due by then, by circuit and in the register's order."""
    clock, due = schedule.assessment.register.clock, schedule.location_due[schedule.location_codes]
    rows = pd.DataFrame(
        {
            "group": pd.Series([asset.group for asset in schedule.assets], dtype=object),
            "asset": pd.Series(schedule.location).infer_objects(),
            "point": pd.Series([asset.point for asset in schedule.assets], dtype=object),
            "last_time": clock.times(schedule.last.time),
            "last_reading": schedule.last.wall,
            "limit": schedule.limit,
            "call_below": _call_below(schedule, due),
            "due_date": clock.whole_days(due),
        }
    )
    circuits = pd.factorize(rows["group"].map(str, na_action="ignore"), sort=True)[0]
    rows = rows.drop(columns=[name for name in ("group", "point") if rows[name].isna().all()])
    rows = rows.take(np.lexsort((schedule.places, circuits)))
    return rows[rows["due_date"] <= clock.whole_days(np.array([due_by]))[0]].reset_index(drop=True)


def _call_below(schedule: Schedule, due: FloatArray) -> FloatArray:
    """The reading below which to call the engineer.

    That is the required thickness, or a loss of more than twice what the long-term rate would take
    by the due date, plus three times the gauge's scatter.
    """
    last, typed, rate = schedule.last, schedule.readings.typed, schedule.working.long_term_rate
    forecast_rate = -schedule.assessment.table["rate"].to_numpy() * schedule.year
    rate = np.fmax(np.where(np.isnan(rate), forecast_rate, rate), 0)
    years = np.fmax(np.fmax(due, schedule.today) - last.time, 0) / schedule.year
    noise = 3 * schedule.readings.scatter or MOST_GROWTH * last.wall
    threshold = np.fmax(last.wall - 2 * rate * years - noise, schedule.limit)
    if not (step := last_decimal_place(typed)):
        return threshold
    magnitude = 10 ** np.floor(np.log10(np.median(np.abs(typed))))
    step = np.clip(step, magnitude / 1000, magnitude / 10)
    # Round up to the gauge's next step, so that a reading that equals the limit is below it.
    return ((np.floor(np.round(threshold / step, 6)) + 1) * step).round(9)


def sheet_columns(register: Register, rows: pd.DataFrame) -> dict[str, tuple[str, Any]]:
    """Each column's header and cells, by its role. The blank boxes have None for cells.

    Names stand under the register's own headers, so that the filled sheet joins the register.
    """
    headers, unit = register.columns, f" ({register.unit})" if register.unit else ""
    naming = {role: headers[role] for role in register.naming_roles}
    of_point = {role: header for role, header in naming.items() if role.startswith("point")}
    of_location = {role: header for role, header in naming.items() if role not in of_point}
    columns = {}
    if "group" in rows and headers["group"] not in naming.values():
        columns["group"] = headers["group"], rows["group"]
    columns |= _name_columns(rows["asset"], of_location or {"asset": "Location"})
    if "point" in rows:
        columns |= _name_columns(rows["point"], of_point or {"point": "Position"})
    for role, header in _PRINTED.items():
        columns[role] = header + ("" if role.endswith(("date", "time")) else unit), rows[role]
    time = _DATE if register.clock.calendar else headers.get("time", "Year")
    boxes = {"time": time, "value": _THICKNESS + unit, "replaced": _REPLACED, "remarks": "Remarks"}
    return columns | {role: (header, None) for role, header in boxes.items()}


def _name_columns(names: pd.Series, headers: dict[str, str]) -> dict[str, tuple[str, Any]]:
    """A name that several columns made is split among them again."""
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
    order = list(table.kinds)
    column_of = {without_unit(column): column for column in order}
    if _PRINTED["call_below"] not in column_of or _THICKNESS not in column_of:
        return table
    printed = [column_of[header] for header in _PRINTED.values() if header in column_of]
    frame, walls = table.frame.drop(columns=printed), table.numbers(column_of[_THICKNESS])
    time = column_of.get(_DATE, order[order.index(column_of[_THICKNESS]) - 1])
    to_fill: dict[str, Any] = {time: True}
    if _REPLACED in column_of and (last := column_of.get(_PRINTED["last_reading"])):
        last_walls = pd.to_numeric(table.frame[last], errors="coerce")
        to_fill[column_of[_REPLACED]] = walls > last_walls.to_numpy(float, na_value=np.nan)
    if names := order[: order.index(printed[0])]:
        of_location = [c for c in names if not names_points(table, c) and c != "Point"] or names
        for column, rows in to_fill.items():
            written = frame.groupby(of_location, dropna=False)[column].transform("first")
            frame[column] = frame[column].mask(frame[column].isna() & rows, written)
    if (undated := np.isfinite(walls) & frame[time].isna().to_numpy()).any():
        place = table.place(time, table.rows[undated.argmax()])
        raise InputError(f"{place}: the reading has no date. Write the date on which it was taken.")
    note = Note("assumed", "It is a field sheet, so only its names and its boxes were read.")
    kinds = {column: kind for column, kind in table.kinds.items() if column not in printed}
    return replace(table, frame=frame, kinds=kinds, notes=(*table.notes, note))
