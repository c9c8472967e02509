"""The unit of a register's walls, and asking where its limits seem to be in another."""

from collections.abc import Sequence

import numpy as np

from wearcast.core.asset import Asset
from wearcast.core.errors import InputError
from wearcast.core.measures.units import quantity_of, same_unit
from wearcast.core.notes import Note
from wearcast.tables.questions import Question, counted, quoted
from wearcast.tables.table import Table

_CHOICES = ("mm", "in", "mil")
_SLIVER = 1 / 25.4


def stated_unit(unit: str | None, header: str) -> str:
    """The unit from the option or from the readings' header, which must agree."""
    if unit is not None and quantity_of(str(unit)) != "length":
        raise InputError(f'The unit must be mm, in or mil; got "{unit}".', "unit")
    if unit and header and not same_unit(unit, header):
        raise InputError(f"The table says {header}, not {unit}.", "unit")
    return header or unit or ""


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
