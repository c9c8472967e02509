"""Finding the header among a sheet's first rows, under any titles and over any units."""

from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from wearcast.core.arrays import BoolArray, IntArray
from wearcast.tables import words
from wearcast.tables.cells.kinds import DATA, Kind, cell_kind, commonest_kind
from wearcast.tables.cells.text import NO_NAME, as_text
from wearcast.tables.questions import NoRows
from wearcast.tables.unit_labels import is_unit, means_minimum, split_unit

Grid = Sequence[Sequence[Any]]
HEAD_ROWS = 200  # The header is looked for in this many rows.
_ROLE_WORDS = words.ASSET + words.GROUP + words.DATE + words.TIME + words.AGE + words.LOWER_LIMIT
# What a row of units says under a column that has none.
_NO_UNIT = NO_NAME.union(words.phrases("[-], (-), text, date, id, unit, units, 单位, ts, rn"))
# A logger may say under each name how the column was summarised.
_STATISTICS = words.phrases(
    "smp, avg, min, max, tot, std, med, wvc, tmx, tmn, sample, average, mean, minimum, maximum,"
    "total, last, inst, instant"
)


@dataclass(frozen=True)
class Header:
    """The columns of a sheet. The header takes the rows `first:end`, counted from 0."""

    names: list[str]  # "" for a column with no name.
    units: list[str]
    aliases: list[list[str]]  # Each column's other names, from the other header rows.
    kinds: list[Kind]
    first: int
    end: int
    labels: tuple[str, ...] = ()  # The names as written, before equal ones were told apart.
    top_rows: tuple[tuple[str, ...], ...] = ()  # The filled cells of each row above the data.


def find_header(grid: Grid, name: str) -> Header:
    """The header is the last row of labels above the first row that is like the rows of data.

    If that row repeats an earlier header, with rows of data between them, the earlier one counts.
    The grid may begin with any number of empty rows.
    """
    start = next((at for at, row in enumerate(grid) if any(map(as_text, row))), None)
    if start is None:
        raise NoRows(f"{name} is empty. It needs a header row with the readings below it.")
    head = grid[: start + HEAD_ROWS]
    width = max(map(len, head))
    cells = [[*row, *[""] * (width - len(row))] for row in head]
    texts = list(map(row_texts, cells))
    kinds = np.array([[cell_kind(cell) for cell in row] for row in cells])
    header = _locate_header(texts, kinds)
    while end := _end_of_first_section(texts, kinds, header):
        header = _locate_header(texts[:end], kinds[:end])
    return replace(header, top_rows=tuple(tuple(filter(None, row)) for row in texts[: header.end]))


def row_texts(row: Iterable[Any]) -> list[str]:
    """A row's cells as text, each on one line."""
    return [" ".join(as_text(cell).split()) for cell in row]


def label_key(label: str) -> str:
    """What a label shares with its repeats, whose case and unit may differ."""
    return words.plain(split_unit(label)[0])


def column_letter(position: int) -> str:
    """A column as a spreadsheet names it: A, B, ... AA."""
    rest, last = divmod(position, 26)
    return (column_letter(rest - 1) if rest else "") + chr(ord("A") + last)


def are_units(row: list[str], names: list[str]) -> bool:
    """Whether a row holds mostly known units under `names`, or any words under only some names."""
    pairs = list(zip(row, names, strict=True))
    if any(text.lower() not in _NO_UNIT and not name for text, name in pairs):
        return False
    # A logger may repeat a word of the name where there is no unit, as "Time" under "Date&Time".
    under_names = [
        "-" if words.plain(text) in (*words.plain(name).split(), "no") and text != name else text
        for text, name in pairs
        if name
    ]
    labels = [text for text in under_names if text.lower() not in _NO_UNIT]
    if any(words.is_only(text, _ROLE_WORDS) and not is_unit(text) for text in labels):
        return False
    known = sum(is_unit(text) or text != _without_brackets(text) for text in labels)
    has_gaps = not all(under_names) and all(cell_kind(text) == "text" for text in labels)
    return 2 * known >= len(labels) or has_gaps


def unit_label(text: str) -> str:
    """The unit that a cell in a row of units gives, or ""."""
    return "" if text.lower() in _NO_UNIT else _without_brackets(text)


def _without_brackets(text: str) -> str:
    return text[1:-1].strip() if text[:1] + text[-1:] in ("()", "[]", "（）") else text


def _end_of_first_section(texts: list[list[str]], kinds: np.ndarray, header: Header) -> int | None:
    """The second row that has the header's labels, if data stands between it and the first."""
    keys, is_data = set(map(label_key, header.labels)) - {""}, np.isin(kinds, DATA)
    alike = []
    for at, row in enumerate(texts[: header.end]):
        shared, filled = len(keys & set(map(label_key, row))), sum(map(bool, row))
        if 2 * shared >= filled > 1 and (shared > 1 or not is_data[at].any()):
            alike.append(at)
    return alike[1] if len(alike) > 1 and is_data[alike[0] + 1 : alike[1]].sum() > 1 else None


