"""A fitted model's parameters, in the user's units and at the conditions of use."""

from collections.abc import Sequence

import numpy as np

from wearcast.core.arrays import FloatArray
from wearcast.jobs.lifetime.distribution import LifeDraws
from wearcast.jobs.lifetime.laws import FunctionLaw
from wearcast.jobs.lifetime.model.paths import SIZE, START
from wearcast.jobs.lifetime.stresses import Stress


def parameter_draws(
    draws: LifeDraws, stresses: Sequence[Stress], use: FloatArray
) -> dict[str, FloatArray]:
    """The effects of stress over all the laws, and then the likeliest law's own parameters."""
    fits, best = draws.fits, draws.best
    effects = (draws.effects / fits.ranges).T
    found = {stress.parameter: each for stress, each in zip(stresses, effects, strict=True)}
    model, family, typical = best.model, best.model.family, best.typical.T
    speed, own = np.exp(fits.log_speeds(use, best.effects.T)), typical.copy()
    for place, each in enumerate(family.ranges, 2):
        own[place] -= np.log(speed) * each.is_time
    size = model.scale.size * model.sizes(typical, typical)
    if isinstance(law := family.law(*np.exp(typical[2:])), FunctionLaw):
        size = size / law.change(np.ones(1))
    else:
        size = size * model.shape(model.anchor, typical) / model.shape(model.anchor / speed, own)
    start = 0 * typical[START] if model.scale.pinned else typical[START]
    found["start"] = model.scale.origin + model.scale.size * start
    found[str(family.size)] = size
    found |= {each.name: np.exp(own[place]) for place, each in enumerate(family.ranges, 2)}
    names = ["start", family.size, *(each.name for each in family.ranges)]
    for place, spread in zip(model.varying, np.linalg.norm(best.roots, axis=2).T, strict=True):
        if place >= SIZE:
            found[f"{names[place]}_log_sd"] = spread
        else:
            found["start_sd"] = spread * abs(model.scale.size)
    return found
