"""The posterior of one model of a series, on a grid that closes in on where it lies.

The grid spans the law's parameters and the ratio of process noise to noise, all on log scales. The
first level, the size and, unless it is given, the noise variance are integrated out exactly.
"""

import math
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Literal

import numpy as np

from wearcast.core.arrays import FloatArray, evenly
from wearcast.kalman.filter import FilterEnd, filter_grid
from wearcast.kalman.laws import Family

# The smallest noise variance that sums of squares in record units can resolve.
LEAST_NOISE = 1e-14
# Past this many readings, models are chosen on a thinned series and then fitted to it all.
_LONG = 8_000
# Flat priors on the first level and on the size are this many record units wide.
_PRIOR_WIDTH = 3.0
# Cells this far below the best log mass, four standard deviations out, do not count.
_DEPTH = 8.0


@dataclass(frozen=True, eq=False)
class ScaledRecord:
    """Readings in record units: the last age is 1, and the values span 1.

    `zero` is where the user's zero lies. The variances are those given by hand, if any. The
    noise variance is otherwise sought from `least_noise` up.
    """

    age: FloatArray
    value: FloatArray
    zero: float
    process_variance: float | None
    noise_variance: float | None
    least_noise: float


@dataclass(frozen=True)
class LawModel:
    """A law and a way to depart from it.

    Under "anchored" the level starts from zero, and under "free" from anywhere; in both, the level
    has the process noise. Under "bending" it starts from anywhere, and the rate has the process
    noise.
    """

    family: Family
    kind: Literal["anchored", "free", "bending"]
    chance_exact: float = 0.4  # The prior probability that the process noise is too small to show.

    @property
    def odds(self) -> float:
        return self.family.odds * {"anchored": 2.0, "free": 1.0, "bending": 0.3}[self.kind]

    def dof(self, readings: int) -> int:
        """The degrees of freedom that the first level and the size leave."""
        return readings - (self.kind != "anchored") - (self.family.size is not None)

    def shapes(self, age: FloatArray, parameters: FloatArray, first_age: float) -> FloatArray:
        """A column per set of parameters, scaled to rise by 1 from `first_age` to age 1."""
        law = self.family.law(*parameters)
        first, last = law.shape(np.array([[first_age], [1.0]]))
        return law.shape(age[:, None]) / np.where(last > first, last - first, 1)

    def split(self, process: FloatArray) -> tuple[FloatArray, FloatArray]:
        """Process variances as those of the level and those of the rate."""
        none = np.zeros(len(process))
        return (none, process) if self.kind == "bending" else (process, none)


@dataclass(frozen=True, eq=False)
class Grid:
    """Cells with a row per ratio and a column per set of the law's parameters.

    Given a cell and its noise variance, the size is normal, and so is the level at age 0 given the
    size. Their variances are in units of the noise variance.
    """

    model: LawModel
    box: FloatArray  # The bounds of the parameters' logs and, last, of the ratio's.
    parameters: FloatArray
    ratio: FloatArray
    log_likelihood: FloatArray
    log_mass: FloatArray  # The log of the likelihood times the prior.
    noise_variance: FloatArray
    dof: float  # Of the noise variance; infinite if it is given.
    size: FloatArray
    size_variance: FloatArray
    start: FloatArray  # The level at age 0 is start + size * start_on_size.
    start_on_size: FloatArray
    start_variance: FloatArray

    @cached_property
    def mean_noise_variance(self) -> FloatArray:
        """The posterior mean. It is capped, since with very few readings it would be infinite."""
        return self.noise_variance / max(1 - 2 / self.dof, 0.15)

    @property
    def log_evidence(self) -> float:
        peak = self.log_mass.max()
        return float(peak + np.log(np.exp(self.log_mass - peak).sum()))


