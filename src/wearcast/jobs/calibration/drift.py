"""Each test point's drift and scatter, learnt together with those of its group.

A point's error moves at a steady rate, takes a random walk, and is read with scatter. A Kalman
filter follows it through the adjustments. How large each part is stays uncertain: it is one cell of
a grid, and the share of instruments in each cell is learnt from the fleet and then from the group.
Errors are in tolerances, and times in the fleet's usual interval.
"""

from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from scipy.special import ndtr

from wearcast.core.arrays import BoolArray, FloatArray, IntArray

# The kinds of behaviour: the share of the variance that is a random walk, and whether an adjustment
# shifts the error by what was read, scatter and all, or sets it afresh.
_WALKS = np.array([0.0, 0.0, 0.5, 0.5, 0.99])
_SHIFTS = np.array([True, False, True, False, True])
_SCALES = np.geomspace(0.008, 3, 16)
# The normal priors that a rate may have. Those with no centre of their own lie about the group's
# usual rate. The rest let a fleet's rates gather at some size, with either sign.
_RATE_CENTRES = np.array([np.nan] * 5 + [0.2, -0.2, 0.45, -0.45, 1.0, -1.0])
_RATE_SPREADS = np.append([0.01, 0.05, 0.15, 0.5, 1.5], np.abs(_RATE_CENTRES[5:]) / 3)
_KIND, _SCALE, _RATE = (
    axis.ravel()
    for axis in np.meshgrid(range(len(_WALKS)), _SCALES, range(len(_RATE_SPREADS)), indexing="ij")
)
_PRIOR = np.exp(-np.square(np.log(_SCALE / 0.15) / 1.2) / 2) * np.array([1, 1, 1, 1, 2])[_KIND]
_PRIOR *= np.where(np.isnan(_RATE_CENTRES), 3, 1)[_RATE]
_PRIOR /= _PRIOR.sum()
_BORROWED = 8.0  # A group's prior counts as this many of its own instruments.
_UNLIKE = 0.02  # The prior chance that an instrument is like no other in its fleet.
_CHANGED = 0.02  # The prior chance that it began to behave differently in its latest interval.
_FEWEST_FOR_A_MEAN, _KEPT, _BATCH = 5, 32, 500


class FilterSums(NamedTuple):
    """Sums over a series' innovations y and their slopes x by the rate, by series and by kind."""

    intervals: FloatArray
    log_variance: FloatArray
    xx: FloatArray
    xy: FloatArray
    yy: FloatArray


@dataclass(frozen=True, eq=False)
class DriftPosterior:
    """A mixture of normals for each series' next as-found error, a row per series.

    After a time t the mean is level + rate × (t + lag), where `lag` allows for the rate's part in
    the estimate of the level. `chases_scatter` is the chance that there is nothing to adjust.
    """

    weight: FloatArray
    level: FloatArray
    lag: FloatArray
    rate: FloatArray
    rate_variance: FloatArray
    scatter: FloatArray
    walk: FloatArray
    chases_scatter: FloatArray

    def moments(self, time: FloatArray, observed: FloatArray) -> tuple[FloatArray, FloatArray]:
        """The mean and standard deviation. Records at one interval cannot show how drift grows,
        so beyond the `observed` one the walk is taken to grow in proportion to time."""
        lead, walked = time[:, None] + self.lag, time * np.maximum(time / observed, 1)
        variance = self.scatter + self.walk * walked[:, None] + self.rate_variance * lead**2
        return self.level + self.rate * lead, np.sqrt(variance)

    def chance_out(self, time: FloatArray, observed: FloatArray) -> FloatArray:
        mean, spread = self.moments(time, observed)
        return (self.weight * (ndtr((mean - 1) / spread) + ndtr((-mean - 1) / spread))).sum(axis=1)


