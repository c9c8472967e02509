"""The levels of stress in a test, and whether the fitted model holds at all of them."""

import numpy as np
from scipy.special import chdtrc

from wearcast.core.arrays import FloatArray, IntArray
from wearcast.core.notes import Note
from wearcast.jobs.lifetime.model.fitting import PathFit
from wearcast.jobs.lifetime.model.mixed import MixedModel, covariances_of
from wearcast.jobs.lifetime.model.paths import SIZE

_MOST_LEVELS, _BINS = 16, 4
_FALSE_ALARMS = 0.01
_FREE = 3.0  # The prior standard deviation of a term that is being tested, in units of wear.
_NOTICEABLE = 0.02  # A law may miss by this share of the wear, however many readings show it.


def stress_levels(conditions: FloatArray, speeds: FloatArray) -> IntArray:
    """Each unit's level, from the mildest, or -1 for a unit that was never under stress.

    Values within a twentieth of a stress's range of each other are one level, as a chamber's
    measured temperatures are. Stresses that form no levels are put in bins by their `speeds`.
    """
    levels, aged = np.full(len(speeds), -1), np.isfinite(speeds)
    keys, distinct = np.zeros(aged.sum(), int), True
    for values in conditions[aged].T:
        found, places = np.unique(values, return_inverse=True)
        breaks = np.diff(found, prepend=found[0]) > np.ptp(found) / 20
        distinct &= np.diff(found)[~breaks[1:]].sum() <= np.ptp(found) / 2
        keys = keys * 21 + breaks.cumsum()[places]
    if not distinct or len(np.unique(keys)) > _MOST_LEVELS:
        keys = speeds[aged].argsort().argsort() * _BINS // aged.sum()
    keys = np.unique(keys, return_inverse=True)[1]
    levels[aged] = (np.bincount(keys, speeds[aged]) / np.bincount(keys)).argsort().argsort()[keys]
    return levels


def model_warnings(fit: PathFit, levels: IntArray) -> list[Note]:
    """Add terms that the model says are zero, and test whether they are."""
    z, x, y = fit.linearised()
    age, own, change = fit.paths(fit.state)
    at_level = levels[fit.exposure.unit] == np.arange(levels.max() + 1)[:, None]
    faster = at_level * age * fit.model.slopes(age, own, fit.typical, change)[2]
    log_age = np.log(np.where(age > 0, age, 1))
    bent = change * (log_age - np.average(log_age, weights=change**2))

    def departs(tested: FloatArray, *allowed: FloatArray, least: float = 0.0) -> bool:
        rows = np.vstack([x, *allowed, tested])
        spare = len(rows) - len(x)
        means = np.append(fit.prior[0] - fit.state.fixed, np.zeros(spare))
        prior = means, np.append(fit.prior[1], np.full(spare, _FREE))
        mixed = MixedModel.of(z, rows, y, fit.state.noise, fit.exposure.firsts, prior)
        _, (mean,), (precision,) = mixed.solve(covariances_of(fit.state.spreads[None], len(z)))
        mean, spread = (
            mean[-len(tested) :],
            np.linalg.inv(precision)[-len(tested) :, -len(tested) :],
        )
        freedom = len(tested) - np.trace(spread) / _FREE**2
        chance = chdtrc(max(freedom, 1), mean @ np.linalg.solve(spread, mean))
        return bool(chance < _FALSE_ALARMS and np.ptp(mean) >= least)

    notes = []
    if len(at_level) > 1 and departs(
        np.vstack([at_level * x[SIZE], at_level * bent]), faster, bent, x[SIZE]
    ):
        message = (
            "The stress levels do not share one shape of path. Stress may change how the units "
            "wear and not only how fast, so the life at the conditions of use is in doubt."
        )
        notes.append(Note("shape", message))
    if len(at_level) > len(fit.effects) + 1 and departs(faster):
        message = (
            "The stress levels do not lie on one line of life against stress. Another kind of "
            "wear may set in at the highest, so the life at the conditions of use may be too "
            "long. Try without the highest level, or with another relation."
        )
        notes.append(Note("line", message))
    knots = np.unique(np.quantile(age, np.linspace(0, 1, 7)))
    tents = np.array([np.interp(age, knots, peak) for peak in np.eye(len(knots))])
    if departs(tents, least=_NOTICEABLE):
        message = (
            f"The {fit.model.family.name.replace('_', ' ')} law does not follow the readings at "
            "all ages, as the residuals show. Lives beyond the tested ages are in doubt."
        )
        notes.append(Note("law", message))
    return notes
