"""The result of `assess`, and what a user can ask of it."""

from collections.abc import Hashable, Sequence
from dataclasses import dataclass, field
from functools import cached_property, partial
from typing import Any

import numpy as np
import pandas as pd

from wearcast.core.arrays import FloatArray, IntArray
from wearcast.core.display import Displayed
from wearcast.core.errors import InputError
from wearcast.core.forecast import BAND, quantile_levels
from wearcast.core.measures.clock import Clock
from wearcast.core.notes import Note
from wearcast.core.register import Register
from wearcast.core.source import cited
from wearcast.evaluation.track_record import TrackRecord, track_record
from wearcast.fleet import scenarios
from wearcast.fleet.changes import no_changes
from wearcast.fleet.driver_effects import driver_notes, effects_table
from wearcast.fleet.expected_failures import expected_failures
from wearcast.fleet.forecasts import FleetForecast
from wearcast.pipeline.life import anchored_forecast, chance_by
from wearcast.pipeline.models import AssetModel
from wearcast.tables.reader import load
from wearcast.tables.schema.readings.naming import names_in
from wearcast.tables.table import Table

_AT_ONCE = 4096  # Each time takes a row of samples, so times are worked through in runs of this.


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
        levels = quantile_levels(quantiles)
        times, rows_by_asset = _requested_times(at, self.register)
        requests = [(self.model(name), times[rows]) for name, rows in rows_by_asset.items()]
        for request in requests:
            _check_future(*request, self.register.clock)
        workers = self.workers_for([model for model, _ in requests])
        answers = workers.map("Predicting", partial(_reading_quantiles, levels=levels), requests)
        predicted = np.empty((len(times), len(levels)))
        for rows, answer in zip(rows_by_asset.values(), answers, strict=True):
            predicted[rows] = answer
        return predicted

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
            for name in self._index.tolist()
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


def _requested_times(at: Any, register: Register) -> tuple[FloatArray, dict[Hashable, IntArray]]:
    """The times in `at`, and each asset's rows. For a lone asset, `at` may be just the times."""
    if isinstance(at, list | tuple | range | np.ndarray | pd.Series | pd.Index):
        at = {"time": at}
    frame = pd.DataFrame(at) if isinstance(at, dict) else at
    if isinstance(frame, pd.DataFrame) and frame.empty:
        return np.zeros(0), {}
    table = load(frame, name="`at`")
    if isinstance(frame, pd.DataFrame) and len(frame) != len(table.frame):
        raise InputError("`at` has blank rows. Each row needs an asset and a time.", "at")
    roles = register.naming_roles or ["asset"]
    naming = [column for role in roles if (column := _role_column(table, register, role))]
    others = [column for column in table.kinds if column not in naming]
    time = _role_column(table, register, "time") or (others[0] if len(others) == 1 else "time")
    times = table.times_on(register.clock, time)
    if not naming:
        if len(register.assets) > 1:
            table.column(register.columns.get("asset", "asset"))  # It is missing, so this raises.
        return times, {register.assets[0].name: np.arange(len(times))}
    codes, spelt = names_in(table, naming)
    names = [name if (known := register.lookup(name)) is None else known for name in spelt]
    by_row = np.array([*names, None], object)[codes]
    return times, pd.Series(times).groupby(by_row, sort=False, dropna=False).indices


def _role_column(table: Table, register: Register, role: str) -> str | None:
    """The column that played this role in the readings, or else one named for it."""
    found = table.matching(register.columns.get(role, role)) or table.matching(role)
    return found[0] if found else None


def _check_future(model: AssetModel, times: FloatArray, clock: Clock) -> None:
    if not np.isfinite(times).all():
        raise InputError(f'A time asked for "{model.history.asset.name}" is blank.', "at")
    if times.min() < model.history.origin - 1e-9 * model.time_scale:
        raise InputError(
            f'{clock.text(times.min())} is before the forecast of "{model.history.asset.name}" '
            f"starts, at {clock.text(model.history.origin)}. "
            "For the past, use `smooth` or `as_of`.",
            "at",
        )


def _reading_quantiles(request: tuple[AssetModel, FloatArray], levels: FloatArray) -> FloatArray:
    model, times = request
    if (forecast := model.forecast(times.max())) is None:
        return np.full((len(times), len(levels)), np.nan)
    ahead = model.history.running_time(times)
    runs = (ahead[start : start + _AT_ONCE] for start in range(0, len(ahead), _AT_ONCE))
    return np.concatenate([forecast.quantiles(run, levels, model.draws) for run in runs])


def band_values(
    model: AssetModel, end: float, levels: FloatArray, noise: bool = False, points: int = 61
) -> tuple[FloatArray, FloatArray]:
    """Times from the last reading to `end`, and a row of quantiles for each: of the true level,
    from which life was found, or with `noise` of the readings. Both are empty with no forecast."""
    origin, forecast = model.history.origin, anchored_forecast(model, end)[0]
    if forecast is None:
        return np.empty(0), np.empty((0, len(levels)))
    times = np.linspace(origin, max(end, origin), points)
    ahead = model.history.running_time(times)
    return times, forecast.quantiles(ahead, levels, model.draws if noise else None)
