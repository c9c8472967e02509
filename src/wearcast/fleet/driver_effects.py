"""What an assessment learnt of its drivers, as a table and as notes."""

from collections.abc import Hashable, Iterable, Iterator, Mapping, Sequence
from dataclasses import asdict, fields

import numpy as np
import pandas as pd

from wearcast.core.asset import Asset, Signal
from wearcast.core.measures.gauge import error_codes
from wearcast.core.notes import Note
from wearcast.core.register import group_by
from wearcast.forecasters.drivers.acceleration import Effect, UsesDrivers, logs_of
from wearcast.pipeline.models import AssetModel
from wearcast.tables.questions import counted, listed


def effects_of(model: AssetModel) -> tuple[Effect, ...]:
    return model.forecaster.effects if isinstance(model.forecaster, UsesDrivers) else ()


def effects_table(models: Mapping[Hashable, AssetModel], grouped: bool) -> pd.DataFrame:
    """A row for each driver in each group, the most important first."""
    rows = []
    for group, members in _groups_with_drivers(models).items():
        effects = sorted(effects_of(members[0]), key=lambda effect: -effect.importance)
        logs = _logs(members)
        for name in sorted(set(logs.values()) - {effect.driver for effect in effects}):
            values = np.concatenate([log.value for log in logs if logs[log] == name])
            low, high = np.quantile(values[~error_codes(values)], [0.1, 0.9])
            effects.append(Effect(name, 0.0, low, high, 1.0))
        rows += [{"group": group, **asdict(effect)} for effect in effects]
    return pd.DataFrame(rows, columns=["group"] * grouped + [f.name for f in fields(Effect)])


def driver_notes(models: Mapping[Hashable, AssetModel]) -> Iterator[Note]:
    """Which drivers the forecasts use, and where they are not known."""
    for log, name in _logs(models.values()).items():
        if (coded := error_codes(log.value)).any():
            codes, row = counted(coded.sum(), "error code"), log.rows[coded.argmax()]
            yield Note("set_aside", f'Left out {codes} of the driver "{name}", from its row {row}.')
    for group, members in _groups_with_drivers(models).items():
        where = "" if group is None else f' in group "{group}"'
        if names := [effect.driver for effect in effects_of(members[0])]:
            yield from _how_used(names, members, where)
        else:
            yield Note("drivers", f"{_why_unused(members)}{where}, so no forecast uses them.")


def _how_used(names: list[str], models: Sequence[AssetModel], where: str) -> Iterator[Note]:
    planned = 0
    for model in models:
        asset = model.history.asset
        if logs := logs_of(asset, names):
            planned += any(log.time[-1] > model.history.origin for log in logs)
        else:
            message = f"It lacks {listed(names, 'or')}, so its forecast uses no drivers."
            yield Note("fallback", message, asset.name)
    yield Note(
        "drivers",
        f"The rate{where} follows {listed(names)}. Later rows are taken as a plan for {planned} of "
        f"{counted(len(models), 'asset')}; past the last row, conditions vary as they have so far.",
    )


def _why_unused(models: Sequence[AssetModel]) -> str:
    if not isinstance(models[0].forecaster, UsesDrivers):
        return "This method takes no drivers"
    if not any(_overlaps(model.history.asset) for model in models):
        return "The drivers' times do not overlap the readings'"
    return "The drivers were not seen to change the rate"


def _overlaps(asset: Asset) -> bool:
    time = asset.signal.time
    return len(time) > 0 and any(
        not log.span or (log.time[0] < time[-1] and log.time[-1] > time[0])
        for log in asset.drivers.values()
    )


def _logs(models: Iterable[AssetModel]) -> dict[Signal, str]:
    """Each distinct record of a driver, with the driver's name."""
    return {log: name for m in models for name, log in m.history.asset.drivers.items() if len(log)}


def _groups_with_drivers(models: Mapping[Hashable, AssetModel]) -> dict[Hashable, list[AssetModel]]:
    groups = group_by(models.values(), lambda model: model.history.asset.group)
    return {name: group for name, group in groups.items() if _logs(group)}
