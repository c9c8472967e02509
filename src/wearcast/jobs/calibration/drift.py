"""Each test point's drift and scatter, learnt together with those of its group.

A point's error moves at a steady rate, takes a random walk, and is read with scatter. A Kalman
filter follows it through the adjustments. How large each part is stays uncertain: it is one cell of
a grid of kinds, scales and rates. The share of instruments in each cell is learnt from the fleet
and then from the group, by empirical Bayes. Errors are in tolerances, and times in the fleet's
usual interval.
"""

from typing import NamedTuple

import numpy as np
import pandas as pd
from scipy.special import ndtr

from wearcast.core.arrays import BoolArray, FloatArray, IntArray

# The kinds of behaviour: the share of the variance that is a random walk, and whether an adjustment
# shifts the error by what was read, scatter and all, or sets it afresh.
_WALKS = np.array([0.0, 0.0, 0.5, 0.5, 0.99])
_SHIFTS = np.array([True, False, True, False, True])
_SCALES = np.geomspace(0.008, 3, 16)  # The standard deviation of the walk and the scatter together.
# The normal priors that a rate may have. Those with no mean of their own lie about the group's
# usual rate. The rest let a fleet's rates gather at some size, with either sign.
_RATE_MEANS = np.array([np.nan] * 5 + [0.2, -0.2, 0.45, -0.45, 1.0, -1.0])
_RATE_SDS = np.append([0.01, 0.05, 0.15, 0.5, 1.5], np.abs(_RATE_MEANS[5:]) / 3)

# Each cell's kind, scale and prior of the rate, and its prior weight: lognormal in the scale.
_GRID = np.meshgrid(range(len(_WALKS)), _SCALES, range(len(_RATE_SDS)), indexing="ij")
_KIND, _SCALE, _RATE = (axis.ravel() for axis in _GRID)
_PRIOR = np.exp(-np.square(np.log(_SCALE / 0.15) / 1.2) / 2) * np.array([1, 1, 1, 1, 2])[_KIND]
_PRIOR *= np.where(np.isnan(_RATE_MEANS), 3, 1)[_RATE]
_PRIOR /= _PRIOR.sum()
# The cells with scatter, which adjustments copy, and hardly any drift.
_ONLY_SCATTER = (_KIND == 0) & ((np.nan_to_num(np.abs(_RATE_MEANS)) + _RATE_SDS)[_RATE] < _SCALE)

_PRIOR_COUNT = 8.0  # A group's prior counts as this many of its own instruments.
_UNLIKE = 0.02  # The prior chance that an instrument is like no other in its fleet.
_CHANGED = 0.02  # The prior chance that it began to behave differently in its latest interval.
_FEWEST_RATES = 5  # It takes this many series to give a group a usual rate.
_COMPONENTS = 32  # The cells that are kept for each series.
_BATCH = 500  # Series are taken so many at a time, to bound the memory.


class FilterSums(NamedTuple):
    """Sums over a series' innovations y and their slopes x by the rate, by series and by kind.
    The products are divided by the innovation's variance."""

    intervals: FloatArray
    log_variance: FloatArray
    xx: FloatArray
    xy: FloatArray
    yy: FloatArray


class DriftPosterior(NamedTuple):
    """A mixture of normals for each series' next as-found error, a row per series.

    After a time t the mean is level + rate × (t + lag), where `lag` allows for the rate's part in
    the estimate of the level. `only_scatter` is the chance that there is nothing to adjust.
    """

    weight: FloatArray
    level: FloatArray
    lag: FloatArray
    rate: FloatArray
    rate_variance: FloatArray
    scatter_variance: FloatArray
    walk_variance: FloatArray
    only_scatter: FloatArray

    def moments(self, time: FloatArray, observed: FloatArray) -> tuple[FloatArray, FloatArray]:
        """The mean and standard deviation. Records at one interval cannot show how drift grows,
        so beyond the `observed` one the walk is taken to grow in proportion to time."""
        lead, walked = time[:, None] + self.lag, time * np.maximum(time / observed, 1)
        variance = self.scatter_variance + self.walk_variance * walked[:, None]
        return self.level + self.rate * lead, np.sqrt(variance + self.rate_variance * lead**2)

    def chance_out(self, time: FloatArray, observed: FloatArray) -> FloatArray:
        mean, sd = self.moments(time, observed)
        return (self.weight * (ndtr((mean - 1) / sd) + ndtr((-mean - 1) / sd))).sum(axis=1)


