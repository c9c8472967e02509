"""The kind of event in each row: of a column of the readings, or of a table of events."""

import re
from collections.abc import Hashable
from typing import Any

import numpy as np

from wearcast.core.errors import InputError
from wearcast.core.notes import Note
from wearcast.tables import words
from wearcast.tables.questions import listed
from wearcast.tables.schema.auxiliary.event_subjects import EventSubjects
from wearcast.tables.schema.auxiliary.event_words import event_kind
from wearcast.tables.schema.columns import best_matches
from wearcast.tables.table import Table

_CLEANING_GRADES = ("light", "medium", "heavy", "minor", "major", "deep", "chemical", "mechanical")
_YES = re.compile(r"y|yes|1|true|x|✓|✔|√|done|是|ja|oui|si|sí|sim")


def marked_kinds(
    table: Table, column: str, labels: list[Hashable], subjects: EventSubjects
) -> tuple[list[Any], list[Note]]:
    """The kind of event that each label in a column of the readings stands for.

    A tick or a date stands for the kind in the column's header.
    """
    header_kind, place = event_kind(column), table.place(column)
    dated = table.kinds[column] == "dates"
    ticks = {label for label in labels if dated or _YES.fullmatch(str(label).casefold())}
    if ticks and not header_kind:
        raise InputError(
            f"{place}: its marks do not say what happened. "
            'Head it "replaced", "cleaned" or "shutdown", or write those words in its cells.',
            "events",
        )
    if subjects.renews(header_kind):
        subjects.check_title(column, place)
    # Under "Cleaned" any word is a grade, but "TBC" under "Replaced" must not renew a wall.
    graded = header_kind not in (None, "replacement") and table.kinds[column] == "text"
    # Under a header that gives the kind, a plain "no" needs no note.
    worded = [
        label
        for label in labels
        if label not in ticks and not (header_kind and event_kind(label) == "")
    ]
    kinds, notes = _worded_kinds(table, column, worded, header_kind if graded else "", subjects)
    return [header_kind if label in ticks else kinds.get(label, "") for label in labels], notes


def logged_kinds(
    table: Table, free: list[str], time: str, has_ends: bool, subjects: EventSubjects
) -> tuple[list[Any], str | None, list[Note]]:
    """The kind of each row in a table of events, the column that says so, and notes.

    Where the cells do not say, a header or the name of the sheet or the file may.
    """
    titles = [time, table.form.sheet or "", table.source.name]
    implied = next(filter(None, map(event_kind, titles)), None)
    implied = None if implied == "restart" else implied
    # To a historian "shutdown" is no reading, so a column of that word alone counts as empty.
    texts = [c for c in free if table.kinds[c] in ("text", "empty") and table.labels(c)[1]]
    with_kinds = [c for c in texts if any(map(event_kind, table.labels(c)[1][:200]))]
    found = best_matches(with_kinds, words.KIND) or with_kinds or best_matches(texts, words.KIND)
    if column := next(iter(found), None):
        codes, labels = table.labels(column)
        graded = all(words.is_only(str(label), _CLEANING_GRADES) for label in labels)
        default = event_kind(column) or implied or ("cleaning" if graded else "")
        by_label, notes = _worded_kinds(table, column, labels, default, subjects)
        kinds = [by_label[labels[code]] if code >= 0 else default for code in codes]
        if (codes < 0).any():
            notes += _taken_as(table, column, [""], default)
        uses_default = (codes < 0).any() or None in map(event_kind, labels)
        titles = [column, *titles] if uses_default else []
    else:
        default = implied or ("shutdown" if has_ends else "replacement")
        message = f"{table.source.name} does not name its events, so each was taken as a {default}."
        kinds = [default] * len(table.rows)
        notes = [Note("assumed", f'{message} Add a "kind" column to change that.')]

    if subjects.renews(default):
        for title in titles:
            subjects.check_title(title, table.source.name)
    renewals = np.array([subjects.renews(kind) for kind in kinds], bool)
    if column:  # Where the kind's own cell names what was renewed, no other cell is in question.
        renewals &= ~table.rows_where(column, subjects.is_named_in)
    # A column such as "Method" or "Gauge" says how the work was checked, and not what it was on.
    others = words.lacking(texts, ("method", "by", "instrument", "gauge", "ndt", "nde", "verified"))
    for other in (other for other in others if other != column):
        codes, labels = table.labels(other)
        for code in np.unique(codes[renewals & (codes >= 0)]):
            subjects.check_detail(labels[code], table.place(other))
    return kinds, column, notes


def _worded_kinds(
    table: Table, column: str, labels: list[Hashable], default: str, subjects: EventSubjects
) -> tuple[dict[Hashable, Any], list[Note]]:
    """Each label's kind, which is `default` for unknown words, and notes on what is no event."""
    kinds, unknown, idle, place = {}, [], [], table.place(column)
    for label in labels:
        said = event_kind(label)
        kinds[label] = subjects.asset_kind(label, default if said is None else said, place)
        if said is None and kinds[label] == default:
            unknown.append(label)
        elif not kinds[label]:
            idle.append(label)
    return kinds, _taken_as(table, column, unknown, default) + _taken_as(table, column, idle, "")


def _taken_as(table: Table, column: str, labels: list[Hashable], kind: str) -> list[Note]:
    """A note on what some labels were taken as, if there are any."""
    message = (
        f"{table.place(column)}: took {listed(labels)} as {f'a {kind}' if kind else 'no event'}. "
        "The known kinds are replacement, cleaning, calibration and shutdown."
    )
    return [Note("assumed", message)] if labels else []
