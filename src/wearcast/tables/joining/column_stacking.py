"""Putting the parts' columns end to end, in the first part's units and spellings."""

import re
from collections import defaultdict
from collections.abc import Callable, Collection, Hashable, Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import pandas as pd

from wearcast.core.arrays import FloatArray
from wearcast.core.errors import InputError
from wearcast.core.measures.units import convert, same_unit
from wearcast.core.notes import Note
from wearcast.core.register import group_by, name_key, without_slips
from wearcast.core.source import FILE_STRIDE
from wearcast.tables import words
from wearcast.tables.cells.kinds import DATA, Kind
from wearcast.tables.cells.text import as_text, labels_by_row
from wearcast.tables.joining.part import NAMING_ROLES, Part
from wearcast.tables.questions import listed, quoted
from wearcast.tables.schema.readings.naming import labels_by_block, point_key, point_labels
from wearcast.tables.schema.readings.row_units import shares_readings_unit
from wearcast.tables.schema.roles import is_side, is_wall_register

_ANOTHER_UNIT = 15  # Inches and millimetres, the nearest pair, are a factor of 25.4 apart.

# Each part with its own header for one joined column, or None if it lacks that column.
Pieces = Sequence[tuple[Part, str | None]]


@dataclass
class StackedColumn:
    """One column of the joined table. With an `error`, its cells are text."""

    cells: Any
    kind: Kind
    unit: str = ""
    notes: Sequence[Note] = ()
    converted: bool = False
    error: InputError | None = None
    near_names: dict[str, list[str]] = field(default_factory=dict)  # Known names, by new name.


def stack_column(name: str, pieces: Pieces, role: str | None) -> StackedColumn:
    """The column called `name` in the joined table, which plays `role` if that is known."""
    if role and role.startswith(NAMING_ROLES):
        return _stack_names(pieces, role)
    kinds = [part.table.kinds[header] for part, header in pieces if header]
    kind = next((kind for kind in kinds if kind in DATA), None)
    if kind is None or (role is None and "text" in kinds):
        # It is text, unless it is used as numbers. Then its cells of text are an error.
        error = stack_column(name, pieces, "value").error if "numbers" in kinds else None
        kind = "text" if "text" in kinds else "empty"
        return StackedColumn(_stack_texts(pieces), kind, error=error)
    try:
        if kind == "numbers" and role != "time":
            return _stack_numbers(name, pieces)
        return _stack_times(pieces, kind)
    except InputError as error:
        return StackedColumn(_stack_texts(pieces), kind, error=error)


def _blanks(part: Part, blank: float | None = np.nan) -> np.ndarray:
    return np.full(len(part.table.rows), blank)


def _stack_texts(pieces: Pieces) -> Any:
    arrays = []
    for part, header in pieces:
        if header:
            codes, labels = part.table.labels(header)
            arrays.append(labels_by_row(codes, map(as_text, labels)))
        else:
            arrays.append(_blanks(part, None))
    return pd.array(np.concatenate(arrays), "str")


def _stack_numbers(name: str, pieces: Pieces) -> StackedColumn:
    """A limit with no unit of its own is in that of its part's readings."""
    stated = [part.table.units.get(header, "") for part, header in pieces if header]
    like_readings = shares_readings_unit(name)
    readings_units = [part.unit for part, _ in pieces if like_readings]
    unit = next(filter(None, [stated[0], *readings_units, *stated]), "")
    arrays, notes, all_have_units = [], [], True
    for part, header in pieces:
        numbers, part_unit = _blanks(part), ""
        if header:
            numbers, place = part.table.numbers(header), part.table.place(header)
            part_unit = part.table.units.get(header) or (part.unit if like_readings else "")
        if part_unit and not same_unit(part_unit, unit):
            numbers = convert(numbers, part_unit, unit, place)
            notes.append(Note("assumed", f"{place}: converted from {part_unit} to {unit}."))
        arrays.append(numbers)
        all_have_units &= bool(part_unit)
    if not all_have_units:
        _check_wall_sizes(name, pieces, arrays)
    unit = unit if any(stated) else ""
    return StackedColumn(np.concatenate(arrays), "numbers", unit, notes, converted=bool(notes))


def _check_wall_sizes(name: str, pieces: Pieces, arrays: list[FloatArray]) -> None:
    """Ask, if walls with no stated unit are many times thicker in one part than in another."""
    is_wall = is_side(name) or (shares_readings_unit(name) and not words.holds(name, ("loss",)))
    if not is_wall or not any(is_wall_register(part.table) for part, _ in pieces):
        return
    sizes = {
        part.table.place(header): np.median(numbers[numbers > 0])
        for (part, header), numbers in zip(pieces, arrays, strict=True)
        if header and (numbers > 0).any()
    }
    places = sorted(sizes, key=sizes.__getitem__)
    if places and sizes[thick := places[-1]] > _ANOTHER_UNIT * sizes[thin := places[0]]:
        raise InputError(
            f"Walls are about {sizes[thin]:.3g} in {thin}, but about {sizes[thick]:.3g} in "
            f'{thick}. Which unit is each in? Give it in each header, as in "Thickness (mm)".'
        )


