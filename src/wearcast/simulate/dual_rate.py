"""Simulated drivers and targets on two clocks, with planted weights."""

from dataclasses import dataclass
from typing import Literal

import numpy as np
import pandas as pd

from wearcast.core.arrays import FloatArray

# Each driver's mean, standard deviation and weight.
_SEAWATER = {
    "temperature_c": (18.0, 4.0, 0.6),
    "oxygen_mg_l": (7.5, 0.8, 0.55),
    "salinity_ppt": (32.0, 1.2, 0.35),
    "ph": (8.1, 0.1, -0.4),
    "conductivity_ms_cm": (45.0, 2.5, 0.2),
    "turbidity_ntu": (6.0, 1.5, 0.0),
}


@dataclass(frozen=True, eq=False)
class DualRate:
    """Two tables with a `date` column, and the true weights in standardised units."""

    drivers: pd.DataFrame
    targets: pd.DataFrame
    weights: pd.Series


def seawater(
    fast: Literal["drivers", "targets"] = "targets",
    *,
    slow_times: int = 14,
    ratio: int = 10,
    steels: int = 14,
    noise: float = 0.1,
    related: bool = True,
    step: str = "1D",
    seed: int = 0,
) -> DualRate:
    """Corrosion potentials of steels that follow one index of six seawater properties.

    The default sizes are those that Chen and Fu's counts suggest. A slow sample is the mean over
    the period around its date. `noise` is a share of each potential's own swing. Unless `related`,
    the potentials are independent of the drivers.
    """
    rng, count = np.random.default_rng(seed), (slow_times - 1) * ratio + 1
    mean, spread, weights = np.array(list(_SEAWATER.values())).T
    water, other = (slow_noise(rng, count, len(mean), ratio) for _ in range(2))
    index = (water if related else other) @ weights
    swings = rng.uniform(8, 25, steels) * np.where(np.arange(steels) % 4 == 3, -1, 1)
    scatter = noise * index.std() * rng.normal(size=(count, steels))
    potentials = rng.uniform(-720, -620, steels) + swings * (index[:, None] + scatter)
    dates = pd.date_range("2024-01-01", periods=count, freq=step, name="date")
    drivers = pd.DataFrame(mean + spread * water, dates, list(_SEAWATER))
    targets = pd.DataFrame(potentials, dates, [f"steel_{k + 1:02}_mv" for k in range(steels)])
    slow = targets if fast == "drivers" else drivers
    slow = slow.rolling(ratio | 1, min_periods=1, center=True).mean().iloc[::ratio]
    drivers, targets = (drivers, slow) if fast == "drivers" else (slow, targets)
    truth = weights / spread * drivers.std()
    return DualRate(drivers.reset_index(), targets.reset_index(), truth / np.linalg.norm(truth))


def slow_noise(rng: np.random.Generator, rows: int, columns: int, memory: float) -> FloatArray:
    """Independent series of unit variance, whose autocorrelation fades over `memory` rows."""
    warm_up, keep = int(5 * memory) + 1, np.exp(-1 / memory)
    shocks = pd.DataFrame(rng.normal(size=(warm_up + rows, columns)))
    smooth = shocks.ewm(alpha=1 - keep).mean().to_numpy()[warm_up:]
    return smooth * np.sqrt((1 + keep) / (1 - keep))
