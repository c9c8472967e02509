"""The result of `assess_health`."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from wearcast.core.arrays import FloatArray
from wearcast.core.display import Displayed
from wearcast.core.forecast import BAND, quantile_levels
from wearcast.core.notes import Note
from wearcast.core.register import Register
from wearcast.jobs.health.model.index import Wear, WearIndex
from wearcast.jobs.health.model.lives import HealthTrackRecord, life_quantiles
from wearcast.jobs.health.model.state import health_at
from wearcast.jobs.health.records import SensorLog


@dataclass(frozen=True, eq=False, repr=False)
class HealthResult(Displayed):
    """Lives from many sensors. Health is 1 for a unit as new, and 0 at a typical failure.

    Attributes
    ----------
    table
        A row per running unit, most urgent first, with the columns of `assess`. The readings, the
        limit and the rates are those of health. `leading_sensors` are the ones that moved most.
    sensors
        A row per column of the file: its `role`, the `reason`, its `share` of the health index,
        and its mean `change` at failure in standard deviations of its noise.
    held_out
        The lives predicted for the failed units while each was held out, beside the true `life`.
    track_record
        The scores of `held_out`.
    """

    table: pd.DataFrame
    sensors: pd.DataFrame
    held_out: pd.DataFrame
    track_record: HealthTrackRecord
    notes: list[Note]
    level: float
    # The rest is for the methods and the report. `lives` has equally likely lives for each row of
    # the table, which count from its time in `now`.
    lives: FloatArray
    now: FloatArray
    log: SensorLog
    wear: Wear
    index: WearIndex

    @property
    def register(self) -> Register:
        return self.log.register

    @property
    def needs_action(self) -> bool:
        """Whether any unit is already as worn as those that failed."""
        return bool(self.table["status"].eq("past_limit").any())

    @cached_property
    def curves(self) -> pd.DataFrame:
        """A row per reading of every unit: its health as `reading` alone and smoothed as `health`.

        `run` numbers the lives, and `failed` says whether that life ended in failure.
        """
        runs, rows = self.wear.runs, np.arange(len(self.wear.runs.run))
        alone, smoothed = health_at(self.wear, self.index, rows)
        names = pd.Index([asset.name for asset in self.register.assets])
        columns = {
            "asset": names[self.log.unit[runs.run]],
            "run": runs.run,
            "failed": runs.fails,
            "time": self.log.times(rows),
            "age": runs.age,
            "reading": alone,
            "health": smoothed,
        }
        return pd.DataFrame(columns)

    def life_quantiles(self, quantiles: Sequence[float] = BAND) -> pd.DataFrame:
        """Quantiles of remaining life by unit: inf if longer than any seen, NaN where unknown."""
        levels, names = quantile_levels(quantiles), pd.Index(self.table["asset"])
        return pd.DataFrame(life_quantiles(self.lives, levels), names, levels)

    def probability_before(self, time: Any) -> pd.Series:
        """Each unit's chance of having failed by this date or time."""
        ahead = np.maximum(self.register.clock.number(time, "time") - self.now, 0)
        chances = np.mean(self.lives <= ahead[:, None], axis=1)
        chances[np.isnan(self.lives[:, 0])] = np.nan
        return pd.Series(chances, pd.Index(self.table["asset"]), name="probability")

    def __repr__(self) -> str:
        return f"{self.table}\n{self.track_record}"
