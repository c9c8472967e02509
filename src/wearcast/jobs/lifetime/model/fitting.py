"""Fitting one path model, by linearising it about each unit's own coefficients.

This is the method of Lindstrom and Bates, "Nonlinear mixed effects models for repeated measures
data". Each round takes a Gauss-Newton step in the coefficients and a scoring step in the variances.
That method is biased where a unit's readings leave its coefficients uncertain, so the last rounds
can average the linearisation over that uncertainty, which makes them a variational fit.
"""

from collections.abc import Callable
from copy import copy
from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from wearcast.core.arrays import FloatArray
from wearcast.jobs.lifetime.model.mixed import MixedModel, covariance_score, covariances_of
from wearcast.jobs.lifetime.model.noise import WALK, PathNoise
from wearcast.jobs.lifetime.model.paths import SIZE, START, Exposure, PathModel

# Weak normal priors, as means and standard deviations, on the scale where wear runs from 0 to 1.
_LOG_SPREADS = {START: (np.log(0.03), 2.0), SIZE: (np.log(0.2), 1.5)}
_LOG_SHAPE_SPREAD = (np.log(0.05), 1.5)
_LOG_NOISE = (2 * np.log(0.02), 5.0)
_EFFECT_SPREAD = 10.0  # Of the log acceleration factor across the tested range of a stress.
LEAST_NOISE = 1e-8  # A variance. It keeps readings that have no noise at all solvable.
_WIDEST = 3.0  # The largest standard deviation of a log coefficient between units.
_LONGEST_STEP = 1.5


@dataclass(frozen=True, eq=False)
class FitState:
    """`fixed` holds the population's coefficients and then the effects of stress. `offsets` has
    each unit's departure from them, and `spreads` the free parameters of the offsets' covariance.
    """

    fixed: FloatArray
    offsets: FloatArray
    spreads: FloatArray
    noise: PathNoise


class Damper:
    """Shortens the steps of an iteration while they swing to and fro."""

    def __init__(self) -> None:
        self._share, self._last = 1.0, np.zeros(1)

    def share(self, step: FloatArray) -> float:
        turned = (step * self._last).sum() < 0
        self._share = max(self._share / 2, 0.1) if turned else min(1.5 * self._share, 1.0)
        self._last = step
        return self._share


