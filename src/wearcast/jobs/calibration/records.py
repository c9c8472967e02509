"""From a table of calibrations to a row for each instrument, date and test point."""

import re
from collections.abc import Hashable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from wearcast.core.arrays import BoolArray, FloatArray
from wearcast.core.clock import Clock
from wearcast.core.errors import InputError
from wearcast.core.notes import Note
from wearcast.core.options import picked
from wearcast.core.source import Source, cited
from wearcast.jobs.calibration.columns import headed_as, left_rows, point_columns
from wearcast.jobs.calibration.errors import ErrorReader
from wearcast.tables import words
from wearcast.tables.options import ReadingOptions
from wearcast.tables.questions import counted, listed
from wearcast.tables.reader import load
from wearcast.tables.schema.accounts import unused_note
from wearcast.tables.schema.event_words import meaning
from wearcast.tables.schema.readings.naming import Naming, block_heads, name_rows
from wearcast.tables.schema.roles import named, the_one, time_columns
from wearcast.tables.table import Table

_TAG = (("tag", "位号"), ("instrument", "asset", "gauge", "gage", "transmitter", "sensor", "仪表"))
_SERIAL = ("serial", "sn", "s n", "序列号", "出厂编号")
_POINT = ("test point", "point", "cal point", "step", "检定点", "测试点")
_GROUP = (("model", "型号"), ("group", "family"), ("type", "class", "make", "manufacturer"))
_REPLACED = ("replaced", "replacement", "更换")
_REMARKS = ("event", "action", "work", "result", "status", "comment", "remark", "note")
_ROLES = {
    "asset": "instrument",
    "found": "as-found value",
    "left": "as-left value",
    "point": "test point",
    "stage": "mark of as found or as left",
    "serial": "serial number",
    "replaced": "record of replacements",
}
_YES = re.compile(r"y|yes|1|true|x|是|ja|oui|si")


@dataclass(frozen=True, eq=False)
class CalibrationRecords:
    """`frame` is sorted by instrument, life, test point and day.

    Its `asset`, `group` and `point` index the lists of names. `life` counts an instrument's
    replacements, and `day` is the time in days. `found`, `left` and `tolerance` are in `unit`.
    `left` is blank where nothing was adjusted. `has_left` is false if the table cannot say that.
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
    time = options.get("time") or the_one(table, _dates(table), "time")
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
    replaced, serial = _replacements(table, options.get("replaced"), used)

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
        "replaced": replaced,
        "serial": serial,
        "row": table.rows,
    }
    frame = pd.DataFrame({k: np.broadcast_to(v, found.shape).ravel() for k, v in columns.items()})
    notes = [*table.notes, *_assumed(used, options), *naming.notes, *reader.notes]
    frame = _complete(table, frame, naming.names, notes)
    if "point" not in used and len(points) == 1 and not stages:
        frame, labels = _numbered_points(frame, labels, notes)
    frame = _by_life(_merged(frame, bool(stages), notes))
    has_left = bool(stages or any(each.left for each in points))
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
    return named(found, ("cal", "calibration", "calibrated", "performed")) or found


def _instruments(table: Table, given: Any, times: FloatArray, used: dict[str, str]) -> Naming:
    names = given if isinstance(given, list | tuple) else [given]
    columns = [headed_as(table, name, "asset", _TAG, used.values()) for name in names]
    if given is None and columns[0] and words.holds(columns[0], (*_SERIAL, *words.DESCRIPTION)):
        columns = []
    others = [c for c in table.kinds if words.holds(c, _POINT + sum(_GROUP, ()))]
    chosen = [column for column in columns if column]
    single = given is not None and not chosen
    naming = None if single else name_rows(table, chosen, None, times, [*used.values(), *others])
    return naming or Naming(np.zeros(len(times), np.int64), ["Instrument"])


def _replacements(table: Table, given: Any, used: dict[str, str]) -> tuple[BoolArray, FloatArray]:
    """The rows that say that the instrument was replaced, and a code for each serial number."""
    marked, serial = np.zeros(len(table.rows), bool), np.full(len(table.rows), np.nan)
    if given is None:
        about = (*_REPLACED, *_SERIAL, *_REMARKS, *(f"{word}s" for word in _REMARKS))
        columns = [c for c in table.kinds if c not in used.values() and words.holds(c, about)]
        columns = [
            c for c in columns if not words.holds(c, ("standard", "calibrator", "reference"))
        ]
    else:
        columns = list(filter(None, [headed_as(table, given, "replaced", (), ())]))
    for column in columns:
        codes, labels = table.labels(column)
        if words.holds(column, _SERIAL):
            used["serial"], serial = column, np.where(codes < 0, np.nan, codes)
            continue
        ticks = given is not None or words.holds(column, _REPLACED)
        said = [
            (ticks and (table.kinds[column] == "dates" or _YES.fullmatch(str(label).casefold())))
            or _says_replaced(str(label))
            for label in labels
        ]
        if ticks or any(said):
            used["replaced" if "replaced" not in used else f"replaced {column}"] = column
            marked |= np.array([*map(bool, said), False])[codes]
    return marked, serial


def _says_replaced(remark: str) -> bool:
    """A new battery or cable does not clear an instrument's record, so the remark must name
    nothing but the instrument."""
    plain = ("instrument", "transmitter", "sensor", "gauge", "unit", "device", "with", "new", "and")
    more = ("out", "failed", "fail", "was", "the", "spare", "by", "a", "installed", "calibrated")
    rest = [word for word in words.plain(remark).split() if word not in plain + more]
    return meaning(remark) == "replacement" and all(meaning(w) == "replacement" for w in rest)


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
    valued = frame["found"].notna() | frame["left"].notna()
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
    merged = frame.groupby(keys).agg(rest | {"replaced": "any", "row": "first"})
    return merged.assign(found=worst.last()).reset_index()


def _by_life(frame: pd.DataFrame) -> pd.DataFrame:
    """On a row marked as replaced, the as-found error is the old instrument's and the as-left one
    the new one's. A row with a new serial number is wholly the new one's."""
    frame = frame.sort_values(["asset", "day"], kind="stable")
    frame["group"] = frame["group"].where(frame["group"] >= 0)
    if frame["replaced"].any() or frame["serial"].notna().any():
        frame["replaced"] = frame.groupby(["asset", "day"])["replaced"].transform("any")
        first = ~frame.duplicated(["asset", "day"])
        before = (
            frame.groupby("asset")[["serial"]].ffill().groupby(frame["asset"]).shift()["serial"]
        )
        explained = frame["replaced"] | frame.groupby("asset")["replaced"].shift(fill_value=False)
        renumbered = (frame["serial"] - before).abs().gt(0) & ~explained
        frame["life"] = (first & (frame["replaced"] | renumbered)).groupby(frame["asset"]).cumsum()
        swaps = frame[frame["replaced"]]
        old = swaps[swaps["found"].notna()].assign(left=np.nan, life=swaps["life"] - 1)
        new = swaps.assign(found=np.nan, left=swaps["left"].fillna(0))
        frame = pd.concat([frame[~frame["replaced"]], old, new]).sort_values(
            ["asset", "day", "life"]
        )
    else:
        frame["life"] = 0
    frame["group"] = frame.groupby(["asset", "life"])["group"].transform("last")
    frame["group"] = frame.groupby("asset")["group"].ffill().fillna(-1)
    frame = frame.astype({"life": int, "group": int}).drop(columns=["replaced", "serial"])
    return frame.sort_values(["asset", "life", "point", "day"], ignore_index=True)
