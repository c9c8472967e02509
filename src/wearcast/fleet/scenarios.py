"""What the drivers do, and what another future for them would do. Nothing is learnt anew."""

from collections.abc import Hashable, Iterator, Mapping
from dataclasses import asdict, fields, replace
from functools import partial
from numbers import Real
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from wearcast.core.asset import Signal
from wearcast.core.errors import InputError
from wearcast.core.notes import Note
from wearcast.fleet.cases import Case
from wearcast.fleet.verdict import judge
from wearcast.forecasters.driven import Driven, DrivenOrPlain
from wearcast.forecasters.pace import Effect, logged
from wearcast.tables.asking import listed
from wearcast.tables.drivers import with_drivers

if TYPE_CHECKING:
    from wearcast.fleet.assessment import Assessment

_DRIVEN = (Driven, DrivenOrPlain)
_COMPARED = ("life_low", "life_median", "life_high", "date_low", "date_median", "date_high")


def compare(result: "Assessment", scenarios: Mapping[str, Any]) -> pd.DataFrame:
    """Each asset's life as given and under each named scenario, most urgent asset first."""
    results = {"as given": result} | {k: scenario(result, v) for k, v in scenarios.items()}
    tables = {name: r.table.set_index("asset").filter(_COMPARED) for name, r in results.items()}
    table = pd.concat(tables, names=["scenario"]).swaplevel()
    return table.loc[result.table["asset"]].reset_index()


def scenario(result: "Assessment", change: Any) -> "Assessment":
    """The assessment under a shift of the future's drivers, or under another table of them."""
    given = {name for case in result.cases.values() for name in case.history.asset.drivers}
    if not given:
        raise InputError("A scenario needs an assessment that was given drivers.", "drivers")
    cases, names, told = (_shifted if isinstance(change, Mapping) else _planned)(result, change)
    if unknown := [name for name in names if name not in given]:
        known = ", ".join(sorted(given))
        raise InputError(f'No driver is called "{unknown[0]}". Use {known}.', "shift")
    used = {effect.driver for case in cases.values() for effect in _effects(case)}
    notes = [Note("scenario", told)] + [
        Note("scenario", f'No effect of "{name}" was learnt, so the scenario cannot show one.')
        for name in names
        if name not in used
    ]
    work = partial(
        judge, rising=result.register.rising, horizon=result.horizon, band=result.settings.band
    )
    verdicts = result.workers.map("Forecasting", work, list(cases.values()))
    register = replace(result.register, notes=(*result.register.notes, *notes))
    return replace(
        result, register=register, cases=cases, verdicts=dict(zip(cases, verdicts, strict=True))
    )


def driver_effects(result: "Assessment") -> pd.DataFrame:
    """A row for each driver in each group, the most important first."""
    rows = []
    for group, cases in _groups(result.cases).items():
        effects = sorted(_effects(cases[0]), key=lambda effect: -effect.importance)
        logs = {
            log: name
            for case in cases
            for name, log in case.history.asset.drivers.items()
            if len(log)
        }
        for name in sorted(set(logs.values()) - {effect.driver for effect in effects}):
            values = np.concatenate([log.value for log in logs if logs[log] == name])
            low, high = np.quantile(values, [0.1, 0.9])
            effects.append(Effect(name, 0.0, low, high, 1.0))
        rows += [{"group": group, **asdict(effect)} for effect in effects]
    grouped = ["group"] if "group" in result.register.columns else []
    return pd.DataFrame(rows, columns=[*grouped, *(field.name for field in fields(Effect))])


def driver_notes(cases: Mapping[Hashable, Case]) -> Iterator[Note]:
    """Which drivers the forecasts use, and where they are not known."""
    for group, members in _groups(cases).items():
        where = "" if group is None else f' in group "{group}"'
        names = [effect.driver for effect in _effects(members[0])]
        if not names:
            message = (
                f"The drivers were not seen to change the rate{where}, so no forecast uses them."
            )
            yield Note("drivers", message)
            continue
        planned = 0
        for case in members:
            asset = case.history.asset
            logs = logged(asset.drivers, names)
            if logs is None:
                message = f"It lacks one of {', '.join(names)}, so its forecast uses no drivers."
                yield Note("fallback", message, asset.name)
            else:
                planned += any(log.time[-1] > case.history.origin for log in logs)
        yield Note(
            "drivers",
            f"The rate{where} follows {', '.join(names)}. Later rows are taken as a plan for "
            f"{planned} of {len(members)} assets; past the last row, conditions are taken to vary "
            "as they have.",
        )


Changed = tuple[dict[Hashable, Case], list[str], str]  # The cases, the drivers changed, and how.


def _shifted(result: "Assessment", shift: Mapping[str, float]) -> Changed:
    if not all(isinstance(by, Real) and np.isfinite(by) for by in shift.values()):
        raise InputError('A shift gives each driver a number, as {"temp_c": -5} does.', "shift")
    learnt = {id(case.forecaster): case.forecaster for case in result.cases.values()}
    moved = {
        key: forecaster.shifted(shift) if isinstance(forecaster, _DRIVEN) else forecaster
        for key, forecaster in learnt.items()
    }
    cases = {k: replace(c, forecaster=moved[id(c.forecaster)]) for k, c in result.cases.items()}
    changes = ", ".join(f"{name} {by:+g}" for name, by in shift.items())
    return cases, list(shift), f"A scenario: from each last reading on, {changes}."


def _planned(result: "Assessment", table: Any) -> Changed:
    planned = with_drivers(result.register, table)
    cases = {a.name: _with_plan(result.cases[a.name], a.drivers) for a in planned.assets}
    names = sorted({name for asset in planned.assets for name in asset.drivers})
    source = planned.sources[-1].name
    return cases, names, f"A scenario: from each last reading on, {listed(names)} as in {source}."


def _with_plan(case: Case, plan: Mapping[str, Signal]) -> Case:
    """The drivers as logged up to the last reading, and as planned after it."""
    history, drivers = case.history, dict(case.history.current.drivers)
    for name in plan.keys() & drivers.keys():
        past, future = drivers[name].until(history.origin), plan[name]
        future = future.select(future.time > history.origin)
        time = history.origin + history.operating(future.time - history.origin)
        if len(future):
            drivers[name] = Signal.of(np.r_[past.time, time], np.r_[past.value, future.value])
    return replace(
        case, history=replace(history, current=replace(history.current, drivers=drivers))
    )


def _groups(cases: Mapping[Hashable, Case]) -> dict[Hashable, list[Case]]:
    """The groups in which some asset has drivers."""
    groups: dict[Hashable, list[Case]] = {}
    for case in cases.values():
        groups.setdefault(case.history.asset.group, []).append(case)
    return {k: group for k, group in groups.items() if any(c.history.asset.drivers for c in group)}


def _effects(case: Case) -> tuple[Effect, ...]:
    pace = case.forecaster.pace if isinstance(case.forecaster, _DRIVEN) else None
    return pace.effects if pace else ()
