"""One asset's paths summed up: its status, level, rate and life."""

from collections.abc import Mapping
from dataclasses import dataclass, field

import numpy as np

from wearcast.core.arrays import FloatArray
from wearcast.core.asset import Asset
from wearcast.core.forecast import Forecast, Life, sample_quantiles
from wearcast.core.notes import Note
from wearcast.pipeline.cases import Case

_SURE = 0.95  # The share of paths that must agree before a trend is named.
_LIKELY = 0.9  # And before a speed-up is looked for.
# A speed-up is named when three paths in four are this many times the mean rate so far plus its
# standard error, or when the forecaster itself finds one more likely than not.
_FASTER = 1.5


@dataclass(frozen=True, eq=False)
class Verdict:
    """`rates` are the interval's low end, middle and high end. `life` counts from the case's
    `now`, and is None without a limit or a forecast."""

    status: str
    estimate: float = np.nan
    rates: tuple[float, ...] = (np.nan,) * 3
    life: Life | None = None
    details: Mapping[str, object] = field(default_factory=dict)
    notes: tuple[Note, ...] = ()


def judge(case: Case, *, rising: bool | None, horizon: float, band: FloatArray) -> Verdict:
    asset, gap = case.condensed[0], case.now - case.history.origin
    signal, limit = asset.signal, asset.limit
    if not len(signal):
        return Verdict("too_few_readings")
    replicates = signal.value[signal.time.searchsorted(signal.time[-1]) :]
    latest = float(replicates[(len(replicates) - 1) // 2] + replicates[len(replicates) // 2]) / 2
    sign = -1 if rising is False else 1
    spent = Life(np.zeros(1)) if limit is not None and sign * (latest - limit) >= 0 else None
    forecast, notes = _sound_forecast(case, horizon)
    if forecast is None:
        return Verdict(
            "past_limit" if spent else "too_few_readings", latest, life=spent, notes=notes
        )

    now = forecast.levels(case.history.operating(np.array([gap])))[0] if gap else forecast.paths[0]
    levels, rates = sample_quantiles(np.array([now, forecast.rate]), band).tolist()
    if rising is None:
        sign = 1 if rates[1] >= 0 else -1
    life, worsening = spent, np.count_nonzero(sign * forecast.rate > 0) / len(forecast.rate)
    if limit is not None and not spent:
        times = case.history.elapsed(forecast.life(limit, sign > 0).times) - gap
        life = Life(np.where(times <= horizon, np.maximum(times, 0), np.inf))
    if spent or (limit is not None and sign * (levels[1] - limit) >= 0):
        status = "past_limit"
    elif signal.span == 0:
        status = "too_few_readings"
        message = "It has one reading, so its rate and life are those of its sisters."
        notes += (Note("borrowed", message, asset.name),) if case.history.measured else ()
    else:
        status = "degrading" if worsening >= _SURE else "no_trend"
    if len(signal) > 2 and signal.span and worsening >= _LIKELY:
        notes += _speed_up(asset, forecast, sign, rates[1])
    return Verdict(status, levels[1], tuple(rates), life, forecast.details, notes)


def _sound_forecast(case: Case, horizon: float) -> tuple[Forecast | None, tuple[Note, ...]]:
    """One asset whose numbers overflow gets a note, and does not stop the others."""
    try:
        with np.errstate(all="ignore"):
            forecast = case.forecast(case.now + horizon)
        if forecast is None or np.isfinite(forecast.paths[-1]).all():
            return forecast, ()
    except (ArithmeticError, np.linalg.LinAlgError):
        pass
    message = "No forecast could be made: its numbers overflow. Check its readings and times."
    return None, (Note("fallback", message, case.history.asset.name),)


def _speed_up(asset: Asset, forecast: Forecast, sign: int, rate: float) -> tuple[Note, ...]:
    signal, chance = asset.signal, forecast.details.get("speed_up_chance")
    time = signal.time - signal.time.sum() / len(signal)
    mean = float(time @ signal.value / (time @ time))
    doubt = float(np.abs(forecast.noise).mean() / np.sqrt(time @ time))
    faster = np.count_nonzero(sign * forecast.rate > _FASTER * (abs(mean) + doubt))
    if faster < 0.75 * len(forecast.rate) and not (isinstance(chance, float) and chance > 0.5):
        return ()
    pace = (
        f"{rate / mean:.2g} times its mean so far" if 1 < rate / (mean or np.inf) < 50 else "rising"
    )
    message = f"It has sped up: its rate is now {pace}. The forecast follows the newer rate."
    return (Note("speed_up", message, asset.name, int(signal.rows[-1])),)
