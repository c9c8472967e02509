"""The evidence for one model of a series, over a grid that closes in on where it lies.

The grid spans the law's parameters and the ratio of process noise to noise, all on log scales. The
first level, the size and, unless it is given, the noise variance are integrated out exactly.
"""

import math
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Literal

import numpy as np

from wearcast.core.arrays import BoolArray, FloatArray, evenly
from wearcast.kalman.families import Family
from wearcast.kalman.filter import sweep

# The smallest noise variance that sums of squares in record units can resolve.
LEAST_NOISE = 1e-14
# Flat priors on the first level and on the size are this many record units wide.
_WIDTH = 3.0
# Cells this far below the best log evidence, four standard deviations out, do not count.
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
    process_variance: float | None = None
    noise_variance: float | None = None
    least_noise: float = LEAST_NOISE

    def thinned(self, most: int) -> "ScaledRecord":
        kept = evenly(len(self.age), most)
        return replace(self, age=self.age[kept], value=self.value[kept])


@dataclass(frozen=True)
class LawModel:
    """A law and a way to depart from it.

    Under "anchored" the level starts from zero, and under "free" from anywhere; in both, the level
    has the process noise. Under "bending" it starts from anywhere, and the rate has the process
    noise. `still` is the prior probability that the process noise is too small to show.
    """

    family: Family
    kind: Literal["anchored", "free", "bending"]
    still: float = 0.4

    @property
    def odds(self) -> float:
        return self.family.odds * {"anchored": 2.0, "free": 1.0, "bending": 0.3}[self.kind]

    def freedom(self, readings: int) -> int:
        return readings - (self.kind != "anchored") - (self.family.size is not None)

    def shapes(self, age: FloatArray, parameters: FloatArray, first_age: float) -> FloatArray:
        """A column per set of parameters, scaled to rise by 1 from `first_age` to age 1."""
        law = self.family.law(*parameters)
        first, last = law.shape(np.array([[first_age], [1.0]]))
        return law.shape(age[:, None]) / np.where(last > first, last - first, 1)


@dataclass(frozen=True, eq=False)
class Grid:
    """Cells with a row per ratio and a column per set of the law's parameters.

    `box` bounds the logs of the parameters and, last, of the ratio. `log_mass` is each cell's log
    likelihood times its prior. Given a cell and its noise variance, the size is normal, and so is
    the level at age 0 given the size; their variances are in units of the noise variance.
    """

    model: LawModel
    box: FloatArray
    parameters: FloatArray
    ratio: FloatArray
    log_likelihood: FloatArray
    log_mass: FloatArray
    noise_variance: FloatArray
    freedom: float  # the noise variance's degrees of freedom; infinite if it is given
    size: FloatArray
    size_variance: FloatArray
    start: FloatArray
    start_on_size: FloatArray
    start_variance: FloatArray

    @cached_property
    def mean_noise_variance(self) -> FloatArray:
        """The posterior mean. It is capped, since with very few readings it would be infinite."""
        return self.noise_variance / max(1 - 2 / self.freedom, 0.15)

    @property
    def log_evidence(self) -> float:
        peak = self.log_mass.max()
        return float(peak + np.log(np.exp(self.log_mass - peak).sum()))


def explore(
    model: LawModel, record: ScaledRecord, points: int, box: FloatArray | None = None
) -> Grid:
    """Close in on the law's parameters and then on the ratio, from `box` or from their limits.

    The order matters: until the law is right, the evidence makes up for it with process noise.
    """
    box = _limits(model, record) if box is None else box
    while True:
        grid = _weigh(model, record, box, points)
        closer = _closer(grid, grid.log_mass >= grid.log_mass.max() - _DEPTH, points)
        gains = np.diff(closer)[:, 0] < 0.65 * np.diff(box)[:, 0]
        gains &= np.diff(box)[:, 0] > 1e-9
        gains[-1] &= not gains[:-1].any()
        if not gains.any():
            return grid
        box = np.where(gains[:, None], closer, box)


def extend(grid: Grid, record: ScaledRecord, points: int) -> Grid:
    """Carry a thinned record's grid over to the whole, looking afresh if its ratio was far off."""
    whole = explore(grid.model, record, points, grid.box)
    if len(whole.ratio) == 1 or 0 < whole.log_mass.max(axis=1).argmax() < points - 1:
        return whole
    box = np.vstack([grid.box[:-1], _limits(grid.model, record)[-1]])
    return explore(grid.model, record, points, box)


def likeliest(grid: Grid, record: ScaledRecord, points: int) -> tuple[float, float]:
    """The process and noise variances at the likelihood's peak."""
    while len(grid.ratio) > 1 and np.ptp(grid.box[-1]) > 1e-3:
        peak = grid.log_likelihood.argmax() // grid.log_likelihood.shape[1]
        ratios = _edges(grid.box, points)[[max(peak - 1, 0), min(peak + 2, points)]]
        grid = _weigh(grid.model, record, np.vstack([grid.box[:-1], ratios]), points)
    row, column = np.unravel_index(grid.log_likelihood.argmax(), grid.log_likelihood.shape)
    noise = float(grid.noise_variance[row, column])
    return float(grid.ratio[row]) * noise, noise


