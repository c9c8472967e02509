"""A table of readings once it is understood."""

from collections.abc import Mapping
from dataclasses import dataclass, field

from wearcast.core.asset import Asset
from wearcast.core.clock import Clock
from wearcast.core.notes import Note
from wearcast.core.source import Source


@dataclass(frozen=True)
class Register:
    """Assets in an order that does not depend on the order of the rows.

    An asset whose readings are all blank is here too, with an empty signal. `columns` maps each
    role ("asset", "time", "value", "limit", "group") that a column plays to that column's name.
    `rising` is true for a limit given as `above`, false for `below`, and None with both or neither.
    `sources` lists the readings' file first, then any files of events and drivers.
    """

    assets: tuple[Asset, ...]
    clock: Clock = field(default_factory=Clock)
    rising: bool | None = None
    columns: Mapping[str, str] = field(default_factory=dict)
    unit: str = ""
    notes: tuple[Note, ...] = ()
    sources: tuple[Source, ...] = (Source(),)
