"""Bringing a register's walls into one unit, and asking where its limits seem to be in another."""

from collections.abc import Iterable, Sequence
from dataclasses import replace

import numpy as np

from wearcast.core.asset import Asset
from wearcast.core.errors import InputError
from wearcast.core.notes import Note
from wearcast.core.units import factor, quantity_of, same_unit
from wearcast.tables.questions import Question, counted, quoted
from wearcast.tables.table import Table

_CHOICES = ("mm", "in", "mil")
_SLIVER = 1 / 25.4


def stated_unit(unit: str | None, header: str) -> str:
    """The unit from the option or from the readings' header, which must agree."""
    if unit is not None and quantity_of(str(unit)) != "length":
        raise InputError(f'The unit must be mm, in or mil; got "{unit}".', "unit")
    if unit and header and not same_unit(unit, header):
        raise InputError(f"The table's header says {header}, not {unit}.", "unit")
    return header or unit or ""


def in_one_unit(
    table: Table, readings: Sequence[str], others: Iterable[str], column: str | None, unit: str
) -> tuple[Table, str]:
    """The table with its walls in one unit, and that unit: `unit`, or else the column's commonest.

    `column` gives each row's unit. It holds for the `readings`, and for those of the `others` whose
    headers have none.
    """
    by_row = np.ones(len(table.rows))
    if column is not None:
        codes, names = table.labels(column)
        known = codes >= 0
        by_header = bool(unit) and any(name in table.units for name in readings)
        unit = unit or str(names[np.bincount(codes[known]).argmax()])
        by_row = np.array([factor(str(name), unit) for name in (*names, unit)])[codes]
        read = np.isfinite([table.numbers(name) for name in readings]).any(axis=0)
        if (unknown := read & ~known).any() and len(set(by_row[known])) > 1 and not by_header:
            place = table.place(column, table.rows[unknown.argmax()])
            raise Question(f"{place}: the reading's unit is blank. Fill it in.")
    walls = [*readings, *(name for name in others if name not in table.units)]
    frame = table.frame.assign(**{name: (table.numbers(name) * by_row).round(10) for name in walls})
    units = {name: unit for name in walls if name not in table.units}
    return replace(table, frame=frame, units={**table.units, **units}), unit


def check_limits(table: Table, assets: Sequence[Asset], labelled: bool) -> list[Note]:
    """Ask if the limits seem to be in another unit than the readings, and are not `labelled`."""
    known = [asset for asset in assets if asset.below and len(asset.signal)]
    shares = np.array([(a.below or 0) / (a.signal.value.item(0) or np.nan) for a in known])
    slivers, inflated = shares < _SLIVER, shares > 5
    if not labelled and 2 * max(slivers.sum(), inflated.sum()) > len(known):
        asset = known[(slivers | inflated).argmax()]
        raise Question(
            f"{table.source.name}: {quoted(asset.name)} reads {asset.signal.value[0]:g} against a "
            f"required {asset.below:g}, as if one were in another unit. Give both units in the "
            'headers, as in "Thickness (mm)" and "t_min (in)", or give the one unit with `unit`.',
            "unit",
            _CHOICES,
        )
    if not slivers.any():
        return []
    message = (
        f"At {counted(slivers.sum(), 'point')}, such as {quoted(known[slivers.argmax()].name)}, "
        "the required thickness is under 4 % of the wall. Check its unit, and "
        "that it includes a structural minimum."
    )
    return [Note("limit", message)]
