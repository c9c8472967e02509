"""Finding wild targets, such as a slipped decimal point, and training without them."""

import numpy as np

from wearcast.core.arrays import FloatArray, IntArray
from wearcast.rvm.kernels import Kernel, distances, standardiser
from wearcast.rvm.model import Model
from wearcast.rvm.readings import Readings
from wearcast.rvm.selection import runs

_FEWEST_ROWS = 6
_SUSPECT, _WILD = 4.0, 6.0  # standard deviations
_NEIGHBOURS = 4
_MOST_SUSPECTS = 100
_PASSES = 3  # a huge error can hide a lesser one


def fit_resisting(
    readings: Readings, kernel: Kernel, intercept: bool
) -> tuple[Model, Readings, IntArray]:
    """The model, the readings it was trained on, and the places of those it set aside.

    A target is wild if it lies well outside its nearest neighbours' range (so steps and peaks
    are safe), and a model trained without it misses it by far more than its own doubt, and
    by twice as much as any other (so a long tail is safe too).
    """
    model, wild = readings.fit(kernel, intercept), readings.place[:0]
    for _ in range(_PASSES):
        suspects = _suspects(model, readings)
        if not len(suspects):
            break
        others = _without(readings, suspects)
        rival = others.fit(kernel, intercept)
        guilty = suspects[_far_off(rival, readings.only(suspects), others)]
        if not len(guilty):
            break
        wild, readings = np.append(wild, readings.place[guilty]), _without(readings, guilty)
        model = rival if len(guilty) == len(suspects) else readings.fit(kernel, intercept)
    return model, readings, wild


def _without(readings: Readings, which: IntArray) -> Readings:
    return readings.only(np.delete(np.arange(len(readings.target)), which))


def _suspects(model: Model, readings: Readings) -> IntArray:
    target, count = readings.target, len(readings.target)
    if count < _FEWEST_ROWS:
        return readings.place[:0]
    misses = np.concatenate(
        [_left_out_misses(model, readings, run) for run in runs(count, len(model.vectors))]
    )
    sizes = np.abs(misses) * np.sqrt(readings.weight)
    order = sizes.argsort()
    typical = sizes[order[count // 2]] / 0.6745
    worst = order[-min(1 + count // 20, _MOST_SUSPECTS) :]
    # With few rows a wild target inflates every miss, so less is enough to raise suspicion.
    worst = worst[sizes[worst] > min(_SUSPECT + count / 50, _WILD) * typical]
    if not len(worst):
        return worst
    precision, quartiles = standardiser(readings.rows)[1], target[[count // 4, -count // 4]]
    beyond = np.array([_beyond_neighbours(readings, row, precision) for row in worst])
    missed = np.abs(misses[worst])
    matters = np.minimum(beyond, missed) > np.ptp(quartiles) / 3
    return worst[matters & (beyond > missed / 3)]


def _left_out_misses(model: Model, readings: Readings, run: slice) -> FloatArray:
    """Each row's residual had it been left out, with the same vectors and priors."""
    posterior, basis = model.posterior, model.basis(readings.rows[run])
    leverage = readings.weight[run] * posterior.variance(basis) / posterior.noise_variance
    return (readings.target[run] - posterior.predict(basis)) / np.maximum(1 - leverage, 1e-12)


def _beyond_neighbours(readings: Readings, row: int, precision: FloatArray) -> float:
    distance = distances(readings.rows[[row]], readings.rows, precision)[0]
    distance[row] = np.inf
    near = readings.target[distance.argpartition(_NEIGHBOURS)[:_NEIGHBOURS]]
    return float(max(readings.target[row] - near.max(), near.min() - readings.target[row]))


def _far_off(model: Model, suspects: Readings, others: Readings) -> IntArray:
    noise, dof = model.posterior.noise_variance, model.posterior.dof
    spread = np.sqrt(model.variance(suspects.rows) + noise / suspects.weight)
    misses, usual = (np.abs(each.target - model.predict(each.rows)) for each in (suspects, others))
    alone = misses * np.sqrt(suspects.weight) > 2 * np.max(usual * np.sqrt(others.weight))
    return np.flatnonzero(alone & (misses > _WILD * (1 + _WILD / dof) * spread))
