"""Giving columns their types. A column with a cell in doubt stays text, so nothing is lost."""

import re
from collections.abc import Mapping
from dataclasses import dataclass, field, replace

import numpy as np
import pandas as pd

from wearcast.core.measures.dates import dates_from_numbers
from wearcast.core.measures.units import same_unit
from wearcast.core.notes import Note
from wearcast.tables import words
from wearcast.tables.cells.dates import from_parts, parse_dates, parse_durations
from wearcast.tables.cells.kinds import DATA, Kind, cell_kind, column_kind
from wearcast.tables.cells.labels import is_plain_integer
from wearcast.tables.cells.numerals import parse_numbers
from wearcast.tables.cells.text import Conventions, Parsed, as_text, distinct, is_text, row_ranges
from wearcast.tables.questions import counted, listed, quoted
from wearcast.tables.unit_labels import split_unit

_DOTTED_TIME = re.compile(r"([01]?\d|2[0-4])\.[0-5]\d\.[0-5]\d")
_DIGITS = re.compile(r"\d*[.,]?\d*")


@dataclass
class Typed:
    """Columns while they are given types. `merged` maps each that was absorbed to its new home."""

    columns: dict[str, pd.Series]
    units: dict[str, str]
    kinds: dict[str, Kind] = field(default_factory=dict)
    styles: dict[str, str] = field(default_factory=dict)
    merged: dict[str, str] = field(default_factory=dict)
    notes: list[Note] = field(default_factory=list)

    def put(self, name: str, values: object, kind: Kind, style: str = "") -> None:
        self.columns[name] = pd.Series(values, self.columns[name].index, copy=False)
        self.kinds[name] = kind
        self.styles[name] = style or self.styles.get(name, "")

    def assume(self, name: str, message: str) -> None:
        self.notes.append(Note("assumed", f"Column {quoted(name)}: {message}"))


def parse(
    cells: pd.Series,
    kind: Kind,
    stated: Conventions,
    mark: str | None = None,
    unit: str = "",
    name: str = "",
) -> Parsed:
    if kind == "dates":
        return parse_dates(cells, stated)
    if kind == "durations":
        return parse_durations(cells.map(_as_clock))
    # No wall is a thousand millimetres or inches thick.
    wall = words.holds(name, words.WALL) and not any(
        same_unit(unit, u) for u in ("um", "nm", "mil")
    )
    return parse_numbers(cells, stated, mark, unit, 999 if wall else np.inf)


def give_types(
    columns: Mapping[str, pd.Series],
    units: Mapping[str, str],
    rows: pd.Index,
    stated: Conventions,
    mark: str | None,
    from_file: bool,
) -> Typed:
    """`rows` are the cells' spreadsheet rows, and `mark` the decimal mark that the file shows."""
    typed = Typed(dict(columns), dict(units), {n: column_kind(c) for n, c in columns.items()})
    parsed = {}
    for name, cells in columns.items():
        if not is_text(cells):
            continue
        kind, unit = _likely_kind(name, cells, typed.kinds[name], stated), units.get(name, "")
        if kind == "dates" and _holds_dotted_times(name, cells, typed.kinds):
            kind = "durations"
        if kind in DATA and _holds_names(name, cells, kind, from_file):
            kind = "text"
        elif kind in DATA:
            own = _with_header_order(stated, f"{name} {unit}")
            parsed[name] = parse(cells, kind, own, mark, unit, name)
        typed.kinds[name] = kind
    orders = {found.dayfirst for found in parsed.values() if not found.ambiguity} - {None}
    for name, found in parsed.items():
        if found.ambiguity and typed.kinds[name] == "dates" and len(orders) == 1:
            found = parse_dates(columns[name], replace(stated, dayfirst=True in orders))
            typed.assume(name, f"read as {found.style}, like the other dates in the table.")
        if not found.ambiguity and not found.bad.any():
            _accept(typed, name, found, rows)
    for name in columns:
        _number_dates(typed, name)
    _join_parts(typed)
    _join_times_of_day(typed)
    return typed


def _likely_kind(name: str, cells: pd.Series, kind: Kind, stated: Conventions) -> Kind:
    """The kind of most cells, unless the header bears out a few that are of another kind."""
    if kind == "numbers" and words.holds(name, words.DATE + words.TIME):
        others = [cell for cell in distinct(cells)[1] if not _DIGITS.fullmatch(str(cell))]
        if "dates" in map(cell_kind, others):
            return "dates"
    measured = words.holds(name, words.READING + words.WEAR) or split_unit(name)[1]
    if kind == "text" and stated.skip_text and measured:
        return "numbers" if "numbers" in map(cell_kind, distinct(cells)[1]) else kind
    return kind


def _holds_dotted_times(name: str, cells: pd.Series, kinds: Mapping[str, Kind]) -> bool:
    """Whether 10.05.00 is a time of day: under "Time", beside a column that has the dates."""
    dated = any(kind == "dates" and words.holds(other, words.DATE) for other, kind in kinds.items())
    if not dated or words.holds(name, words.DATE) or not words.holds(name, words.TIME):
        return False
    return all(_DOTTED_TIME.fullmatch(text) for text in map(as_text, distinct(cells)[1]) if text)


