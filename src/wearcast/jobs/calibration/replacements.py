"""Where a tag's instrument was replaced, and so where its record starts afresh."""

import re
from typing import Any

import numpy as np
import pandas as pd

from wearcast.core.arrays import BoolArray, FloatArray
from wearcast.jobs.calibration.columns import headed_as
from wearcast.tables import words
from wearcast.tables.schema.auxiliary.event_words import event_kind
from wearcast.tables.table import Table

SERIAL = ("serial", "sn", "s n", "序列号", "出厂编号")
_REPLACED = ("replaced", "replacement", "更换")
_REMARKS = ("event", "action", "work", "result", "status", "comment", "remark", "note")
_YES = re.compile(r"y|yes|1|true|x|是|ja|oui|si")


def replacements(table: Table, given: Any, used: dict[str, str]) -> tuple[BoolArray, FloatArray]:
    """The rows that say that the instrument was replaced, and a code for each serial number."""
    marked, serial = np.zeros(len(table.rows), bool), np.full(len(table.rows), np.nan)
    if given is None:
        about = (*_REPLACED, *SERIAL, *_REMARKS, *(f"{word}s" for word in _REMARKS))
        columns = [c for c in table.kinds if c not in used.values() and words.holds(c, about)]
        columns = [
            c for c in columns if not words.holds(c, ("standard", "calibrator", "reference"))
        ]
    else:
        columns = list(filter(None, [headed_as(table, given, "replaced", (), ())]))
    for column in columns:
        codes, labels = table.labels(column)
        if words.holds(column, SERIAL):
            used["serial"], serial = column, np.where(codes < 0, np.nan, codes)
            continue
        ticks = given is not None or words.holds(column, _REPLACED)
        said = [_says_replaced(str(label)) for label in labels]
        if ticks or any(said):
            used["replaced" if "replaced" not in used else f"replaced {column}"] = column
            marked |= np.array([*said, False])[codes] | (ticks and ticked(table, column))
    return marked, serial


def ticked(table: Table, column: str) -> BoolArray:
    """The rows that say yes, or give a date."""
    codes, labels = table.labels(column)
    yes = [bool(_YES.fullmatch(str(label).casefold())) for label in labels]
    return codes >= 0 if table.kinds[column] == "dates" else np.array([*yes, False])[codes]


def _says_replaced(remark: str) -> bool:
    """A new battery or cable does not clear an instrument's record, so the remark must name
    nothing but the instrument."""
    plain = ("instrument", "transmitter", "sensor", "gauge", "unit", "device", "with", "new", "and")
    more = ("out", "failed", "fail", "was", "the", "spare", "by", "a", "installed", "calibrated")
    rest = [word for word in words.plain(remark).split() if word not in plain + more]
    return event_kind(remark) == "replacement" and all(event_kind(w) == "replacement" for w in rest)


def by_life(frame: pd.DataFrame) -> pd.DataFrame:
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
        new = swaps.assign(found=np.nan, marked=False, left=swaps["left"].fillna(0))
        frame = pd.concat([frame[~frame["replaced"]], old, new]).sort_values(
            ["asset", "day", "life"]
        )
    else:
        frame["life"] = 0
    frame["group"] = frame.groupby(["asset", "life"])["group"].transform("last")
    frame["group"] = frame.groupby("asset")["group"].ffill().fillna(-1)
    frame = frame.astype({"life": int, "group": int}).drop(columns=["replaced", "serial"])
    return frame.sort_values(["asset", "life", "point", "day"], ignore_index=True)
