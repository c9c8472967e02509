"""Populations that could have given the readings, and the lives of their units."""

from dataclasses import dataclass, replace

import numpy as np
from scipy.special import ndtri

from wearcast.core.arrays import FloatArray, IntArray
from wearcast.jobs.lifetime.model.fitting import PathFit
from wearcast.jobs.lifetime.model.mixed import covariances_of
from wearcast.jobs.lifetime.model.noise import FIXED, WALK
from wearcast.jobs.lifetime.model.paths import SIZE, START, PathModel

# Lives are followed to e^16, or nine million, times the oldest age on test. Longer is "never".
LOG_HORIZON = 16.0
_FEW_UNITS = 300  # With more, the variances' posterior is close enough to normal.
_TAIL_FREEDOM = 6
_ORDERS = 37  # How many different random arrangements of units the draws share.


@dataclass(frozen=True, eq=False)
class PopulationDraws:
    """A row for each draw from one model's posterior. `roots` are Cholesky factors of the
    covariance between units, and `walk` is the process noise's variance per unit of wear."""

    model: PathModel
    typical: FloatArray
    effects: FloatArray
    roots: FloatArray
    walk: float

    def margins(self, log_age: FloatArray, scores: FloatArray, limit: float) -> FloatArray:
        """The log of wear over the wear that fails a unit, by draw and by unit's normal scores."""
        own, needed = self._units(scores, limit)
        return np.log(self.model.shape(np.exp(log_age), own) / needed)

    def log_lives(self, scores: FloatArray, limit: float) -> FloatArray:
        return crossing(self.model, *self._units(scores, limit))

    def _units(self, scores: FloatArray, limit: float) -> tuple[FloatArray, FloatArray]:
        """Units' coefficients, and the value of the law's shape at which each one fails.

        The last score is the process noise's. A walk first crosses the limit at an inverse
        Gaussian amount of wear, which is taken as the lognormal with the same mean and variance.
        """
        typical = self.typical.T[..., None]
        own = np.repeat(typical, scores.shape[2], axis=2)
        own[self.model.varying] += (self.roots @ scores[:, :-1]).swapaxes(0, 1)
        distance = np.maximum(limit - own[START], 1e-12)
        variance = np.log1p(self.walk / distance)
        distance *= np.exp(np.sqrt(variance) * scores[:, -1] - variance / 2)
        return own, distance / self.model.sizes(own, typical)


def crossing(model: PathModel, own: FloatArray, needed: FloatArray) -> FloatArray:
    """The log age at which the law's shape reaches `needed`: by bisection, and then along a
    straight line on log scales. It is infinite where that is beyond the horizon."""

    shape = model.family.law(*np.exp(own[2:])).shape
    age, width = np.full(needed.shape, np.exp(-LOG_HORIZON)), 2 * LOG_HORIZON
    for _ in range(8):
        width /= 2
        age *= 1 + np.expm1(width) * (shape(age * np.exp(width)) < needed)
    before, after = (np.log(shape(end) / needed) for end in (age, age * np.exp(width)))
    share = np.where(np.isfinite(before), before / (before - after), 1.0)
    return np.where(before >= 0, -np.inf, np.where(after < 0, np.inf, np.log(age) + width * share))


def draw_populations(fit: PathFit, count: int, rng: np.random.Generator) -> PopulationDraws:
    """The covariance between units is drawn by importance resampling, and then the fixed
    coefficients given it. With few units this gives the wide, skewed bounds that are due."""
    state, size = fit.expanded_at, len(fit.model.varying)
    at_mode = covariances_of(state.spreads[None], size)
    few = len(state.offsets) <= _FEW_UNITS
    proposals = int(np.clip(count, 100, 400)) if few else count
    scores = _mirrored(rng, proposals, len(state.spreads))
    if few:
        scores /= np.sqrt(rng.chisquare(_TAIL_FREEDOM, (proposals, 1)) / _TAIL_FREEDOM)
    spreads = state.spreads + scores @ np.linalg.inv(np.linalg.cholesky(fit.information))
    covariances = covariances_of(np.clip(spreads, -12, 5), size)
    covariances += 1e-9 * covariances * np.eye(size)
    if few:
        likelihood, means, precisions = fit.mixed.solve(covariances)
        strain = (spreads - fit.spread_prior[0]) / fit.spread_prior[1]
        tails = np.log1p(np.square(scores).sum(axis=1) / _TAIL_FREEDOM)
        logs = likelihood - np.square(strain).sum(axis=1) / 2
        logs += tails * (_TAIL_FREEDOM + len(state.spreads)) / 2
        chosen = _resampled(np.nan_to_num(logs, nan=-np.inf), count)
        covariances, means, precisions = covariances[chosen], means[chosen], precisions[chosen]
    else:
        _, means, precisions = fit.mixed.solve(at_mode)
    if fit.averaging:
        # Averaged sums count the sigma points' own spread as information, so they are too sure.
        precisions = fit.plain_sums().solve(covariances if few else at_mode).precision
    roots = np.linalg.inv(np.linalg.cholesky(precisions))
    errors = (_mirrored(rng, count, len(state.fixed))[:, None] @ roots)[:, 0]
    typical, effects = np.hsplit(state.fixed + means + errors, [fit.model.count])
    return _populations(fit, typical, effects, covariances, _mirrored(rng, count, 1)[:, 0])


