"""Questions for a register whose walls or limits may not be what they seem."""

from collections.abc import Sequence

import numpy as np

from wearcast.core.asset import Asset
from wearcast.core.errors import InputError
from wearcast.core.measures.units import quantity_of, same_unit
from wearcast.core.notes import Note
from wearcast.core.register import Register
from wearcast.jobs.thickness.register.columns import name_and_unit
from wearcast.tables import words
from wearcast.tables.questions import Question, counted, quoted
from wearcast.tables.table import Table

WALL_UNITS = ("mm", "in", "mil")
# A limit outside these shares of its wall may be in another unit, as inches against millimetres.
_LEAST_SHARE, _GREATEST_SHARE = 1 / 25.4, 5


def check_not_metal_loss(table: Table, column: str) -> None:
    if words.holds(column, words.LOST):
        raise InputError(
            f"{table.place(column)}: this is metal lost, not the wall that is left. Add a column "
            '"Thickness", or use `assess` with the greatest loss allowed as `above`.',
            "value",
        )


def check_unit_option(unit: str, header_unit: str) -> None:
    """The option `unit` must be a length, and agree with any unit in the readings' header."""
    if quantity_of(str(unit)) != "length":
        raise InputError(f'The unit must be mm, in or mil; got "{unit}".', "unit")
    if header_unit and not same_unit(unit, header_unit):
        raise InputError(f"The table says {header_unit}, not {unit}.", "unit")


def check_limits(table: Table, assets: Sequence[Asset], *, units_stated: bool) -> list[Note]:
    """Ask if most limits seem to be in another unit than the readings, and note any that do."""
    assets = [asset for asset in assets if asset.below and len(asset.signal)]
    shares = np.array([(a.below or 0) / (a.signal.value.item(0) or np.nan) for a in assets])
    tiny, huge = shares < _LEAST_SHARE, shares > _GREATEST_SHARE
    if not units_stated and 2 * max(tiny.sum(), huge.sum()) > len(assets):
        asset = assets[(tiny | huge).argmax()]
        raise Question(
            f"{table.source.name}: {quoted(asset.name)} reads {asset.signal.value[0]:g} against a "
            f"required {asset.below:g}, as if one were in another unit. Give both units in the "
            'headers, as in "Thickness (mm)" and "t_min (in)", or give the one unit with `unit`.',
            "unit",
            WALL_UNITS,
        )
    if not tiny.any():
        return []
    message = (
        f"At {counted(tiny.sum(), 'point')}, such as {quoted(assets[tiny.argmax()].name)}, the "
        "required thickness is under 4 % of the wall. Check its unit, and that it includes a "
        "structural minimum."
    )
    return [Note("limit", message)]


def check_earlier_readings_dated(table: Table, register: Register) -> None:
    """A location's only earlier reading must not be left out for want of its date."""
    for column in words.holding(register.accounts.unused, words.PREVIOUS):
        in_wall_unit = name_and_unit(table, column)[1] == register.unit != ""
        is_wall = in_wall_unit or words.holds(column, words.WALL + words.READING)
        read_once = (len(asset.signal) == 1 for asset in register.assets)
        if is_wall and table.kinds[column] == "numbers" and any(read_once):
            raise Question(
                f"{table.place(column)}: these earlier readings have no date, so no rate can be "
                'worked out. Add a column "Previous date", or remove this one.'
            )
