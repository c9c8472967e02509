"""Fusing the sensors into one index of wear, which is 0 when new and 1 at a typical failure.

`fusion.index` maximises a correlation with measured targets. Here there is no target but failure.
"""

from typing import NamedTuple

import numpy as np

from wearcast.core.arrays import BoolArray, FloatArray, IntArray
from wearcast.jobs.health.model.runs import Runs, column_means
from wearcast.jobs.health.model.trends import local_lines, means_so_far

QUICK, STEADY, SLOW = 0.25, 0.75, 2.0  # The memories of the filters, in warning times.
_MOST_PATTERNS = 3  # The ways in which failures may differ from one another, beside the index.
_READINGS_AT_FAILURE = 0.04  # A life's change at failure is worth this share of its readings.


class WearIndex(NamedTuple):
    """`directions` has a row per sensor. Its first column is the index, and the rest are patterns
    that tell one kind of failure from another. `change` is each sensor's mean change at failure."""

    directions: FloatArray
    change: FloatArray

    @classmethod
    def of(cls, changes: FloatArray, noise: FloatArray) -> "WearIndex":
        """From the failed runs' `changes`, and the covariance N of the error in each.

        With m their mean, the index starts as the matched filter N⁻¹ m / m' N⁻¹ m, which has the
        least noise for its size at failure. The patterns are the principal components of the rest
        that stand clear of the noise. The index is then tilted to bring every kind to one level.
        """
        count, mean = len(changes), column_means(changes)
        if not mean.any():
            return cls(np.zeros((len(mean), 1)), mean)
        deviations, index = np.nan_to_num(changes - mean), np.linalg.solve(noise, mean)
        index /= index @ mean
        rest = deviations - np.outer(deviations @ index, mean)
        variances, axes = np.linalg.eigh(rest.T @ rest / count)
        # This is the Marchenko-Pastur bound on the variance of a component of noise alone.
        by_chance = np.sum(axes * (noise @ axes), axis=0) * (1 + np.sqrt(len(mean) / count)) ** 2
        axes = axes[:, variances > 2 * by_chance][:, ::-1][:, : min(_MOST_PATTERNS, count // 4)]
        patterns = (axes - np.outer(index, mean @ axes)) / np.linalg.norm(mean)
        directions = np.column_stack([index, patterns])
        moments = directions.T @ (deviations.T @ deviations / count + noise) @ directions
        directions[:, 0] -= patterns @ np.linalg.solve(moments[1:, 1:], moments[1:, 0])
        return cls(directions, mean)

    @property
    def weights(self) -> FloatArray:
        return self.directions[:, 0]

    @property
    def shares(self) -> FloatArray:
        """Each sensor's share of the index at failure."""
        parts = np.abs(self.weights * self.change)
        return parts / (parts.sum() or 1.0)


class Wear:
    """What the sensors of a fleet show, before any weights are chosen.

    `noise` is their covariance when new, shrunk towards independence. `warning` is the time over
    which wear builds up before a failure: the area under its curve, with the change at failure
    taken as 1. It sets every time scale that follows. With a `window`, every run is seen as if
    only that last stretch of it had been recorded.
    """

    def __init__(self, runs: Runs, window: float = np.inf) -> None:
        self.runs, self._window, self._changes = runs, window, runs.change_by(1.0)
        departures = np.nan_to_num(runs.values - runs.starts[runs.run])
        early = departures[runs.early]
        self.noise = 0.9 * early.T @ early / len(early) + 0.1 * np.eye(len(runs.names))
        final = np.nan_to_num(self._changes)
        gaps = np.diff(runs.age, prepend=0.0) * (np.diff(runs.run, prepend=-1) == 0)
        areas = np.bincount(runs.run, np.sum(departures * final[runs.run], axis=1) * gaps)
        sizes = np.sum(final**2, axis=1)
        typical = np.median(areas[sizes > 0] / sizes[sizes > 0]) if sizes.any() else np.inf
        self.warning = float(min(max(typical, 2 * runs.step), runs.typical_life / 2))

    def index(self, training: BoolArray) -> WearIndex:
        """The index that is fitted to the failures among the `training` runs."""
        readings = max(_READINGS_AT_FAILURE * self.runs.typical_life / self.runs.step, 1.0)
        return WearIndex.of(self._changes[training & self.runs.failed], self.noise / readings)

    def starts(self, rows: IntArray) -> FloatArray:
        """The starting level of each row's run, as it was known at that row.

        It is shrunk towards the fleet's while it rests on few readings. It is also kept near the
        range of the failed runs' starts, so that a unit first seen worn is not taken for new.
        """
        runs = self.runs
        if np.isfinite(self._window):
            return np.zeros((len(rows), len(runs.names)))
        means, counts = means_so_far(runs, runs.early, rows)
        # The variances of a start's estimate and of the true starts, where a reading's is 1.
        within = len(runs.end) / np.isfinite(runs.values[runs.early]).sum(axis=0).clip(1)
        seen = np.nan_to_num(runs.starts[runs.failed])
        between = np.maximum(seen.var(axis=0, ddof=1) - within, 1e-3)
        margin = (3 + 10 / len(seen)) * np.sqrt(between + within)
        shrunk = means * counts * between / (counts * between + 1)
        return np.clip(shrunk, seen.mean(axis=0) - margin, seen.mean(axis=0) + margin)

    def trends(self, memory: float, rows: IntArray) -> tuple[FloatArray, FloatArray, BoolArray]:
        """Each sensor's smoothed change since new and its rate, and where it is missing.

        `memory` is in warning times. A missing sensor is inferred from the others.
        """
        longest = max(self._window / 5, self.runs.step / 2)
        levels, rates = local_lines(self.runs, min(memory * self.warning, longest), rows)
        return _imputed(levels - self.starts(rows)), _imputed(rates), np.isnan(levels)


def _imputed(values: FloatArray) -> FloatArray:
    """Blanks filled by regression on the other columns of their row."""
    missing = np.isnan(values)
    if not missing.any():
        return values
    values, known = np.nan_to_num(values), (~missing).astype(float)
    # Moments that are taken pair by pair need a floor on their eigenvalues.
    eigenvalues, axes = np.linalg.eigh(values.T @ values / (known.T @ known).clip(1))
    moments = (axes * eigenvalues.clip(0.01 * eigenvalues.max() + 1e-300)) @ axes.T
    rows = np.flatnonzero(missing.any(axis=1))
    patterns, which = np.unique(missing[rows], axis=0, return_inverse=True)
    for at, blank in enumerate(patterns):
        slopes = np.linalg.solve(moments[~blank][:, ~blank], moments[~blank][:, blank])
        alike = rows[which == at]
        values[np.ix_(alike, blank)] = values[alike][:, ~blank] @ slopes
    return values
