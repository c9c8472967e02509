"""Finding the columns that are operating conditions, and removing their effect from the sensors.

A condition, such as load, moves the other columns while a unit is still new, and does not itself
drift towards failure. Its effect is fitted as a smooth surface, which serves both for a load that
varies freely and for a few set operating points.
"""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from wearcast.core.arrays import BoolArray, FloatArray, IntArray
from wearcast.jobs.health.model.runs import (
    Runs,
    column_means,
    column_variances,
    run_means,
    sample_rows,
)
from wearcast.rvm.kernels import Radial

_MOST_CONDITIONS = 6
_LEAST_EFFECT = 0.25  # A condition must explain this share of some sensor's early variance.
_MOST_DRIFT = 0.5  # Of a condition between new and failed, in its own standard deviations.
_SEARCH_ROWS, _FIT_ROWS = 1200, 6000
_MOST_CENTRES, _ROWS_PER_CENTRE = 24, 40
_CLOSE = 0.05  # The squared distance, in standard deviations, within which one centre is enough.
_SHORTLIST = 5


def find_conditions(runs: Runs, likely: Sequence[int]) -> list[int]:
    """Stepwise selection: add the column that best explains the others, for as long as one does.

    Only a few columns are tried at each step: the `likely` ones and the best correlated.
    """
    rows = sample_rows(runs.early, _SEARCH_ROWS)
    values, run = runs.values[rows], runs.run[rows]
    chosen: list[int] = []
    residuals, variance = _unexplained(values, run, chosen)
    floor = 1e-6 * variance + 1e-300

    def shares_left(after: FloatArray, before: FloatArray, conditions: list[int]) -> FloatArray:
        """The share of each sensor's variance that is left by one more condition."""
        return np.delete((after + floor) / (before + floor), conditions)

    while len(chosen) < _MOST_CONDITIONS:
        others = np.delete(np.arange(len(runs.names)), chosen)
        steady = _is_steady(without_conditions(runs, chosen))
        free = others[steady & (variance > 10 * floor)[others]]
        candidates = []
        for at in dict.fromkeys([*_shortlist(residuals, free), *np.intersect1d(likely, free)]):
            trial = _unexplained(values, run, [*chosen, at])
            shares = shares_left(trial[1], variance, [*chosen, at])
            if shares.min(initial=1.0) < 1 - _LEAST_EFFECT:
                candidates.append((np.log(shares).sum(), int(at), trial))
        if not candidates:
            break
        _, best, (residuals, variance) = min(candidates, key=lambda candidate: candidate[0])
        chosen.append(best)
    # A sensor that follows the load closely may have been taken before the load itself.
    for at in chosen[:-1]:
        fewer = [other for other in chosen if other != at]
        without = _unexplained(values, run, fewer)[1]
        if shares_left(variance, without, chosen).min() > 1 - _LEAST_EFFECT:
            chosen, variance = fewer, without
    return chosen


def without_conditions(runs: Runs, conditions: Sequence[int]) -> Runs:
    """The other columns, less what the conditions explain. A row that lacks one becomes blank."""
    sensors = runs.without([runs.names[at] for at in conditions])
    if not conditions:
        return sensors
    settings = runs.values[:, conditions]
    # Wear is small through the first half of life, which shows more conditions than its start.
    sound = runs.early | (runs.age < np.minimum(runs.typical_life, runs.end[runs.run]) / 2)
    rows = sample_rows(sound & np.isfinite(settings).all(axis=1), _FIT_ROWS)
    basis = _basis(settings, settings[rows])
    weights = _ridge_weights(basis[rows], sensors.values[rows], runs.run[rows])
    return replace(sensors, values=sensors.values - basis @ weights)


def _unexplained(
    values: FloatArray, run: IntArray, conditions: list[int]
) -> tuple[FloatArray, FloatArray]:
    """What these conditions leave of each column (0 for a blank), and its variance."""
    known, terms = np.isfinite(values[:, conditions]).all(axis=1), 0
    if 2 * known.sum() < len(run):  # A column that is mostly blank cannot be a condition.
        return np.zeros_like(values), np.full(values.shape[1], np.inf)
    if conditions:
        basis = _basis(values[:, conditions], values[known][:, conditions])
        values = values - basis @ _ridge_weights(basis[known], values[known], run[known])
        terms = basis.shape[1]
    residuals = _about_run_means(values, run)
    dof = np.isfinite(values).sum(axis=0) - len(np.unique(run)) - terms
    variance = (residuals**2).sum(axis=0) / np.maximum(dof, 1)
    return residuals, np.where(dof > 2 * terms, variance, np.inf if terms else 0.0)


