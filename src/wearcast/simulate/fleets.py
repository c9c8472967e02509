"""Simulated fleets with known truths: of many kinds of wear, of exact laws, and with renewals."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
import pandas as pd

from wearcast.core.arrays import FloatArray

# One asset's true level at ages from 0 to 1, with parameters drawn for that asset.
Curve = Callable[[FloatArray, np.random.Generator], FloatArray]


def _steady(age: FloatArray, rng: np.random.Generator) -> FloatArray:
    return rng.lognormal(0, 0.4) * age


def _pitting(age: FloatArray, rng: np.random.Generator) -> FloatArray:
    """A gamma process: damage in jumps of any size."""
    return np.cumsum(rng.gamma(25 * np.diff(age, prepend=0), rng.lognormal(0, 0.2) / 25))


def _corrosion(age: FloatArray, rng: np.random.Generator) -> FloatArray:
    return rng.lognormal(0, 0.6) * age ** rng.uniform(0.35, 0.9)


def _fouling(age: FloatArray, rng: np.random.Generator) -> FloatArray:
    process_noise = 0.06 * np.cumsum(np.sqrt(np.diff(age, prepend=0)) * rng.normal(size=len(age)))
    return rng.lognormal(0, 0.3) * (process_noise - np.expm1(-age / rng.lognormal(-0.8, 0.4)))


def _crack(age: FloatArray, rng: np.random.Generator) -> FloatArray:
    """Paris's law, in a material whose resistance varies along the crack."""
    rate = rng.lognormal(0, 0.08) * rng.lognormal(0, 0.12, len(age))
    return np.maximum(1 - 0.55 * np.cumsum(rate * np.diff(age, prepend=0)), 0.2) ** -2 / 4


def _knee(age: FloatArray, rng: np.random.Generator) -> FloatArray:
    """A battery: slow fade, then a knee."""
    used = age * rng.lognormal(0, 0.15)
    return 1 - 0.3 * used**0.7 - 0.12 * np.logaddexp(0, (used - 0.7) / 0.06)


def _tool(age: FloatArray, rng: np.random.Generator) -> FloatArray:
    """Running in, steady wear, then running away."""
    used = age * rng.lognormal(0, 0.15)
    return rng.lognormal(0, 0.1) * (0.4 * used + 0.35 * used**5 - 0.25 * np.expm1(-used / 0.05))


def _lamp(age: FloatArray, rng: np.random.Generator) -> FloatArray:
    """Light that rises a little and then decays."""
    decay = np.exp(-rng.lognormal(-1.2, 0.4) * age)
    return 3 * (decay - rng.uniform(0, 0.05) * np.expm1(-age / 0.08))


def _clogging(age: FloatArray, rng: np.random.Generator) -> FloatArray:
    return np.expm1(rng.lognormal(0.8, 0.25) * age) / 10


def _changing_duty(age: FloatArray, rng: np.random.Generator) -> FloatArray:
    """A rate that now and then takes a new value."""
    spell = np.cumsum(rng.random(len(age)) < 2 / len(age))
    return np.cumsum(rng.lognormal(0, 0.5, len(age) + 1)[spell] * np.diff(age, prepend=0))


# Each kind's curve, its number of readings and its noise.
KINDS: dict[str, tuple[Curve, int, float]] = {
    "steady": (_steady, 20, 0.03),
    "noisy_wall": (_steady, 8, 0.15),
    "pitting": (_pitting, 12, 0.005),
    "corrosion": (_corrosion, 7, 0.04),
    "fouling": (_fouling, 50, 0.02),
    "crack": (_crack, 25, 0.002),
    "knee": (_knee, 50, 0.006),
    "tool": (_tool, 25, 0.012),
    "lamp": (_lamp, 12, 0.015),
    "clogging": (_clogging, 40, 0.01),
    "changing_duty": (_changing_duty, 15, 0.02),
}


def fleet(kind: str, assets: int = 20, readings: int | None = None, seed: int = 0) -> pd.DataFrame:
    """A long table with the columns `asset`, `time` (0 to 100), `value` and `truth`."""
    curve, usual, noise = KINDS[kind]
    rng, age = np.random.default_rng(seed), np.linspace(0, 1, readings or usual)
    truth = np.concatenate([curve(age, rng) for _ in range(assets)])
    return pd.DataFrame(
        {
            "asset": np.repeat([f"A{number + 1:03}" for number in range(assets)], len(age)),
            "time": np.tile(100 * age, assets),
            "value": truth + rng.normal(0, noise, len(truth)),
            "truth": truth,
        }
    )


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
    between a third of `reach` and 1.5 times `reach` record lengths past its last reading."""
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


NOMINAL, REQUIRED = 10.0, 6.0


@dataclass(frozen=True)
class ReplacedWalls:
    """`readings` has the columns `asset`, `time` (years) and `value` (mm). `truth` is indexed by
    asset: when it was `replaced` (NaN if never), the `readings_since`, and its remaining `life`."""

    readings: pd.DataFrame
    truth: pd.DataFrame


def replaced_walls(
    assets: int = 100, share: float = 0.5, noise: float = 0.12, since: int = 2, seed: int = 0
) -> ReplacedWalls:
    """Walls that thin steadily from NOMINAL toward REQUIRED, read every two years or so.

    A `share` of them was replaced, at least `since` readings before the record's end.
    """
    rng, frames, truth = np.random.default_rng(seed), [], {}
    for number in range(assets):
        name, count = f"W{number + 1:03}", rng.integers(6, 13)
        time, rate = np.cumsum(rng.uniform(1.5, 2.5, count)), 0.1 * rng.lognormal(0, 0.3)
        age, replaced, first = time.copy(), np.nan, 0
        if rng.random() < share:
            first = int(rng.integers(3, count - since + 1))
            replaced = rng.uniform(time[first - 1], time[first])
            age[first:] -= replaced
        wall = NOMINAL - rate * age
        frames.append(pd.DataFrame({"asset": name, "time": time, "value": rng.normal(wall, noise)}))
        truth[name] = (replaced, count - first, max(wall[-1] - REQUIRED, 0) / rate)
    columns = ["replaced", "readings_since", "life"]
    return ReplacedWalls(
        pd.concat(frames, ignore_index=True),
        pd.DataFrame.from_dict(truth, "index", columns=columns),
    )
