"""One asset's paths summed up: its status, level, rate and life."""

from collections.abc import Mapping
from dataclasses import dataclass, field

import numpy as np

from wearcast.core.arrays import FloatArray
from wearcast.core.forecast import Life, sample_quantiles
from wearcast.core.notes import Note
from wearcast.fleet.cases import Case

_SURE = 0.95  # The share of paths that must agree before a trend is named.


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
    history = case.history
    asset, gap = history.current, case.now - history.origin
    if not len(asset.signal):
        return Verdict("too_few_readings")
    limit, sign = asset.limit, -1 if rising is False else 1
    latest = float(np.median(asset.signal.value[asset.signal.time == asset.signal.time[-1]]))
    spent = Life(np.zeros(1)) if limit is not None and sign * (latest - limit) >= 0 else None
    forecast = case.forecast(case.now + horizon)
    if forecast is None:
        return Verdict("past_limit" if spent else "too_few_readings", latest, life=spent)
    now = forecast.levels(history.operating(np.array([gap])))[0] if gap else forecast.paths[0]
    levels, rates = sample_quantiles(np.array([now, forecast.rate]), band).tolist()
    life = spent
    if limit is not None and not spent:
        times = history.elapsed(forecast.life(limit, sign > 0).times) - gap
        life = Life(np.where(times <= horizon, np.maximum(times, 0), np.inf))
    if spent or (limit is not None and sign * (levels[1] - limit) >= 0):
        status, life = "past_limit", spent or life
    elif asset.signal.span == 0:
        status = "too_few_readings"
    else:
        up, down = np.count_nonzero(forecast.rate > 0), np.count_nonzero(forecast.rate < 0)
        agreeing = max(up, down) if rising is None else up if rising else down
        status = "degrading" if agreeing >= _SURE * len(forecast.rate) else "no_trend"
    return Verdict(status, levels[1], tuple(rates), life, forecast.details)
