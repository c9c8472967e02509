"""Fitting every candidate law, and weighing them by their evidence (Bayesian model averaging)."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import partial
from itertools import product

import numpy as np

from wearcast.core.arrays import FloatArray
from wearcast.core.errors import InputError
from wearcast.jobs.lifetime.model.fitting import PathFit
from wearcast.jobs.lifetime.model.noise import LEAST_VARIANCE, PathNoise
from wearcast.jobs.lifetime.model.paths import SIZE, START, Exposure, PathModel, ReadingScale
from wearcast.kalman.laws import Family, families_for

_MOST_ROUNDS = 60
# A fit stops at the first of these changes in log evidence, and is dropped above the second.
_CONVERGED, _DIVERGED = 0.12, 1.0
_HOPELESS = 7.0  # A fit this far behind the best in log evidence is set aside.
_LEAST_WEIGHT = 0.005
_MANY_FAILED = 0.25  # With this share of units read past the limit, it lies among the readings.
_LEAST_REPRODUCED = 0.7  # The best fit's paths must show this much of that share.
_CLEAR_WEAR = 3.0  # In standard errors.
_NO_FIT = (
    "No law could be fitted to these readings. Check that each unit wears steadily in one "
    "direction, and that the times are ages since its test began; or give another `law`."
)
_GRID_POINTS, _GRID_READINGS = 3000, 500  # These bound the work of a first guess.


@dataclass(frozen=True, eq=False)
class WeighedFits:
    """The fits that carry weight, the best first.

    Their clock runs at the `reference` stress, the one under which a unit aged most, and counts in
    multiples of `period`. Their effects are per `ranges` of each stress.
    """

    fits: list[PathFit]
    weights: FloatArray
    reference: FloatArray
    ranges: FloatArray
    period: float

    def log_speeds(self, stress: FloatArray, effects: FloatArray | None = None) -> FloatArray:
        """The log of the age that a unit gains in one of the user's time units. The effects of
        stress are by default the best fit's."""
        effects = self.fits[0].effects if effects is None else effects
        return (stress - self.reference) / self.ranges @ effects - np.log(self.period)


@np.errstate(all="ignore")
def fit_laws(
    exposure: Exposure,
    limit: float,
    rising: bool,
    initial: float | None,
    laws: Callable[[float], Sequence[Family]],
    logs: Sequence[bool],
) -> WeighedFits:
    """Fit each law to the readings, to their logarithms, or to both, as `logs` says.

    `initial` is the reading at age zero, where it is known. `laws` gives the candidates once it is
    told the clock's period.
    """
    values, ranges = exposure.values, np.ptp(exposure.stress, axis=0)
    times = exposure.ages(np.zeros(len(ranges)))
    earliest, pinned = values[times <= np.quantile(times, 0.1)], initial is not None
    early = float(np.median(earliest)) if initial is None else initial
    scale = partial(ReadingScale.of, values, rising, origin=early, pinned=pinned)
    scales = [scale(log) for log in logs]
    # A loss or a depth that was never read at age zero may well have been zero then.
    sign = 1 if rising else -1
    starts_small = sign * early < 0.75 * np.quantile(sign * values, 0.9)
    if not pinned and times.min() > 0 and False in logs and starts_small:
        scales.append(scale(False, origin=0.0, pinned=True))

    centred = (exposure.stress - exposure.stress.mean(axis=0)) / ranges
    rough = replace(exposure, elapsed=exposure.elapsed / times.max(), stress=centred)
    pilot = _pilot_fit(rough, scale(False))
    _check_wear(pilot)

    reference = exposure.stress[pilot.paths().age.argmax()]
    exposure = replace(exposure, stress=(exposure.stress - reference) / ranges)
    period = float(exposure.ages(pilot.effects).max())
    exposure = replace(exposure, elapsed=exposure.elapsed / period)
    candidates = partial(_candidate_fits, pilot, exposure, laws(period), scales)
    fits, weights = _fit_and_weigh(candidates())
    # Process noise keeps a random walk from passing for a curved law, and says how the spread
    # between units grows beyond the test. But it makes a fit follow the steps between readings
    # more than their level, which is what matters when the limit lies among them.
    failed = _share_failed(pilot, limit, fitted=False)
    if failed >= _MANY_FAILED and not exposure.destructive:
        fits = [refit_with_walk(fit, False) for fit in fits]
        if not fits or _share_failed(fits[0], limit, fitted=True) < _LEAST_REPRODUCED * failed:
            fits, weights = _fit_and_weigh(fit.allowing_walk(False) for fit in candidates())
    if not fits:
        raise InputError(_NO_FIT, "law")
    fits = [refit_without_bias(fit) if fit.is_biased else fit for fit in fits]
    return WeighedFits(fits, weights, reference, ranges, period)


