"""Correcting a series: the smoother, averaged over laws and variances by their evidence.

After Liu et al., "Kalman filter based method for processing small noisy sample data", with the
variances estimated and the law's own increments in the state equation.
"""

from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np
from scipy.special import stdtrit

from wearcast.core.arrays import BoolArray, FloatArray, IntArray
from wearcast.core.measures.gauge import Rounding
from wearcast.core.numerics.draws import Draws
from wearcast.kalman.families import Family
from wearcast.kalman.filter import track
from wearcast.kalman.laws import families_for
from wearcast.kalman.smoothing.als import autocovariance_least_squares
from wearcast.kalman.smoothing.evidence import (
    LEAST_NOISE,
    Grid,
    LawModel,
    ScaledRecord,
    explore,
    extend,
    likeliest,
)
from wearcast.kalman.smoothing.result import Estimates, Fit, FittedLaw, summarise
from wearcast.kalman.smoothing.specification import ModelSpecification, StateModel

# Past this many readings, models are chosen on a thinned series and then fitted to it all.
_LONG = 8_000
# The prior chance of negligible process noise, in models that exist to supply process noise.
_SELDOM_STILL = 0.02


@dataclass(frozen=True, eq=False)
class LawFit:
    """A posterior over models. The user's value is `scale * (value - record.zero)`, and the user's
    time is `origin + length * age`."""

    record: ScaledRecord
    grids: tuple[Grid, ...]
    origin: float
    length: float
    scale: float
    rounding: Rounding

    @property
    def noise_variance(self) -> float:
        """The posterior median of a reading's noise variance."""
        variances = _joined([grid.noise_variance for grid in self.grids])
        middle = np.quantile(variances, 0.5, weights=_weights(self.grids), method="inverted_cdf")
        return float(self.rounding.of_one_reading(self.scale**2 * middle))

    @property
    def process_variance(self) -> float:
        """The posterior mean, per unit of the user's time, of the level's process variance."""
        grids = tuple(grid for grid in self.grids if grid.model.kind != "bending")
        variances = [grid.ratio[:, None] * grid.noise_variance for grid in grids]
        return self.scale**2 / self.length * float(_weights(grids) @ _joined(variances))

    def estimates(
        self, time: FloatArray, value: FloatArray, used: BoolArray, *, forward: bool = False
    ) -> Estimates:
        """Run the likely cells over these readings, and join their answers."""
        age = np.r_[0.0, (time - self.origin) / self.length]
        value = np.r_[0.0, value / self.scale] + self.record.zero
        mean, scatter, rate, total = (np.zeros(len(time)) for _ in range(4))
        for grid, cell, share in _cells(self.grids, int(np.clip(2e6 // len(time), 6, 64))):
            level, variance, slope = self._run(grid, cell, age, value, used, forward)
            total += share
            step = level - mean
            mean += share / total * step
            scatter += share * (variance + step * (level - mean))
            rate += share * slope
        scale = self.scale
        return Estimates(
            scale * (mean - self.record.zero), scale * np.sqrt(scatter), scale / self.length * rate
        )

    def _run(
        self,
        grid: Grid,
        cell: tuple[int, int],
        age: FloatArray,
        value: FloatArray,
        used: BoolArray,
        forward: bool,
    ) -> tuple[FloatArray, FloatArray, FloatArray]:
        """Level, variance and rate in one cell. The first row is the anchor, at age 0."""
        model, first = grid.model, self.record.age[0]
        parameters = grid.parameters[..., cell[1] : cell[1] + 1]
        process, still = grid.ratio[cell[0]] * np.diff(age), np.zeros(len(age) - 1)
        steps = (still, process) if model.kind == "bending" else (process, still)
        precision = np.r_[1e16 * (model.kind == "anchored"), used]
        shape = model.shapes(age, parameters, first)[:, 0]
        states = track(value, precision, np.diff(shape), *steps, forward=forward)
        # A slowing power law is vertical at age 0, so there the slope is that of the first step.
        nudge = np.where(age > 0, 1e-6 * age, age[age.searchsorted(0, "right")])
        slope = (model.shapes(age + nudge, parameters, first)[:, 0] - shape) / nudge
        variance = grid.mean_noise_variance[cell] * states.level_variance
        return states.level[1:], variance[1:], (states.size * slope)[1:]

    def law(self, level: float = 0.9) -> FittedLaw:
        """The likeliest law, with intervals of that level given that it is the right one.

        If its size may well be zero, the constant law is given instead, where that was tried.
        """
        law = self._law_of(self.best, level)
        flat = [grid for grid in self.grids if grid.model.family.size is None]
        return self._law_of(flat[0], level) if flat and law.pace == "no trend" else law

    def _law_of(self, grid: Grid, level: float) -> FittedLaw:
        draws = Draws()
        family, ranges = grid.model.family, grid.model.family.ranges
        column, row = np.divmod(_drawn((grid,), draws.count), len(grid.ratio))
        uniform = draws.uniform("law", 2 + len(ranges))
        misses = stdtrit(min(grid.freedom, 1e6), uniform[:2])
        misses *= np.sqrt(grid.noise_variance[row, column])
        samples = {}
        for i, one in enumerate(ranges):
            width = np.ptp(grid.box[i]) / len(np.unique(grid.parameters[i]))
            drawn = grid.parameters[i, column] * np.exp(width * (uniform[2 + i] - 0.5))
            samples[one.name] = drawn * (self.length if one.is_time else 1)
        size = grid.size[row, column] + misses[0] * np.sqrt(grid.size_variance[row, column])
        if family.size is not None:
            ends = self.length * np.array([[self.record.age[0]], [1.0]])
            first, last = family.law(*samples.values()).shape(ends)
            samples = {family.size: self.scale * size / (last - first), **samples}
        if grid.model.kind == "free":
            start = grid.start[row, column] + size * grid.start_on_size[row, column]
            start += misses[1] * np.sqrt(grid.start_variance[row, column])
            samples["start"] = self.scale * start
        return summarise(family, samples, self.origin, self.length, level)

    @property
    def best(self) -> Grid:
        grids = [grid for grid in self.grids if grid.model.kind != "bending"]
        return max(grids, key=lambda grid: grid.log_evidence)


def fit_series(
    time: FloatArray, value: FloatArray, start: float | None, specification: ModelSpecification
) -> Fit:
    """Fit the specified law, or the user's own model, to sorted readings at three or more times."""
    if not isinstance(specification.law, StateModel):
        return fit_law(time, value, start, specification)
    from wearcast.kalman.smoothing.extended import fit_states  # Its solvers are slow to import.

    return fit_states(time, value, start, specification.law, specification)


def fit_law(
    time: FloatArray, value: FloatArray, start: float | None, specification: ModelSpecification
) -> LawFit:
    """Age counts from `start`, or from the first reading."""
    origin = float(time[0] if start is None else min(start, time[0]))
    length, centre = float(time[-1]) - origin, float(value[-1])
    scale = float(np.ptp(value)) or abs(centre) or 1.0
    process, noise = specification.process_variance, specification.noise_variance
    rounding = (
        Rounding.of(value) if specification.variances == "auto" and noise is None else Rounding()
    )
    record = ScaledRecord(
        (time - origin) / length,
        (value - centre) / scale,
        -centre / scale,
        None if process is None else process * length / scale**2,
        None if noise is None else max(noise / scale**2, LEAST_NOISE),
        max(rounding.shared_variance / scale**2, LEAST_NOISE),
    )
    bending = specification.variances == "auto" and process is None
    grids = _explored(_models(families_for(str(specification.law)), len(time), bending), record)
    found = LawFit(record, grids, origin, length, scale, rounding)
    if specification.variances == "auto" or None not in (process, noise):
        return found
    best = found.best
    if specification.variances == "ml":
        process, noise = likeliest(best, record, _points(best.model, record))
    else:
        step = (1 - record.age[0]) / (len(time) - 1)
        guess = found.process_variance * length * step / found.noise_variance
        departure = (value - found._law_of(best, 0.9).curve(time)) / scale
        process, noise = autocovariance_least_squares(departure, guess)
        process, noise = process / step, max(noise, LEAST_NOISE)
    record = replace(record, process_variance=process, noise_variance=noise)
    return replace(found, record=record, grids=_explored([best.model], record))


def _models(families: tuple[Family, ...], readings: int, bending: bool) -> list[LawModel]:
    """The models that leave a degree of freedom, or else all of them."""
    if [family.size for family in families] == [None]:
        return [LawModel(families[0], "free", _SELDOM_STILL)]
    models = []
    for family in families:
        models.append(LawModel(family, "free"))
        if family.size is not None:
            models.append(LawModel(family, "anchored"))
            models += [LawModel(family, "bending", _SELDOM_STILL)] * bending
    spare = [model for model in models if model.freedom(readings) > len(model.family.ranges)]
    return spare or models


def _points(model: LawModel, record: ScaledRecord) -> int:
    return 17 if len(record.age) <= _LONG else 8 if len(model.family.ranges) < 2 else 5


def _explored(models: list[LawModel], record: ScaledRecord) -> tuple[Grid, ...]:
    thin = record.thinned(_LONG)
    grids = [explore(model, thin, _points(model, thin)) for model in models]
    if len(record.age) <= _LONG:
        return tuple(grids)
    grids.sort(key=lambda grid: -grid.log_evidence)
    for_level = next(grid for grid in grids if grid.model.kind != "bending")
    chosen = dict.fromkeys([for_level, grids[0]])
    return tuple(extend(grid, record, _points(grid.model, record)) for grid in chosen)


def _joined(parts: list[FloatArray]) -> FloatArray:
    """Every grid's cells in one row, the ratio running fastest."""
    return np.concatenate([part.T.ravel() for part in parts])


def _weights(grids: tuple[Grid, ...]) -> FloatArray:
    log_mass = _joined([grid.log_mass for grid in grids])
    weight = np.exp(log_mass - log_mass.max())
    return weight / weight.sum()


def _drawn(grids: tuple[Grid, ...], count: int) -> IntArray:
    """Places among the joined cells, drawn systematically in proportion to their mass."""
    return _weights(grids).cumsum().searchsorted((np.arange(count) + 0.5) / count)


def _cells(grids: tuple[Grid, ...], count: int) -> Iterator[tuple[Grid, tuple[int, int], float]]:
    """The distinct cells among `count` draws, each with its share of them."""
    firsts = np.cumsum([0, *(grid.log_mass.size for grid in grids)])
    for index, times in zip(*np.unique(_drawn(grids, count), return_counts=True), strict=True):
        which = int(firsts.searchsorted(index, "right")) - 1
        column, row = divmod(int(index - firsts[which]), len(grids[which].ratio))
        yield grids[which], (row, column), times / count
