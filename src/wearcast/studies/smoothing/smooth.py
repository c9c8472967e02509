"""`smooth`: correct every reading and delete none."""

import os
from collections.abc import Hashable, Iterator
from dataclasses import replace
from typing import Any, Unpack

import numpy as np
import pandas as pd

from wearcast.core.asset import Asset, counts_from_zero
from wearcast.core.errors import InputError, check_level
from wearcast.core.measures.clock import Clock
from wearcast.core.notes import Note
from wearcast.core.options import picked, with_options
from wearcast.core.progress import Progress, silent
from wearcast.core.register import Register
from wearcast.core.source import cited
from wearcast.kalman.smoothing.specification import (
    FEWEST_TIMES,
    ModelSpecification,
    StateModel,
    count_times,
)
from wearcast.studies.interface import LawChoice, SmoothOptions
from wearcast.studies.smoothing.result import Smoothed, Smoothing
from wearcast.studies.smoothing.series import (
    Screened,
    far_off,
    forward_estimates,
    screened,
)
from wearcast.tables.options import ReadingOptions
from wearcast.tables.reader import is_several
from wearcast.tables.schema.gathering import gather
from wearcast.tables.table import Table

_MOST_NOTES = 20  # on one asset's flagged readings; the table marks them all
_ENOUGH_FOR_ALS = 200


@with_options
def smooth(
    data: Any = None,
    readings: Any = None,
    /,
    law: LawChoice = "auto",
    *,
    progress: Progress = silent,
    **options: Unpack[SmoothOptions],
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
    if readings is None and _is_table(data):
        source, columns = data, {"time": time, "value": value, "asset": asset}
    else:
        source = _framed(_either(data, time), _either(readings, value), asset)
        columns = {name: name for name in source}
    register = gather(source, **columns, covariates=(), **picked(ReadingOptions, options))
    from_zero = mean_rates or isinstance(law, StateModel)
    assets = [_started(one, register.clock, options["start"], from_zero) for one in register.assets]
    assets = [_as_losses(one) for one in assets] if mean_rates else assets
    register = replace(register, assets=tuple(assets))
    series, notes = _smooth_all(register, specification, options["forward"], level, progress)
    notes = list(cited(notes, register.sources))
    return Smoothing(register, series, (*register.notes, *notes), level, mean_rates)


def _is_table(data: Any) -> bool:
    one = isinstance(data, str | os.PathLike | Table | dict) or hasattr(data, "columns")
    return one or is_several(data)


def _either(by_place: Any, by_name: Any) -> Any:
    if by_place is not None and by_name is not None:
        raise InputError("Give the times and the values once each, as smooth(time, value).")
    return by_name if by_place is None else by_place


def _framed(time: Any, value: Any, asset: Any) -> pd.DataFrame:
    """Arrays as a table, paired by position. A lone Series has its times in its index."""
    if value is None and isinstance(time, pd.Series):
        time, value = time.index, time
    given = {"time": time, "value": value} | ({} if asset is None else {"asset": asset})
    for name, column in given.items():
        if np.ndim(column) != 1:
            raise InputError(f"`{name}` must be a list, array or Series, one per reading.", name)
        if len(column) != len(time):
            raise InputError(f"There are {len(time)} times but {len(column)} {name}s.", name)
    return pd.DataFrame({key: pd.Series(one).reset_index(drop=True) for key, one in given.items()})


def _started(asset: Asset, clock: Clock, start: Any, from_zero: bool) -> Asset:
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
) -> tuple[dict[Hashable, Smoothed], list[Note]]:
    """An asset that cannot be smoothed gets a note; if none can be, the first reason is raised."""
    series, notes, errors = {}, [], []
    for done, asset in enumerate(register.assets, 1):
        name = asset.name if "asset" in register.columns else None
        try:
            series[asset.name], remarks = _smooth_one(asset, specification, forward, level)
            notes += [replace(note, asset=name) for note in remarks]
        except InputError as error:
            errors.append(error)
            notes.append(Note("fallback", f"{error} Its readings stand as they are.", name))
        progress("Smoothing", done, len(register.assets))
    if not series:
        raise InputError(f"{register.sources[0].name}: {errors[0]}", errors[0].option)
    return series, notes


def _smooth_one(
    asset: Asset, specification: ModelSpecification, forward: bool, level: float
) -> tuple[Smoothed, list[Note]]:
    time, value = asset.signal.time, asset.signal.value
    if (count := count_times(time)) < FEWEST_TIMES:
        raise InputError(f"Smoothing needs readings at {FEWEST_TIMES} times or more; got {count}.")
    whole = screened(time, value, asset.start, specification)
    fit = whole.fit
    if forward:
        estimates, used = forward_estimates(time, value, asset.start, specification)
        flagged = ~used
    else:
        estimates, used = whole.estimates, whole.used
        flagged = far_off(value, estimates, fit.noise_variance)
        flagged[[finding.index for finding in whole.findings]] = True
    variances = (
        fit.process_variance
        if specification.process_variance is None
        else specification.process_variance,
        fit.noise_variance
        if specification.noise_variance is None
        else specification.noise_variance,
    )
    one = Smoothed(
        time, value, *estimates, flagged, used, fit.law(level), *variances, specification, forward
    )
    return one, list(_remarks(asset, one, whole))


def _remarks(asset: Asset, one: Smoothed, whole: Screened) -> Iterator[Note]:
    reasons = {finding.index: finding.reason for finding in whole.findings}
    flagged = np.flatnonzero(one.flagged).tolist()
    for i in flagged[:_MOST_NOTES]:
        reason = reasons.get(i, f"is far from its estimate, {one.estimate[i]:.4g}")
        kind, fate = (
            ("remeasure", "still counts") if one.used[i] else ("set_aside", "has no weight")
        )
        message = f"{one.reading[i]:.6g} {reason}. It is flagged, and {fate}."
        yield Note(kind, message, row=int(asset.signal.rows[i]))
    if len(flagged) > _MOST_NOTES:
        yield Note("set_aside", f"{len(flagged) - _MOST_NOTES} more readings are flagged.")
    if whole.stepped:
        yield Note(
            "fallback",
            "The record has steps or sharp bends that no law follows, so the readings are barely "
            "changed. Smooth the stretches between steps one by one.",
        )
    if one.specification.variances == "als" and len(one.time) < _ENOUGH_FOR_ALS:
        yield Note(
            "assumed",
            f"Autocovariance least squares is erratic below {_ENOUGH_FOR_ALS} readings. "
            "The default variances are steadier.",
        )
