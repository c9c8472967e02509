"""The life of a population, from a degradation test that may be accelerated or destructive."""

from functools import partial
from typing import Any

import numpy as np

from wearcast.core.errors import InputError, check_level
from wearcast.core.options import Readings, with_options
from wearcast.jobs.lifetime.interface import LifetimeOptions
from wearcast.jobs.lifetime.laws import candidate_laws
from wearcast.jobs.lifetime.model.choosing import fit_laws
from wearcast.jobs.lifetime.model.posterior import LifeDraws
from wearcast.jobs.lifetime.population import Population
from wearcast.jobs.lifetime.readings import DegradationTest, read_test

_HARDLY_ANY = 0.01  # If a smaller share of units ever fails, the limit counts as never reached.
_WORTH_A_LOG = 1.25  # Over a smaller ratio of readings, a logarithm is nearly a straight line.


@with_options(LifetimeOptions)
def lifetime(table: Readings, **options: Any) -> Population:
    """Find what share of units like the tested ones fails by each age, in normal use.

    Each unit follows one law with its own coefficients, and stress speeds up its clock. Units may
    be read many times, or once each as in a destructive test. The result's `quantiles`,
    `probability_before` and `parameters` all come with bounds.
    """
    check_level(options["level"])
    test = read_test(table, options)
    if options["law"] == "auto" and len(np.unique(test.age[test.age > 0])) == 1:
        raise InputError(
            "The units were read at one age only after the start, which cannot show the shape of "
            "their wear. Add readings at other ages, or give the `law`, such as linear.",
            "law",
        )
    laws, logs = partial(candidate_laws, options["law"]), _log_scales(test, options["scale"])
    fits = fit_laws(test.exposure, test.limit, test.rising, test.initial, laws, logs)
    likeliest = LifeDraws(fits, test.limit, seed=0, sample=False)
    _check_limit_is_reached(test, likeliest)
    draws = LifeDraws(fits, test.limit, options["seed"], sample=True)
    ages = [] if options["ages"] is None else np.atleast_1d(options["ages"]).tolist()
    population = Population(test, likeliest, draws, options["level"], options["quantiles"], ages)
    # Bad shares or ages are refused here, and not later when a report is written.
    _ = population.table, ages and population.probability_before(ages)
    return population


def _log_scales(test: DegradationTest, scale: str) -> list[bool]:
    """Whether to fit the readings (False), their logarithms (True) or both."""
    levels = np.r_[test.value, test.limit, test.limit if test.initial is None else test.initial]
    if scale == "log" and levels.min() <= 0:
        raise InputError("A log scale needs readings and a limit above zero.", "scale")
    if scale in ("linear", "log"):
        return [scale == "log"]
    if scale != "auto":
        raise InputError(f'`scale` must be auto, linear or log; got "{scale}".', "scale")
    low, high = levels.min(), levels.max()
    # Wear that rises from next to nothing has no logarithm when new.
    far_from_zero = low > (0.2 * high if test.rising else 0)
    return [False, True] if far_from_zero and high > _WORTH_A_LOG * low else [False]


def _check_limit_is_reached(test: DegradationTest, draws: LifeDraws) -> None:
    option = "above" if test.rising else "below"
    when_new, ever = draws.quantile(draws.shares_by_age(np.array([[-np.inf], [np.inf]])))
    if when_new > 0.5:
        raise InputError(
            f"Most units are past the limit of {test.limit:g} when new, so no life can be given. "
            f"Check `{option}` and its unit.",
            option,
        )
    if ever < _HARDLY_ANY:
        raise InputError(
            f"The wear levels off, or is too slow, to reach the limit of {test.limit:g}, so no "
            f"life can be given. Check `{option}` and its unit.",
            option,
        )
