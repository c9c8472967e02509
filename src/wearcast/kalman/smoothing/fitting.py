"""Fitting a series: the Kalman smoother, averaged over laws and variances by their evidence.

After Liu et al., "Kalman filter based method for processing small noisy sample data", with the
variances estimated and the law's own increments in the state equation.
"""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import partial

import numpy as np
from numpy.typing import ArrayLike
from scipy.special import stdtrit

from wearcast.core.arrays import BoolArray, FloatArray, IntArray
from wearcast.core.forecast import sample_quantiles
from wearcast.core.measures.gauge import Rounding
from wearcast.core.numerics.draws import Draws
from wearcast.kalman.filter import estimate_states
from wearcast.kalman.laws import Family, families_for
from wearcast.kalman.smoothing.grids import (
    LEAST_NOISE,
    Grid,
    GridSearch,
    LawModel,
    ScaledRecord,
    fit_grids,
)
from wearcast.kalman.smoothing.result import Estimates, FittedLaw, Interval, SeriesFit
from wearcast.kalman.smoothing.specification import ModelSpecification, StateModel

# The prior chance of negligible process noise, in models that exist to supply process noise.
_SELDOM_EXACT = 0.02
_ANCHOR_PRECISION = 1e16  # An anchor is a reading of zero at age 0, with next to no noise.


def fit_series(
    time: FloatArray, value: FloatArray, start: float | None, specification: ModelSpecification
) -> SeriesFit:
    """Fit the specified law, or the user's own model, to sorted readings at three or more times.

    Age counts from `start`, or from the first reading.
    """
    law, method = specification.law, specification.variances
    if isinstance(law, StateModel):
        from wearcast.kalman.smoothing.extended import fit_states  # Its solvers are slow to import.

        return fit_states(time, value, start, law, specification)
    origin = float(time[0] if start is None else min(start, time[0]))
    length, centre = float(time[-1]) - origin, float(value[-1])
    scale = float(np.ptp(value)) or abs(centre) or 1.0
    process, noise = specification.process_variance, specification.noise_variance
    rounding = Rounding.of(value) if method == "auto" and noise is None else Rounding()
    record = ScaledRecord(
        age=(time - origin) / length,
        value=(value - centre) / scale,
        zero=-centre / scale,
        process_variance=None if process is None else process * length / scale**2,
        noise_variance=None if noise is None else max(noise / scale**2, LEAST_NOISE),
        least_noise=max(rounding.shared_variance / scale**2, LEAST_NOISE),
    )
    models = _models(families_for(law), len(time), bending=method == "auto" and process is None)
    fit = LawFit(record, fit_grids(models, record), origin, length, scale, rounding)
    if method == "auto" or None not in (process, noise):
        return fit

    # The other methods find one pair of variances for the best model, which is then fitted again.
    best = fit.best_grid
    if method == "ml":
        process, noise = GridSearch(best.model, record).likeliest_variances(best)
    else:
        step = (1 - record.age[0]) / (len(time) - 1)
        guess = fit.process_variance * length * step / fit.noise_variance
        residuals = (value - fit.law_of(best).curve(time)) / scale
        process, noise = _autocovariance_least_squares(residuals, guess)
        process, noise = process / step, max(noise, LEAST_NOISE)
    record = replace(record, process_variance=process, noise_variance=noise)
    return replace(fit, record=record, grids=fit_grids([best.model], record))


def _models(families: tuple[Family, ...], readings: int, bending: bool) -> list[LawModel]:
    """The models of these laws that leave a degree of freedom, or else all of them."""
    if [family.size for family in families] == [None]:  # This is a random walk.
        return [LawModel(families[0], "free", _SELDOM_EXACT)]
    models = []
    for family in families:
        models.append(LawModel(family, "free"))
        if family.size is not None:
            models.append(LawModel(family, "anchored"))
            if bending:
                models.append(LawModel(family, "bending", _SELDOM_EXACT))
    return [model for model in models if model.dof(readings) > len(model.family.ranges)] or models


