"""Every asset of a register forecast, and the table that sums them up."""

from collections.abc import Hashable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property, partial
from typing import Any, Self

import numpy as np
import pandas as pd

from wearcast.core.errors import InputError
from wearcast.core.forecast import ENDS
from wearcast.core.register import Register
from wearcast.pipeline.models import AssetModel, default_horizon, fit_models
from wearcast.pipeline.prognosis import Prognosis, make_prognosis
from wearcast.pipeline.settings import Settings
from wearcast.pipeline.workers import Workers
from wearcast.tables.questions import listed


@dataclass(frozen=True, eq=False, repr=False)
class FleetForecast:
    """The core of an `Assessment`. `models` and `prognoses` are keyed by asset name."""

    register: Register
    settings: Settings
    workers: Workers
    horizon: float
    models: Mapping[Hashable, AssetModel]
    prognoses: Mapping[Hashable, Prognosis]

    @classmethod
    def of(cls, register: Register, settings: Settings, workers: Workers) -> Self:
        """Screen and forecast a table that is already understood."""
        first = min(asset.signal.time[0] for asset in register.assets if len(asset.signal))
        if settings.as_of is not None and not settings.as_of >= first:
            when = register.clock.text(first)
            message = f"`as_of` is before the first reading, {when}. Give a later time."
            raise InputError(message, "as_of")
        models = fit_models(register, settings, workers)
        horizon = settings.horizon or default_horizon(model.history.asset for model in models)
        return cls(register, settings, workers, horizon, {}, {}).with_models(models)

    def with_models(self, models: Sequence[AssetModel]) -> Self:
        """A copy that has these models, and a prognosis from each."""
        rising, band = self.register.rising, self.settings.band
        work = partial(make_prognosis, rising=rising, horizon=self.horizon, band=band)
        prognoses = self.workers_for(models).map("Finding lives", work, models)
        names = [model.history.asset.name for model in models]
        return replace(
            self,
            models=dict(zip(names, models, strict=True)),
            prognoses=dict(zip(names, prognoses, strict=True)),
        )

    def workers_for(self, models: Sequence[AssetModel]) -> Workers:
        """One worker if most forecasts are precomputed: sending them out would take longer."""
        mostly_ready = 2 * sum(model.precomputed is not None for model in models) > len(models)
        return replace(self.workers, n_jobs=1) if mostly_ready else self.workers

    def model(self, name: Hashable) -> AssetModel:
        """The model of the asset of that name, in any spelling that the table had."""
        if model := self.models.get(name) or self.models.get(self.register.lookup(name)):
            return model
        remedy = "See the table's names."
        if points := [str(point.name) for point in self.register.points_of(name)]:
            remedy = f"Name one of its points: {listed(points, 'or')}."
        raise InputError(f'No asset is called "{name}". {remedy}', "asset")

    @cached_property
    def table(self) -> pd.DataFrame:
        """A row per asset: those past their limit first, then by the low end of life, which for
        dated readings is the earliest date."""
        clock, band = self.register.clock, self.settings.band
        histories = [model.history for model in self.models.values()]
        assets, prognoses = [h.current for h in histories], list(self.prognoses.values())
        counts = [len(h.current.signal) if h.measured else 0 for h in histories]
        rates = np.array([p.rates for p in prognoses])
        lives = np.array([p.life.quantiles(band) if p.life else [np.nan] * 3 for p in prognoses])

        columns: dict[str, Any] = {"asset": list(self.models)}
        if "group" in self.register.columns:
            columns["group"] = [asset.group for asset in assets]
        columns["status"] = [p.status for p in prognoses]
        columns["readings"] = counts
        columns["last_time"] = clock.times([h.last_time for h in histories])
        was_read = [bool(h.measured or h.unrefuted_past_limit) for h in histories]
        columns["last_reading"] = np.where(was_read, [p.last_reading for p in prognoses], np.nan)
        columns["estimate"] = [p.estimate for p in prognoses]
        columns["limit"] = [p.limit for p in prognoses]
        if any(asset.has_two_limits for asset in assets):
            columns["limit_above"] = np.array([asset.above for asset in assets], float)
            columns["limit_below"] = np.array([asset.below for asset in assets], float)
        columns |= {"rate": rates[:, 1], "rate_low": rates[:, 0], "rate_high": rates[:, 2]}
        columns |= {f"life_{end}": lives[:, k] for k, end in enumerate(ENDS)}
        due = lives
        if clock.calendar:
            due = lives + np.array([model.now for model in self.models.values()])[:, None]
            columns |= {f"date_{end}": clock.times(due[:, k]) for k, end in enumerate(ENDS)}
        columns["flags"] = [
            ", ".join(dict.fromkeys(note.kind for note in (*h.notes, *p.notes)))
            for h, p in zip(histories, prognoses, strict=True)
        ]
        for key in dict.fromkeys(key for p in prognoses for key in p.details):
            columns[key] = [p.details.get(key) for p in prognoses]

        within_limit = np.array(columns["status"]) != "past_limit"
        order = np.lexsort((-np.abs(rates[:, 1]), due[:, 1], due[:, 0], within_limit))
        return pd.DataFrame(columns).take(order).reset_index(drop=True)
