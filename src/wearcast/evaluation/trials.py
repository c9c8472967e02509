"""Forecasts made from part of a record, each joined to what happened afterwards."""

from collections.abc import Hashable, Mapping
from dataclasses import dataclass, replace

import numpy as np

from wearcast.core.arrays import BoolArray, FloatArray, IntArray
from wearcast.core.asset import Signal
from wearcast.core.register import Register
from wearcast.pipeline.cases import Case, open_cases
from wearcast.pipeline.settings import Settings
from wearcast.pipeline.workers import Workers
from wearcast.screening.history import History, trace


@dataclass(frozen=True, eq=False)
class Outcome:
    """What followed an origin. Only scoring sees this; no forecast does.

    A reading in `later` is not `scored` if it is wild, or if the asset was renewed before it.
    `end` is when the life that was running at the origin reached its limit, or NaN if it did not.
    """

    later: Signal
    scored: BoolArray
    end: float


@dataclass(frozen=True, eq=False)
class Trial:
    """A case that knows nothing after its `now`, and the outcome to score it on."""

    case: Case
    outcome: Outcome

    @property
    def ahead(self) -> FloatArray:
        """The running time from the last reading seen to each later one."""
        history = self.case.history
        return history.operating(self.outcome.later.time - history.origin)

    def readings(self) -> FloatArray | None:
        """Samples of the later readings, a row for each, or None if the forecaster is silent."""
        forecast = self.case.forecast(self.outcome.later.time[-1])
        return None if forecast is None else forecast.readings(self.ahead, self.case.draws)


@dataclass(frozen=True, eq=False)
class Hindsight:
    """A register with its whole records traced, from which trials are cut.

    A trial is scored on at most `most_readings`, spread evenly, and no further than `reach` ahead.
    """

    register: Register
    histories: Mapping[Hashable, History]
    most_readings: int
    reach: float = np.inf
    known_drivers: bool = False

    @staticmethod
    def traced(register: Register) -> dict[Hashable, History]:
        histories = trace(register.assets, register.rising, register.clock)
        return {history.asset.name: history for history in histories}

    def trials(
        self, origins: Mapping[Hashable, float], settings: Settings, workers: Workers
    ) -> list[Trial]:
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
        cases = open_cases(seen, replace(settings, as_of=None), workers)
        return [
            Trial(replace(case, now=origins[name]), outcomes[name])
            for case in cases
            if (name := case.history.asset.name) in origins
            and len(outcomes[name].later)
            and case.history.current.signal.span > 0
        ]

    def _outcome(self, history: History, origin: float) -> Outcome:
        signal = history.asset.signal
        first, stop = signal.time.searchsorted([origin, origin + self.reach], "right")
        places = np.linspace(first, stop - 1, min(stop - first, self.most_readings))
        later, life = places.round().astype(int), _life_at(history, origin)
        end = self._end(signal.select(life), history.asset.limit)
        return Outcome(signal.select(later), np.isin(later, life), end)

    def _end(self, life: Signal, limit: float | None) -> float:
        """Where the straight lines between the readings first meet the limit."""
        if limit is None:
            return np.nan
        beyond = (life.value - limit) * (1 if self.register.rising else -1)
        if not (beyond >= 0).any():
            return np.nan
        index = int((beyond >= 0).argmax())
        pair = slice(max(index - 1, 0), index + 1)
        return float(np.interp(0, beyond[pair], life.time[pair]))


def _life_at(history: History, origin: float) -> IntArray:
    """The places of the kept readings of the life that was running, and measured, at that time."""
    time, renewals = history.asset.signal.time, [e for e in history.events if e.kind != "shutdown"]
    for places in reversed(history.places):
        if time[places[0]] <= origin:
            over = any(time[places[-1]] <= event.time <= origin for event in renewals)
            return places[:0] if over else places
    return np.empty(0, int)
