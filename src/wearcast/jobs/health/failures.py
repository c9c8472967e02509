"""When each unit failed or was replaced, from a list, a column or a table."""

import os
import re
from collections.abc import Hashable, Iterable, Mapping
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import pandas as pd

from wearcast.core.arrays import BoolArray, FloatArray, IntArray
from wearcast.core.errors import InputError
from wearcast.core.notes import Note
from wearcast.core.register import Register
from wearcast.core.source import Source
from wearcast.tables import words
from wearcast.tables.questions import Question, listed, quoted
from wearcast.tables.schema.auxiliary.event_words import event_kind
from wearcast.tables.schema.auxiliary.loading import find_owners, load_auxiliary, time_column
from wearcast.tables.schema.columns import best_matches
from wearcast.tables.table import Table

_FAILURE = (
    "failed",
    "failure",
    "failures",
    "fail",
    "broken",
    "breakdown",
    "故障",
    "失效",
    "ausfall",
)
_STATE = ("event", "events", "status", "state", "outcome", "事件", "状态")
_SURVIVAL = ("censored", "running", "survived", "suspended")
_SAYS_FAILED = re.compile(r"\bfail|\bbroke|breakdown|\bdead\b|seiz|故障|失效|ausfall|panne")
_SAYS_NOT = re.compile(r"^(n|no|false|0|none|ok|否)$|\b(no|not|non|never|before)\b|无|未")
_SAYS_SOUND = re.compile(r"^$|normal|good|run|health|service|operat|censor|suspend|surviv|正常")
_CLAUSES = re.compile(r"[,;(]|\. | [-–] | (?:and|but) ")
_FILE_NAME = re.compile(r"\.(csv|tsv|txt|dat|xls[xm]?|ods|parquet)$", re.IGNORECASE)
_RANGE = re.compile(r"(\d{1,9}) ?(?:-|–|\.\.) ?(\d{1,9})")


@dataclass
class Endings:
    """The ends of lives: each is a unit's place, a time, and whether it was a failure.

    `down` marks the rows that were logged while a unit stood failed.
    """

    down: BoolArray
    ends: list[tuple[int, float, bool]] = field(default_factory=list)
    columns: dict[str, str] = field(default_factory=dict)
    notes: list[Note] = field(default_factory=list)
    sources: list[Source] = field(default_factory=list)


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
    dated = [c for c in best_matches(list(table.kinds), _FAILURE) if table.kinds[c] == "dates"]
    worded = [
        column
        for column in best_matches(list(table.kinds), _STATE)
        if any(_is_failure(label, False) for label in table.labels(column)[1])
    ]
    if len(found := headed or dated or worded) != 1:
        raise Question(
            f"{table.source.name}: which units failed? Give `failed` their names, or a column or "
            "table that marks the failures. The other units are taken to be running.",
            "failed",
            found,
        )
    return {"failed": found[0]}


