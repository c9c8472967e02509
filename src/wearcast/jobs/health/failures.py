"""When each unit failed or was replaced, from a list, a column or a table."""

import os
import re
from collections.abc import Hashable, Iterable, Mapping
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from wearcast.core.arrays import BoolArray, FloatArray, IntArray
from wearcast.core.errors import InputError
from wearcast.core.notes import Note
from wearcast.core.register import Register
from wearcast.core.source import Source
from wearcast.tables import words
from wearcast.tables.questions import Question, counted, listed, quoted
from wearcast.tables.schema.auxiliary.event_kinds import EventSubjects, UnclearEvent, event_kind
from wearcast.tables.schema.auxiliary.loading import find_owners, load_auxiliary, time_column
from wearcast.tables.schema.codes import extremes
from wearcast.tables.schema.columns import best_matches, columns_of
from wearcast.tables.table import Table

_FAILURE = words.phrases("failed, failure, failures, fail, broken, breakdown, 故障, 失效, ausfall")
_STATE = ("event", "events", "status", "state", "outcome", "事件", "状态")
_SURVIVAL = ("censored", "running", "survived", "suspended")
_SAYS_FAILED = re.compile(r"\bfail|\bbroke|breakdown|\bdead\b|seiz|故障|失效|ausfall|panne")
_SAYS_NOT = re.compile(r"^(n|no|false|0|none|ok|否)$|\b(no|not|non|never|before)\b|无|未")
_SAYS_SOUND = re.compile(r"^$|normal|good|run|health|service|operat|censor|suspend|surviv|正常")
_CLAUSES = re.compile(r"[,;(]|\. | [-–] | (?:and|but) ")
_FILE_NAME = re.compile(r"\.(csv|tsv|txt|dat|xls[xm]?|ods|parquet)$", re.IGNORECASE)
_RANGE = re.compile(r"(\d{1,9}) ?(?:-|–|\.\.) ?(\d{1,9})")


class Ending(NamedTuple):
    """The end of a life, by failure or by replacement. `unit` is a place in the register."""

    unit: int
    time: float
    failed: bool


def failure_columns(table: Table, failed: Any, events: Any) -> dict[str, str]:
    """The columns that the options name, by option. With neither, the one that marks failures."""
    given = {"failed": failed, "events": events}
    if failed is not None or events is not None:
        return {
            option: table.column(name, option)
            for option, name in given.items()
            if isinstance(name, str) and table.matching(name)
        }
    headed = [c for c in table.kinds if words.is_only(c, _FAILURE + _SURVIVAL + ("is", "flag"))]
    dated = [c for c in best_matches(columns_of(table), _FAILURE) if table.kinds[c] == "dates"]
    worded = [c for c in best_matches(columns_of(table), _STATE) if _mentions_failure(table, c)]
    if len(found := headed or dated or worded) != 1:
        raise Question(
            f"{table.source.name}: which units failed? Give `failed` their names, or a column or "
            "table that marks the failures. The other units are taken to be running.",
            "failed",
            found,
        )
    return {"failed": found[0]}


