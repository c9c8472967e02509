"""A simulated fleet whose rate of corrosion follows temperature and humidity."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from wearcast.core.arrays import FloatArray
from wearcast.core.measures.units import DAYS_PER_YEAR
from wearcast.simulate.dual_rate import slow_noise


@dataclass(frozen=True, eq=False)
class Weathered:
    """`readings` has asset, date and loss_um. `drivers` has a row a day: [asset,] date, temp_c,
    rh_pct, and wind_m_s, which does nothing."""

    readings: pd.DataFrame
    drivers: pd.DataFrame


def true_acceleration(temperature: FloatArray, humidity: FloatArray) -> FloatArray:
    """Arrhenius's law at 50 kJ/mol, which doubles in about 10 °C, times the chance of being wet."""
    heat = np.exp(6014 * (1 / 288.15 - 1 / (temperature + 273.15)))
    return heat * (0.2 + 1.6 / (1 + np.exp((72 - humidity) / 6)))


def weathered_fleet(
    assets: int = 20,
    readings: int = 24,
    *,
    days: int = 1095,
    exponent: float = 0.8,
    noise: float = 0.005,
    shared: bool = False,
    related: bool = True,
    seed: int = 0,
) -> Weathered:
    """Loss = size * exposure ** exponent, read at uneven dates.

    `noise` is a share of a typical final loss. With `shared`, all assets stand in one weather.
    Unless `related`, they corrode steadily whatever the weather.
    """
    rng, dates = np.random.default_rng(seed), pd.date_range("2020-01-01", periods=days + 1)
    weathers = [_weather(rng, dates) for _ in range(1 if shared else assets)]
    names, records = [f"panel-{k + 1:02}" for k in range(assets)], []
    for k, name in enumerate(names):
        weather = weathers[k % len(weathers)]
        factor = (
            true_acceleration(weather["temp_c"].to_numpy(), weather["rh_pct"].to_numpy()) ** related
        )
        exposure = np.cumsum(factor * rng.lognormal(0, 0.2, len(factor))) / days
        day = (np.arange(1, readings + 1) - rng.uniform(0, 0.6, readings)) * days // readings
        loss = rng.lognormal(0, 0.25) * exposure[day.astype(int)] ** exponent
        loss = 100 * (loss + noise * rng.normal(size=readings))
        records.append(
            pd.DataFrame({"asset": name, "date": dates[day.astype(int)], "loss_um": loss})
        )
    if not shared:
        weathers = [
            weather.assign(asset=name)[["asset", *weather]]
            for weather, name in zip(weathers, names, strict=True)
        ]
    return Weathered(pd.concat(records, ignore_index=True), pd.concat(weathers, ignore_index=True))


def _weather(rng: np.random.Generator, dates: pd.DatetimeIndex) -> pd.DataFrame:
    """A site's own climate, the seasons, spells of months and the day's weather."""
    summer = np.cos(2 * np.pi * (np.arange(len(dates)) - 200) / DAYS_PER_YEAR)[:, None]
    swings = (
        0.7 * rng.normal(size=3)
        + slow_noise(rng, len(dates), 3, 120)
        + slow_noise(rng, len(dates), 3, 3)
    )
    heat, damp, wind = (np.array([15, 72, 6]) + summer * [8, -5, -1] + swings * [2.5, 6, 1]).T
    columns = {"temp_c": heat, "rh_pct": damp.clip(5, 100), "wind_m_s": wind.clip(0)}
    return pd.DataFrame({"date": dates, **columns})
