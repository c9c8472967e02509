"""What every forecaster does, the times at which it is asked for paths, and forecasters by name."""

import math
from collections.abc import Sequence
from pkgutil import resolve_name
from typing import Protocol, Self

import numpy as np

from wearcast.core.arrays import FloatArray
from wearcast.core.asset import Asset, Signal
from wearcast.core.errors import InputError
from wearcast.core.forecast import Forecast
from wearcast.core.numerics.draws import Draws

# Each is imported only when it is asked for.
METHODS = {
    "auto": "forecasters.learned.forecaster:Learned",
    "kalman": "forecasters.kalman:Kalman",
    "drivers": "forecasters.drivers.driven:Driven",
    "drift": "forecasters.baselines:Drift",
    "rvr": "forecasters.lagged:Lagged",
    "rvr_levels": "forecasters.lagged:as_published",
    "arima": "forecasters.baselines:Arima",
    "forest": "forecasters.baselines:Forest",
}
_CORRECTED = "corrected_"
_GROWTH = 0.12


class Forecaster(Protocol):
    """A frozen, picklable object that turns an asset into sample paths.

    Assets arrive screened: one life each, in running time, with outliers set aside.
    """

    def learn(self, sisters: Sequence[Asset]) -> "Forecaster":
        """A forecaster trained on these like assets; itself, if it needs no training."""

    def forecast(self, asset: Asset, ahead: FloatArray, draws: Draws) -> Forecast | None:
        """Paths at the times `ahead` of the last reading, or None if it has too little to go on.

        `ahead` starts at 0, and its steps grow. A longer grid must leave earlier rows unchanged.
        """


class WithoutSisters:
    """The base of forecasters that go by an asset's own readings alone."""

    def learn(self, sisters: Sequence[Asset]) -> Self:
        return self


def time_grid(signal: Signal, reach: float, time_scale: float) -> FloatArray:
    """Times from 0 to at least `reach`: even at first, then each about an eighth further.

    The first step is a thirtieth of `time_scale`, or the usual gap between readings if that is
    less. A longer reach only adds times, so the earlier part of a path stays the same.
    """
    scale = time_scale / min(max(30, len(signal)), 1000) / _GROWTH
    steps = math.ceil(math.asinh(max(reach, 0) / scale) / _GROWTH + 1e-6)
    return scale * np.sinh(_GROWTH * np.arange(max(steps, 1) + 1))


def forecaster_for(method: str | Forecaster, process: str | None = None) -> Forecaster:
    """The forecaster of that name, or the one given. Only `auto` makes use of the process."""
    if not isinstance(method, str):
        return method
    name = method.lower()
    if name.startswith(_CORRECTED):
        corrected = resolve_name("wearcast.forecasters.corrected:Corrected")
        return corrected(forecaster_for(method[len(_CORRECTED) :], process))
    if name not in METHODS:
        raise InputError(
            f'No method is called "{method}". Use {", ".join(METHODS)}, '
            f"or one trained on corrected readings, such as {_CORRECTED}arima.",
            "method",
        )
    make = resolve_name(f"wearcast.{METHODS[name]}")
    return make(process) if name == "auto" else make()
