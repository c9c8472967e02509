"""Tables that already have typed columns: pandas and other frames, and Parquet."""

import io
from collections import Counter
from collections.abc import Mapping
from typing import Any

import pandas as pd

from wearcast.core.errors import InputError
from wearcast.tables import size_limits
from wearcast.tables.cells.text import as_text
from wearcast.tables.formats.header import column_letter


def as_pandas(source: Any) -> pd.DataFrame:
    """Any frame as a pandas one with plain text headers, and with a meaningful index as columns."""
    if isinstance(source, pd.Series):
        source = source.to_frame("value" if source.name is None else source.name)
    elif isinstance(source, Mapping | list):
        source = pd.DataFrame(source)
    elif not isinstance(source, pd.DataFrame):
        source = _from_other_library(source)
    source = _with_plain_types(source)
    index = source.index
    if any(name is not None for name in index.names) or index.dtype.kind in "MmO":
        unnamed = "time" if index.dtype.kind in "Mm" else "index"
        names = [unnamed if name is None else name for name in index.names]
        if len(set(names)) == len(names) and not any(name in source.columns for name in names):
            source = source.reset_index(names=names)
    labels = source.columns.tolist()
    names = []
    for at, label in enumerate(labels):
        levels = label if isinstance(label, tuple) else (label,)
        names.append(" ".join(filter(None, map(as_text, levels))) or f"column {column_letter(at)}")
    counts = Counter(names)
    names = [
        f"{name} (column {column_letter(at)})" if counts[name] > 1 else name
        for at, name in enumerate(names)
    ]
    return source if names == labels else source.set_axis(names, axis="columns")


def read_parquet(data: bytes, name: str) -> pd.DataFrame:
    """A Parquet file's frame, once its metadata has shown that it is within the size limits."""
    try:
        from pyarrow import ArrowException, parquet
    except ImportError as error:
        message = f'{name} is a Parquet file. To read it, run: pip install "wearcast[parquet]"'
        raise InputError(message) from error
    try:
        file = parquet.ParquetFile(io.BytesIO(data))
        metadata = file.metadata
        size_limits.check_shape(name, metadata.num_rows, metadata.num_columns)
        groups = map(metadata.row_group, range(metadata.num_row_groups))
        size_limits.check(name, "bytes unpacked", sum(group.total_byte_size for group in groups))
        return as_pandas(file.read().to_pandas(date_as_object=False))
    except (ArrowException, OSError) as error:
        message = f"{name} cannot be opened as Parquet ({error}). Export it again."
        raise InputError(message) from error


def _with_plain_types(frame: pd.DataFrame) -> pd.DataFrame:
    """Arrow's types, and periods, as the types that the rest of the reader knows."""
    unusual = pd.ArrowDtype | pd.PeriodDtype
    positions = [at for at, dtype in enumerate(frame.dtypes) if isinstance(dtype, unusual)]
    if isinstance(frame.index.dtype, unusual):
        frame = frame.set_axis(pd.Index(_plain_array(frame.index), name=frame.index.name))
    if positions:
        frame = frame.copy(deep=False)
    for at in positions:
        frame.isetitem(at, _plain_array(frame.iloc[:, at]))
    return frame


def _plain_array(cells: Any) -> Any:
    if isinstance(cells.dtype, pd.PeriodDtype):
        return cells.array.to_timestamp()
    return cells.array.__arrow_array__().to_pandas(date_as_object=False).array


def _from_other_library(source: Any) -> pd.DataFrame:
    """A polars, Arrow or other frame, converted through NumPy so that pyarrow is not needed."""
    import narwhals

    frame = narwhals.from_native(source, pass_through=True)
    if isinstance(frame, narwhals.LazyFrame):
        frame = frame.collect()
    if not isinstance(frame, narwhals.DataFrame):
        raise InputError(f"Expected a path or a DataFrame, not {type(source).__name__}.")
    columns = {}
    for name, dtype in frame.schema.items():
        if zone := getattr(dtype, "time_zone", None):
            utc = frame[name].dt.convert_time_zone("UTC").dt.replace_time_zone(None)
            columns[name] = pd.DatetimeIndex(utc.to_numpy(), tz="UTC").tz_convert(zone)
        elif dtype.is_nested() or dtype in (narwhals.Int128, narwhals.UInt128):
            columns[name] = pd.Series(frame[name].to_list(), dtype=object)
        else:
            columns[name] = frame[name].to_numpy()
    return pd.DataFrame(columns)
