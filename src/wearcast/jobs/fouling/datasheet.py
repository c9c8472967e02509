"""The exchanger file: which column is which tag, the datasheet's values and the prices."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from wearcast.core.arrays import FloatArray
from wearcast.core.errors import InputError
from wearcast.core.measures.units import convert, quantity_of
from wearcast.core.notes import Note
from wearcast.core.register import name_key
from wearcast.core.source import Source
from wearcast.jobs.fouling.entries import Entries, Tag
from wearcast.jobs.fouling.heat import ARRANGEMENTS
from wearcast.tables.table import Table

LARGEST_RESISTANCE = 0.05  # m²K/W. Beyond it, a value is surely in another unit.

_EQUIPMENT = ("arrangement", "shells", "area", "clean_coefficient", "trust", "hot", "cold", "rig")
_TOP = ("name", "time", "rf", "limit", "temperature_unit", "flow_unit", "prices", *_EQUIPMENT)
_FLOW = ("flow", "flow_unit", "density", "flow_area", "flow_exponent", "design_flow")
_STREAM = ("inlet", "outlet", "heat_capacity", *_FLOW)
_COEFFICIENT = ("W/m²K", 3.0, 1e6)
_WALL_SHARE = 0.1  # Of the clean resistance, where the film coefficients are not given.

_FLOW_UNITS = ("kg/s", "kg/h", "t/h", "lb/h", "m3/h", "l/min", "gpm", "m/s")


@dataclass(frozen=True)
class Instrument:
    """One or more tags that read one quantity. `unit` holds where a column's header names none.

    `scales` maps each SI unit that the tags may be converted to, to what then gives the quantity:
    1 for kg/s and the density for m3/s, say. Without any, the readings are used as they are.
    """

    tags: tuple[Tag, ...]
    unit: str
    scales: Mapping[str, float]

    def __str__(self) -> str:
        return ", ".join(map(str, self.tags))

    def read(self, table: Table) -> FloatArray:
        """The mean of the tags in each row, in SI units."""
        return np.mean([self._one(table, tag) for tag in self.tags], axis=0)

    def in_si(self, values: Any, unit: str, what: str = "") -> Any:
        if not self.scales:
            return values
        kind = quantity_of(unit)
        if kind == "volume flow" and list(self.scales) == ["kg/s"]:
            message = f'it is in {unit}, so its side needs a "density" (kg/m³).'
            raise InputError(f"{what}: {message}", "exchanger")
        si = next((si for si in self.scales if quantity_of(si) == kind), next(iter(self.scales)))
        return self.scales[si] * convert(values, unit, si, what, "exchanger")

    def _one(self, table: Table, tag: Tag) -> FloatArray:
        if not isinstance(tag, str):
            return self.in_si(np.full(len(table.frame), float(tag)), self.unit)
        column = table.column(tag)
        unit = table.units.get(column, self.unit)
        return self.in_si(table.numbers(column), unit, table.place(column))


@dataclass(frozen=True)
class Stream:
    """One side, in SI units. `film` is its film's resistance at the design flow."""

    inlet: Instrument
    outlet: Instrument
    flow: Instrument
    heat_capacity: float
    design_flow: float
    flow_exponent: float
    film: float

    def added_resistance(self, flow: FloatArray) -> FloatArray:
        """How much more the film resists at this flow than at the design flow."""
        return self.film * ((flow / self.design_flow) ** -self.flow_exponent - 1)


@dataclass(frozen=True)
class Exchanger:
    """Where the hot side condenses, `hot` is just its temperature."""

    arrangement: str
    shells: int
    area: float
    clean_coefficient: float
    hot: Stream | Instrument
    cold: Stream
    trust: str | None


@dataclass(frozen=True)
class Rig:
    """A heated tube with thermometers in its wall. Without `heat_flux`, the flux is the stream's
    duty, and `flux_per_duty` is its heat capacity over the heated area."""

    wall: Instrument
    inlet: Instrument
    outlet: Instrument
    heat_flux: Instrument | None
    flow: Instrument | None
    flux_per_duty: float
    flow_exponent: float


