"""From a score to a distribution of life, by the errors made on units that were held out."""

from dataclasses import dataclass

import numpy as np
from scipy.special import ndtri, stdtrit

from wearcast.core.arrays import BoolArray, FloatArray, IntArray
from wearcast.core.progress import Progress
from wearcast.jobs.health.model.index import Wear
from wearcast.jobs.health.model.regression import FOLDS, LifeScores, score
from wearcast.jobs.health.model.runs import Runs

PROBABILITIES = (np.arange(500) + 0.5) / 500
_KNOTS = 21
_NEVER = 1e6  # stands for an error beyond all that were seen, so that it can be interpolated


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


class LifeCurves:
    """Quantiles of the error at each score, from the held-out rows of the `training` runs.

    Rows with similar scores are pooled by Kaplan and Meier's estimator, in which a running unit
    counts for as long as it was seen to last.
    """

    def __init__(self, runs: Runs, scores: LifeScores, training: BoolArray) -> None:
        kept = training[runs.run[scores.rows]] & (scores.weight > 0)
        rows, predicted, weight = scores.rows[kept], scores.held_out[kept], scores.weight[kept]
        errors, failed = (
            np.log(runs.left[rows] + scores.offset) - predicted,
            runs.failed[runs.run[rows]],
        )
        # A unit met in service is likelier to be a long-lived one, but a record cut at some share
        # of its life is not. Not knowing which these are, long lives are weighed halfway.
        lengths = np.where(failed, runs.end[runs.run[rows]] / runs.typical_life, 1.0)
        weight = weight * lengths ** (-0.5 * (1 - runs.running_weight))
        failures, places = int(np.sum(training & runs.failed)), np.linspace(0, 1, _KNOTS)
        self._offset, self._knots = scores.offset, np.quantile(predicted[failed], places)
        order, place = np.lexsort((~failed, errors)), np.interp(predicted, self._knots, places)
        near = np.exp(-0.5 * ((place - places[:, None]) / (0.3 * failures**-0.4)) ** 2)
        # Errors seen on few failures understate the next one's, as a normal does Student's t.
        widening = stdtrit(failures - 1, PROBABILITIES) / ndtri(PROBABILITIES)
        widening *= np.sqrt(1 + 1 / failures)
        self._errors = np.array(
            [
                _quantiles(errors[order], failed[order], (weight * share)[order], widening)
                for share in near
            ]
        )

    def lives(self, predicted: FloatArray) -> FloatArray:
        """A row of lives for each score, at the `PROBABILITIES`; inf where longer than any seen."""
        place = np.interp(predicted, self._knots, np.arange(_KNOTS))
        below = np.minimum(place.astype(int), _KNOTS - 2)
        share = (place - below)[:, None]
        errors = (1 - share) * self._errors[below] + share * self._errors[below + 1]
        logs = np.where(errors < 20, predicted[:, None] + errors, np.inf)
        return np.maximum(np.exp(logs) - self._offset, 0.0)


def _quantiles(
    errors: FloatArray, failed: BoolArray, weight: FloatArray, widening: FloatArray
) -> FloatArray:
    """Kaplan and Meier's quantiles of sorted errors, widened about the middle of those seen.

    The estimate ends at the largest error of a failed run. If that is past the median, a normal
    tail continues it. Otherwise the median and all above it are unknown.
    """
    at_risk = np.cumsum(weight[::-1])[::-1] + 1e-300
    reached, seen = 1 - np.cumprod(1 - failed * weight / at_risk)[failed], errors[failed]
    top = min(reached[-1], PROBABILITIES[-1])
    middle = np.interp(top / 2, reached, seen)
    quantiles, beyond = np.interp(PROBABILITIES, reached, seen), top < PROBABILITIES
    if top > 0.5:
        slope = (seen[-1] - middle) / (ndtri(top) - ndtri(top / 2))
        quantiles[beyond] += slope * (ndtri(PROBABILITIES[beyond]) - ndtri(top))
    else:
        quantiles[PROBABILITIES > 0.5] = _NEVER
    return np.maximum.accumulate(middle + (quantiles - middle) * widening)


def present_lives(
    wear: Wear, scores: LifeScores, context: Runs, which: IntArray, progress: Progress
) -> FloatArray:
    """A row of equally likely lives for each of these runs, from its last reading.

    A run whose record starts in mid-life shows no starting level and little history. It gets a
    second model, trained and calibrated on the failed runs as if they showed no more.
    """
    runs, everyone = wear.runs, np.ones(len(wear.runs.end), bool)

    def lives_by(scores: LifeScores, which: IntArray) -> FloatArray:
        predicted = scores.mean[scores.rows.searchsorted(runs.last[which])]
        return LifeCurves(runs, scores, everyone).lives(predicted)

    lives, late = lives_by(scores, which), ~runs.early[runs.first[which]]
    if late.any():
        seen = np.quantile((runs.end - runs.age[runs.first])[which[late]], 0.25)
        lives[late] = lives_by(score(Wear(runs, float(seen)), context, progress), which[late])
    return lives


def life_quantiles(lives: FloatArray, levels: FloatArray) -> FloatArray:
    """Chosen quantiles of each row of `LifeCurves.lives`."""
    return lives[
        :, np.minimum(levels * len(PROBABILITIES) + 1e-9, len(PROBABILITIES) - 1).astype(int)
    ]


def with_low_end_opened(lives: FloatArray) -> FloatArray:
    """For a unit that may fail at any time: lives below the median shrink towards zero."""
    return lives * np.minimum(2 * PROBABILITIES, 1.0) ** 2


def held_out_lives(runs: Runs, scores: LifeScores, band: FloatArray) -> FloatArray:
    """The `band`'s quantiles at each scored row, with its fold kept out of the calibration too."""
    lives = np.empty((len(scores.rows), len(band)))
    for k in range(FOLDS):
        own = scores.fold[runs.run[scores.rows]] == k
        curves = LifeCurves(runs, scores, scores.fold != k)
        lives[own] = life_quantiles(curves.lives(scores.held_out[own]), band)
    return lives


def track_record(
    runs: Runs, scores: LifeScores, lives: FloatArray, level: float, warning: float
) -> HealthTrackRecord:
    """Score the `lives` of `held_out_lives`. A life beyond any seen counts as the longest."""
    failed = runs.failed[runs.run[scores.rows]]
    rows, (low, median, high) = scores.rows[failed], lives[failed].T
    left, weight = runs.left[rows], scores.weight[failed] + 1e-300
    held, error = (low <= left) & (left <= high), np.abs(np.minimum(median, runs.end.max()) - left)
    by_age, fold = np.empty(len(rows)), scores.fold[runs.run[rows]]
    for k in range(FOLDS):
        others, age = np.sort(runs.end[runs.failed & (scores.fold != k)]), runs.age[rows[fold == k]]
        middle = np.minimum((others.searchsorted(age) + len(others)) // 2, len(others) - 1)
        by_age[fold == k] = np.maximum(others[middle] - age, 0.0)
    late = weight * (median <= max(warning, median.min()))
    return HealthTrackRecord(
        level,
        int(runs.failed.sum()),
        float(np.average(held, weights=weight)),
        float(np.average(error, weights=weight)),
        float(np.average(np.abs(by_age - left), weights=weight)),
        warning,
        float(np.average(held, weights=late)),
        float(np.average(error, weights=late)),
    )
