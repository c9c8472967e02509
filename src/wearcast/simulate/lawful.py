"""Simulated records that follow one law exactly, with a known remaining life."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
import pandas as pd

from wearcast.core.arrays import FloatArray

# Each law's level against age, for a parameter between 0 and 1. The record ends at age 1.
LAWS: dict[str, Callable[[FloatArray, float], FloatArray]] = {
    "linear": lambda age, _: age,
    "power": lambda age, u: age ** (0.4 + 0.5 * u),
    "asymptotic": lambda age, u: 1 - np.exp(-age / (0.5 + 1.5 * u)),
    "exponential": lambda age, u: np.exp(age / (0.8 + 2 * u)) - 1,
    "power_tail": lambda age, u: (
        np.sqrt(np.minimum(age, 0.3 + u)) * (1 + np.maximum(age / (0.3 + u) - 1, 0) / 2)
    ),
}


@dataclass(frozen=True)
class Lawful:
    """`readings` has the columns `asset`, `time`, `value` and `limit`; `life` is by asset."""

    readings: pd.DataFrame
    life: pd.Series


def lawful(
    law: str,
    readings: int,
    assets: int = 100,
    noise: float = 0.04,
    reach: float = 1.0,
    seed: int = 0,
) -> Lawful:
    """Unevenly read records, ten units of time long, that rise by 1. Each reaches its limit at
    between a third of `reach` and 1.5 times `reach` records past its last reading."""
    rng, frames, lives = np.random.default_rng(seed), [], {}
    for asset in range(assets):
        age = np.cumsum(np.r_[0, rng.uniform(0.5, 1.5, readings - 1)])
        lives[asset] = reach * rng.uniform(1 / 3, 1.5)
        level = LAWS[law](np.r_[age / age[-1], 1 + lives[asset]], rng.random())
        *truth, limit = level / level[-2]
        value = truth + rng.normal(0, noise, readings)
        frames.append(
            pd.DataFrame(
                {"asset": asset, "time": 10 * age / age[-1], "value": value, "limit": limit}
            )
        )
    return Lawful(pd.concat(frames, ignore_index=True), 10 * pd.Series(lives))
