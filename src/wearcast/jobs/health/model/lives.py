"""From a predicted log life to a distribution of life, by the errors made on held-out units."""

from dataclasses import dataclass

import numpy as np
from scipy.special import ndtri, stdtrit

from wearcast.core.arrays import BoolArray, FloatArray, IntArray
from wearcast.core.options import Progress
from wearcast.jobs.health.model.index import Wear
from wearcast.jobs.health.model.regression import FOLDS, LogLives, folds_of
from wearcast.jobs.health.model.runs import Runs

PROBABILITIES = (np.arange(500) + 0.5) / 500  # A distribution is held as these quantiles.
_KNOTS = 21
_NEVER = 1e6  # This stands for an error beyond all that were seen, and can be interpolated.


@dataclass(frozen=True)
class HealthTrackRecord:
    """How the lives of failed units were predicted while each was held out.

    `coverage` is the share of their service time during which the interval at `level` held the
    true life. `error` is the median's mean absolute error, and `age_error` that of a prediction
    from age alone. The `late_` figures are for the times when the median was within the
    `warning` time.
    """

    level: float
    assets: int
    coverage: float
    error: float
    age_error: float
    warning: float
    late_coverage: float
    late_error: float

    @property
    def error_ratio(self) -> float:
        return self.error / self.age_error if self.age_error > 0 else np.nan

    def __str__(self) -> str:
        return (
            f"With each of {self.assets} failures held out, the {100 * self.level:g} % interval "
            f"held the true life {100 * self.coverage:.0f} % of the time, and the error was "
            f"{self.error_ratio:.2f} times that of going by age alone."
        )


class ErrorQuantiles:
    """Quantiles of the error at each prediction, from the rows outside the `excluded` fold.

    This is Beran's conditional Kaplan-Meier estimator: rows are weighed by how near their
    predictions are, and a running unit counts for as long as it was seen to last.
    """

    def __init__(self, runs: Runs, logs: LogLives, excluded: int | None = None) -> None:
        kept = (logs.fold != excluded) & (logs.weight > 0)
        rows, predicted, failed = logs.rows[kept], logs.held_out[kept], runs.fails[logs.rows[kept]]
        errors = np.log(runs.remaining[rows] + logs.offset) - predicted
        # A unit met in service is likelier to be a long-lived one, but a record cut at some share
        # of its life is not. Not knowing which these are, long lives are weighed halfway.
        lengths = np.where(failed, runs.end[runs.run[rows]] / runs.typical_life, 1.0)
        weight = logs.weight[kept] * lengths ** (-0.5 * (1 - runs.censored_weight))

        failures = int(np.sum(runs.failed & (folds_of(runs) != excluded)))
        knot_ranks, bandwidth = np.linspace(0, 1, _KNOTS), 0.3 * failures**-0.4
        self._offset, self._knots = logs.offset, np.quantile(predicted[failed], knot_ranks)
        ranks = np.interp(predicted, self._knots, knot_ranks)
        weights = weight * np.exp(-0.5 * ((ranks - knot_ranks[:, None]) / bandwidth) ** 2)
        # Errors seen on few failures understate the next one's, as a normal does Student's t.
        widening = stdtrit(failures - 1, PROBABILITIES) / ndtri(PROBABILITIES)
        widening *= np.sqrt(1 + 1 / failures)
        order = np.lexsort((~failed, errors))
        self._errors = np.array(
            [_kaplan_meier(errors[order], failed[order], row[order], widening) for row in weights]
        )

    def lives(self, predicted: FloatArray) -> FloatArray:
        """A row of lives for each predicted log life. It is inf where longer than any seen."""
        place = np.interp(predicted, self._knots, np.arange(_KNOTS))
        below = np.minimum(place.astype(int), _KNOTS - 2)
        share = (place - below)[:, None]
        errors = (1 - share) * self._errors[below] + share * self._errors[below + 1]
        logs = np.where(errors < 20, predicted[:, None] + errors, np.inf)
        return np.maximum(np.exp(logs) - self._offset, 0.0)


