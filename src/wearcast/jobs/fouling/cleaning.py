"""The cheapest time to clean."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
import pandas as pd

from wearcast.core.arrays import FloatArray
from wearcast.core.clock import DAYS_PER_YEAR
from wearcast.jobs.fouling.datasheet import Prices
from wearcast.jobs.fouling.streams import Streams
from wearcast.pipeline.cases import Case

WINDOW = 0.02  # A run is in the window if it costs no more than this much over the best.
_FURTHEST = 10 * DAYS_PER_YEAR  # Any exchanger is opened for inspection within this time.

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


def plan_cleaning(
    case: Case, horizon: float, days: float, daily_loss: DailyLoss, prices: Prices
) -> CleaningPlan | None:
    """The plan for the present cycle: its readings so far, then its median forecast.

    `days` is the length of one unit of time. There is no plan without a forecast.
    """
    horizon = min(horizon, _FURTHEST / days)
    forecast, cycle = case.forecast(case.now + horizon), case.history.current
    if forecast is None:
        return None
    time = cycle.signal.time
    start = time[0] if cycle.start is None else min(cycle.start, time[0])
    known = np.r_[time, time[-1] + forecast.ahead[1:]] - start
    course = np.r_[cycle.signal.value, np.median(forecast.paths[1:], axis=1)]
    age = time[-1] - start
    run = np.r_[0, (age + horizon) * np.geomspace(1e-4, 1, 2000)]
    loss = daily_loss(np.maximum(np.interp(run, known, course), 0))
    return cheapest_run(run * days, loss, age * days, prices)


def energy_loss(streams: Streams, price: float) -> DailyLoss:
    """The price of a day's lost duty at each Rf, over the conditions in these rows."""
    count = len(streams.cold.flow)
    sample = streams.select(np.arange(0, count, -(-count // 300)))

    def daily_loss(rf: FloatArray) -> FloatArray:
        return (sample.mean_duty(np.zeros(1)) - sample.mean_duty(rf)) * 24 / 1000 * price

    return daily_loss
