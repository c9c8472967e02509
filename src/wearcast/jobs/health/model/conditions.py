"""Finding the columns that are operating conditions, and removing their effect from the sensors.

A condition, such as load, moves the other columns while a unit is still new, and does not itself
drift towards failure. Its effect is fitted as a smooth surface, which serves both for a load that
varies freely and for a few set operating points.
"""

from collections.abc import Sequence

import numpy as np

from wearcast.core.arrays import BoolArray, FloatArray, IntArray
from wearcast.jobs.health.model.runs import Runs, column_means, spread_rows
from wearcast.rvm.kernels import Radial

_MOST_CONDITIONS = 6
_LEAST_EFFECT = 0.25  # the share of some sensor's early variance that a condition must explain
_MOST_DRIFT = 0.5  # of a condition between new and failed, in its own standard deviations
_SEARCH_ROWS, _FIT_ROWS = 1200, 6000
_MOST_CENTRES, _ROWS_PER_CENTRE = 24, 40
_CLOSE = 0.05  # the squared distance, in standard deviations, within which one bump is enough
_SHORTLIST = 5


def find_conditions(runs: Runs, likely: Sequence[int] = ()) -> list[int]:
    """Add the column that best explains the others, for as long as one does.

    Only a few columns are tried at each step: the `likely` ones and the best correlated.
    """
    rows = spread_rows(np.flatnonzero(runs.early), _SEARCH_ROWS)
    values, run = runs.values[rows], runs.run[rows]
    chosen: list[int] = []
    rest, variance = _unexplained(values, run, chosen)
    floor = 1e-6 * variance + 1e-300
    while len(chosen) < _MOST_CONDITIONS:
        others = np.delete(np.arange(len(runs.names)), chosen)
        free = others[_steady(without_conditions(runs, chosen)) & (variance > 10 * floor)[others]]
        candidates = []
        for at in dict.fromkeys([*_shortlist(rest, free), *np.intersect1d(likely, free)]):
            residuals, after = _unexplained(values, run, [*chosen, at])
            ratios = np.delete((after + floor) / (variance + floor), [*chosen, at])
            if ratios.min(initial=1.0) < 1 - _LEAST_EFFECT:
                candidates.append((np.log(ratios).sum(), int(at), residuals, after))
        if not candidates:
            break
        _, at, rest, variance = min(candidates, key=lambda each: each[0])
        chosen.append(at)
    # A sensor that follows the load closely may have been taken before the load itself.
    for at in chosen[:-1]:
        fewer = [other for other in chosen if other != at]
        without = _unexplained(values, run, fewer)[1]
        if np.delete((variance + floor) / (without + floor), chosen).min() > 1 - _LEAST_EFFECT:
            chosen, variance = fewer, without
    return chosen


def without_conditions(runs: Runs, conditions: Sequence[int]) -> Runs:
    """The other columns, less what the conditions explain. A row that lacks one becomes blank."""
    sensors = runs.only_columns(~np.isin(np.arange(len(runs.names)), conditions))
    if not conditions:
        return sensors
    settings = runs.values[:, conditions]
    # Wear is small through the first half of life, which shows more conditions than its start.
    sound = runs.early | (runs.age < np.minimum(runs.typical_life, runs.end[runs.run]) / 2)
    rows = spread_rows(np.flatnonzero(sound & np.isfinite(settings).all(axis=1)), _FIT_ROWS)
    basis = _surface(settings, settings[rows])
    effects = _effects(basis[rows], sensors.values[rows], runs.run[rows])
    return sensors.with_columns(sensors.values - basis @ effects, list(sensors.names))


def _unexplained(
    values: FloatArray, run: IntArray, conditions: list[int]
) -> tuple[FloatArray, FloatArray]:
    """What these conditions leave of each column (0 for a blank), and its variance."""
    known, terms = np.isfinite(values[:, conditions]).all(axis=1), 0
    if 2 * known.sum() < len(run):  # A column that is mostly blank cannot be a condition.
        return np.zeros_like(values), np.full(values.shape[1], np.inf)
    if conditions:
        basis = _surface(values[:, conditions], values[known][:, conditions])
        values = values - basis @ _effects(basis[known], values[known], run[known])
        terms = basis.shape[1]
    residuals = _within_runs(values, run)
    spare = np.isfinite(values).sum(axis=0) - len(np.unique(run)) - terms
    variance = (residuals**2).sum(axis=0) / np.maximum(spare, 1)
    return residuals, np.where(spare > 2 * terms, variance, np.inf if terms else 0.0)


