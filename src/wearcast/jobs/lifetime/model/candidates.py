"""The models to try, each with a first guess that a rough pilot fit supplies."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import product

import numpy as np

from wearcast.core.arrays import FloatArray
from wearcast.jobs.lifetime.model.fitting import PathFit
from wearcast.jobs.lifetime.model.noise import LEAST_VARIANCE, PathNoise
from wearcast.jobs.lifetime.model.paths import SIZE, START, Exposure, PathModel, ReadingScale
from wearcast.kalman.laws import Family

_GRID_POINTS, _GRID_READINGS = 3000, 500  # These bound the work of a first guess.


def candidate_fits(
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
