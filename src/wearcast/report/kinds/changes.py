"""What changed since an earlier date, as the opening of a report."""

from dataclasses import replace
from datetime import datetime
from typing import Any

import pandas as pd

from wearcast.fleet.changes import OVERDUE, PAST_LIMIT
from wearcast.report.parts import Column, Document, Part, ReportTable, Section
from wearcast.report.text import Format, cell_text, column_format, day_text, reading_format
from wearcast.tables.questions import counted


def opened_with_changes(
    document: Document, changes: pd.DataFrame, since: str, noun: str = "asset"
) -> Document:
    """The document with a result's `changes` as its first section, and in its exports."""
    part: Part = "Nothing has changed that calls for action."
    sentence = f"No changes since {since}."
    if len(changes):
        part = _table(changes, noun)
        counts = changes["change"].value_counts(sort=False)
        tally = ", ".join(f"{change} ({count:,})" for change, count in counts.items())
        sentence = f"{counted(len(changes), 'change')} since {since}: {tally}."
    return replace(
        document,
        headline=[*document.headline, sentence],
        sections=[Section(f"What changed since {since}", [part], brief=True), *document.sections],
        sheets={"changes": changes, **document.sheets},
    )


def _table(changes: pd.DataFrame, noun: str) -> ReportTable:
    # Before and after mix readings, rates and dates, so each quantity has a format of its own.
    cells = changes[["before", "after"]].to_numpy(object, copy=True)
    for quantity, rows in changes.groupby("quantity").indices.items():
        numbers = [value for value in cells[rows].flat if isinstance(value, float)]
        format = (reading_format if str(quantity).startswith("reading") else column_format)(numbers)
        cells[rows] = [[_text(value, format) for value in pair] for pair in cells[rows]]
    kinds = changes["change"]
    columns = [
        Column(noun.capitalize(), changes["asset"]),
        Column("Point", changes.get("point")),
        Column("Change", kinds, str.capitalize),
        Column("What is compared", changes["quantity"]),
        Column("Before", cells[:, 0], numeric=True),
        Column("After", cells[:, 1], numeric=True),
    ]
    return ReportTable(columns, "change", alarms=kinds == PAST_LIMIT, warnings=kinds == OVERDUE)


def _text(value: Any, format: Format) -> str:
    if isinstance(value, float):
        return format(value)
    return day_text(value) if isinstance(value, datetime) else cell_text(value)
