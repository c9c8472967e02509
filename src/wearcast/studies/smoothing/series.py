"""Smoothing one asset's readings, with the outliers kept from spoiling the rest."""

from collections.abc import Iterator
from dataclasses import replace
from typing import NamedTuple

import numpy as np
from scipy.special import stdtrit

from wearcast.core.arrays import BoolArray, FloatArray
from wearcast.core.asset import Asset
from wearcast.core.errors import InputError
from wearcast.core.measures.gauge import Rounding
from wearcast.core.notes import Note
from wearcast.kalman.smoothing.fitting import fit_series
from wearcast.kalman.smoothing.result import Estimates, SeriesFit
from wearcast.kalman.smoothing.specification import (
    FEWEST_TIMES,
    ModelSpecification,
    StateModel,
    count_times,
)
from wearcast.screening.findings import screen_series
from wearcast.studies.smoothing.result import SmoothedSeries

_ALWAYS_REFIT = 40  # The forward filter refits at every reading up to this many, then less often.
_FALSE_FLAGS = 0.02  # The chance that noise alone gets any reading of a series flagged.
_MOST_NOTES = 20  # On one asset's flagged readings. The table marks them all.
_ENOUGH_FOR_ALS = 200


class _ScreenedFit(NamedTuple):
    """A fit to the `used` readings, and its estimates at them all."""

    fit: SeriesFit
    estimates: Estimates
    used: BoolArray
    suspects: dict[int, str]  # Why each suspected outlier is one, by its index.
    stepped: bool  # The record has steps or sharp bends, so the noise was taken from between them.


def smooth_series(
    asset: Asset, specification: ModelSpecification, forward: bool, level: float
) -> tuple[SmoothedSeries, list[Note]]:
    time, value = asset.signal.time, asset.signal.value
    if (count := count_times(time)) < FEWEST_TIMES:
        raise InputError(f"Smoothing needs readings at {FEWEST_TIMES} times or more; got {count}.")
    fit, estimates, used, suspects, stepped = _screen_and_fit(
        time, value, asset.start, specification
    )
    if forward:
        estimates, used = _filter_forward(time, value, asset.start, specification)
        flagged = ~used
    else:
        flagged = _far_from_estimates(value, estimates, fit.noise_variance)
        flagged[list(suspects)] = True
    process, noise = specification.process_variance, specification.noise_variance
    series = SmoothedSeries(
        time,
        value,
        *estimates,
        flagged,
        used,
        fit.law(level),
        fit.process_variance if process is None else process,
        fit.noise_variance if noise is None else noise,
        specification,
        forward,
    )
    return series, list(_notes(asset, series, suspects, stepped))


def _screen_and_fit(
    time: FloatArray, value: FloatArray, start: float | None, specification: ModelSpecification
) -> _ScreenedFit:
    outliers, noise, dof = screen_series(time, value)
    used = np.ones(len(time), bool)
    used[[outlier.index for outlier in outliers if not outlier.kept]] = False
    if count_times(time[used]) < FEWEST_TIMES:
        used[:] = True
    fit = fit_series(time[used], value[used], start, specification)
    estimates = fit.estimates(time, value, used)
    # A step is not Gaussian process noise, so part of it passes for noise and moves clean readings.
    # It shows as estimates whose standard error is far above the noise between the steps.
    noise = max(noise, Rounding.of(value[used]).shared_variance ** 0.5)
    automatic = specification == ModelSpecification(specification.law)
    stepped = automatic and dof > 6 and np.median(estimates.std) > 2 * noise
    if stepped:
        specification = replace(specification, noise_variance=noise**2)
        fit = fit_series(time[used], value[used], start, specification)
        estimates = fit.estimates(time, value, used)
    suspects = {outlier.index: outlier.reason for outlier in outliers}
    return _ScreenedFit(fit, estimates, used, suspects, bool(stepped and np.ptp(value[used])))


def _far_from_estimates(value: FloatArray, found: Estimates, noise_variance: float) -> BoolArray:
    """Grubbs's test on the studentised residuals, with a threshold of at least 3."""
    dof = max(len(value) - 3, 2)
    t_squared = stdtrit(dof - 1, _FALSE_FLAGS / 2 / len(value)) ** 2
    threshold_squared = max(dof * t_squared / (dof - 1 + t_squared), 9)
    residual_variance = np.maximum(noise_variance - found.std**2, found.std**2)
    return (value - found.level) ** 2 > residual_variance * threshold_squared


def _filter_forward(
    time: FloatArray, value: FloatArray, start: float | None, specification: ModelSpecification
) -> tuple[Estimates, BoolArray]:
    """Estimates whose law, variances and screening all come from the readings so far.

    Until there is enough to fit, a reading stands as it is, with no deviation or rate.
    """
    estimates = np.array([value, *np.full((2, len(time)), np.nan)])
    used = np.ones(len(time), bool)
    always = 0 if isinstance(specification.law, StateModel) else _ALWAYS_REFIT
    for seen, stop in _refits(time, always):
        try:
            past = _screen_and_fit(time[:seen], value[:seen], start, specification)
        except InputError:  # There are too few readings yet for a user's model to settle.
            continue
        trusted = np.r_[past.used, ~_are_jumps(value[:stop], past.used)]
        found = past.fit.estimates(time[:stop], value[:stop], trusted, forward=True)
        new = slice(seen - 1, stop)
        estimates[:, new], used[new] = np.array(found)[:, new], trusted[new]
    return Estimates(*estimates), used


def _refits(time: FloatArray, always: int) -> Iterator[tuple[int, int]]:
    """For each fit, how many readings it sees, and up to which reading it is used."""
    seen = int(np.flatnonzero(np.diff(time))[FEWEST_TIMES - 2]) + 2
    while seen <= len(time):
        following = seen + 1 if seen < always else seen + seen // 2
        yield seen, min(following - 1, len(time))
        seen = following


def _are_jumps(value: FloatArray, used: BoolArray) -> BoolArray:
    """Which readings after the screened ones lie far from both of the two before them.

    The second reading after a lasting step is near the first, so only one is passed over.
    """
    seen = len(used)
    largest_change, new = np.abs(np.diff(value[:seen][used])).max(), value[seen:]
    jump = np.minimum(np.abs(new - value[seen - 1 : -1]), np.abs(new - value[seen - 2 : -2]))
    return jump > 5 * largest_change


def _notes(
    asset: Asset, series: SmoothedSeries, suspects: dict[int, str], stepped: bool
) -> Iterator[Note]:
    flagged = np.flatnonzero(series.flagged).tolist()
    for i in flagged[:_MOST_NOTES]:
        reason = suspects.get(i, f"is far from its estimate, {series.estimate[i]:.4g}")
        fate = "still counts" if series.used[i] else "has no weight"
        message = f"{series.reading[i]:.6g} {reason}. It is flagged, and {fate}."
        kind = "remeasure" if series.used[i] else "set_aside"
        yield Note(kind, message, row=int(asset.signal.rows[i]))
    if len(flagged) > _MOST_NOTES:
        yield Note("set_aside", f"{len(flagged) - _MOST_NOTES} more readings are flagged.")
    if stepped:
        yield Note(
            "fallback",
            "The record has steps or sharp bends that no law follows, so the readings are barely "
            "changed. Smooth the stretches between steps one by one.",
        )
    if series.specification.variances == "als" and len(series.time) < _ENOUGH_FOR_ALS:
        yield Note(
            "assumed",
            f"Autocovariance least squares is erratic below {_ENOUGH_FOR_ALS} readings. "
            "The default variances are steadier.",
        )
