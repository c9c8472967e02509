"""Relevance vector regression from the state of a unit to the logarithm of its remaining life.

Runs are dealt into folds, and an index and a model are fitted without each fold. Every row thus
has a prediction from a model that never saw its unit.
"""

import numpy as np
from scipy.special import erfcx, stdtr

from wearcast.core.arrays import BoolArray, FloatArray, IntArray
from wearcast.core.options import Progress
from wearcast.jobs.health.model.index import QUICK, SLOW, STEADY, Wear, WearIndex
from wearcast.jobs.health.model.runs import Runs
from wearcast.rvm.kernels import Radial
from wearcast.rvm.model import fit

FOLDS = 5
_ROWS_PER_FAILURE, _MOST_ROWS = 30, 6000
_GOLDEN_RATIO = 0.618034
_GAMMAS = (0.15, 0.6)  # The predictions of a wide and a narrow kernel are averaged.
_SLIGHT = 0.06  # Less wear than this is lost in the differences between sound units.
_INDEPENDENT = 0.5  # Rows of one run share their errors, so each counts as this much of a reading.
_NEWTON_STEPS = 2

Feature = tuple[FloatArray, float]  # An input for each row, and its importance.


class LogLives:
    """Predictions of ln(remaining life + `offset`) at a sample of `rows`.

    `held_out` comes from the model that did not see the row's `fold`, and `mean` from all models.
    `weight` undoes the uneven sampling.
    """

    def __init__(self, wear: Wear, covariates: Runs, progress: Progress) -> None:
        runs, offset = wear.runs, wear.warning / 2
        rows, weight = _sample_rows(runs, wear.warning)
        trends = [wear.trends(memory, rows) for memory in (QUICK, STEADY, SLOW)]
        starts, target = wear.starts(rows), np.log(runs.remaining[rows] + offset)
        fold, failed = folds_of(runs)[runs.run[rows]], runs.fails[rows]
        predictions = np.empty((FOLDS, len(rows)))
        for k in range(FOLDS):
            progress("Learning from the failures", k, FOLDS)
            training_runs, training = folds_of(runs) != k, (fold != k) & ((weight > 0) | failed)
            relevant = _relevant(covariates, training_runs)
            features = [
                *_wear_features(wear.index(training_runs), trends, starts, wear.warning),
                (np.log(runs.age[rows] + wear.warning), 1.0),
                *((covariates.values[rows, at], 1.0) for at in relevant),
            ]
            inputs, censored = _standardised(features, training), training & ~failed
            predictions[k] = _censored_regression(
                inputs, target, training & failed, censored * runs.censored_weight
            )
        self.rows, self.weight, self.fold, self.offset = rows, weight, fold, offset
        self.held_out, self.mean = predictions[fold, np.arange(len(rows))], predictions.mean(axis=0)


def folds_of(runs: Runs) -> IntArray:
    """Each run's fold. They are dealt by length, so that every fold has short and long lives."""
    return runs.rank % FOLDS


def _sample_rows(runs: Runs, warning: float) -> tuple[IntArray, FloatArray]:
    """A systematic sample of rows, closer together near failure, and each run's last row.

    With them comes the service time that each stands for.
    """
    failed, gaps = runs.fails, np.diff(runs.age, prepend=0.0)
    gaps[runs.first] = runs.step
    gaps = np.minimum(gaps, warning)
    density = np.where(
        failed, 1 / np.sqrt(runs.remaining + warning), 0.7 / np.sqrt(runs.typical_life)
    )
    # Rows of running units are spread evenly, and together get no more than twice the others'.
    mass = gaps * density
    thinning = min(1.0, 2 * mass[failed].sum() / max(mass[~failed].sum(), 1e-300))
    mass[~failed] *= thinning
    density[~failed] *= thinning
    scale = min(_ROWS_PER_FAILURE * runs.failed.sum() / mass[failed].sum(), _MOST_ROWS / mass.sum())
    # A row is taken where its run's total of the chances passes a whole number.
    chance = mass * scale
    total = np.cumsum(chance)
    total -= (total - chance)[runs.first][runs.run]
    total += (runs.rank * _GOLDEN_RATIO % 1)[runs.run]  # Each run is sampled at its own ages.
    weight = (np.floor(total) > np.floor(total - chance)) * np.maximum(1 / (density * scale), gaps)
    weight[~failed] *= runs.censored_weight
    rows = np.union1d(np.flatnonzero(weight > 0), runs.last)
    return rows, weight[rows]


