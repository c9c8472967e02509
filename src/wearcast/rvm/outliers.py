"""Finding outlying targets, such as a slipped decimal point, and training without them."""

import numpy as np

from wearcast.core.arrays import BoolArray, FloatArray, IntArray
from wearcast.core.numerics.compiled import compiled
from wearcast.rvm.kernels import Kernel, distances, standardiser
from wearcast.rvm.model import Model, TrainingRows
from wearcast.rvm.training.candidates import row_blocks

_FEWEST_ROWS = 6
_SUSPECT, _CERTAIN = 4.0, 6.0  # In standard deviations.
_SUSPECT_RATIO, _CERTAIN_RATIO = 1.6, 2  # In multiples of the largest residual of the other rows.
_NEIGHBOURS = 4
_MOST_SUSPECTS = 100
_PASSES = 3  # A huge error can hide a lesser one.
_MEDIAN_ERROR = 0.6745  # The median size of a standard normal error.
_NONE = np.empty(0, np.int64)


def fit_without_outliers(
    data: TrainingRows, kernel: Kernel, intercept: bool
) -> tuple[Model, TrainingRows, IntArray]:
    """The model, the rows that it was trained on, and the positions of those left out.

    A target is an outlier if it lies well outside its nearest neighbours' range (so steps and peaks
    are safe), and a model trained without it misses it by far more than its standard error, and
    by twice as much as any other (so a long tail is safe too).
    """
    model, outliers = data.fit(kernel, intercept), data.position[:0]
    for _ in range(_PASSES):
        suspects = _suspects(model, data)
        if not len(suspects):
            break
        others = data.without(suspects)
        refit = others.fit(kernel, intercept)
        confirmed = suspects[_are_confirmed(refit, data.only(suspects), others)]
        if not len(confirmed):
            break
        outliers, data = np.union1d(outliers, data.position[confirmed]), data.without(confirmed)
        model = refit if len(confirmed) == len(suspects) else data.fit(kernel, intercept)
    return model, data, outliers


def _suspects(model: Model, data: TrainingRows) -> IntArray:
    """The rows that look so far off as to be worth a second fit without them."""
    count, root_weight = len(data), np.sqrt(data.weight)
    residuals, errors = _absolute_errors(model, data)
    sizes = errors * root_weight
    ordered = np.sort(sizes)
    # With few rows an outlier inflates every error, so less is enough to raise suspicion.
    threshold = min(_SUSPECT + count / 50, _CERTAIN) * float(ordered[count // 2]) / _MEDIAN_ERROR
    if count < _FEWEST_ROWS or not ordered[-1] > threshold:
        return _NONE
    worst = sizes.argsort()[-min(1 + count // 20, _MOST_SUSPECTS) :]
    worst = worst[sizes[worst] > threshold]
    precision = standardiser(data.rows)[1]
    beyond = np.array([_beyond_neighbours(data, row, precision) for row in worst])
    interquartile_range = np.ptp(data.target[[count // 4, -count // 4]])  # The targets are sorted.
    matters = np.minimum(beyond, errors[worst]) > interquartile_range / 3
    worst = worst[matters & (beyond > errors[worst] / 3)]
    # The end of a long tail would not be confirmed.
    largest_other = np.delete(residuals * root_weight, worst).max()
    return worst if sizes[worst].max(initial=0) > _SUSPECT_RATIO * largest_other else _NONE


def _absolute_errors(model: Model, data: TrainingRows) -> tuple[FloatArray, FloatArray]:
    """The size of each row's residual r, and of its leave-one-out error r / (1 - leverage)."""
    posterior = model.posterior
    fitted = posterior.centre, posterior.mean, posterior.root, posterior.level_variance
    residuals, errors = data.target - posterior.level, np.empty(len(data))
    for block in row_blocks(len(data), len(model.vectors)):
        basis = np.ascontiguousarray(model.kernel(model.vectors, data.rows[block]))
        precision = data.weight[block] / posterior.noise_variance
        _leave_one_out(basis, precision, *fitted, residuals[block], errors[block])
    return residuals, errors


@compiled
def _leave_one_out(
    basis: FloatArray,
    precision: FloatArray,
    centre: FloatArray,
    mean: FloatArray,
    root: FloatArray,
    level_variance: float,
    residuals: FloatArray,
    errors: FloatArray,
) -> None:
    """Overwrite the centred targets in `residuals` with absolute residuals, and fill in `errors`.

    The posterior's `predict` and `variance` would do, but would make a small fit a fifth slower.
    """
    for i in range(len(basis)):
        for j in range(len(errors)):
            basis[i, j] -= centre[i]
            residuals[j] -= mean[i] * basis[i, j]
    loadings = root @ basis if len(basis) else basis
    variance = np.zeros(len(errors))
    for i in range(len(basis)):
        for j in range(len(errors)):
            variance[j] += loadings[i, j] ** 2
    for j in range(len(errors)):
        residuals[j] = abs(residuals[j])
        errors[j] = residuals[j] / max(1 - precision[j] * (level_variance + variance[j]), 1e-12)


def _beyond_neighbours(data: TrainingRows, row: int, precision: FloatArray) -> float:
    """How far a target lies outside its neighbours' range. If that is less than the range itself,
    it only continues their slope, as the last row of a run-away does, and counts as 0."""
    distance = distances(data.rows[[row]], data.rows, precision)[0]
    distance[row] = np.inf
    near = data.target[distance.argpartition(_NEIGHBOURS)[:_NEIGHBOURS]]
    beyond = float(max(data.target[row] - near.max(), near.min() - data.target[row]))
    return beyond if beyond > np.ptp(near) else 0.0


def _are_confirmed(model: Model, suspects: TrainingRows, others: TrainingRows) -> BoolArray:
    """Which suspects are far off, according to a model of the other rows."""
    errors, usual = (np.abs(part.target - model.predict(part.rows)) for part in (suspects, others))
    largest_other = np.max(usual * np.sqrt(others.weight))
    far = errors * np.sqrt(suspects.weight) > _CERTAIN_RATIO * largest_other
    if far.any():
        noise, dof = model.posterior.noise_variance, model.posterior.dof
        std = np.sqrt(model.augmented_variance(suspects.rows) + noise / suspects.weight)
        far &= errors > _CERTAIN * (1 + _CERTAIN / dof) * std
    return far
