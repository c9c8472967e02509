"""Finding the header among a sheet's first rows, under any titles and over any units."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from wearcast.core.arrays import BoolArray
from wearcast.tables import words
from wearcast.tables.cells.kinds import DATA, Kind, cell_kind, commonest
from wearcast.tables.cells.text import NO_NAME, as_text
from wearcast.tables.unit_labels import is_unit, means_minimum, split_unit

Grid = Sequence[Sequence[Any]]
HEAD_ROWS = 200
_ROLES = words.ASSET + words.GROUP + words.DATE + words.TIME + words.AGE + words.LOWER_LIMIT
_NO_UNIT = NO_NAME | {"[-]", "(-)", "text", "date", "id", "unit", "units", "单位", "ts", "rn"}
# A logger may say under each name how the column was summarised.
_STATISTICS = {"", "smp", "avg", "min", "max", "tot", "std", "med", "wvc", "tmx", "tmn", "sample"}
_STATISTICS |= {"average", "mean", "minimum", "maximum", "total", "last", "inst", "instant"}


@dataclass(frozen=True)
class Header:
    """The columns of a sheet. `first` to `start` are the header's rows, counted from 0.

    A column with no name has "". `aliases` are its other names, from the other header rows, and
    `labels` the names as written, before equal ones were told apart. `preamble` has the filled
    cells of each row from the top to `start`.
    """

    names: list[str]
    units: list[str]
    aliases: list[list[str]]
    kinds: list[Kind]
    first: int
    start: int
    labels: tuple[str, ...] = ()
    preamble: tuple[tuple[str, ...], ...] = ()


def find_header(grid: Grid) -> Header:
    """The header is the last row of labels above the first row that is like the rows of data.

    If that row repeats an earlier header, with rows of data between them, the earlier one counts.
    """
    width = max(map(len, grid))
    cells = [[*row, *[""] * (width - len(row))] for row in grid]
    texts = [[" ".join(as_text(cell).split()) for cell in row] for row in cells]
    kinds = np.array([[cell_kind(cell) for cell in row] for row in cells])
    header = _header(texts, kinds)
    while (end := _end_of_first_section(texts, kinds, header)) is not None:
        header = _header(texts[:end], kinds[:end])
    return replace(header, preamble=tuple(tuple(filter(None, r)) for r in texts[: header.start]))


def label_key(label: str) -> str:
    """What a label shares with its repeats, whose case and unit may differ."""
    return words.plain(split_unit(label)[0])


def _end_of_first_section(texts: list[list[str]], kinds: np.ndarray, header: Header) -> int | None:
    """The second row of the header's labels, if data stands between it and the first."""
    keys = {label_key(label) for label in header.labels} - {""}
    alike = []
    for at, row in enumerate(texts[: header.start]):
        shared, filled = len(keys & set(map(label_key, row))), sum(map(bool, row))
        words_only = not np.isin(kinds[at], DATA).any()
        if 2 * shared >= filled > 1 and (shared > 1 or words_only):
            alike.append(at)
    if len(alike) < 2:
        return None
    between = np.isin(kinds[alike[0] + 1 : alike[1]], DATA).sum(axis=1)
    return alike[1] if (between > 1).any() or between.sum() > 1 else None


def _header(texts: list[list[str]], kinds: np.ndarray) -> Header:
    width = len(texts[0])
    filled = np.array(texts, object) != ""
    body = _body(kinds, filled)
    columns = [commonest(column) for column in kinds[body].T.tolist()]
    data, used = np.isin(columns, DATA), filled[body].any(axis=0)
    if not data.any():
        return _named(texts, [int(filled.sum(axis=1).argmax())], columns)

    matches = ((kinds == columns) & data).sum(axis=1)
    clashes = ((kinds != columns) & (kinds != "empty") & data).sum(axis=1)
    coverage = (filled & used).sum(axis=1) / used.sum()
    titles = (filled.sum(axis=1) == 1) & filled[:, used.argmax()] & (used.sum() > 1)
    heading = (clashes > 0) & (matches == 0) & ~titles
    typical = (clashes == 0) & (matches >= max(matches[body].min(), 1))
    for end, row in enumerate(texts):
        if matches[end] and not (heading & (coverage == 1))[:end].any():
            heading[end] = _numbers_are_labels(row, kinds[end], texts[end + 1 : end + 2])
        if typical[end] and not heading[end] and next(filter(None, row))[-1] not in ":：":
            break
    heading[end:] = False
    if len(wide := np.flatnonzero(heading & (coverage > 0.5))):
        return _named(texts, _block(int(wide[-1]), heading), columns)
    if len(likely := np.flatnonzero(((clashes > 0) & (coverage >= 0.5))[: max(end, 1)])):
        return _named(texts, [int(likely[coverage[likely].argmax()])], columns)
    start = int((matches > 0).argmax())
    return Header([""] * width, [""] * width, [[]] * width, columns, start, start)


