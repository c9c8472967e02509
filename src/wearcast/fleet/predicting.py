"""Quantiles of future readings at the times that a user asks for."""

from collections.abc import Hashable, Sequence
from functools import partial
from typing import Any

import numpy as np
import pandas as pd

from wearcast.core.arrays import FloatArray, IntArray
from wearcast.core.errors import InputError
from wearcast.core.measures.clock import Clock
from wearcast.core.register import Register
from wearcast.fleet.forecasts import FleetForecast
from wearcast.pipeline.life import anchored_forecast
from wearcast.pipeline.models import AssetModel
from wearcast.tables.reader import load
from wearcast.tables.schema.readings.naming import names_in
from wearcast.tables.table import Table

_AT_ONCE = 4096  # Each time takes a row of samples, so times are worked through in runs of this.


def predict_readings(fleet: FleetForecast, at: Any, levels: FloatArray) -> FloatArray:
    """A row of quantiles of a future reading for each row of `at`."""
    times, rows_by_asset = _requested_times(at, fleet.register)
    requests = [(fleet.model(name), times[rows]) for name, rows in rows_by_asset.items()]
    for request in requests:
        _check_future(*request, fleet.register.clock)
    workers = fleet.workers_for([model for model, _ in requests])
    answers = workers.map("Predicting", partial(_reading_quantiles, levels=levels), requests)
    quantiles = np.empty((len(times), len(levels)))
    for rows, answer in zip(rows_by_asset.values(), answers, strict=True):
        quantiles[rows] = answer
    return quantiles


def _requested_times(at: Any, register: Register) -> tuple[FloatArray, dict[Hashable, IntArray]]:
    """The times in `at`, and each asset's rows. For a lone asset, `at` may be just the times."""
    if isinstance(at, list | tuple | range | np.ndarray | pd.Series | pd.Index):
        at = {"time": at}
    frame = pd.DataFrame(at) if isinstance(at, dict) else at
    if isinstance(frame, pd.DataFrame) and frame.empty:
        return np.zeros(0), {}
    table = load(frame, name="`at`")
    if isinstance(frame, pd.DataFrame) and len(frame) != len(table.frame):
        raise InputError("`at` has blank rows. Each row needs an asset and a time.", "at")
    roles = register.naming_roles or ["asset"]
    naming = [column for role in roles if (column := _role_column(table, register, role))]
    others = [column for column in table.kinds if column not in naming]
    time = _role_column(table, register, "time") or (others[0] if len(others) == 1 else "time")
    times = table.times_on(register.clock, time)
    if not naming:
        if len(register.assets) > 1:
            table.column(register.columns.get("asset", "asset"))  # It is missing, so this raises.
        return times, {register.assets[0].name: np.arange(len(times))}
    codes, spelt = names_in(table, naming)
    names = [name if (known := register.lookup(name)) is None else known for name in spelt]
    by_row = np.array([*names, None], object)[codes]
    return times, pd.Series(times).groupby(by_row, sort=False, dropna=False).indices


def _role_column(table: Table, register: Register, role: str) -> str | None:
    """The column that played this role in the readings, or else one named for it."""
    found = table.matching(register.columns.get(role, role)) or table.matching(role)
    return found[0] if found else None


def _check_future(model: AssetModel, times: FloatArray, clock: Clock) -> None:
    if not np.isfinite(times).all():
        raise InputError(f'A time asked for "{model.history.asset.name}" is blank.', "at")
    if times.min() < model.history.origin - 1e-9 * model.time_scale:
        raise InputError(
            f'{clock.text(times.min())} is before the forecast of "{model.history.asset.name}" '
            f"starts, at {clock.text(model.history.origin)}. "
            "For the past, use `smooth` or `as_of`.",
            "at",
        )


def _reading_quantiles(request: tuple[AssetModel, FloatArray], levels: FloatArray) -> FloatArray:
    model, times = request
    if (forecast := model.forecast(times.max())) is None:
        return np.full((len(times), len(levels)), np.nan)
    ahead = model.history.running_time(times)
    runs = (ahead[start : start + _AT_ONCE] for start in range(0, len(ahead), _AT_ONCE))
    return np.concatenate([forecast.quantiles(run, levels, model.draws) for run in runs])


def band_values(
    model: AssetModel, end: float, levels: FloatArray, noise: bool = False, points: int = 61
) -> tuple[FloatArray, FloatArray]:
    """Times from the last reading to `end`, and a row of quantiles for each: of the true level,
    from which life was found, or with `noise` of the readings. Both are empty with no forecast."""
    origin, forecast = model.history.origin, anchored_forecast(model, end)[0]
    if forecast is None:
        return np.empty(0), np.empty((0, len(levels)))
    times = np.linspace(origin, max(end, origin), points)
    ahead = model.history.running_time(times)
    return times, forecast.quantiles(ahead, levels, model.draws if noise else None)


def quantile_levels(quantiles: Sequence[float]) -> FloatArray:
    levels = np.atleast_1d(np.asarray(quantiles, float))
    if not ((levels > 0) & (levels < 1)).all():
        raise InputError(f"Quantiles must lie between 0 and 1; got {quantiles}.", "quantiles")
    return levels
