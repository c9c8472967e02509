"""The result of `lifetime`: the population's life, its parameters, and each unit's own life."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from wearcast.core.arrays import FloatArray, IntArray
from wearcast.core.display import Displayed
from wearcast.core.errors import InputError
from wearcast.core.notes import Note
from wearcast.jobs.lifetime import checks
from wearcast.jobs.lifetime.laws import FunctionLaw
from wearcast.jobs.lifetime.model.fitting import PathFit
from wearcast.jobs.lifetime.model.paths import START
from wearcast.jobs.lifetime.model.posterior import LifeDraws, log_age_at_shape
from wearcast.jobs.lifetime.readings import DegradationTest
from wearcast.jobs.lifetime.stresses import Stress, conditions_text, stress_levels
from wearcast.tables.questions import listed, quoted

_GRID_POINTS = 60  # The share failed is worked out at so many ages, and interpolated between them.


@dataclass(frozen=True, eq=False, repr=False)
class Population(Displayed):
    """The life of units like the tested ones, at the conditions of use.

    Ages are in the time column's unit, or in days for dates. `low` and `high` hold the truth with
    probability `level`, allowing for the uncertainty of the law, its parameters and the effects of
    stress. An infinite life means that this share of units never reaches the limit.

    Estimates come from the `likeliest` fits, and bounds from the posterior `draws`. `shares` and
    `ages` are those that the user asked to have reported.
    """

    test: DegradationTest
    likeliest: LifeDraws
    draws: LifeDraws
    level: float
    shares: Sequence[float]
    ages: Sequence[Any]

    def quantiles(
        self, probabilities: Any = (0.1, 0.5), use: Mapping[str, Any] | None = None
    ) -> pd.DataFrame:
        """The age by which each share of units has failed: 0.1 gives B10. `use` gives other
        conditions."""
        shares = np.atleast_1d(pd.to_numeric(probabilities, errors="coerce")).astype(float)
        if not ((shares > 0) & (shares < 1)).all():
            message = "A share failed lies between 0 and 1, as 0.1 does for B10"
            raise InputError(f"{message}; got {probabilities}.", "quantiles")
        stress = self.regressors(use)
        lives = self._estimate(lambda draws: draws.lives(shares, stress))
        return pd.DataFrame(lives, pd.Index(shares, name="probability"), ["life", "low", "high"])

    def probability_before(self, times: Any, use: Mapping[str, Any] | None = None) -> pd.DataFrame:
        """The share of units that has failed by each age. `use` gives other conditions."""
        ages = self.test.clock.numbers(times, "ages")
        if not (ages >= 0).all():
            raise InputError(f"An age must be zero or more; got {times}.", "ages")
        stress = self.regressors(use)
        shares = self._estimate(lambda draws: draws.shares(ages, stress))
        return pd.DataFrame(shares, pd.Index(ages, name="time"), ["probability", "low", "high"])

    @cached_property
    def table(self) -> pd.DataFrame:
        """The lives that were asked for, by the share failed."""
        return self.quantiles(self.shares).reset_index()

    @cached_property
    def parameters(self) -> pd.DataFrame:
        """The effects of stress, and the likeliest law's parameters at the conditions of use."""
        best = _parameter_draws(self.likeliest, self.test.stresses, self.regressors())
        drawn = _parameter_draws(self.draws, self.test.stresses, self.regressors())
        rows = [self._with_bounds(best[name], drawn[name]) for name in best]
        return pd.DataFrame(rows, pd.Index(best, name="parameter"), ["estimate", "low", "high"])

    @property
    def law(self) -> str:
        """The name of the likeliest law."""
        return self.fit.model.family.name

    @cached_property
    def laws(self) -> pd.DataFrame:
        """The laws that carry weight in the answer, the likeliest first."""
        models = [fit.model for fit in self.draws.fits.fits]
        names = [(m.family.name, "log" if m.scale.log else "linear") for m in models]
        table = pd.DataFrame(names, columns=["law", "scale"]).assign(weight=self.draws.fits.weights)
        return table.groupby(["law", "scale"], sort=False, as_index=False).sum()

    @cached_property
    def units(self) -> pd.DataFrame:
        """A row per unit: its stresses, its observed life if it failed, and its fitted lives."""
        return _unit_table(self.test, self.likeliest, self.regressors())

    @cached_property
    def readings(self) -> pd.DataFrame:
        """The readings in use, each with its fitted value and the age in use that it stands for.
        A destructive specimen's fitted value is the typical specimen's."""
        fit, test = self.fit, self.test
        age, coefficients, _ = fit.paths()
        fitted = self._path(age, fit.typical if test.exposure.destructive else coefficients)
        columns = {
            "asset": pd.Index(test.names).take(test.unit),
            "time": test.age,
            "value": test.value,
            "fitted": fitted,
            "residual": test.value - fitted,
            "age_in_use": age / self._speed(),
        }
        return pd.DataFrame(columns)

    def typical_path(self, times: Any, use: Mapping[str, Any] | None = None) -> FloatArray:
        """The typical unit's reading at each age, by the likeliest law."""
        age = self.test.clock.numbers(times, "ages") * self._speed(use)
        return self._path(age, self.fit.typical)

    @cached_property
    def extrapolation(self) -> dict[str, float]:
        """How far the median life lies beyond the test: in multiples of the longest `time` on
        test, and of the most `wear` that a unit had, as an age in use."""
        median = self.quantiles([0.5])["life"].iloc[0]
        oldest = self.readings["age_in_use"].max()
        return {"time": float(median / self.test.age.max()), "wear": float(median / oldest)}

    @cached_property
    def levels(self) -> pd.DataFrame:
        """A row per level of stress, from the mildest: its acceleration factor over use, its
        median life, and the failures seen beside those that the model expects."""
        aged, names = self.unit_levels >= 0, [stress.column for stress in self.test.stresses]
        groups = self.units[aged].groupby(self.unit_levels[aged])
        by_level = [self.test.unit_conditions[at] for at in groups.groups.values()]
        conditions = np.array([np.median(level, axis=0) for level in by_level])
        stress, use = self.test.regressors(conditions), self.regressors()
        logs = self._estimate(lambda draws: draws.log_speeds(stress) - draws.log_speeds(use))
        factor, low, high = np.exp(logs).T
        lives = np.vstack([self.likeliest.lives(np.array([0.5]), at) for at in stress])
        columns = {
            "units": groups.size(),
            "tested_for": groups["tested_for"].max(),
            "factor": factor,
            "factor_low": low,
            "factor_high": high,
            "median_life": self.likeliest.quantile(lives),
            "failed": groups["failed"].sum(),
            "expected_failed": groups["failure_probability"].sum(),
        }
        return pd.concat([pd.DataFrame(conditions, columns=names), pd.DataFrame(columns)], axis=1)

    @property
    def acceleration_factors(self) -> pd.DataFrame:
        """How many times as fast as in use each tested level wears: factor, low, high."""
        factors = self.levels[["factor", "factor_low", "factor_high"]]
        conditions = self.levels.iloc[:, : len(self.test.stresses)]
        return conditions.join(factors.set_axis(["factor", "low", "high"], axis=1))

    @cached_property
    def warnings(self) -> list[Note]:
        """The signs that the model does not hold for this test."""
        return [
            *checks.direction_warnings(self.parameters),
            *checks.model_warnings(self.fit, self.unit_levels),
            *checks.failure_warnings(self.units),
            *([] if self.test.exposure.destructive else checks.weak_unit_warnings(self.units)),
        ]

    @property
    def notes(self) -> list[Note]:
        """The warnings, and then every guess and every reading that was set aside."""
        return [*self.warnings, *self.test.notes]

    @property
    def fit(self) -> PathFit:
        """The likeliest law's fit."""
        return self.draws.fits.fits[0]

    @cached_property
    def unit_levels(self) -> IntArray:
        """Each unit's row of `levels`, or -1 for one that was read only when new."""
        conditions, aged = self.test.unit_conditions, self.units["tested_for"].to_numpy() > 0
        speeds = self.draws.fits.log_speeds(self.test.regressors(conditions))
        levels = np.full(len(aged), -1)
        levels[aged] = stress_levels(conditions[aged], speeds[aged])
        return levels

    @property
    def use(self) -> str:
        """The conditions of use in words. It is empty for a test without stresses."""
        return conditions_text(self.test.stresses, [each.use for each in self.test.stresses])

    def regressors(self, use: Mapping[str, Any] | None = None) -> FloatArray:
        """The conditions of use, with any changes, as the model takes them."""
        stresses = {stress.column: stress for stress in self.test.stresses}
        levels = {column: stress.use for column, stress in stresses.items()}
        for column, given in (use or {}).items():
            if column not in stresses:
                known = f"Use {listed(stresses, 'or')}." if stresses else "The test has none."
                raise InputError(f"No stress is called {quoted(column)}. {known}", "use")
            levels[column] = stresses[column].parse_use(given)
        return self.test.regressors(np.array(list(levels.values())))

    def _speed(self, use: Mapping[str, Any] | None = None) -> float:
        """The age on the model's clock that a unit gains in one of the user's time units."""
        return float(np.exp(self.draws.fits.log_speeds(self.regressors(use))))

    def _path(self, age: FloatArray, coefficients: FloatArray) -> FloatArray:
        """The readings that the likeliest law gives at these ages on the model's clock."""
        model, typical = self.fit.model, self.fit.typical
        return model.scale.values(coefficients[START] + model.change(age, coefficients, typical))

    def _estimate(self, figures: Callable[[LifeDraws], FloatArray]) -> FloatArray:
        return self._with_bounds(figures(self.likeliest), figures(self.draws))

    def _with_bounds(self, best: FloatArray, drawn: FloatArray) -> FloatArray:
        """The estimate and its low and high ends, along the last axis."""
        estimate, tail = self.likeliest.quantile(best), (1 - self.level) / 2
        low, high = (self.draws.quantile(drawn, share) for share in (tail, 1 - tail))
        return np.stack([estimate, np.minimum(low, estimate), np.maximum(high, estimate)], axis=-1)

    def __repr__(self) -> str:
        return "\n".join([str(self.table), str(self.parameters), *map(str, self.warnings)])


