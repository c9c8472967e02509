"""A prior learnt from sister records: their law, their rate and their scatter."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from wearcast.core.arrays import FloatArray
from wearcast.core.roughness import bends
from wearcast.kalman import catalogue
from wearcast.kalman.mixture import Filtered, Prior, weigh

_PASSES = 2
# The chance that an asset is unlike its sisters, and the share of the prior on one common law.
DEPARTING = 0.1
_COMMON = 0.85
# Sisters share shocks and survey errors. However many agree on a law, they count as only a few,
# and the fewer the shorter their records. The defaults count as a few too.
_WITNESSES_PER_READING = 2.0
_MOST_WITNESSES = 12.0
_DEFAULT_WITNESSES = 4.0
# Any asset may speed up, whatever its sisters did.
_SPEED_UP = 0.05
# How the log scatter grows with the log pace until shown otherwise, and the doubt in that:
# noise belongs mostly to the gauge, wander mostly to the wear.
_WITH_PACE = np.array([0.3, 0.8, 0.8])
_WITH_PACE_DOUBT = 0.35
# The log spread of the scatter between sisters, until shown otherwise.
_BETWEEN = 0.5
_ONES = np.ones(len(catalogue.NAMES))


class Units(NamedTuple):
    """A record's units in the user's: its length of time, and its range of values."""

    span: float
    scale: float

    @property
    def pace(self) -> float:
        return self.scale / self.span

    @property
    def scatter(self) -> FloatArray:
        """What to add to a scatter in record units to have it per unit of the user's time."""
        scale, span = math.log(self.scale), math.log(self.span)
        return np.array([scale, scale - span / 2, scale - 1.5 * span])


@dataclass(frozen=True, eq=False)
class FleetPrior:
    """In the user's units. `scatter` has two columns: its value at the typical record's pace,
    and its slope against the log pace."""

    typical: Units
    readings: float
    laws: FloatArray
    rate: float
    rate_spread: float
    scatter: FloatArray
    scatter_spread: FloatArray

    @property
    def noise(self) -> float:
        return math.exp(self.scatter[0, 0])

    def prior(self, units: Units) -> Prior:
        pace, log_laws = units.pace, self._log_laws
        scatter = self.scatter @ (1, math.log(pace / self.typical.pace)) - units.scatter
        size, spread = _ONES * (self.rate / pace), _ONES * (self.rate_spread / pace)
        return Prior(log_laws, size, spread, scatter, self.scatter_spread, catalogue.LOOSE.turn)

    @cached_property
    def _log_laws(self) -> FloatArray:
        return np.log(self.laws)


def pool(records: Sequence[tuple[Filtered, Units]]) -> FleetPrior:
    """Empirical Bayes, from the default prior. A small fleet leaves the prior wide."""
    units = [one for _, one in records]
    typical = Units(*np.exp(np.log(units).mean(axis=0)).tolist())
    readings = float(np.mean([len(f.time) for f, _ in records]))
    design = np.array([(1, math.log(one.pace / typical.pace)) for one in units])
    usual = [catalogue.default_priors(len(f.time))[0].scatter + one.scatter for f, one in records]
    default = np.column_stack([np.mean(usual, axis=0), _WITH_PACE])
    rates = np.array([(f.value[-1] - f.value[0]) * one.pace for f, one in records])
    spread = 2 * math.sqrt(np.mean(rates**2)) or typical.pace
    # The passes start from the most noise that the readings allow, which is the safe side.
    start = default.copy()
    rough = np.concatenate([bends(f.time, f.value) * one.scale for f, one in records])
    if (rough := rough[rough > 1e-9 * typical.scale]).size:
        start[0, 0] = math.log(1.4826 * np.median(rough))
    fleet = FleetPrior(
        typical,
        readings,
        catalogue.OVERALL,
        rates.mean(),
        spread,
        start,
        0.8 * catalogue.LOOSE.spread,
    )
    witnesses = float(np.clip(_WITNESSES_PER_READING * (readings - 2), 0.5, _MOST_WITNESSES))
    for _ in range(_PASSES):
        told = zip(*(_testimony(f, one, fleet) for f, one in records), strict=True)
        laws, rate_moments, shifts, variances = map(np.array, told)
        fleet = FleetPrior(
            typical,
            readings,
            _law_weights(laws, fleet.laws, witnesses),
            *_rate_prior(rate_moments),
            *_scatter_prior(design, shifts, variances, fleet, default),
        )
    return fleet