class Endings:
    """Gathers the `ends` of lives, and marks the rows that were logged while a unit was `down`.

    `units` and `times` have an entry for each row of the table, and -1 or NaN for a blank.
    """

    def __init__(self, table: Table, register: Register, units: IntArray, times: FloatArray):
        self._table, self._register, self._units, self._times = table, register, units, times
        order = np.lexsort((times, units))
        self._order = order[(units[order] >= 0) & np.isfinite(times[order])]
        self._latest = extremes(times[self._order], units[self._order], len(register.assets))[1]
        self.ends: list[Ending] = []
        self.down = np.zeros(len(units), bool)
        self.notes: list[Note] = []
        self.sources: list[Source] = []

    def add(self, given: Any, option: str, reading: Mapping[str, Any]) -> None:
        """Take in `failed` or `events`, where it is not a column."""
        if isinstance(given, pd.Series) and given.dtype == bool:
            given = given.index[given]
        several = isinstance(given, list | tuple) and len(given) and all(map(_is_table, given))
        if option == "events" or several or _is_table(given):
            self._add_table(load_auxiliary(given, self._register, option, **reading), option)
        elif isinstance(given, Mapping):
            for name, time in given.items():
                [unit] = self._places([name])
                self._add(unit, self._register.clock.numbers([time], option)[0], True)
        else:
            many = isinstance(given, Iterable) and not isinstance(given, str)
            for unit in self._places(given if many else [given]):
                self._add(unit, np.nan, True)

    def add_column(self, column: str, option: str) -> None:
        """Times of failure; or marks, on the row of a failure or on all the rows of its unit."""
        table, order = self._table, self._order
        units, times = self._units[order], self._times[order]
        if self._holds_times(column):
            if 2 * len(set(zip(self._units, table.labels(column)[0], strict=True))) > len(order):
                message = "it changes on most rows, so it does not mark or date the failures."
                raise InputError(f"{table.place(column)}: {message} Give another column.", option)
            ends = table.times_on(self._register.clock, column, option)[order]
            for unit, time in set(zip(units[ends > 0], ends[ends > 0], strict=True)):
                self._add(unit, time, True)
            return
        failed, replaced = self._marks(table, column, option)
        if table.kinds[column] == "text":
            self._note_ignored(table, column, ~(failed | replaced))
        failed, replaced = failed[order], replaced[order]
        all_marked = np.bincount(units, ~failed)[units] == 0
        still_failed = failed & np.append(False, failed[:-1] & (np.diff(units) == 0))
        self.down[order[still_failed & ~all_marked]] = True
        for at in np.flatnonzero((failed & ~still_failed) | replaced):
            self._add(units[at], np.nan if all_marked[at] else times[at], failed[at])

    def _holds_times(self, column: str) -> bool:
        """Numbers are times, unless they are small codes that are earlier than the readings."""
        kind = self._table.kinds[column]
        if kind != "numbers":
            return kind in ("dates", "durations")
        values = self._table.numbers(column)
        marked = np.isfinite(values) & (values != 0)
        values, times = values[marked], self._times[marked]
        if len(np.unique(values)) > 10 or values.max(initial=0) >= 100:
            return True
        return bool((values != 1).any() and np.mean(values >= times) > 0.9)

    def _add_table(self, table: Table, option: str) -> None:
        """A table with a row per event: its unit, and perhaps its time and its kind."""
        owners = find_owners(table, self._register, option)
        if not owners.assets:
            message = "has no column of the readings' unit names. Head it as in the readings."
            raise InputError(f"{table.source.name} {message}", option)
        free = columns_of(table, besides=owners.columns)
        flags = [c for c in free if set(table.frame[c].dropna().tolist()) <= {0, 1}]
        worded = columns_of(table, "text", besides=owners.columns)
        kinds = best_matches(worded + flags, _FAILURE + _SURVIVAL, _STATE + words.KIND)
        kinds = kinds or [column for column in worded if _mentions_failure(table, column)]
        times, taken = np.full(len(table.rows), np.nan), [*owners.columns, *worded, *kinds[:1]]
        if columns_of(table, besides=taken):
            column = time_column(table, self._register, option, taken)
            times = table.times_on(self._register.clock, column, option)
        marks = self._marks(table, kinds[0], option) if kinds else None
        if marks and (marks[0].any() or option == "events"):
            failed, ended = marks[0], marks[0] | marks[1]
            self._note_ignored(table, kinds[0], ~ended)
        else:
            failed = ended = np.ones(len(times), bool)
            message = f"Each row of {table.source.name} was taken as a failure."
            self.notes.append(Note("assumed", message))
        for row in np.flatnonzero(ended & (owners.codes >= 0)):
            for unit in owners.assets[owners.codes[row]]:
                self._add(unit, times[row], failed[row])
        if len(unnamed := table.rows[ended & (owners.codes < 0)]):
            place, count = table.place(owners.columns[0], unnamed[0]), counted(len(unnamed), "row")
            self.notes.append(Note("blank", f"{place}: skipped {count} naming no single unit."))
        self.notes += owners.notes
        self.sources += table.sources

    def _marks(self, table: Table, column: str, option: str) -> tuple[BoolArray, BoolArray]:
        """Which rows say that the unit failed, and which that it was replaced without failing.

        A new sensor or gasket must not make a worn unit count as new.
        """
        failed, (codes, labels) = _failure_marks(table, column), table.labels(column)
        replaced = table.rows_where(column, lambda label: event_kind(label) == "replacement")
        subjects = EventSubjects(self._register, value="", is_wall=False)
        for code in np.unique(codes[failed | replaced]):
            try:
                if subjects.asset_kind(labels[code], "replacement", column) != "replacement":
                    replaced &= codes != code
            except UnclearEvent:
                raise InputError(
                    f"{table.place(column)}: {quoted(labels[code])} may be about a sensor or "
                    "another part, and not about the unit. If it ended the unit's life, write just "
                    '"failed" or "replaced". If not, delete it.',
                    option,
                ) from None
        return failed, replaced & ~failed

    def _note_ignored(self, table: Table, column: str, rows: BoolArray) -> None:
        codes, labels = table.labels(column)
        if said := listed(labels[code] for code in np.unique(codes[rows & (codes >= 0)])):
            message = f"{table.place(column)}: took {said} as neither failure nor replacement."
            self.notes.append(Note("assumed", message))

    def _add(self, unit: int, time: float, failed: bool) -> None:
        """Without a time, the life ended at the unit's last reading."""
        time = self._latest[unit] if np.isnan(time) else time
        if np.isfinite(time):
            self.ends.append(Ending(int(unit), float(time), bool(failed)))

    def _places(self, names: Iterable[Hashable]) -> list[int]:
        """Where the named units stand. A word may also be "all", "1-100" or "1, 2, 3"."""
        register, places, unknown = self._register, [], []
        for name in names:
            if found := register.places(name):
                places += found
            elif str(name).casefold() == "all":
                places += range(len(register.assets))
            elif span := _RANGE.fullmatch(str(name)):
                numbers = range(int(span[1]), int(span[2]) + 1)
                known = enumerate(str(asset.name) for asset in register.assets)
                places += [at for at, text in known if text.isdecimal() and int(text) in numbers]
            elif len(parts := re.split(r"\s*[,;]\s*", str(name))) > 1:
                places += self._places(filter(None, parts))
            else:
                unknown.append(name)
        if unknown:
            raise InputError(
                f"`failed` names {listed(unknown)}, but {self._table.source.name} has no such unit "
                f"or column. Its units are named like {quoted(register.assets[0].name)}.",
                "failed",
            )
        return places