class DriftLearner:
    """Learns from all the records in `frame`. `series` has the last row of each series.

    In the methods, `at` picks some of the series.
    """

    def __init__(self, frame: pd.DataFrame, series: pd.DataFrame, time_unit: float) -> None:
        codes, time = frame["series"].to_numpy(), frame["day"].to_numpy() / time_unit
        errors = frame[["found", "left"]].to_numpy().T / series["tolerance"].to_numpy()[codes]
        self._sums, self._latest, self._state = _kalman_filter(codes, time, *errors.clip(-1e3, 1e3))
        self._earlier = FilterSums(*np.subtract(self._sums, self._latest))
        self._rate_means, self._rate_variances = _rate_priors(self._sums, series)
        self._batches = np.split(np.arange(len(series)), range(_BATCH, len(series), _BATCH))
        self._likelihood: np.ndarray = np.empty((len(series), len(_PRIOR)), np.float32)
        self._log_peak = np.empty(len(series))
        for at in self._batches:
            self._likelihood[at], self._log_peak[at] = self._likelihood_of(self._sums, at)
        # An instrument's test points count as one instrument between them.
        points = series.groupby(["asset", "life"])["series"].transform("size")
        self._share = (1 / points).to_numpy(np.float32) * (self._sums.intervals[:, 0] > 0)
        self._group = pd.factorize(series["group"])[0]
        self._counts = _group_counts(self._likelihood, self._group, self._share)

    def posterior(self, wanted: BoolArray) -> DriftPosterior:
        parts = [self._mixtures(batch[wanted[batch]]) for batch in self._batches]
        return DriftPosterior(*map(np.concatenate, zip(*parts, strict=True)))

    def _likelihood_of(self, sums: FilterSums, at: IntArray) -> tuple[FloatArray, FloatArray]:
        return _cell_likelihood(sums, at, self._rate_means, self._rate_variances)

    def _leave_one_out_prior(self, at: IntArray) -> FloatArray:
        """The group's counts less the series' own part, so that its record is not used twice."""
        counts = self._counts[self._group[at]]
        own_part = counts * self._likelihood[at]
        own_part *= (self._share[at] / own_part.sum(axis=1))[:, None]
        counts -= own_part
        np.maximum(counts, 0, out=counts)
        return (1 - _UNLIKE) * counts / counts.sum(axis=1, keepdims=True) + _UNLIKE * _PRIOR

    def _weights_if_changed(self, at: IntArray, prior: FloatArray) -> FloatArray:
        """Each cell's weight as the one that a series moved to for its latest interval."""
        before, log_before = self._likelihood_of(self._earlier, at)
        after, log_after = self._likelihood_of(self._latest, at)
        ratio = np.exp(np.minimum(log_before + log_after - self._log_peak[at], 50))
        odds = _CHANGED * (ratio * (prior * before).sum(axis=1)) * (self._sums.intervals[at, 0] > 1)
        return odds[:, None] * _PRIOR * after

    def _mixtures(self, at: IntArray) -> DriftPosterior:
        prior = self._leave_one_out_prior(at)
        unchanged = prior * self._likelihood[at]
        cells, weight = _resample(np.hstack([unchanged, self._weights_if_changed(at, prior)]))
        changed, cell = np.divmod(cells, len(_PRIOR))
        rows, kind, variance = at[:, None], _KIND[cell], _SCALE[cell] ** 2
        # The rate's normal posterior in each cell. After a change, only the latest interval counts.
        xx = np.where(changed, self._latest.xx[rows, kind], self._sums.xx[rows, kind])
        xy = np.where(changed, self._latest.xy[rows, kind], self._sums.xy[rows, kind])
        prior_rate = self._rate_means[rows, _RATE[cell]]
        rate_variance = 1 / (xx / variance + 1 / self._rate_variances[rows, _RATE[cell]])
        rate = prior_rate + rate_variance * (xy - prior_rate * xx) / variance
        level, lag, level_variance = self._state[:, rows, kind]
        scatter, walk = variance * (level_variance + 1 - _WALKS[kind]), variance * _WALKS[kind]
        # Either the group or the series' own record alone may show that it only scatters.
        posteriors = unchanged, _PRIOR * self._likelihood[at]
        only_scatter = np.maximum(*(p[:, _ONLY_SCATTER].sum(1) / p.sum(1) for p in posteriors))
        return DriftPosterior(weight, level, lag, rate, rate_variance, scatter, walk, only_scatter)


def _kalman_filter(
    series: IntArray, time: FloatArray, found: FloatArray, left: FloatArray
) -> tuple[FilterSums, FilterSums, FloatArray]:
    """The sums, the latest interval's part in them, and the state after the last calibration.

    The state is a level, its slope by the unknown rate, and its variance in units of the scale.
    All series and kinds step together, one calibration at a time. The level is unknown (NaN) at
    first, and after a calibration that has no values. It then starts from the next as-found error.
    """
    firsts = np.flatnonzero(np.diff(series, prepend=-1))
    lengths, noise = np.diff(firsts, append=len(series)), 1 - _WALKS
    sums, latest = np.zeros((2, len(FilterSums._fields), len(firsts), len(_WALKS)))
    state = np.full((3, len(firsts), len(_WALKS)), np.nan)
    active = np.arange(len(firsts))
    for step in range(lengths.max()):
        active = active[lengths[active] > step]
        at = firsts[active] + step
        level, lag, variance = state[:, active]
        as_found, as_left = found[at, None], left[at, None]
        unknown = np.isnan(level)
        if step:
            gap, was_read = (time[at] - time[at - 1])[:, None], np.isfinite(as_found) & ~unknown
            lag, variance = lag + gap, variance + _WALKS * gap
            innovation, total = np.nan_to_num(as_found - level), variance + noise
            products = np.array([lag**2, lag * innovation, innovation**2]) / total
            terms = np.array([np.ones_like(total), np.log(total), *products])
            sums[:, active] += was_read * terms
            latest[:, active] = np.where(was_read, terms, latest[:, active])
            gain = variance / total
            level += gain * innovation
            lag, variance = lag * (1 - gain), variance * (1 - gain)
        level, lag = np.where(unknown, as_found, level), np.where(unknown, 0, lag)
        variance = np.where(unknown, noise, variance)
        shift = np.nan_to_num(as_left - as_found)
        reset = np.isnan(as_found) | ((shift != 0) & ~_SHIFTS)
        level = np.where(reset, as_left, level + shift)
        state[:, active] = level, np.where(reset, 0, lag), np.where(reset, noise / 2, variance)
    return FilterSums(*sums), FilterSums(*latest), state


