"""Relevance vector regression from the state of a unit to the logarithm of its remaining life.

Runs are dealt into folds, and an index and a model are fitted without each fold. Every row thus
has a score from a model that never saw its unit.
"""

from dataclasses import dataclass

import numpy as np
from scipy.special import erfcx, stdtr

from wearcast.core.arrays import BoolArray, FloatArray, IntArray
from wearcast.core.progress import Progress
from wearcast.jobs.health.model.index import Wear, WearIndex
from wearcast.jobs.health.model.runs import Runs
from wearcast.rvm.kernels import Radial
from wearcast.rvm.model import fit

FOLDS = 5
MEMORIES = (0.25, 0.75, 2.0)  # of the filters, in warning times
_ROWS_PER_RUN, _MOST_ROWS = 30, 6000
_GAMMAS = (0.15, 0.6)  # The predictions of a wide and a narrow kernel are averaged.
_SLIGHT = 0.06  # wear that is lost in the differences between sound units
_INDEPENDENT = 0.5  # Rows of one run share their errors, so each counts as this much of a reading.
_CENSORED_STEPS = 2


@dataclass(frozen=True, eq=False)
class LifeScores:
    """Predictions of ln(remaining life + `offset`) at a sample of `rows`.

    `held_out` comes from the model that did not see the row's run, and `mean` from all models.
    `weight` undoes the uneven sampling, and `fold` has an entry per run.
    """

    rows: IntArray
    weight: FloatArray
    fold: IntArray
    held_out: FloatArray
    mean: FloatArray
    offset: float


def score(wear: Wear, context: Runs, progress: Progress) -> LifeScores:
    runs, offset = wear.runs, wear.warning / 2
    rows, weight = _sample(runs, wear.warning)
    fold = runs.rank % FOLDS
    trends, starts = [wear.trends(memory, rows) for memory in MEMORIES], wear.starts(rows)
    run, target = runs.run[rows], np.log(runs.left[rows] + offset)
    failed, predictions = runs.failed[run], np.empty((FOLDS, len(rows)))
    for k in range(FOLDS):
        progress("Learning from the failures", k, FOLDS)
        features = _features(wear.index(fold != k), trends, starts, wear.warning)
        features.append((np.log(runs.age[rows] + wear.warning), 1.0))
        features += [(context.values[rows, at], 1.0) for at in _telling(context, fold != k)]
        training = (fold[run] != k) & ((weight > 0) | failed)
        inputs = _scaled(features, training)
        predictions[k] = _predict(
            inputs, target, training & failed, training * ~failed * runs.running_weight
        )
    held_out = predictions[fold[run], np.arange(len(rows))]
    return LifeScores(rows, weight, fold, held_out, predictions.mean(axis=0), offset)


def _sample(runs: Runs, warning: float) -> tuple[IntArray, FloatArray]:
    """Rows to learn from, closer together near failure, and each run's last; and their weights."""
    failed = runs.failed[runs.run]
    spans = np.diff(runs.age, prepend=0.0)
    spans[runs.first] = runs.step
    # Rows of running units are spread evenly, and together get no more than twice the others'.
    density = np.where(failed, 1 / np.sqrt(runs.left + warning), 0.7 / np.sqrt(runs.typical_life))
    mass = np.minimum(spans, warning) * density
    running = min(1.0, 2 * mass[failed].sum() / max(mass[~failed].sum(), 1e-300))
    mass, density = (each * np.where(failed, 1.0, running) for each in (mass, density))
    each = min(_ROWS_PER_RUN * runs.failed.sum() / mass[failed].sum(), _MOST_ROWS / mass.sum())
    total = np.cumsum(mass * each)
    total -= (total - mass * each)[runs.first][runs.run]
    total += (runs.rank * 0.618034 % 1)[runs.run]  # Each run is sampled at its own ages.
    taken = np.floor(total) > np.floor(total - mass * each)
    weight = taken * np.maximum(1 / (density * each), np.minimum(spans, warning))
    weight[~failed] *= runs.running_weight
    taken &= weight > 0
    taken[runs.last] = True
    return np.flatnonzero(taken), weight[taken]


