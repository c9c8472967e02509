"""The Kalman forecaster: every law and variance, weighted by evidence."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from functools import lru_cache

import numpy as np

from wearcast.core.arrays import FloatArray
from wearcast.core.asset import Asset
from wearcast.core.draws import Draws
from wearcast.core.forecast import Forecast
from wearcast.forecasters.training_records import training_records
from wearcast.kalman import catalogue
from wearcast.kalman.mixture import Filtered, Posterior, weigh
from wearcast.kalman.moves import law_moves
from wearcast.kalman.paths import draw
from wearcast.kalman.pooling import DEPARTING, FleetPrior, Units, pool

_MOST_TEACHERS = 100
# So few readings may lie closer together, by chance, than the noise that the sisters show.
_FEW = 5
# A record is young below this share of its sisters' time and readings, unless it has already
# worn this share of their range.
_YOUNG = 0.4
_WORN = 0.5


@dataclass(frozen=True)
class Kalman:
    """With sisters, the priors on law, rate and noise are theirs, unless the readings disagree."""

    fleet: FleetPrior | None = None

    def learn(self, sisters: Sequence[Asset]) -> "Kalman":
        chosen = training_records(sisters, _MOST_TEACHERS)
        if not chosen or len(sisters) < 2:
            return Kalman()
        units, counts = list(map(record_units, chosen)), [len(one.signal) for one in chosen]
        usual = Units(*np.exp(np.average(np.log(units), axis=0, weights=counts)))
        readings = float(np.average(counts, weights=counts))
        grown = (
            pair
            for pair in zip(chosen, units, strict=True)
            if not _is_young(pair[0], usual, readings)
        )
        return Kalman(pool([_filtered(*pair) for pair in grown]))

    def finds_young(self, asset: Asset) -> bool:
        """Whether the record is too short, beside its sisters', to show a law of its own."""
        fleet = self.fleet
        return fleet is not None and _is_young(asset, fleet.typical, fleet.readings)

    def weigh(self, asset: Asset) -> tuple[Posterior, Units] | None:
        return _weighed(self, asset)

    def forecast(self, asset: Asset, ahead: FloatArray, draws: Draws) -> Forecast | None:
        if (weighed := self.weigh(asset)) is None:
            return None
        posterior, units = weighed
        time, laws = posterior.filtered.time[-1] + ahead / units.span, posterior.laws
        moves = law_moves(time, _lead(asset, units))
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
        known, readings, weighed = 1.0, float(len(asset.signal)), self.weigh(asset)
        if self.fleet is not None:
            known = max(self.fleet.typical.span / units.span, 1.0)
            readings = max(self.fleet.readings, readings)
        upward = min(float(weighed[0].laws @ catalogue.UPWARD), 1) if weighed else 0
        hint = upward**0.75 * (1 - upward) / math.sqrt(readings)
        paths, noise, rate = draw(posterior, moves, ahead / units.span, draws, known, hint)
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


def _is_young(asset: Asset, usual: Units, readings: float) -> bool:
    signal = asset.signal
    short = signal.span < _YOUNG * usual.span and len(signal) < _YOUNG * readings
    return signal.span == 0 or (short and float(np.ptp(signal.value)) < _WORN * usual.scale)


@lru_cache(maxsize=8)
def _weighed(kalman: Kalman, asset: Asset) -> tuple[Posterior, Units] | None:
    """A young record is measured in its sisters' units, so that their laws keep their length.

    The result is kept for a moment, because the blend's members each ask for it.
    """
    fleet, signal = kalman.fleet, asset.signal
    priors = catalogue.default_priors(len(signal), DEPARTING)
    if fleet is None:
        if signal.span == 0:
            return None
        filtered, units = _filtered(asset, record_units(asset))
        return weigh(filtered, priors), units
    if kalman.finds_young(asset):
        units = Units(fleet.typical.span, max(fleet.typical.scale, 2 * float(np.ptp(signal.value))))
    else:
        units = record_units(asset)
        if len(signal) <= _FEW:
            units = Units(units.span, math.hypot(units.scale, 2 * fleet.noise))
    priors = (fleet.prior(units), *(priors if signal.span else ()))
    return weigh(_filtered(asset, units)[0], priors), units


@lru_cache(maxsize=256)
def _filtered(asset: Asset, units: Units) -> tuple[Filtered, Units]:
    """Kept, because learning, sister curves and backtests all come back to the same records."""
    signal = asset.signal
    time = (signal.time - signal.time[0]) / units.span
    value = (signal.value - signal.value[-1]) / units.scale
    moves = law_moves(time, _lead(asset, units))
    return Filtered.of(time, value, moves, catalogue.RATIOS), units


def _lead(asset: Asset, units: Units) -> float:
    return (float(asset.signal.time[0]) - asset.born) / units.span
