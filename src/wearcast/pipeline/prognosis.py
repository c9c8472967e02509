"""One asset's paths summed up: its status, level, rate and life."""

import math
from collections.abc import Mapping
from dataclasses import dataclass, field, replace

import numpy as np

from wearcast.core.arrays import FloatArray
from wearcast.core.asset import Asset
from wearcast.core.forecast import Forecast, Life, sample_quantiles
from wearcast.core.notes import Note
from wearcast.pipeline.models import AssetModel
from wearcast.pipeline.readings import LastReading, measured_trend

_SURE = 0.95  # The share of paths that must agree before a trend is named.
_LIKELY = 0.9  # And before a speed-up is looked for.
# A speed-up is named when three paths in four are this many times the mean rate so far plus its
# standard error, or when the forecaster itself finds one more likely than not.
_FASTER = 1.5
_UNEXPLAINED = 4.0  # A reading this many standard deviations from the level is more than noise.


@dataclass(frozen=True, eq=False)
class Prognosis:
    """`rates` are the interval's low end, middle and high end. `life` counts from the model's
    `now`, and is None without a limit or a forecast. `last_reading` is the reading that governs,
    and `limit` the one that governs: of two, the one that is likelier to be met first."""

    status: str
    estimate: float = np.nan
    rates: tuple[float, ...] = (np.nan,) * 3
    life: Life | None = None
    details: Mapping[str, object] = field(default_factory=dict)
    notes: tuple[Note, ...] = ()
    last_reading: float = np.nan
    limit: float = np.nan


