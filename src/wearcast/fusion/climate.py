"""What a record of conditions says of their future: a season, and a fluctuation about it."""

from dataclasses import dataclass

import numpy as np

from wearcast.core.arrays import FloatArray
from wearcast.core.measures.units import DAYS_PER_YEAR

# A record must hold one whole cycle to show a season, or three quarters of a yearly one.
_FEWEST_CYCLES, _FEWEST_YEARS = 1.0, 0.75
_FLUCTUATION_BINS = 24
# Real conditions also change more slowly than a record can show. So the record's end weighs e^3
# times as much as its start, and the variance of the future mean grows as the logarithm of time.
_RECENCY, _WALK = 3.0, 0.5


@dataclass(frozen=True, eq=False)
class Season:
    """Each column's mean, plus a sine wave where its frequency is not 0."""

    frequencies: FloatArray
    coefficients: FloatArray

    @classmethod
    def of(cls, time: FloatArray, values: FloatArray) -> "Season":
        """From evenly spaced rows. Each column has its own cycle, fitted where it is not NaN."""
        known = np.isfinite(values)
        filled = np.where(known, values, np.nansum(values, axis=0) / known.sum(axis=0).clip(1))
        frequencies = np.array([cycle_frequency(one, time[1] - time[0]) for one in filled.T])
        if np.isclose(frequencies * DAYS_PER_YEAR, 1).any():  # One yearly cycle implies outdoors.
            frequencies[frequencies == 0] = 1 / DAYS_PER_YEAR
        waves = _waves(time[:, None] * frequencies) * known[..., None]
        waves[:, frequencies == 0, 1:] = 0
        # The small ridge keeps a column that covers only part of a cycle from swinging too far.
        gram = np.einsum("tci,tcj->cij", waves, waves) + np.diag([1e-9, 0.5, 0.5])
        moments = np.einsum("tc,tci->ci", filled, waves)
        return cls(frequencies, np.linalg.solve(gram, moments[..., None])[..., 0])

    def at(self, time: FloatArray) -> FloatArray:
        return (_waves(time[:, None] * self.frequencies) * self.coefficients).sum(axis=2)

    def fill(self, time: FloatArray, values: FloatArray) -> FloatArray:
        """`values`, with the season in place of NaN."""
        return np.where(np.isfinite(values), values, self.at(time))


def cycle_frequency(series: FloatArray, step: float) -> float:
    """The frequency of an evenly spaced series' strongest cycle, or 0 if autocorrelated noise
    would explain it as well. A year of days needs less proof than a cycle found by searching."""
    count, centred = len(series), series - series.mean()
    cycles = np.arange(2 * count + 1) / 4
    power = np.abs(np.fft.rfft(centred, 4 * count)) * (cycles <= count / 3)
    if count < 12 or not power.any():
        return 0.0
    candidates = np.maximum(cycles[power.argmax()] + np.linspace(-0.5, 0.5, 51), 0.1)
    found, gain = _best_cycle(centred, candidates)
    # If the best fit is under one whole cycle, and beats the yearly one, there is no season.
    # Each option is a gain in twice the log likelihood, less a penalty, and a count of cycles.
    options = [(0.0, 0.0), (gain - 4 * np.log(count), found * (found >= _FEWEST_CYCLES))]
    if _FEWEST_YEARS <= (years := count * step / DAYS_PER_YEAR) <= count / 3:
        yearly = _best_cycle(centred, np.array([years]))[1]
        options.append((yearly - 1.5 * np.log(count), years))
    return float(max(options)[1] / (count * step))


def _best_cycle(centred: FloatArray, candidates: FloatArray) -> tuple[float, float]:
    """Which count of cycles fits best, and twice the log likelihood that it gains."""
    count = len(centred)
    waves = _waves(candidates[:, None] * np.arange(count) / count)
    transposed = waves.swapaxes(1, 2)
    coefficients = np.linalg.solve(transposed @ waves, transposed @ centred[:, None])
    residuals = centred - (waves @ coefficients)[..., 0]
    best = (residuals**2).sum(axis=1).argmin()
    ratio = _one_step_squares(centred) / _one_step_squares(residuals[best])
    return candidates[best], count * np.log(ratio)