def _basis(settings: FloatArray, seen: FloatArray) -> FloatArray:
    """Basis functions of the settings: a quadratic, and radial ones spread over those `seen`.

    The radial functions hold only what the quadratic cannot, and stay level beyond the range seen,
    where their large and cancelling weights would otherwise pass for wear.
    """
    origin, scale = seen.mean(axis=0), np.where(np.ptp(seen, axis=0) > 0, seen.std(axis=0), np.inf)
    scores, seen = (settings - origin) / scale, (seen - origin) / scale
    # The centres are chosen by farthest-point sampling.
    centres, distance = seen[:0], (seen**2).sum(axis=1) + 1
    most = min(_MOST_CENTRES, len(seen) // _ROWS_PER_CENTRE)
    while len(centres) < most and distance.max() >= _CLOSE:
        centres = np.vstack([centres, seen[distance.argmax()]])
        distance = np.minimum(distance, ((seen - centres[-1]) ** 2).sum(axis=1))
    kernel = Radial(np.full(len(origin), 0.125 / max(distance.max(), _CLOSE)))
    overlap = np.linalg.lstsq(_quadratic(seen), kernel(centres, seen).T, rcond=1e-3)[0]
    inside = np.nan_to_num(scores).clip(seen.min(axis=0), seen.max(axis=0))
    radial = kernel(centres, inside).T - _quadratic(inside) @ overlap
    return np.hstack([_quadratic(scores)[:, 1:], radial])


def _quadratic(x: FloatArray) -> FloatArray:
    i, j = np.triu_indices(x.shape[1])
    return np.column_stack([np.ones(len(x)), x, x[:, i] * x[:, j]])


def _ridge_weights(basis: FloatArray, values: FloatArray, run: IntArray) -> FloatArray:
    """The weights of the basis for each column, with a free level for each run (fixed effects)."""
    weights, known = np.zeros((basis.shape[1], values.shape[1])), np.isfinite(values)
    complete = known.all(axis=0)
    # The complete columns are solved together, and each of the others on its own rows.
    for columns in [np.flatnonzero(complete), *np.flatnonzero(~complete)[:, None]]:
        rows = known[:, columns].all(axis=1)
        if len(columns) and rows.any():
            x, y = (_about_run_means(each[rows], run[rows]) for each in (basis, values[:, columns]))
            weights[:, columns] = np.linalg.solve(x.T @ x + 1e-3 * np.eye(x.shape[1]), x.T @ y)
    return weights


def _is_steady(runs: Runs) -> BoolArray:
    """Which columns end a life about where they began it, both on average and unit by unit."""
    change = runs.means(runs.fails & (runs.remaining <= 0.2 * runs.end[runs.run])) - runs.starts
    mean_square = column_means(change**2)
    standard_error = np.sqrt(mean_square / runs.failed.sum())
    allowed = _MOST_DRIFT * np.sqrt(runs.early_variance) + 2 * standard_error
    on_average = np.abs(column_means(change)) <= allowed
    return on_average & (mean_square <= 4 * column_variances(runs.values[runs.early]))


def _shortlist(residuals: FloatArray, free: IntArray) -> IntArray:
    """The free columns most closely correlated with the others, directly or by their square."""
    linear = residuals / (np.linalg.norm(residuals, axis=0) + 1e-300)
    squares = linear**2 - (linear**2).mean(axis=0)
    squares /= np.linalg.norm(squares, axis=0) + 1e-300
    r_squared = np.maximum((linear.T @ linear) ** 2, (squares.T @ linear) ** 2)
    np.fill_diagonal(r_squared, 0.0)
    log_unexplained = np.log1p(-r_squared.clip(max=1 - 1e-9)).sum(axis=1)
    return free[np.argsort(log_unexplained[free])[:_SHORTLIST]]


def _about_run_means(values: FloatArray, run: IntArray) -> FloatArray:
    """The values less their run's mean, with 0 for a blank."""
    return np.where(np.isfinite(values), values - run_means(values, run, run[-1] + 1)[run], 0.0)