def _surface(settings: FloatArray, seen: FloatArray) -> FloatArray:
    """Basis functions of the settings: a quadratic, and bumps spread over those `seen`.

    The bumps hold only what the quadratic cannot, and stay level beyond the range seen, where
    their large and cancelling weights would otherwise pass for wear.
    """
    origin, scale = seen.mean(axis=0), np.where(np.ptp(seen, axis=0) > 0, seen.std(axis=0), np.inf)
    scores, seen = (settings - origin) / scale, (seen - origin) / scale
    centres: list[FloatArray] = []
    distance = (seen**2).sum(axis=1) + 1
    while len(centres) < min(_MOST_CENTRES, len(seen) // _ROWS_PER_CENTRE):
        centres.append(seen[distance.argmax()])
        distance = np.minimum(distance, ((seen - centres[-1]) ** 2).sum(axis=1))
        if distance.max() < _CLOSE:
            break
    kernel = Radial(np.full(len(origin), 0.125 / max(distance.max(), _CLOSE)))
    places, (i, j) = np.reshape(centres, (-1, len(origin))), np.triu_indices(len(origin))

    def quadratic(at: FloatArray) -> FloatArray:
        return np.column_stack([np.ones(len(at)), at, at[:, i] * at[:, j]])

    shared = np.linalg.lstsq(quadratic(seen), kernel(places, seen).T, rcond=1e-3)[0]
    inside = np.nan_to_num(scores).clip(seen.min(axis=0), seen.max(axis=0))
    bumps = kernel(places, inside).T - quadratic(inside) @ shared
    return np.hstack([quadratic(scores)[:, 1:], bumps])


def _effects(basis: FloatArray, values: FloatArray, run: IntArray) -> FloatArray:
    """Least-squares weights of the basis for each column, with a free level for each run."""
    weights = np.zeros((basis.shape[1], values.shape[1]))
    known = np.isfinite(values)
    whole = known.all(axis=0)
    for columns in [np.flatnonzero(whole), *np.flatnonzero(~whole)[:, None]]:
        seen = known[:, columns].all(axis=1)
        if len(columns) and seen.any():
            x, y = (_within_runs(each[seen], run[seen]) for each in (basis, values[:, columns]))
            weights[:, columns] = np.linalg.solve(x.T @ x + 1e-3 * np.eye(x.shape[1]), x.T @ y)
    return weights


def _steady(runs: Runs) -> BoolArray:
    """Which columns end a life about where they began it."""
    late = runs.failed[runs.run] & (runs.left <= 0.2 * runs.end[runs.run])
    start, early = runs.means(runs.values, runs.early), runs.values[runs.early]
    change = runs.means(runs.values, late) - start
    within = column_means((early - start[runs.run[runs.early]]) ** 2)
    overall, square = column_means((early - column_means(early)) ** 2), column_means(change**2)
    allowed = _MOST_DRIFT * np.sqrt(within) + 2 * np.sqrt(square / runs.failed.sum())
    unclear = np.abs(column_means(change)) <= allowed
    return unclear & (square <= 4 * overall)


def _shortlist(residuals: FloatArray, free: IntArray) -> IntArray:
    """The free columns most closely correlated with the others, directly or by their square."""
    unit = residuals / (np.linalg.norm(residuals, axis=0) + 1e-300)
    squares = unit**2 - (unit**2).mean(axis=0)
    squares /= np.linalg.norm(squares, axis=0) + 1e-300
    shared = np.maximum((unit.T @ unit) ** 2, (squares.T @ unit) ** 2)
    np.fill_diagonal(shared, 0.0)
    merit = -np.log1p(-shared.clip(max=1 - 1e-9)).sum(axis=1)
    return free[np.argsort(-merit[free])[:_SHORTLIST]]


def _within_runs(values: FloatArray, run: IntArray) -> FloatArray:
    """The values about their run's mean, with 0 for a blank."""
    first = np.flatnonzero(np.diff(run, prepend=-1))
    known = np.isfinite(values)
    values = np.where(known, values, 0.0)
    means = np.add.reduceat(values, first) / np.add.reduceat(known, first, dtype=float).clip(1)
    return (values - np.repeat(means, np.diff(first, append=len(run)), axis=0)) * known
