"""How constant conditions, such as a temperature, speed up an asset's clock.

The logarithm of each sister's rate is regressed on its covariates. Every record is then put on one
clock before the network compares them, so a hot asset can learn from cool sisters.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from wearcast.core.arrays import FloatArray
from wearcast.core.asset import Asset
from wearcast.core.notes import Note
from wearcast.forecasters.learned.records import Records, look_up, nonzero
from wearcast.forecasters.widening import (
    MOST_LOG_RATE_ERROR,
    extrapolation_error,
    extrapolation_note,
)

_EVIDENCE = 7.0  # A chi-square that one useless covariate passes less than once in a hundred.


@dataclass(frozen=True, eq=False)
class CovariateEffects:
    """By covariate: the range and mean among the sisters, the slope of the logarithm of the rate
    (0 where no effect was seen), and the slopes' covariance."""

    names: tuple[str, ...]
    low: FloatArray
    high: FloatArray
    mean: FloatArray
    slopes: FloatArray
    covariance: FloatArray

    @classmethod
    def fit(cls, sisters: Sequence[Asset], records: Records) -> "CovariateEffects | None":
        """Only records of a usual length show their conditions' effect."""
        long_enough = records.count >= np.median(records.count) / 2
        usable = np.flatnonzero(long_enough & (records.range > 0))
        names = tuple(sorted({name for row in usable.tolist() for name in sisters[row].covariates}))
        if not names:
            return None
        table = np.array([_values(sisters[row].covariates, names) for row in usable.tolist()])
        mean = np.nanmean(table, axis=0)
        fit = _stepwise_regression(np.nan_to_num(table - mean), _log_rates(records.take(usable)))
        return cls(names, np.nanmin(table, axis=0), np.nanmax(table, axis=0), mean, *fit)

    def factor(self, asset: Asset) -> float:
        """How many times as fast the asset's clock runs as at the sisters' mean conditions."""
        offset = np.nan_to_num(_values(asset.covariates, self.names) - self.mean)
        return float(np.exp(np.clip(offset @ self.slopes, -20, 20)))

    def error(self, asset: Asset) -> tuple[float, tuple[Note, ...]]:
        """The standard error of that factor's logarithm, and a note for each unseen condition.

        Outside the sisters' range the line itself is uncertain, whether or not it has a slope. The
        asset's own readings show its rate, so the error shrinks as they add up.
        """
        values = _values(asset.covariates, self.names)
        offset = np.nan_to_num(values - self.mean)
        unseen = extrapolation_error(values, self.low, self.high)
        curvature = 0.5 * np.nan_to_num(values - np.clip(values, self.low, self.high)) * self.slopes
        missing = np.isnan(values) * self.slopes * (self.high - self.low) / 3
        variance = offset @ self.covariance @ offset + np.square([unseen, curvature, missing]).sum()
        notes = tuple(
            extrapolation_note(asset, self.names[k], values[k], self.low[k], self.high[k])
            for k in np.flatnonzero(unseen)
        )
        return min(variance**0.5, MOST_LOG_RATE_ERROR) / len(asset.signal) ** 0.75, notes


def _values(covariates: Mapping[str, float], names: Sequence[str]) -> FloatArray:
    return np.array([covariates.get(name, np.nan) for name in names])


def _log_rates(records: Records) -> FloatArray:
    """The logarithm of each clock's speed, if all follow one power law of time."""
    rise = np.hypot(records.curve[:, 0], records.roughness + 1e-3)
    halfway = look_up(records.curve, np.arange(len(rise)), np.array(0.5)) - records.curve[:, 0]
    power = np.clip(-np.log2(max(np.median(np.abs(halfway) / rise), 1e-3)), 0.4, 3)
    return np.log(rise * records.range) / power - np.log(records.span)


def _stepwise_regression(table: FloatArray, target: FloatArray) -> tuple[FloatArray, FloatArray]:
    """Forward stepwise regression: the slopes, 0 for those not chosen, and their covariance."""
    count, width = table.shape
    size, target = nonzero(table.std(axis=0)), target - target.mean()
    table = table / size
    chosen: list[int] = []
    orthogonal, residual = table.copy(), target
    while (dof := count - len(chosen) - 2) > 0:
        power, unexplained = (orthogonal * orthogonal).sum(axis=0), residual @ residual + 1e-9
        explained = (residual @ orthogonal) ** 2 / np.where(power > 1e-6 * count, power, np.inf)
        best = int(explained.argmax())
        if (dof - 0.5) * -np.log1p(-explained[best] / unexplained) < _EVIDENCE + 2 * np.log(width):
            break
        chosen.append(best)
        unit = orthogonal[:, best] / np.sqrt(power[best])
        orthogonal = orthogonal - np.outer(unit, unit @ orthogonal)
        residual = residual - unit * (unit @ residual)
    slopes, covariance = np.zeros(width), np.zeros((width, width))
    if chosen:
        inverse = np.linalg.inv(table[:, chosen].T @ table[:, chosen])
        slopes[chosen] = inverse @ (target @ table[:, chosen])
        variance = residual @ residual / (count - len(chosen) - 1)
        covariance[np.ix_(chosen, chosen)] = inverse * variance
    return slopes / size, covariance / np.outer(size, size)
