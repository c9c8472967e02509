"""Fitting one path model, by linearising it about each unit's own coefficients.

This is the method of Lindstrom and Bates, "Nonlinear mixed effects models for repeated measures
data". Each round takes a Gauss-Newton step in the coefficients and a Fisher scoring step in the
variances. That method is biased where a unit's readings leave its coefficients uncertain, so the
last rounds can average the linearisation over that uncertainty, which makes them a variational fit.
"""

from collections.abc import Callable
from copy import copy
from dataclasses import dataclass, replace
from math import comb
from typing import NamedTuple

import numpy as np

from wearcast.core.arrays import FloatArray
from wearcast.jobs.lifetime.model import mixed
from wearcast.jobs.lifetime.model.mixed import Design, MixedModel, NormalPrior
from wearcast.jobs.lifetime.model.noise import LEAST_VARIANCE, WALK, PathNoise
from wearcast.jobs.lifetime.model.paths import SIZE, START, Exposure, PathModel

# Weak normal priors, as means and standard deviations, on the scale where wear runs from 0 to 1.
_LOG_SD_PRIORS = {START: (np.log(0.03), 2.0), SIZE: (np.log(0.2), 1.5)}
_LOG_SHAPE_SD_PRIOR = (np.log(0.05), 1.5)
_LOG_NOISE_PRIOR = NormalPrior(np.full(3, 2 * np.log(0.02)), np.full(3, 5.0))
_EFFECT_SD = 10.0  # Of the log acceleration factor across the tested range of a stress.
_LARGEST_SD = 3.0  # Of a log coefficient between units.
_LONGEST_STEP = 1.5  # In any one parameter.


@dataclass(frozen=True, eq=False)
class FitState:
    """`fixed` holds the typical coefficients and then the effects of stress. `random` has each
    unit's departure from those coefficients, and `theta` the parameters of their covariance."""

    fixed: FloatArray
    random: FloatArray
    theta: FloatArray
    noise: PathNoise

    @property
    def covariance(self) -> FloatArray:
        return mixed.covariances_of(self.theta[None])[0]


Linearisation = Callable[[FitState], Design]


class FittedPaths(NamedTuple):
    """At each reading: the age, the unit's coefficients, and its wear since age zero."""

    age: FloatArray
    coefficients: FloatArray
    change: FloatArray


class Damper:
    """Shortens the steps of an iteration while they oscillate."""

    def __init__(self) -> None:
        self._share, self._last = 1.0, np.zeros(1)

    def share(self, step: FloatArray) -> float:
        """The share of this step to take."""
        turned = (step * self._last).sum() < 0
        self._share = max(self._share / 2, 0.1) if turned else min(1.5 * self._share, 1.0)
        self._last = step
        return self._share


