"""Reading exchanger files into datasheets."""

from dataclasses import replace
from typing import Any

import numpy as np

from wearcast.core.errors import InputError
from wearcast.core.measures.units import quantity_of
from wearcast.core.notes import Note
from wearcast.core.register import name_key
from wearcast.jobs.fouling.datasheet.entries import Entries
from wearcast.jobs.fouling.datasheet.equipment import (
    CONSTANT_FLOW,
    LARGEST_RF,
    RF_UNIT,
    Datasheet,
    Exchanger,
    Instrument,
    Prices,
    Rig,
    Stream,
)

_COMMON_KEYS = ("name", "time", "rf", "limit", "temperature_unit", "flow_unit", "prices")
_EXCHANGER_KEYS = ("arrangement", "shells", "area", "clean_coefficient", "trust", "hot", "cold")
_FLOW_KEYS = ("flow", "flow_unit", "density", "flow_area", "flow_exponent")
_STREAM_KEYS = ("inlet", "outlet", "heat_capacity", *_FLOW_KEYS)
_ARRANGEMENTS = ("counterflow", "parallel", "shell_and_tube", "condensing")
_FLOW_UNITS = ("kg/s", "kg/h", "t/h", "lb/h", "m3/h", "l/min", "gpm", "m/s")
# The unit, and the least and greatest plausible value, of numbers that are read in several places.
_COEFFICIENT = ("W/m²K", 3.0, 1e6)
_AREA = ("m²", 1e-5, 1e6)
_HEAT_CAPACITY = ("J/kgK", 100, 2e4)
_EXPONENT = ("powers of flow", 0, 1)
_SHELL_EXPONENT, _TUBE_EXPONENT = 0.6, 0.8  # How a turbulent film's coefficient rises with flow.
_WALL_SHARE = 0.1  # The tube wall's share of the clean resistance, where a film is not given.


def read_datasheets(given: Any) -> list[Datasheet]:
    """The exchangers of a file, of a mapping of the same shape, or of a list of either.

    An error in one exchanger's entries spares the others, but an error in all of them is raised.
    """
    files = given if isinstance(given, list | tuple) else [given]
    exchangers = [entries for file in files or [None] for entries in Entries.read(file).split()]
    sheets = list(map(_datasheet, exchangers))
    errors = [sheet.error for sheet in sheets if sheet.error]
    if len(errors) == len(sheets):
        raise errors[0]
    seen = set()
    for entries, sheet in zip(exchangers, sheets, strict=True):
        if len(sheets) > 1 and (sheet.name is None or name_key(sheet.name) in seen):
            problem = "is missing" if sheet.name is None else f"is {sheet.name} again"
            raise entries.error("name", f"{problem}. Each exchanger needs a name of its own.")
        seen.add(name_key(sheet.name))
    return sheets


def _datasheet(top: Entries) -> Datasheet:
    """The prices are read last, so that an error in them leaves the rest of the sheet usable."""
    sheet = Datasheet(top.text("name"), top.text("time"), top.source)
    try:
        top.allow_only((*_COMMON_KEYS, *_EXCHANGER_KEYS, "rig"))
        equipment: Exchanger | Rig | str | None = top.text("rf")
        notes: tuple[Note, ...] = ()
        if equipment is None and "rig" in top:
            equipment = _rig(top)
        elif equipment is None and any(key in top for key in _EXCHANGER_KEYS):
            equipment, notes = _exchanger(top)
        limit = top.number("limit", RF_UNIT, 1e-8, LARGEST_RF) if "limit" in top else None
        sheet = replace(sheet, limit=limit, equipment=equipment, notes=notes)
        return replace(sheet, prices=_prices(top, has_duty=isinstance(equipment, Exchanger)))
    except InputError as error:
        return replace(sheet, error=error)


