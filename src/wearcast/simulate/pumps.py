"""A simulated fleet of pumps with many sensors, some run to failure and the rest still running."""

from datetime import timedelta
from typing import NamedTuple

import numpy as np
import pandas as pd

from wearcast.core.measures.clock import today

# Each sensor's usual value, its noise, its response to load, and its change at failure by a worn
# bearing, impeller or seal. The last four numbers are in standard deviations of the noise.
_SENSORS = {
    "vibration (mm/s)": (2.4, 0.12, 6, 14, 4, 0),
    "bearing temperature (°C)": (58.0, 0.9, 9, 8, 0, 1),
    "motor current (A)": (41.0, 0.4, 20, 3, -5, 0),
    "discharge pressure (bar)": (8.2, 0.06, -12, 0, -9, -3),
    "flow (m3/h)": (120.0, 1.5, 16, 0, -6, -2),
    "seal leakage (mL/h)": (6.0, 0.5, 1, 1, 0, 12),
    "oil temperature (°C)": (47.0, 0.8, 5, 5, 0, 0),
    "suction pressure (bar)": (1.6, 0.05, -3, 0, 0, 0),
    "supply voltage (V)": (400.0, 2.0, 0, 0, 0, 0),
}
_FAULTS = 3


class SimulatedPumps(NamedTuple):
    """`lives` is the true remaining life of each running pump, in days."""

    table: pd.DataFrame
    failed: list[str]
    lives: pd.Series


def pumps(
    failed: int = 30,
    running: int = 12,
    *,
    life: float = 600.0,
    step: float = 5.0,
    faults: int = 2,
    duty: str = "varying",
    wear_share: float = 0.6,
    blanks: float = 0.02,
    seed: int = 0,
) -> SimulatedPumps:
    """Pumps that last about `life` days and are read about every `step` days.

    Each is sound at first, and then one of up to three `faults` grows in random increments over
    about the last `wear_share` of its life. `duty` is "steady", "varying" (a load that drifts) or
    "modes" (four set loads). Every sensor has its own offset on every pump. A running pump is
    seen at a time that does not depend on its life.
    """
    rng = np.random.default_rng(seed)
    usual, noise, response, *effects = np.array(list(_SENSORS.values()), float).T
    frames, broken, lives = [], [], {}
    wanted = rng.permutation([True] * failed + [False] * running)
    for number, fails in enumerate(wanted, 1):
        name, total, seen = f"P-{number:03}", 0.0, np.inf
        while total <= 3 * step or (not fails and seen >= total):
            total, seen = life * rng.weibull(4.0) / 0.906, rng.uniform(3 * step, 2 * life)
        end = total if fails else seen
        gaps = step * rng.uniform(0.6, 1.4, int(2 * end / step) + 2)
        days = np.append(0, gaps.cumsum())
        days = np.append(days[days < end - step / 2], end)
        wear = _wear(days, total, min(wear_share * rng.lognormal(0, 0.2), 1.0), rng)
        load = _load(len(days), duty, rng)
        shift = np.outer(wear, effects[rng.integers(min(faults, _FAULTS))] * rng.normal(1, 0.08))
        shift += np.outer(load + 0.3 * load**2, response) + rng.normal(0, 1.5, len(usual))
        values = usual + noise * (shift + rng.standard_normal(shift.shape))
        values[rng.random(values.shape) < blanks] = np.nan
        head = {"pump": name, "day": days, "load (%)": (75 + 12 * load).round(1)}
        frames.append(pd.DataFrame(head | dict(zip(_SENSORS, values.T.round(3), strict=True))))
        if fails:
            broken.append(name)
        else:
            lives[name] = total - end
    return SimulatedPumps(
        pd.concat(frames, ignore_index=True), broken, pd.Series(lives, dtype=float)
    )


def pumps_example() -> dict[str, pd.DataFrame]:
    """A log with dates, in which each failure is marked and the running pumps were read lately."""
    table, failed, _ = pumps(seed=3)
    by_pump, last_day = table["day"].groupby(table["pump"]), today() - timedelta(days=3)
    broke = table["pump"].isin(failed)
    ago = by_pump.transform("max") - table["day"] + broke * (20 + 25 * by_pump.ngroup())
    table.insert(1, "date", pd.Timestamp(last_day) - pd.to_timedelta(ago.round(), "D"))
    table["failed"] = (broke & (table["day"] == by_pump.transform("max"))).astype(int)
    return {"pumps.csv": table.drop(columns="day")}


def _wear(days: np.ndarray, total: float, share: float, rng: np.random.Generator) -> np.ndarray:
    """A gamma process that speeds up, from 0 at the fault's onset to 1 at failure."""
    grid = np.linspace(total * (1 - share), total, 101)
    growth = np.append(0, rng.gamma(np.diff(150 * np.linspace(0, 1, 101) ** 2)).cumsum())
    return np.interp(days, grid, growth / growth[-1])


def _load(count: int, duty: str, rng: np.random.Generator) -> np.ndarray:
    if duty == "steady":
        return np.zeros(count)
    if duty == "modes":
        return rng.choice([-2.0, -0.5, 0.5, 2.0], count)
    memory = 0.9 ** np.arange(40)
    return np.convolve(rng.standard_normal(count + 39), memory, "valid") / np.linalg.norm(memory)
