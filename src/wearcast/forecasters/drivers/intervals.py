"""A group's changes between readings, each with the conditions that held meanwhile."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from wearcast.core.arrays import BoolArray, FloatArray, IntArray
from wearcast.core.asset import Asset, Signal
from wearcast.forecasters.drivers.acceleration import cell_means, logs_of
from wearcast.fusion.windows import Cells, average_repeats

_MOST_WINDOWS, _MOST_READINGS, _FEWEST_READINGS = 1500, 300, 60
_CELLS_IN_A_WINDOW = 4
_COVERED = 0.7  # The share of a window that its drivers must cover.


@dataclass(frozen=True, eq=False)
class Windows:
    """A window is the time between two readings. They are listed asset by asset, from each asset's
    `first`, and are divided into `cells`, each with a row of `conditions`. A window that is not
    `covered` by its drivers only adds to the asset's age.
    """

    names: tuple[str, ...]
    step: float
    change: FloatArray
    end: FloatArray
    covered: BoolArray
    first: IntArray
    first_age: FloatArray
    cells: Cells
    conditions: FloatArray

    def by_asset(self, values: FloatArray) -> FloatArray:
        """Sums over each asset's windows."""
        return np.add.reduceat(values, self.first)

    def by_window(self, values: FloatArray) -> FloatArray:
        """Each asset's value, repeated for its windows."""
        return values.repeat(np.diff(self.first, append=len(self.change)), axis=0)

    def ages(self, factor: FloatArray) -> FloatArray:
        """Each cell's exposure since its asset's start, as a share of the greatest."""
        steps, first = factor * self.cells.weight, self.cells.first[self.first]
        before = steps.cumsum() - steps
        offset = (self.first_age - before[first]).repeat(np.diff(first, append=len(steps)))
        ages = before + steps / 2 + offset
        return ages / ages.max()


def windows_of(sisters: Sequence[Asset]) -> Windows | None:
    """The group's windows, with the drivers that most sisters have. Large inputs are thinned."""
    sisters = [asset for asset in sisters if asset.signal.span > 0 and asset.drivers]
    counts = Counter(name for a in sisters for name, driver in a.drivers.items() if len(driver))
    names = tuple(sorted(name for name, count in counts.items() if 2 * count > len(sisters)))
    logged = [(a, logs) for a in sisters if (logs := logs_of(a, names))]
    if not logged:
        return None
    most = int(np.clip(_MOST_WINDOWS // len(logged), _FEWEST_READINGS, _MOST_READINGS))
    logged = logged[:: sum(min(len(a.signal), most) for a, _ in logged) // (2 * _MOST_WINDOWS) + 1]
    times, values = zip(*(_thinned(asset.signal, most) for asset, _ in logged), strict=True)
    step = float(np.median(np.concatenate([np.diff(t) for t in times]))) / _CELLS_IN_A_WINDOW
    parts = [Cells.of(time, step) for time in times]
    cells = Cells.joined(parts)
    means = np.vstack(
        [cell_means(logs, part) for (_, logs), part in zip(logged, parts, strict=True)]
    )
    coverage = cells.totals(np.isfinite(means)) / cells.totals(np.ones((len(means), 1)))
    useful = _useful(means, coverage)
    covered = coverage[:, useful].min(axis=1, initial=1) >= _COVERED
    if not useful.any() or not covered.any():
        return None
    means, sizes = means[:, useful], np.array([len(time) - 1 for time in times])
    starts = [np.inf if asset.start is None else asset.start for asset, _ in logged]
    return Windows(
        names=tuple(name for name, keep in zip(names, useful, strict=True) if keep),
        step=step,
        change=np.concatenate([np.diff(value) for value in values]),
        end=np.concatenate([time[1:] for time in times]),
        covered=covered,
        first=sizes.cumsum() - sizes,
        first_age=np.maximum(np.array([time[0] for time in times]) - starts, 0),
        cells=cells,
        conditions=np.where(np.isfinite(means), means, np.nanmean(means, axis=0)),
    )


def _useful(means: FloatArray, coverage: FloatArray) -> BoolArray:
    """The drivers that vary, and cover at least half as many windows as the fullest does."""
    high, low = np.fmax.reduce(means), np.fmin.reduce(means)
    filled = (coverage >= _COVERED).sum(axis=0) * (high - low > 1e-9 * np.abs(high))
    return (filled > 0) & (2 * filled >= filled.max())


def _thinned(signal: Signal, most: int) -> tuple[FloatArray, FloatArray]:
    """At most `most` readings, each the mean of a run."""
    time, value = average_repeats(signal.time, signal.value)
    if len(time) <= most:
        return time, value
    run = np.arange(len(time)) * most // len(time)
    count = np.bincount(run)
    return np.bincount(run, time) / count, np.bincount(run, value) / count
