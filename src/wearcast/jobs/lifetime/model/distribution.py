"""The distribution of life, once for each population that could have given the readings."""

from dataclasses import dataclass
from itertools import repeat

import numpy as np
from scipy.special import ndtr, ndtri

from wearcast.core.arrays import FloatArray
from wearcast.jobs.lifetime.model import posterior
from wearcast.jobs.lifetime.model.choosing import WeighedFits

_DRAWS = 600
_FINE, _COARSE = 4001, 61  # The units that trace the curve of a best fit, and of each draw.


@dataclass(frozen=True, eq=False)
class LifeDraws:
    """A row for each possible population, with its weight.

    `log_ages` are sorted lives on the model's clock, and `scores` the normal scores of the shares
    that have failed by then. `best` has the draws of the likeliest law alone. The methods take
    stresses as regressors, and answer in the user's time unit, with draws along the last axis.
    """

    fits: WeighedFits
    weights: FloatArray
    log_ages: FloatArray
    scores: FloatArray
    effects: FloatArray
    best: posterior.PopulationDraws

    @classmethod
    def of(cls, fits: WeighedFits, limit: float, seed: int, sample: bool) -> "LifeDraws":
        """A `sample` in which each law is drawn as often as its evidence calls for, or else one
        row for each law, at its best fit."""
        rng = np.random.default_rng(seed)
        if sample:
            counts = 2 * np.round(fits.weights * _DRAWS / 2).astype(int)  # They come in pairs.
            draws = list(map(posterior.draw_populations, fits.fits, counts, repeat(rng)))
            weights, units = np.ones(counts.sum()), _COARSE
        else:
            draws = list(map(posterior.likeliest_population, fits.fits))
            weights, units = fits.weights, _FINE
        with np.errstate(all="ignore"):
            curves = [each.life_curves(limit, units, rng) for each in draws]
        log_ages, scores = map(np.concatenate, zip(*curves, strict=True))
        effects = np.concatenate([each.effects for each in draws])
        return cls(fits, weights, log_ages, scores, effects, draws[0])

    def quantile(self, figures: FloatArray, share: float = 0.5) -> FloatArray:
        """The weighted quantile of a figure for each row, or for each of the `best` law's."""
        order = figures.argsort(axis=-1)
        total = self.weights[order].cumsum(axis=-1)
        place = (total < share * total[..., -1:]).sum(axis=-1, keepdims=True)
        return np.take_along_axis(figures, np.take_along_axis(order, place, -1), -1)[..., 0]

    def log_speeds(self, stress: FloatArray) -> FloatArray:
        return self.fits.log_speeds(stress, self.effects.T)

    def lives(self, shares: FloatArray, stress: FloatArray) -> FloatArray:
        """The age by which each share has failed."""
        log_ages = _interpolate_rows(ndtri(shares)[:, None], self.scores, self.log_ages)
        return np.exp(log_ages - self.log_speeds(stress))

    def shares(self, times: FloatArray, stress: FloatArray) -> FloatArray:
        """The share that has failed by each time."""
        with np.errstate(divide="ignore"):
            return self.shares_by_age(np.log(times)[:, None] + self.log_speeds(stress))

    def shares_by_age(self, log_ages: FloatArray) -> FloatArray:
        """The same, for a column of log ages on the model's clock."""
        log_ages = np.clip(log_ages, -1e3, 1e3)
        shares = ndtr(_interpolate_rows(log_ages, self.log_ages, self.scores))
        return np.where(log_ages < self.log_ages[:, 0], 0, shares)


def _interpolate_rows(at: FloatArray, x: FloatArray, y: FloatArray) -> FloatArray:
    """`np.interp` for each row of (x, y), at that row's column of `at`, or at its only column.

    Beside an infinite x or y, it takes the nearer point.
    """
    rows = np.arange(len(x))
    right = np.array([(x <= each[:, None]).sum(axis=1) for each in at], int).reshape(-1, len(x))
    right = right.clip(1, x.shape[1] - 1)
    x0, x1, y0, y1 = x[rows, right - 1], x[rows, right], y[rows, right - 1], y[rows, right]
    with np.errstate(all="ignore"):
        share = np.nan_to_num((at - x0) / (x1 - x0), nan=0.5).clip(0, 1)
        share = np.where(np.isinf(x0) | np.isinf(x1), 0.5, share)
        return np.where(np.isfinite(y1 - y0), y0 + share * (y1 - y0), np.where(share < 0.5, y0, y1))
