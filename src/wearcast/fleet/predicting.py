"""Quantiles of future readings at the times that a user asks for."""

from collections.abc import Hashable, Sequence
from typing import Any

import numpy as np
import pandas as pd

from wearcast.core.arrays import FloatArray, IntArray
from wearcast.core.clock import Clock
from wearcast.core.errors import InputError
from wearcast.core.forecast import sample_quantiles
from wearcast.core.register import Register
from wearcast.fleet.cases import Case
from wearcast.tables.reader import load

_AT_ONCE = 4096  # times; each takes a row of samples


def asked_times(at: Any, register: Register) -> tuple[FloatArray, dict[Hashable, IntArray]]:
    """The times in `at`, and each asset's rows. For a lone asset, `at` may be just the times."""
    lone = register.assets[0].name if len(register.assets) == 1 else None
    if isinstance(at, Sequence | np.ndarray | pd.Series | pd.Index) and not isinstance(at, str):
        if lone is None:
            raise InputError("With several assets, `at` must be a table of assets and times.", "at")
        return register.clock.numbers(at), {lone: np.arange(len(at))}
    frame = pd.DataFrame(at) if isinstance(at, dict | pd.DataFrame) else load(at).frame
    times = register.clock.numbers(frame[_column(frame, register, "time")])
    if lone is not None and register.columns.get("asset") not in frame:
        return times, {lone: np.arange(len(frame))}
    names = frame[_column(frame, register, "asset")]
    if "within" in register.columns and register.columns["within"] in frame:
        names = frame[register.columns["within"]].astype(str) + " / " + names.astype(str)
    return times, names.groupby(names.to_numpy(), sort=False, dropna=False).indices


def _column(frame: pd.DataFrame, register: Register, role: str) -> str:
    name = register.columns.get(role, role)
    for column in frame.columns:
        if str(column).strip().casefold() in (str(name).casefold(), role):
            return name if name in frame else column
    raise InputError(f'`at` has no column "{name}". It needs the asset and time columns.', "at")


def check_future(case: Case, times: FloatArray, clock: Clock) -> None:
    if not np.isfinite(times).all():
        raise InputError(f'A time asked for "{case.history.asset.name}" is blank.', "at")
    if times.min(initial=np.inf) < case.history.origin - 1e-9 * case.stride:
        raise InputError(
            f'{clock.text(times.min())} is before the forecast of "{case.history.asset.name}" '
            f"starts, at {clock.text(case.history.origin)}. For the past, use `smooth` or `as_of`.",
            "at",
        )


def reading_quantiles(asked: tuple[Case, FloatArray], levels: FloatArray) -> FloatArray:
    case, times = asked
    forecast = case.forecast(times.max()) if len(times) else None
    if forecast is None:
        return np.full((len(times), len(levels)), np.nan)
    ahead = case.history.operating(times - case.history.origin)
    runs = (ahead[start : start + _AT_ONCE] for start in range(0, len(ahead), _AT_ONCE))
    return np.concatenate(
        [sample_quantiles(forecast.readings(run, case.draws), levels) for run in runs]
    )


def quantile_levels(quantiles: Sequence[float]) -> FloatArray:
    levels = np.atleast_1d(np.asarray(quantiles, float))
    if not ((levels > 0) & (levels < 1)).all():
        raise InputError(f"Quantiles must lie between 0 and 1; got {quantiles}.", "quantiles")
    return levels
