"""A sheet whose header is written again part-way down, as when exports are pasted together."""

import re
from collections.abc import Iterable
from copy import deepcopy
from dataclasses import replace

import numpy as np
import pandas as pd

from wearcast.core.arrays import BoolArray
from wearcast.core.errors import InputError
from wearcast.core.measures.units import same_unit
from wearcast.tables.cells.kinds import DATA, cell_kind
from wearcast.tables.cells.text import as_text, distinct, is_text, map_distinct
from wearcast.tables.formats.header import Header, are_units, label_key, row_texts, unit_label
from wearcast.tables.formats.sheet import Sheet
from wearcast.tables.questions import quoted
from wearcast.tables.unit_labels import split_unit

_PAGE_OR_DATE = re.compile(r"page \d+( ?(of|/) ?\d+)?|\d+[-/.]\d+[-/.]\d+([ t][\d:]{4,})?", re.I)


def join_sections(sheet: Sheet, name: str) -> Sheet:
    """One table, with each section's columns put under the names that its own header gives them.

    A column that is new is added, and a cell in another unit is labelled with that unit.
    """
    starts = np.flatnonzero(_repeats_header(sheet))
    if not len(starts):
        return sheet
    header, row_numbers = deepcopy(sheet.header), sheet.cells.index
    columns = {
        at: sheet.read_as_text(at) if sheet.read_as_text and not is_text(cells) else cells
        for at, cells in sheet.cells.items()
    }
    grid = pd.DataFrame(columns).astype(object).to_numpy(na_value="")
    is_heading = np.zeros(len(grid), bool)
    moves = []  # A section's rows, one of its columns, where that belongs, and the unit it states.
    for start, end in zip(starts, [*starts[1:], len(grid)], strict=True):
        above = start - 1
        while above >= 0 and not is_heading[above] and _is_top_row(row_texts(grid[above]), header):
            is_heading[above] = any(row_texts(grid[above]))
            above -= 1
        if any(header.top_rows[: header.first]) and not is_heading[above + 1 : start].any():
            place = f"{name}, row {row_numbers[above]}"
            _check_no_other_title(row_texts(grid[above]), header, place)
        labels, units, height = _section_header(grid[start:end], header)
        is_heading[start : start + height] = True
        body, place = slice(start + height, end), f"{name}, row {row_numbers[start]}"
        targets = _match_columns(labels, units, grid[body], header, place)
        moves += [(body, at, target, units[at]) for at, target in targets.items()]

    joined = np.full((len(grid), max(len(header.names), grid.shape[1])), "", object)
    joined[: starts[0], : grid.shape[1]] = grid[: starts[0]]
    for body, at, target, unit in moves:
        cells = grid[body, at]
        if unit and header.kinds[target] == "numbers" and not same_unit(unit, header.units[target]):
            cells = [f"{as_text(c)} {unit}" if cell_kind(c) == "numbers" else c for c in cells]
        joined[body, target] = cells
    return replace(
        sheet,
        header=header,
        cells=pd.DataFrame(joined[~is_heading], row_numbers[~is_heading], dtype=object),
        read_as_text=None,
        repeated_header_rows=row_numbers[is_heading].tolist(),
    )


def _repeats_header(sheet: Sheet) -> BoolArray:
    """The rows with text among the numbers, and with two of the columns' names, or with the name
    of a column of dates or numbers in that column."""
    header, cells = sheet.header, sheet.cells
    suspect = np.zeros(len(cells), bool)
    for at, kind in enumerate(header.kinds):
        if kind == "numbers" and is_text(cells[at]):
            suspect |= map_distinct(cells[at], _starts_with_letter)
    if not suspect.any():
        return suspect
    score = np.zeros(suspect.sum(), int)
    for at in cells:
        weights = dict.fromkeys(map(label_key, header.labels), 1)
        if at < len(header.labels) and header.kinds[at] in DATA:
            weights[label_key(header.labels[at])] = 2
        weights[""] = 0
        codes, uniques = distinct(cells[at][suspect])
        score += np.array([weights.get(label_key(as_text(cell)), 0) for cell in uniques])[codes]
    suspect[suspect] = score > 1
    return suspect


def _starts_with_letter(cell: object) -> bool:
    return isinstance(cell, str) and cell.strip()[:1].isalpha()


def _section_header(section: np.ndarray, header: Header) -> tuple[list[str], list[str], int]:
    """The labels and units of a section's own header, and how many rows that takes."""
    labels, units, height = row_texts(section[0]), [""] * section.shape[1], 1
    for row in map(row_texts, section[1:]):
        words_only = all(cell_kind(text) not in DATA for text in row)
        in_header = _is_top_row(row, header) or (words_only and are_units(row, labels))
        if not any(row) or not in_header:
            break
        if not any(units) and are_units(row, labels):
            units = list(map(unit_label, row))
        height += 1
    units = [unit or split_unit(label)[1] for unit, label in zip(units, labels, strict=True)]
    return labels, units, height


def _is_top_row(row: list[str], header: Header) -> bool:
    """Whether the row is empty, or is one of the titles and header rows at the top."""
    return not any(row) or _undated(row) in map(_undated, header.top_rows)


def _undated(row: Iterable[str]) -> str:
    """A title without what differs between the pages, or the days, of one export."""
    return _PAGE_OR_DATE.sub("", " ".join(filter(None, row)))


def _check_no_other_title(row: list[str], header: Header, place: str) -> None:
    """Tables under different titles may be of different assets, so they are not joined."""
    if sum(map(bool, row)) == 1 and "text" in map(cell_kind, row):
        first_title = next(filter(None, header.top_rows))[0]
        raise InputError(
            f"{place}: {quoted(''.join(row))} heads another table than {quoted(first_title)} does. "
            "Put the titles in a column of their own, or delete them if the tables are one."
        )


def _match_columns(
    labels: list[str], units: list[str], body: np.ndarray, header: Header, place: str
) -> dict[int, int]:
    """The header's column for each of a section's. Those that are new are added to the header."""
    keys = [label_key(name) for name in (*header.labels, *header.names[len(header.labels) :])]
    free, targets = list(range(len(header.names))), {}
    for at, label in enumerate(labels):
        if label and (same := [column for column in free if keys[column] == label_key(label)]):
            targets[at] = at if at in same else same[0]
            free.remove(targets[at])
    missing = [header.names[column] for column in free if header.names[column]]
    for at, label in enumerate(labels):
        if at in targets or not (label or any(map(as_text, body[:, at]))):
            continue
        if label and missing:
            raise InputError(
                f"{place}: the header is written again, with {quoted(label)} and without "
                f"{quoted(missing[0])}. If they are one column, give them one name; "
                "otherwise keep one table in a file."
            )
        if not label and at in free:
            targets[at] = at
        else:
            targets[at] = len(header.names)
            header.names.append(label)
            header.units.append(units[at])
            header.aliases.append([label])
            header.kinds.append("empty")
    return targets
