"""One asset's forecast summed up: its status, level, rate and life."""

import math
from collections.abc import Mapping
from dataclasses import dataclass, field

import numpy as np

from wearcast.core.arrays import FloatArray
from wearcast.core.asset import Asset
from wearcast.core.forecast import Forecast, Life, sample_quantiles
from wearcast.core.notes import Note
from wearcast.pipeline.life import NO_LIFE_LEFT, anchored_forecast, life_from
from wearcast.pipeline.models import AssetModel
from wearcast.pipeline.readings import LastReading, measured_trend
from wearcast.screening.notes import unrefuted_note

_SURE = 0.95  # The share of paths that must be worsening for the status to be "degrading".
_LIKELY = 0.9  # The share that must be before a speed-up is looked for.
# A speed-up is named when three paths in four are this many times the mean rate so far plus its
# standard error, or when the forecaster itself finds one more likely than not.
_FASTER = 1.5
_BORROWED = "It has one reading, so its rate and life are those of its sisters."


@dataclass(frozen=True, eq=False)
class Prognosis:
    """`rates` are the interval's low end, median and high end. `life` counts from the model's
    `now`, and is None without a limit or a forecast. Of two limits, `limit` is the one that is
    likelier to be met first."""

    status: str
    limit: float
    last_reading: float = np.nan
    estimate: float = np.nan
    life: Life | None = None
    notes: tuple[Note, ...] = ()
    rates: tuple[float, ...] = (np.nan,) * 3
    details: Mapping[str, object] = field(default_factory=dict)


def make_prognosis(
    model: AssetModel, *, rising: bool | None, horizon: float, band: FloatArray
) -> Prognosis:
    """Forecast one asset up to the `horizon`, and sum up its paths at the quantiles of `band`."""
    prognosis, asset = _from_kept_readings(model, rising, horizon, band), model.history.asset
    if not (reading := model.history.unrefuted_past_limit):
        return prognosis
    value, notes = reading.value.item(), (*prognosis.notes, unrefuted_note(asset, reading))
    limit = asset.limit_on(asset.nearer_side(value))
    rates, details = prognosis.rates, prognosis.details
    return Prognosis("past_limit", limit, value, value, NO_LIFE_LEFT, notes, rates, details)


def _from_kept_readings(
    model: AssetModel, rising: bool | None, horizon: float, band: FloatArray
) -> Prognosis:
    history, asset = model.history, model.history.current
    if not len(asset.signal):
        return Prognosis("too_few_readings", asset.limit_on(asset.wear_sign or 1))
    forecast, notes = anchored_forecast(model, model.now + horizon)
    life, last = life_from(model, forecast, horizon), model.last_reading
    limit = asset.limit_on(last.side)
    if forecast is None:
        status = "past_limit" if last.past_limit else "too_few_readings"
        return Prognosis(status, limit, last.value, last.value, life, notes)

    levels = forecast.present
    if model.now != history.origin:
        levels = forecast.levels(history.running_time(np.array([model.now])))[0]
    (_, level, _), rates = sample_quantiles(np.array([levels, forecast.rate]), band).tolist()
    if last.past_limit:
        level = level if last.side * (level - limit) >= 0 else last.value
    elif asset.has_two_limits:
        limit = asset.limit_on(_side_met_first(forecast, asset) or last.side)
    wear_sign = asset.wear_sign or (0 if rising is None else 1 if rising else -1)
    status, status_notes = _status(model, forecast, life, wear_sign, rates[1])
    notes += status_notes
    return Prognosis(status, limit, last.value, level, life, notes, tuple(rates), forecast.details)


def _status(
    model: AssetModel, forecast: Forecast, life: Life | None, wear_sign: int, rate: float
) -> tuple[str, tuple[Note, ...]]:
    """The status, and notes on it. With a `wear_sign` of 0, either direction counts as wear."""
    history, asset = model.history, model.history.current
    sign = wear_sign or (1 if rate >= 0 else -1)
    worsening = np.count_nonzero(sign * forecast.rate > 0) / len(forecast.rate)
    notes: tuple[Note, ...] = ()
    burst = any(note.kind == "burst" for note in history.notes)  # That has a note of its own.
    if len(asset.signal) > 2 and asset.signal.span and worsening >= _LIKELY and not burst:
        notes = _speed_up_notes(model.condensed[0], forecast, sign, rate)

    if life and life.times[len(life.times) // 2] == 0:
        return "past_limit", notes
    if asset.signal.span == 0:
        borrowed = Note("borrowed", _BORROWED, asset.name)
        return "too_few_readings", (borrowed,) if history.measured else ()
    if worsening >= _SURE:
        return "degrading", notes
    trend = measured_trend(model.condensed[0], forecast.noise_size)
    if asset.limit is not None and trend * wear_sign < 0 and worsening < 0.5:
        return "moving_away", (_moving_away_note(model.last_reading, trend),)
    return "degrading" if trend and wear_sign in (0, trend) else "no_trend", notes


def _side_met_first(forecast: Forecast, asset: Asset) -> int:
    """1 if more paths meet the upper limit first, -1 if more meet the lower, and 0 for a tie."""
    upper, lower = forecast.crossings(asset.above, None), forecast.crossings(None, asset.below)
    return int(np.sign(np.count_nonzero(upper < lower) - np.count_nonzero(lower < upper)))


def _moving_away_note(last: LastReading, trend: int) -> Note:
    moves, given, other = ("rises", "below", "above") if trend > 0 else ("falls", "above", "below")
    message = (
        f"It {moves} from {last.asset.signal.value[0]:.6g} to {last.value:.6g}, away from its "
        f"limit of {last.asset.limit:.6g}, which was given as `{given}`. If this movement is the "
        f"wear, give a limit as `{other}`."
    )
    return Note("moving_away", message, last.asset.name)


def _speed_up_notes(asset: Asset, forecast: Forecast, sign: int, rate: float) -> tuple[Note, ...]:
    """A note, if the present rate is well above the least-squares slope of the record."""
    signal, chance = asset.signal, forecast.details.get("speed_up_chance")
    time = signal.time - signal.time.sum() / len(signal)
    slope = float(time @ signal.value / (time @ time))
    error = forecast.noise_size / math.sqrt(time @ time)
    faster = np.count_nonzero(sign * forecast.rate > _FASTER * (abs(slope) + error))
    if faster < 0.75 * len(forecast.rate) and not (isinstance(chance, float) and chance > 0.5):
        return ()
    ratio = rate / (slope or np.inf)
    now = f"{ratio:.2g} times its mean so far" if 1 < ratio < 50 else "rising"
    message = f"It has sped up: its rate is now {now}. The forecast follows the newer rate."
    return (Note("speed_up", message, asset.name, int(signal.rows[-1])),)