def _autocovariance_least_squares(value: FloatArray, ratio: float) -> tuple[float, float]:
    """The process variance per step, Q, and the noise variance, R, of a random walk read with noise
    (Odelson et al., "A new autocovariance least-squares method for estimating noise covariances").

    `ratio` is a first guess at Q / R, which sets the filter's steady gain L. With B = 1 - L, its
    innovations have autocovariances that are linear in Q and R, whatever the guess:

        P = (Q + L^2 R) / (1 - B^2);  c_0 = P + R;  c_j = B^j P - B^(j - 1) L R
    """
    from scipy.optimize import nnls  # It is slow to import, and seldom needed.

    count = len(value)
    ratio = float(np.clip(ratio, (20 / count) ** 2, 100))
    gain = 2 / (1 + np.sqrt(1 + 4 / ratio))
    zeros = np.zeros(count - 1)
    states = estimate_states(value, np.ones(count), zeros, zeros + ratio, zeros, forward=True)
    memory = min(int(3 / gain), count // 4)  # The filter takes this many steps to settle.
    innovations = (value[1:] - states.level[:-1])[memory:]
    lag = np.arange(min(max(memory, 5), len(innovations)))
    power = np.abs(np.fft.rfft(innovations, 2 * len(innovations))) ** 2
    autocovariance = np.fft.irfft(power)[lag] / (len(innovations) - lag)
    decay = 1 - gain
    per_process = decay**lag / (1 - decay**2)
    per_noise = gain**2 * per_process + np.where(lag, -gain * decay ** (lag - 1.0), 1)
    scale = autocovariance[0] or 1.0
    design = np.column_stack([per_process, per_noise])
    process, noise = scale * nnls(design, autocovariance / scale)[0]
    return float(process), float(noise)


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
    def best_grid(self) -> Grid:
        return max(self._unbent_grids, key=lambda grid: grid.log_evidence)

    @property
    def _unbent_grids(self) -> list[Grid]:
        """Those whose process noise is in the level, so that their law holds throughout."""
        return [grid for grid in self.grids if grid.model.kind != "bending"]

    @property
    def noise_variance(self) -> float:
        """The posterior median of a reading's noise variance."""
        variances = _flattened([grid.noise_variance for grid in self.grids])
        median = np.quantile(variances, 0.5, weights=_weights(self.grids), method="inverted_cdf")
        return float(self.rounding.of_one_reading(self.scale**2 * median))

    @property
    def process_variance(self) -> float:
        """The posterior mean, per unit of the user's time, of the level's process variance."""
        grids = self._unbent_grids
        variances = _flattened([grid.ratio[:, None] * grid.noise_variance for grid in grids])
        return self.scale**2 / self.length * float(_weights(grids) @ variances)

    def estimates(
        self, time: FloatArray, value: FloatArray, used: BoolArray, *, forward: bool = False
    ) -> Estimates:
        """The mean and the variance over a sample of cells, by Welford's weighted updates."""
        scale, zero, first_age = self.scale, self.record.zero, self.record.age[0]
        # The anchor comes first, and is passed over by models that are not anchored.
        age = np.r_[0.0, (time - self.origin) / self.length]
        value = np.r_[0.0, value / scale] + zero
        # A slowing power law is vertical at age 0, so there the slope is that of the first step.
        nudge = np.where(age > 0, 1e-6 * age, age[age.searchsorted(0, "right")])
        mean, variance, rate = np.zeros((3, len(time)))
        total, count = 0.0, int(np.clip(2e6 // len(time), 6, 64))  # Long series take fewer cells.
        for grid, (row, column), share in _sample_cells(self.grids, count):
            model, parameters = grid.model, grid.parameters[..., column : column + 1]
            shape = model.shapes(age, parameters, first_age)[:, 0]
            slope = (model.shapes(age + nudge, parameters, first_age)[:, 0] - shape) / nudge
            precision = np.r_[_ANCHOR_PRECISION * (model.kind == "anchored"), used]
            process = model.split(grid.ratio[row] * np.diff(age))
            states = estimate_states(value, precision, np.diff(shape), *process, forward=forward)

            level, total = states.level[1:], total + share
            own_variance = grid.mean_noise_variance[row, column] * states.level_variance[1:]
            step = level - mean
            mean += share / total * step
            variance += share * (own_variance + step * (level - mean))
            rate += share * (states.size * slope)[1:]
        level, std = scale * (mean - zero), scale * np.sqrt(variance)
        return Estimates(level, std, scale / self.length * rate)

    def law(self, level: float = 0.9) -> FittedLaw:
        """The likeliest law, with intervals of that level given that it is the right one.

        If its size may well be zero, the constant law is given instead, where that was tried.
        """
        law = self.law_of(self.best_grid, level)
        flat = [grid for grid in self.grids if grid.model.family.size is None]
        return self.law_of(flat[0], level) if flat and law.pace == "no trend" else law

    def law_of(self, grid: Grid, level: float = 0.9) -> FittedLaw:
        """One grid's law, from samples of its parameters in the user's units."""
        draws, family = Draws(), grid.model.family
        column, row = np.divmod(_systematic_sample([grid], draws.count), len(grid.ratio))
        uniform, cell = draws.uniform("law", 2 + len(family.ranges)), (row, column)
        samples = {}
        for i, parameter in enumerate(family.ranges):  # Each is spread evenly within its cell.
            width = np.ptp(grid.box[i]) / len(np.unique(grid.parameters[i]))
            drawn = grid.parameters[i, column] * np.exp(width * (uniform[2 + i] - 0.5))
            samples[parameter.name] = drawn * (self.length if parameter.is_time else 1)
        errors = stdtrit(min(grid.dof, 1e6), uniform[:2]) * np.sqrt(grid.noise_variance[cell])
        size = grid.size[cell] + errors[0] * np.sqrt(grid.size_variance[cell])
        if family.size is not None:
            ends = self.length * np.array([[self.record.age[0]], [1.0]])
            first, last = family.law(*samples.values()).shape(ends)
            samples = {family.size: self.scale * size / (last - first), **samples}
        if grid.model.kind == "free":
            start = grid.start[cell] + size * grid.start_on_size[cell]
            samples["start"] = self.scale * (start + errors[1] * np.sqrt(grid.start_variance[cell]))
        return self._summed_up(family, samples, level)

    def _summed_up(self, family: Family, samples: dict[str, FloatArray], level: float) -> FittedLaw:
        probabilities = 0.5 + level / 2 * np.array([0, -1, 1])
        parameters = {
            name: Interval(*sample_quantiles(drawn, probabilities).tolist())
            for name, drawn in samples.items()
        }
        values = {name: interval.value for name, interval in parameters.items()}
        texts = {name: f"{value:.4g}" for name, value in values.items()}
        terms = texts.get("start"), family.equation.format(**texts)
        equation = " + ".join(filter(None, terms)).replace("+ -", "- ")
        pace = _pace(family, parameters, self.length)
        curve = partial(_curve, family, values, self.origin)
        return FittedLaw(family.name, equation, parameters, pace, self.origin, curve)


def _curve(
    family: Family, values: Mapping[str, float], origin: float, time: ArrayLike
) -> FloatArray:
    """start + size * shape(time - origin)."""
    law = family.law(*(values[parameter.name] for parameter in family.ranges))
    shape = law.shape(np.maximum(np.asarray(time, float) - origin, 0))
    return values.get("start", 0.0) + values.get(family.size or "", 0.0) * shape


def _pace(family: Family, parameters: Mapping[str, Interval], length: float) -> str:
    """Whether the law bends the same way at both ends of its parameters' intervals."""
    if family.size is None or parameters[family.size].low <= 0 <= parameters[family.size].high:
        return "no trend"
    ends = (np.array(parameters[parameter.name][1:]) for parameter in family.ranges)
    first, middle, last = family.law(*ends).shape(length * np.array([[0.0], [0.5], [1.0]]))
    bend = np.round((last - middle) / (middle - first) - 1, 9)
    if (bend == 0).all():
        return "steady"
    return "slowing" if (bend < 0).all() else "speeding up" if (bend > 0).all() else "unclear"


def _flattened(parts: list[FloatArray]) -> FloatArray:
    """Every grid's cells in one row, the ratio running fastest."""
    return np.concatenate([part.T.ravel() for part in parts])


def _weights(grids: Sequence[Grid]) -> FloatArray:
    """The posterior probability of each of the flattened cells."""
    log_mass = _flattened([grid.log_mass for grid in grids])
    weight = np.exp(log_mass - log_mass.max())
    return weight / weight.sum()


def _systematic_sample(grids: Sequence[Grid], count: int) -> IntArray:
    """The flattened cells at which the cumulative probability reaches each (i + 0.5) / count."""
    return _weights(grids).cumsum().searchsorted((np.arange(count) + 0.5) / count)


def _sample_cells(
    grids: Sequence[Grid], count: int
) -> Iterator[tuple[Grid, tuple[int, int], float]]:
    """The distinct cells among `count` draws, each with its share of them."""
    firsts = np.cumsum([0, *(grid.log_mass.size for grid in grids)])
    drawn, repeats = np.unique(_systematic_sample(grids, count), return_counts=True)
    for index, share in zip(drawn, repeats / count, strict=True):
        which = int(firsts.searchsorted(index, "right")) - 1
        column, row = divmod(int(index - firsts[which]), len(grids[which].ratio))
        yield grids[which], (row, column), share
