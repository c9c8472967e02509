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
from wearcast.core.register import group_by
from wearcast.core.source import Source, cited
from wearcast.jobs.calibration import marks
from wearcast.jobs.calibration.columns import given_or_found, point_columns, stage_column
from wearcast.jobs.calibration.errors import ErrorReader
from wearcast.jobs.calibration.tolerances import errors_and_tolerances
from wearcast.tables import words
from wearcast.tables.options import ReadingOptions
from wearcast.tables.questions import counted, listed
from wearcast.tables.reader import load
from wearcast.tables.schema.accounts import assumed_note, skipped_note, unused_note
from wearcast.tables.schema.codes import block_heads
from wearcast.tables.schema.columns import best_matches, one_or_ask
from wearcast.tables.schema.readings.naming import Naming, name_rows
from wearcast.tables.schema.roles import time_columns
from wearcast.tables.schema.safeguards import check_on_scale
from wearcast.tables.table import Table

# Where a role has several vocabularies, the first that matches a header wins.
_TAG = (("tag", "位号"), ("instrument", "asset", "gauge", "gage", "transmitter", "sensor", "仪表"))
_POINT = ("test point", "point", "cal point", "step", "检定点", "测试点")
_GROUP = (("model", "型号"), ("group", "family"), ("type", "class", "make", "manufacturer"))
_ADJUSTED = ("adjusted", "trimmed")
_ROLES_IN_WORDS = {
    "asset": "instrument",
    "found": "as-found value",
    "left": "as-left value",
    "point": "test point",
    "stage": "mark of as found or as left",
    "serial": "serial number",
    "adjusted": "mark of an adjustment to zero",
    "replaced": "record of replacements",
}
_NO_LEFT = (
    "There is no as-left column, so the instruments were taken as never adjusted, and no "
    "interval is lengthened. Add one, even if blank, or name it with `left`."
)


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
    time, times, clock = _read_times(table, options["time"])
    used = {"time": time}  # Each column that has been given a role, in order.
    if stages := stage_column(table, used.values()):
        used["stage"] = stages[0]
    points = point_columns(table, options["found"], options["left"], used.values())
    for each in points:
        sides = {"found": each.found, "left": each.left}
        used |= {f"{side} {each.label}".strip(): column for side, column in sides.items() if column}
    naming = _name_instruments(table, options["asset"], times, used)
    used |= naming.roles
    for role, vocabularies in {"point": [_POINT] * (len(points) == 1), "group": _GROUP}.items():
        if column := given_or_found(table, options[role], role, used.values(), *vocabularies):
            used[role] = column

    # An instrument may be adjusted at each calibration, so a later one refutes nothing.
    check_on_scale(table, [each.found for each in points], naming.codes, times=None)
    reader = ErrorReader(table, options, points, naming.codes, used)
    found, left, tolerance = errors_and_tolerances(reader)
    has_left = bool(stages or any(each.left for each in points))
    if stages:
        found, left = np.where(stages[1], np.nan, found), np.where(stages[1], found, left)
    elif not has_left and (column := given_or_found(table, None, "left", used.values(), _ADJUSTED)):
        used["adjusted"], has_left = column, True
        left = np.where(marks.rows_saying_yes(table, column), 0.0, left)
    replaced, serial = marks.replacements(table, options["replaced"], used)

    group, groups = table.labels(used["group"]) if "group" in used else (0, [None])
    point: Any = np.arange(len(points))[:, None]
    labels: list[Hashable] = [each.label for each in points]
    if len(points) == 1 and (column := used.get("point") or used.get("nominal")):
        point, labels = table.labels(column)
    whole_days = clock.calendar and not clock.zone
    columns = {
        "asset": naming.codes,
        "group": group,
        "point": point,
        "day": np.floor(times) if whole_days else times * (clock.days_per_unit or 1.0),
        "found": found,
        "left": left,
        "tolerance": tolerance,
        "marked": marks.failed_rows(table, used),
        "replaced": replaced,
        "serial": serial,
        "row": table.rows,
    }
    frame = pd.DataFrame({k: np.broadcast_to(v, found.shape).ravel() for k, v in columns.items()})

    notes = [*table.notes, *_found_columns_note(used, options), *naming.notes, *reader.notes]
    frame = _complete_rows(frame, naming.names, notes)
    if frame.empty:
        raise InputError(f"{table.source.name} has no row with a tag, a date and a value.")
    if "point" not in used and len(points) == 1 and not stages:
        frame, labels = _number_points(frame, labels, notes)
    # Where as-found and as-left values have a row each, merging them needs no note.
    frame = marks.split_into_lives(_merge_repeats(frame, [] if stages else notes))
    notes += [] if has_left else [Note("assumed", _NO_LEFT)]
    notes += unused_note(table, used.values())
    return CalibrationRecords(
        frame,
        naming.names,
        [*groups, None],  # The code of a blank is -1.
        [*labels, ""],
        clock,
        reader.unit,
        has_left,
        used,
        cited(notes, table.sources),
        table.sources,
    )


