"""Simulated fleets of many kinds, for checking that a forecaster's gain is general.

Each kind gives one asset's true level at ages from 0 to 1, with that asset's own parameters.
"""

from collections.abc import Callable

import numpy as np
import pandas as pd

from wearcast.core.arrays import FloatArray

Curve = Callable[[FloatArray, np.random.Generator], FloatArray]


def _steady(age: FloatArray, rng: np.random.Generator) -> FloatArray:
    return rng.lognormal(0, 0.4) * age


def _pitting(age: FloatArray, rng: np.random.Generator) -> FloatArray:
    """A gamma process: damage in jumps of any size."""
    return np.cumsum(rng.gamma(25 * np.diff(age, prepend=0), rng.lognormal(0, 0.2) / 25))


def _corrosion(age: FloatArray, rng: np.random.Generator) -> FloatArray:
    return rng.lognormal(0, 0.6) * age ** rng.uniform(0.35, 0.9)


def _fouling(age: FloatArray, rng: np.random.Generator) -> FloatArray:
    wander = 0.06 * np.cumsum(np.sqrt(np.diff(age, prepend=0)) * rng.normal(size=len(age)))
    return rng.lognormal(0, 0.3) * (wander - np.expm1(-age / rng.lognormal(-0.8, 0.4)))


def _crack(age: FloatArray, rng: np.random.Generator) -> FloatArray:
    """Paris's law, in a material whose resistance varies along the crack."""
    pace = rng.lognormal(0, 0.08) * rng.lognormal(0, 0.12, len(age))
    return np.maximum(1 - 0.55 * np.cumsum(pace * np.diff(age, prepend=0)), 0.2) ** -2 / 4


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
