"""One asset's forecast summed up: its status, level, rate and life."""

import math
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass, field, replace

import numpy as np

from wearcast.core.arrays import FloatArray
from wearcast.core.asset import Asset, Signal
from wearcast.core.forecast import Forecast, Life, sample_quantiles
from wearcast.core.notes import Note
from wearcast.pipeline.models import AssetModel
from wearcast.pipeline.readings import LastReading, chance_crossed_by, measured_trend

_SURE = 0.95  # The share of paths that must be worsening for the status to be "degrading".
_LIKELY = 0.9  # The share that must be before a speed-up is looked for.
# A speed-up is named when three paths in four are this many times the mean rate so far plus its
# standard error, or when the forecaster itself finds one more likely than not.
_FASTER = 1.5
_NO_LIFE = Life(np.zeros(1))
_OVERFLOW = "No forecast could be made: its numbers overflow. Check its readings and times."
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
    prognosis, history = _from_kept_readings(model, rising, horizon, band), model.history
    if not (history.unrefuted and history.unrefuted_past_limit):
        return prognosis
    value = history.unrefuted.value.item()
    note = _unrefuted_note(history.asset, history.unrefuted, "the asset counts as past its limit")
    return replace(
        prognosis,
        status="past_limit",
        limit=history.asset.limit_on(history.asset.nearer_side(value)),
        last_reading=value,
        estimate=value,
        life=_NO_LIFE,
        notes=(*prognosis.notes, note),
    )


def _from_kept_readings(
    model: AssetModel, rising: bool | None, horizon: float, band: FloatArray
) -> Prognosis:
    history, asset = model.history, model.history.current
    if not len(asset.signal):
        return Prognosis("too_few_readings", asset.limit_on(asset.wear_sign or 1))
    last = LastReading.of(history)
    forecast, notes = _anchored_forecast(model, last, horizon)
    life, limit = _life(model, last, forecast, horizon), asset.limit_on(last.side)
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

    # Where neither an only limit nor `rising` gives the direction of wear, either one counts.
    wear_sign = asset.wear_sign or (0 if rising is None else 1 if rising else -1)
    sign = wear_sign or (1 if rates[1] >= 0 else -1)
    worsening = np.count_nonzero(sign * forecast.rate > 0) / len(forecast.rate)
    if life and life.times[len(life.times) // 2] == 0:
        status = "past_limit"
    elif asset.signal.span == 0:
        status = "too_few_readings"
        notes += (Note("borrowed", _BORROWED, asset.name),) if history.measured else ()
    elif worsening >= _SURE:
        status = "degrading"
    else:
        trend = measured_trend(model.condensed[0], forecast.noise_size)
        status = "degrading" if trend and wear_sign in (0, trend) else "no_trend"
        if last.side and trend * wear_sign < 0 and worsening < 0.5:
            status, notes = "moving_away", (*notes, _moving_away_note(last, trend))
    burst = any(note.kind == "burst" for note in history.notes)  # That has a note of its own.
    if len(asset.signal) > 2 and asset.signal.span and worsening >= _LIKELY and not burst:
        notes += _speed_up_notes(model.condensed[0], forecast, sign, rates[1])
    return Prognosis(status, limit, last.value, level, life, notes, tuple(rates), forecast.details)


def remaining_life(model: AssetModel, horizon: float) -> Life | None:
    """The life alone, as `make_prognosis` finds it."""
    last = LastReading.of(model.history)
    return _life(model, last, _anchored_forecast(model, last, horizon)[0], horizon)


def chance_by(model: AssetModel, life: Life | None, horizon: float, time: float) -> float:
    """The chance that the present life reaches its limit by `time`, given its `life` to `horizon`.

    After the last reading the paths tell. Before it, the readings do.
    """
    history, ahead = model.history, time - model.now
    if history.unrefuted_past_limit:  # It may have crossed at any time after the origin.
        return float(time >= history.origin)
    if life and ahead > horizon:
        life = remaining_life(model, ahead)
    if life is None:
        return np.nan
    if ahead >= 0:
        return life.probability_within(ahead)
    if life.times[0] > 0:
        return 0.0

    # The limit may have been reached before `now`, which `life` counts as 0.
    asset, last = history.current, LastReading.of(history)
    running = history.running_time(np.array([time])).item()
    if last.past_limit:
        return chance_crossed_by(asset, history.origin + running)
    if (forecast := _anchored_forecast(model, last, 0.0)[0]) is None:
        return 0.0 if time <= history.origin else np.nan
    life = forecast.life(asset.above, asset.below)
    if time >= history.origin:
        return life.probability_within(running)
    return life.probability_within(0.0) * chance_crossed_by(asset, history.origin + running)


def _anchored_forecast(
    model: AssetModel, last: LastReading, horizon: float
) -> tuple[Forecast | None, tuple[Note, ...]]:
    """The paths of the governing reading, and their notes. An overflow stops no other asset."""
    with suppress(ArithmeticError, np.linalg.LinAlgError), np.errstate(all="ignore"):
        if (forecast := model.forecast(model.now + horizon)) is None:
            return None, ()
        if forecast.finite:
            notes, unrefuted = forecast.notes, model.history.unrefuted
            if unrefuted and last.is_discounted(last.unrefuted, forecast):
                effect = "the low end of life is counted from it"
                notes += (_unrefuted_note(last.asset, unrefuted, effect),)
            return last.anchor(forecast), notes
    return None, (Note("fallback", _OVERFLOW, model.history.asset.name),)


def _life(
    model: AssetModel, last: LastReading, forecast: Forecast | None, horizon: float
) -> Life | None:
    """The time from `now` until each path meets a limit, shutdowns included."""
    if last.past_limit or model.history.unrefuted_past_limit:
        return _NO_LIFE
    if forecast is None or not last.side:
        return None
    running = forecast.life(last.asset.above, last.asset.below).times
    times = model.history.elapsed(running) - (model.now - model.history.origin)
    return Life(np.where(times <= horizon, np.maximum(times, 0), np.inf))


def _side_met_first(forecast: Forecast, asset: Asset) -> int:
    """1 if more paths meet the upper limit first, -1 if more meet the lower, and 0 for a tie."""
    upper, lower = forecast.crossings(asset.above, None), forecast.crossings(None, asset.below)
    return int(np.sign(np.count_nonzero(upper < lower) - np.count_nonzero(lower < upper)))


def _unrefuted_note(asset: Asset, reading: Signal, effect: str) -> Note:
    message = (
        f"{reading.value.item():.6g} is left out of the rate, but no later reading refutes it, so "
        f"{effect}. Measure again, or delete the row if it is no measurement."
    )
    return Note("unrefuted", message, asset.name, reading.rows.item())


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
