"""A fitted model's parameters, in the user's units and at the conditions of use."""

from collections.abc import Sequence

import numpy as np

from wearcast.core.arrays import FloatArray
from wearcast.jobs.lifetime.laws import FunctionLaw
from wearcast.jobs.lifetime.model.distribution import LifeDraws
from wearcast.jobs.lifetime.model.paths import START
from wearcast.jobs.lifetime.stresses import Stress


def parameter_draws(
    draws: LifeDraws, stresses: Sequence[Stress], use: FloatArray
) -> dict[str, FloatArray]:
    """The effects of stress over all the laws, and then the likeliest law's own parameters."""
    best, effects = draws.best, (draws.effects / draws.fits.ranges).T
    model, family, scale, typical = best.model, best.model.family, best.model.scale, best.typical.T

    # A parameter that is a time, and the size, change from the model's clock to the user's.
    speed, in_use = np.exp(draws.fits.log_speeds(use, best.effects.T)), typical.copy()
    for place, each in enumerate(family.ranges, 2):
        in_use[place] -= np.log(speed) * each.is_time
    size = scale.size * model.sizes(typical, typical)
    if isinstance(law := family.law(*np.exp(typical[2:])), FunctionLaw):
        size = size / law.change(np.ones(1))
    else:
        size = size * model.shape(model.anchor, typical) / model.shape(model.anchor / speed, in_use)
    start = scale.origin + scale.size * typical[START] * (not scale.pinned)

    names = ["start", str(family.size), *(each.name for each in family.ranges)]
    parameters = {stress.parameter: each for stress, each in zip(stresses, effects, strict=True)}
    parameters.update(zip(names, [start, size, *map(np.exp, in_use[2:])], strict=True))
    for place, sd in zip(model.varying, np.linalg.norm(best.roots, axis=2).T, strict=True):
        if place == START:
            parameters["start_sd"] = sd * abs(scale.size)
        else:
            parameters[f"{names[place]}_log_sd"] = sd
    return parameters
