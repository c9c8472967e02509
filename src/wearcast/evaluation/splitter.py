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
from wearcast.pipeline.settings import Settings
from wearcast.pipeline.workers import Workers
from wearcast.screening.history import History, screen


@dataclass(frozen=True, eq=False)
class Outcome:
    """What followed an origin. Only scoring sees this; no forecast does.

    A reading in `later` is not `scored` if it is an outlier, or if the asset was renewed before it.
    `end` is when the life that was running at the origin reached its limit, or NaN if it did not.
    """

    later: Signal
    scored: BoolArray
    end: float


@dataclass(frozen=True, eq=False)
class Split:
    """A model that knows nothing after its `now`, and the outcome to score it on."""

    model: AssetModel
    outcome: Outcome

    @property
    def ahead(self) -> FloatArray:
        """The running time from the last reading seen to each later one."""
        history = self.model.history
        return history.running_time(self.outcome.later.time)

    def forecast(self) -> Forecast | None:
        """The forecast as far as the last of the later readings, if there is one."""
        return self.model.forecast(self.outcome.later.time[-1])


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
        outcomes = {name: self._outcome(self.histories[name], at) for name, at in origins.items()}
        if not any(len(outcome.later) for outcome in outcomes.values()):
            return []
        assets = tuple(
            asset.until(origins[asset.name], known_drivers=self.known_drivers)
            if asset.name in origins
            else asset
            for asset in self.register.assets
        )
        seen = replace(self.register, assets=assets)
        models = fit_models(seen, replace(settings, as_of=None), workers)
        return [
            Split(replace(model, now=origins[name]), outcomes[name])
            for model in models
            if (name := model.history.asset.name) in origins
            and len(outcomes[name].later)
            and model.history.current.signal.span > 0
        ]

    def _outcome(self, history: History, origin: float) -> Outcome:
        signal = history.asset.signal
        first, stop = signal.time.searchsorted([origin, origin + self.reach], "right")
        places = np.linspace(first, stop - 1, min(stop - first, self.most_readings))
        later, life = places.round().astype(int), _life_at(history, origin)
        end = _end(history.asset, signal.select(life))
        return Outcome(signal.select(later), np.isin(later, life), end)


def _end(asset: Asset, life: Signal) -> float:
    """When the readings, joined by straight lines, first meet a limit; NaN if they never do."""
    margin = asset.margins(life.value)
    if not (margin <= 0).any():
        return np.nan
    times, firsts = np.unique(life.time, return_index=True)
    beyond = -np.minimum.reduceat(margin, firsts)
    index = int((beyond >= 0).argmax())
    pair = slice(max(index - 1, 0), index + 1)
    return float(np.interp(0, beyond[pair], times[pair]))


def _life_at(history: History, origin: float) -> IntArray:
    """The places of the kept readings of the life that was running, and measured, at that time."""
    time, renewals = history.asset.signal.time, [e for e in history.events if e.kind != "shutdown"]
    for places in reversed(history.kept):
        if time[places[0]] <= origin:
            over = any(time[places[-1]] <= event.time <= origin for event in renewals)
            return places[:0] if over else places
    return np.empty(0, int)
