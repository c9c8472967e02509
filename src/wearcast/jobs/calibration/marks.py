"""What a record says in words: that an instrument failed, was adjusted or was replaced.

Each function adds the columns that it reads to `used`, by role.
"""

from typing import Any

import numpy as np
import pandas as pd

from wearcast.core.arrays import BoolArray, FloatArray
from wearcast.jobs.calibration.columns import LEFT, given_or_found
from wearcast.tables import words
from wearcast.tables.schema.auxiliary.event_kinds import event_kind
from wearcast.tables.schema.columns import columns_of
from wearcast.tables.table import Table

SERIAL = words.phrases("serial, sn, s n, 序列号, 出厂编号")
_REPLACED = words.phrases("replaced, replacement, 更换")
_REMARK = words.phrases("event, action, work, result, status, comment, remark, note")
_OF_REPLACEMENTS = (*_REPLACED, *SERIAL, *_REMARK, *(f"{word}s" for word in _REMARK))
_VERDICT = words.phrases("result, status, pass, verdict, condition, outcome, 结论")
_FAILED = words.phrases("fail, failed, oot, out of tolerance, out of tol, 不合格")
_YES = words.phrases("y, yes, 1, true, x, 是, ja, oui, si")
_ABOUT_THE_INSTRUMENT = words.phrases(
    "instrument, transmitter, sensor, gauge, unit, device, with, new, and, out, failed, fail, was,"
    "the, spare, by, a, installed, calibrated"
)


def failed_rows(table: Table, used: dict[str, str]) -> BoolArray:
    """The rows whose own verdict, in a column such as "Result", is that the instrument failed."""
    failed = np.zeros(len(table.rows), bool)
    for column in words.lacking(words.holding(columns_of(table, "text"), _VERDICT), LEFT):
        rows = table.rows_where(column, lambda label: words.plain(str(label)) in _FAILED)
        if rows.any():
            used[f"verdict {column}"] = column
            failed |= rows
    return failed


def replacements(table: Table, given: Any, used: dict[str, str]) -> tuple[BoolArray, FloatArray]:
    """The rows that say that the instrument was replaced, and a code for each serial number."""
    replaced, serial = np.zeros(len(table.rows), bool), np.full(len(table.rows), np.nan)
    if given is None:
        columns = words.holding(columns_of(table, besides=used.values()), _OF_REPLACEMENTS)
        columns = words.lacking(columns, ("standard", "calibrator", "reference"))
    else:
        columns = list(filter(None, [given_or_found(table, given, "replaced", ())]))
    for column in columns:
        if words.holds(column, SERIAL):
            codes = table.labels(column)[0]
            used["serial"], serial = column, np.where(codes < 0, np.nan, codes)
            continue
        rows = table.rows_where(column, _says_replaced)
        if given is not None or words.holds(column, _REPLACED):
            rows |= rows_saying_yes(table, column)
        elif not rows.any():
            continue
        used["replaced" if "replaced" not in used else f"replaced {column}"] = column
        replaced |= rows
    return replaced, serial


def split_into_lives(frame: pd.DataFrame) -> pd.DataFrame:
    """The records with each instrument's `life`, in place of `replaced` and `serial`.

    On a row marked as replaced, the as-found error is the old instrument's and the as-left one the
    new one's. A row with a new serial number is wholly the new one's.
    """
    frame = frame.sort_values(["asset", "day"], kind="stable").assign(life=0)
    if frame["replaced"].any() or frame["serial"].notna().any():
        asset, serial = frame["asset"], frame["serial"]
        replaced = frame.groupby(["asset", "day"])["replaced"].transform("any")
        new_serial = (serial - serial.groupby(asset).ffill().groupby(asset).shift()).abs() > 0
        # A serial number that changes just after a marked replacement is that same replacement.
        new_serial &= ~replaced.groupby(asset).shift(fill_value=False)
        new_life = (replaced | new_serial) & ~frame.duplicated(["asset", "day"])
        frame["life"] = new_life.groupby(asset).cumsum()
        both = frame[replaced]
        old = both.assign(left=np.nan, life=both["life"] - 1).dropna(subset="found")
        new = both.assign(found=np.nan, marked=False, left=both["left"].fillna(0))
        frame = pd.concat([frame[~replaced], old, new]).sort_values(["asset", "day", "life"])
    # A life's group is the last one that it states, or else that of the life before.
    frame["group"] = frame["group"].where(frame["group"] >= 0)
    frame["group"] = frame.groupby(["asset", "life"])["group"].transform("last")
    frame["group"] = frame.groupby("asset")["group"].ffill().fillna(-1)
    frame = frame.astype({"life": int, "group": int}).drop(columns=["replaced", "serial"])
    return frame.sort_values(["asset", "life", "point", "day"], ignore_index=True)


def rows_saying_yes(table: Table, column: str) -> BoolArray:
    """A date counts as a yes."""
    dated = table.kinds[column] == "dates"
    return table.rows_where(column, lambda label: dated or str(label).casefold() in _YES)


def _says_replaced(label: object) -> bool:
    """A new battery or cable does not clear an instrument's record, so the remark must name
    nothing but the instrument."""
    rest = [word for word in words.plain(str(label)).split() if word not in _ABOUT_THE_INSTRUMENT]
    return all(event_kind(text) == "replacement" for text in (str(label), *rest))