def learn_drift(
    series: IntArray,
    time: FloatArray,
    found: FloatArray,
    left: FloatArray,
    about: pd.DataFrame,
) -> DriftPosterior:
    """`about` has each series' `group` and `point`, the `share` of an instrument that it counts
    as, and whether it is `wanted` in the result. The rest only inform their groups."""
    sums, latest, state = _filter(series, time, found, left)
    mean, spreads = _rate_priors(sums, about)
    batches = np.split(np.arange(len(about)), range(_BATCH, len(about), _BATCH))
    likelihood: Any = np.empty((len(about), len(_PRIOR)), np.float32)
    peak = np.empty(len(about))
    for at in batches:
        likelihood[at], peak[at] = _likelihood(sums, at, mean, spreads)
    group, share = pd.factorize(about["group"])[0], about["share"].to_numpy(np.float32)
    counts = _group_counts(likelihood, group, share * (sums.intervals[:, 0] > 0))
    earlier = FilterSums(*(whole - last for whole, last in zip(sums, latest, strict=True)))
    parts = []
    for at in (batch[about["wanted"].to_numpy()[batch]] for batch in batches):
        prior = _without_own(
            counts[group[at]], likelihood[at], share[at] * (sums.intervals[at, 0] > 0)
        )
        steady = prior * likelihood[at]
        before, before_peak = _likelihood(earlier, at, mean, spreads)
        after, after_peak = _likelihood(latest, at, mean, spreads)
        odds = np.exp(np.minimum(before_peak + after_peak - peak[at], 50)) * (prior * before).sum(1)
        changed = (_CHANGED * odds * (sums.intervals[at, 0] > 1))[:, None] * _PRIOR * after
        cells, weight = _thinned(np.hstack([steady, changed]))
        is_new, cell = np.divmod(cells, len(_PRIOR))
        rows, kind, variance = at[:, None], _KIND[cell], _SCALE[cell] ** 2
        xx, xy = (
            np.where(is_new, b[rows, kind], a[rows, kind])
            for a, b in ((sums.xx, latest.xx), (sums.xy, latest.xy))
        )
        centre = mean[rows, _RATE[cell]]
        rate_variance = 1 / (xx / variance + 1 / spreads[rows, _RATE[cell]])
        rate = centre + rate_variance * (xy - centre * xx) / variance
        level, lag, uncertainty = (each[rows, kind] for each in state)
        scatter, walk = variance * (uncertainty + 1 - _WALKS[kind]), variance * _WALKS[kind]
        chases = np.maximum(_chasing(steady), _chasing(_PRIOR * likelihood[at]))
        parts.append((weight, level, lag, rate, rate_variance, scatter, walk, chases))
    return DriftPosterior(*map(np.concatenate, zip(*parts, strict=True)))


def _filter(
    series: IntArray, time: FloatArray, found: FloatArray, left: FloatArray
) -> tuple[FilterSums, FilterSums, FloatArray]:
    """The sums, the latest interval's part in them, and the state after the last calibration.

    The state is a level, its slope by the unknown rate, and its variance in units of the scale.
    """
    firsts = np.flatnonzero(np.diff(series, prepend=-1))
    lengths, noise = np.diff(firsts, append=len(series)), 1 - _WALKS
    sums, latest = np.zeros((2, 5, len(firsts), len(_WALKS)))
    state = np.zeros((3, len(firsts), len(_WALKS)))
    state[0], state[2] = np.nan_to_num(found[firsts, None]), noise
    active = np.arange(len(firsts))
    for place in range(lengths.max()):
        active = active[lengths[active] > place]
        at = firsts[active] + place
        (level, lag, variance), read, set_to = state[:, active], found[at, None], left[at, None]
        if place:
            gap, seen = (time[at] - time[at - 1])[:, None], np.isfinite(read)
            lag, variance = lag + gap, variance + _WALKS * gap
            miss, total = np.nan_to_num(read - level), variance + noise
            terms = [
                np.ones_like(total),
                np.log(total),
                lag**2 / total,
                lag * miss / total,
                miss**2 / total,
            ]
            sums[:, active] += seen * np.array(terms)
            latest[:, active] = np.where(seen, terms, latest[:, active])
            gain = variance / total
            level, lag, variance = level + gain * miss, lag * (1 - gain), variance * (1 - gain)
        shift = np.nan_to_num(set_to - read)
        afresh = np.isnan(read) | ((shift != 0) & ~_SHIFTS)
        level = np.where(afresh, set_to, level + shift)
        state[:, active] = level, np.where(afresh, 0, lag), np.where(afresh, noise / 2, variance)
    return FilterSums(*sums), FilterSums(*latest), state


