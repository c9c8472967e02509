"""The result of `assess`."""

from collections.abc import Hashable, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from wearcast.core.arrays import FloatArray
from wearcast.core.display import Displayed
from wearcast.core.forecast import BAND
from wearcast.core.notes import Note
from wearcast.core.source import cited
from wearcast.evaluation.track_record import TrackRecord, track_record
from wearcast.fleet import scenarios
from wearcast.fleet.changes import no_changes
from wearcast.fleet.driver_effects import driver_notes, effects_table
from wearcast.fleet.expected_failures import expected_failures
from wearcast.fleet.forecasts import FleetForecast
from wearcast.fleet.predicting import band_values, predict_readings, quantile_levels
from wearcast.pipeline.life import chance_by


@dataclass(frozen=True, eq=False, repr=False)
class Assessment(FleetForecast, Displayed):
    """Rates, forecasts and lives. `changes` lists what has changed after the time `since`."""

    since: float | None = None
    changes: pd.DataFrame = field(default_factory=no_changes)

    @cached_property
    def notes(self) -> list[Note]:
        """Every guess, set-aside reading and fallback."""
        notes = [*self.register.notes, *driver_notes(self.models)]
        for name, model in self.models.items():
            notes += [*model.history.notes, *self.prognoses[name].notes]
        return cited(notes, self.register.sources)

    @cached_property
    def track_record(self) -> TrackRecord:
        """How this method did on readings that it was not shown. It is run on first use."""
        return track_record(self.register, self.settings, self.workers)

    def predict(self, at: Any, quantiles: Sequence[float] = BAND) -> FloatArray:
        """Quantiles of future readings, noise included: a row for each row of `at`."""
        return predict_readings(self, at, quantile_levels(quantiles))

    def life_quantiles(self, quantiles: Sequence[float] = BAND) -> pd.DataFrame:
        """Quantiles of remaining life by asset: inf beyond the horizon, NaN where unknown."""
        levels = quantile_levels(quantiles)
        lives = [self.prognoses[name].life for name in self._index]
        rows = [life.quantiles(levels) if life else np.full(len(levels), np.nan) for life in lives]
        return pd.DataFrame(np.array(rows), self._index, levels)

    def probability_before(self, time: Any) -> pd.Series:
        """Each asset's chance of having reached its limit by this date or time, past or future."""
        when = self.register.clock.number(time, "time")
        chances = [
            chance_by(self.models[name], self.prognoses[name].life, self.horizon, when)
            for name in self._index
        ]
        return pd.Series(chances, self._index, name="probability")

    def expected_failures(self, times: Any, level: float | None = None) -> pd.DataFrame:
        """How many assets will have reached their limit by each time: `expected`, `low`, `high`.

        It counts those that already have, assumes no replacements, and leaves out assets that have
        no life. The interval allows for the errors that their forecasts share.
        """
        return expected_failures(self, self.probability_before, times, level)

    def bands(
        self, name: Hashable, until: Any, quantiles: Sequence[float] = BAND, *, noise: bool = False
    ) -> pd.DataFrame:
        """Quantiles of one asset's true level, or with `noise` of its readings, indexed by times
        from its last reading to `until`. It is empty where there is no forecast."""
        clock, levels = self.register.clock, quantile_levels(quantiles)
        times, values = band_values(self.model(name), clock.number(until, "until"), levels, noise)
        return pd.DataFrame(values, clock.times(times), levels)

    @cached_property
    def driver_effects(self) -> pd.DataFrame:
        """Which drivers matter: each one's `importance`, and its `rate_ratio`, high over low."""
        return effects_table(self.models, "group" in self.register.columns)

    def scenario(self, change: Any) -> "Assessment":
        """This assessment under another future: amounts to add to the drivers, such as
        {"temp_c": -5}, or another table of them. Nothing is learnt anew."""
        return scenarios.scenario(self, change)

    def __repr__(self) -> str:
        return f"{self.table}\n{self.track_record}"

    @property
    def _index(self) -> pd.Index:
        return pd.Index(self.table["asset"])
