"""When an asset's paths meet its limit."""

from contextlib import suppress

import numpy as np

from wearcast.core.forecast import Forecast, Life
from wearcast.core.notes import Note
from wearcast.pipeline.models import AssetModel
from wearcast.pipeline.readings import chance_crossed_by
from wearcast.screening.notes import unrefuted_note

NO_LIFE_LEFT = Life(np.zeros(1))
_OVERFLOW = "No forecast could be made: its numbers overflow. Check its readings and times."


def anchored_forecast(model: AssetModel, until: float) -> tuple[Forecast | None, tuple[Note, ...]]:
    """The forecast, with its paths moved as `LastReading.anchor` says, and its notes.

    A forecast that overflows gives None, so that it stops no other asset.
    """
    with suppress(ArithmeticError, np.linalg.LinAlgError), np.errstate(all="ignore"):
        if (forecast := model.forecast(until)) is None:
            return None, ()
        if forecast.finite:
            last, notes = model.last_reading, forecast.notes
            if last.unrefuted and last.is_discounted(last.unrefuted.value.item(), forecast):
                notes += (unrefuted_note(last.asset, last.unrefuted),)
            return last.anchor(forecast), notes
    return None, (Note("fallback", _OVERFLOW, model.history.asset.name),)


def life_from(model: AssetModel, forecast: Forecast | None, horizon: float) -> Life | None:
    """The time from the model's `now` until each path meets a limit, shutdowns included."""
    history, last = model.history, model.last_reading
    if last.past_limit or history.unrefuted_past_limit:
        return NO_LIFE_LEFT
    if forecast is None or not last.side:
        return None
    running = forecast.life(last.asset.above, last.asset.below).times
    times = history.elapsed(running) - (model.now - history.origin)
    return Life(np.where(times <= horizon, np.maximum(times, 0), np.inf))


def remaining_life(model: AssetModel, horizon: float) -> Life | None:
    """Forecast the asset, and find its life. It is infinite on paths that outlast the horizon."""
    return life_from(model, anchored_forecast(model, model.now + horizon)[0], horizon)


def chance_by(model: AssetModel, life: Life | None, horizon: float, time: float) -> float:
    """The chance that the present life reaches its limit by `time`, given `life` to `horizon`."""
    ahead = time - model.now
    if model.history.unrefuted_past_limit:  # It may have crossed at any time after the origin.
        return float(time >= model.history.origin)
    if life and ahead > horizon:
        life = remaining_life(model, ahead)
    if life is None:
        return np.nan
    if ahead >= 0:
        return life.probability_within(ahead)
    return _chance_before_now(model, time) if life.times[0] == 0 else 0.0


def _chance_before_now(model: AssetModel, time: float) -> float:
    """After the last reading the paths give the chance. Before it, the readings do."""
    asset, origin = model.history.current, model.history.origin
    running = model.history.running_time(np.array([time])).item()
    if model.last_reading.past_limit:
        return chance_crossed_by(asset, origin + running)
    if (forecast := anchored_forecast(model, model.now)[0]) is None:
        return 0.0 if time <= origin else np.nan
    life = forecast.life(asset.above, asset.below)
    if time >= origin:
        return life.probability_within(running)
    return life.probability_within(0.0) * chance_crossed_by(asset, origin + running)
