"""Fitting every candidate law, and weighing them by their evidence."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import partial
from itertools import product

import numpy as np

from wearcast.core.arrays import FloatArray
from wearcast.core.errors import InputError
from wearcast.jobs.lifetime.model.fitting import LEAST_NOISE, PathFit
from wearcast.jobs.lifetime.model.noise import WALK, PathNoise
from wearcast.jobs.lifetime.model.paths import SIZE, START, Exposure, PathModel, ReadingScale
from wearcast.kalman.families import Family
from wearcast.kalman.laws import families_for

_MOST_ROUNDS, _SETTLED, _UNSETTLED = 60, 0.12, 1.0  # The last two are changes in log evidence.
_HOPELESS = 7.0  # A model this far behind the best in log evidence is dropped.
_LEAST_WEIGHT = 0.005
_MANY = 0.25  # If this share of the units was read past the limit, it lies among the readings.
_MOST_OF_THEM = 0.7  # Laws are weighed again if the best one's paths show less of that share.
_CLEAR_WEAR = 3.0  # In standard errors.
_NO_FIT = (
    "No law could be fitted to these readings. Check that each unit wears steadily in one "
    "direction, and that the times are ages since its test began; or give another `law`."
)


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

    def log_speeds(self, stress: FloatArray, effects: FloatArray) -> FloatArray:
        """The log of the age that a unit gains in one of the user's time units."""
        return (stress - self.reference) / self.ranges @ effects - np.log(self.period)


def fit_laws(
    exposure: Exposure,
    values: FloatArray,
    limit: float,
    rising: bool,
    start: float | None,
    laws: Callable[[float], Sequence[Family]],
    logs: Sequence[bool],
) -> WeighedFits:
    """Fit each law to the readings, to their logarithms, or to both, as `logs` says.

    `start` is the reading at age zero, where it is known. `laws` gives the candidates once it is
    told the clock's period.
    """
    ranges = np.ptp(exposure.stress, axis=0)
    times = exposure.ages(np.zeros(len(ranges)))
    early = float(np.median(values[times <= np.quantile(times, 0.1)])) if start is None else start
    scale = partial(_scale, values, rising)
    scales = [scale(log, early, start is not None) for log in logs]
    # A loss or a depth that was never read at age zero may well have been zero then.
    if (
        start is None
        and times.min() > 0
        and False in logs
        and _may_start_at_zero(values, early, rising)
    ):
        scales.append(scale(False, 0.0, True))
    centred = (exposure.stress - exposure.stress.mean(axis=0)) / ranges
    rough = Exposure(exposure.unit, exposure.elapsed / times.max(), centred)
    with np.errstate(all="ignore"):
        pilot = _pilot(rough, values, scale(False, early, start is not None))
        reference = exposure.stress[pilot.paths(pilot.state)[0].argmax()]
        exposure = replace(exposure, stress=(exposure.stress - reference) / ranges)
        period = float(exposure.ages(pilot.effects).max())
        exposure = replace(exposure, elapsed=exposure.elapsed / period)
        candidates = partial(_candidates, pilot, exposure, values, laws(period), scales)
        fits, weights = _weighed(list(candidates()))
        # Process noise keeps a wandering path from passing for a curved law, and says how the
        # spread between units grows beyond the test. But it makes a fit follow the steps between
        # readings more than their level, which is what matters when the limit lies among them.
        failed = _share_past(pilot, pilot.wear, limit)
        if failed >= _MANY and not exposure.destructive:
            fits = [with_walk(fit, False) for fit in fits]
            if not fits or _share_past(fits[0], fits[0].fitted, limit) < _MOST_OF_THEM * failed:
                fits, weights = _weighed([fit.allowing_walk(False) for fit in candidates()])
        fits = [unbiased(fit) if fit.biased else fit for fit in fits]
    if not fits:
        raise InputError(_NO_FIT, "law")
    return WeighedFits(fits, weights, reference, ranges, period)


def _weighed(candidates: list[PathFit]) -> tuple[list[PathFit], FloatArray]:
    """The fits that carry weight, the best first, and their weights."""
    fits = sorted(_race(candidates), key=lambda fit: -fit.evidence)
    weights = np.exp([fit.evidence - fits[0].evidence for fit in fits])
    weights = weights[weights >= _LEAST_WEIGHT * weights.sum()]
    return fits[: len(weights)], weights / weights.sum()


