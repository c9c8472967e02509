"""`smooth`: correct every reading and delete none."""

import os
from collections.abc import Hashable
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from wearcast.core.asset import Asset, counts_from_zero
from wearcast.core.errors import InputError, check_level
from wearcast.core.measures.clock import Clock
from wearcast.core.notes import Note
from wearcast.core.options import Progress, picked, silent, with_options
from wearcast.core.register import Register
from wearcast.core.source import cited
from wearcast.kalman.smoothing.specification import ModelSpecification, StateModel
from wearcast.studies.interface import LawChoice, SmoothOptions
from wearcast.studies.smoothing.result import SmoothedSeries, Smoothing
from wearcast.studies.smoothing.series import smooth_series
from wearcast.tables.options import ReadingOptions
from wearcast.tables.reader import is_several
from wearcast.tables.schema.gathering import gather
from wearcast.tables.table import Table


@with_options(SmoothOptions)
def smooth(
    data: Any = None,
    readings: Any = None,
    /,
    law: LawChoice = "auto",
    *,
    progress: Progress = silent,
    **options: Any,
) -> Smoothing:
    """Correct noisy readings with a Kalman smoother around a physical law.

    Call it as `smooth(time, value)` with arrays or Series, or as `smooth(table, ...)` with a path
    or a frame. A table's columns that are not named are found by name and content.
    """
    time, value, asset = options["time"], options["value"], options["asset"]
    level, mean_rates = options["level"], options["mean_rates"]
    law = StateModel.of_law(law) if callable(law) else law
    specification = ModelSpecification(
        law,
        str(options["variances"]).lower(),
        options["process_variance"],
        options["noise_variance"],
    )
    check_level(level)
    is_table = isinstance(data, str | os.PathLike | Table | dict) or hasattr(data, "columns")
    if readings is None and (is_table or is_several(data)):
        source, columns = data, {"time": time, "value": value, "asset": asset}
    else:
        source = _arrays_as_table(_given_once(data, time), _given_once(readings, value), asset)
        columns = {name: name for name in source}
    register = gather(source, **columns, covariates=(), **picked(ReadingOptions, options))
    start, from_zero = options["start"], mean_rates or isinstance(law, StateModel)
    assets = [_with_start(asset, register.clock, start, from_zero) for asset in register.assets]
    register = replace(register, assets=tuple(map(_as_losses, assets) if mean_rates else assets))
    series, notes = _smooth_all(register, specification, options["forward"], level, progress)
    notes = [*register.notes, *cited(notes, register.sources)]
    return Smoothing(register, series, tuple(notes), level, mean_rates)


def _given_once(by_position: Any, by_name: Any) -> Any:
    if by_position is not None and by_name is not None:
        raise InputError("Give the times and the values once each, as smooth(time, value).")
    return by_name if by_position is None else by_position


def _arrays_as_table(time: Any, value: Any, asset: Any) -> pd.DataFrame:
    """Arrays as a table, paired by position. A lone Series has its times in its index."""
    if value is None and isinstance(time, pd.Series):
        time, value = time.index, time
    given = {"time": time, "value": value} | ({} if asset is None else {"asset": asset})
    for name, column in given.items():
        if np.ndim(column) != 1:
            raise InputError(f"`{name}` must be a list, array or Series, one per reading.", name)
        if len(column) != len(time):
            raise InputError(f"There are {len(time)} times but {len(column)} {name}s.", name)
    return pd.DataFrame({key: pd.Series(v).reset_index(drop=True) for key, v in given.items()})


def _with_start(asset: Asset, clock: Clock, start: Any, from_zero: bool) -> Asset:
    """Age counts from the `start` given, or else from 0 if the times are numbers that seem to."""
    if not len(asset.signal):
        return asset
    if start is not None:
        began = clock.number(start, "start")
        if not began <= asset.signal.time[0]:
            first = clock.text(asset.signal.time[0])
            raise InputError(f"The start must not be after the first reading, {first}.", "start")
        return replace(asset, start=began)
    if clock.calendar or asset.start is not None:
        return asset
    near = counts_from_zero(asset.signal.time[0], asset.signal.span)
    return replace(asset, start=0.0) if from_zero or near else asset


def _as_losses(asset: Asset) -> Asset:
    """Mean rates since the start, each multiplied by its age."""
    signal = asset.signal
    if not len(signal):
        return asset
    if asset.start is None or signal.time[0] < asset.start:
        raise InputError("Mean rates need the time at which the exposure began.", "start")
    return replace(asset, signal=replace(signal, value=signal.value * (signal.time - asset.start)))


def _smooth_all(
    register: Register,
    specification: ModelSpecification,
    forward: bool,
    level: float,
    progress: Progress,
) -> tuple[dict[Hashable, SmoothedSeries], list[Note]]:
    """An asset that cannot be smoothed gets a note; if none can be, the first reason is raised."""
    series, notes, errors = {}, [], []
    for done, asset in enumerate(register.assets, 1):
        name = asset.name if "asset" in register.columns else None
        try:
            series[asset.name], found = smooth_series(asset, specification, forward, level)
            notes += [replace(note, asset=name) for note in found]
        except InputError as error:
            errors.append(error)
            notes.append(Note("fallback", f"{error} Its readings stand as they are.", name))
        progress("Smoothing", done, len(register.assets))
    if not series:
        raise InputError(f"{register.sources[0].name}: {errors[0]}", errors[0].option)
    return series, notes