def fit_grids(models: list[LawModel], record: ScaledRecord) -> tuple[Grid, ...]:
    """A grid for each model or, on a long record, for the best one or two."""
    kept = evenly(len(record.age), _LONG)
    thinned = replace(record, age=record.age[kept], value=record.value[kept])
    grids = [GridSearch(model, thinned).close_in() for model in models]
    if len(record.age) <= _LONG:
        return tuple(grids)
    grids.sort(key=lambda grid: -grid.log_evidence)
    unbent = next(grid for grid in grids if grid.model.kind != "bending")  # It gives the law.
    chosen = dict.fromkeys([unbent, grids[0]])
    return tuple(GridSearch(grid.model, record).resume(grid.box) for grid in chosen)


class GridSearch:
    """Evaluates one model of one record on grids with `points` cells along each axis."""

    def __init__(self, model: LawModel, record: ScaledRecord) -> None:
        self.model, self.record, ranges = model, record, model.family.ranges
        self.points = 17 if len(record.age) <= _LONG else 8 if len(ranges) < 2 else 5
        self.knots, self.cumulative_prior = _ratio_prior(model, record)
        bounds = [np.log([each.low, each.high]) for each in ranges]
        self.limits = np.array([*bounds, self.knots[[0, -1]]])

    def close_in(self, box: FloatArray | None = None) -> Grid:
        """Shrink the box along the law's parameters, and then along the ratio.

        The order matters: until the law is right, the evidence makes up for it with process noise.
        """
        box = self.limits if box is None else box
        while True:
            grid = self._evaluate(box)
            closer, widths = self._around_likely_cells(grid), np.diff(box)[:, 0]
            shrinks = (np.diff(closer)[:, 0] < 0.65 * widths) & (widths > 1e-9)
            shrinks[-1] &= not shrinks[:-1].any()
            if not shrinks.any():
                return grid
            box = np.where(shrinks[:, None], closer, box)

    def resume(self, box: FloatArray) -> Grid:
        """Go on from a thinned record's box, looking afresh if the best ratio is at its edge."""
        grid = self.close_in(box)
        if len(grid.ratio) == 1 or 0 < grid.log_mass.max(axis=1).argmax() < self.points - 1:
            return grid
        return self.close_in(np.vstack([box[:-1], self.limits[-1]]))

    def likeliest_variances(self, grid: Grid) -> tuple[float, float]:
        """The process and noise variances at the likelihood's peak."""
        while True:
            row, column = np.unravel_index(grid.log_likelihood.argmax(), grid.log_likelihood.shape)
            if len(grid.ratio) == 1 or np.ptp(grid.box[-1]) <= 1e-3:
                noise = float(grid.noise_variance[row, column])
                return float(grid.ratio[row]) * noise, noise
            ratios = self._ratio_edges(grid.box)[np.clip([row - 1, row + 2], 0, self.points)]
            grid = self._evaluate(np.vstack([grid.box[:-1], ratios]))

    def _ratio_edges(self, box: FloatArray) -> FloatArray:
        return box[-1, 0] + (box[-1, 1] - box[-1, 0]) * np.arange(self.points + 1) / self.points

    def _around_likely_cells(self, grid: Grid) -> FloatArray:
        """The box that holds them, with one cell to spare."""
        likely, points = grid.log_mass >= grid.log_mass.max() - _DEPTH, self.points
        cells = np.array(likely.T.reshape(*[points] * (len(grid.box) - 1), -1).nonzero())
        ends = np.column_stack([cells.min(axis=1) - 1, cells.max(axis=1) + 2]).clip(0, points)
        box = grid.box[:, :1] + np.diff(grid.box) * ends / points
        if len(grid.ratio) == 1:
            box[-1] = grid.box[-1]
        return box

    def _evaluate(self, box: FloatArray) -> Grid:
        """Each cell's diffuse likelihood and its prior, at its centre."""
        model, record, points = self.model, self.record, self.points
        *axes, ratio = np.exp(box[:, :1] + np.diff(box) * (np.arange(points) + 0.5) / points)
        parameters = np.array([axis.ravel() for axis in np.meshgrid(*axes, indexing="ij")])
        prior = np.diff(np.interp(self._ratio_edges(box), self.knots, self.cumulative_prior))
        process, noise = record.process_variance, record.noise_variance
        if process is not None and (noise is not None or process == 0):  # The ratio is given.
            ratio, prior = np.array([process / (noise or 1)]), np.ones(1)
        prior *= model.odds * np.prod((np.diff(box) / np.diff(self.limits))[:-1] / points)

        end, start, start_on_size = self._filter(parameters, ratio)
        dof, size = model.dof(len(record.age)), end.cross / end.information
        residual = np.maximum(end.squares - size * end.cross, 0)
        constant = (dof - len(record.age)) * math.log(_PRIOR_WIDTH)
        if noise_is_known := bool(process) or noise is not None:
            variance = np.zeros_like(residual) + (noise or (process or 0) / ratio[:, None])
        else:
            variance = np.maximum(residual / dof, record.least_noise)
            # This is what integrating over the noise variance adds to the likelihood's peak.
            constant += math.lgamma(dof / 2) + dof / 2 * (1 - math.log(dof / 2))
        logs = end.log_determinant + np.log(end.information) + dof * np.log(2 * np.pi * variance)
        log_likelihood = constant - (logs + residual / variance) / 2
        return Grid(
            model,
            box,
            parameters,
            ratio,
            log_likelihood,
            log_likelihood + np.log(prior)[:, None],
            variance,
            math.inf if noise_is_known else dof,
            size,
            1 / end.information,
            start,
            start_on_size,
            end.level_variance,
        )

    def _filter(
        self, parameters: FloatArray, ratio: FloatArray
    ) -> tuple[FilterEnd, FloatArray, FloatArray]:
        """The filter's sums, and `start` and `start_on_size` as in `Grid`.

        The filter runs from the last reading back, so that an anchor is one more exact reading.
        """
        model, age, value = self.model, self.record.age[::-1], self.record.value[::-1].copy()
        shapes, steps = model.shapes(age, parameters, age[-1]), -np.diff(age)
        level_time = np.repeat(steps[:, None], shapes.shape[1], axis=1)
        moves = np.diff(shapes, axis=0)
        end = FilterEnd(*filter_grid(value, moves, level_time, steps, *model.split(ratio)))
        start, start_on_size = end.level - self.record.zero, end.level_gain - shapes[-1]
        if model.kind == "anchored":
            variance = end.level_variance + ratio[:, None] * age[-1]
            end.squares[:] += start**2 / variance
            end.cross[:] -= start * start_on_size / variance
            end.information[:] += start_on_size**2 / variance
            end.log_determinant[:] += np.log(variance)
        if model.family.size is None:  # The readings say nothing of the size, so hold it at 0.
            end.information[:] += 1
        return end, start, start_on_size


def _ratio_prior(model: LawModel, record: ScaledRecord) -> tuple[FloatArray, list[float]]:
    """Knots of the log ratio, and its prior distribution function at them.

    The five knots bound four ranges of process noise: negligible, slight, about as large as the
    noise, and far larger. Readings can rule out the third but seldom the second, so the third gets
    more weight. If one variance is given, the outer knots move out to leave the other free.
    """
    count, span = len(record.age), 1 - record.age[0]
    even = float(count) ** (3 if model.kind == "bending" else 1)  # One step then equals the noise.
    knots = np.array([0.003 / count, 1 / count, 0.3 * even, 10 * even, 1e5 * even]) / span
    knots[0] = min(knots[0], record.process_variance or np.inf)
    knots[-1] = max(knots[-1], even / span / (record.noise_variance or np.inf))
    above = [(1 - model.chance_exact) * share for share in (1, 0.8, 0.15, 0)]
    return np.log(knots), [0, *(1 - chance for chance in above)]
