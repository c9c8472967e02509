"""Every asset of a register forecast: the part of an assessment that scenarios build on."""

from collections.abc import Hashable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property, partial
from typing import Self

import pandas as pd

from wearcast.core.errors import InputError
from wearcast.core.register import Register
from wearcast.fleet.summary import summary_table
from wearcast.pipeline.models import HORIZON_IN_RECORDS, AssetModel, fit_models, longest_record
from wearcast.pipeline.prognosis import Prognosis, make_prognosis
from wearcast.pipeline.settings import Settings
from wearcast.pipeline.workers import Workers


@dataclass(frozen=True, eq=False, repr=False)
class FleetForecast:
    """`models` and `prognoses` are keyed by asset name."""

    register: Register
    settings: Settings
    horizon: float
    models: Mapping[Hashable, AssetModel]
    prognoses: Mapping[Hashable, Prognosis]
    workers: Workers

    @classmethod
    def of(cls, register: Register, settings: Settings, workers: Workers) -> Self:
        """Screen and forecast a table that is already understood."""
        first = min(asset.signal.time[0] for asset in register.assets if len(asset.signal))
        if settings.as_of is not None and not settings.as_of >= first:
            when = register.clock.text(first)
            raise InputError(
                f"`as_of` is before the first reading, {when}. Give a later time.", "as_of"
            )
        models = fit_models(register, settings, workers)
        longest = longest_record([model.history.asset for model in models])
        horizon = settings.horizon or HORIZON_IN_RECORDS * longest
        return cls(register, settings, horizon, {}, {}, workers).with_models(models)

    def with_models(self, models: Sequence[AssetModel]) -> Self:
        """With these models, and their prognoses, in place of its own."""
        work = partial(
            make_prognosis,
            rising=self.register.rising,
            horizon=self.horizon,
            band=self.settings.band,
        )
        prognoses = self.workers_for(models).map("Finding lives", work, models)
        names = [model.history.asset.name for model in models]
        return replace(
            self,
            models=dict(zip(names, models, strict=True)),
            prognoses=dict(zip(names, prognoses, strict=True)),
        )

    def workers_for(self, models: Sequence[AssetModel]) -> Workers:
        """Reading off the network's answers takes less time than sending them to a process."""
        ready = 2 * sum(model.prepared is not None for model in models) > len(models)
        return replace(self.workers, n_jobs=1) if ready else self.workers

    @cached_property
    def table(self) -> pd.DataFrame:
        """A row per asset, most urgent first."""
        return summary_table(self.register, self.settings, self.models, self.prognoses)
