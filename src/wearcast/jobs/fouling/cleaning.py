"""The cheapest time to clean, and the money that cleaning at a given time saves."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
import pandas as pd

from wearcast.core.arrays import FloatArray
from wearcast.core.forecast import sample_quantiles
from wearcast.core.measures.units import DAYS_PER_YEAR
from wearcast.jobs.fouling.datasheet import Prices
from wearcast.jobs.fouling.streams import Streams
from wearcast.pipeline.models import AssetModel

WINDOW = 0.02  # A run is in the window if it costs no more than this much over the best.
FURTHEST = 10 * DAYS_PER_YEAR  # Any exchanger is opened for inspection within this time.
_CLEAN = 0.2  # A record that starts below this share of its last Rf starts clean.
_STEPS = 400

DailyLoss = Callable[[FloatArray], FloatArray]


@dataclass(frozen=True, eq=False)
class CleaningPlan:
    """Lengths of run, in days of running since the last cleaning; infinite if none pays.

    `age` is the run so far and `daily_loss` what fouling now costs. `curve` has the `mean_cost`
    per day of a cycle that ends after `run_days`, and the `daily_loss` by then.
    """

    earliest: float
    best: float
    latest: float
    age: float
    daily_loss: float
    curve: pd.DataFrame

    @property
    def pays(self) -> bool:
        return bool(np.isfinite(self.best))


def cheapest_run(run: FloatArray, loss: FloatArray, age: float, prices: Prices) -> CleaningPlan:
    """Minimise (cleaning + the loss summed over the run) / (run + outage).

    `run` rises from 0, and `loss` is the daily loss at each. Cleaning pays only if running on to
    the end would cost more than the window allows.
    """
    spent = prices.cleaning + np.cumsum(np.diff(run) * (loss[1:] + loss[:-1]) / 2)
    now, run, loss = float(np.interp(age, run, loss)), run[1:], loss[1:]
    cost = spent / (run + prices.outage_days)
    curve = pd.DataFrame({"run_days": run, "mean_cost": cost, "daily_loss": loss})
    window = run[cost <= (1 + WINDOW) * cost.min()]
    if window[-1] == run[-1]:
        return CleaningPlan(np.inf, np.inf, np.inf, age, now, curve)
    return CleaningPlan(window[0], run[cost.argmin()], window[-1], age, now, curve)


@dataclass(frozen=True, eq=False)
class Course:
    """Rf through the present cycle: its readings so far, and then its forecast.

    `run` is in days of running since the last cleaning, and `rf` has a row each for the low end,
    the median and the high end. `age` is the run at the last reading. If the record began on a
    fouled exchanger, `unseen` days of that run are inferred from its rate.
    """

    run: FloatArray
    rf: FloatArray
    age: float
    unseen: float

    @classmethod
    def of(cls, case: AssetModel, until: float, days: float, band: FloatArray) -> "Course | None":
        """`days` is the length of one unit of time. There is no course without a forecast."""
        forecast, cycle = case.forecast(until), case.history.current
        if forecast is None:
            return None
        time, value = cycle.signal.time, cycle.signal.value
        run = (np.r_[time, time[-1] + forecast.ahead[1:]] - cycle.born) * days
        rf = np.c_[np.tile(value, (3, 1)), sample_quantiles(forecast.paths[1:], band).T]
        age, unseen = cycle.age * days, 0.0
        ends = 1 + len(value) // 20
        first, last = np.median(value[:ends]), np.median(value[-ends:])
        if not case.history.past and not cycle.start and first > _CLEAN * last > 0:
            longest = max(age, DAYS_PER_YEAR)
            unseen = min(age * first / (last - first), longest) if last > first else longest
            run, rf = np.r_[0, run + unseen], np.c_[np.zeros(3), rf]
        return cls(run, np.maximum(rf, 0), age + unseen, float(unseen))

    def losses(self, run: FloatArray, daily_loss: DailyLoss) -> FloatArray:
        """The daily loss after each of these runs, in a row for each row of `rf`."""
        rf = np.array([np.interp(run, self.run, row) for row in self.rf])
        levels = np.r_[0, np.geomspace(1e-5, 1, 80)] * (rf.max() or 1)
        return np.interp(rf, levels, daily_loss(levels))


def plan_cleaning(
    course: Course, reach: float, daily_loss: DailyLoss, prices: Prices
) -> CleaningPlan:
    """The plan along the median course, for runs of up to `reach` more days."""
    run = np.r_[0, (course.age + min(reach, FURTHEST)) * np.geomspace(1e-4, 1, 2000)]
    return cheapest_run(run, course.losses(run, daily_loss)[1], course.age, prices)


def saving(
    course: Course, wait: float, period: float, daily_loss: DailyLoss, prices: Prices
) -> FloatArray:
    """The low end, median and high end of the money saved by cleaning in `wait` days.

    It is the loss avoided over the `period` that follows, less the price of the cleaning. A cleaned
    exchanger is taken to foul as it did in this cycle.
    """
    run = (np.arange(_STEPS) + 0.5) * period / _STEPS
    left, cleaned = (course.losses(start + run, daily_loss) for start in (course.age + wait, 0))
    return np.sort((left - cleaned).mean(axis=1) * period - prices.cleaning)


def energy_loss(streams: Streams, price: float) -> DailyLoss:
    """The price of a day's lost duty at each Rf, over the conditions in these rows."""
    count = len(streams.cold.flow)
    sample = streams.select(np.arange(0, count, -(-count // 300)))

    def daily_loss(rf: FloatArray) -> FloatArray:
        return (sample.mean_duty(np.zeros(1)) - sample.mean_duty(rf)) * 24 / 1000 * price

    return daily_loss
