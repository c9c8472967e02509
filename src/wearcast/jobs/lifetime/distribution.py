"""The distribution of life, once for each population that could have given the readings."""

from dataclasses import dataclass

import numpy as np
from scipy.special import ndtr, ndtri

from wearcast.core.arrays import FloatArray
from wearcast.jobs.lifetime.model.choosing import WeighedFits
from wearcast.jobs.lifetime.model.posterior import (
    PopulationDraws,
    draw_populations,
    life_curves,
    likeliest_population,
)

DRAWS = 600


@dataclass(frozen=True, eq=False)
class LifeDraws:
    """A row for each possible population, with its weight.

    `log_ages` are sorted lives on the model's clock, and `scores` the normal scores of the shares
    that have failed by then. `best` has the draws of the likeliest law alone. The methods take
    stresses as regressors, and answer in the user's time unit.
    """

    fits: WeighedFits
    weights: FloatArray
    log_ages: FloatArray
    scores: FloatArray
    effects: FloatArray
    best: PopulationDraws

    @classmethod
    def likeliest(cls, fits: WeighedFits, limit: float) -> "LifeDraws":
        """One row for each law, at its best fit."""
        draws = [likeliest_population(fit) for fit in fits.fits]
        return cls._of(fits, draws, fits.weights, limit, 4001, np.random.default_rng(0))

    @classmethod
    def sampled(cls, fits: WeighedFits, limit: float, seed: int) -> "LifeDraws":
        """Each law is drawn as often as its evidence calls for."""
        rng, counts = np.random.default_rng(seed), 2 * np.round(fits.weights * DRAWS / 2)
        draws = [draw_populations(f, int(n), rng) for f, n in zip(fits.fits, counts, strict=True)]
        return cls._of(fits, draws, np.ones(int(counts.sum())), limit, 61, rng)

    @classmethod
    def _of(
        cls,
        fits: WeighedFits,
        draws: list[PopulationDraws],
        weights: FloatArray,
        limit: float,
        units: int,
        rng: np.random.Generator,
    ) -> "LifeDraws":
        with np.errstate(all="ignore"):
            curves = [life_curves(d, float(d.model.scale.wear(limit)), units, rng) for d in draws]
        log_ages, scores = map(np.concatenate, zip(*curves, strict=True))
        effects = np.concatenate([each.effects for each in draws])
        return cls(fits, weights, log_ages, scores, effects, draws[0])

    def quantile(self, figures: FloatArray, share: float = 0.5) -> FloatArray:
        """Over the last axis, which has a figure for each row, or for each of the `best` law's."""
        order = figures.argsort(axis=-1)
        total = self.weights[order].cumsum(axis=-1)
        place = (total < share * total[..., -1:]).sum(axis=-1, keepdims=True)
        return np.take_along_axis(figures, np.take_along_axis(order, place, -1), -1)[..., 0]

    def log_speeds(self, stress: FloatArray) -> FloatArray:
        """By draw, along the last axis."""
        return self.fits.log_speeds(stress, self.effects.T)

    def lives(self, shares: FloatArray, stress: FloatArray) -> FloatArray:
        """By share failed and by draw."""
        scores = np.repeat(ndtri(shares)[:, None], len(self.scores), axis=1)
        return np.exp(_along(self.scores, self.log_ages, scores) - self.log_speeds(stress))

    def shares(self, times: FloatArray, stress: FloatArray) -> FloatArray:
        """The share failed, by time and by draw."""
        with np.errstate(divide="ignore"):
            return self.shares_by_age(np.log(times)[:, None] + self.log_speeds(stress))

    def shares_by_age(self, log_ages: FloatArray) -> FloatArray:
        log_ages = np.broadcast_to(np.clip(log_ages, -1e3, 1e3), (len(log_ages), len(self.scores)))
        shares = ndtr(_along(self.log_ages, self.scores, log_ages))
        return np.where(log_ages < self.log_ages[:, 0], 0, shares)


def _along(x: FloatArray, y: FloatArray, at: FloatArray) -> FloatArray:
    """Interpolate each row of (x, y) at that row's column of `at`. Beside an infinite x or y, it
    takes the nearer point."""
    rows = np.arange(len(x))
    right = np.array([(x <= each[:, None]).sum(axis=1) for each in at], int).reshape(at.shape)
    right = right.clip(1, x.shape[1] - 1)
    (x0, x1), (y0, y1) = ((v[rows, right - 1], v[rows, right]) for v in (x, y))
    with np.errstate(all="ignore"):
        share = np.nan_to_num((at - x0) / (x1 - x0), nan=0.5).clip(0, 1)
        share = np.where(np.isinf(x0) | np.isinf(x1), 0.5, share)
        return np.where(np.isfinite(y1 - y0), y0 + share * (y1 - y0), np.where(share < 0.5, y0, y1))
