"""What changed since an earlier date, as the opening of any report."""

from dataclasses import replace
from datetime import datetime
from typing import Any

import pandas as pd

from wearcast.fleet.changes import OVERDUE, PAST_LIMIT
from wearcast.report.parts import Column, Document, ReportTable, Section
from wearcast.report.text import as_typed, cell, day, exact, numbers
from wearcast.tables.questions import counted


def opened_with_changes(
    document: Document, changes: pd.DataFrame, since: str, noun: str = "asset"
) -> Document:
    """The document with a result's `changes` as its first section, and in its exports."""
    parts: list[Any] = ["Nothing has changed that calls for action."]
    said = f"No changes since {since}."
    if len(changes):
        kinds, (before, after) = changes["change"], _written(changes)
        columns = [
            Column(noun.capitalize(), changes["asset"], exact),
            *([Column("Point", changes["point"], exact)] if "point" in changes else []),
            Column("Change", kinds, str.capitalize),
            Column("What is compared", changes["quantity"]),
            Column("Before", before, numeric=True),
            Column("After", after, numeric=True),
        ]
        parts = [ReportTable(columns, "change", kinds == PAST_LIMIT, warnings=kinds == OVERDUE)]
        tally = (f"{kind} ({count:,})" for kind, count in kinds.value_counts(sort=False).items())
        said = f"{counted(len(changes), 'change')} since {since}: {', '.join(tally)}."
    return replace(
        document,
        headline=[*document.headline, said],
        sections=[Section(f"What changed since {since}", parts, brief=True), *document.sections],
        sheets={"changes": changes, **document.sheets},
    )


def _written(changes: pd.DataFrame) -> list[list[str]]:
    """Before and after as text, with one format for each quantity."""
    values = changes[["before", "after"]].to_numpy(object, copy=True)
    for quantity, rows in changes.groupby("quantity").indices.items():
        own = values[rows]
        figures = [value for value in own.ravel() if isinstance(value, float)]
        format = (as_typed if str(quantity).startswith("reading") else numbers)(figures)
        values[rows] = [
            [
                format(one)
                if isinstance(one, float)
                else day(one)
                if isinstance(one, datetime)
                else cell(one)
                for one in pair
            ]
            for pair in own
        ]
    return values.T.tolist()