def _as_clock(cell: object) -> object:
    """A time written with points, or a workbook's span, as hours:minutes:seconds."""
    if isinstance(cell, str) and _DOTTED_TIME.fullmatch(cell.strip()):
        return cell.replace(".", ":")
    if not hasattr(cell, "total_seconds") or pd.isna(cell):
        return cell
    minutes, seconds = divmod(cell.total_seconds(), 60)
    return f"{minutes // 60:.0f}:{minutes % 60:02.0f}:{seconds:09.6f}"


def _holds_names(name: str, cells: pd.Series, kind: Kind, from_file: bool) -> bool:
    """Whether cells that look like numbers are names: 007 anywhere, or 1.10 under "CML"."""
    identifier = words.is_only(name, words.IDENTIFIER if from_file else words.ASSET + words.GROUP)
    if kind != "numbers" or (identifier and not from_file):
        return identifier
    texts = [as_text(cell) for cell in distinct(cells)[1]]
    if identifier:
        return not all(is_plain_integer(text) for text in texts if text)
    counting = words.holds(name, words.TIME + words.AGE + words.READING + words.WEAR)
    return (
        not counting
        and all(map(str.isdigit, filter(None, texts)))
        and any(len(text) > 1 and text[0] == "0" for text in texts)
    )


def _with_header_order(stated: Conventions, header: str) -> Conventions:
    """A header may itself give the order, as "Date (dd/mm/yyyy)" does."""
    found = re.search(r"\b(d+\Wm+\Wy+|m+\Wd+\Wy+|y+\Wm+\Wd+)\b", header.lower())
    if not found or (stated.order and not stated.shared):
        return stated
    first = found[1][0]
    return replace(stated, yearfirst=first == "y", dayfirst=first == "d", shared=False)


def _accept(typed: Typed, name: str, found: Parsed, rows: pd.Index) -> None:
    if found.skipped is not None and found.skipped.any():
        texts = listed(dict.fromkeys(map(as_text, typed.columns[name][found.skipped])), most=4)
        where = rows[found.skipped]
        message = (
            f"skipped {counted(len(where), 'cell')} of text ({texts}), in {row_ranges(where)}."
        )
        typed.notes.append(Note("skipped", f"Column {quoted(name)}: {message}", row=int(where[0])))
    typed.put(name, found.values, typed.kinds[name], found.style)
    if found.unit:
        typed.units[name] = found.unit
    if found.assumed:
        typed.assume(name, found.assumed)


def _number_dates(typed: Typed, name: str) -> None:
    """Numbers under a header such as "Date" are Excel serials, years or the like."""
    cells, label = typed.columns[name], split_unit(name)[0]
    if cells.dtype.kind not in "iuf":
        return
    counts = (*words.WEAR, *words.NOMINAL, "since", "to date", "hours", "days")
    dated = words.holds(label, words.DATE) and not words.holds(label, counts)
    if not dated and not words.is_only(name, (*words.TIME, "month")):
        return
    found = dates_from_numbers(cells.to_numpy(float, na_value=np.nan))
    # A count of time does not spell out valid months and days by chance.
    if found and (dated or (found[1].startswith("yyyy") and not (cells % 1).any())):
        typed.put(name, found[0], "dates", found[1])
        typed.assume(name, f"its numbers were read as dates ({found[1]}).")
    elif not dated and cells.min() > 30_000 and cells.max() < 60_000:
        typed.assume(name, 'read as plain numbers. If they are Excel dates, head it "Date".')


def _join_parts(typed: Typed) -> None:
    """Columns of year, month and perhaps day make one of dates, in the year's place."""
    names = {words.plain(name): name for name in typed.columns}
    for spelling in (("year", "month", "day"), ("年", "月", "日")):
        parts = [names[word] for word in spelling if word in names]
        if not names.keys() >= set(spelling[:2]) or "dates" in typed.kinds.values():
            continue
        numbers = [parse_numbers(typed.columns[part], Conventions()).values for part in parts]
        if (dates := from_parts(*numbers)) is not None:
            typed.put(parts[0], dates, "dates", "year, month and day columns")
            for part in parts[1:]:
                _absorb(typed, part, parts[0])


def _join_times_of_day(typed: Typed) -> None:
    """A column of times of day is added to the nearest column of whole days."""
    for name in [name for name, kind in typed.kinds.items() if kind == "durations"]:
        clock, order = typed.columns[name], list(typed.columns)
        named = words.holds(name, (*words.TIME, "hour", "时刻")) and clock.dtype.kind == "m"
        if not named or words.holds(
            name, ("run", "running", "elapsed", "down", "test", "exposure")
        ):
            continue
        days = [
            other
            for other, cells in typed.columns.items()
            if cells.dtype.kind == "M" and not words.holds(other, words.OTHER_DATE)
            if (cells.dt.normalize() == cells)[cells.notna()].all()
        ]
        if days and not (clock > pd.Timedelta(days=1)).any():
            home = min(days, key=lambda other: abs(order.index(other) + 0.1 - order.index(name)))
            typed.put(home, typed.columns[home] + clock.fillna(pd.Timedelta(0)), "dates")
            _absorb(typed, name, home)


def _absorb(typed: Typed, name: str, home: str) -> None:
    del typed.columns[name], typed.kinds[name]
    typed.merged[name] = home
    typed.assume(name, f"joined to the dates in {quoted(home)}.")
