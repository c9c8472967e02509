"""The result of `smooth`."""

from collections.abc import Hashable, Mapping
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd
from scipy.special import ndtri

from wearcast.core.arrays import BoolArray, FloatArray
from wearcast.core.asset import Asset
from wearcast.core.display import Displayed
from wearcast.core.errors import InputError
from wearcast.core.notes import Note
from wearcast.core.register import Register
from wearcast.kalman.smoothing.fitting import fit_series
from wearcast.kalman.smoothing.result import FittedLaw
from wearcast.kalman.smoothing.specification import ModelSpecification, StateModel


@dataclass(frozen=True, eq=False)
class SmoothedSeries:
    """One asset's corrected readings. Times are numbers on the register's clock.

    `flagged` marks the readings that are far from their estimate, and `used` is false for the
    outliers among those, which have no weight. The process variance is per unit of time.
    """

    time: FloatArray
    reading: FloatArray
    estimate: FloatArray
    std: FloatArray
    rate: FloatArray
    flagged: BoolArray
    used: BoolArray
    law: FittedLaw
    process_variance: float
    noise_variance: float
    specification: ModelSpecification = field(repr=False)
    forward: bool = False

    def band(self, level: float = 0.9) -> tuple[FloatArray, FloatArray]:
        """Bounds on the true level at each reading."""
        half = ndtri(0.5 + level / 2) * self.std
        return self.estimate - half, self.estimate + half

    def effect_of_process_variance(self) -> dict[float, FloatArray]:
        """The estimates that a small, the fitted and a large process variance would give."""
        time, value = self.time[self.used], self.reading[self.used]
        # At this process variance, one step adds as much variance as the noise has.
        even = self.noise_variance * len(time) / float(np.ptp(time))
        middle = self.process_variance or even / 100
        law = self.specification.law
        law = law if isinstance(law, StateModel) else self.law.name
        effects = {}
        for variance in (min(middle, even) / 100, middle, max(10 * middle, 3 * even)):
            given = ModelSpecification(law, "auto", variance, self.noise_variance)
            fit = fit_series(time, value, self.law.origin, given)
            estimates = fit.estimates(self.time, self.reading, self.used, forward=self.forward)
            effects[variance] = estimates.level
        return effects


@dataclass(frozen=True, eq=False, repr=False)
class Smoothing(Displayed):
    """Corrected readings for every asset. `series` lacks those with too few readings."""

    register: Register
    series: Mapping[Hashable, SmoothedSeries]
    notes: tuple[Note, ...]
    level: float = 0.9
    mean_rates: bool = False

    def __getitem__(self, name: Hashable) -> SmoothedSeries:
        if name not in self.series:
            raise InputError(f'No asset called "{name}" was smoothed.', "asset")
        return self.series[name]

    @property
    def law(self) -> FittedLaw:
        return self._only.law

    @property
    def process_variance(self) -> float:
        """Q, per unit of time (per day, for dates)."""
        return self._only.process_variance

    @property
    def noise_variance(self) -> float:
        """R, of one reading."""
        return self._only.noise_variance

    @cached_property
    def table(self) -> pd.DataFrame:
        """A row per reading, by asset and time."""
        assets = self.register.assets
        parts = [self._columns(asset) for asset in assets]
        table = pd.DataFrame({key: np.concatenate([p[key] for p in parts]) for key in parts[0]})
        table["time"] = self.register.clock.times(table["time"])
        if "asset" in self.register.columns:
            names = pd.Index([asset.name for asset in assets])
            table.insert(0, "asset", names.repeat([len(asset.signal) for asset in assets]))
        return table

    @cached_property
    def summary(self) -> pd.DataFrame:
        """A row per smoothed asset."""
        return pd.DataFrame(
            {
                "asset": name,
                "readings": len(series.time),
                "flagged": int(series.flagged.sum()),
                "law": series.law.name,
                "pace": series.law.pace,
                "equation": series.law.equation,
                "process_variance": series.process_variance,
                "noise_variance": series.noise_variance,
            }
            for name, series in self.series.items()
        )

    @cached_property
    def parameters(self) -> pd.DataFrame:
        """A row per asset and parameter of its law."""
        rows = [
            (name, parameter, *interval)
            for name, series in self.series.items()
            for parameter, interval in series.law.parameters.items()
        ]
        return pd.DataFrame(rows, columns=["asset", "parameter", "value", "low", "high"])

    def __repr__(self) -> str:
        if len(self.register.assets) > 1:
            return repr(self.summary)
        variances = f"Q = {self.process_variance:.4g}, R = {self.noise_variance:.4g}"
        return f"{self.law}\n{variances}\n{self.table!r}"

    @property
    def _only(self) -> SmoothedSeries:
        if len(self.register.assets) > 1:
            raise InputError(
                f"Each of the {len(self.register.assets)} assets has its own law and variances. "
                "Use result[name], or result.summary for them all."
            )
        return next(iter(self.series.values()))

    def _columns(self, asset: Asset) -> dict[str, Any]:
        time, reading = asset.signal.time, asset.signal.value
        if series := self.series.get(asset.name):
            low, high = series.band(self.level)
            found = series.estimate, series.std, series.rate, series.flagged, low, high
        else:
            blank = np.full(len(time), np.nan)
            found = reading, blank, blank, np.zeros(len(time), bool), blank, blank
        names = "time", "reading", "estimate", "std", "rate", "flagged", "low", "high"
        columns = dict(zip(names, (time, reading, *found), strict=True))
        if self.mean_rates:
            age = time - (asset.start or 0.0)
            columns["mean_rate"] = columns["estimate"] / np.where(age > 0, age, np.nan)
        return columns
