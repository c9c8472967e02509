"""Each tested unit's own life, observed and fitted."""

import numpy as np
import pandas as pd

from wearcast.core.arrays import FloatArray
from wearcast.jobs.lifetime.model.distribution import LifeDraws
from wearcast.jobs.lifetime.model.paths import START
from wearcast.jobs.lifetime.model.posterior import log_age_at_shape
from wearcast.jobs.lifetime.readings import DegradationTest

_GRID_POINTS = 60  # The share failed is worked out at so many ages, and interpolated between them.


def unit_table(test: DegradationTest, draws: LifeDraws, use: FloatArray) -> pd.DataFrame:
    """`fitted_life` is at the unit's own stress. `failure_probability` is the population's share
    failed by the age at which this unit's test ended."""
    fits, exposure = draws.fits, test.exposure
    fit, lasts = fits.fits[0], np.append(exposure.firsts[1:], len(test.age)) - 1
    # `model_age` and `life` are on the model's clock, on which all stresses are alike.
    (model_age, _, change), coefficients = fit.paths(), fit.coefficients(fit.state)
    if exposure.destructive:  # All of a specimen's scatter counts as its own.
        coefficients[START] = fit.wear - change
    with np.errstate(all="ignore"):
        distance = np.maximum(fit.model.scale.wear(test.limit) - coefficients[START], 1e-12)
        failing = distance / fit.model.sizes(coefficients, fit.typical)
        life = np.exp(log_age_at_shape(fit.model, coefficients, failing))
        # A unit that outlives its test goes on at its latest stress.
        speed = np.exp(fits.log_speeds(exposure.stress[lasts]))
        fitted_life = np.where(
            life <= model_age[lasts],
            _first_crossings(test, test.age, model_age - life[test.unit], -life),
            test.age[lasts] + (life - model_age[lasts]) / speed,
        )
        log_ends = np.log(model_age[lasts])
    grid = np.quantile(log_ends, np.linspace(0, 1, _GRID_POINTS), method="nearest")
    grid = np.unique(grid.clip(-1e3))
    shares_failed = draws.quantile(draws.shares_by_age(grid[:, None]))

    sign, speed_in_use = 1 if test.rising else -1, np.exp(fits.log_speeds(use))
    excess = sign * (test.value - test.limit)
    # A specimen that is read once shows only that it had failed by then.
    when_new = np.nan
    if test.initial is not None and not exposure.destructive:
        when_new = sign * (test.initial - test.limit)
    columns = {
        "asset": test.names,
        **{each.column: test.unit_conditions[:, at] for at, each in enumerate(test.stresses)},
        "tested_for": test.age[lasts],
        "last_reading": test.value[lasts],
        "failed": np.maximum.reduceat(excess, exposure.firsts) >= 0,
        "observed_life": _first_crossings(test, test.age, excess, when_new),
        "fitted_life": np.where(test.age[lasts] > 0, fitted_life, np.nan),
        "observed_life_in_use": _first_crossings(test, model_age, excess, when_new) / speed_in_use,
        "fitted_life_in_use": life / speed_in_use,
        "failure_probability": np.interp(log_ends, grid, shares_failed),
    }
    return pd.DataFrame(columns)


def _first_crossings(
    test: DegradationTest, ages: FloatArray, excess: FloatArray, when_new: FloatArray | float
) -> FloatArray:
    """The age at which each unit's `excess` first reaches zero, on a straight line between two
    readings, or NaN if it never does. `when_new` is the excess at age zero."""
    reached = np.flatnonzero(excess >= 0)
    units, places = np.unique(test.unit[reached], return_index=True)
    at = reached[places]
    is_first = test.exposure.is_first[at]
    before = np.where(is_first, np.broadcast_to(when_new, len(test.names))[units], excess[at - 1])
    earlier = np.where(is_first, 0, ages[at - 1])
    crossings = np.full(len(test.names), np.nan)
    crossings[units] = earlier + (ages[at] - earlier) * before / (before - excess[at])
    return crossings
