"""Each asset screened, and joined to a forecaster that has learnt from its sisters."""

from collections import defaultdict
from collections.abc import Hashable, Iterable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property, partial
from itertools import chain

import numpy as np

from wearcast.core.asset import Asset, counts_from_zero
from wearcast.core.forecast import Forecast
from wearcast.core.numerics.draws import Draws
from wearcast.core.register import Register, group_by
from wearcast.forecasters.drivers.acceleration import UsesDrivers
from wearcast.forecasters.learned.forecaster import Learned, forecast_many
from wearcast.forecasters.learned.quantiles import QuantileForecast
from wearcast.forecasters.methods import Forecaster, forecaster_for, time_grid
from wearcast.forecasters.preparation import condense
from wearcast.pipeline.readings import LastReading
from wearcast.pipeline.settings import Settings
from wearcast.pipeline.workers import Workers
from wearcast.screening.history import History, screen

_HORIZON_IN_RECORDS = 10
_BATCH = 256  # The number of assets in one pass of the network.


@dataclass(frozen=True, eq=False)
class AssetModel:
    """All that is needed to forecast one asset, on any worker.

    Life is counted from `now`. `time_scale` is the length of record that sets the paths' steps.
    With `mirrored`, the forecaster sees the readings negated, so that a falling signal gets the
    very same paths as its rising image. The default forecaster works on many assets at once, and
    leaves its answer in `precomputed`.
    """

    history: History
    forecaster: Forecaster
    draws: Draws
    now: float
    time_scale: float
    mirrored: bool = False
    precomputed: QuantileForecast | None = None

    @cached_property
    def condensed(self) -> tuple[Asset, float]:
        """The current life, averaged if it is very long, and the scatter that this took out."""
        return condense(self.history.current)

    @cached_property
    def last_reading(self) -> LastReading:
        return LastReading.of(self.history)

    def forecast(self, until: float) -> Forecast | None:
        """Paths from the history's origin to at least `until`. Their time leaves out shutdowns."""
        if self.precomputed:
            return self.precomputed.sampled(self.draws.count)
        asset, scatter = self.condensed
        if not len(asset.signal):
            return None
        ahead = time_grid(asset.signal, until - self.history.origin, self.time_scale)
        seen = _mirror(asset) if self.mirrored else asset
        if (forecast := self.forecaster.forecast(seen, ahead, self.draws)) is None:
            return None
        if scatter:
            forecast = replace(forecast, noise=np.hypot(forecast.noise, scatter))
        return forecast.mirrored() if self.mirrored else forecast


def fit_models(register: Register, settings: Settings, workers: Workers) -> list[AssetModel]:
    """Screen every asset, and let the forecaster learn once from each group."""
    assets = register.until(settings.as_of, known_drivers=True).assets
    if not register.clock.calendar:
        longest = _longest_record(assets)
        assets = tuple(_started_at_zero(asset, longest) for asset in assets)
    histories = screen(assets, register.rising, register.clock)
    lives: dict[Hashable, list[Asset]] = defaultdict(list)
    for history in histories:
        current = [history.current] if history.measured and len(history.current.signal) else []
        lives[history.asset.group] += [*current, *history.past]

    forecaster = forecaster_for(settings.method, settings.process)
    # The network mirrors readings itself, and a user's own forecaster may depend on their sign.
    symmetric = isinstance(settings.method, str) and not isinstance(forecaster, Learned)
    mirrored = symmetric and register.rising is False
    trained = workers.map("Learning", partial(_train, forecaster, mirrored), list(lives.values()))
    forecasters = dict(zip(lives, trained, strict=True))
    time_scales = {group: _longest_record(records) for group, records in lives.items()}
    draws = Draws(settings.seed)
    models = [
        AssetModel(
            history,
            forecasters[history.asset.group],
            draws,
            history.origin if settings.as_of is None else settings.as_of,
            history.current.signal.span or time_scales[history.asset.group],
            mirrored,
        )
        for history in histories
    ]
    return precompute(models, workers)


def precompute(models: Sequence[AssetModel], workers: Workers) -> list[AssetModel]:
    """The models with the network's answers. Batches follow the groups, which share their sisters.

    Rounding depends on an asset's place in its batch, so assets are ordered by their readings.
    """
    groups = sorted(group_by(models, _network_of).items(), key=lambda group: len(group[1]))
    ordered = [
        (network, model)
        for network, members in groups
        if network
        for model in sorted(members, key=_by_readings)
    ]
    requests = [(network, model.history.current) for network, model in ordered]
    batches = [requests[start : start + _BATCH] for start in range(0, len(requests), _BATCH)]
    answers = chain(*workers.map("Forecasting", forecast_many, batches, threads=True))
    by_model = {model: answer for (_, model), answer in zip(ordered, answers, strict=True)}
    return [replace(model, precomputed=by_model.get(model)) for model in models]


def default_horizon(assets: Iterable[Asset]) -> float:
    return _HORIZON_IN_RECORDS * _longest_record(assets)


def _longest_record(assets: Iterable[Asset]) -> float:
    return max((asset.signal.span for asset in assets), default=0.0) or 1.0


def _started_at_zero(asset: Asset, longest: float) -> Asset:
    """The asset started at zero, if its times are ages. A lone reading is judged by `longest`."""
    signal = asset.signal
    if asset.start is not None or not len(signal):
        return asset
    are_ages = counts_from_zero(signal.time[0], signal.span or longest)
    return replace(asset, start=0.0) if are_ages else asset


def _train(forecaster: Forecaster, mirrored: bool, lives: Sequence[Asset]) -> Forecaster:
    sisters = [condense(life)[0] for life in lives]
    return forecaster.learn(list(map(_mirror, sisters)) if mirrored else sisters)


def _mirror(asset: Asset) -> Asset:
    """The asset with its readings and limits negated."""
    signal = asset.signal.select(np.lexsort((-asset.signal.value, asset.signal.time)))
    below, above = (None if limit is None else -limit for limit in (asset.above, asset.below))
    return replace(asset, signal=replace(signal, value=-signal.value), above=above, below=below)


def _network_of(model: AssetModel) -> Learned | None:
    """The default forecaster, if it alone forecasts this asset."""
    forecaster, asset = model.forecaster, model.history.current
    if not len(asset.signal):
        return None
    if isinstance(forecaster, UsesDrivers):
        forecaster = forecaster.forecaster_of(asset)
    return forecaster if isinstance(forecaster, Learned) else None


def _by_readings(model: AssetModel) -> tuple[float, float, float]:
    value = model.history.current.signal.value
    return len(value), abs(value.item(-1)), abs(value.item(0))
