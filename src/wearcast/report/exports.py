"""A result for other programs: JSON and CSV."""

import json
import math
import re
from collections.abc import Mapping
from dataclasses import asdict, is_dataclass
from datetime import date
from pathlib import PurePosixPath
from typing import Any

import numpy as np
import pandas as pd

from wearcast.core.version import __version__
from wearcast.report.notes import notes_frame
from wearcast.report.parts import describe

# What a spreadsheet would run: a leading =, +, - or @ that does not just sign a number.
_FORMULA = re.compile(r"(?![+-][\d.,]*\Z)(?=\s*[=+\-@＝＋－＠]|[\t\r])")


def as_json(result: Any) -> str:
    """One object: `assets` is the table as a list of rows, with `notes` beside it. Dates are
    ISO 8601, and what is infinite or unknown is null."""
    document = describe(result)
    next_date, next_action = document.next_step
    whole = {
        "summary": " ".join(document.headline),
        "gravity": document.gravity,
        "first_action": document.first_action or None,
        "next_date": next_date,
        "next_action": next_action or None,
        "assets": document.table,
        "notes": notes_frame(document.notes),
        **document.values,
        **document.sheets,
        "assumptions": document.facts,
        "inputs": [{"name": file.name, "sha256": file.digest or None} for file in document.sources],
        "site": document.site or None,
        "author": document.author or None,
        "issued": document.issued,
        "version": __version__,
    }
    return json.dumps(_jsonable(whole), allow_nan=False)


def _jsonable(value: Any) -> Any:
    """A value in the types that JSON has."""
    if isinstance(value, float):
        return value if math.isfinite(value) else None
    if isinstance(value, str | int):
        return value
    if value is None or value is pd.NaT or value is pd.NA:
        return None
    if isinstance(value, pd.DataFrame):
        names = list(map(str, value))
        columns = [_jsonable(cells) for _, cells in value.items()]
        return [dict(zip(names, row, strict=True)) for row in zip(*columns, strict=True)]
    if isinstance(value, pd.Series | np.ndarray | np.generic):
        return _jsonable(value.tolist())
    if isinstance(value, Mapping):
        return {str(key): _jsonable(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return list(map(_jsonable, value))
    if is_dataclass(value) and not isinstance(value, type):
        return _jsonable(asdict(value))
    return value.isoformat() if isinstance(value, date | pd.Timedelta) else str(value)


def csv_bytes(table: pd.DataFrame) -> bytes:
    """The table, with an apostrophe before any text that a spreadsheet would run as a formula.
    Excel reads UTF-8 only after a byte-order mark, so there is one if the text needs it."""
    safe = table.rename(columns=_without_formula)
    for place, kind in enumerate(table.dtypes):
        if kind.kind == "O":
            safe.isetitem(
                place, pd.array([*map(_without_formula, table.iloc[:, place])], dtype=object)
            )
    text = safe.to_csv(index=False, lineterminator="\r\n")
    return text.encode("ascii" if text.isascii() else "utf-8-sig", "backslashreplace")


def _without_formula(value: Any) -> Any:
    return f"'{value}" if isinstance(value, str) and _FORMULA.match(value) else value


def download_name(source: str, output: str) -> str:
    """A name for an output that says which input it came from, such as walls-results.xlsx."""
    stem = re.sub(r'[\x00-\x1f\x7f<>:"/\\|?*]+', " ", PurePosixPath(source).stem)[:80].strip(" .")
    return f"{stem}-{output}" if stem else output
