"""Fusing the sensors into one index of wear, which is 0 when new and 1 at a typical failure."""

from dataclasses import dataclass

import numpy as np

from wearcast.core.arrays import BoolArray, FloatArray, IntArray
from wearcast.jobs.health.model.runs import Runs, column_means
from wearcast.jobs.health.model.sensors import change_by
from wearcast.jobs.health.model.trends import local_lines, means_so_far

_MOST_PATTERNS = 3  # ways in which failures differ from one another, beside the index
_READINGS_AT_FAILURE = 0.04  # share of a life's readings that its change at failure is worth


@dataclass(frozen=True, eq=False)
class WearIndex:
    """`weights` is sensors x directions: the index first, then the patterns that tell one kind of
    failure from another. `change` is each sensor's mean change at failure."""

    weights: FloatArray
    change: FloatArray

    @classmethod
    def of(cls, changes: FloatArray, noise: FloatArray) -> "WearIndex":
        """From the failed runs' `changes`, and the covariance of the error in each.

        The index starts as the weighted sum with the least noise for its size at failure. Where
        failures clearly differ in pattern, it is tilted to bring every kind to the same level.
        """
        count, mean = len(changes), column_means(changes)
        if not mean.any():
            return cls(np.zeros((len(mean), 1)), mean)
        apart, index = np.nan_to_num(changes - mean), np.linalg.solve(noise, mean)
        index /= index @ mean
        rest = apart - np.outer(apart @ index, mean)
        sizes, axes = np.linalg.eigh(rest.T @ rest / count)
        by_chance = np.sum(axes * (noise @ axes), axis=0) * (1 + np.sqrt(len(mean) / count)) ** 2
        axes = axes[:, sizes > 2 * by_chance][:, ::-1][:, : min(_MOST_PATTERNS, count // 4)]
        patterns = (axes - np.outer(index, mean @ axes)) / np.linalg.norm(mean)
        both = np.column_stack([index, patterns])
        moments = both.T @ (apart.T @ apart / count + noise) @ both
        both[:, 0] -= patterns @ np.linalg.solve(moments[1:, 1:], moments[1:, 0])
        return cls(both, mean)


class Wear:
    """What the sensors of a fleet show, before any weights are chosen.

    `warning` is the time over which wear builds up before a failure: the area under its curve,
    with the change at failure taken as 1. It sets every time scale that follows. With a `window`,
    every run is seen as if only that last stretch of it had been recorded.
    """

    def __init__(self, runs: Runs, window: float = np.inf) -> None:
        self._window = window
        self.runs, self.changes = runs, change_by(runs, 1.0)
        self._starts = runs.means(runs.values, runs.early)
        departures = np.nan_to_num(runs.values - self._starts[runs.run])
        early = departures[runs.early]
        self.noise = 0.9 * early.T @ early / len(early) + 0.1 * np.eye(len(runs.names))
        final = np.nan_to_num(self.changes)
        spans = np.diff(runs.age, prepend=0.0) * (np.diff(runs.run, prepend=-1) == 0)
        areas = np.bincount(runs.run, np.sum(departures * final[runs.run], axis=1) * spans)
        sizes = np.sum(final**2, axis=1)
        typical = np.median(areas[sizes > 0] / sizes[sizes > 0]) if sizes.any() else np.inf
        self.warning = float(min(max(typical, 2 * runs.step), runs.typical_life / 2))

    def index(self, training: BoolArray) -> WearIndex:
        """The index as these runs teach it."""
        readings = max(_READINGS_AT_FAILURE * self.runs.typical_life / self.runs.step, 1.0)
        return WearIndex.of(self.changes[training & self.runs.failed], self.noise / readings)

    def starts(self, rows: IntArray) -> FloatArray:
        """The starting level of each row's run, as it was known at that row.

        It is drawn towards the fleet's while it rests on few readings. It is also kept near the
        range of the failed runs' starts, so that a unit first seen worn is not taken for new.
        """
        runs = self.runs
        if np.isfinite(self._window):
            return np.zeros((len(rows), len(runs.names)))
        means, counts = means_so_far(runs, runs.early, rows)
        error = len(runs.end) / np.isfinite(runs.values[runs.early]).sum(axis=0).clip(1)
        seen = np.nan_to_num(self._starts[runs.failed])
        between = np.maximum(seen.var(axis=0, ddof=1) - error, 1e-3)
        reach = (3 + 10 / len(seen)) * np.sqrt(between + error)
        shrunk = means * counts * between / (counts * between + 1)
        return np.clip(shrunk, seen.mean(axis=0) - reach, seen.mean(axis=0) + reach)

    def trends(self, memory: float, rows: IntArray) -> tuple[FloatArray, FloatArray, BoolArray]:
        """Each sensor's smoothed change since new and its rate, and where it is missing.

        `memory` is in warning times. A missing sensor is inferred from the others.
        """
        longest = max(self._window / 5, self.runs.step / 2)
        levels, rates = local_lines(self.runs, min(memory * self.warning, longest), rows)
        return _completed(levels - self.starts(rows)), _completed(rates), np.isnan(levels)


def _completed(values: FloatArray) -> FloatArray:
    """Blanks filled by regression on the other columns of their row."""
    missing = np.isnan(values)
    if not missing.any():
        return values
    values, known = np.nan_to_num(values), (~missing).astype(float)
    sizes, axes = np.linalg.eigh(values.T @ values / (known.T @ known).clip(1))
    moments = (axes * sizes.clip(0.01 * sizes.max() + 1e-300)) @ axes.T
    rows = np.flatnonzero(missing.any(axis=1))
    patterns, which = np.unique(missing[rows], axis=0, return_inverse=True)
    for at, lacks in enumerate(patterns):
        slopes = np.linalg.solve(moments[~lacks][:, ~lacks], moments[~lacks][:, lacks])
        alike = rows[which == at]
        values[np.ix_(alike, lacks)] = values[alike][:, ~lacks] @ slopes
    return values