def _features(
    index: WearIndex,
    trends: list[tuple[FloatArray, FloatArray, BoolArray]],
    starts: FloatArray,
    warning: float,
) -> list[tuple[FloatArray, float]]:
    """The index's level and rate, the starting level and the patterns, each with its importance.

    The starting level shifts the point of failure, so it comes in as wear does. Before that it
    would only let the model recognise units and recall their lives.
    """
    if not index.change.any():
        return []
    weights = index.weights[:, 0]
    worn, *patterns = (trends[1][0] @ index.weights).T
    return [
        *((_compressed(levels @ weights), 1.0) for levels, _, _ in trends),
        *((_compressed(rates @ weights * warning), 0.5) for _, rates, _ in trends[1:]),
        (starts @ index.change * worn.clip(0, 1), 0.3),
        *((pattern, 0.5) for pattern in patterns),
    ]


def _compressed(wear: FloatArray) -> FloatArray:
    """Flat while wear is slight, and logarithmic near failure, as remaining life tends to be."""
    return np.arcsinh(np.logaddexp(0, 2 * (wear / _SLIGHT - 1)) / 10)


def _telling(context: Runs, training: BoolArray) -> list[int]:
    """The properties and conditions that are clearly correlated with the length of life."""
    failed = training & context.failed
    lives, dof, found = np.log(context.end[failed]), failed.sum() - 2, []
    for at, values in enumerate(context.values[context.last[failed]].T):
        if np.ptp(values) and np.ptp(lives):
            r = abs(np.corrcoef(values, lives)[0, 1])
            chance = 2 * stdtr(dof, -r * np.sqrt(dof / max(1 - r**2, 1e-12)))
            found += [at] if chance < 0.01 / len(context.names) else []
    return found


def _scaled(features: list[tuple[FloatArray, float]], training: BoolArray) -> FloatArray:
    """Standardised inputs, held within the training range: beyond it a local kernel would fall
    back to the mean life, however worn the unit."""
    columns, importance = zip(*features, strict=True)
    inputs = np.column_stack(columns)
    seen = inputs[training]
    inputs = np.clip(inputs, seen.min(axis=0), seen.max(axis=0)) - seen.mean(axis=0)
    scale = np.where(np.ptp(seen, axis=0) > 0, seen.std(axis=0), np.inf)
    return inputs / scale * np.sqrt(np.array(importance) / sum(importance))


def _predict(
    inputs: FloatArray, target: FloatArray, exact: BoolArray, bounded: FloatArray
) -> FloatArray:
    """Predictions for all rows. `bounded` weighs the rows whose target is only a lower bound.

    Those enter by Newton steps on the censored normal likelihood: each becomes a weighted
    observation, whose weight is next to nothing where the model already predicts a longer life.
    """
    predictions = []
    for gamma in _GAMMAS:
        kernel = Radial(np.full(inputs.shape[1], gamma))
        count = _INDEPENDENT * exact.sum()
        predicted = fit(kernel, inputs[exact], target[exact], count=count).predict(inputs)
        for _ in range(_CENSORED_STEPS if bounded.any() else 0):
            spread = max(float(np.std((target - predicted)[exact])), 0.01)
            z = np.clip((target - predicted) / spread, -8.0, 30.0)
            hazard = np.sqrt(2 / np.pi) / erfcx(z / np.sqrt(2))
            weight = np.where(exact, 1.0, bounded * hazard * (hazard - z))
            working = np.where(exact, target, predicted + spread / (hazard - z))
            used = weight > 0.02
            model = fit(kernel, inputs[used], working[used], weight[used], count=count)
            predicted = model.predict(inputs)
        predictions.append(predicted)
    return np.mean(predictions, axis=0)
