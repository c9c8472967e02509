"""What another future for the drivers would do. Nothing is learnt anew."""

from collections.abc import Mapping
from dataclasses import replace
from numbers import Real
from typing import Any, TypeVar

import numpy as np
import pandas as pd

from wearcast.core.asset import Signal
from wearcast.core.errors import InputError
from wearcast.core.notes import Note
from wearcast.fleet.driver_effects import effects_of
from wearcast.fleet.forecasts import FleetForecast
from wearcast.forecasters.drivers.acceleration import UsesDrivers
from wearcast.pipeline.models import AssetModel, precompute
from wearcast.tables.questions import listed
from wearcast.tables.schema.auxiliary.drivers import with_drivers

Result = TypeVar("Result", bound=FleetForecast)
# The models, the names of the drivers that were changed, and notes that say how.
Changed = tuple[list[AssetModel], list[str], list[Note]]

_FROM_NOW = "A scenario: from each last reading on,"
_COMPARED = ("life_low", "life_median", "life_high", "date_low", "date_median", "date_high")


def compare(result: FleetForecast, scenarios: Mapping[str, Any]) -> pd.DataFrame:
    """Each asset's life as given and under each named scenario, most urgent asset first."""
    results = {"as given": result} | {k: scenario(result, v) for k, v in scenarios.items()}
    tables = {name: r.table.set_index("asset").filter(_COMPARED) for name, r in results.items()}
    table = pd.concat(tables, names=["scenario"]).swaplevel()
    return table.loc[result.table["asset"]].reset_index()


def scenario(result: Result, change: Any) -> Result:
    """The assessment under a shift of the future's drivers, or under another table of them."""
    given = {name for model in result.models.values() for name in model.history.asset.drivers}
    if not given:
        raise InputError("A scenario needs an assessment that was given drivers.", "drivers")
    apply = _shifted if isinstance(change, Mapping) else _planned
    models, names, notes = apply(result, change)
    if unknown := [name for name in names if name not in given]:
        known = ", ".join(sorted(given))
        raise InputError(f'No driver is called "{unknown[0]}". Use {known}.', "shift")
    used = {effect.driver for model in models for effect in effects_of(model)}
    notes += [
        Note("scenario", f'No effect of "{name}" was learnt, so the scenario cannot show one.')
        for name in names
        if name not in used
    ]
    register = replace(result.register, notes=(*result.register.notes, *notes))
    return replace(result, register=register).with_models(precompute(models, result.workers))


def _shifted(result: FleetForecast, shift: Mapping[str, float]) -> Changed:
    if not all(isinstance(by, Real) and np.isfinite(by) for by in shift.values()):
        raise InputError('A shift gives each driver a number, as {"temp_c": -5} does.', "shift")
    models = [
        replace(model, forecaster=model.forecaster.shifted(shift))
        if isinstance(model.forecaster, UsesDrivers)
        else model
        for model in result.models.values()
    ]
    changes = ", ".join(f"{name} {by:+g}" for name, by in shift.items())
    return models, list(shift), [Note("scenario", f"{_FROM_NOW} {changes}.")]


def _planned(result: FleetForecast, table: Any) -> Changed:
    planned = with_drivers(result.register, table)
    models = [_with_plan(result.models[asset.name], asset.drivers) for asset in planned.assets]
    names = sorted({name for asset in planned.assets for name in asset.drivers})
    source = planned.sources[-1].name
    if not any(
        log.time[-1] > result.models[asset.name].history.origin
        for asset in planned.assets
        for log in asset.drivers.values()
    ):
        raise InputError(f"A plan needs rows after the last reading; {source} has none.", "drivers")
    note = Note("scenario", f"{_FROM_NOW} {listed(names)} as in {source}.")
    return models, names, [note, *planned.notes[len(result.register.notes) :]]


def _with_plan(model: AssetModel, plan: Mapping[str, Signal]) -> AssetModel:
    """The drivers as logged up to the last reading, and as planned after it."""
    history, drivers = model.history, dict(model.history.current.drivers)
    for name in plan.keys() & drivers.keys():
        past, future = drivers[name].until(history.origin), plan[name]
        future = future.select(future.time > history.origin)
        time = history.origin + history.running_time(future.time)
        if len(future):
            drivers[name] = Signal.of(np.r_[past.time, time], np.r_[past.value, future.value])
    current = replace(history.current, drivers=drivers)
    return replace(model, history=replace(history, current=current))