def _stack_times(pieces: Pieces, kind: Kind) -> StackedColumn:
    """All the times on the clock of the first part that has any."""
    first, column = next((p.table, c) for p, c in pieces if c and p.table.kinds[c] != "empty")
    clock = first.times(column)[1]
    times = np.concatenate(
        [part.table.times_on(clock, header) if header else _blanks(part) for part, header in pieces]
    )
    if kind == "durations":
        return StackedColumn(pd.to_timedelta(times, "D").round("ms"), kind)
    return StackedColumn(clock.times(times), kind, first.units.get(column, ""))


def _stack_names(pieces: Pieces, role: str) -> StackedColumn:
    """Each name is spelt as it was first. A new asset whose name is near a known one is queried."""
    known: set[Hashable] = set()
    possible_slips: dict[str, list[str]] = {}
    arrays, notes = [], []
    for number, (part, header) in enumerate(pieces, 1):
        if not header:
            arrays.append(_blanks(part, None))
            continue
        codes, names = (point_labels if role == "point" else labels_by_block)(part.table, header)
        respelt = _known_spellings(names, known, point_key if role == "point" else name_key)
        if changed := {new: old for new, old in respelt.items() if str(new) != str(old)}:
            message = f"took {listed(changed)} as {listed(changed.values())}."
            notes.append(Note("assumed", f"{part.table.place(header)}: {message}"))
        names = [respelt.get(name, name) for name in names]
        code_of = {name: code for code, name in enumerate(names)}
        if role == "asset" and known and (near := _near_names(code_of, known)):
            first_rows = pd.Series(part.table.rows).groupby(codes).first() + number * FILE_STRIDE
            for new, old in near.items():
                message = (
                    f"{quoted(new)} is new, and close to {listed(old, 'or', 3)}. Is it the same? "
                    "If so, correct the name. It was taken as another asset, with that one's "
                    "limit unless it has its own."
                )
                notes.append(Note("new_name", message, new, int(first_rows[code_of[new]])))
                possible_slips[as_text(new)] = list(map(as_text, old))
        arrays.append(labels_by_row(codes, names))
        known.update(names)
    cells = np.concatenate(arrays)
    if all(isinstance(name, int) for name in known):
        return StackedColumn(pd.array(cells, "Int64"), "numbers" if known else "empty", notes=notes)
    if not all(isinstance(name, str) for name in known):
        cells = pd.Series(cells).map({name: as_text(name) for name in known})
    return StackedColumn(pd.array(cells, "str"), "text", notes=notes, near_names=possible_slips)


def _known_spellings(
    names: Collection[Hashable], known: Collection[Hashable], key: Callable[[object], str]
) -> dict[Hashable, Hashable]:
    """The known name for each new one that has the same `key`, unless both are among `names`."""
    if not (new := [name for name in names if name not in known]):
        return {}
    absent = group_by(set(known).difference(names), key)
    return {name: same[0] for name in new if len(same := absent.get(key(name), [])) == 1}


def _near_names(
    names: Collection[Hashable], known: Collection[Hashable]
) -> dict[Hashable, list[Hashable]]:
    """For each new name that is one slip of the keyboard from known ones, the likeliest of those.

    CML-31 is as near to CML-30 as any new location is to the last. So where only digits differ,
    the known name counts only if it is missing from `names`, as it would be after a slip. Where
    most names are new, or are plain numbers, only another way of writing one counts.
    """
    if not (new := [name for name in names if name not in known]):
        return {}
    mostly_new = len(new) > max(len(names) / 2, 3)
    by_deletion = defaultdict(list)
    for name in known:
        for text in _deletions(name):
            by_deletion[text].append(name)
    likeliest = {}
    for name in new:
        has_letters = re.search(r"[^\W\d]", name_key(name))
        may_be_slip = has_letters and not mostly_new and len(str(name)) > 2
        ranked = defaultdict(list)
        for other in {other for text in _deletions(name) for other in by_deletion[text]}:
            same_spelling = without_slips(other) == without_slips(name)
            same_digits, is_missing = _digits(other) == _digits(name), other not in names
            if same_spelling or (may_be_slip and (same_digits or is_missing)):
                ranked[same_spelling, is_missing, same_digits].append(other)
        if ranked:
            likeliest[name] = sorted(ranked[max(ranked)], key=str)
    return likeliest


def _deletions(name: Hashable) -> set[str]:
    """A name, whole and with each character left out. Names a slip apart share one of these."""
    text = without_slips(name)
    return {text, *(text[:at] + text[at + 1 :] for at in range(len(text)))}


def _digits(name: Hashable) -> str:
    return re.sub(r"\D", "", without_slips(name))
