"""Putting the parts' columns end to end, in the first part's units and spellings."""

from collections.abc import Hashable, Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import pandas as pd

from wearcast.core.errors import InputError
from wearcast.core.measures.units import convert, same_unit
from wearcast.core.notes import Note
from wearcast.core.register import name_key
from wearcast.core.source import FILE_STRIDE
from wearcast.tables import words
from wearcast.tables.cells.kinds import Kind
from wearcast.tables.cells.text import as_text
from wearcast.tables.joining.parts import Part, is_naming
from wearcast.tables.questions import listed, quoted
from wearcast.tables.schema.readings.naming import labels_by_block, point_key, point_labels
from wearcast.tables.schema.readings.row_units import shares_readings_unit
from wearcast.tables.schema.roles import is_side, is_wall_register
from wearcast.tables.spellings import known_spellings, near_names

_ANOTHER_UNIT = 15  # Inches and millimetres, the nearest pair, are a factor of 25.4 apart.

Held = Sequence[tuple[Part, str | None]]  # Each part with its own name for a column, if it has it.


@dataclass
class Stacked:
    """One column of the joined table. With a `fault`, its cells are text."""

    cells: Any
    kind: Kind
    unit: str = ""
    converted: bool = False
    fault: InputError | None = None
    notes: list[Note] = field(default_factory=list)
    near: dict[str, list[str]] = field(default_factory=dict)  # The known names near a new one.


def stacked(name: str, held: Held, role: str | None) -> Stacked:
    """The column called `name` in the joined table, which plays `role` if that is known."""
    kinds = [part.table.kinds[own] for part, own in held if own is not None]
    filled = [kind for kind in kinds if kind != "empty"]
    if role is not None and is_naming(role):
        return _names(name, held, role)
    kind: Kind = next((kind for kind in filled if kind != "text"), "text") if filled else "empty"
    if kind in ("text", "empty") or (role is None and "text" in kinds):
        found = Stacked(_texts(held), "text" if filled else "empty")
        if "numbers" in kinds:
            found.fault = stacked(name, held, "value").fault
        return found
    try:
        return _numbers(name, held) if kind == "numbers" and role != "time" else _times(held, kind)
    except InputError as error:
        return Stacked(_texts(held), kind, fault=error)


def _blank(part: Part) -> np.ndarray:
    return np.full(len(part.table.rows), np.nan)


def _texts(held: Held) -> Any:
    pieces = []
    for part, own in held:
        codes, labels = (
            (np.full(len(part.table.rows), -1), []) if own is None else part.table.labels(own)
        )
        pieces.append(np.array([*map(as_text, labels), None], object)[codes])
    return pd.array(np.concatenate(pieces), "str")


def _numbers(name: str, held: Held) -> Stacked:
    """A limit with no unit of its own is in that of its part's readings."""
    stated = [part.table.units.get(own or "", "") for part, own in held]
    usual = next((part.unit for part, _ in held if part.unit), "")
    borrows = shares_readings_unit(name)
    units = [
        unit or (part.unit if borrows and own else "")
        for (part, own), unit in zip(held, stated, strict=True)
    ]
    first = next(at for at, (_, own) in enumerate(held) if own is not None)
    unit = stated[first] or (usual if borrows else "") or next(filter(None, stated), "")
    found, pieces = Stacked(None, "numbers", unit if any(stated) else ""), []
    for (part, own), given in zip(held, units, strict=True):
        pieces.append(_blank(part) if own is None else part.table.numbers(own))
        if own is not None and given and not same_unit(given, unit):
            pieces[-1] = convert(pieces[-1], given, unit, part.table.place(own))
            message = f"{part.table.place(own)}: converted from {given} to {unit}."
            found.notes.append(Note("assumed", message))
    if not all(units):
        _check_sizes(name, held, pieces)
    found.cells = np.concatenate(pieces)
    found.converted = bool(found.notes)
    return found


def _check_sizes(name: str, held: Held, pieces: list[np.ndarray]) -> None:
    """Ask, if walls with no stated unit are many times thicker in one part than in another."""
    walls = any(is_wall_register(part.table) for part, _ in held)
    of_wall = is_side(name) or (shares_readings_unit(name) and not words.holds(name, ("loss",)))
    if not (walls and of_wall):
        return
    sizes = {
        part.table.place(own): float(np.median(cells[cells > 0]))
        for (part, own), cells in zip(held, pieces, strict=True)
        if own is not None and (cells > 0).any()
    }
    ordered = sorted(sizes, key=sizes.__getitem__)
    if ordered and sizes[ordered[-1]] > _ANOTHER_UNIT * sizes[ordered[0]]:
        small, large = (
            f"about {sizes[place]:.3g} in {place}" for place in (ordered[0], ordered[-1])
        )
        raise InputError(
            f"Walls are {small}, but {large}. Which unit is each in? Give it in each header, as in "
            '"Thickness (mm)".'
        )


def _times(held: Held, kind: Kind) -> Stacked:
    """On the clock of the first part that has any."""
    part, own = next((p, c) for p, c in held if c is not None and p.table.kinds[c] != "empty")
    clock = part.table.times(own)[1]
    times = np.concatenate(
        [_blank(p) if c is None else p.table.times_on(clock, c) for p, c in held]
    )
    if kind == "durations":
        return Stacked(pd.to_timedelta(times, "D").round("ms"), kind)
    return Stacked(clock.times(times), kind, part.table.units.get(own, ""))


def _names(name: str, held: Held, role: str) -> Stacked:
    """Each name is spelt as it was first. A new asset whose name is near a known one is queried."""
    known: dict[Hashable, None] = {}
    slips: dict[str, list[str]] = {}
    pieces, notes = [], []
    for number, (part, own) in enumerate(held, 1):
        if own is None:
            pieces.append(np.full(len(part.table.rows), None, object))
            continue
        codes, names = (point_labels if role == "point" else labels_by_block)(part.table, own)
        spelt = known_spellings(names, known, point_key if role == "point" else name_key)
        if told := {new: old for new, old in spelt.items() if str(new) != str(old)}:
            message = f"{part.table.place(own)}: took {listed(told)} as {listed(told.values())}."
            notes.append(Note("assumed", message))
        places = {spelt.get(one, one): at for at, one in enumerate(names)}
        if role == "asset" and known and (near := near_names(places, known)):
            rows = pd.Series(part.table.rows).groupby(codes).first() + number * FILE_STRIDE
            notes += [_query(new, old, int(rows[places[new]])) for new, old in near.items()]
            slips |= {as_text(new): list(map(as_text, old)) for new, old in near.items()}
        pieces.append(np.array([*(spelt.get(one, one) for one in names), None], object)[codes])
        known |= dict.fromkeys(places)
    cells = np.concatenate(pieces)
    if all(isinstance(one, int) for one in known):
        return Stacked(pd.array(cells, "Int64"), "numbers" if known else "empty", notes=notes)
    if not all(isinstance(one, str) for one in known):
        cells = pd.Series(cells).map({one: as_text(one) for one in known})
    return Stacked(pd.array(cells, "str"), "text", notes=notes, near=slips)


def _query(new: Hashable, old: list[Hashable], row: int) -> Note:
    message = (
        f"{quoted(new)} is new, and close to {listed(old, 'or', 3)}. Is it the same? If so, "
        "correct the name. It was taken as another asset, with that one's limit "
        "unless it has its own."
    )
    return Note("new_name", message, new, row)