@dataclass(frozen=True)
class Prices:
    """The loss is priced by `energy` per kWh of lost duty, or else as `daily_loss_at_limit`."""

    cleaning: float
    outage_days: float
    energy: float | None = None
    daily_loss_at_limit: float | None = None

    def __str__(self) -> str:
        loss = f"{self.daily_loss_at_limit or 0:,.6g} a day at the limit"
        if self.energy is not None:
            loss = f"{self.energy:g} per kWh, at the past year's inlets and flows"
        return f"{self.cleaning:,.0f} and {self.outage_days:g} days for a cleaning; {loss}"


@dataclass(frozen=True)
class Datasheet:
    """`equipment` is the name of a ready column of fouling resistance, or what to work that out
    from. It is None where the column is left to be found. With a `fault`, it is incomplete."""

    name: str | None
    time: str | None
    limit: float | None
    equipment: Exchanger | Rig | str | None
    prices: Prices | None
    source: Source
    notes: tuple[Note, ...]
    fault: InputError | None = None

    @property
    def tags(self) -> list[str]:
        """The names of the columns that it reads. The last rises or falls as it fouls."""
        unit = self.equipment
        if unit is None or isinstance(unit, str):
            return [] if unit is None else [unit]
        if isinstance(unit, Rig):
            sensors = [unit.heat_flux, unit.flow, unit.inlet, unit.outlet, unit.wall]
        else:
            hot, cold = unit.hot, unit.cold
            sensors = [hot] if isinstance(hot, Instrument) else [hot.flow, hot.inlet, hot.outlet]
            sensors += [cold.flow, cold.inlet, cold.outlet]
        return [tag for one in sensors if one for tag in one.tags if isinstance(tag, str)]


def read_datasheets(given: Any) -> list[Datasheet]:
    """The exchangers of a file, of a mapping of the same shape, or of a list of either."""
    files = given if isinstance(given, list | tuple) else [given]
    tops = [Entries.read({} if file is None else file) for file in files or [None]]
    entries = [own for top in tops for own in top.each("exchanger")]
    sheets, seen = list(map(_datasheet, entries)), set()
    # A slip in one exchanger's section spares the others. One that they all share stops the run.
    if all(sheet.fault for sheet in sheets) and sheets[0].fault:
        raise sheets[0].fault
    for own, sheet in zip(entries, sheets, strict=True):
        if len(sheets) > 1 and (sheet.name is None or name_key(sheet.name) in seen):
            problem = "is missing" if sheet.name is None else f"is {sheet.name} again"
            raise own.refusal("name", f"{problem}. Each exchanger needs a name of its own.")
        seen.add(name_key(sheet.name))
    return sheets


def _datasheet(top: Entries) -> Datasheet:
    """With a fault in its prices, the rest of the datasheet is still good."""
    sheet = Datasheet(top.text("name"), top.text("time"), None, None, None, top.source, ())
    try:
        top.only(_TOP)
        equipment: Exchanger | Rig | str | None = top.text("rf")
        notes: tuple[Note, ...] = ()
        if equipment is None and "rig" in top:
            equipment = _rig(top)
        elif equipment is None and any(key in top for key in _EQUIPMENT):
            equipment, notes = _exchanger(top)
        limit = top.number("limit", "m²K/W", 1e-8, LARGEST_RESISTANCE) if "limit" in top else None
        sheet = replace(sheet, limit=limit, equipment=equipment, notes=notes)
        prices = _prices(top, isinstance(equipment, Exchanger)) if "prices" in top else None
    except InputError as error:
        return replace(sheet, fault=error)
    return replace(sheet, prices=prices)


