"""Each tested unit's own life, observed and fitted, and how those agree with the population's."""

import numpy as np
import pandas as pd
from scipy.special import ndtr

from wearcast.core.arrays import BoolArray, FloatArray
from wearcast.core.notes import Note
from wearcast.jobs.lifetime.distribution import LifeDraws
from wearcast.jobs.lifetime.model.paths import START
from wearcast.jobs.lifetime.model.posterior import crossing
from wearcast.jobs.lifetime.readings import DegradationTest
from wearcast.tables.questions import listed

_SURPRISING = 3.0  # In standard deviations of a count.
_RARE = 0.002  # The chance that any unit of one lognormal population is called weak.
_POINTS = 60


def unit_table(test: DegradationTest, draws: LifeDraws, use: FloatArray) -> pd.DataFrame:
    """`fitted_life` is at the unit's own stress. `failure_probability` is the population's share
    failed by the age at which this unit's test ended."""
    fit, exposure = draws.fits.fits[0], test.exposure
    lasts, own = np.append(exposure.firsts[1:], len(test.age)) - 1, fit.coefficients(fit.state)
    (age, _, change), in_use = fit.paths(fit.state), np.exp(draws.fits.log_speeds(use, fit.effects))
    if exposure.destructive:  # All of a specimen's scatter counts as its own.
        own[START] = fit.wear - change
    failed, observed = _first_crossings(test, test.age)
    with np.errstate(all="ignore"):
        distance = np.maximum(fit.model.scale.wear(test.limit) - own[START], 1e-12)
        life = np.exp(crossing(fit.model, own, distance / fit.model.sizes(own, fit.typical)))
        ends = np.log(age[lasts])
        # A unit goes on past its test at its latest stress.
        speed = np.exp(draws.fits.log_speeds(exposure.stress[lasts], fit.effects))
        within = life <= age[lasts]
        fitted = test.age[lasts] + (life - age[lasts]) / speed
        fitted[within] = _crossings(test, test.age, age - life[test.unit], -life)[1][within]
    grid = np.unique(np.quantile(ends, np.linspace(0, 1, _POINTS), method="nearest").clip(-1e3))
    shares = draws.quantile(draws.shares_by_age(grid[:, None]))
    columns = {
        "asset": test.names,
        **{each.column: test.unit_conditions[:, at] for at, each in enumerate(test.stresses)},
        "tested_for": test.age[lasts],
        "last_reading": test.value[lasts],
        "failed": failed,
        "observed_life": observed,
        "fitted_life": np.where(test.age[lasts] > 0, fitted, np.nan),
        "observed_life_in_use": _first_crossings(test, age)[1] / in_use,
        "fitted_life_in_use": life / in_use,
        "failure_probability": np.interp(ends, grid, shares),
    }
    return pd.DataFrame(columns)


def _first_crossings(test: DegradationTest, ages: FloatArray) -> tuple[BoolArray, FloatArray]:
    """Whether each unit was read past its limit, and the age at which it crossed. A specimen that
    is read once shows only that it had failed by then."""
    sign = 1 if test.rising else -1
    new = np.nan if test.initial is None else sign * (test.initial - test.limit)
    return _crossings(
        test, ages, sign * (test.value - test.limit), np.nan if test.exposure.destructive else new
    )


def _crossings(
    test: DegradationTest, ages: FloatArray, past: FloatArray, when_new: FloatArray | float
) -> tuple[BoolArray, FloatArray]:
    """Where `past` first reaches zero in each unit, on a straight line between two readings."""
    over = np.flatnonzero(past >= 0)
    units, places = np.unique(test.unit[over], return_index=True)
    after = over[places]
    first = test.exposure.is_first[after]
    before = np.where(first, np.broadcast_to(when_new, len(test.names))[units], past[after - 1])
    earlier = np.where(first, 0, ages[after - 1])
    crossed, found = np.zeros(len(test.names), bool), np.full(len(test.names), np.nan)
    crossed[units] = True
    found[units] = earlier + (ages[after] - earlier) * before / (before - past[after])
    return crossed, found


def life_warnings(test: DegradationTest, units: pd.DataFrame) -> list[Note]:
    """Compare the failures that were seen, and the units' own lives, with the population's."""
    notes, chances = [], units["failure_probability"].to_numpy()
    seen, expected = int(units["failed"].sum()), chances.sum()
    if abs(seen - expected) > _SURPRISING * np.sqrt(chances @ (1 - chances)) + 1 + 0.1 * expected:
        message = (
            f"{seen:,} of the units were read past the limit, where the model expects "
            f"{expected:,.1f}. Compare the observed and fitted lives before relying on it."
        )
        notes.append(Note("failures", message))
    if not test.exposure.destructive:
        notes += _weak_units(units)
    return notes


def _weak_units(units: pd.DataFrame) -> list[Note]:
    """Units whose lives are too short to belong with the rest, judged by the quartiles."""
    with np.errstate(divide="ignore", invalid="ignore"):
        logs = np.log(units["fitted_life_in_use"].to_numpy())
        low, middle, high = np.quantile(logs, [0.25, 0.5, 0.75], method="nearest")
        spread = max((high - low) / 1.349, 0.05) * (1 + 8 / len(logs))
        weak = units["asset"][ndtr((logs - middle) / spread) * len(logs) < _RARE]
    message = (
        f"The life of {listed(weak, most=4)} is far shorter than the others'. If such units form a "
        "weak batch of their own, early failures are more common than the model says."
    )
    return [Note("weak_units", message)] if len(weak) else []