def _parameter_draws(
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


def _unit_table(test: DegradationTest, draws: LifeDraws, use: FloatArray) -> pd.DataFrame:
    """`fitted_life` is at the unit's own stress. `failure_probability` is the population's share
    failed by the age at which this unit's test ended."""
    fits, exposure = draws.fits, test.exposure
    fit, lasts = fits.fits[0], np.append(exposure.firsts[1:], len(test.age)) - 1
    # `model_age` and `life` are on the model's clock, on which all stresses are alike.
    (model_age, _, change), coefficients = fit.paths(), fit.coefficients(fit.state)
    if exposure.destructive:  # All of a specimen's scatter counts as its own.
        coefficients[START] = fit.wear - change
    with np.errstate(all="ignore"):
        distance = np.maximum(fit.model.scale.wear(test.limit) - coefficients[START], 1e-12)
        failing = distance / fit.model.sizes(coefficients, fit.typical)
        life = np.exp(log_age_at_shape(fit.model, coefficients, failing))
        # A unit that outlives its test goes on at its latest stress.
        speed = np.exp(fits.log_speeds(exposure.stress[lasts]))
        fitted_life = np.where(
            life <= model_age[lasts],
            _first_crossings(test, test.age, model_age - life[test.unit], -life),
            test.age[lasts] + (life - model_age[lasts]) / speed,
        )
        log_ends = np.log(model_age[lasts])
    grid = np.quantile(log_ends, np.linspace(0, 1, _GRID_POINTS), method="nearest")
    grid = np.unique(grid.clip(-1e3))
    shares_failed = draws.quantile(draws.shares_by_age(grid[:, None]))

    sign, speed_in_use = 1 if test.rising else -1, np.exp(fits.log_speeds(use))
    excess = sign * (test.value - test.limit)
    # A specimen that is read once shows only that it had failed by then.
    when_new = np.nan
    if test.initial is not None and not exposure.destructive:
        when_new = sign * (test.initial - test.limit)
    columns = {
        "asset": test.names,
        **{each.column: test.unit_conditions[:, at] for at, each in enumerate(test.stresses)},
        "tested_for": test.age[lasts],
        "last_reading": test.value[lasts],
        "failed": np.maximum.reduceat(excess, exposure.firsts) >= 0,
        "observed_life": _first_crossings(test, test.age, excess, when_new),
        "fitted_life": np.where(test.age[lasts] > 0, fitted_life, np.nan),
        "observed_life_in_use": _first_crossings(test, model_age, excess, when_new) / speed_in_use,
        "fitted_life_in_use": life / speed_in_use,
        "failure_probability": np.interp(log_ends, grid, shares_failed),
    }
    return pd.DataFrame(columns)


def _first_crossings(
    test: DegradationTest, ages: FloatArray, excess: FloatArray, when_new: FloatArray | float
) -> FloatArray:
    """The age at which each unit's `excess` first reaches zero, on a straight line between two
    readings, or NaN if it never does. `when_new` is the excess at age zero."""
    reached = np.flatnonzero(excess >= 0)
    units, places = np.unique(test.unit[reached], return_index=True)
    at = reached[places]
    is_first = test.exposure.is_first[at]
    before = np.where(is_first, np.broadcast_to(when_new, len(test.names))[units], excess[at - 1])
    earlier = np.where(is_first, 0, ages[at - 1])
    crossings = np.full(len(test.names), np.nan)
    crossings[units] = earlier + (ages[at] - earlier) * before / (before - excess[at])
    return crossings