def _read_times(table: Table, given: str | None) -> tuple[str, FloatArray, Clock]:
    """The column of dates, each row's time, and the clock. A date typed once heads its block."""
    if not given:
        found = time_columns(table)
        found = best_matches(found, ("cal", "calibration", "calibrated", "performed")) or found
        given = one_or_ask(table, found, "time")
    column, (times, clock) = table.column(given, "time"), table.times(given, "time")
    if not clock.days_per_unit:
        message = "intervals need dates, or times whose header gives their unit, as in Time (days)."
        raise InputError(f"{table.place(column)}: {message}", "time")
    heads = block_heads(np.isfinite(times), times)
    return column, times if heads is None else times[heads], clock


def _name_instruments(table: Table, given: Any, times: FloatArray, used: dict[str, str]) -> Naming:
    """Each row's instrument. Where no column names them, the whole table is of one."""
    names = given if isinstance(given, list | tuple) else [given]
    columns = [c for n in names if (c := given_or_found(table, n, "asset", used.values(), *_TAG))]
    if given is None:
        columns = words.lacking(columns, marks.SERIAL + words.DESCRIPTION)
    besides = [*used.values(), *words.holding(table.kinds, sum(_GROUP, _POINT))]
    naming = name_rows(table, columns, None, times, besides) if columns or given is None else None
    return naming or Naming(np.zeros(len(times), np.int64), ["Instrument"])


def _found_columns_note(used: Mapping[str, str], options: Mapping[str, Any]) -> list[Note]:
    """One note on the columns that were found and not named, with those of one role together."""
    guesses = [
        f"{listed(map(used.get, keys), most=3)} as the {_ROLES_IN_WORDS.get(role, role)}"
        for role, keys in group_by(used, lambda key: key.split()[0]).items()
        if options.get(role) is None
    ]
    return assumed_note(guesses)


def _complete_rows(frame: pd.DataFrame, names: list[Hashable], notes: list[Note]) -> pd.DataFrame:
    """The rows that can be used. The others are counted, and any failure among them is named."""
    has_value = frame["found"].notna() | frame["left"].notna() | frame["marked"]
    has_news, named = has_value | frame["replaced"], frame["asset"] >= 0
    undated = has_news & named & frame["day"].isna()
    for why, skipped in {
        "with no instrument": has_value & ~named,
        "with no date": undated,
        "with no value": ~has_news.groupby(frame["row"]).transform("any"),
    }.items():
        notes += skipped_note(frame["row"][skipped].unique(), why)
    failed = frame["marked"] | (frame["found"].abs() > frame["tolerance"])
    for row in frame[undated & failed].itertuples():
        message = "It was found out of tolerance, but the row has no date and is left out. Date it."
        notes.append(Note("remeasure", message, names[row.asset], row.row))
    return frame[has_news & named & ~undated]


def _number_points(
    frame: pd.DataFrame, labels: list[Hashable], notes: list[Note]
) -> tuple[pd.DataFrame, list[Hashable]]:
    """Where most calibrations have several rows that nothing tells apart, each row is a point."""
    order = frame.groupby(["asset", "day"]).cumcount()
    most_rows = order.groupby(frame["asset"]).transform("max") + 1
    # Measured reference values differ a little each time, so they do not name the points.
    measured = frame.groupby("asset")["point"].transform("nunique") > 2 * most_rows
    if len(labels) != 1 and measured.mean() <= 0.5:
        return frame, labels
    if (order == 1).sum() <= (order == 0).sum() / 2:
        return frame.assign(point=0), [""]
    notes.append(Note("assumed", "Took the rows of one calibration as its test points, in order."))
    return frame.assign(point=order), [f"point {n + 1}" for n in range(order.max() + 1)]


def _merge_repeats(frame: pd.DataFrame, notes: list[Note]) -> pd.DataFrame:
    """One row for each point on each day: its worst as-found error, and its last as-left one."""
    keys = ["asset", "point", "day"]
    if not (repeats := frame.duplicated(keys)).any():
        return frame
    message = (
        f"Merged {counted(int(repeats.sum()), 'repeat')} of a test point on one day, keeping "
        "the worst as-found error and the last as-left one."
    )
    notes.append(Note("assumed", message, row=int(frame["row"][repeats].min())))
    by_size = frame.sort_values("found", key=abs, kind="stable")
    rules = dict.fromkeys(("group", "left", "tolerance", "serial"), "last")
    merged = frame.groupby(keys).agg(rules | {"marked": "any", "replaced": "any", "row": "first"})
    return merged.assign(found=by_size.groupby(keys)["found"].last()).reset_index()