def _share_past(fit: PathFit, wear: FloatArray, limit: float) -> float:
    """The share of units whose wear is ever past the limit."""
    past = fit.exposure.unit[wear >= fit.model.scale.wear(limit)]
    return len(np.unique(past)) / len(fit.exposure.firsts)


def with_walk(fit: PathFit, allowed: bool) -> PathFit:
    """The fit with or without process noise, or as it was if it does not settle again."""
    if fit.exposure.destructive or fit.state.noise.parts[WALK].any() == allowed:
        return fit
    again = fit.allowing_walk(allowed)
    return again if _race([again]) else fit


def unbiased(fit: PathFit) -> PathFit:
    """The fit free of its linearisation's bias, or as it was if it does not settle again."""
    again = fit.restarted()
    again.averaging = True
    return again if not fit.averaging and _race([again]) else fit


def _may_start_at_zero(values: FloatArray, early: float, rising: bool) -> bool:
    sign = 1 if rising else -1
    return bool(sign * early < 0.75 * np.quantile(sign * values, 0.9))


def _scale(values: FloatArray, rising: bool, log: bool, early: float, pinned: bool) -> ReadingScale:
    plain, origin = (np.log(values), float(np.log(early))) if log else (values, early)
    moves = np.abs(plain - origin)
    size = float(np.quantile(moves, 0.9) or moves.max() or 1.0)
    return ReadingScale(log, origin, size if rising else -size, pinned)


def _pilot(exposure: Exposure, values: FloatArray, scale: ReadingScale) -> PathFit:
    """A rough power law. It starts the other fits, and gives them all one pattern of noise."""
    model, stresses = PathModel(families_for("power")[0], scale), exposure.stress.shape[1]
    parts = np.outer([1.0, 0.0, 0.0], np.ones(len(values)))
    variances = np.full(3, LEAST_NOISE if exposure.destructive else 0.02)
    fixed = np.array([0.0, -0.5, 0.0, *[0.0] * stresses])
    pilot = PathFit(model, exposure, values, fixed, PathNoise(exposure.is_first, parts, variances))
    while pilot.gain > max(1.0, 0.02 * len(values)) and pilot.rounds < _MOST_ROUNDS:
        if not _improved(pilot):
            raise InputError(_NO_FIT, "law")
    _check_wear(pilot)
    return pilot


def _wear_score(pilot: PathFit, path: FloatArray) -> float:
    """The t statistic of the readings against a path, within units where each was read often."""
    exposure, known = pilot.exposure, pilot.model.scale.pinned
    rows = np.array([path, pilot.wear])
    groups = np.zeros_like(exposure.unit) if exposure.destructive else exposure.unit
    if not known:
        rows -= [(np.bincount(groups, row) / np.bincount(groups))[groups] for row in rows]
    (xx, xy), (_, yy) = rows @ rows.T
    freedom = max(len(path) - (0 if known else groups[-1] + 1) - 1, 1)
    return float(xy * np.sqrt(freedom / max(xx * yy - xy**2, 1e-300)))


def _check_wear(pilot: PathFit) -> None:
    age = pilot.paths(pilot.state)[0]
    if (score := _wear_score(pilot, pilot.model.shape(age, pilot.typical))) > _CLEAR_WEAR:
        return
    # Wear in the wrong direction leaves the pilot's effects arbitrary, so plain time is tried too.
    score = min(score, _wear_score(pilot, pilot.exposure.ages(0 * pilot.effects)))
    given, other = ("above", "below") if pilot.model.scale.size > 0 else ("below", "above")
    if score < -_CLEAR_WEAR:
        raise InputError(
            f"The readings move away from the limit, so no life can be given. If a unit fails "
            f"{other} the limit, give it as `{other}` instead of `{given}`.",
            given,
        )
    raise InputError(
        "The readings show no wear beyond their own scatter, so no life can be given. "
        "Test for longer, at a higher stress, or with more units."
    )


