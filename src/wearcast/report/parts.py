"""The parts in which every kind of result is described, once, for all outputs."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from datetime import date
from functools import cached_property, partial
from pkgutil import resolve_name
from typing import Any, Literal

import numpy as np
import pandas as pd

from wearcast.core.display import Displayed
from wearcast.core.measures.clock import today
from wearcast.core.notes import Note
from wearcast.core.source import Source
from wearcast.report.drawing.chart import Chart
from wearcast.report.escaping import plain
from wearcast.report.text import Format, as_typed, cell, day, exact, numbers
from wearcast.tables.questions import counted

# The function in `kinds/` that describes each kind of result. Both are given by name, so that
# describing one kind never imports another.
_KINDS = {
    "Assessment": "assessment.document:describe",
    "ThicknessResult": "thickness.document:describe",
    "FoulingResult": "fouling.document:describe",
    "CalibrationResult": "calibration.document:describe",
    "HealthResult": "health.document:describe",
    "Population": "lifetime.document:describe",
    "Backtest": "backtest:describe",
    "Smoothing": "studies.smoothing:describe",
    "Fusion": "studies.fusion:describe",
    "FilterComparison": "studies.comparisons:describe_filters",
    "LagComparison": "studies.comparisons:describe_lags",
    "SensorFit": "studies.sensor:describe_fit",
    "SensorPrediction": "studies.sensor:describe_prediction",
    "Inspection": "inspection:describe",
}

Gravity = Literal["alarm", "warning", "good", "neutral"]
GRAVITY_WORDS = {"alarm": "Act now", "warning": "Needs attention", "good": "Nothing urgent"}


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
    """A column of numbers or dates, set right. By default its numbers have the same decimals."""
    return Column(label, values, format or numbers(values), numeric=True, spare=spare)


def typed(label: str, values: Any, spare: bool = False) -> Column:
    """A column of readings or limits, with every digit that the user gave."""
    return figures(label, values, as_typed(values), spare)


def column_of(label: object, values: pd.Series, spare: bool = False) -> Column:
    """A column written as its type suggests."""
    if pd.api.types.is_float_dtype(values):
        return figures(str(label), values, spare=spare)
    return Column(str(label), values, exact, pd.api.types.is_integer_dtype(values), spare)


@dataclass(frozen=True, eq=False)
class ReportTable:
    """`alarms` marks the rows that need action now, and `warnings` those that soon will.

    A page lists `most` rows, by default all. The table that is `searched` is the report's main
    one: its filter also narrows the charts, and finds each row's `tags`, which are words that no
    column shows.
    """

    columns: Sequence[Column]
    noun: str = "row"
    alarms: Any = ()
    most: int | None = None
    searched: bool = False
    warnings: Any = ()
    tags: Any = ()

    def __len__(self) -> int:
        return len(self.columns[0].values)

    @property
    def gravities(self) -> list[str]:
        """For each row, "alarm", "warning" or nothing."""
        marked = [
            np.asarray(flags, bool) if len(flags) else np.zeros(len(self), bool)
            for flags in (self.alarms, self.warnings)
        ]
        return np.select(marked, ["alarm", "warning"], "").tolist()

    @property
    def assets(self) -> list[Any]:
        """Each row's asset, if the first column is the "asset" column of a result's table."""
        values = self.columns[0].values
        return values.tolist() if getattr(values, "name", None) == "asset" else []


@dataclass(frozen=True)
class Charts:
    """Charts by name, each drawn only when it is wanted. A page shows the first `most`.

    With `per_asset` the names are assets. The page then holds every chart, and opens it from the
    asset's name in any table.
    """

    draws: Mapping[Any, Callable[[], Chart]]
    most: int = 60
    noun: str = "asset"
    per_asset: bool = False


def row_charts(rows: pd.DataFrame, chart: Callable[[Any], Chart], noun: str = "asset") -> Charts:
    """A chart for each row of a table of assets. `chart` is given the row as a named tuple."""
    return Charts(_RowCharts(rows, chart), 24, noun, per_asset=True)


@dataclass(frozen=True, eq=False)
class _RowCharts(Mapping[Any, Callable[[], Chart]]):
    """It does no work until a chart is asked for, since the terminal asks for none."""

    rows: pd.DataFrame
    chart: Callable[[Any], Chart]

    @cached_property
    def _by_name(self) -> dict[Any, Any]:
        return dict(zip(self, self.rows.itertuples(), strict=True))

    def __getitem__(self, name: Any) -> Callable[[], Chart]:
        return partial(self.chart, self._by_name[name])

    def __iter__(self) -> Iterator[Any]:
        return iter(self.rows["asset"].tolist())

    def __len__(self) -> int:
        return len(self.rows)


@dataclass(frozen=True)
class Section:
    """Paragraphs, tables and charts under a title. The terminal prints the sections that are
    `brief`, and passes over their charts."""

    title: str
    parts: Sequence[str | ReportTable | Charts]
    brief: bool = False


@dataclass(frozen=True, eq=False)
class Document:
    """`headline` is the answer, its main sentence first. `facts` are the assumptions and units,
    of which the terminal shows the `printed_facts`, after so many `printed_notes`.

    `gravity` sets the look of the answer. Under it stand `first_action`, then `next_date` (a date,
    or words such as "Within 300 hours") with its `next_action`, then a few `highlights`, which are
    figures by name. `as_of` is the time that the answer is for, where that is not today.

    The workbook opens on `summary`, by default the main table. Every export holds `table`. JSON
    and the workbook add the `sheets`; JSON alone has the single `values`, and the workbook alone
    the long `workings`. `attachments` makes any further files, by name.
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
    gravity: Gravity = "neutral"
    first_action: str = ""
    next_date: Any = None
    next_action: str = ""
    highlights: Mapping[str, str] = field(default_factory=dict)
    as_of: str = ""
    summary: ReportTable | None = None
    attachments: Mapping[str, Callable[[], bytes]] = field(default_factory=dict)
    site: str = ""
    author: str = ""
    issued: date = field(default_factory=today)

    @property
    def parts(self) -> list[str | ReportTable | Charts]:
        return [part for section in self.sections for part in section.parts]

    @cached_property
    def main_table(self) -> ReportTable | None:
        """The table that is searched, or else the first."""
        tables = [part for part in self.parts if isinstance(part, ReportTable)]
        return max(tables, key=lambda table: table.searched, default=None)

    @property
    def issue(self) -> dict[str, str]:
        """Who issued the report, for where and when, by label."""
        given = {
            "Site": self.site,
            "Author": self.author,
            "Date of issue": self.issued.isoformat(),
        }
        return {label: text for label, text in given.items() if text}

    @property
    def steps(self) -> dict[str, str]:
        """What to do first and the next date, by label, after any date that they count from."""
        given = {"As of": self.as_of, "Do first": self.first_action}
        steps = {label: text for label, text in given.items() if text}
        if not pd.isna(self.next_date):
            in_words = isinstance(self.next_date, str)
            label, when = (
                ("Next", self.next_date) if in_words else ("Next date", day(self.next_date))
            )
            steps[label] = f"{when}: {self.next_action}" if self.next_action else when
        return steps


def describe(result: Any, site: str | None = None, author: str | None = None) -> Document:
    """The document of any of wearcast's results, which may itself be a document already."""
    if isinstance(result, Document):
        return replace(result, site=site or result.site, author=author or result.author)
    for kind in type(result).__mro__:
        if kind.__name__ in _KINDS:
            document = resolve_name(f"wearcast.report.kinds.{_KINDS[kind.__name__]}")(result)
            return describe(document, site, author)
    if isinstance(result, Displayed):
        return describe(_plain_document(result), site, author)
    raise TypeError(
        f"Expected the result of a wearcast function such as assess; got {type(result).__name__}."
    )


def _plain_document(result: Any) -> Document:
    """The `table`, `notes` and `sources` of a result that has no entry in `_KINDS`."""
    rows = result.table
    table = ReportTable([column_of(name, values) for name, values in rows.items()])
    headline = [f"The table has {counted(len(rows), 'row')}."]
    sections = [Section("Table", [table], brief=True)]
    return Document("Results", headline, sections, rows, result.notes, sources=result.sources)
