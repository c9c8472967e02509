"""A prior learnt from sister records: their law, their rate and their noises."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from wearcast.core.arrays import FloatArray
from wearcast.core.measures.gauge import pseudo_residuals
from wearcast.kalman.forecasting import catalogue
from wearcast.kalman.forecasting.mixture import Filtered, Prior, weigh

_PASSES = 2
UNLIKE_SISTERS = 0.1  # The chance that an asset is unlike its sisters.
_COMMON = 0.85  # The share of the prior that goes to one law common to all.
# Sisters share shocks and survey errors, so their effective sample size for the law is small: two
# for each reading after their second, and at most twelve. The default weights count as four
# sisters.
_SAMPLE_SIZE_PER_READING = 2.0
_MOST_SAMPLE_SIZE = 12.0
_DEFAULT_SAMPLE_SIZE = 4.0
# Any asset may speed up, whatever its sisters did.
_SPEED_UP = 0.05
# The prior slope of each log deviation against the log rate, and its standard deviation. Noise
# belongs mostly to the gauge, and process noise mostly to the wear.
_WITH_RATE = np.array([0.3, 0.8, 0.8])
_WITH_RATE_SPREAD = 0.35
# The prior standard deviation of the log deviations between sisters.
_BETWEEN = 0.5


class RecordUnits(NamedTuple):
    """A record's units in the user's: its length of time, and its range of values."""

    span: float
    scale: float

    @property
    def rate(self) -> float:
        return self.scale / self.span

    @property
    def log_deviations(self) -> FloatArray:
        """What to add to the log deviations in record units to have them in the user's units."""
        scale, span = math.log(self.scale), math.log(self.span)
        return np.array([scale, scale - span / 2, scale - 1.5 * span])


@dataclass(frozen=True, eq=False)
class FleetPrior:
    """In the user's units. `log_deviations` has two columns: their values at the typical record's
    rate, and their slopes against the log rate."""

    typical: RecordUnits
    readings: float
    laws: FloatArray
    rate: float
    rate_spread: float
    log_deviations: FloatArray
    deviation_spread: FloatArray

    @property
    def noise(self) -> float:
        return math.exp(self.log_deviations[0, 0])

    def prior(self, units: RecordUnits) -> Prior:
        at_rate = self.log_deviations @ (1, math.log(units.rate / self.typical.rate))
        return Prior(
            np.log(self.laws),
            self.rate / units.rate,
            self.rate_spread / units.rate,
            at_rate - units.log_deviations,
            self.deviation_spread,
            catalogue.LOOSE.rate_change,
        )


def fit_fleet_prior(records: Sequence[tuple[Filtered, RecordUnits]]) -> FleetPrior:
    """Empirical Bayes, from the default prior. A small fleet leaves the prior wide."""
    usual, rates, scatter = [], [], []
    for record, units in records:
        loose = catalogue.default_priors(len(record.time))[0]
        usual.append(loose.log_deviations + units.log_deviations)
        rates.append((record.value[-1] - record.value[0]) * units.rate)
        scatter.append(pseudo_residuals(record.time, record.value) * units.scale)
    typical = RecordUnits(*np.exp(np.log([units for _, units in records]).mean(axis=0)).tolist())
    default = np.column_stack([np.mean(usual, axis=0), _WITH_RATE])
    # To be on the safe side, the passes start by taking all scatter as noise.
    start, sizes = default.copy(), np.concatenate(scatter)
    if (sizes := sizes[sizes > 1e-9 * typical.scale]).size:
        start[0, 0] = math.log(1.4826 * np.median(sizes))
    fleet = FleetPrior(
        typical,
        readings=float(np.mean([len(record.time) for record, _ in records])),
        laws=catalogue.OVERALL,
        rate=float(np.mean(rates)),
        rate_spread=2 * math.sqrt(np.mean(np.square(rates))) or typical.rate,
        log_deviations=start,
        deviation_spread=0.8 * catalogue.LOOSE.spread,
    )
    design = np.array([(1, math.log(units.rate / typical.rate)) for _, units in records])
    for _ in range(_PASSES):
        posteriors = [_record_posterior(record, units, fleet) for record, units in records]
        laws, rate_moments, shifts, variances = map(np.array, zip(*posteriors, strict=True))
        fleet = FleetPrior(
            typical,
            fleet.readings,
            _law_weights(laws, fleet),
            *_rate_prior(rate_moments),
            *_deviation_prior(design, shifts, variances, fleet, default),
        )
    return fleet