def _exchanger(top: Entries) -> tuple[Exchanger, tuple[Note, ...]]:
    arrangement = top.choice("arrangement", ARRANGEMENTS)
    area, clean = _area(top), top.number("clean_coefficient", *_COEFFICIENT)
    shells = top.number("shells", "shells in series", 1, 20, 1)
    if not shells.is_integer():
        raise top.refusal("shells", f"must be a whole number; it is {shells:g}.")
    sides: dict[str, Any] = {"cold": _stream(top, "cold")}
    if arrangement == "condensing":
        sides["hot"] = _thermometer(top, top.part("hot", ("temperature",)), "temperature")
    else:
        sides["hot"] = _stream(top, "hot")
    films = {side: stream.film for side, stream in sides.items() if isinstance(stream, Stream)}
    spare = 1 / clean - np.nansum(list(films.values()))
    if spare < -0.01 / clean:  # Datasheets round.
        most = f"{1 / (1 / clean - spare):.4g} W/m²K, which the film coefficients allow"
        raise top.refusal("clean_coefficient", f"cannot exceed {most}; it is {clean:g}.")
    unknown, notes = [side for side, film in films.items() if np.isnan(film)], []
    for side in unknown:
        film = max(spare - _WALL_SHARE / clean, 0) / (len(unknown) + 2 - len(films))
        sides[side] = replace(sides[side], film=film)
        message = (
            f'"film_coefficient" under [{side}] (W/m²K) is missing, so that film was taken as '
            f"{film * clean:.0%} of the clean resistance. Rf is less sure away from design flow."
        )
        notes.append(Note("assumed", message))
    trust = top.choice("trust", ("hot", "cold")) if "trust" in top else None
    return Exchanger(arrangement, int(shells), area, clean, trust=trust, **sides), tuple(notes)


def _stream(top: Entries, side: str) -> Stream:
    part = top.part(side, (*_STREAM, "film_coefficient"))
    flow, film = _flow_meter(top, part), np.nan
    if "film_coefficient" in part:
        film = 1 / part.number("film_coefficient", *_COEFFICIENT)
    return Stream(
        _thermometer(top, part, "inlet"),
        _thermometer(top, part, "outlet"),
        flow,
        _heat_capacity(part),
        flow.in_si(part.number("design_flow", flow.unit, 1e-6, 1e9), flow.unit),
        _flow_exponent(part),
        film,
    )


def _rig(top: Entries) -> Rig:
    top.only([key for key in _TOP if key not in _EQUIPMENT] + ["rig"])
    part = top.part("rig", ("wall", "heat_flux", "area", *_STREAM[:-1]))
    wall, inlet, outlet = (_thermometer(top, part, key) for key in ("wall", "inlet", "outlet"))
    exponent = _flow_exponent(part)
    if "heat_flux" not in part and "area" in part:
        per_duty = _heat_capacity(part) / _area(part)
        return Rig(wall, inlet, outlet, None, _flow_meter(top, part), per_duty, exponent)
    flux = Instrument(part.tags("heat_flux", "W/m²"), "W/m²", {"W/m²": 1.0})
    flow = Instrument(part.tags("flow", "any unit"), "any", {}) if "flow" in part else None
    return Rig(wall, inlet, outlet, flux, flow, np.nan, exponent)


def _prices(top: Entries, has_duty: bool) -> Prices:
    part = top.part("prices", ("cleaning", "outage_days", "energy", "daily_loss_at_limit"))
    cleaning = part.number("cleaning", "money per cleaning", 1e-6, 1e15)
    outage = part.number("outage_days", "days", 0, 365)
    if has_duty and "daily_loss_at_limit" not in part:
        return Prices(cleaning, outage, energy=part.number("energy", "money per kWh", 0, 1e9))
    loss = part.number("daily_loss_at_limit", "money a day", 0, 1e15)
    return Prices(cleaning, outage, daily_loss_at_limit=loss)


def _thermometer(top: Entries, part: Entries, key: str) -> Instrument:
    unit = top.choice("temperature_unit", ("C", "K", "F"), "C")
    return Instrument(part.tags(key, unit), unit, {"K": 1.0})


def _flow_meter(top: Entries, part: Entries) -> Instrument:
    unit = (part if "flow_unit" in part else top).choice("flow_unit", _FLOW_UNITS, "kg/s")
    scales = {"kg/s": 1.0}
    area = part.number("flow_area", "m²", 1e-8, 100) if unit == "m/s" else None
    if quantity_of(unit) != "mass flow" or "density" in part:
        scales["m3/s"] = part.number("density", "kg/m³", 0.01, 2e4)
    if area:
        scales["m/s"] = area * scales["m3/s"]
    return Instrument(part.tags("flow", unit), unit, scales)


def _area(entries: Entries) -> float:
    return entries.number("area", "m²", 1e-5, 1e6)


def _heat_capacity(part: Entries) -> float:
    return part.number("heat_capacity", "J/kgK", 100, 2e4)


def _flow_exponent(part: Entries) -> float:
    return part.number(
        "flow_exponent", "powers of flow", 0, 1, 0.6 if part.section == "hot" else 0.8
    )
