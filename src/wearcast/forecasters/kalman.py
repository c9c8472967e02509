"""The Kalman forecaster: every law and variance, weighted by evidence."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from functools import lru_cache

from wearcast.core.arrays import FloatArray
from wearcast.core.asset import Asset
from wearcast.core.draws import Draws
from wearcast.core.forecast import Forecast
from wearcast.forecasters.choosing import teachers
from wearcast.kalman import catalogue
from wearcast.kalman.mixture import Filtered, Posterior, weigh
from wearcast.kalman.paths import draw
from wearcast.kalman.pooling import DEPARTING, FleetPrior, Units, pool

_MOST_TEACHERS = 100


@dataclass(frozen=True)
class Kalman:
    """With sisters, the priors on law, rate and noise are theirs, unless the readings disagree."""

    fleet: FleetPrior | None = None

    def learn(self, sisters: Sequence[Asset]) -> "Kalman":
        chosen = teachers(sisters, _MOST_TEACHERS)
        if not chosen or len(sisters) < 2:
            return Kalman()
        return Kalman(pool([_filtered(one, record_units(one)) for one in chosen]))

    def weigh(self, asset: Asset) -> tuple[Posterior, Units] | None:
        return _weighed(self.fleet, asset)

    def forecast(self, asset: Asset, ahead: FloatArray, draws: Draws) -> Forecast | None:
        if (weighed := self.weigh(asset)) is None:
            return None
        posterior, units = weighed
        time, laws = posterior.filtered.time[-1] + ahead / units.span, posterior.laws
        moves = catalogue.future_moves(time, _lead(asset, units))
        details = {
            "law": catalogue.likeliest(laws),
            "speed_up_chance": float(laws @ catalogue.SPEED_UPS),
        }
        return Forecast(ahead, *self.paths(asset, posterior, units, moves, ahead, draws), details)

    def paths(
        self,
        asset: Asset,
        posterior: Posterior,
        units: Units,
        moves: FloatArray,
        ahead: FloatArray,
        draws: Draws,
    ) -> tuple[FloatArray, FloatArray, FloatArray]:
        """Paths, noise and rate under any laws, in the user's units."""
        known = max(self.fleet.typical.span / units.span, 1) if self.fleet else 1
        paths, noise, rate = draw(posterior, moves, ahead / units.span, draws, known)
        paths *= units.scale
        paths += asset.signal.value[-1]
        return paths, noise * units.scale, rate * units.pace


def record_units(asset: Asset) -> Units:
    """Two or three readings may agree by chance, and equal ones only show a coarse gauge. For
    those the range is taken as no less than a small share of the value and of the margin left."""
    value = asset.signal.value
    scale, size = float(value.max() - value.min()), abs(float(value[-1]))
    margin = None if asset.limit is None else abs(asset.limit - float(value[-1]))
    if scale == 0 or (len(value) <= 3 and margin):
        sizes = [one for one in (size, margin) if one]
        scale = math.hypot(scale, 0.05 * min(sizes, default=1e-12) / min(len(value) - 1, 5) ** 2)
    return Units(asset.signal.span, scale)


@lru_cache(maxsize=8)
def _weighed(fleet: FleetPrior | None, asset: Asset) -> tuple[Posterior, Units] | None:
    """Kept for a moment, because the blend's members each ask for it."""
    if asset.signal.span == 0:
        if fleet is None:
            return None
        filtered, units = _filtered(asset, fleet.typical)
        return weigh(filtered, [fleet.prior(units)]), units
    filtered, units = _filtered(asset, record_units(asset))
    priors = catalogue.default_priors(len(asset.signal), DEPARTING)
    return weigh(filtered, priors if fleet is None else [fleet.prior(units), *priors]), units


@lru_cache(maxsize=256)
def _filtered(asset: Asset, units: Units) -> tuple[Filtered, Units]:
    """Kept, because learning, sister curves and backtests all come back to the same records."""
    signal = asset.signal
    time = (signal.time - signal.time[0]) / units.span
    value = (signal.value - signal.value[-1]) / units.scale
    moves = catalogue.past_moves(time, _lead(asset, units))
    return Filtered.of(time, value, moves, catalogue.RATIOS), units


def _lead(asset: Asset, units: Units) -> float:
    return (float(asset.signal.time[0]) - asset.born) / units.span
