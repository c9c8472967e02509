"""A sheet whose header is written again part-way down, as when exports are pasted together."""

import re
from collections.abc import Iterable
from copy import deepcopy
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from wearcast.core.arrays import BoolArray
from wearcast.core.errors import InputError
from wearcast.core.measures.units import same_unit
from wearcast.tables.cells.kinds import DATA, cell_kind
from wearcast.tables.cells.text import as_text, distinct, is_text
from wearcast.tables.formats.header import Header, are_units, bare_unit, label_key
from wearcast.tables.formats.sheet import Sheet
from wearcast.tables.questions import quoted
from wearcast.tables.unit_labels import split_unit

_PAGE_OR_DATE = re.compile(r"page \d+( ?(of|/) ?\d+)?|\d+[-/.]\d+[-/.]\d+([ t][\d:]{4,})?", re.I)
# Where each of a section's columns belongs, and the unit that it states.
Placing = dict[int, tuple[int, str]]


def join_sections(sheet: Sheet, name: str) -> Sheet:
    """One table, with each section's columns put under the names that its own header gives them.

    A column that is new is added, and a cell in another unit is labelled with that unit.
    """
    starts = np.flatnonzero(_repeats_header(sheet))
    if not len(starts):
        return sheet
    header, index = deepcopy(sheet.header), sheet.cells.index
    typed = {
        at: c if is_text(c) or not sheet.retype else sheet.retype(at)
        for at, c in sheet.cells.items()
    }
    grid = pd.DataFrame(typed).astype(object).to_numpy(na_value="")
    heading = np.zeros(len(grid), bool)
    sections: list[tuple[slice, Placing]] = []
    for start, end in zip(starts, [*starts[1:], len(grid)], strict=True):
        labels, units = _texts(grid[start]), [""] * grid.shape[1]
        heading[start], body = True, start + 1
        while body < end and _is_heading(_texts(grid[body]), header, labels):
            if not any(units) and are_units(_texts(grid[body]), labels):
                units = list(map(bare_unit, _texts(grid[body])))
            heading[body], body = True, body + 1
        above = start - 1
        while above >= 0 and not heading[above] and _is_preamble(_texts(grid[above]), header):
            heading[above], above = any(_texts(grid[above])), above - 1
        if any(header.preamble[: header.first]) and not heading[above + 1 : start].any():
            _refuse_another_title(_texts(grid[above]), header, f"{name}, row {index[above]}")
        place = f"{name}, row {index[start]}"
        sections.append((slice(body, end), _placing(labels, units, grid[body:end], header, place)))

    joined = np.full((len(grid), max(len(header.names), grid.shape[1])), "", object)
    joined[: starts[0], : grid.shape[1]] = grid[: starts[0]]
    for rows, placing in sections:
        for at, (home, unit) in placing.items():
            cells = grid[rows, at]
            if unit and header.kinds[home] == "numbers" and not same_unit(unit, header.units[home]):
                cells = [f"{as_text(c)} {unit}" if cell_kind(c) == "numbers" else c for c in cells]
            joined[rows, home] = cells
    skipped = dict.fromkeys(index[heading].tolist(), "repeating the header")
    table = pd.DataFrame(joined[~heading], index[~heading], dtype=object)
    return replace(sheet, header=header, cells=table, retype=None, skipped=skipped)


def _repeats_header(sheet: Sheet) -> BoolArray:
    """The rows with text among the numbers, and with two of the columns' names, or with the name
    of a column of dates or numbers in that column."""
    header, cells = sheet.header, sheet.cells
    keys = {label_key(name) for name in header.labels if name}
    found = np.zeros(len(cells), bool)
    for at, kind in enumerate(header.kinds):
        if kind == "numbers" and is_text(cells[at]):
            codes, own = distinct(cells[at])
            found |= np.array([isinstance(c, str) and c.strip()[:1].isalpha() for c in own])[codes]
    if not found.any():
        return found
    named = np.zeros(found.sum(), int)
    for at in cells:
        codes, own = distinct(cells[at][found])
        typed = at < len(header.labels) and header.kinds[at] in DATA
        weights = dict.fromkeys(keys, 1) | ({label_key(header.labels[at]): 2} if typed else {})
        weights[""] = 0
        named += np.array([weights.get(label_key(as_text(c)), 0) for c in own])[codes]
    found[found] = named > 1
    return found


def _texts(row: Any) -> list[str]:
    return [" ".join(as_text(cell).split()) for cell in row]


def _is_preamble(row: list[str], header: Header) -> bool:
    """Whether the row is empty, or is one of the titles and header rows at the top."""
    return not any(row) or _undated(row) in map(_undated, header.preamble)


def _undated(row: Iterable[str]) -> str:
    """A title without what differs between the pages, or the days, of one export."""
    return _PAGE_OR_DATE.sub("", " ".join(filter(None, row)))


def _refuse_another_title(row: list[str], header: Header, place: str) -> None:
    """Tables under different titles may be of different assets, so they are not joined."""
    if sum(map(bool, row)) == 1 and "text" in map(cell_kind, row):
        first = next(filter(None, header.preamble))[0]
        raise InputError(
            f"{place}: {quoted(max(row))} heads another table than {quoted(first)} does. Put the "
            "titles in a column of their own, or delete them if the tables are one."
        )


def _is_heading(row: list[str], header: Header, labels: list[str]) -> bool:
    words_only = all(cell_kind(text) in ("text", "empty") for text in row)
    return any(row) and (_is_preamble(row, header) or (words_only and are_units(row, labels)))


def _placing(
    labels: list[str], units: list[str], body: np.ndarray, header: Header, place: str
) -> Placing:
    """Match a section's labels with the header's, adding to the header those that are new."""
    known = len(header.names)
    keys = [label_key(name) for name in (*header.labels, *header.names[len(header.labels) :])]
    homes: dict[int, int] = {}
    for at, label in enumerate(labels):
        fitting = [
            h for h in range(known) if keys[h] == label_key(label) and h not in homes.values()
        ]
        if label and fitting:
            homes[at] = at if at in fitting else fitting[0]
    missing = [h for h in range(known) if header.names[h] and h not in homes.values()]
    for at, label in enumerate(labels):
        if at in homes or not (label or any(map(as_text, body[:, at]))):
            continue
        if label and missing:
            raise InputError(
                f"{place}: the header is written again, with {quoted(label)} and without "
                f"{quoted(header.names[missing[0]])}. If they are one column, give them one name; "
                "otherwise keep one table in a file."
            )
        if not label and at < known and at not in homes.values():
            homes[at] = at
            continue
        homes[at] = len(header.names)
        header.names.append(label)
        header.units.append(units[at] or split_unit(label)[1])
        header.aliases.append([label])
        header.kinds.append("empty")
    return {at: (home, units[at] or split_unit(labels[at])[1]) for at, home in homes.items()}
