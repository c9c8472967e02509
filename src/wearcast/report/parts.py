"""The parts in which every kind of result is described, once, for all outputs."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from datetime import date
from functools import cache, cached_property, partial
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
from wearcast.report.text import Format, column_format, day_text, exact, reading_format
from wearcast.tables.questions import counted

# The function in `kinds/` that describes each kind of result. Both are given by name, so that
# describing one kind never imports another.
_KINDS = {
    "Assessment": "assessment.document:describe",
    "ThicknessResult": "thickness.document:describe",
    "FoulingResult": "fouling.document:describe",
    "CalibrationResult": "calibration:describe",
    "HealthResult": "health:describe",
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


@dataclass(frozen=True, eq=False)
class Column:
    """Values, and how to write each.

    A `numeric` column is aligned right, and words among its values, such as "beyond", are shown
    as they are. A terminal that is too narrow drops the `spare` columns.
    """

    label: str
    values: Any
    format: Format = exact
    numeric: bool = False
    spare: bool = False

    @staticmethod
    def counts(label: str, values: Any, spare: bool = False) -> "Column":
        return figures(label, values, "{:,}".format, spare)

    @staticmethod
    def readings(label: str, values: Any, spare: bool = False) -> "Column":
        """Readings or limits, with every digit that the user gave."""
        return figures(label, values, reading_format(values), spare)

    @staticmethod
    def by_type(label: object, values: pd.Series, spare: bool = False) -> "Column":
        """A column of the user's, whose type is not known in advance."""
        if pd.api.types.is_float_dtype(values):
            return figures(str(label), values, spare=spare)
        return Column(str(label), values, exact, pd.api.types.is_integer_dtype(values), spare)

    def cells(self, count: int | None = None) -> list[str]:
        """The first values as text, by default all of them."""
        return [
            plain(value if self.numeric and isinstance(value, str) else self.format(value))
            for value in pd.Series(self.values).iloc[:count].tolist()
        ]


def figures(label: str, values: Any, format: Format | None = None, spare: bool = False) -> Column:
    """A column of numbers or dates. By default its numbers all have the same decimals."""
    return Column(label, values, format or column_format(values), numeric=True, spare=spare)


@dataclass(eq=False)
class ReportTable:
    """Columns of equal length. Any whose values are None is left out."""

    columns: Sequence[Column]
    noun: str = "row"  # What a row stands for.
    alarms: Any = False  # For each row, whether it needs action now.
    warnings: Any = False  # For each row, whether it soon will.
    tags: Any = ""  # For each row, words that the page's filter finds although no column has them.
    main: bool = False  # The main table's filter also narrows the page's charts.
    most: int | None = None  # The most rows that a page lists.

    def __post_init__(self) -> None:
        self.columns = [column for column in self.columns if column.values is not None]

    def __len__(self) -> int:
        return len(self.columns[0].values)

    @property
    def gravities(self) -> list[str]:
        """For each row, "alarm", "warning" or nothing."""
        flags = [np.full(len(self), flag, bool) for flag in (self.alarms, self.warnings)]
        return np.select(flags, ["alarm", "warning"], "").tolist()

    @property
    def assets(self) -> list[Any]:
        """Each row's asset, if the first column is the "asset" column of a result's table."""
        values = self.columns[0].values
        return values.tolist() if getattr(values, "name", None) == "asset" else []


@dataclass(frozen=True)
class Charts:
    """Charts by name, each made only when it is wanted. A page shows the first `most`.

    With `per_asset` the names are assets. The page then holds every chart, and opens it from the
    asset's name in any table.
    """

    makers: Mapping[Any, Callable[[], Chart]]
    most: int = 60
    noun: str = "asset"
    per_asset: bool = False

    @staticmethod
    def by_row(rows: pd.DataFrame, chart: Callable[[Any], Chart], noun: str = "asset") -> "Charts":
        """A chart for each row of a table of assets. `chart` is given the row as a named tuple."""
        tuples = cache(lambda: list(rows.itertuples()))  # Lazy, since the terminal draws no chart.

        def make(place: int) -> Chart:
            return chart(tuples()[place])

        makers = {name: partial(make, place) for place, name in enumerate(rows["asset"].tolist())}
        return Charts(makers, 24, noun, per_asset=True)


Part = str | ReportTable | Charts


@dataclass(frozen=True)
class Section:
    """Paragraphs, tables and charts under a title. The terminal prints only the sections that are
    `brief`, and leaves out their charts."""

    title: str
    parts: Sequence[Part]
    brief: bool = False


@dataclass(frozen=True, eq=False)
class Document:
    """All that a result has to say. The terminal, the page and the exports are drawn from it."""

    title: str
    headline: Sequence[str]  # The answer, with its main sentence first.
    sections: Sequence[Section]
    table: pd.DataFrame  # The result's full table, which every export holds.
    notes: Sequence[Note] = ()
    facts: Mapping[str, str] = field(default_factory=dict)  # The assumptions and units.
    sources: Sequence[Source] = ()

    # The first page.
    gravity: Gravity = "neutral"
    overdue: bool = False  # Whether the low end of some life has passed.
    first_action: str = ""
    # By when, as a date or as words such as "Within 300 hours", and what to do by then.
    next_step: tuple[Any, str] = (None, "")
    highlights: Mapping[str, str] = field(default_factory=dict)  # A few figures, by label.
    as_of: str = ""  # The time that the answer is for, where that is not today.
    site: str = ""
    author: str = ""
    issued: date = field(default_factory=today)

    # The terminal prints only these facts, and so many notes.
    printed_facts: Sequence[str] = ()
    printed_notes: int = 8

    # The exports.
    sheets: Mapping[str, pd.DataFrame] = field(default_factory=dict)  # In JSON and the workbook.
    values: Mapping[str, Any] = field(default_factory=dict)  # In JSON alone.
    workings: Mapping[str, pd.DataFrame] = field(default_factory=dict)  # In the workbook alone.
    summary: ReportTable | None = None  # The workbook opens on it, or else on the main table.
    attachments: Mapping[str, Callable[[], bytes]] = field(default_factory=dict)  # Further files.

    @property
    def parts(self) -> list[Part]:
        return [part for section in self.sections for part in section.parts]

    @property
    def charts(self) -> list[Charts]:
        return [part for part in self.parts if isinstance(part, Charts)]

    @cached_property
    def main_table(self) -> ReportTable | None:
        """The table that is marked as the main one, or else the first."""
        tables = [part for part in self.parts if isinstance(part, ReportTable)]
        return max(tables, key=lambda table: table.main, default=None)

    @property
    def issue(self) -> dict[str, str]:
        """Who issued the report, for where and when, by label."""
        issue = {"Site": self.site, "Author": self.author, "Date of issue": day_text(self.issued)}
        return {label: text for label, text in issue.items() if text}

    @property
    def steps(self) -> dict[str, str]:
        """What to do first and what comes next, by label, after any date that they count from."""
        steps = {"As of": self.as_of, "Do first": self.first_action}
        when, action = self.next_step
        if isinstance(when, str):
            steps["Next"] = f"{when}: {action}"
        elif not pd.isna(when):
            steps["Next date"] = f"{day_text(when)}: {action}"
        return {label: text for label, text in steps.items() if text}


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
    table = ReportTable([Column.by_type(name, values) for name, values in rows.items()])
    headline = [f"The table has {counted(len(rows), 'row')}."]
    sections = [Section("Table", [table], brief=True)]
    return Document("Results", headline, sections, rows, result.notes, sources=result.sources)