def _exchanger(top: Entries) -> tuple[Exchanger, tuple[Note, ...]]:
    arrangement = top.choice("arrangement", _ARRANGEMENTS)
    area, clean = top.number("area", *_AREA), top.number("clean_coefficient", *_COEFFICIENT)
    shells = top.number("shells", "shells in series", 1, 20, default=1)
    if not shells.is_integer():
        raise top.error("shells", f"must be a whole number; it is {shells:g}.")
    sides = {"cold": _stream(top, "cold", _TUBE_EXPONENT)}
    if condensing := arrangement == "condensing":
        temperature = _thermometer(top, top.section("hot", ("temperature",)), "temperature")
        sides["hot"] = Stream(temperature, temperature)
    else:
        sides["hot"] = _stream(top, "hot", _SHELL_EXPONENT)

    # What the known films and the wall leave of the clean resistance is shared by the other films.
    spare = 1 / clean - np.nansum([stream.film_resistance for stream in sides.values()])
    if spare < -0.01 / clean:  # Datasheets round their figures.
        most = f"{1 / (1 / clean - spare):.4g} W/m²K, which the film coefficients allow"
        raise top.error("clean_coefficient", f"cannot exceed {most}; it is {clean:g}.")
    unknown = [side for side, stream in sides.items() if np.isnan(stream.film_resistance)]
    notes = []
    for side in unknown:
        film = max(spare - _WALL_SHARE / clean, 0) / (len(unknown) + condensing)
        sides[side] = replace(sides[side], film_resistance=film)
        message = (
            f'"film_coefficient" under [{side}] (W/m²K) is missing, so that film was taken as '
            f"{film * clean:.0%} of the clean resistance. Rf is less sure away from design flow."
        )
        notes.append(Note("assumed", message))
    trust = top.choice("trust", ("hot", "cold")) if "trust" in top else None
    return Exchanger(arrangement, int(shells), area, clean, trust=trust, **sides), tuple(notes)


def _stream(top: Entries, side: str, usual_exponent: float) -> Stream:
    section = top.section(side, (*_STREAM_KEYS, "design_flow", "film_coefficient"))
    flow, film_resistance = _flow_meter(top, section), np.nan
    if "film_coefficient" in section:
        film_resistance = 1 / section.number("film_coefficient", *_COEFFICIENT)
    return Stream(
        _thermometer(top, section, "inlet"),
        _thermometer(top, section, "outlet"),
        flow,
        section.number("heat_capacity", *_HEAT_CAPACITY),
        flow.in_si(section.number("design_flow", flow.unit, 1e-6, 1e9), flow.unit),
        section.number("flow_exponent", *_EXPONENT, default=usual_exponent),
        film_resistance,
    )


def _rig(top: Entries) -> Rig:
    top.allow_only((*_COMMON_KEYS, "rig"))
    rig = top.section("rig", ("wall", "heat_flux", "area", *_STREAM_KEYS))
    wall, inlet, outlet = (_thermometer(top, rig, key) for key in ("wall", "inlet", "outlet"))
    exponent = rig.number("flow_exponent", *_EXPONENT, default=_TUBE_EXPONENT)
    if "heat_flux" not in rig and "area" in rig:
        per_area = rig.number("heat_capacity", *_HEAT_CAPACITY) / rig.number("area", *_AREA)
        return Rig(wall, inlet, outlet, exponent, _flow_meter(top, rig), capacity_per_area=per_area)
    flux = Instrument(rig.tags("heat_flux", "W/m²"), "W/m²", {"W/m²": 1.0})
    flow = Instrument(rig.tags("flow", "any unit")) if "flow" in rig else CONSTANT_FLOW
    return Rig(wall, inlet, outlet, exponent, flow, flux)


def _prices(top: Entries, *, has_duty: bool) -> Prices | None:
    if "prices" not in top:
        return None
    prices = top.section("prices", ("cleaning", "outage_days", "energy", "daily_loss_at_limit"))
    cleaning = prices.number("cleaning", "money per cleaning", 1e-6, 1e15)
    outage = prices.number("outage_days", "days", 0, 365)
    if has_duty and "daily_loss_at_limit" not in prices:
        return Prices(cleaning, outage, energy=prices.number("energy", "money per kWh", 0, 1e9))
    loss = prices.number("daily_loss_at_limit", "money a day", 0, 1e15)
    return Prices(cleaning, outage, daily_loss_at_limit=loss)


def _thermometer(top: Entries, section: Entries, key: str) -> Instrument:
    unit = top.choice("temperature_unit", ("C", "K", "F"), default="C")
    return Instrument(section.tags(key, unit), unit, {"K": 1.0})


def _flow_meter(top: Entries, section: Entries) -> Instrument:
    """A meter of mass flow. A density lets it read a volume flow, and a flow area a velocity."""
    unit = (section if "flow_unit" in section else top).choice("flow_unit", _FLOW_UNITS, "kg/s")
    scales = {"kg/s": 1.0}
    area = section.number("flow_area", "m²", 1e-8, 100) if unit == "m/s" else None
    if quantity_of(unit) != "mass flow" or "density" in section:
        scales["m3/s"] = section.number("density", "kg/m³", 0.01, 2e4)
    if area:
        scales["m/s"] = area * scales["m3/s"]
    return Instrument(section.tags("flow", unit), unit, scales)
