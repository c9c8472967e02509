"""Simulated degradation tests, with the true distribution of life in use."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
import pandas as pd

from wearcast.core.arrays import FloatArray

# Wear against age. `bend`, near 1, is a unit's own factor on the law's shape parameter. A test at
# the highest stress ends at age 1.
SHAPES: dict[str, Callable[[FloatArray, FloatArray], FloatArray]] = {
    "linear": lambda age, bend: age + 0 * bend,
    "square_root": lambda age, bend: np.sqrt(age) + 0 * bend,
    "power": lambda age, bend: age ** (0.7 * bend),
    "asymptotic": lambda age, bend: -1.5 * np.expm1(-age / (0.6 * bend)),
    "exponential": lambda age, bend: 0.3 * np.expm1(age / (0.7 * bend)),
    "logarithmic": lambda age, bend: 0.4 * np.log1p(age / (0.1 * bend)),
}
_HOURS = 2000.0


@dataclass(frozen=True)
class SimulatedTest:
    """`readings` has the columns `unit`, `hours`, `celsius` and `value`. `lives` are those of many
    more units at the temperature of use."""

    readings: pd.DataFrame
    limit: float
    use: float
    energy: float
    lives: FloatArray


def accelerated_test(
    law: str = "linear",
    units: int = 24,
    readings: int = 8,
    *,
    celsius: tuple[float, ...] = (85, 105, 125),
    use: float = 40,
    energy: float = 0.7,
    limit: float = 0.8,
    spread: float = 0.2,
    bend_spread: float = 0.0,
    start_spread: float = 0.0,
    noise: float = 0.02,
    relative_noise: float = 0.0,
    destructive: bool = False,
    seed: int = 0,
) -> SimulatedTest:
    """Units shared between the temperatures, each read at even steps from age 0, or if
    `destructive` at one of those steps. Sizes and bends are lognormal, and starts normal."""
    rng, shape = np.random.default_rng(seed), SHAPES[law]

    def draw(count: int) -> tuple[FloatArray, ...]:
        start, size, bend = rng.normal(0, [start_spread, spread, bend_spread], (count, 3)).T
        return start, np.exp(size), np.exp(bend)

    def speed(temperature: FloatArray | float) -> FloatArray:
        gap = 1 / (max(celsius) + 273.15) - 1 / (np.asarray(temperature) + 273.15)
        return np.exp(energy * 11_604.518 * gap) / _HOURS

    unit = np.arange(units) if destructive else np.arange(units).repeat(readings)
    step = unit // len(celsius) % readings if destructive else np.tile(np.arange(readings), units)
    hours, temperature = _HOURS * step / (readings - 1), np.take(celsius, unit, mode="wrap")
    start, size, bend = (each[unit] for each in draw(units))
    value = start + size * shape(hours * speed(temperature), bend)
    value = value * rng.normal(1, relative_noise, len(unit)) + rng.normal(0, noise, len(unit))
    table = {"unit": unit + 1, "hours": hours, "celsius": temperature, "value": value}

    start, size, bend = draw(20_000)
    # Bisect on the logarithm of the age at which each unit reaches the limit.
    low, width = np.full(len(start), -12.0), 24.0
    for _ in range(16):
        width /= 2
        with np.errstate(over="ignore"):
            low += width * (start + size * shape(np.exp(low + width), bend) < limit)
    lives = np.where(low < 11.9, np.exp(low) / speed(use), np.inf)
    return SimulatedTest(pd.DataFrame(table), limit, use, energy, np.sort(lives))


def example_files() -> dict[str, pd.DataFrame]:
    """Capacitors of 100 µF that lose capacitance in three ovens."""
    test = accelerated_test("power", 30, 11, energy=0.6, start_spread=0.03, noise=0.012, seed=4)
    columns = {
        "Capacitor": [f"C{unit:02}" for unit in test.readings["unit"]],
        "Oven (°C)": test.readings["celsius"],
        "Time (h)": test.readings["hours"],
        "Capacitance (µF)": (100 - 25 * test.readings["value"]).round(1),
    }
    return {"capacitors.csv": pd.DataFrame(columns)}
