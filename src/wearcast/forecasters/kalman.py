"""The Kalman forecaster: every law and variance, weighted by evidence."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from functools import lru_cache

import numpy as np

from wearcast.core.arrays import FloatArray
from wearcast.core.asset import Asset
from wearcast.core.forecast import Forecast
from wearcast.core.measures.gauge import Rounding, last_decimal_place
from wearcast.core.numerics.draws import Draws
from wearcast.forecasters.preparation import training_records
from wearcast.forecasters.widening import skewed
from wearcast.kalman.forecasting import catalogue
from wearcast.kalman.forecasting.mixture import Filtered, Mixture, weigh
from wearcast.kalman.forecasting.paths import draw_paths
from wearcast.kalman.forecasting.pooling import (
    UNLIKE_SISTERS,
    FleetPrior,
    RecordUnits,
    fit_fleet_prior,
)

_MOST_SISTERS = 100
# Up to this many readings may, by chance, lie closer together than the noise that sisters show.
_FEW = 5
# A record is young if it has under 40 % of its sisters' length and readings, and has worn under
# half as much as they have.
_YOUNG, _WORN = 0.4, 0.5


@dataclass(frozen=True)
class Kalman:
    """With sisters, the priors on law, rate and noise are theirs, unless the readings disagree."""

    fleet: FleetPrior | None = None
    place: float = 0.0  # The last decimal place of the sisters' readings.

    def learn(self, sisters: Sequence[Asset]) -> "Kalman":
        chosen = training_records(sisters, _MOST_SISTERS)
        if not chosen or len(sisters) < 2:
            return Kalman()
        place = last_decimal_place(np.concatenate([asset.signal.value for asset in chosen]))
        units = [_record_units(asset, place) for asset in chosen]
        counts = [len(asset.signal) for asset in chosen]
        usual = RecordUnits(*np.exp(np.average(np.log(units), axis=0, weights=counts)))
        readings = float(np.average(counts, weights=counts))
        mature = [
            (_filtered(asset, its_units, place), its_units)
            for asset, its_units in zip(chosen, units, strict=True)
            if not _is_young(asset, usual, readings)
        ]
        return Kalman(fit_fleet_prior(mature), place)

    def forecast(self, asset: Asset, ahead: FloatArray, draws: Draws) -> Forecast | None:
        if self.fleet is None and asset.signal.span == 0:
            return None
        posterior, units = self._posterior(asset)
        spans_ahead = ahead / units.span
        times = posterior.filtered.time[-1] + spans_ahead
        moves = catalogue.law_moves(times, _first_age(asset, units))
        longest = max(self.fleet.typical.span if self.fleet else 0.0, units.span)
        paths, noise, rate = draw_paths(posterior, moves, spans_ahead, draws, longest / units.span)
        paths = skewed(paths, ahead, asset, rate, longest) * units.scale + asset.signal.value[-1]
        rounding = Rounding.of(asset.signal.value, self.place)
        noise = np.sqrt(rounding.of_one_reading((noise * units.scale) ** 2))
        details = {
            "law": catalogue.likeliest_law(posterior.laws),
            "speed_up_chance": float(posterior.laws @ catalogue.SPEED_UPS),
        }
        return Forecast(ahead, paths, noise, rate * units.rate, details)

    def _posterior(self, asset: Asset) -> tuple[Mixture, RecordUnits]:
        """The posterior, and its units. A young record takes its sisters', so their laws fit it."""
        fleet, signal = self.fleet, asset.signal
        priors = catalogue.default_priors(len(signal), UNLIKE_SISTERS) if signal.span else ()
        if fleet is not None and _is_young(asset, fleet.typical, fleet.readings):
            span, scale = fleet.typical
            units = RecordUnits(span, max(scale, 2 * float(np.ptp(signal.value))))
        else:
            units = _record_units(asset, self.place)
            if fleet is not None and len(signal) <= _FEW:
                units = RecordUnits(units.span, math.hypot(units.scale, 2 * fleet.noise))
        priors = priors if fleet is None else (fleet.prior(units), *priors)
        return weigh(_filtered(asset, units, self.place), priors), units


def _record_units(asset: Asset, place: float) -> RecordUnits:
    """The record's length and the range of its values.

    A few readings may agree by chance or through rounding. So the range is taken as at least the
    gauge's step, and at least a small share of the value or of the margin that is left.
    """
    value = asset.signal.value
    scale, size = float(value.max() - value.min()), abs(float(value[-1]))
    margin = None if asset.limit is None else abs(asset.limit - float(value[-1]))
    if scale == 0 or (len(value) <= 3 and margin):
        sizes = list(filter(None, (size, margin)))
        scale = math.hypot(scale, 0.05 * min(sizes, default=1e-12) / min(len(value) - 1, 5) ** 2)
    return RecordUnits(asset.signal.span, max(scale, Rounding.of(value, place).step))


def _is_young(asset: Asset, usual: RecordUnits, readings: float) -> bool:
    """Whether the record is too short, beside its sisters', to show a law of its own."""
    signal = asset.signal
    short = signal.span < _YOUNG * usual.span and len(signal) < _YOUNG * readings
    return signal.span == 0 or (short and float(np.ptp(signal.value)) < _WORN * usual.scale)


@lru_cache(maxsize=256)
def _filtered(asset: Asset, units: RecordUnits, place: float) -> Filtered:
    """Cached, because learning, forecasting and backtests come back to the same records."""
    signal = asset.signal
    time = (signal.time - signal.time[0]) / units.span
    value = (signal.value - signal.value[-1]) / units.scale
    rounding = math.sqrt(Rounding.of(signal.value, place).shared_variance) / units.scale
    moves = catalogue.law_moves(time, _first_age(asset, units))
    return Filtered.of(time, value, moves, catalogue.RATIOS, rounding)


def _first_age(asset: Asset, units: RecordUnits) -> float:
    return (float(asset.signal.time[0]) - asset.born) / units.span
