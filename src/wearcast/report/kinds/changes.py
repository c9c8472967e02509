"""What changed since an earlier date, as the opening of any report."""

from dataclasses import replace
from typing import Any

import pandas as pd

from wearcast.report.parts import Column, Document, ReportTable, Section
from wearcast.report.text import as_typed, cell, counted, day, exact, words

_GRAVE = "past_limit|overdue"


def opened_with_changes(document: Document, changes: pd.DataFrame, since: str) -> Document:
    """The document with the changes as its first section, and in its exports.

    `changes` has the columns asset, change, before and after, worst first.
    """
    parts: list[Any] = ["Nothing has changed that calls for action."]
    if len(changes):
        columns = [
            Column("Asset", changes["asset"], exact),
            Column("Change", changes["change"], _sentence),
            Column("Before", changes["before"], _value, numeric=True),
            Column("After", changes["after"], _value, numeric=True),
        ]
        grave = changes["change"].str.replace(" ", "_").str.contains(_GRAVE)
        parts = [ReportTable(columns, "change", grave)]
    tally = counted(len(changes), "change") if len(changes) else "No changes"
    return replace(
        document,
        headline=[*document.headline, f"{tally} since {since}."],
        sections=[Section(f"What changed since {since}", parts, brief=True), *document.sections],
        sheets={"changes": changes, **document.sheets},
    )


def _sentence(change: str) -> str:
    text = words(change)
    return text[:1].upper() + text[1:]


def _value(value: Any) -> str:
    """One column holds readings, rates, dates and statuses."""
    if isinstance(value, pd.Timestamp):
        return day(value)
    return as_typed(value)(value) if isinstance(value, float) else cell(value).replace("_", " ")