def _rate_priors(sums: FilterSums, about: pd.DataFrame) -> tuple[FloatArray, FloatArray]:
    """The mean and variance of each prior of each series' rate. The usual rate is the median at
    the same test point in the group, and its own uncertainty widens the priors about it."""
    rates = pd.Series(sums.xy[:, -1] / np.where(sums.xx[:, -1] > 0, sums.xx[:, -1], np.nan))
    keys = [about["group"].to_numpy(), about["point"].to_numpy()]
    median, count = (rates.groupby(keys).transform(how) for how in ("median", "count"))
    spread = 1.48 * (rates - median).abs().groupby(keys).transform("median")
    enough = count >= _FEWEST_FOR_A_MEAN
    usual, error = np.where(enough, [median, 1.57 * spread**2 / count.clip(1)], 0)[..., None]
    about_usual = np.isnan(_RATE_CENTRES)
    return np.where(about_usual, usual, _RATE_CENTRES), _RATE_SPREADS**2 + about_usual * error


def _likelihood(
    sums: FilterSums, at: IntArray, mean: FloatArray, spreads: FloatArray
) -> tuple[FloatArray, FloatArray]:
    """Of each cell over the likeliest one's, with the rate integrated out, and that one's log."""
    count, log_variance, xx, xy, yy = (each[at][..., None, None] for each in sums)
    own, variance = xy / np.where(xx > 0, xx, 1), _SCALES[:, None] ** 2
    misfit = count * np.log(variance) + log_variance + (yy - own * xy) / variance
    floor = misfit.min(axis=(1, 2, 3), keepdims=True)
    base, precision, miss, spread = (
        each.astype(np.float32)
        for each in (
            misfit - floor,
            xx / variance,
            own - mean[at, None, None],
            spreads[at, None, None],
        )
    )
    shrinkage = 1 + spread * precision
    logs = (base + miss**2 * precision / shrinkage + np.log(shrinkage)).reshape(-1, len(_PRIOR))
    least = logs.min(axis=1)
    # A floor keeps the products clear of subnormal numbers, which are very slow.
    return np.exp(np.maximum((least[:, None] - logs) / 2, -40)), -(least + floor.ravel()) / 2


def _group_counts(likelihood: FloatArray, group: IntArray, share: FloatArray) -> FloatArray:
    """How many instruments each group has in each cell, counting those borrowed from the fleet."""

    def learnt(rows: IntArray | slice, prior: FloatArray, rounds: int) -> FloatArray:
        own, counts, weights = likelihood[rows], prior, share[rows]
        for _ in range(rounds):
            cells = counts.astype(np.float32)
            counts = _BORROWED * prior + cells * ((weights / (own @ cells)) @ own)
        return counts

    fleet = learnt(slice(None), _PRIOR, 25)
    if not group.any():
        return fleet[None]
    members = np.split(np.argsort(group, kind="stable"), np.cumsum(np.bincount(group))[:-1])
    return np.array([learnt(rows, fleet / fleet.sum(), 10) for rows in members])


def _without_own(counts: FloatArray, likelihood: FloatArray, share: FloatArray) -> FloatArray:
    """Each series' prior, less its own part in the counts, so that its record is not used twice."""
    own = counts * likelihood
    others = np.maximum(counts - own * (share / own.sum(axis=1))[:, None], 0)
    return (1 - _UNLIKE) * others / others.sum(axis=1, keepdims=True) + _UNLIKE * _PRIOR


def _thinned(weights: FloatArray) -> tuple[IntArray, FloatArray]:
    """A few cells that stand for each row's, with their weights. Sampling by the root of the weight
    keeps the unlikely cells, which decide the chance of failing."""
    roots = np.sqrt(weights)
    total = np.cumsum(roots, axis=1)
    rows = np.arange(len(weights))[:, None]
    places = (
        (total / total[:, -1:] + rows).ravel().searchsorted(rows + (np.arange(_KEPT) + 0.5) / _KEPT)
    )
    cells = places - rows * weights.shape[1]
    return cells, roots[rows, cells] / roots[rows, cells].sum(axis=1, keepdims=True)


def _chasing(weights: FloatArray) -> FloatArray:
    """The share of the cells with scatter, which adjustments copy, and hardly any drift."""
    cells: BoolArray = (_KIND == 0) & (
        (np.nan_to_num(np.abs(_RATE_CENTRES)) + _RATE_SPREADS)[_RATE] < _SCALE
    )
    return weights[:, cells].sum(axis=1) / weights.sum(axis=1)