def _is_table(given: Any) -> bool:
    if isinstance(given, str):
        return bool(_FILE_NAME.search(given))
    is_frame_or_file = hasattr(given, "columns") or hasattr(given, "read")
    return is_frame_or_file or isinstance(given, Table | os.PathLike)


def _failure_marks(table: Table, column: str) -> BoolArray:
    if words.holds(column, _SURVIVAL):
        return table.rows_where(column, lambda label: _SAYS_NOT.search(_plain(label)))
    if set(map(_plain, table.labels(column)[1])) == {"f", "s"}:  # Failed or suspended.
        return table.rows_where(column, lambda label: _plain(label) == "f")
    any_mark = table.kinds[column] != "text" or words.holds(column, _FAILURE)
    return table.rows_where(column, lambda label: _is_failure(label, any_mark or label is True))


def _mentions_failure(table: Table, column: str) -> bool:
    return any(_is_failure(label, any_mark=False) for label in table.labels(column)[1])


def _is_failure(label: object, any_mark: bool) -> bool:
    """With `any_mark`, as under the header "Failure", a word such as "bearing" counts too."""
    # A denial holds only for its own clause: "failed, not repairable" is a failure.
    clauses = [_plain(clause) for clause in _CLAUSES.split(str(label))]
    if any(_SAYS_FAILED.search(each) and not _SAYS_NOT.search(each) for each in clauses):
        return True
    text = _plain(label)
    sound = _SAYS_NOT.search(text) or _SAYS_SOUND.search(text) or event_kind(text) == "replacement"
    return any_mark and not sound


def _plain(label: object) -> str:
    return words.plain(str(label).removesuffix(".0"))
