"""Bringing a register's walls into one unit, and asking where they seem to be in two."""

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
# Inches to millimetres is 25.4, millimetres to mils 39.4 and inches to mils 1000. These ranges
# leave room for wear, but not for a slipped decimal point.
_RATIOS = ((16, 63), (630, 1600))
_MANY = 0.2  # The share of points whose jumps speak for a whole column.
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


def check_one_unit(table: Table, column: str | None, assets: Sequence[Asset], told: bool) -> None:
    """Ask if the readings jump by the ratio of two units, and stay there or do so at many points.

    A lone jump is left to screening. If the user has `told` us the unit, a fall is taken as real.
    """
    signals = [asset.signal for asset in assets if len(asset.signal) > 1]
    if not signals:
        return
    point = np.repeat(np.arange(len(signals)), list(map(len, signals)))
    value = np.concatenate([signal.value for signal in signals])
    size = np.log(np.where(value > 0, value, np.nan))
    step = np.where(np.diff(point) == 0, np.diff(size), np.nan)
    jump = np.any([(np.log(a) < abs(step)) & (abs(step) < np.log(b)) for a, b in _RATIOS], axis=0)
    jump &= (step > 0) | (not told)
    level = np.pad(abs(step) < np.log(2), 1)
    lasting = jump & level[:-2] & level[2:]
    # At a single point, a fall to next to nothing may be a hole, and a spike is a slip.
    stays = jump & (step > 0) & level[:-2] & ~np.append(jump[1:], False)
    jumping = len(np.unique(point[1:][jump]))
    if lasting.any() or (jumping >= _MANY * len(signals) and (jumping > 1 or stays.any())):
        at = int((lasting if lasting.any() else jump).argmax())
        row = int(np.concatenate([signal.rows for signal in signals])[at + 1])
        place = table.place(column, row) if column else f"{table.source.name}, row {row}"
        raise Question(
            f"{place}: the wall goes from {value[at]:g} to {value[at + 1]:g}, as if its unit "
            "changed, such as from inches to mm. Which unit is each reading in? Convert them to "
            'one, or add a column "Unit" that says "mm", "in" or "mil" on each row.',
            "unit",
            _CHOICES,
        )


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