class PathFit:
    """A model's fit to the readings, which each call of `improve` takes one round further."""

    def __init__(
        self,
        model: PathModel,
        exposure: Exposure,
        values: FloatArray,
        fixed: FloatArray,
        noise: PathNoise,
    ) -> None:
        self.model, self.exposure, self.wear = model, exposure, model.scale.wear(values)
        self.prior = _fixed_prior(model, exposure.stress.shape[1])
        size = len(model.varying)
        spreads = [_LOG_SPREADS.get(place, _LOG_SHAPE_SPREAD) for place in model.varying]
        self.spread_prior = np.array(spreads + [(0.0, 1.0)] * (size * (size - 1) // 2)).T
        self._widest = np.full(self.spread_prior.shape[1], np.inf)
        self._widest[:size][np.array(model.varying) != START] = np.log(_WIDEST)
        offsets = np.zeros((len(exposure.firsts), size))
        self.state = FitState(fixed, offsets, self.spread_prior[0].copy(), noise)
        self.averaging, self._parts = False, noise.parts
        self._constant = model.scale.log_jacobian(values) + np.log(model.family.odds)
        self._restart()

    def allowing_walk(self, allowed: bool) -> "PathFit":
        """A copy with or without process noise. Without it, the other noise starts larger."""
        again, variances = self.restarted(), self.state.noise.variances
        variances = variances if allowed else variances + 0.05 * variances[WALK]
        noise = PathNoise(self.exposure.is_first, self._parts * [[1], [1], [allowed]], variances)
        again.state = replace(self.state, noise=noise)
        return again

    def restarted(self) -> "PathFit":
        """A copy that goes on from the present state, and counts its rounds afresh."""
        again = copy(self)
        again._restart()
        return again

    def _restart(self) -> None:
        self.evidence, self.gain, self.rounds = -np.inf, np.inf, 0
        self._mean_damper, self._variance_damper = Damper(), Damper()

    @property
    def typical(self) -> FloatArray:
        return self.state.fixed[: self.model.count]

    @property
    def effects(self) -> FloatArray:
        return self.state.fixed[self.model.count :]

    @property
    def fitted(self) -> FloatArray:
        _, own, change = self.paths(self.state)
        return own[START] + change

    def coefficients(self, state: FitState) -> FloatArray:
        """Each unit's coefficients, as a column."""
        own = np.repeat(state.fixed[: self.model.count, None], len(state.offsets), axis=1)
        own[self.model.varying] += state.offsets.T
        return own

    def paths(self, state: FitState) -> tuple[FloatArray, FloatArray, FloatArray]:
        """At each reading: the age, the unit's coefficients and its wear since age zero."""
        count = self.model.count
        age = self.exposure.ages(state.fixed[count:])
        own = self.coefficients(state).take(self.exposure.unit, axis=1)
        return age, own, self.model.change(age, own, state.fixed[:count])

    def linearised(self, state: FitState) -> tuple[FloatArray, FloatArray, FloatArray]:
        """Z, X and y of the mixed model whose β is the step in the fixed coefficients. The paths
        are linearised at `state`, which may differ from the fit's own in its offsets."""
        age, own, change = self.paths(state)
        by_own, by_typical, by_age = self.model.slopes(age, own, self.typical, change)
        z = by_own[self.model.varying]
        x = np.vstack([by_typical, by_age * self.exposure.age_slopes(self.effects).T])
        offsets = self.state.offsets.T.take(self.exposure.unit, axis=1)
        return z, x, self.wear - own[START] - change + (z * offsets).sum(axis=0)

    def improve(self) -> None:
        state, (z, x, y), unit = self.state, self.linearised(self.state), self.exposure.unit
        prior = self.prior[0] - state.fixed, self.prior[1]
        self.mixed = self.sums(self.linearised if self.averaging else lambda _: (z, x, y), prior)
        covariance = covariances_of(state.spreads[None], len(z))
        (likelihood,), (step,), (precision,) = self.mixed.solve(covariance)
        effects = self.mixed.unit_effects(covariance[0], step)

        self.uncertainty, self.precision = effects[1], precision

        score = covariance_score(state.spreads, effects, precision)
        spread_step, self.information, cost = _scoring(state.spreads, *score, self.spread_prior)
        noise_step = np.zeros(3)
        if not (self.exposure.destructive and START in self.model.varying):
            residuals = y - step @ x - (z * effects[0].T.take(unit, axis=1)).sum(axis=0)
            logs = np.log(state.noise.variances)
            score = self._noise_score(z, residuals, effects[1])
            noise_step, self.noise_information, noise_cost = _scoring(
                logs, *score, np.tile(_LOG_NOISE, (3, 1)).T
            )
            cost += noise_cost
        # What the step promises is not counted until it is taken.
        promised = float(step @ precision @ step) / 2
        evidence = float(likelihood - promised - cost + self._constant)
        if not np.isfinite(evidence):
            raise FloatingPointError("the likelihood is not finite")
        self.evidence, self.gain = evidence, max(abs(evidence - self.evidence), promised)
        self.rounds += 1

        # `mixed` and `information` describe the state at the start of this round.
        self.expanded_at = state
        moves = effects[0] - state.offsets
        if self.averaging:
            damped = step * self._mean_damper.share(step @ np.linalg.cholesky(precision))
            step, moves = damped, moves + effects[2] @ (step - damped)
        moved = self._descend(step, moves, np.linalg.inv(covariance[0]))
        self.averaging |= self.sparse
        share = self._variance_damper.share(np.append(spread_step, noise_step))
        variances = np.maximum(state.noise.variances * np.exp(share * noise_step), LEAST_NOISE)
        noise = replace(state.noise, variances=variances)
        spreads = np.minimum(state.spreads + share * spread_step, self._widest)
        self.state = replace(moved, spreads=spreads, noise=noise)

    @property
    def sparse(self) -> bool:
        """Whether units have hardly more readings than coefficients. The plain linearisation can
        then run away, by moving the start so far off that all sizes look alike."""
        most = len(self.state.offsets) * (len(self.model.varying) + 1)
        return SIZE in self.model.varying and len(self.wear) <= most

    @property
    def biased(self) -> bool:
        """Whether the linearisation's bias, which is about the variance left in a unit's log
        coefficients, matters beside the standard error of the population's size."""
        variances = self.uncertainty.diagonal(axis1=1, axis2=2).mean(axis=0)
        bias = variances[np.array(self.model.varying) != START].sum()
        return bool(bias > 0.2 * np.sqrt(np.linalg.inv(self.precision)[SIZE, SIZE]))

    def plain_sums(self) -> MixedModel:
        """The mixed model at each unit's own coefficients, without averaging."""
        state, prior = self.state, (self.prior[0] - self.state.fixed, self.prior[1])
        return MixedModel.of(*self.linearised(state), state.noise, self.exposure.firsts, prior)

    def sums(
        self,
        linearised: Callable[[FitState], tuple[FloatArray, FloatArray, FloatArray]],
        prior: tuple[FloatArray, FloatArray],
    ) -> MixedModel:
        """The mixed model. With `averaging`, it is the mean over each unit's sigma points."""
        state, size = self.state, len(self.model.varying)
        sums = partial(MixedModel.of, noise=state.noise, firsts=self.exposure.firsts, prior=prior)
        if not self.averaging:
            return sums(*linearised(state))
        roots = np.sqrt(size) * np.linalg.cholesky(self.uncertainty).transpose(2, 0, 1)
        points = [replace(state, offsets=state.offsets + move) for move in (*roots, *-roots)]
        parts = [sums(*linearised(point)) for point in points]
        by_unit = np.mean([part.by_unit for part in parts], axis=0)
        # The points' own spread adds to the sum of squares, and the likelihood counts it already.
        twice = float(np.einsum("jki,ijk->", by_unit[:, :size], self.uncertainty))
        total = np.mean([part.total for part in parts], axis=0)
        return MixedModel(by_unit, total, parts[0].constant + twice / 2)

    def _noise_score(
        self, z: FloatArray, residuals: FloatArray, spreads: FloatArray
    ) -> tuple[FloatArray, FloatArray]:
        """The gradient by the noise's log variances, and their average information."""
        noise, unit, firsts = self.state.noise, self.exposure.unit, self.exposure.firsts
        roots = np.linalg.cholesky(spreads).transpose(1, 2, 0)
        uncertain = (z[:, None] * roots.take(unit, axis=2)).sum(axis=0)
        shares = noise.split(residuals)
        weighed = noise.weigh(shares)
        absorbed = np.add.reduceat(weighed[:, None] * uncertain, firsts, axis=2).reshape(3, -1)
        information = (shares @ weighed.T - absorbed @ absorbed.T) / 2
        return noise.gradient(np.vstack([uncertain, residuals])), information

    def _descend(self, step: FloatArray, moves: FloatArray, inverse: FloatArray) -> FitState:
        """The Gauss-Newton step, halved until it lowers the penalised sum of squares."""
        state, before = self.state, self._misfit(self.state, inverse)
        share = _LONGEST_STEP / max(np.abs(step).max(), _LONGEST_STEP)
        moves = (
            moves * _LONGEST_STEP / np.maximum(np.abs(moves).max(axis=1), _LONGEST_STEP)[:, None]
        )
        for _ in range(8):
            fixed, offsets = state.fixed + share * step, state.offsets + share * moves
            trial = FitState(fixed, offsets, state.spreads, state.noise)
            if self.averaging or self._misfit(trial, inverse) <= before + 0.01:
                return trial
            share /= 2
        return state

    def _misfit(self, state: FitState, inverse: FloatArray) -> float:
        _, own, change = self.paths(state)
        residuals, strain = self.wear - own[START] - change, (state.fixed - self.prior[0])
        penalty = ((state.offsets @ inverse) * state.offsets).sum()
        penalty += np.square(strain / self.prior[1]).sum()
        return float(residuals @ state.noise.weigh(residuals) + penalty)


def _fixed_prior(model: PathModel, stresses: int) -> tuple[FloatArray, FloatArray]:
    """A law's parameter lies within its range with a probability of about 0.9."""
    ends = np.log([(each.low, each.high) for each in model.family.ranges]).reshape(-1, 2)
    means = [0.0, 0.0, *ends.mean(axis=1), *[0.0] * stresses]
    spreads = [1e-6 if model.scale.pinned else 1.0, 2.0, *np.ptp(ends, axis=1) / 3.3]
    return np.array(means), np.array(spreads + [_EFFECT_SPREAD] * stresses)


def _scoring(
    at: FloatArray, gradient: FloatArray, information: FloatArray, prior: FloatArray
) -> tuple[FloatArray, FloatArray, float]:
    """A step towards the posterior mode of some variance parameters, the posterior's precision,
    and what integrating them out takes from the log evidence."""
    strain = (at - prior[0]) / prior[1]
    # As a variance nears zero, the curvature in its logarithm comes from the gradient alone.
    precision = information + np.diag(prior[1] ** -2 + np.maximum(-gradient, 0))
    step = np.linalg.solve(precision, gradient - strain / prior[1])
    cost = (strain @ strain + np.linalg.slogdet(precision)[1]) / 2 + np.log(prior[1]).sum()
    return np.clip(step, -_LONGEST_STEP, _LONGEST_STEP), precision, float(cost)