class PathFit:
    """A model's fit to the readings, which each call of `improve` takes one round further.

    `evidence` is the log marginal likelihood, and `gain` is how much it is still changing.
    `expanded_at` is the state at the start of the latest round. `mixed`, `random_effects` and the
    precisions, which are those of the posterior, describe that state.
    """

    def __init__(
        self, model: PathModel, exposure: Exposure, fixed: FloatArray, noise: PathNoise
    ) -> None:
        self.model, self.exposure, self.wear = model, exposure, model.scale.wear(exposure.values)
        self.fixed_prior = _fixed_prior(model, exposure.stress.shape[1])
        log_sds = [_LOG_SD_PRIORS.get(place, _LOG_SHAPE_SD_PRIOR) for place in model.varying]
        correlations = [(0.0, 1.0)] * comb(len(model.varying), 2)
        self.theta_prior = NormalPrior(*np.array(log_sds + correlations).T)
        random = np.zeros((len(exposure.firsts), len(model.varying)))
        self.state = FitState(fixed, random, self.theta_prior.mean.copy(), noise)
        self.variational, self._noise_parts = False, noise.parts
        self._log_constant = model.scale.log_jacobian(exposure.values) + np.log(model.family.odds)
        self._restart()

    def as_variational(self) -> "PathFit":
        """A copy that goes on from the present state by the variational method."""
        fit = copy(self)
        fit._restart()
        fit.variational = True
        return fit

    def allowing_walk(self, allowed: bool) -> "PathFit":
        """A copy with or without process noise. Without it, the other noise starts larger."""
        fit, variances = copy(self), self.state.noise.variances
        fit._restart()
        if not allowed:
            variances = variances + 0.05 * variances[WALK]
        parts = self._noise_parts * [[1], [1], [allowed]]
        fit.state = replace(self.state, noise=PathNoise(self.exposure.is_first, parts, variances))
        return fit

    def _restart(self) -> None:
        self.evidence, self.gain, self.rounds = -np.inf, np.inf, 0
        self._mean_damper, self._variance_damper = Damper(), Damper()

    @property
    def typical(self) -> FloatArray:
        return self.state.fixed[: self.model.count]

    @property
    def effects(self) -> FloatArray:
        """The effect of each stress on the log of the clock's speed."""
        return self.state.fixed[self.model.count :]

    @property
    def is_biased(self) -> bool:
        """Whether the linearisation's bias, which is about the variance left in a unit's log
        coefficients, matters beside the standard error of the typical size."""
        variances = self.random_effects.covariance.diagonal(axis1=1, axis2=2).mean(axis=0)
        bias = variances[np.array(self.model.varying) != START].sum()
        return bool(bias > 0.2 * np.sqrt(np.linalg.inv(self.fixed_precision)[SIZE, SIZE]))

    def coefficients(self, state: FitState) -> FloatArray:
        """Each unit's coefficients, as a column."""
        coefficients = np.repeat(state.fixed[: self.model.count, None], len(state.random), axis=1)
        coefficients[self.model.varying] += state.random.T
        return coefficients

    def paths(self, state: FitState | None = None) -> FittedPaths:
        """The units' paths, by default at the present state."""
        state, count = state or self.state, self.model.count
        age = self.exposure.ages(state.fixed[count:])
        coefficients = self.coefficients(state).take(self.exposure.unit, axis=1)
        change = self.model.change(age, coefficients, state.fixed[:count])
        return FittedPaths(age, coefficients, change)

    def linearised(self, state: FitState) -> Design:
        """The linear mixed model whose β is the step in the fixed coefficients. The paths are
        linearised at `state`, which may differ from the fit's own in its random effects."""
        paths = self.paths(state)
        by_unit, by_typical, by_age = self.model.slopes(*paths, self.typical)
        z = by_unit[self.model.varying]
        x = np.vstack([by_typical, by_age * self.exposure.age_slopes(self.effects).T])
        return z, x, self._residuals(paths) + self._random_part(z, self.state.random)

    @property
    def step_prior(self) -> NormalPrior:
        """The prior of the fixed coefficients, as that of a step from the present ones."""
        return NormalPrior(self.fixed_prior.mean - self.state.fixed, self.fixed_prior.sd)

    def mixed_model(
        self, design: Design, prior: NormalPrior, linearised: Linearisation | None = None
    ) -> MixedModel:
        """The mixed model of a design. A variational fit, if it is told how the design was
        `linearised`, gives the mean of those at the sigma points of each unit's random effects."""
        if not (self.variational and linearised):
            return MixedModel.of(design, self.state.noise, self.exposure.firsts, prior)
        state, covariance = self.state, self.random_effects.covariance
        size = len(self.model.varying)
        roots = np.sqrt(size) * np.linalg.cholesky(covariance).transpose(2, 0, 1)
        points = [replace(state, random=state.random + move) for move in (*roots, *-roots)]
        models = [self.mixed_model(linearised(point), prior) for point in points]
        by_unit = np.mean([model.by_unit for model in models], axis=0)
        total = np.mean([model.total for model in models], axis=0)
        # The points' own spread adds to the sum of squares, and the likelihood counts it already.
        counted_twice = float(np.einsum("jki,ijk->", by_unit[:, :size], covariance))
        return MixedModel(by_unit, total, models[0].constant + counted_twice / 2)

    def improve(self) -> None:
        state = self.expanded_at = self.state
        design, covariance = self.linearised(state), state.covariance
        self.mixed = self.mixed_model(design, self.step_prior, self.linearised)
        (likelihood,), (step,), (self.fixed_precision,) = self.mixed.solve(covariance[None])
        self.random_effects = self.mixed.random_effects(covariance, step)

        score = mixed.covariance_score(state.theta, self.random_effects, self.fixed_precision)
        theta_step, self.theta_precision, penalty = _scoring(state.theta, *score, self.theta_prior)
        noise_step = np.zeros(3)
        # Where each specimen is read once and has its own start, no scatter is left for noise.
        if not (self.exposure.destructive and START in self.model.varying):
            noise_step, self.noise_precision, noise_penalty = _scoring(
                np.log(state.noise.variances), *self._noise_score(design, step), _LOG_NOISE_PRIOR
            )
            penalty += noise_penalty

        # The likelihood includes the gain that the step predicts, which is not yet made.
        predicted_gain = float(step @ self.fixed_precision @ step) / 2
        evidence = float(likelihood - predicted_gain - penalty + self._log_constant)
        if not np.isfinite(evidence):
            raise FloatingPointError("the likelihood is not finite")
        self.evidence, self.gain = evidence, max(abs(evidence - self.evidence), predicted_gain)
        self.rounds += 1

        self._move_coefficients(step)
        self._move_variances(theta_step, noise_step)
        # Where units have hardly more readings than coefficients, the plain linearisation can run
        # away, by moving the start so far off that all sizes look alike.
        sparse = len(self.wear) <= len(state.random) * (len(self.model.varying) + 1)
        self.variational |= sparse and SIZE in self.model.varying

    def _noise_score(self, design: Design, step: FloatArray) -> tuple[FloatArray, FloatArray]:
        """The likelihood's gradient by the noise's log variances, and their average information."""
        (z, x, y), noise, exposure = design, self.state.noise, self.exposure
        residuals = y - step @ x - self._random_part(z, self.random_effects.mean)
        roots = np.linalg.cholesky(self.random_effects.covariance).transpose(1, 2, 0)
        # The outer products of these rows add up to the posterior covariance of Z b.
        path_errors = (z[:, None] * roots.take(exposure.unit, axis=2)).sum(axis=0)
        shares = noise.split(residuals)
        solved = noise.solve(shares)
        absorbed = np.add.reduceat(solved[:, None] * path_errors, exposure.firsts, axis=2)
        absorbed = absorbed.reshape(3, -1)
        information = (shares @ solved.T - absorbed @ absorbed.T) / 2
        return noise.gradient(np.vstack([path_errors, residuals])), information

    def _move_coefficients(self, step: FloatArray) -> None:
        """Take the Gauss-Newton step, halved until it lowers the penalised sum of squares.

        A variational fit does not minimise that sum, so its step is damped instead.
        """
        state = self.state
        inverse, moves = np.linalg.inv(state.covariance), self.random_effects.mean - state.random
        if self.variational:
            damped = step * self._mean_damper.share(step @ np.linalg.cholesky(self.fixed_precision))
            step, moves = damped, moves + self.random_effects.gain @ (step - damped)
        lengths = np.maximum(np.abs(moves).max(axis=1, keepdims=True), _LONGEST_STEP)
        moves = moves * _LONGEST_STEP / lengths
        share = _LONGEST_STEP / max(np.abs(step).max(), _LONGEST_STEP)
        before = self._penalised_squares(state, inverse)
        for _ in range(8):
            trial = replace(
                state, fixed=state.fixed + share * step, random=state.random + share * moves
            )
            if self.variational or self._penalised_squares(trial, inverse) <= before + 0.01:
                self.state = trial
                return
            share /= 2

    def _move_variances(self, theta_step: FloatArray, noise_step: FloatArray) -> None:
        noise, share = self.state.noise, self._variance_damper.share(np.r_[theta_step, noise_step])
        variances = np.maximum(noise.variances * np.exp(share * noise_step), LEAST_VARIANCE)
        theta = self.state.theta + share * theta_step
        capped = np.flatnonzero(np.array(self.model.varying) != START)
        theta[capped] = np.minimum(theta[capped], np.log(_LARGEST_SD))
        self.state = replace(self.state, theta=theta, noise=replace(noise, variances=variances))

    def _penalised_squares(self, state: FitState, inverse: np.ndarray) -> float:
        """r' R⁻¹ r + b' Σ⁻¹ b, where Σ⁻¹ is `inverse`, plus the same for the fixed prior."""
        residuals = self._residuals(self.paths(state))
        penalty = ((state.random @ inverse) * state.random).sum()
        penalty += np.square(self.fixed_prior.scores(state.fixed)).sum()
        return float(residuals @ state.noise.solve(residuals) + penalty)

    def _residuals(self, paths: FittedPaths) -> FloatArray:
        return self.wear - paths.coefficients[START] - paths.change

    def _random_part(self, z: FloatArray, random: FloatArray) -> FloatArray:
        """Z b at each reading."""
        return (z * random.T.take(self.exposure.unit, axis=1)).sum(axis=0)


