"""The parts in which every kind of result is described, once, for all outputs."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from pkgutil import resolve_name
from typing import Any

import pandas as pd

from wearcast.core.notes import Note
from wearcast.core.source import Source
from wearcast.report.chart import Chart
from wearcast.report.escaping import plain
from wearcast.report.text import Format, cell, exact, numbers

# By the name of its class, so that describing one kind of result never imports another.
_KINDS = {
    "Assessment": "assessment:describe",
    "ThicknessResult": "thickness:describe",
    "FoulingResult": "fouling:describe",
    "CalibrationResult": "calibration:describe",
    "HealthResult": "health:describe",
    "Population": "lifetime:describe",
    "Backtest": "backtest:describe",
    "Smoothing": "smoothing:describe",
    "Fusion": "fusion:describe",
    "SensorFit": "sensor:describe_fit",
    "SensorPrediction": "sensor:describe_prediction",
    "Inspection": "inspection:describe",
}


@dataclass(frozen=True, eq=False)
class Column:
    """Values, and how to write each. A terminal that is too narrow drops `spare` columns."""

    label: str
    values: Any
    format: Format = cell
    numeric: bool = False
    spare: bool = False

    def cells(self, count: int | None = None) -> list[str]:
        return [plain(self.format(value)) for value in pd.Series(self.values).iloc[:count].tolist()]


def figures(label: str, values: Any, format: Format | None = None, spare: bool = False) -> Column:
    return Column(label, values, format or numbers(values), numeric=True, spare=spare)


def column_of(label: object, values: pd.Series, spare: bool = False) -> Column:
    """A column written as its type suggests."""
    if pd.api.types.is_float_dtype(values):
        return figures(str(label), values, spare=spare)
    return Column(str(label), values, exact, pd.api.types.is_integer_dtype(values), spare)


@dataclass(frozen=True, eq=False)
class Table:
    """`alarms` marks the rows that need action now. A page lists `most` rows, by default all,
    with a box to filter them if they are many or are `searched`."""

    columns: Sequence[Column]
    noun: str = "row"
    alarms: Any = ()
    most: int | None = None
    searched: bool = False

    def __len__(self) -> int:
        return len(self.columns[0].values)


@dataclass(frozen=True)
class Charts:
    """Charts by name, each drawn only when it is wanted. A page shows the first `most`."""

    draws: Mapping[Any, Callable[[], Chart]]
    most: int = 60
    noun: str = "asset"


@dataclass(frozen=True)
class Section:
    """Paragraphs, tables and charts under a title. The terminal prints the sections that are
    `brief`, and passes over their charts."""

    title: str
    parts: Sequence[str | Table | Charts]
    brief: bool = False


@dataclass(frozen=True, eq=False)
class Document:
    """`headline` is the answer, its main sentence first. `facts` are the assumptions and units,
    of which the terminal shows the `printed_facts`, after so many `printed_notes`.

    Every export holds `table`. JSON and the workbook add the `sheets`; JSON alone has the single
    `values`, and the workbook alone the long `workings`.
    """

    title: str
    headline: Sequence[str]
    sections: Sequence[Section]
    table: pd.DataFrame
    notes: Sequence[Note] = ()
    facts: Mapping[str, str] = field(default_factory=dict)
    sources: Sequence[Source] = ()
    sheets: Mapping[str, pd.DataFrame] = field(default_factory=dict)
    values: Mapping[str, Any] = field(default_factory=dict)
    workings: Mapping[str, pd.DataFrame] = field(default_factory=dict)
    printed_facts: Sequence[str] = ()
    printed_notes: int = 8


def describe(result: Any) -> Document:
    """The document of any of wearcast's results."""
    for kind in type(result).__mro__:
        if kind.__name__ in _KINDS:
            return resolve_name(f"wearcast.report.kinds.{_KINDS[kind.__name__]}")(result)
    raise TypeError(
        f"Expected the result of a wearcast function such as assess; got {type(result).__name__}."
    )