def refit_with_walk(fit: PathFit, allowed: bool) -> PathFit:
    """The fit with or without process noise, or as it was if it does not converge again."""
    if fit.exposure.destructive or fit.state.noise.has_walk == allowed:
        return fit
    refit = fit.allowing_walk(allowed)
    return refit if _race([refit]) else fit


def refit_without_bias(fit: PathFit) -> PathFit:
    """The variational fit, or the fit as it was if that does not converge."""
    refit = fit.as_variational()
    return refit if not fit.variational and _race([refit]) else fit


def _pilot_fit(exposure: Exposure, scale: ReadingScale) -> PathFit:
    """A rough power law. It starts the other fits, and gives them all one pattern of noise."""
    model = PathModel(families_for("power")[0], scale)
    parts = np.outer([1.0, 0.0, 0.0], np.ones(len(exposure.values)))
    variances = np.full(3, LEAST_VARIANCE if exposure.destructive else 0.02)
    fixed = np.append([0.0, -0.5, 0.0], np.zeros(exposure.stress.shape[1]))
    pilot = PathFit(model, exposure, fixed, PathNoise(exposure.is_first, parts, variances))
    while pilot.gain > max(1.0, 0.02 * len(exposure.values)) and pilot.rounds < _MOST_ROUNDS:
        if not _try_to_improve(pilot):
            raise InputError(_NO_FIT, "law")
    return pilot


def _check_wear(pilot: PathFit) -> None:
    """Refuse readings that do not clearly move towards the limit."""
    t = _t_statistic(pilot, pilot.model.shape(pilot.paths().age, pilot.typical))
    if t > _CLEAR_WEAR:
        return
    # Wear in the wrong direction leaves the pilot's effects arbitrary, so plain time is tried too.
    if min(t, _t_statistic(pilot, pilot.exposure.ages(0 * pilot.effects))) < -_CLEAR_WEAR:
        given, other = ("above", "below") if pilot.model.scale.size > 0 else ("below", "above")
        raise InputError(
            f"The readings move away from the limit, so no life can be given. If a unit fails "
            f"{other} the limit, give it as `{other}` instead of `{given}`.",
            given,
        )
    raise InputError(
        "The readings show no wear beyond their own scatter, so no life can be given. "
        "Test for longer, at a higher stress, or with more units."
    )


def _t_statistic(pilot: PathFit, path: FloatArray) -> float:
    """Student's t for the slope of the wear on a path. Unless the start is known, there is an
    intercept for each unit, or one for all the specimens of a destructive test."""
    rows, intercepts = np.array([path, pilot.wear]), 0
    if not pilot.model.scale.pinned:
        group = pilot.exposure.unit * (not pilot.exposure.destructive)
        rows -= [(np.bincount(group, row) / np.bincount(group))[group] for row in rows]
        intercepts = group[-1] + 1
    (xx, xy), (_, yy) = rows @ rows.T
    dof = max(len(path) - intercepts - 1, 1)
    return float(xy * np.sqrt(dof / max(xx * yy - xy**2, 1e-300)))


def _share_failed(fit: PathFit, limit: float, fitted: bool) -> float:
    """The share of units that are ever past the limit, by their fitted paths or their readings."""
    _, coefficients, change = fit.paths()
    past = (coefficients[START] + change if fitted else fit.wear) >= fit.model.scale.wear(limit)
    return len(np.unique(fit.exposure.unit[past])) / len(fit.exposure.firsts)


def _fit_and_weigh(candidates: Iterable[PathFit]) -> tuple[list[PathFit], FloatArray]:
    """The fits that carry weight, the best first, and their weights."""
    fits = sorted(_race(list(candidates)), key=lambda fit: -fit.evidence)
    weights = np.exp([fit.evidence - fits[0].evidence for fit in fits])
    weights = weights[weights >= _LEAST_WEIGHT * weights.sum()]
    return fits[: len(weights)], weights / weights.sum()


