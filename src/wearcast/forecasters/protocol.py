"""What every forecaster does."""

from collections.abc import Sequence
from typing import Protocol

from wearcast.core.arrays import FloatArray
from wearcast.core.asset import Asset
from wearcast.core.forecast import Forecast
from wearcast.core.numerics.draws import Draws


class Forecaster(Protocol):
    """A frozen, picklable object that turns an asset into sample paths.

    Assets arrive screened: one life each, in operating time, with outliers set aside.
    """

    def learn(self, sisters: Sequence[Asset]) -> "Forecaster":
        """A forecaster trained on these like assets; itself, if it needs no training."""

    def forecast(self, asset: Asset, ahead: FloatArray, draws: Draws) -> Forecast | None:
        """Paths at the times `ahead` of the last reading, or None if it has too little to go on.

        `ahead` starts at 0, and its steps grow. A longer grid must leave earlier rows unchanged.
        """