@dataclass(frozen=True)
class Fluctuation:
    """A factor whose logarithm is an Ornstein-Uhlenbeck process.

    `level` is the log of its recent mean. `last` estimates how far its latest logarithm lies from
    that, and accounts for the share `explained` of the `variance`. `memory` is the correlation
    time, and `record` the length of time that all this was estimated from.
    """

    level: float
    last: float
    explained: float
    variance: float
    memory: float
    record: float

    @classmethod
    def of(cls, factors: FloatArray, step: float, fitted: int) -> "Fluctuation":
        """From evenly spaced factors: the residuals of a season with `fitted` parameters.

        They are gathered in coarse bins, as slow changes matter the most.
        """
        count = min(len(factors), _FLUCTUATION_BINS)
        first = np.arange(count) * len(factors) // count
        logs = np.log(np.add.reduceat(factors, first) / np.diff(first, append=len(factors)))
        recent = np.exp(np.linspace(0, _RECENCY, len(factors)))
        level, centred = float(np.log(np.average(factors, weights=recent))), logs - logs.mean()
        record, lag = step * len(factors), _lag_one(centred)
        # A short record understates both the persistence (Kendall) and the variance.
        lag = np.clip(lag + (fitted + 4 * lag) / count, 0.1, np.exp(-1 / count))
        memory = -record / count / np.log(lag)
        bin_length = -np.log(lag)  # In correlation times.
        # The variances of the whole record's mean and of one bin's, as shares of the process's.
        of_mean, of_bin = (_integral_variance(t) / t**2 for t in bin_length * np.array([count, 1]))
        link = (1 - lag) / bin_length  # The covariance of the last bin's mean with its end.
        variance = centred.var() / of_bin / max(1 - fitted * of_mean, 0.3)
        if fitted == 1:  # The few slow swings seen may be part of a season, or of a larger swing.
            variance *= 1 + 6 * of_mean**2
        last, explained = (logs[-1] - level) * link / of_bin, link**2 / of_bin
        return cls(level, last, explained, variance, memory, record)

    def factors(self, since: FloatArray, share: FloatArray, normal: FloatArray) -> FloatArray:
        """Draws of the mean factor over each step between the times `since` the record's end.

        It is 1 until that end. `share` is how much of it applies in each step.
        """
        t, length = np.maximum(since, 0) / self.memory, np.diff(since) / self.memory
        # In each step, `fading` is the share left of the last value, and `settled` the rest.
        fading = -np.diff(np.exp(-t)) / length
        settled = np.diff(t) / length - fading
        integrals = _integral_variance(np.abs(t[:, None] - t))
        covariance = -np.diff(np.diff(integrals, axis=0), axis=1) / 2 / np.outer(length, length)
        covariance -= self.explained * np.outer(fading, fading)
        walked = _WALK * np.log1p((t[1:] + t[:-1]) / 2 * self.memory / self.record)
        mean_variance = min(2 * self.memory / self.record, 1) + np.minimum.outer(walked, walked)
        covariance += np.outer(settled, settled) * mean_variance
        covariance += 1e-6 * np.eye(len(length))
        root = np.sqrt(self.variance * share)[:, None] * np.linalg.cholesky(covariance)
        middle = share * (self.level * (fading + settled) + self.last * fading)
        return np.exp(middle[:, None] + root @ normal)


def _integral_variance(t: FloatArray) -> FloatArray:
    """The variance of a unit Ornstein-Uhlenbeck process summed over t correlation times."""
    return 2 * (t + np.expm1(-t))


def _waves(cycles: FloatArray) -> FloatArray:
    angle = 2 * np.pi * cycles
    return np.stack([np.ones_like(angle), np.cos(angle), np.sin(angle)], axis=-1)


def _lag_one(centred: FloatArray) -> float:
    return float(centred[1:] @ centred[:-1] / (centred @ centred or 1.0))


def _one_step_squares(centred: FloatArray) -> float:
    """The squared errors left when each value is predicted from the one before."""
    return float(np.sum((centred[1:] - _lag_one(centred) * centred[:-1]) ** 2)) + 1e-300