def _race(fits: list[PathFit]) -> list[PathFit]:
    """Improve the fits side by side, and return those that converge.

    One that would not catch up in eight more rounds like its last is set aside. It runs again only
    if none of the leaders converges.
    """
    behind: list[PathFit] = []
    for _ in range(_MOST_ROUNDS):
        if all(_has_converged(fit, _CONVERGED) for fit in fits):
            break
        fits = [fit for fit in fits if _has_converged(fit, _CONVERGED) or _try_to_improve(fit)]
        least = max((fit.evidence for fit in fits), default=0.0) - _HOPELESS
        behind += [fit for fit in fits if fit.rounds > 3 and fit.evidence + 8 * fit.gain < least]
        fits = [fit for fit in fits if fit not in behind]
    converged = [fit for fit in fits if _has_converged(fit, _DIVERGED)]
    return converged if converged or not behind else _race(behind)


def _has_converged(fit: PathFit, tolerance: float) -> bool:
    """The tolerance grows with a large test, whose evidence is a sum over all of its units."""
    return fit.gain <= tolerance * max(1.0, len(fit.exposure.firsts) / 200)


def _try_to_improve(fit: PathFit) -> bool:
    try:
        fit.improve()
    except (FloatingPointError, np.linalg.LinAlgError):
        return False
    return True


def _candidate_fits(
    pilot: PathFit, exposure: Exposure, families: Sequence[Family], scales: Sequence[ReadingScale]
) -> Iterator[PathFit]:
    """A fit that has yet to run, for each scale, law and choice of coefficients that vary."""
    age, _, change = pilot.paths()
    age = age / age.max()
    anchor = float(np.average(age, weights=change))
    path = pilot.model.scale.values(pilot.typical[START] + np.append(change, 0))
    for scale, family in product(scales, families):
        model = PathModel(family, scale, anchor=anchor)
        guess = _first_coefficients(model, age, scale.wear(exposure.values))
        fixed = np.append(guess, pilot.effects)
        noise = _first_noise(exposure, path, scale)
        if exposure.destructive:
            # One reading of a specimen can show only one difference from the others. If that is in
            # its start, it stands for all the scatter.
            noiseless = replace(noise, variances=np.full(3, LEAST_VARIANCE))
            yield PathFit(replace(model, varying=[START]), exposure, fixed, noiseless)
            yield PathFit(replace(model, varying=[SIZE]), exposure, fixed, noise)
        else:
            varying = list(range(SIZE if scale.pinned else START, model.count))
            yield PathFit(replace(model, varying=varying), exposure, fixed, noise)


def _first_noise(exposure: Exposure, path: FloatArray, scale: ReadingScale) -> PathNoise:
    """`path` is the pilot's typical reading at each age, and last at age zero."""
    values = exposure.values
    if scale.log:
        path = np.clip(path, values.min(), values.max())
    wear, when_new = np.split(scale.wear(path), [-1])
    gained = wear - np.where(exposure.is_first, when_new, np.roll(wear, 1))
    proportional = path[:-1] ** (-2.0 if scale.log else 2.0)
    parts = np.array([np.ones(len(values)), proportional / proportional.mean(), np.abs(gained)])
    if exposure.destructive:
        return PathNoise(exposure.is_first, parts * [[1], [0], [0]], np.full(3, 0.003))
    steps = np.diff(scale.wear(values) - wear, prepend=0)[~exposure.is_first]
    variances = np.mean(steps**2) * np.array([0.3, 0.1, 0.1]) + LEAST_VARIANCE
    return PathNoise(exposure.is_first, parts, variances)


def _first_coefficients(model: PathModel, age: FloatArray, wear: FloatArray) -> FloatArray:
    """The coefficients of one curve through all the readings.

    The law's parameters are searched on a grid, with the start and the size by least squares.
    """
    sample = np.unique(np.linspace(0, len(age) - 1, _GRID_READINGS).astype(int))
    points = 3 + int(_GRID_POINTS ** (1 / max(model.count, 3)))
    axes = [np.log(np.geomspace(each.low, each.high, points)) for each in model.family.ranges]
    grid = np.array([(0.0, 0.0, *point) for point in product(*axes)]).T[..., None]
    curves, wear = np.atleast_2d(model.change(age[sample], grid, grid)), wear[sample]
    if model.scale.pinned:
        curve_means, wear_mean = 0 * curves[:, :1], 0
    else:
        curve_means, wear_mean = curves.mean(axis=1, keepdims=True), wear.mean()
    curves, wear = curves - curve_means, wear - wear_mean
    sizes = np.maximum(curves @ wear / np.square(curves).sum(axis=1), 0.01)
    squares = np.square(wear - sizes[:, None] * curves).sum(axis=1)
    best = np.nan_to_num(squares, nan=np.inf).argmin()
    start = wear_mean - sizes[best] * curve_means[best, 0]
    return np.array([start, np.log(sizes[best]), *grid[2:, best, 0]])
