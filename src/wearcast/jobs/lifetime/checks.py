"""Tests of whether the fitted model holds for the readings, and the warnings where it does not."""

from collections.abc import Iterator

import numpy as np
import pandas as pd
from scipy.special import chdtrc, ndtr

from wearcast.core.arrays import FloatArray, IntArray
from wearcast.core.notes import Note
from wearcast.jobs.lifetime.model.choosing import refit_with_walk, refit_without_bias
from wearcast.jobs.lifetime.model.fitting import FitState, PathFit
from wearcast.jobs.lifetime.model.mixed import Design, NormalPrior
from wearcast.tables.questions import listed

_SIGNIFICANCE = 0.01
_TERM_SD = 3.0  # The prior standard deviation of a term that is being tested.
_NOTICEABLE = 0.03  # The model may miss by this share of the wear, however many readings show it.
_RARE = 0.002  # The chance that any unit of one lognormal population is called weak.
_IQR_IN_SDS = 1.349  # The interquartile range of a standard normal.


def direction_warnings(parameters: pd.DataFrame) -> Iterator[Note]:
    if not parameters["estimate"].get("activation_energy", np.inf) > 0:
        message = (
            "The units wore no faster when hotter, against what Arrhenius says. Check that each "
            "unit has its right temperature, and that the levels differed in nothing else."
        )
        yield Note("direction", message)


def model_warnings(fit: PathFit, unit_levels: IntArray) -> Iterator[Note]:
    """Add terms that the model says are zero, and test whether they are."""
    with np.errstate(all="ignore"):
        # Without process noise, a path that takes a random walk would fail every test.
        fit = refit_without_bias(refit_with_walk(fit, True))
    age, _, change = fit.paths()
    at_level = unit_levels[fit.exposure.unit] == np.arange(unit_levels.max() + 1)[:, None]
    levels, no_terms = len(at_level), np.empty((0, len(age)))

    # Each level gets its own speed, size and curvature, beside a size and a curvature for all.
    log_age = np.log(np.where(age > 0, age, 1))
    curvature = log_age - np.average(log_age, weights=change**2)
    shapes = np.vstack([np.ones_like(age), curvature, at_level, at_level * curvature])
    if levels > 1 and _terms_matter(fit, at_level, shapes, 2 * levels):
        message = (
            "The stress levels do not share one shape of path. Stress may change how the units "
            "wear and not only how fast, so the life at the conditions of use is in doubt."
        )
        yield Note("shape", message)

    if levels > len(fit.effects) + 1 and _terms_matter(fit, at_level, no_terms, levels):
        message = (
            "The stress levels do not lie on one line of life against stress. Another kind of "
            "wear may set in at the highest, so the life at the conditions of use may be too "
            "long. Try without the highest level, or with another relation."
        )
        yield Note("line", message)

    knots = np.unique(np.quantile(age, np.linspace(0, 1, 7)))
    linear_spline = np.array([np.interp(age, knots, peak) for peak in np.eye(len(knots))])
    if _terms_matter(fit, no_terms, linear_spline, len(knots)):
        message = (
            f"The {fit.model.family.name.replace('_', ' ')} law does not follow the readings at "
            "all ages, as the residuals show. Lives beyond the tested ages are in doubt."
        )
        yield Note("law", message)


def _terms_matter(fit: PathFit, speeds: FloatArray, sizes: FloatArray, tested: int) -> bool:
    """Whether the last `tested` of some added terms are significant by Wald's test, and the terms
    change the paths noticeably.

    Each row of `speeds` adds a term that speeds up the clock by so much at each reading, and each
    row of `sizes` one that scales the wear.
    """

    def linearised(state: FitState) -> Design:
        (z, x, y), paths = fit.linearised(state), fit.paths(state)
        by_log_age = paths.age * fit.model.slopes(*paths, fit.typical)[2]
        return z, np.vstack([x, speeds * by_log_age, sizes * paths.change]), y

    added, (mean, sd) = len(speeds) + len(sizes), fit.step_prior
    prior = NormalPrior(np.append(mean, np.zeros(added)), np.append(sd, np.full(added, _TERM_SD)))
    design = linearised(fit.state)
    mixed = fit.mixed_model(design, prior, linearised)
    _, (step,), (precision,) = mixed.solve(fit.state.covariance[None])
    terms, covariance = step[-tested:], np.linalg.inv(precision)[-tested:, -tested:]
    # A term counts as a degree of freedom only as far as the readings, and not its prior, fix it.
    dof = max(tested - np.trace(covariance) / _TERM_SD**2, 1)
    p_value = chdtrc(dof, terms @ np.linalg.solve(covariance, terms))
    return bool(p_value < _SIGNIFICANCE and np.ptp(step @ design[1]) > _NOTICEABLE)


def failure_warnings(units: pd.DataFrame) -> Iterator[Note]:
    """Compare the failures seen with their Poisson binomial distribution under the model."""
    chances = units["failure_probability"].to_numpy()
    seen, expected, sd = int(units["failed"].sum()), chances.sum(), np.sqrt(chances @ (1 - chances))
    if abs(seen - expected) > 3 * sd + 1 + 0.1 * expected:
        message = (
            f"{seen:,} of the units were read past the limit, where the model expects "
            f"{expected:,.1f}. Compare the observed and fitted lives before relying on it."
        )
        yield Note("failures", message)


def weak_unit_warnings(units: pd.DataFrame) -> Iterator[Note]:
    """Name the units whose lives are too short for a lognormal fitted to the quartiles."""
    with np.errstate(divide="ignore", invalid="ignore"):
        logs = np.log(units["fitted_life_in_use"].to_numpy())
        low, median, high = np.quantile(logs, [0.25, 0.5, 0.75], method="nearest")
        sd = max((high - low) / _IQR_IN_SDS, 0.05) * (1 + 8 / len(logs))  # Wider for few units.
        weak = units["asset"][ndtr((logs - median) / sd) * len(logs) < _RARE]
    if len(weak):
        message = (
            f"The life of {listed(weak, most=4)} is far shorter than the others'. If such units "
            "form a weak batch of their own, early failures are more common than the model says."
        )
        yield Note("weak_units", message)