def _wear_features(
    index: WearIndex,
    trends: list[tuple[FloatArray, FloatArray, BoolArray]],
    starts: FloatArray,
    warning: float,
) -> list[Feature]:
    """The index's levels and rates, the starting level, and the patterns.

    The starting level shifts the point of failure, so it comes in as wear does. Before that it
    would only let the model recognise units and recall their lives.
    """
    if not index.change.any():
        return []
    levels, rates, _ = zip(*trends, strict=True)
    worn, *patterns = (levels[1] @ index.directions).T
    return [
        *((_compressed(level @ index.weights), 1.0) for level in levels),
        *((_compressed(rate @ index.weights * warning), 0.5) for rate in rates[1:]),
        (starts @ index.change * worn.clip(0, 1), 0.3),
        *((pattern, 0.5) for pattern in patterns),
    ]


def _compressed(wear: FloatArray) -> FloatArray:
    """Flat while wear is slight, and logarithmic near failure, as remaining life tends to be."""
    return np.arcsinh(np.logaddexp(0, 2 * (wear / _SLIGHT - 1)) / 10)


def _relevant(covariates: Runs, training: BoolArray) -> list[int]:
    """The covariates that are correlated with the log life, by Pearson's test at 1 % with
    Bonferroni's correction."""
    failed = training & covariates.failed
    lives, dof, found = np.log(covariates.end[failed]), failed.sum() - 2, []
    for at, values in enumerate(covariates.values[covariates.last[failed]].T):
        if np.ptp(values) and np.ptp(lives):
            r = abs(np.corrcoef(values, lives)[0, 1])
            p_value = 2 * stdtr(dof, -r * np.sqrt(dof / max(1 - r**2, 1e-12)))
            found += [at] if p_value < 0.01 / len(covariates.names) else []
    return found


def _standardised(features: list[Feature], training: BoolArray) -> FloatArray:
    """The inputs are held within the training range: beyond it a local kernel would fall back to
    the mean life, however worn the unit."""
    columns, importance = zip(*features, strict=True)
    inputs = np.column_stack(columns)
    seen = inputs[training]
    inputs = np.clip(inputs, seen.min(axis=0), seen.max(axis=0)) - seen.mean(axis=0)
    scale = np.where(np.ptp(seen, axis=0) > 0, seen.std(axis=0), np.inf)
    return inputs / scale * np.sqrt(np.array(importance) / sum(importance))


def _censored_regression(
    inputs: FloatArray, target: FloatArray, exact: BoolArray, censored: FloatArray
) -> FloatArray:
    """Predictions for all rows. `censored` weighs the rows whose target is only a lower bound.

    Those enter by Newton steps on the censored normal (Tobit) likelihood: each becomes a weighted
    observation, whose weight is next to nothing where the model already predicts a longer life.
    """
    predictions, count = [], _INDEPENDENT * exact.sum()
    for gamma in _GAMMAS:
        kernel = Radial(np.full(inputs.shape[1], gamma))
        predicted = fit(kernel, inputs[exact], target[exact], count=count).predict(inputs)
        for _ in range(_NEWTON_STEPS if censored.any() else 0):
            sd = max(float(np.std((target - predicted)[exact])), 0.01)
            z = np.clip((target - predicted) / sd, -8.0, 30.0)
            hazard = np.sqrt(2 / np.pi) / erfcx(z / np.sqrt(2))  # The inverse Mills ratio.
            weight = np.where(exact, 1.0, censored * hazard * (hazard - z))
            working = np.where(exact, target, predicted + sd / (hazard - z))
            used = weight > 0.02
            model = fit(kernel, inputs[used], working[used], weight[used], count=count)
            predicted = model.predict(inputs)
        predictions.append(predicted)
    return np.mean(predictions, axis=0)