class EndingsReader:
    """`units` and `times` have an entry for each row of the table, and -1 or NaN for a blank."""

    def __init__(self, table: Table, register: Register, units: IntArray, times: FloatArray):
        self._table, self._register, self._units, self._times = table, register, units, times
        order = np.lexsort((times, units))
        self._order = order[(units[order] >= 0) & np.isfinite(times[order])]
        self._latest = np.full(len(register.assets), np.nan)
        np.fmax.at(self._latest, units[self._order], times[self._order])
        self.found = Endings(np.zeros(len(units), bool))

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
        self.found.columns[option] = column
        if self._holds_times(column):
            if 2 * len(set(zip(self._units, table.labels(column)[0], strict=True))) > len(order):
                message = "it changes on most rows, so it does not mark or date the failures."
                raise InputError(f"{table.place(column)}: {message} Give another column.", option)
            times = table.times_on(self._register.clock, column, option)[order]
            pairs = pd.DataFrame({"unit": self._units[order], "time": times})[times > 0]
            pairs = pairs.drop_duplicates()
            for unit, time in pairs.itertuples(index=False):
                self._add(unit, time, True)
            return
        failed, replaced = _marks(table, column)
        if table.kinds[column] == "text":
            self._note_ignored(table, column, ~(failed | replaced))
        failed, replaced = failed[order], replaced[order]
        units, times = self._units[order], self._times[order]
        whole = np.bincount(units, ~failed, len(self._latest))[units] == 0
        repeated = failed & np.append(False, failed[:-1] & (np.diff(units) == 0))
        self.found.down[order[repeated & ~whole]] = True
        for at in np.flatnonzero((failed & ~repeated) | replaced):
            self._add(units[at], np.nan if whole[at] else times[at], failed[at])

    def _holds_times(self, column: str) -> bool:
        """Numbers are times, unless they are small codes that are earlier than the readings."""
        kind = self._table.kinds[column]
        if kind != "numbers":
            return kind in ("dates", "durations")
        values = self._table.numbers(column)
        marked = np.isfinite(values) & (values != 0)
        few = len(np.unique(values[marked])) <= 10 and values[marked].max(initial=0) < 100
        late = np.mean(values[marked] >= self._times[marked]) > 0.9 if marked.any() else False
        return not few or (bool(late) and (values[marked] != 1).any())

    def _add_table(self, table: Table, option: str) -> None:
        owned = find_owners(table, self._register, option)
        if not owned.assets:
            message = "has no column of the readings' unit names. Head it as in the readings."
            raise InputError(f"{table.source.name} {message}", option)
        free = [column for column in table.kinds if column not in owned.columns]
        flags = [c for c in free if set(table.frame[c].dropna().tolist()) <= {0, 1}]
        worded = [column for column in free if table.kinds[column] == "text"]
        kinds = best_matches(worded + flags, _FAILURE + _SURVIVAL, _STATE + words.KIND) or [
            c for c in worded if any(_is_failure(label, False) for label in table.labels(c)[1])
        ]
        times, others = np.full(len(table.rows), np.nan), [*owned.columns, *worded, *kinds[:1]]
        if set(table.kinds) - set(others):
            column = time_column(table, self._register, option, others)
            times = table.times_on(self._register.clock, column, option)
        failed, replaced = np.ones(len(times), bool), np.zeros(len(times), bool)
        if kinds and (any((marks := _marks(table, kinds[0]))[0]) or option == "events"):
            failed, replaced = marks
        else:
            message = f"Each row of {table.source.name} was taken as a failure."
            self.found.notes.append(Note("assumed", message))
        if (ignored := ~(failed | replaced)).any():
            self._note_ignored(table, kinds[0], ignored)
        for row in np.flatnonzero(~ignored & (owned.codes >= 0)):
            for unit in owned.assets[owned.codes[row]]:
                self._add(unit, times[row], failed[row])
        self.found.notes += owned.notes
        self.found.sources.extend(table.sources)

    def _note_ignored(self, table: Table, column: str, rows: BoolArray) -> None:
        codes, labels = table.labels(column)
        if said := listed(labels[code] for code in np.unique(codes[rows & (codes >= 0)])):
            message = f"{table.place(column)}: took {said} as neither failure nor replacement."
            self.found.notes.append(Note("assumed", message))

    def _add(self, unit: int, time: float, failed: bool) -> None:
        """Without a time, the life ended at the unit's last reading."""
        time = self._latest[unit] if np.isnan(time) else time
        if np.isfinite(time):
            self.found.ends.append((int(unit), float(time), bool(failed)))

    def _places(self, names: Iterable[Hashable]) -> list[int]:
        """Where the named units stand. A word may also be "all", "1-100" or "1, 2, 3"."""
        register, places, unknown = self._register, [], []
        for name in names:
            if found := register.places(name):
                places += found
            elif str(name).casefold() == "all":
                places += range(len(register.assets))
            elif span := _RANGE.fullmatch(str(name)):
                first, last = map(int, span.groups())
                numbers = [str(asset.name) for asset in register.assets]
                places += [
                    k for k, n in enumerate(numbers) if n.isdecimal() and first <= int(n) <= last
                ]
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
    return isinstance(given, Table | os.PathLike) or any(
        hasattr(given, a) for a in ("columns", "read")
    )


def _marks(table: Table, column: str) -> tuple[BoolArray, BoolArray]:
    """Which rows say that the unit failed, and which that it was replaced without failing."""
    codes, labels = table.labels(column)
    if words.holds(column, _SURVIVAL):
        failed = [bool(_SAYS_NOT.search(_said(label))) for label in labels]
    elif {_said(label) for label in labels} == {"f", "s"}:  # Failed or suspended.
        failed = [_said(label) == "f" for label in labels]
    else:
        any_mark = table.kinds[column] != "text" or words.holds(column, _FAILURE)
        failed = [_is_failure(label, any_mark or label is True) for label in labels]
    replaced = [event_kind(label) == "replacement" for label in labels]
    rows = np.array([*failed, False])[codes]
    return rows, np.array([*replaced, False])[codes] & ~rows


def _is_failure(label: object, any_mark: bool) -> bool:
    """With `any_mark`, as under the header "Failure", a word such as "bearing" counts too."""
    # A denial holds only for its own clause: "failed, not repairable" is a failure.
    clauses = [_said(clause) for clause in _CLAUSES.split(str(label))]
    if any(_SAYS_FAILED.search(each) and not _SAYS_NOT.search(each) for each in clauses):
        return True
    said = _said(label)
    if _SAYS_NOT.search(said):
        return False
    sound = _SAYS_SOUND.search(said) or event_kind(said) == "replacement"
    return any_mark and not sound


def _said(label: object) -> str:
    return words.plain(str(label).removesuffix(".0"))
