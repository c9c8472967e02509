"""Finding outlying targets, such as a slipped decimal point, and training without them."""

import numpy as np

from wearcast.core.arrays import FloatArray, IntArray
from wearcast.core.numerics.compiled import compiled
from wearcast.rvm.kernels import Kernel, distances, standardiser
from wearcast.rvm.model import Model
from wearcast.rvm.training.candidates import runs
from wearcast.rvm.training_rows import TrainingRows

_FEWEST_ROWS = 6
_SUSPECT, _CERTAIN = 4.0, 6.0  # standard deviations
_APART = 1.6  # times the largest other residual; confirmation asks for 2 after a second fit
_NEIGHBOURS = 4
_MOST_SUSPECTS = 100
_PASSES = 3  # a huge error can hide a lesser one


def fit_without_outliers(
    readings: TrainingRows, kernel: Kernel, intercept: bool
) -> tuple[Model, TrainingRows, IntArray]:
    """The model, the readings it was trained on, and the places of those it set aside.

    A target is an outlier if it lies well outside its nearest neighbours' range (so steps and peaks
    are safe), and a model trained without it misses it by far more than its standard error, and
    by twice as much as any other (so a long tail is safe too).
    """
    model, outliers = readings.fit(kernel, intercept), readings.place[:0]
    for _ in range(_PASSES):
        suspects = _suspects(model, readings)
        if not len(suspects):
            break
        others = _without(readings, suspects)
        rival = others.fit(kernel, intercept)
        confirmed = suspects[_far_off(rival, readings.only(suspects), others)]
        if not len(confirmed):
            break
        outliers, readings = (
            np.append(outliers, readings.place[confirmed]),
            _without(readings, confirmed),
        )
        model = rival if len(confirmed) == len(suspects) else readings.fit(kernel, intercept)
    return model, readings, outliers


def _without(readings: TrainingRows, which: IntArray) -> TrainingRows:
    return readings.only(np.delete(np.arange(len(readings.target)), which))


def _suspects(model: Model, readings: TrainingRows) -> IntArray:
    target, count = readings.target, len(readings.target)
    if count < _FEWEST_ROWS:
        return readings.place[:0]
    posterior, misses, residuals = model.posterior, np.empty(count), np.empty(count)
    fitted = posterior.centre, posterior.mean, posterior.root, posterior.level_variance
    for run in runs(count, len(model.vectors)):
        basis = np.ascontiguousarray(model.kernel(model.vectors, readings.rows[run]))
        precision = readings.weight[run] / posterior.noise_variance
        _left_out_misses(
            basis, target[run] - posterior.level, precision, *fitted, residuals[run], misses[run]
        )
    sizes = np.abs(misses) * np.sqrt(readings.weight)
    ordered = np.sort(sizes)
    # With few rows an outlier inflates every miss, so less is enough to raise suspicion.
    threshold = min(_SUSPECT + count / 50, _CERTAIN) * float(ordered[count // 2]) / 0.6745
    if not ordered[-1] > threshold:
        return readings.place[:0]
    worst = sizes.argsort()[-min(1 + count // 20, _MOST_SUSPECTS) :]
    worst = worst[sizes[worst] > threshold]
    precision, quartiles = standardiser(readings.rows)[1], target[[count // 4, -count // 4]]
    beyond = np.array([_beyond_neighbours(readings, row, precision) for row in worst])
    missed = np.abs(misses[worst])
    matters = np.minimum(beyond, missed) > np.ptp(quartiles) / 3
    worst = worst[matters & (beyond > missed / 3)]
    # The end of a long tail would not be confirmed, and is not worth a second fit.
    others = np.delete(np.abs(residuals) * np.sqrt(readings.weight), worst)
    return worst if sizes[worst].max(initial=0) > _APART * others.max() else worst[:0]


@compiled
def _left_out_misses(
    basis: FloatArray,
    target: FloatArray,
    precision: FloatArray,
    centre: FloatArray,
    mean: FloatArray,
    root: FloatArray,
    level_variance: float,
    residuals: FloatArray,
    misses: FloatArray,
) -> None:
    """Each row's residual, and its miss had it been left out, with the same vectors and priors.

    `basis` is vectors x rows, and is overwritten.
    """
    variance = np.zeros(len(target))
    for j in range(len(target)):
        residuals[j] = target[j]
    for i in range(len(basis)):
        for j in range(len(target)):
            basis[i, j] -= centre[i]
            residuals[j] -= mean[i] * basis[i, j]
    loadings = root @ basis if len(basis) else basis
    for i in range(len(basis)):
        for j in range(len(target)):
            variance[j] += loadings[i, j] ** 2
    for j in range(len(target)):
        misses[j] = residuals[j] / max(1 - precision[j] * (level_variance + variance[j]), 1e-12)


def _beyond_neighbours(readings: TrainingRows, row: int, precision: FloatArray) -> float:
    """How far a target lies outside its neighbours' range. If that is less than the range itself,
    it only continues their slope, as the last row of a run-away does, and counts as 0."""
    distance = distances(readings.rows[[row]], readings.rows, precision)[0]
    distance[row] = np.inf
    near = readings.target[distance.argpartition(_NEIGHBOURS)[:_NEIGHBOURS]]
    beyond = float(max(readings.target[row] - near.max(), near.min() - readings.target[row]))
    return beyond if beyond > np.ptp(near) else 0.0


def _far_off(model: Model, suspects: TrainingRows, others: TrainingRows) -> IntArray:
    misses, usual = (np.abs(each.target - model.predict(each.rows)) for each in (suspects, others))
    far = misses * np.sqrt(suspects.weight) > 2 * np.max(usual * np.sqrt(others.weight))
    if far.any():
        noise, dof = model.posterior.noise_variance, model.posterior.dof
        spread = np.sqrt(model.augmented_variance(suspects.rows) + noise / suspects.weight)
        far &= misses > _CERTAIN * (1 + _CERTAIN / dof) * spread
    return np.flatnonzero(far)
