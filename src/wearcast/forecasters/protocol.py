"""What every forecaster does, and the times at which it is asked for paths."""

import math
from collections.abc import Sequence
from typing import Protocol

import numpy as np

from wearcast.core.arrays import FloatArray
from wearcast.core.asset import Asset, Signal
from wearcast.core.forecast import Forecast
from wearcast.core.numerics.draws import Draws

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


def time_grid(signal: Signal, reach: float, time_scale: float) -> FloatArray:
    """Times from 0 to at least `reach`: even at first, then each about an eighth further.

    The first step is a thirtieth of `time_scale`, or the usual gap between readings if that is
    less. A longer reach only adds times, so the earlier part of a path stays the same.
    """
    scale = time_scale / min(max(30, len(signal)), 1000) / _GROWTH
    steps = math.ceil(math.asinh(max(reach, 0) / scale) / _GROWTH + 1e-6)
    return scale * np.sinh(_GROWTH * np.arange(max(steps, 1) + 1))
