"""The one way to cut records: into what a forecast may see, and what it is scored on."""

from collections.abc import Hashable
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from wearcast.core.arrays import BoolArray, FloatArray, IntArray
from wearcast.core.asset import Asset, Signal
from wearcast.core.forecast import Forecast
from wearcast.core.register import Register
from wearcast.evaluation.folds import Fold
from wearcast.pipeline.models import AssetModel, fit_models
from wearcast.pipeline.readings import worst_margins
from wearcast.pipeline.settings import Settings
from wearcast.pipeline.workers import Workers
from wearcast.screening.history import History, screen


@dataclass(frozen=True, eq=False)
class Split:
    """A `model` that knows nothing after its `now`, and what followed, which only scoring sees.

    A reading in `later` is not `scored` if it is an outlier, or if the asset was renewed before it.
    `end` is when the life that was running at the origin reached its limit, or NaN if it did not.
    """

    model: AssetModel
    later: Signal
    scored: BoolArray
    end: float

    @property
    def ahead(self) -> FloatArray:
        """The running time from the last reading seen to each later one."""
        return self.model.history.running_time(self.later.time)

    def forecast(self) -> Forecast | None:
        """The forecast as far as the last of the later readings, if there is one."""
        return self.model.forecast(self.later.time[-1])


@dataclass(frozen=True, eq=False)
class Splitter:
    """Cuts a register's records at the origins of a fold.

    A split holds out at most `most_readings`, spread evenly, and none further than `reach` ahead.
    With `known_drivers`, forecasts see the drivers that followed, as a plan that came true.
    """

    register: Register
    most_readings: int
    reach: float = np.inf
    known_drivers: bool = False

    @cached_property
    def histories(self) -> dict[Hashable, History]:
        """The whole records, screened. They say which later readings can be scored."""
        histories = screen(self.register.assets, self.register.rising, self.register.clock)
        return {history.asset.name: history for history in histories}

    def split(self, origins: Fold, settings: Settings, workers: Workers) -> list[Split]:
        """Cut the assets named at their origins, leave the others whole, and start from scratch:
        screening and learning see only what is left."""
        held_out = {name: self._held_out(name, origin) for name, origin in origins.items()}
        if not any(map(len, held_out.values())):
            return []
        assets = tuple(
            asset.until(origins[asset.name], known_drivers=self.known_drivers)
            if asset.name in origins
            else asset
            for asset in self.register.assets
        )
        known = replace(self.register, assets=assets)
        splits = []
        for model in fit_models(known, replace(settings, as_of=None), workers):
            name, seen = model.history.asset.name, model.history.current.signal
            if name in origins and len(later := held_out[name]) and seen.span > 0:
                whole, now = self.histories[name], origins[name]
                signal, life = whole.asset.signal, _life_at(whole, now)
                scored, end = np.isin(later, life), _end_of_life(whole.asset, signal.select(life))
                splits.append(Split(replace(model, now=now), signal.select(later), scored, end))
        return splits

    def _held_out(self, name: Hashable, origin: float) -> IntArray:
        """The indices of the readings that are held out after an origin."""
        time = self.histories[name].asset.signal.time
        first, stop = time.searchsorted([origin, origin + self.reach], "right")
        count = min(stop - first, self.most_readings)
        return np.linspace(first, stop - 1, count).round().astype(int)


def _end_of_life(asset: Asset, life: Signal) -> float:
    """When the readings, joined by straight lines, first meet a limit; NaN if they never do."""
    if not (asset.margins(life.value) <= 0).any():
        return np.nan
    times, margins = worst_margins(asset, life)
    first = int((margins <= 0).argmax())
    pair = slice(max(first - 1, 0), first + 1)
    return float(np.interp(0, -margins[pair], times[pair]))


def _life_at(history: History, origin: float) -> IntArray:
    """The indices of the kept readings of the life that was running, and measured, at that time."""
    time, renewals = history.asset.signal.time, [e for e in history.events if e.kind != "shutdown"]
    for indices in reversed(history.kept):
        if time[indices[0]] <= origin:
            renewed = any(time[indices[-1]] <= event.time <= origin for event in renewals)
            return indices[:0] if renewed else indices
    return np.empty(0, int)