def likeliest_population(fit: PathFit) -> PopulationDraws:
    """The posterior mode, as a single draw."""
    covariance = covariances_of(fit.state.spreads[None], len(fit.model.varying))
    return _populations(fit, fit.typical[None], fit.effects[None], covariance, np.zeros(1))


def _populations(
    fit: PathFit,
    typical: FloatArray,
    effects: FloatArray,
    covariances: FloatArray,
    scores: FloatArray,
) -> PopulationDraws:
    """Scatter between destructive specimens cannot be told from measurement noise. All of it is
    counted as the specimens' own, which is the safe side, and is drawn at these normal `scores`."""
    model, noise = fit.model, fit.state.noise
    roots = np.linalg.cholesky(covariances).astype(float)
    if fit.exposure.destructive and START not in model.varying:
        error = min(fit.noise_information[FIXED, FIXED] ** -0.5, 1.0)
        scatter = np.sqrt(noise.variances[FIXED] * np.exp(error * scores))
        roots = np.column_stack([scatter, roots[:, 0, 0]])[:, None] * np.eye(2)
        model = replace(model, varying=[START, SIZE])
    walk = float(noise.variances[WALK]) if noise.parts[WALK].any() else 0.0
    return PopulationDraws(model, typical, effects, roots, walk)


def _mirrored(rng: np.random.Generator, count: int, size: int) -> FloatArray:
    """Stratified normal scores, in pairs of opposite sign, so that medians hardly vary."""
    half = (count + 1) // 2
    strata = rng.permuted(np.tile((np.arange(half) + 0.5) / (2 * half), (size, 1)), axis=1).T
    scores = ndtri(strata) * rng.choice([-1, 1], strata.shape)
    return np.stack([scores, -scores], axis=1).reshape(-1, size)[:count]


def _resampled(log_weights: FloatArray, count: int) -> IntArray:
    """Systematic resampling, with weights truncated as in Ionides, "Truncated importance
    sampling"."""
    weights = np.exp(log_weights - log_weights.max())
    total = np.cumsum(np.minimum(weights, weights.mean() * np.sqrt(len(weights))))
    return total.searchsorted((np.arange(count) + 0.5) / count * total[-1])


def life_curves(
    draws: PopulationDraws, limit: float, units: int, rng: np.random.Generator
) -> tuple[FloatArray, FloatArray]:
    """Each draw's distribution of life: sorted log ages, and the normal score of the share of
    units that has failed by each.

    The `units` are evenly spaced along the direction that matters most to life, and weighted, so
    that the tails are as well drawn as the middle. In the other directions they are random.
    """
    along, across = np.linspace(-5, 5, units), ndtri((np.arange(units) + 0.5) / units)
    count, size = len(draws.typical), draws.roots.shape[1] + 1
    axes = np.broadcast_to(np.eye(size, size + 1, 1), (count, size, size + 1))
    middle = np.clip(draws.log_lives(axes[..., :1], limit), -LOG_HORIZON, LOG_HORIZON)
    margins = draws.margins(middle, 0.01 * axes, limit)
    toward = np.nan_to_num(margins[:, :1] - margins[:, 1:], posinf=0, neginf=0) + 1e-12
    toward /= np.linalg.norm(toward, axis=1, keepdims=True)
    orders = rng.permuted(np.tile(across, (min(count, _ORDERS), size, 1)), axis=2)
    scores = orders[np.arange(count) % _ORDERS]
    scores += toward[..., None] * (along - toward[:, None] @ scores)
    lives = draws.log_lives(scores, limit)
    order = lives.argsort(axis=1)
    shares = (np.exp(-(along**2) / 2) / np.exp(-(along**2) / 2).sum())[order]
    return np.take_along_axis(lives, order, 1), ndtri(shares.cumsum(axis=1) - shares / 2)