def _fixed_prior(model: PathModel, stresses: int) -> NormalPrior:
    """A law's parameter lies within its range with a probability of about 0.9."""
    ends = np.log([(each.low, each.high) for each in model.family.ranges]).reshape(-1, 2)
    means = [0.0, 0.0, *ends.mean(axis=1)]
    sds = [1e-6 if model.scale.pinned else 1.0, 2.0, *np.ptp(ends, axis=1) / 3.3]
    return NormalPrior(np.array(means + [0.0] * stresses), np.array(sds + [_EFFECT_SD] * stresses))


def _scoring(
    values: FloatArray, gradient: FloatArray, information: FloatArray, prior: NormalPrior
) -> tuple[FloatArray, FloatArray, float]:
    """A Fisher scoring step for some variance parameters, their posterior precision, and what
    integrating them out by Laplace's method takes from the log evidence."""
    scores = prior.scores(values)
    # As a variance nears zero, the curvature in its logarithm comes from the gradient alone.
    precision = information + np.diag(prior.sd**-2 + np.maximum(-gradient, 0))
    step = np.linalg.solve(precision, gradient - scores / prior.sd)
    penalty = (scores @ scores + np.linalg.slogdet(precision)[1]) / 2 + np.log(prior.sd).sum()
    return np.clip(step, -_LONGEST_STEP, _LONGEST_STEP), precision, float(penalty)
