"""The cheapest time to clean, and the money that cleaning at a given time saves.

A *run* is the time in service since the last cleaning. All times here are days of running.
"""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
import pandas as pd

from wearcast.core.arrays import FloatArray
from wearcast.core.forecast import sample_quantiles
from wearcast.core.measures.units import DAYS_PER_YEAR
from wearcast.jobs.fouling.datasheet.equipment import Prices
from wearcast.jobs.fouling.heat.streams import Streams
from wearcast.pipeline.models import AssetModel

WINDOW_MARGIN = 0.02  # A run is in the cheap window if it costs at most this share over the best.
_CLEAN_START = 0.2  # A record that starts below this share of its last Rf starts clean.
_SAVING_STEPS = 400  # Steps of the midpoint rule that sums a saving.
_PRICED_ROWS = 300  # The most rows whose inlets and flows are used to price lost duty.

DailyLoss = Callable[[FloatArray], FloatArray]  # The money lost in a day at each Rf.


@dataclass(frozen=True, eq=False)
class CleaningPlan:
    """The `earliest`, `best` and `latest` of the cheap runs. They are infinite if none pays.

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
    loss_now = float(np.interp(age, run, loss))
    spent = prices.cleaning + np.cumsum(np.diff(run) * (loss[1:] + loss[:-1]) / 2)
    run, loss = run[1:], loss[1:]
    cost = spent / (run + prices.outage_days)
    curve = pd.DataFrame({"run_days": run, "mean_cost": cost, "daily_loss": loss})
    cheap = run[cost <= (1 + WINDOW_MARGIN) * cost.min()]
    if cheap[-1] == run[-1]:
        return CleaningPlan(np.inf, np.inf, np.inf, age, loss_now, curve)
    return CleaningPlan(cheap[0], run[cost.argmin()], cheap[-1], age, loss_now, curve)


@dataclass(frozen=True, eq=False)
class FoulingCycle:
    """Rf through the present cycle: its readings so far, and then its forecast.

    `rf` has a column for each `run`, and a row each for the low end, the median and the high end.
    `age` is the run at the last reading. If the record began on a fouled exchanger, the first
    `unrecorded` days of that run are inferred from its mean rate.
    """

    run: FloatArray
    rf: FloatArray
    age: float
    unrecorded: float

    @classmethod
    def of(
        cls, model: AssetModel, until: float, days_per_unit: float, band: FloatArray
    ) -> "FoulingCycle | None":
        """The cycle up to a time on the register's clock, or None if it has no forecast."""
        forecast, current = model.forecast(until), model.history.current
        if forecast is None:
            return None
        time, value = current.signal.time, current.signal.value
        run = (np.r_[time, time[-1] + forecast.ahead[1:]] - current.born) * days_per_unit
        rf = np.c_[np.tile(value, (3, 1)), sample_quantiles(forecast.paths[1:], band).T]
        age, unrecorded = current.age * days_per_unit, 0.0
        twentieth = 1 + len(value) // 20
        first, last = np.median(value[:twentieth]), np.median(value[-twentieth:])
        if not model.history.past and not current.start and first > _CLEAN_START * last > 0:
            longest = max(age, DAYS_PER_YEAR)
            unrecorded = min(age * first / (last - first), longest) if last > first else longest
            run, rf = np.r_[0, run + unrecorded], np.c_[np.zeros(3), rf]
        return cls(run, np.maximum(rf, 0), age + unrecorded, float(unrecorded))

    def plan(self, days_ahead: float, daily_loss: DailyLoss, prices: Prices) -> CleaningPlan:
        """The plan along the median, for runs that end within `days_ahead` of the last reading."""
        run = np.r_[0, (self.age + days_ahead) * np.geomspace(1e-4, 1, 2000)]
        _, median_loss, _ = self._losses(run, daily_loss)
        return cheapest_run(run, median_loss, self.age, prices)

    def avoided_loss(self, wait: float, period: float, daily_loss: DailyLoss) -> FloatArray:
        """The low end, median and high end of the loss that cleaning in `wait` days avoids over
        the `period` that follows. The cleaned exchanger is taken to foul as in this cycle."""
        run = (np.arange(_SAVING_STEPS) + 0.5) * period / _SAVING_STEPS
        avoided = self._losses(self.age + wait + run, daily_loss) - self._losses(run, daily_loss)
        return np.sort(avoided.mean(axis=1) * period)

    def _losses(self, run: FloatArray, daily_loss: DailyLoss) -> FloatArray:
        """The daily loss after each of these runs, in a row for each row of `rf`.

        `daily_loss` may be slow, so it is evaluated on a grid and interpolated.
        """
        rf = np.array([np.interp(run, self.run, row) for row in self.rf])
        grid = np.r_[0, np.geomspace(1e-5, 1, 80)] * (rf.max() or 1)
        return np.interp(rf, grid, daily_loss(grid))


def energy_loss(streams: Streams, price_per_kwh: float) -> DailyLoss:
    """The price of a day's lost duty at each Rf, over the conditions in these rows."""
    sample = streams.select(np.arange(0, len(streams), -(-len(streams) // _PRICED_ROWS)))
    clean_duty = sample.mean_duty(np.zeros(1))
    return lambda rf: (clean_duty - sample.mean_duty(rf)) * 24 / 1000 * price_per_kwh