def _record_posterior(
    filtered: Filtered, units: RecordUnits, fleet: FleetPrior
) -> tuple[FloatArray, ...]:
    """One record's posterior: law weights, the rate's first two moments, and the mean and variance
    of the log deviations' shift from the prior."""
    prior = fleet.prior(units)
    cells = weigh(filtered, [prior])
    trending = catalogue.TRENDING[:, None] * cells.weight[0]
    size = trending * cells.size[0]
    square = np.vdot(size, cells.size) + np.vdot(trending, cells.size_spread**2)
    shifts = cells.log_noise[0][:, :, None] + (filtered.ratios - prior.log_deviations)
    shifts, weight = shifts.reshape(-1, 3), cells.weight.ravel()
    shift = weight @ shifts
    variance = weight @ shifts**2 - shift**2 + np.vdot(weight, cells.log_noise_spread**2)
    return cells.laws, np.array([size.sum() * units.rate, square * units.rate**2]), shift, variance


def _law_weights(posteriors: FloatArray, fleet: FleetPrior) -> FloatArray:
    """A mixture of the posterior for one law that all share, and of the sisters' own."""
    count, default = len(posteriors), catalogue.OVERALL
    sample_size = np.clip(_SAMPLE_SIZE_PER_READING * (fleet.readings - 2), 0.5, _MOST_SAMPLE_SIZE)
    likelihood = posteriors / fleet.laws
    likelihood /= (likelihood @ default)[:, None]
    evidence = np.log(UNLIKE_SISTERS + (1 - UNLIKE_SISTERS) * likelihood).sum(axis=0)
    common = default * np.exp((evidence - evidence.max()) / (1 + count / sample_size))
    own = (posteriors.sum(axis=0) + _DEFAULT_SAMPLE_SIZE * default) / (count + _DEFAULT_SAMPLE_SIZE)
    weights = _COMMON * common / common.sum() + (1 - _COMMON) * own
    return (1 - _SPEED_UP) * weights + _SPEED_UP * catalogue.SPEED_UPS / catalogue.SPEED_UPS.sum()


def _rate_prior(moments: FloatArray) -> tuple[float, float]:
    """The sisters' mean and spread, widened as if by one more sister whose rate differs by half."""
    count, (mean, second) = len(moments), moments.mean(axis=0)
    variance = (second - mean**2 + second / 4 / count) * (1 + 1 / count)
    return float(mean), math.sqrt(max(variance, 1e-300))


def _deviation_prior(
    design: FloatArray,
    shifts: FloatArray,
    variances: FloatArray,
    fleet: FleetPrior,
    default: FloatArray,
) -> tuple[FloatArray, FloatArray]:
    """One Newton step on the marginal likelihood. A record's weight is the share by which its
    posterior is narrower than its prior, so very short records count for little."""
    log_deviations, spread = fleet.log_deviations.copy(), fleet.deviation_spread.copy()
    for j, prior_variance in enumerate(fleet.deviation_spread**2):
        informed = np.clip(1 - variances[:, j] / prior_variance, 0.1, 1)
        precision = np.diag([catalogue.LOOSE.spread[j] ** -2, _WITH_RATE_SPREAD**-2])
        curvature = design.T * informed @ design / prior_variance + precision
        departure = log_deviations[j] - default[j]
        slope = design.T @ shifts[:, j] / prior_variance - precision @ departure
        step = np.linalg.solve(curvature, slope)
        log_deviations[j] += step
        residual = shifts[:, j] - design @ step * informed
        between = (residual @ residual + 3 * _BETWEEN**2) / (informed.sum() + 2)
        spread[j] = math.sqrt(between + 1 / curvature[0, 0])
    return log_deviations, spread
