"""From a table of calibrations to a row for each instrument, date and test point."""

from collections.abc import Hashable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from wearcast.core.arrays import FloatArray
from wearcast.core.errors import InputError
from wearcast.core.measures.clock import Clock
from wearcast.core.notes import Note
from wearcast.core.options import picked
from wearcast.core.source import Source, cited
from wearcast.jobs.calibration.columns import headed_as, left_rows, marked_failed, point_columns
from wearcast.jobs.calibration.errors import ErrorReader
from wearcast.jobs.calibration.replacements import SERIAL, by_life, replacements, ticked
from wearcast.tables import words
from wearcast.tables.options import ReadingOptions
from wearcast.tables.questions import counted, listed
from wearcast.tables.reader import load
from wearcast.tables.schema.accounts import unused_note
from wearcast.tables.schema.codes import block_heads
from wearcast.tables.schema.columns import best_matches, one_or_ask
from wearcast.tables.schema.readings.naming import Naming, name_rows
from wearcast.tables.schema.roles import time_columns
from wearcast.tables.table import Table

_TAG = (("tag", "位号"), ("instrument", "asset", "gauge", "gage", "transmitter", "sensor", "仪表"))
_POINT = ("test point", "point", "cal point", "step", "检定点", "测试点")
_GROUP = (("model", "型号"), ("group", "family"), ("type", "class", "make", "manufacturer"))
_ADJUSTED = ("adjusted", "trimmed")
_ROLES = {
    "asset": "instrument",
    "found": "as-found value",
    "left": "as-left value",
    "point": "test point",
    "stage": "mark of as found or as left",
    "serial": "serial number",
    "adjusted": "mark of an adjustment to zero",
    "replaced": "record of replacements",
}


@dataclass(frozen=True, eq=False)
class CalibrationRecords:
    """`frame` is sorted by instrument, life, test point and day.

    Its `asset`, `group` and `point` index the lists of names. `life` counts an instrument's
    replacements, and `day` is the time in days. `found`, `left` and `tolerance` are in `unit`.
    `left` is blank where nothing was adjusted. `has_left` is false if the table cannot say that.
    `marked` says that the record itself calls the calibration a failure.
    """

    frame: pd.DataFrame
    names: list[Hashable]
    groups: list[Hashable]
    points: list[Hashable]
    clock: Clock
    unit: str
    has_left: bool
    columns: Mapping[str, str]
    notes: Sequence[Note]
    sources: Sequence[Source]


def read_records(source: Any, options: Mapping[str, Any]) -> CalibrationRecords:
    table = load(source, **picked(ReadingOptions, options))
    time = options.get("time") or one_or_ask(table, _dates(table), "time")
    used = {"time": table.column(time, "time")}
    times, clock = table.times(time, "time")
    if not clock.days_per_unit:
        message = "intervals need dates, or times whose header gives their unit, as in Time (days)."
        raise InputError(f"{table.place(used['time'])}: {message}", "time")
    if (heads := block_heads(np.isfinite(times), times)) is not None:
        times = times[heads]

    stages = left_rows(table, used.values())
    used |= {"stage": stages[0]} if stages else {}
    points = point_columns(table, options.get("found"), options.get("left"), used.values())
    for each in points:
        sides = {"found": each.found, "left": each.left}
        used |= {f"{side} {each.label}".strip(): column for side, column in sides.items() if column}
    naming = _instruments(table, options.get("asset"), times, used)
    used |= naming.roles
    for role, phrases in (("point", [_POINT] * (len(points) == 1)), ("group", _GROUP)):
        if column := headed_as(table, options.get(role), role, phrases, used.values()):
            used[role] = column
    reader = ErrorReader(table, options, points, naming.codes, used)
    found, left, tolerance = reader.read()
    if stages:
        found, left = np.where(stages[1], np.nan, found), np.where(stages[1], found, left)
    has_left = bool(stages or any(each.left for each in points))
    if not has_left and (column := headed_as(table, None, "left", [_ADJUSTED], used.values())):
        used["adjusted"], has_left = column, True
        left = np.where(ticked(table, column), 0.0, left)
    replaced, serial = replacements(table, options.get("replaced"), used)

    group, groups = table.labels(used["group"]) if "group" in used else (0 * naming.codes, [None])
    labels: list[Hashable]
    if len(points) > 1:
        point, labels = np.arange(len(points))[:, None], [each.label for each in points]
    elif column := used.get("point") or used.get("nominal"):
        point, labels = table.labels(column)
    else:
        point, labels = 0 * naming.codes, [""]
    columns = {
        "asset": naming.codes,
        "group": group,
        "point": point,
        "day": np.floor(times)
        if clock.calendar and not clock.zone
        else times * clock.days_per_unit,
        "found": found,
        "left": left,
        "tolerance": tolerance,
        "marked": marked_failed(table, used),
        "replaced": replaced,
        "serial": serial,
        "row": table.rows,
    }
    frame = pd.DataFrame({k: np.broadcast_to(v, found.shape).ravel() for k, v in columns.items()})
    notes = [*table.notes, *_assumed(used, options), *naming.notes, *reader.notes]
    frame = _complete(table, frame, naming.names, notes)
    if "point" not in used and len(points) == 1 and not stages:
        frame, labels = _numbered_points(frame, labels, notes)
    frame = by_life(_merged(frame, bool(stages), notes))
    if not has_left:
        message = (
            "There is no as-left column, so the instruments were taken as never adjusted, and no "
            "interval is lengthened. Add one, even if blank, or name it with `left`."
        )
        notes.append(Note("assumed", message))
    notes += unused_note(table, used.values())
    return CalibrationRecords(
        frame,
        naming.names,
        [*groups, None],
        [*labels, ""],
        clock,
        reader.unit,
        has_left,
        used,
        cited(notes, table.sources),
        table.sources,
    )