def _kaplan_meier(
    errors: FloatArray, failed: BoolArray, weight: FloatArray, widening: FloatArray
) -> FloatArray:
    """Kaplan and Meier's quantiles of sorted errors, widened about the middle of those seen.

    The estimate ends at the largest error of a failed run. If that is past the median, a normal
    tail continues it. Otherwise the median and all above it are unknown.
    """
    at_risk = np.cumsum(weight[::-1])[::-1] + 1e-300
    cdf, seen = 1 - np.cumprod(1 - failed * weight / at_risk)[failed], errors[failed]
    top = min(cdf[-1], PROBABILITIES[-1])
    middle = np.interp(top / 2, cdf, seen)
    quantiles, beyond = np.interp(PROBABILITIES, cdf, seen), top < PROBABILITIES
    if top > 0.5:
        slope = (seen[-1] - middle) / (ndtri(top) - ndtri(top / 2))
        quantiles[beyond] += slope * (ndtri(PROBABILITIES[beyond]) - ndtri(top))
    else:
        quantiles[PROBABILITIES > 0.5] = _NEVER
    return np.maximum.accumulate(middle + (quantiles - middle) * widening)


def present_lives(
    wear: Wear, logs: LogLives, covariates: Runs, which: IntArray, progress: Progress
) -> FloatArray:
    """A row of equally likely lives for each of these runs, from its last reading.

    A run whose record starts in mid-life shows no starting level and little history. It gets a
    second model, trained and calibrated on the failed runs as if they showed no more.
    """
    runs = wear.runs
    last, late = runs.last[which], ~runs.early[runs.first[which]]
    lives = ErrorQuantiles(runs, logs).lives(logs.mean[logs.rows.searchsorted(last)])
    if late.any():
        window = float(np.quantile((runs.end - runs.age[runs.first])[which[late]], 0.25))
        logs = LogLives(Wear(runs, window), covariates, progress)
        predicted = logs.mean[logs.rows.searchsorted(last[late])]
        lives[late] = ErrorQuantiles(runs, logs).lives(predicted)
    return lives


def life_quantiles(lives: FloatArray, levels: FloatArray) -> FloatArray:
    """Chosen quantiles of each row of `ErrorQuantiles.lives`."""
    count = len(PROBABILITIES)
    return lives[:, np.minimum(levels * count + 1e-9, count - 1).astype(int)]


def with_low_end_cut(lives: FloatArray) -> FloatArray:
    """For a unit that may fail at any time: lives below the median shrink towards zero."""
    return lives * np.minimum(2 * PROBABILITIES, 1.0) ** 2


def held_out_lives(runs: Runs, logs: LogLives, band: FloatArray) -> FloatArray:
    """The `band`'s quantiles at each sampled row of a failed run. Its fold is kept out of the
    errors as well as out of the model."""
    lives = np.empty((len(logs.rows), len(band)))
    for k in range(FOLDS):
        in_fold = ErrorQuantiles(runs, logs, k).lives(logs.held_out[logs.fold == k])
        lives[logs.fold == k] = life_quantiles(in_fold, band)
    return lives[runs.fails[logs.rows]]


def track_record(wear: Wear, logs: LogLives, lives: FloatArray, level: float) -> HealthTrackRecord:
    """Score the `lives` of `held_out_lives`. A life beyond any seen counts as the longest."""
    runs, (low, median, high) = wear.runs, lives.T
    failed = runs.fails[logs.rows]
    rows, fold, weight = logs.rows[failed], logs.fold[failed], logs.weight[failed] + 1e-300
    truth, age = runs.remaining[rows], runs.age[rows]
    covered = (low <= truth) & (truth <= high)
    error = np.abs(np.minimum(median, runs.end.max()) - truth)
    # By age alone, a life is the median of those in the other folds that lasted as long.
    by_age = np.empty(len(rows))
    for k in range(FOLDS):
        others = np.sort(runs.end[runs.failed & (folds_of(runs) != k)])
        middle = (others.searchsorted(age[fold == k]) + len(others)) // 2
        by_age[fold == k] = others.take(middle, mode="clip")
    age_error = np.abs(np.maximum(by_age - age, 0.0) - truth)
    late = weight * (median <= max(wear.warning, median.min()))
    return HealthTrackRecord(
        level,
        int(runs.failed.sum()),
        coverage=float(np.average(covered, weights=weight)),
        error=float(np.average(error, weights=weight)),
        age_error=float(np.average(age_error, weights=weight)),
        warning=wear.warning,
        late_coverage=float(np.average(covered, weights=late)),
        late_error=float(np.average(error, weights=late)),
    )
