"""What an exchanger file describes: the equipment, its instruments and its prices."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from wearcast.core.arrays import FloatArray
from wearcast.core.errors import InputError
from wearcast.core.measures.units import convert, quantity_of
from wearcast.core.notes import Note
from wearcast.core.source import Source
from wearcast.tables.table import Table

RF_UNIT = "m²K/W"
LARGEST_RF = 0.05  # A fouling resistance above this is surely in another unit.


@dataclass(frozen=True)
class Instrument:
    """One or more tags that read one quantity. A tag is a column's name, or a constant.

    `unit` holds where a column's header names none. `scales` has each SI unit that the tags may be
    converted to, with the factor that then gives the quantity: for a mass flow, 1 for kg/s and the
    density for m3/s. Without any, the readings are used as they are.
    """

    tags: tuple[str | float, ...]
    unit: str = ""
    scales: Mapping[str, float] = field(default_factory=dict)

    def __str__(self) -> str:
        return ", ".join(map(str, self.tags))

    def read(self, table: Table) -> FloatArray:
        """The mean of the tags in each row, in SI units."""
        return np.mean([self._read_tag(table, tag) for tag in self.tags], axis=0)

    def in_si(self, values: Any, unit: str, place: str = "") -> Any:
        if not self.scales:
            return values
        quantity = quantity_of(unit)
        if quantity == "volume flow" and list(self.scales) == ["kg/s"]:
            message = f'{place}: it is in {unit}, so its side needs a "density" (kg/m³).'
            raise InputError(message, "exchanger")
        si = max(self.scales, key=lambda si: quantity_of(si) == quantity)  # The first, if none is.
        return self.scales[si] * convert(values, unit, si, place, "exchanger")

    def _read_tag(self, table: Table, tag: str | float) -> FloatArray:
        if not isinstance(tag, str):
            return self.in_si(np.full(len(table.frame), float(tag)), self.unit)
        column = table.column(tag)
        unit = table.units.get(column, self.unit)
        return self.in_si(table.numbers(column), unit, table.place(column))


CONSTANT_FLOW = Instrument((1.0,))  # Stands in for a flow that is not measured.


@dataclass(frozen=True)
class Stream:
    """One side of an exchanger, in SI units. `film_resistance` holds at the design flow.

    The defaults describe a side that condenses: its temperature does not fall, as if its heat
    capacity were infinite, and its film does not depend on its flow.
    """

    inlet: Instrument
    outlet: Instrument
    flow: Instrument = CONSTANT_FLOW
    heat_capacity: float = np.inf
    design_flow: float = 1.0
    flow_exponent: float = 0.0
    film_resistance: float = 0.0


@dataclass(frozen=True)
class Exchanger:
    """`trust` is the side whose duty to believe, if the user has said so."""

    arrangement: str
    shells: int
    area: float
    clean_coefficient: float
    hot: Stream
    cold: Stream
    trust: str | None

    @property
    def condensing(self) -> bool:
        return self.arrangement == "condensing"


@dataclass(frozen=True)
class Rig:
    """A heated tube with thermometers in its wall.

    Without a `heat_flux`, the flux is the flow times its rise in temperature times
    `capacity_per_area`, which is the stream's heat capacity over the heated area.
    """

    wall: Instrument
    inlet: Instrument
    outlet: Instrument
    flow_exponent: float
    flow: Instrument
    heat_flux: Instrument | None = None
    capacity_per_area: float = np.nan


@dataclass(frozen=True)
class Prices:
    """The loss is priced by `energy` per kWh of lost duty, or else as `daily_loss_at_limit`."""

    cleaning: float
    outage_days: float
    energy: float | None = None
    daily_loss_at_limit: float | None = None

    def __str__(self) -> str:
        if self.energy is None:
            loss = f"{self.daily_loss_at_limit:,.6g} a day at the limit"
        else:
            loss = f"{self.energy:g} per kWh, at the past year's inlets and flows"
        return f"{self.cleaning:,.0f} and {self.outage_days:g} days for a cleaning; {loss}"


@dataclass(frozen=True)
class Datasheet:
    """All that the file says about one exchanger. With an `error`, it is incomplete.

    `equipment` is what to work the fouling resistance out from, or the name of a column that
    already holds it. It is None if that column is left to be found. `time` names the time column.
    """

    name: str | None = None
    time: str | None = None
    source: Source = field(default_factory=Source)
    limit: float | None = None
    equipment: Exchanger | Rig | str | None = None
    prices: Prices | None = None
    notes: tuple[Note, ...] = ()
    error: InputError | None = None

    @property
    def tags(self) -> list[str]:
        """The names of the columns that it reads. The last one moves as the equipment fouls."""
        instruments: list[Instrument | None]
        match self.equipment:
            case Exchanger(hot=hot, cold=cold):
                instruments = [hot.flow, hot.inlet, hot.outlet, cold.flow, cold.inlet, cold.outlet]
            case Rig() as rig:
                instruments = [rig.heat_flux, rig.flow, rig.inlet, rig.outlet, rig.wall]
            case column:
                return [] if column is None else [column]
        return [tag for each in instruments if each for tag in each.tags if isinstance(tag, str)]
