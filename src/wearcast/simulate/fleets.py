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
class FleetOfLaw:
    """`readings` has the columns `asset`, `time`, `value` and `limit`; `life` is by asset."""

    readings: pd.DataFrame
    life: pd.Series


def fleet_of_law(
    law: str,
    readings: int,
    assets: int = 100,
    noise: float = 0.04,
    reach: float = 1.0,
    seed: int = 0,
) -> FleetOfLaw:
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
    return FleetOfLaw(pd.concat(frames, ignore_index=True), 10 * pd.Series(lives))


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


def lasers_example() -> dict[str, pd.DataFrame]:
    """Operating current that creeps up at each laser's own rate, as a gamma process."""
    rng, hours = np.random.default_rng(11), np.arange(0, 4001, 250)
    names = [f"L{number:02}" for number in range(1, 16)]
    steps = rng.gamma(9, rng.lognormal(np.log(0.49), 0.24, (15, 1)) / 9, (15, len(hours) - 1))
    rise = np.cumsum(steps, axis=1) + rng.normal(0, 0.06, steps.shape)
    table = {
        "Laser": np.repeat(names, len(hours)),
        "Time (h)": np.tile(hours, len(names)),
        "Current rise (%)": np.pad(rise, ((0, 0), (1, 0))).ravel().round(2),
    }
    return {"lasers.csv": pd.DataFrame(table)}


def batteries_example() -> dict[str, pd.DataFrame]:
    """Slow fade and then a knee, which the older cells have shown and the younger have not."""
    rng, cells = np.random.default_rng(3), []
    for number, age in enumerate([1000, 1000, 950, 900, 700, 650, 550, 450, 400, 250], 1):
        cycle = np.arange(0, age + 1, 25)
        used = cycle / rng.lognormal(np.log(1000), 0.08)
        fade = 0.2 * used**0.7 + 0.06 * np.logaddexp(0, (used - 0.72) / 0.06)
        capacity = rng.normal(2.5, 0.015) - fade + rng.normal(0, 0.005, len(cycle))
        columns = {"Cell": f"C{number:02}", "Cycle": cycle, "Capacity (Ah)": capacity.round(3)}
        cells.append(pd.DataFrame(columns))
    return {"batteries.csv": pd.concat(cells)}


def filters_example() -> dict[str, pd.DataFrame]:
    """Pressure drop read on uneven rounds, with changed cartridges, a blank and a typing slip."""
    rng, start = np.random.default_rng(5), pd.Timestamp("2024-01-08")
    readings, changes = [], []
    for name in ("F-101", "F-102", "F-103", "F-201", "F-202", "F-203"):
        day, life = np.cumsum(rng.integers(4, 11, 60)), rng.integers(150, 260)
        drop = 20 + 14 * np.expm1(1.7 * (day % life) / life) + rng.normal(0, 0.9, len(day))
        dates = start + pd.to_timedelta(day, "D")
        columns = {"Filter": name, "Date": dates, "Pressure drop (kPa)": drop.round(1)}
        readings.append(pd.DataFrame(columns))
        changed = start + pd.to_timedelta(np.arange(life, day[-1] + 1, life), "D")
        changes.append(pd.DataFrame({"Filter": name, "Date": changed, "Event": "replacement"}))
    table = pd.concat(readings, ignore_index=True)
    table.loc[[110, 172], "Pressure drop (kPa)"] *= np.array([np.nan, 10])
    return {
        "filters.csv": table.round({"Pressure drop (kPa)": 1}),
        "filter_changes.csv": pd.concat(changes),
    }
