"""Correcting one asset's readings, with the outliers kept from spoiling the rest."""

from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np
from scipy.special import stdtrit

from wearcast.core.arrays import BoolArray, FloatArray
from wearcast.core.errors import InputError
from wearcast.core.measures.gauge import Rounding
from wearcast.kalman.smoothing.fitting import fit_series
from wearcast.kalman.smoothing.result import Estimates, SeriesFit
from wearcast.kalman.smoothing.specification import (
    FEWEST_TIMES,
    ModelSpecification,
    StateModel,
    count_times,
)
from wearcast.screening.findings import screen_series
from wearcast.screening.outliers import Outlier

_ALWAYS_REFIT = 40  # The forward filter refits at every reading up to this many, then less often.
_FALSE_FLAGS = 0.02  # The chance that noise alone gets any reading of a series flagged.


@dataclass(frozen=True, eq=False)
class Screened:
    """A fit to the `used` readings, and the suspected outliers among them all."""

    fit: SeriesFit
    estimates: Estimates
    used: BoolArray
    findings: list[Outlier]
    stepped: bool  # The record has steps or sharp bends, so the noise was taken from between them.


def screened(
    time: FloatArray, value: FloatArray, start: float | None, specification: ModelSpecification
) -> Screened:
    findings, noise, freedom = screen_series(time, value)
    used = np.ones(len(time), bool)
    used[[finding.index for finding in findings if not finding.kept]] = False
    if count_times(time[used]) < FEWEST_TIMES:
        used[:], findings = True, [replace(finding, kept=True) for finding in findings]
    fit = fit_series(time[used], value[used], start, specification)
    found = fit.estimates(time, value, used)
    # A step is not Gaussian process noise, so part of it passes for noise and moves clean readings.
    # It shows as estimates whose standard error is far above the noise between the steps.
    noise = max(noise, Rounding.of(value[used]).shared_variance ** 0.5)
    stepped = bool(
        specification == ModelSpecification(specification.law)
        and freedom > 6
        and np.median(found.std) > 2 * noise
    )
    if stepped:
        fit = fit_series(
            time[used], value[used], start, replace(specification, noise_variance=noise**2)
        )
        found = fit.estimates(time, value, used)
    return Screened(fit, found, used, findings, stepped and bool(np.ptp(value[used])))


def far_off(value: FloatArray, found: Estimates, noise_variance: float) -> BoolArray:
    """Readings further from their estimates than noise should take any, judged by the others."""
    freedom = max(len(value) - 3, 2)
    threshold = stdtrit(freedom - 1, _FALSE_FLAGS / 2 / len(value)) ** 2
    variance = np.maximum(noise_variance - found.std**2, found.std**2)
    return (value - found.level) ** 2 > variance * max(
        freedom * threshold / (freedom - 1 + threshold), 9
    )


def forward_estimates(
    time: FloatArray, value: FloatArray, start: float | None, specification: ModelSpecification
) -> tuple[Estimates, BoolArray]:
    """Estimates whose law, variances and screening all come from the readings so far.

    Until there is enough to fit, a reading stands as it is, with no deviation or rate.
    """
    rows = np.array([value, *np.full((2, len(time)), np.nan)])
    used = np.ones(len(time), bool)
    for seen, stop in _refits(
        time, 0 if isinstance(specification.law, StateModel) else _ALWAYS_REFIT
    ):
        try:
            past = screened(time[:seen], value[:seen], start, specification)
        except InputError:  # Too few readings yet for a user's model to settle.
            continue
        trusted = np.r_[past.used, ~_leaps(value[:stop], past.used)]
        found = past.fit.estimates(time[:stop], value[:stop], trusted, forward=True)
        new = slice(seen - 1, stop)
        rows[:, new], used[new] = np.array(found)[:, new], trusted[new]
    return Estimates(*rows), used


def _refits(time: FloatArray, always: int) -> Iterator[tuple[int, int]]:
    """For each fit, how many readings it sees, and up to which reading it is used."""
    seen = int(np.flatnonzero(np.diff(time))[FEWEST_TIMES - 2]) + 2
    while seen <= len(time):
        following = seen + 1 if seen < always else seen + seen // 2
        yield seen, min(following - 1, len(time))
        seen = following


def _leaps(value: FloatArray, used: BoolArray) -> BoolArray:
    """Which readings after those screened leap far from both of the two before them.

    The second reading after a lasting step is near the first, so only one is passed over.
    """
    seen, usual = len(used), np.abs(np.diff(value[: len(used)][used])).max()
    new = value[seen:]
    leap = np.minimum(np.abs(new - value[seen - 1 : -1]), np.abs(new - value[seen - 2 : -2]))
    return leap > 5 * usual
