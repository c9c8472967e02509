"""Every asset of a register forecast: the part of an assessment that scenarios build on."""

from collections.abc import Hashable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property, partial
from typing import Self

import pandas as pd

from wearcast.core.errors import InputError
from wearcast.core.register import Register
from wearcast.fleet.summary import summary_table
from wearcast.pipeline.cases import HORIZON_IN_RECORDS, Case, longest_record, open_cases
from wearcast.pipeline.settings import Settings
from wearcast.pipeline.verdict import Verdict, judge
from wearcast.pipeline.workers import Workers


@dataclass(frozen=True, eq=False, repr=False)
class FleetForecast:
    """`cases` and `verdicts` are keyed by asset name."""

    register: Register
    settings: Settings
    horizon: float
    cases: Mapping[Hashable, Case]
    verdicts: Mapping[Hashable, Verdict]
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
        cases = open_cases(register, settings, workers)
        longest = longest_record([case.history.asset for case in cases])
        horizon = settings.horizon or HORIZON_IN_RECORDS * longest
        return cls(register, settings, horizon, {}, {}, workers).with_cases(cases)

    def with_cases(self, cases: Sequence[Case]) -> Self:
        """With these cases, and their verdicts, in place of its own."""
        work = partial(
            judge, rising=self.register.rising, horizon=self.horizon, band=self.settings.band
        )
        verdicts = self.workers_for(cases).map("Finding lives", work, cases)
        names = [case.history.asset.name for case in cases]
        return replace(
            self,
            cases=dict(zip(names, cases, strict=True)),
            verdicts=dict(zip(names, verdicts, strict=True)),
        )

    def workers_for(self, cases: Sequence[Case]) -> Workers:
        """Reading off the network's answers takes less time than sending them to a process."""
        ready = 2 * sum(case.prepared is not None for case in cases) > len(cases)
        return replace(self.workers, n_jobs=1) if ready else self.workers

    @cached_property
    def table(self) -> pd.DataFrame:
        """A row per asset, most urgent first."""
        return summary_table(self.register, self.settings, self.cases, self.verdicts)
