"""Each asset joined to a forecaster that has learnt from its sisters."""

from collections import defaultdict
from collections.abc import Hashable, Iterable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property, partial
from itertools import chain
from typing import Any

import numpy as np

from wearcast.core.asset import Asset, counts_from_zero
from wearcast.core.forecast import Forecast
from wearcast.core.numerics.draws import Draws
from wearcast.core.register import Register
from wearcast.forecasters.condensing import condense
from wearcast.forecasters.grid import time_grid
from wearcast.forecasters.learned.forecaster import Learned
from wearcast.forecasters.learned.quantiles import QuantileForecast
from wearcast.forecasters.methods import forecaster_for
from wearcast.forecasters.protocol import Forecaster
from wearcast.pipeline.settings import Settings
from wearcast.pipeline.workers import Workers
from wearcast.screening.history import History, screen

HORIZON_IN_RECORDS = 10
_BATCH = 256


@dataclass(frozen=True, eq=False)
class AssetModel:
    """All that is needed to draw one asset's paths, on any worker.

    Life is counted from `now`. `stride` is the length of record that sets the paths' time steps.
    With `mirrored`, the forecaster sees the readings negated, so that a falling signal gets the
    very same paths as its rising image. The default forecaster works on many assets at once, and
    leaves its answer in `prepared`.
    """

    history: History
    forecaster: Forecaster
    draws: Draws
    now: float
    time_scale: float
    mirrored: bool = False
    prepared: QuantileForecast | None = None

    @cached_property
    def condensed(self) -> tuple[Asset, float]:
        return condense(self.history.current)

    def forecast(self, until: float) -> Forecast | None:
        """Paths in running time, from the history's origin to at least the time `until`."""
        if self.prepared is not None:
            return self.prepared.sampled(self.draws.count)
        asset, removed = self.condensed
        if not len(asset.signal):
            return None
        ahead = time_grid(asset.signal, until - self.history.origin, self.time_scale)
        seen = _mirror(asset) if self.mirrored else asset
        forecast = self.forecaster.forecast(seen, ahead, self.draws)
        if forecast is not None and removed:
            forecast = forecast.noisier(removed)
        return forecast.mirrored() if forecast is not None and self.mirrored else forecast


def fit_models(register: Register, settings: Settings, workers: Workers) -> list[AssetModel]:
    """Screen every asset, and let the forecaster learn once from each group."""
    assets = register.assets
    if settings.as_of is not None:
        assets = tuple(asset.until(settings.as_of, known_drivers=True) for asset in assets)
    if not register.clock.calendar:
        assets = tuple(map(partial(_aged, span=longest_record(assets)), assets))
    histories = screen(assets, register.rising, register.clock)
    groups: dict[Hashable, list[Asset]] = defaultdict(list)
    for history in histories:
        lives = (history.current, *history.past) if history.measured else history.past
        groups[history.asset.group] += [life for life in lives if len(life.signal)]
    forecaster = forecaster_for(settings.method, settings.process)
    # A user's own forecaster may depend on the sign, so it sees the readings as they are. The
    # network turns them itself.
    batched = isinstance(forecaster, Learned)
    mirrored = register.rising is False and isinstance(settings.method, str) and not batched
    learn = partial(_learn, forecaster, mirrored)
    learnt = dict(zip(groups, workers.map("Learning", learn, list(groups.values())), strict=True))
    strides = {group: longest_record(lives) for group, lives in groups.items()}
    draws = Draws(settings.seed)
    models = [
        AssetModel(
            history,
            learnt[history.asset.group],
            draws,
            history.origin if settings.as_of is None else settings.as_of,
            history.current.signal.span or strides[history.asset.group],
            mirrored,
        )
        for history in histories
    ]
    return with_prepared(models, workers)


def with_prepared(models: Sequence[AssetModel], workers: Workers) -> list[AssetModel]:
    """The models with the network's answers. Batches follow the groups, which share their sisters.

    Rounding depends on an asset's place in its batch, so names and workers do not decide that.
    """
    groups: dict[Learned, list[AssetModel]] = defaultdict(list)
    for model in models:
        forecaster: Any = model.forecaster
        if len((asset := model.history.current).signal):
            if hasattr(forecaster, "acts_on") and not forecaster.acts_on(asset):
                forecaster = forecaster.plain
            if isinstance(forecaster, Learned):
                groups[forecaster].append(model)
    by_size = sorted(groups.items(), key=lambda group: len(group[1]))
    ordered = [(owner, model) for owner, group in by_size for model in sorted(group, key=_ends)]
    pairs = [(owner, model.history.current) for owner, model in ordered]
    batches = [pairs[start : start + _BATCH] for start in range(0, len(pairs), _BATCH)]
    answers = chain(*workers.map("Forecasting", Learned.prepare, batches, threads=True))
    prepared = {model: answer for (_, model), answer in zip(ordered, answers, strict=True)}
    return [replace(model, prepared=prepared.get(model)) for model in models]


def _ends(model: AssetModel) -> tuple[float, float, float]:
    value = model.history.current.signal.value
    return len(value), abs(value.item(-1)), abs(value.item(0))


def longest_record(assets: Iterable[Asset]) -> float:
    return max((asset.signal.span for asset in assets), default=0.0) or 1.0


def _learn(forecaster: Forecaster, mirrored: bool, lives: Sequence[Asset]) -> Forecaster:
    short = [condense(life)[0] for life in lives]
    return forecaster.learn(list(map(_mirror, short)) if mirrored else short)


def _mirror(asset: Asset) -> Asset:
    signal = asset.signal
    signal = signal.select(np.lexsort((-signal.value, signal.time)))
    below, above = (None if limit is None else -limit for limit in (asset.above, asset.below))
    return replace(asset, signal=replace(signal, value=-signal.value), above=above, below=below)


def _aged(asset: Asset, span: float) -> Asset:
    """The asset started at zero, if its times are ages. A lone reading is judged by `span`."""
    signal = asset.signal
    if (
        asset.start is None
        and len(signal)
        and counts_from_zero(signal.time[0], signal.span or span)
    ):
        return replace(asset, start=0.0)
    return asset