def _rate_priors(sums: FilterSums, series: pd.DataFrame) -> tuple[FloatArray, FloatArray]:
    """The mean and variance of each prior of each series' rate. The usual rate is the median at
    the same test point in the group, and its own uncertainty widens the priors about it."""
    rates = pd.Series(sums.xy[:, -1] / np.where(sums.xx[:, -1] > 0, sums.xx[:, -1], np.nan))
    keys = [series["group"], series["point"]]
    median, count = (rates.groupby(keys).transform(how) for how in ("median", "count"))
    sd = 1.48 * (rates - median).abs().groupby(keys).transform("median")  # From the MAD.
    variance = 1.57 * sd**2 / count.clip(1)  # A median's variance is π/2 times a mean's.
    usual, variance = np.where(count >= _FEWEST_RATES, [median, variance], 0)[..., None]
    about_usual = np.isnan(_RATE_MEANS)
    return np.where(about_usual, usual, _RATE_MEANS), _RATE_SDS**2 + about_usual * variance


def _cell_likelihood(
    sums: FilterSums, at: IntArray, rate_means: FloatArray, rate_variances: FloatArray
) -> tuple[FloatArray, FloatArray]:
    """Each cell's likelihood over the likeliest one's, and the logarithm of that one's.

    With the rate integrated out, -2 ln L = D + p (r - mean)² / (1 + p v) + ln(1 + p v). Here r is
    the least-squares rate, p its precision and D its deviance, and the rate's prior is N(mean, v).
    """
    count, log_variance, xx, xy, yy = (each[at][..., None, None] for each in sums)
    rate, variance = xy / np.where(xx > 0, xx, 1), _SCALES[:, None] ** 2
    deviance = count * np.log(variance) + log_variance + (yy - rate * xy) / variance
    offset = deviance.min(axis=(1, 2, 3), keepdims=True)
    # The whole grid is large, so it is worked out in single precision.
    precision = (xx / variance).astype(np.float32)
    distance = (rate - rate_means[at, None, None]).astype(np.float32)
    inflation = 1 + rate_variances[at, None, None].astype(np.float32) * precision
    deviance = (deviance - offset).astype(np.float32) + distance**2 * precision / inflation
    deviance = (deviance + np.log(inflation)).reshape(-1, len(_PRIOR))
    least = deviance.min(axis=1)
    # A floor keeps the products clear of subnormal numbers, which are very slow.
    return np.exp(np.maximum((least[:, None] - deviance) / 2, -40)), -(least + offset.ravel()) / 2


def _group_counts(likelihood: FloatArray, group: IntArray, share: FloatArray) -> FloatArray:
    """How many instruments each group has in each cell, counting those borrowed from the fleet."""

    def em_counts(rows: IntArray | slice, prior: FloatArray, rounds: int) -> FloatArray:
        """The EM algorithm for the weights of a mixture, under a Dirichlet prior."""
        members, counts, weights = likelihood[rows], prior, share[rows]
        for _ in range(rounds):
            cells = counts.astype(np.float32)
            counts = _PRIOR_COUNT * prior + cells * ((weights / (members @ cells)) @ members)
        return counts

    fleet = em_counts(slice(None), _PRIOR, 25)
    if not group.any():
        return fleet[None]
    groups = np.split(np.argsort(group, kind="stable"), np.cumsum(np.bincount(group))[:-1])
    return np.array([em_counts(rows, fleet / fleet.sum(), 10) for rows in groups])


def _resample(weights: FloatArray) -> tuple[IntArray, FloatArray]:
    """A few cells that stand for each row's, with their weights, by systematic resampling.

    Sampling by the root of the weight keeps the unlikely cells, which decide the chance of failing.
    """
    roots, rows = np.sqrt(weights), np.arange(len(weights))[:, None]
    shares = np.cumsum(roots, axis=1)
    # Adding its number to each row's cumulative shares lets one search serve all rows.
    shares = (shares / shares[:, -1:] + rows).ravel()
    places = shares.searchsorted(rows + (np.arange(_COMPONENTS) + 0.5) / _COMPONENTS)
    cells = places - rows * weights.shape[1]
    return cells, roots[rows, cells] / roots[rows, cells].sum(axis=1, keepdims=True)