def _ratio_prior(model: LawModel, record: ScaledRecord) -> tuple[FloatArray, list[float]]:
    """Knots of the log ratio's distribution function.

    The five knots bound four ranges of process noise: negligible, slight, about as large as the
    noise, and far larger. Readings can rule out the third but seldom the second, so the third gets
    more weight. If one variance is given, the outer knots move out to leave the other free.
    """
    count, span = len(record.age), 1 - record.age[0]
    hiding = float(count) ** (3 if model.kind == "bending" else 1)
    knots = np.array([0.003 / count, 1 / count, 0.3 * hiding, 10 * hiding, 1e5 * hiding]) / span
    knots[0] = min(knots[0], record.process_variance or np.inf)
    knots[-1] = max(knots[-1], hiding / span / (record.noise_variance or np.inf))
    return np.log(knots), [0, *(1 - (1 - model.still) * left for left in (1, 0.8, 0.15, 0))]


def _limits(model: LawModel, record: ScaledRecord) -> FloatArray:
    laws = [np.log([one.low, one.high]) for one in model.family.ranges]
    return np.array([*laws, _ratio_prior(model, record)[0][[0, -1]]])


def _edges(box: FloatArray, points: int) -> FloatArray:
    """The cells' edges along the log ratio."""
    return box[-1, 0] + (box[-1, 1] - box[-1, 0]) * np.arange(points + 1) / points


def _closer(grid: Grid, likely: BoolArray, points: int) -> FloatArray:
    """The box around the likely cells, with one cell to spare."""
    places = np.array(likely.T.reshape(*[points] * (len(grid.box) - 1), -1).nonzero())
    ends = np.column_stack([places.min(axis=1) - 1, places.max(axis=1) + 2]).clip(0, points)
    closer = grid.box[:, :1] + np.diff(grid.box) * ends / points
    if len(grid.ratio) == 1:
        closer[-1] = grid.box[-1]
    return closer


def _weigh(model: LawModel, record: ScaledRecord, box: FloatArray, points: int) -> Grid:
    *axes, ratio = np.exp(box[:, :1] + np.diff(box) * (np.arange(points) + 0.5) / points)
    parameters = np.array([axis.ravel() for axis in np.meshgrid(*axes, indexing="ij")])
    prior = np.diff(np.interp(_edges(box, points), *_ratio_prior(model, record)))
    process, noise = record.process_variance, record.noise_variance
    if process is not None and (noise is not None or process == 0):
        ratio, prior = np.array([process / (noise or 1)]), np.ones(1)
    prior *= model.odds * np.prod((np.diff(box) / np.diff(_limits(model, record)))[:-1] / points)
    sums, start = _filtered(model, record, parameters, ratio)
    squares, cross, information, log_determinant = sums

    freedom, size = model.freedom(len(record.age)), cross / information
    residual = np.maximum(squares - size * cross, 0)
    constant = (freedom - len(record.age)) * math.log(_WIDTH)
    known = bool(process) or noise is not None
    if known:
        variance = np.zeros_like(residual) + (noise or (process or 0) / ratio[:, None])
    else:
        variance = np.maximum(residual / freedom, record.least_noise)
        # What integrating over the noise variance adds to the likelihood's peak.
        constant += math.lgamma(freedom / 2) + freedom / 2 * (1 - math.log(freedom / 2))
    misfit = log_determinant + np.log(information) + freedom * np.log(2 * np.pi * variance)
    log_likelihood = constant - (misfit + residual / variance) / 2
    return Grid(
        model,
        box,
        parameters,
        ratio,
        log_likelihood,
        log_likelihood + np.log(prior)[:, None],
        variance,
        math.inf if known else freedom,
        size,
        1 / information,
        *start,
    )


def _filtered(
    model: LawModel, record: ScaledRecord, parameters: FloatArray, ratio: FloatArray
) -> tuple[tuple[FloatArray, ...], tuple[FloatArray, FloatArray, FloatArray]]:
    """The likelihood's four sums, as in `Sweep`, and the level at age 0, as in `Grid`.

    The filter runs from the last reading back, so that it ends where an anchor holds the level.
    """
    age = record.age[::-1]
    shapes, steps = model.shapes(age, parameters, age[-1]), -np.diff(age)
    level, rate = (0 * ratio, ratio) if model.kind == "bending" else (ratio, 0 * ratio)
    times = np.repeat(steps[:, None], shapes.shape[1], axis=1)
    end = sweep(record.value[::-1].copy(), np.diff(shapes, axis=0), times, steps, level, rate)
    squares, cross, information, log_determinant = end[:4]
    start, start_on_size = end.level - record.zero, end.level_gain - shapes[-1]
    if model.kind == "anchored":
        variance = end.level_variance + ratio[:, None] * age[-1]
        squares += start**2 / variance
        cross -= start * start_on_size / variance
        information += start_on_size**2 / variance
        log_determinant += np.log(variance)
    if model.family.size is None:
        information += 1
    return end[:4], (start, start_on_size, end.level_variance)
