"""How fast screening is, and how often it finds resets that are there and that are not.

python benchmarks/screening.py
"""

import time

import numpy as np

from wearcast.core.asset import Asset, Signal
from wearcast.core.measures.clock import Clock
from wearcast.screening.history import screen

RNG = np.random.default_rng(0)


def rested_battery(age):
    """Steady fade, with a recovery after each rest that is lost again within a few cycles."""
    fade = 0.3 * age / len(age)
    for rest in np.flatnonzero(RNG.random(len(age)) < 0.08):
        fade[rest:] -= RNG.uniform(0.01, 0.06) * np.exp((age[rest] - age[rest:]) / 3)
    return fade + RNG.normal(0, 0.002, len(age))


def cleaned(age, noise):
    cycle = len(age) // 3 + 1
    return age % cycle / cycle + RNG.normal(0, noise, len(age))


KINDS = {
    "steady": lambda age: 0.1 * age + RNG.normal(0, 0.1, len(age)),
    "heavy tails": lambda age: 0.1 * age + RNG.standard_t(3, len(age)),
    "flat": lambda age: RNG.normal(0, 1, len(age)),
    "random walk": lambda age: np.cumsum(RNG.normal(0.2, 1, len(age))),
    "seasons": lambda age: np.sin(age * RNG.uniform(0.3, 1.6)) + RNG.normal(0.02 * age, 0.1),
    "rested battery": rested_battery,
    "cleaned, 7 sd": lambda age: cleaned(age, 1 / 7),
    "cleaned, 15 sd": lambda age: cleaned(age, 1 / 15),
}


def screened(kind, assets, readings):
    """The CPU seconds taken, and the share of the simulated assets in which a reset is found."""
    age = np.arange(float(readings))
    fleet = tuple(Asset(n, Signal.of(age, KINDS[kind](age)), above=1e9) for n in range(assets))
    start = time.process_time()
    histories = screen(fleet, True, Clock())
    return time.process_time() - start, np.mean([bool(history.past) for history in histories])


if __name__ == "__main__":
    print(f"{'10,000 assets':16}{'ms an asset':>12}{'reset of 30':>13}{'reset of 200':>14}")
    for kind in KINDS:
        seconds, share = screened(kind, 10_000, 30)
        print(f"{kind:16}{seconds / 10:12.3f}{share:13.1%}{screened(kind, 300, 200)[1]:14.1%}")
    for kind in ("steady", "heavy tails", "cleaned, 15 sd"):
        print(f"A million rows, {kind}: {screened(kind, 1, 1_000_000)[0]:.2f} s")