def _testimony(filtered: Filtered, units: Units, fleet: FleetPrior) -> tuple[FloatArray, ...]:
    """One record's posterior: law weights, the rate's first two moments, and the scatter's shift
    from the prior and its variance."""
    prior = fleet.prior(units)
    found = weigh(filtered, [prior])
    weight, moving = found.weight[0], catalogue.NAMES[:, None] != "constant"
    size = moving * weight * found.size[0]
    second = np.vdot(size, found.size) + np.vdot(moving * weight, found.size_spread**2)
    shifts = found.log_noise[0][:, :, None] + (filtered.ratios - prior.scatter)
    shifts, weight = shifts.reshape(-1, 3), weight.ravel()
    shift = weight @ shifts
    variance = weight @ shifts**2 - shift**2 + np.vdot(weight, found.log_noise_spread**2)
    return found.laws, np.array([size.sum() * units.pace, second * units.pace**2]), shift, variance


def _law_weights(posteriors: FloatArray, prior: FloatArray, witnesses: float) -> FloatArray:
    """Part the law that all could share, part the spread of each one's own."""
    count, default = len(posteriors), catalogue.OVERALL
    likelihood = posteriors / prior
    likelihood /= (likelihood @ default)[:, None]
    evidence = np.log(DEPARTING + (1 - DEPARTING) * likelihood).sum(axis=0)
    common = default * np.exp((evidence - evidence.max()) / (1 + count / witnesses))
    own = (posteriors.sum(axis=0) + _DEFAULT_WITNESSES * default) / (count + _DEFAULT_WITNESSES)
    weights = _COMMON * common / common.sum() + (1 - _COMMON) * own
    return (1 - _SPEED_UP) * weights + _SPEED_UP * catalogue.SPEED_UPS / catalogue.SPEED_UPS.sum()


def _rate_prior(moments: FloatArray) -> tuple[float, float]:
    """The sisters' mean and spread, with one imagined sister that differs from them by half."""
    count, (mean, second) = len(moments), moments.mean(axis=0)
    variance = (second - mean**2 + second / 4 / count) * (1 + 1 / count)
    return float(mean), math.sqrt(max(variance, 1e-300))


def _scatter_prior(
    design: FloatArray,
    shifts: FloatArray,
    variances: FloatArray,
    fleet: FleetPrior,
    default: FloatArray,
) -> tuple[FloatArray, FloatArray]:
    """One Newton step on the marginal likelihood. A record informs as far as its posterior is
    narrower than its prior, so records of three readings, which say little, add little."""
    scatter, spread = fleet.scatter.copy(), fleet.scatter_spread.copy()
    for j, width in enumerate(fleet.scatter_spread**2):
        informed = np.clip(1 - variances[:, j] / width, 0.1, 1)
        pull = np.diag([catalogue.LOOSE.spread[j] ** -2, _WITH_PACE_DOUBT**-2])
        curvature = design.T * informed @ design / width + pull
        slope = design.T @ shifts[:, j] / width - pull @ (scatter[j] - default[j])
        step = np.linalg.solve(curvature, slope)
        scatter[j] += step
        left = shifts[:, j] - design @ step * informed
        between = (left @ left + 3 * _BETWEEN**2) / (informed.sum() + 2)
        spread[j] = math.sqrt(between + 1 / curvature[0, 0])
    return scatter, spread
