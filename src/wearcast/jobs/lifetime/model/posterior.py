"""Populations that could have given the readings, and the distribution of life in each."""

from dataclasses import dataclass, replace
from itertools import repeat

import numpy as np
from scipy.special import ndtr, ndtri

from wearcast.core.arrays import FloatArray, IntArray
from wearcast.jobs.lifetime.model.choosing import WeighedFits
from wearcast.jobs.lifetime.model.fitting import PathFit
from wearcast.jobs.lifetime.model.mixed import covariances_of
from wearcast.jobs.lifetime.model.noise import FIXED, WALK
from wearcast.jobs.lifetime.model.paths import SIZE, START, PathModel

# Lives are followed to e^16, or nine million, times the oldest age on test. Longer is "never".
_LOG_HORIZON = 16.0
_FEW_UNITS = 300  # With more, the posterior of θ is close enough to normal.
_PROPOSAL_DOF = 6  # The degrees of freedom of the Student's t that proposes values of θ.
_SHUFFLES = 37  # How many different random arrangements of units the draws share.
_DRAWS = 600
_FINE, _COARSE = 4001, 61  # The units that trace the curve of a best fit, and of each draw.


@dataclass(frozen=True, eq=False)
class PopulationDraws:
    """A row for each draw from one model's posterior. `roots` are Cholesky factors of the
    covariance between units, and `walk` is the process noise's variance per unit of wear."""

    model: PathModel
    typical: FloatArray
    effects: FloatArray
    roots: FloatArray
    walk: float

    def life_curves(
        self, limit: float, units: int, rng: np.random.Generator
    ) -> tuple[FloatArray, FloatArray]:
        """Each draw's distribution of life: sorted log ages, and the normal score of the share of
        units that has failed by each.

        The `units` are evenly spaced along the direction that matters most to life, and weighted,
        so that the tails are as well drawn as the middle. In the other directions they are random.
        """
        along, across = np.linspace(-5, 5, units), ndtri((np.arange(units) + 0.5) / units)
        towards = self._direction_of_longer_life(limit)
        count, size = towards.shape
        shuffles = rng.permuted(np.tile(across, (min(count, _SHUFFLES), size, 1)), axis=2)
        scores = shuffles[np.arange(count) % _SHUFFLES]
        scores += towards[..., None] * (along - towards[:, None] @ scores)
        log_lives = log_age_at_shape(self.model, *self._units(scores, limit))
        order, density = log_lives.argsort(axis=1), np.exp(-(along**2) / 2)
        shares = (density / density.sum())[order]
        return np.take_along_axis(log_lives, order, 1), ndtri(shares.cumsum(axis=1) - shares / 2)

    def _direction_of_longer_life(self, limit: float) -> FloatArray:
        """For each draw, the unit vector of normal scores along which the wear at the typical
        unit's life falls fastest, by finite differences."""
        count, size = len(self.typical), self.roots.shape[1] + 1
        # The first column is the typical unit, and each other moves one score.
        moves = np.broadcast_to(np.eye(size, size + 1, 1), (count, size, size + 1))
        log_life = log_age_at_shape(self.model, *self._units(moves[..., :1], limit))
        life = np.exp(np.clip(log_life, -_LOG_HORIZON, _LOG_HORIZON))
        coefficients, failing = self._units(0.01 * moves, limit)
        log_wear = np.log(self.model.shape(life, coefficients) / failing)
        slopes = np.nan_to_num(log_wear[:, :1] - log_wear[:, 1:], posinf=0, neginf=0) + 1e-12
        return slopes / np.linalg.norm(slopes, axis=1, keepdims=True)

    def _units(self, scores: FloatArray, limit: float) -> tuple[FloatArray, FloatArray]:
        """The coefficients of the units with these normal scores, and the value of the law's shape
        at which each one fails.

        The last score is the process noise's. A walk first crosses the limit at an inverse
        Gaussian amount of wear, which is taken as the lognormal with the same mean and variance.
        """
        typical = self.typical.T[..., None]
        coefficients = np.repeat(typical, scores.shape[2], axis=2)
        coefficients[self.model.varying] += (self.roots @ scores[:, :-1]).swapaxes(0, 1)
        distance = np.maximum(self.model.scale.wear(limit) - coefficients[START], 1e-12)
        variance = np.log1p(self.walk / distance)
        distance *= np.exp(np.sqrt(variance) * scores[:, -1] - variance / 2)
        return coefficients, distance / self.model.sizes(coefficients, typical)


def log_age_at_shape(model: PathModel, coefficients: FloatArray, target: FloatArray) -> FloatArray:
    """The log age at which the law's shape reaches `target`: by bisection, and then along a
    straight line on log scales. It is infinite where that is beyond the horizon."""
    shape = model.family.law(*np.exp(coefficients[2:])).shape
    age, width = np.full(target.shape, np.exp(-_LOG_HORIZON)), 2 * _LOG_HORIZON
    for _ in range(8):
        width /= 2
        age *= 1 + np.expm1(width) * (shape(age * np.exp(width)) < target)
    before, after = (np.log(shape(end) / target) for end in (age, age * np.exp(width)))
    share = np.where(np.isfinite(before), before / (before - after), 1.0)
    return np.where(before >= 0, -np.inf, np.where(after < 0, np.inf, np.log(age) + width * share))


def likeliest_population(fit: PathFit) -> PopulationDraws:
    """The posterior mode, as a single draw."""
    return _populations(fit, fit.state.fixed[None], fit.state.covariance[None], np.zeros(1))