def _candidates(
    pilot: PathFit,
    exposure: Exposure,
    values: FloatArray,
    families: Sequence[Family],
    scales: Sequence[ReadingScale],
) -> Iterator[PathFit]:
    rough_age, _, change = pilot.paths(pilot.state)
    path = pilot.model.scale.values(pilot.typical[START] + np.append(change, 0))
    age = rough_age / rough_age.max()
    anchor = float(np.average(age, weights=change))
    for scale in scales:
        typical = np.clip(path, values.min(), values.max()) if scale.log else path
        noise = _first_noise(exposure, values, typical, scale)
        for family in families:
            model = PathModel(family, scale, anchor=anchor)
            fixed = np.append(_first_guess(model, age, scale.wear(values)), pilot.effects)
            for varying in _ways_to_vary(model, exposure):
                chosen = replace(model, varying=list(varying))
                # Where specimens' starts vary, that stands for all their scatter.
                quiet = exposure.destructive and START in varying
                own = replace(noise, variances=np.full(3, LEAST_NOISE)) if quiet else noise
                yield PathFit(chosen, exposure, values, fixed, own)


def _ways_to_vary(model: PathModel, exposure: Exposure) -> list[Sequence[int]]:
    """Which coefficients differ between units. One reading of each specimen cannot show that
    they differ in shape, and units that all start at one known reading do not differ there."""
    if exposure.destructive:
        return [[START], [SIZE]]
    return [range(SIZE if model.scale.pinned else START, model.count)]


def _first_noise(
    exposure: Exposure, values: FloatArray, typical: FloatArray, scale: ReadingScale
) -> PathNoise:
    """`typical` is the pilot's reading at each age, and last at age zero."""
    wear, later = scale.wear(typical), ~exposure.is_first
    gained = wear[:-1] - np.where(later, np.roll(wear[:-1], 1), wear[-1])
    level = typical[:-1] ** (-2.0 if scale.log else 2.0)
    parts = np.array([np.ones(len(values)), level / level.mean(), np.abs(gained)])
    if exposure.destructive:
        return PathNoise(exposure.is_first, parts * [[1], [0], [0]], np.full(3, 0.003))
    steps = np.diff(scale.wear(values) - wear[:-1], prepend=0)[later]
    variances = np.mean(steps**2) * np.array([0.3, 0.1, 0.1]) + LEAST_NOISE
    return PathNoise(exposure.is_first, parts, variances)


def _first_guess(model: PathModel, age: FloatArray, wear: FloatArray) -> FloatArray:
    """The coefficients of one curve through all the readings, by a search on a grid."""
    some = np.unique(np.linspace(0, len(age) - 1, 500).astype(int))
    points = 3 + int(3000 ** (1 / max(model.count, 3)))
    axes = [np.log(np.geomspace(each.low, each.high, points)) for each in model.family.ranges]
    grid = np.array([(0.0, 0.0, *point) for point in product(*axes)]).T[..., None]
    curves, wear = np.atleast_2d(model.change(age[some], grid, grid)), wear[some]
    known = model.scale.pinned
    middles, middle = (0 * curves[:, :1], 0) if known else (curves.mean(1)[:, None], wear.mean())
    centred = curves - middles
    sizes = np.maximum(centred @ (wear - middle) / np.square(centred).sum(axis=1), 0.01)
    misfits = np.square(wear - middle - sizes[:, None] * centred).sum(axis=1)
    best = np.nan_to_num(misfits, nan=np.inf).argmin()
    start = middle - sizes[best] * middles[best, 0]
    return np.array([start, np.log(sizes[best]), *grid[2:, best, 0]])


def _race(fits: list[PathFit]) -> list[PathFit]:
    """Improve the fits side by side, and return those that settle.

    One that cannot catch up is set aside. It runs again only if none of the leaders settles.
    """
    behind: list[PathFit] = []
    for _ in range(_MOST_ROUNDS):
        running = [fit for fit in fits if fit.gain > _SETTLED * _size(fit)]
        if not running:
            break
        failed = [fit for fit in running if not _improved(fit)]
        fits = [fit for fit in fits if fit not in failed]
        bar = max((fit.evidence for fit in fits), default=0.0) - _HOPELESS
        behind += [fit for fit in fits if fit.rounds > 3 and fit.evidence + 8 * fit.gain < bar]
        fits = [fit for fit in fits if fit not in behind]
    settled = [fit for fit in fits if fit.gain < _UNSETTLED * _size(fit)]
    return settled if settled or not behind else _race(behind)


def _improved(fit: PathFit) -> bool:
    try:
        fit.improve()
    except (FloatingPointError, np.linalg.LinAlgError):
        return False
    return True


def _size(fit: PathFit) -> float:
    """Tolerances grow with a large test, whose evidence is a sum over all of its units."""
    return max(1.0, len(fit.exposure.firsts) / 200)