def make_prognosis(
    model: AssetModel, *, rising: bool | None, horizon: float, band: FloatArray
) -> Prognosis:
    asset, gap = model.history.current, model.now - model.history.origin
    if not len(asset.signal):
        return Prognosis("too_few_readings", limit=asset.limit_on(asset.nearer_side(np.inf)))
    last = LastReading.of(asset)
    side = last.side
    life = Life(np.zeros(1)) if last.past_limit else None
    forecast, notes = _sound_forecast(model, horizon)
    if forecast is None:
        status = "past_limit" if life else "too_few_readings"
        prognosis = Prognosis(status, last.value, life=life, notes=notes)
        return replace(prognosis, last_reading=last.value, limit=asset.limit_on(side))

    forecast = from_last_reading(forecast, last)
    now = (
        forecast.levels(model.history.running_time(np.array([model.now])))[0]
        if gap
        else forecast.present
    )
    (_, level, _), rates = sample_quantiles(np.array([now, forecast.rate]), band).tolist()
    both = asset.above is not None and asset.below is not None
    if last.past_limit:
        level = level if side * (level - asset.limit_on(side)) >= 0 else last.value
    elif side:
        times = model.history.elapsed(forecast.life(asset.above, asset.below).times) - gap
        life = Life(np.where(times <= horizon, np.maximum(times, 0), np.inf))
        side = _first_met(forecast, asset, side) if both else side

    # The direction of wear is known from an only limit. Otherwise either direction is wear.
    known = (side if not both else 0) or (0 if rising is None else 1 if rising else -1)
    sign = known or (1 if rates[1] >= 0 else -1)
    worsening = np.count_nonzero(sign * forecast.rate > 0) / len(forecast.rate)
    if life and life.times[len(life.times) // 2] == 0:
        status = "past_limit"
    elif asset.signal.span == 0:
        status = "too_few_readings"
        message = "It has one reading, so its rate and life are those of its sisters."
        notes += (Note("borrowed", message, asset.name),) if model.history.measured else ()
    elif worsening >= _SURE:
        status = "degrading"
    else:
        trend = measured_trend(model.condensed[0], forecast.noise_size)
        status = "degrading" if trend and known in (0, trend) else "no_trend"
        if side and trend * known < 0 and worsening < 0.5:
            status, notes = "moving_away", (*notes, _moving_away(asset, last, trend))
    burst = any(note.kind == "burst" for note in model.history.notes)  # It has a note of its own.
    if len(asset.signal) > 2 and asset.signal.span and worsening >= _LIKELY and not burst:
        notes += _speed_up(model.condensed[0], forecast, sign, rates[1])
    limit = asset.limit_on(side)
    return Prognosis(status, level, tuple(rates), life, forecast.details, notes, last.value, limit)


def chance_by(model: AssetModel, time: float) -> float:
    """The chance that the present life had reached its limit by a time before the model's `now`.

    After the last reading the paths tell. Before it, the readings do.
    """
    asset, origin = model.history.current, model.history.origin
    last = LastReading.of(asset)
    if last.past_limit:
        return last.crossed_by(_in_running_time(model, time))
    forecast, _ = _sound_forecast(model, 0.0)
    if forecast is None:
        return 0.0 if time <= origin else np.nan
    life = from_last_reading(forecast, last).life(asset.above, asset.below)
    if time >= origin:
        return life.probability_within(model.history.running_time(np.array([time]))[0])
    return life.probability_within(0.0) * last.crossed_by(_in_running_time(model, time))


def _in_running_time(model: AssetModel, time: float) -> float:
    origin = model.history.origin
    return origin + float(model.history.running_time(np.array([time]))[0])


def from_last_reading(forecast: Forecast, last: LastReading) -> Forecast:
    """The paths of the reading that governs.

    A forecaster follows the middle of the readings taken at one time, so the paths are moved to
    the one nearest the limit. It may also discount a bad last reading that nothing has refuted.
    Then every third path starts from that reading, which moves the low end and spares the median.
    """
    if not last.side:
        return forecast
    shift, present = last.value - last.middle, forecast.present
    missed = last.middle - present.sum() / len(present)
    if last.side * missed > _UNEXPLAINED * forecast.noise_size:
        moved = np.full(len(present), shift)
        moved[::3] = last.value - present[::3]
        return forecast.shifted(moved)
    return forecast.shifted(shift) if shift else forecast


def _first_met(forecast: Forecast, asset: Asset, nearer: int) -> int:
    """The side of the limit that more paths meet first."""
    upper, lower = forecast.crossings(asset.above, None), forecast.crossings(None, asset.below)
    return int(np.sign(np.count_nonzero(upper < lower) - np.count_nonzero(lower < upper))) or nearer


def _sound_forecast(model: AssetModel, horizon: float) -> tuple[Forecast | None, tuple[Note, ...]]:
    """One asset whose numbers overflow gets a note, and does not stop the others."""
    try:
        with np.errstate(all="ignore"):
            forecast = model.forecast(model.now + horizon)
        if forecast is None or forecast.finite:
            return forecast, forecast.notes if forecast else ()
    except (ArithmeticError, np.linalg.LinAlgError):
        pass
    message = "No forecast could be made: its numbers overflow. Check its readings and times."
    return None, (Note("fallback", message, model.history.asset.name),)


def _moving_away(asset: Asset, last: LastReading, trend: int) -> Note:
    moves, given, other = ("rises", "below", "above") if trend > 0 else ("falls", "above", "below")
    message = (
        f"It {moves} from {asset.signal.value[0]:.6g} to {last.value:.6g}, away from its limit of "
        f"{asset.limit:.6g}, which was given as `{given}`. If this movement is the wear, give a "
        f"limit as `{other}`."
    )
    return Note("moving_away", message, asset.name)


def _speed_up(asset: Asset, forecast: Forecast, sign: int, rate: float) -> tuple[Note, ...]:
    signal, chance = asset.signal, forecast.details.get("speed_up_chance")
    time = signal.time - signal.time.sum() / len(signal)
    mean = float(time @ signal.value / (time @ time))
    error = forecast.noise_size / math.sqrt(time @ time)
    faster = np.count_nonzero(sign * forecast.rate > _FASTER * (abs(mean) + error))
    if faster < 0.75 * len(forecast.rate) and not (isinstance(chance, float) and chance > 0.5):
        return ()
    now = (
        f"{rate / mean:.2g} times its mean so far" if 1 < rate / (mean or np.inf) < 50 else "rising"
    )
    message = f"It has sped up: its rate is now {now}. The forecast follows the newer rate."
    return (Note("speed_up", message, asset.name, int(signal.rows[-1])),)
