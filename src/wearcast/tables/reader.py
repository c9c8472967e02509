"""Reading a table from a file or a frame."""

from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from wearcast.core.source import Source
from wearcast.tables.table import Table


def read(
    source: Any, *, sheet: Any = None, encoding: str | None = None, dayfirst: bool | None = None
) -> pd.DataFrame:
    return load(source, sheet=sheet, encoding=encoding, dayfirst=dayfirst).frame


def load(
    source: Any,
    *,
    sheet: Any = None,
    encoding: str | None = None,
    dayfirst: bool | None = None,
    name: str | None = None,
) -> Table:
    if isinstance(source, Table):
        return source
    if isinstance(source, pd.DataFrame):
        return Table(source, np.arange(len(source)) + 2)
    frame, path = pd.read_csv(source, encoding=encoding), Path(source)
    return Table(frame, np.arange(len(frame)) + 2, source=Source(name or path.name, path))