def _dates(table: Table) -> list[str]:
    found = time_columns(table)
    return best_matches(found, ("cal", "calibration", "calibrated", "performed")) or found


def _instruments(table: Table, given: Any, times: FloatArray, used: dict[str, str]) -> Naming:
    names = given if isinstance(given, list | tuple) else [given]
    columns = [headed_as(table, name, "asset", _TAG, used.values()) for name in names]
    if given is None and columns[0] and words.holds(columns[0], (*SERIAL, *words.DESCRIPTION)):
        columns = []
    others = [c for c in table.kinds if words.holds(c, _POINT + sum(_GROUP, ()))]
    chosen = [column for column in columns if column]
    single = given is not None and not chosen
    naming = None if single else name_rows(table, chosen, None, times, [*used.values(), *others])
    return naming or Naming(np.zeros(len(times), np.int64), ["Instrument"])


def _assumed(used: Mapping[str, str], options: Mapping[str, Any]) -> list[Note]:
    roles: dict[str, list[str]] = {}
    for role, column in used.items():
        roles.setdefault(role.split()[0], []).append(column)
    said = [
        f"{listed(columns, most=3)} as the {_ROLES.get(role, role)}"
        for role, columns in roles.items()
        if options.get(role) is None
    ]
    return [Note("assumed", f"Took {', '.join(said)}.")] if said else []


def _complete(
    table: Table, frame: pd.DataFrame, names: list[Hashable], notes: list[Note]
) -> pd.DataFrame:
    """The rows that can be used. The others are counted, and any failure among them is named."""
    valued = frame["found"].notna() | frame["left"].notna() | frame["marked"]
    causes = {
        "no instrument": valued & (frame["asset"] < 0),
        "no date": (valued | frame["replaced"]) & (frame["asset"] >= 0) & frame["day"].isna(),
        "no value": ~(valued | frame["replaced"]).groupby(frame["row"]).transform("any"),
    }
    for cause, skipped in causes.items():
        if len(rows := frame["row"][skipped].unique()):
            message = f"Skipped {counted(len(rows), 'row')} with {cause}."
            notes.append(Note("blank", message, row=int(rows.min())))
    for row in frame[causes["no date"] & (frame["found"].abs() > frame["tolerance"])].itertuples():
        message = "It was found out of tolerance, but the row has no date and is left out. Date it."
        notes.append(Note("remeasure", message, names[row.asset], row.row))
    frame = frame[(valued | frame["replaced"]) & (frame["asset"] >= 0) & frame["day"].notna()]
    if frame.empty:
        raise InputError(f"{table.source.name} has no row with a tag, a date and a value.")
    return frame


def _numbered_points(
    frame: pd.DataFrame, labels: list[Hashable], notes: list[Note]
) -> tuple[pd.DataFrame, list[Hashable]]:
    """Where most calibrations have several rows that nothing tells apart, each row is a point."""
    order = frame.groupby(["asset", "day"]).cumcount()
    visits = len(frame[order == 0])
    kinds = frame.groupby("asset")["point"].transform("nunique")
    # Measured reference values differ a little each time, so they do not name the points.
    unnamed = (
        len(labels) == 1
        or (kinds > 2 * (order.groupby(frame["asset"]).transform("max") + 1)).mean() > 0.5
    )
    if not unnamed:
        return frame, labels
    if (order == 1).sum() <= visits / 2:
        return frame.assign(point=0), [""]
    notes.append(Note("assumed", "Took the rows of one calibration as its test points, in order."))
    return frame.assign(point=order), [f"point {n + 1}" for n in range(order.max() + 1)]


def _merged(frame: pd.DataFrame, expected: bool, notes: list[Note]) -> pd.DataFrame:
    """One row for each point on each day: its worst as-found error, and its last as-left one."""
    keys = ["asset", "point", "day"]
    if not (repeats := frame.duplicated(keys)).any():
        return frame
    if not expected:
        message = (
            f"Merged {counted(int(repeats.sum()), 'repeat')} of a test point on one day, keeping "
            "the worst as-found error and the last as-left one."
        )
        notes.append(Note("assumed", message, row=int(frame["row"][repeats].min())))
    worst = frame.loc[frame["found"].abs().sort_values(kind="stable").index].groupby(keys)["found"]
    rest = dict.fromkeys(("group", "left", "tolerance", "serial"), "last")
    merged = frame.groupby(keys).agg(rest | {"marked": "any", "replaced": "any", "row": "first"})
    return merged.assign(found=worst.last()).reset_index()