def letter(position: int) -> str:
    """A column as a spreadsheet names it: A, B, ... AA."""
    return (letter(position // 26 - 1) if position >= 26 else "") + chr(ord("A") + position % 26)


def _body(kinds: np.ndarray, filled: BoolArray) -> np.ndarray:
    """Rows that are surely data: the fuller ones in the later half of those with any."""
    rows = np.flatnonzero(np.isin(kinds, DATA).any(axis=1))
    rows = rows[len(rows) // 2 :]
    widths = filled[rows].sum(axis=1)
    return rows[widths > 0.5 * widths.max(initial=0)]


def _numbers_are_labels(texts: list[str], kinds: np.ndarray, below: list[list[str]]) -> bool:
    """Whether a row with numbers is a header, like "Location, 2015, 2018" or "Date, 101, 102"."""
    numbers = [text for text, kind in zip(texts, kinds, strict=True) if kind == "numbers"]
    labels = [
        text
        for at, text in enumerate(texts)
        if kinds[at] == "text" and all(row[at] != text for row in below)
    ]
    years = len(numbers) > 1 and all(n.isdecimal() and 1900 < int(n) < 2100 for n in numbers)
    named = any(words.is_only(split_unit(text)[0], _ROLES) for text in labels)
    only_dates = "dates" in kinds and (kinds == "dates").sum() == 1
    return (
        not only_dates and len(set(numbers)) == len(numbers) and (named or (years and bool(labels)))
    )


def _block(row: int, heading: BoolArray) -> list[int]:
    """The rows of labels that touch this one."""
    first = last = row
    while first > 0 and heading[first - 1]:
        first -= 1
    while last + 1 < len(heading) and heading[last + 1]:
        last += 1
    return list(range(first, last + 1))


def _named(texts: list[list[str]], block: list[int], kinds: list[Kind]) -> Header:
    """Each column takes its lowest label. Those above tell equal names apart."""
    labels, unit_row = [texts[block[0]]], [""] * len(kinds)
    for row in block[1:]:
        above = ["".join(stack) for stack in zip(*labels, strict=True)]
        if _are_statistics(texts[row], labels[-1]):
            continue
        logged = row + 1 in block and _are_statistics(texts[row + 1], labels[-1])
        if are_units(texts[row], above) or (logged and texts[row][0].lower() in _NO_UNIT):
            unit_row = [
                old or bare_unit(new) for old, new in zip(unit_row, texts[row], strict=True)
            ]
        elif words.is_only(texts[row][0], words.DESCRIPTION):  # A historian's tags come first.
            labels.insert(0, texts[row])
        else:
            labels.append(texts[row])
    stacks = [
        list(filter(None, column)) if column[-1] or kind != "empty" else []
        for *column, kind in zip(*labels, kinds, strict=True)
    ]
    lowest = [stack[-1] if stack else "" for stack in stacks]
    groups = _spread(labels[-2]) if len(labels) > 1 else [""] * len(lowest)
    joined = [f"{group} {name}".strip() for group, name in zip(groups, lowest, strict=True)]
    alike, still_alike = Counter(lowest), Counter(joined)
    names = []
    for at, name in enumerate(lowest):
        if name and alike[name] > 1:
            name = joined[at] if still_alike[joined[at]] == 1 else f"{name} (column {letter(at)})"
        names.append(name)
    units = [
        ("" if means_minimum(name, unit) else unit) or split_unit(name)[1] or split_unit(group)[1]
        for unit, name, group in zip(unit_row, lowest, groups, strict=True)
    ]
    aliases = [[*stack, both] for stack, both in zip(stacks, joined, strict=True)]
    return Header(names, units, aliases, kinds, block[0], block[-1] + 1, tuple(lowest))


def _are_statistics(row: list[str], above: list[str]) -> bool:
    """Words such as "Avg" under names that already differ. Under a merged name they are names."""
    names = [name for text, name in zip(row, above, strict=True) if text]
    distinct = all(names) and len(set(names)) == len(names)
    return distinct and all(text.lower() in _STATISTICS for text in row)


def are_units(row: list[str], above: list[str]) -> bool:
    """Known units under names, or a patchy row of anything under a complete one."""
    if any(
        text.lower() not in _NO_UNIT and not name for text, name in zip(row, above, strict=True)
    ):
        return False
    # A logger may repeat a word of the name where there is no unit, as "Time" under "Date&Time".
    own = [
        "-" if words.plain(text) in (*words.plain(name).split(), "no") and text != name else text
        for text, name in zip(row, above, strict=True)
        if name
    ]
    said = [text for text in own if text.lower() not in _NO_UNIT]
    known = sum(is_unit(text) or text != _bare(text) for text in said)
    patchy = not all(own) and all(cell_kind(text) == "text" for text in said)
    named = sum(words.is_only(text, _ROLES) and not is_unit(text) for text in said)
    return not named and (2 * known >= len(said) or patchy)


def bare_unit(text: str) -> str:
    """A cell of a row of units, as a unit label."""
    return "" if text.lower() in _NO_UNIT else _bare(text)


def _bare(text: str) -> str:
    return text[1:-1].strip() if text[:1] + text[-1:] in ("()", "[]", "（）") else text


def _spread(labels: list[str]) -> list[str]:
    """A label over merged cells, repeated for each column under it."""
    spread = list(labels)
    for at in range(1, len(spread)):
        spread[at] = spread[at] or spread[at - 1]
    return spread