def draw_populations(fit: PathFit, count: int, rng: np.random.Generator) -> PopulationDraws:
    """Draw the covariance between units, and then the fixed coefficients given it.

    With few units, importance resampling gives the wide, skewed bounds that are due.
    """
    state = fit.expanded_at
    if len(state.random) <= _FEW_UNITS:
        scores = _antithetic_normals(rng, int(np.clip(count, 100, 400)), len(state.theta))
        scores /= np.sqrt(rng.chisquare(_PROPOSAL_DOF, (len(scores), 1)) / _PROPOSAL_DOF)
        theta, covariances = _proposals(fit, scores)
        likelihood, means, precisions = fit.mixed.solve(covariances)
        log_weights = likelihood - np.square(fit.theta_prior.scores(theta)).sum(axis=1) / 2
        tails = np.log1p(np.square(scores).sum(axis=1) / _PROPOSAL_DOF)
        log_weights += tails * (_PROPOSAL_DOF + len(state.theta)) / 2  # Over the t's density.
        chosen = _systematic_resample(np.nan_to_num(log_weights, nan=-np.inf), count)
        covariances, means, precisions = covariances[chosen], means[chosen], precisions[chosen]
        given = covariances
    else:
        _, covariances = _proposals(fit, _antithetic_normals(rng, count, len(state.theta)))
        given = state.covariance[None]
        _, means, precisions = fit.mixed.solve(given)
    if fit.variational:
        # Averaged sums count the sigma points' own spread as information, so they are too sure.
        plain = fit.mixed_model(fit.linearised(fit.state), fit.step_prior)
        _, _, precisions = plain.solve(given)
    roots = np.linalg.inv(np.linalg.cholesky(precisions))
    errors = (_antithetic_normals(rng, count, len(state.fixed))[:, None] @ roots)[:, 0]
    noise_scores = _antithetic_normals(rng, count, 1)[:, 0]
    return _populations(fit, state.fixed + means + errors, covariances, noise_scores)


def _proposals(fit: PathFit, scores: FloatArray) -> tuple[FloatArray, FloatArray]:
    """θ at these scores of its Laplace approximation, and the covariances that it stands for."""
    theta = fit.expanded_at.theta + scores @ np.linalg.inv(np.linalg.cholesky(fit.theta_precision))
    covariances = covariances_of(np.clip(theta, -12, 5))
    return theta, covariances + 1e-9 * covariances * np.eye(len(fit.model.varying))


def _populations(
    fit: PathFit, fixed: FloatArray, covariances: FloatArray, noise_scores: FloatArray
) -> PopulationDraws:
    """Scatter between destructive specimens cannot be told from measurement noise. All of it is
    counted as the specimens' own, which is the safe side, and is drawn at `noise_scores`."""
    model, noise = fit.model, fit.state.noise
    roots = np.linalg.cholesky(covariances).astype(float)
    if fit.exposure.destructive and START not in model.varying:
        error = min(fit.noise_precision[FIXED, FIXED] ** -0.5, 1.0)
        scatter = np.sqrt(noise.variances[FIXED] * np.exp(error * noise_scores))
        roots = np.column_stack([scatter, roots[:, 0, 0]])[:, None] * np.eye(2)
        model = replace(model, varying=[START, SIZE])
    typical, effects = np.hsplit(fixed, [model.count])
    walk = float(noise.variances[WALK]) if noise.has_walk else 0.0
    return PopulationDraws(model, typical, effects, roots, walk)


def _antithetic_normals(rng: np.random.Generator, count: int, size: int) -> FloatArray:
    """A Latin hypercube of normal scores, in pairs of opposite sign, so medians hardly vary."""
    half = (count + 1) // 2
    strata = rng.permuted(np.tile((np.arange(half) + 0.5) / (2 * half), (size, 1)), axis=1).T
    scores = ndtri(strata) * rng.choice([-1, 1], strata.shape)
    return np.stack([scores, -scores], axis=1).reshape(-1, size)[:count]


def _systematic_resample(log_weights: FloatArray, count: int) -> IntArray:
    """The weights are truncated as in Ionides, "Truncated importance sampling"."""
    weights = np.exp(log_weights - log_weights.max())
    total = np.cumsum(np.minimum(weights, weights.mean() * np.sqrt(len(weights))))
    return total.searchsorted((np.arange(count) + 0.5) / count * total[-1])


class LifeDraws:
    """A row for each possible population, with its weight.

    `log_ages` are sorted lives on the model's clock, and `scores` the normal scores of the shares
    that have failed by then. `best` has the draws of the likeliest law alone. The methods take
    stresses as regressors, and answer in the user's time unit, with draws along the last axis.
    """

    def __init__(self, fits: WeighedFits, limit: float, seed: int, sample: bool) -> None:
        """A `sample` in which each law is drawn as often as its evidence calls for, or else one
        row for each law, at its best fit."""
        rng = np.random.default_rng(seed)
        if sample:
            counts = 2 * np.round(fits.weights * _DRAWS / 2).astype(int)  # They come in pairs.
            draws = list(map(draw_populations, fits.fits, counts, repeat(rng)))
            self.weights, units = np.ones(counts.sum()), _COARSE
        else:
            draws = list(map(likeliest_population, fits.fits))
            self.weights, units = fits.weights, _FINE
        with np.errstate(all="ignore"):
            curves = [each.life_curves(limit, units, rng) for each in draws]
        self.log_ages, self.scores = map(np.concatenate, zip(*curves, strict=True))
        self.effects = np.concatenate([each.effects for each in draws])
        self.fits, self.best = fits, draws[0]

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