def _locate_header(texts: list[list[str]], kinds: np.ndarray) -> Header:
    """Compare each row with the columns of numbers and times, as the rows of data show them."""
    filled = np.array(texts, object) != ""
    body = _rows_of_data(kinds, filled)
    column_kinds = [commonest_kind(column) for column in kinds[body].T.tolist()]
    data_columns, used = np.isin(column_kinds, DATA), filled[body].any(axis=0)
    if not data_columns.any():
        return _read_header(texts, [int(filled.sum(axis=1).argmax())], column_kinds)

    # In each row: the cells that are of their column's kind, and those that are of another.
    matches = ((kinds == column_kinds) & data_columns).sum(axis=1)
    clashes = ((kinds != column_kinds) & (kinds != "empty") & data_columns).sum(axis=1)
    coverage = (filled & used).sum(axis=1) / used.sum()
    is_title = (filled.sum(axis=1) == 1) & filled[:, used.argmax()] & (used.sum() > 1)
    is_labels = (clashes > 0) & (matches == 0) & ~is_title
    is_like_data = (clashes == 0) & (matches >= max(matches[body].min(), 1))
    for end, row in enumerate(texts):
        if matches[end] and not (is_labels & (coverage == 1))[:end].any():
            is_labels[end] = _numbers_are_labels(row, kinds[end], texts[end + 1 : end + 2])
        # A row such as "Gauge:, 38" is still part of the title.
        if is_like_data[end] and not is_labels[end] and next(filter(None, row))[-1] not in ":：":
            break
    is_labels[end:] = False

    if len(wide := np.flatnonzero(is_labels & (coverage > 0.5))):
        runs = np.cumsum(~is_labels)  # The header is the unbroken run around the last wide row.
        rows = np.flatnonzero(is_labels & (runs == runs[wide[-1]]))
        return _read_header(texts, rows.tolist(), column_kinds)
    if len(likely := np.flatnonzero(((clashes > 0) & (coverage >= 0.5))[: max(end, 1)])):
        return _read_header(texts, [int(likely[coverage[likely].argmax()])], column_kinds)
    start, width = int((matches > 0).argmax()), len(column_kinds)
    return Header([""] * width, [""] * width, [[]] * width, column_kinds, start, start)


def _rows_of_data(kinds: np.ndarray, filled: BoolArray) -> IntArray:
    """Rows that are surely data: the fuller ones in the later half of those with any."""
    rows = np.flatnonzero(np.isin(kinds, DATA).any(axis=1))
    rows = rows[len(rows) // 2 :]
    widths = filled[rows].sum(axis=1)
    return rows[widths > 0.5 * widths.max(initial=0)]


def _numbers_are_labels(row: list[str], kinds: np.ndarray, below: list[list[str]]) -> bool:
    """Whether a row with numbers is a header, like "Location, 2015, 2018" or "Date, 101, 102"."""
    numbers = [text for text, kind in zip(row, kinds, strict=True) if kind == "numbers"]
    if (kinds == "dates").sum() == 1 or len(set(numbers)) < len(numbers):
        return False
    labels = [
        text
        for at, text in enumerate(row)
        if kinds[at] == "text" and all(other[at] != text for other in below)
    ]
    years = len(numbers) > 1 and all(n.isdecimal() and 1900 < int(n) < 2100 for n in numbers)
    return any(years or words.is_only(split_unit(text)[0], _ROLE_WORDS) for text in labels)


def _read_header(texts: list[list[str]], rows: list[int], kinds: list[Kind]) -> Header:
    """Each column is named by its lowest label. Those above tell equal names apart."""
    label_rows, unit_row = _labels_and_units([texts[row] for row in rows])
    stacks = [
        list(filter(None, column)) if column[-1] or kind != "empty" else []
        for *column, kind in zip(*label_rows, kinds, strict=True)
    ]
    labels = [stack[-1] if stack else "" for stack in stacks]
    groups = list(label_rows[-2]) if len(label_rows) > 1 else [""] * len(labels)
    for at in range(1, len(groups)):  # A label over merged cells holds for each column under it.
        groups[at] = groups[at] or groups[at - 1]
    full_names = [f"{group} {label}".strip() for group, label in zip(groups, labels, strict=True)]

    label_counts, full_name_counts = Counter(labels), Counter(full_names)
    names, units = [], []
    for at, (label, full_name, unit) in enumerate(zip(labels, full_names, unit_row, strict=True)):
        if not label or label_counts[label] == 1:
            names.append(label)
        elif full_name_counts[full_name] == 1:
            names.append(full_name)
        else:
            names.append(f"{label} (column {column_letter(at)})")
        unit = "" if means_minimum(label, unit) else unit
        units.append(unit or split_unit(label)[1] or split_unit(groups[at])[1])
    aliases = [[*stack, full_name] for stack, full_name in zip(stacks, full_names, strict=True)]
    return Header(names, units, aliases, kinds, rows[0], rows[-1] + 1, tuple(labels))


def _labels_and_units(rows: list[list[str]]) -> tuple[list[list[str]], list[str]]:
    """A header's rows of labels, with the names last, and the unit that it gives each column."""
    label_rows, units = [rows[0]], [""] * len(rows[0])
    for at, row in enumerate(rows[1:], 1):
        if _are_statistics(row, label_rows[-1]):
            continue
        names = ["".join(stack) for stack in zip(*label_rows, strict=True)]
        # A logger's units stand between its names and its statistics, and may be unknown ones.
        from_logger = at + 1 < len(rows) and _are_statistics(rows[at + 1], label_rows[-1])
        if are_units(row, names) or (from_logger and row[0].lower() in _NO_UNIT):
            units = [unit or unit_label(text) for unit, text in zip(units, row, strict=True)]
        elif words.is_only(row[0], words.DESCRIPTION):  # A historian's tags stay the names.
            label_rows.insert(0, row)
        else:
            label_rows.append(row)
    return label_rows, units


def _are_statistics(row: list[str], above: list[str]) -> bool:
    """Words such as "Avg" under names that already differ. Under a merged name they are names."""
    names = [name for text, name in zip(row, above, strict=True) if text]
    differ = all(names) and len(set(names)) == len(names)
    return differ and all(text.lower() in _STATISTICS for text in row if text)
