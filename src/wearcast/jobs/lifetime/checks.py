"""The levels of stress in a test, and whether the fitted model holds at all of them."""

import numpy as np
from scipy.special import chdtrc

from wearcast.core.arrays import FloatArray, IntArray
from wearcast.core.notes import Note
from wearcast.jobs.lifetime.model.choosing import unbiased, with_walk
from wearcast.jobs.lifetime.model.fitting import FitState, PathFit
from wearcast.jobs.lifetime.model.mixed import covariances_of

_MOST_LEVELS, _BINS = 16, 4
_FALSE_ALARMS = 0.01
_FREE = 3.0  # The prior standard deviation of a term that is being tested.
_NOTICEABLE = 0.03  # The model may miss by this share of the wear, however many readings show it.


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
    with np.errstate(all="ignore"):
        fit = unbiased(with_walk(fit, True))  # Else a path that wanders would fail every test.
    age, _, change = fit.paths(fit.state)
    at_level = levels[fit.exposure.unit] == np.arange(levels.max() + 1)[:, None]
    log_age = np.log(np.where(age > 0, age, 1))
    bend = log_age - np.average(log_age, weights=change**2)
    knots = np.unique(np.quantile(age, np.linspace(0, 1, 7)))
    tents = np.array([np.interp(age, knots, peak) for peak in np.eye(len(knots))])
    common, none = np.array([np.ones_like(age), bend]), np.empty((0, len(age)))

    notes = []
    by_level = np.vstack([at_level, at_level * bend])
    if len(at_level) > 1 and _departs(fit, at_level, np.vstack([common, by_level]), len(by_level)):
        message = (
            "The stress levels do not share one shape of path. Stress may change how the units "
            "wear and not only how fast, so the life at the conditions of use is in doubt."
        )
        notes.append(Note("shape", message))
    if len(at_level) > len(fit.effects) + 1 and _departs(fit, at_level, none, len(at_level)):
        message = (
            "The stress levels do not lie on one line of life against stress. Another kind of "
            "wear may set in at the highest, so the life at the conditions of use may be too "
            "long. Try without the highest level, or with another relation."
        )
        notes.append(Note("line", message))
    if _departs(fit, none, tents, len(tents)):
        message = (
            f"The {fit.model.family.name.replace('_', ' ')} law does not follow the readings at "
            "all ages, as the residuals show. Lives beyond the tested ages are in doubt."
        )
        notes.append(Note("law", message))
    return notes


def _departs(fit: PathFit, faster: FloatArray, larger: FloatArray, tested: int) -> bool:
    """Whether the last `tested` of some added terms differ from zero, both surely and noticeably.

    Each row of `faster` adds a term that speeds up the clock by so much at each reading, and each
    row of `larger` one that scales the wear.
    """

    def terms(state: FitState) -> tuple[FloatArray, FloatArray, FloatArray]:
        (z, x, y), (age, own, change) = fit.linearised(state), fit.paths(state)
        by_log_age = age * fit.model.slopes(age, own, fit.typical, change)[2]
        return z, np.vstack([x, faster * by_log_age, larger * change]), y

    added, state = len(faster) + len(larger), fit.state
    means = np.append(fit.prior[0] - state.fixed, np.zeros(added))
    mixed = fit.sums(terms, (means, np.append(fit.prior[1], np.full(added, _FREE))))
    _, (mean,), (precision,) = mixed.solve(
        covariances_of(state.spreads[None], len(fit.model.varying))
    )
    found, spread = mean[-tested:], np.linalg.inv(precision)[-tested:, -tested:]
    freedom = max(tested - np.trace(spread) / _FREE**2, 1)
    chance = chdtrc(freedom, found @ np.linalg.solve(spread, found))
    return bool(chance < _FALSE_ALARMS and np.ptp(mean @ terms(state)[1]) > _NOTICEABLE)
