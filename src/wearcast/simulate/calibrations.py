"""Simulated calibration records, with the true chance of being in tolerance at any later date."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from wearcast.core.arrays import FloatArray
from wearcast.core.measures.units import DAYS_PER_YEAR

TOLERANCE = 0.5
_LATEST = pd.Timestamp("2026-11-30")


@dataclass(frozen=True)
class SimulatedInstruments:
    """`records` is the table. The rest has each instrument's truth: its error after its last
    calibration, its rate and random walk over a year, and the scatter of a reading."""

    records: pd.DataFrame
    names: list[str]
    error: FloatArray
    rate: FloatArray
    walk: FloatArray
    scatter: FloatArray

    def in_tolerance(self, days: FloatArray | float) -> FloatArray:
        """Each one's chance of being found in tolerance `days` after its last calibration."""
        from scipy.special import ndtr

        years = np.asarray(days) / DAYS_PER_YEAR
        mean, spread = (
            self.error + self.rate * years,
            np.hypot(self.walk * years**0.5, self.scatter),
        )
        return ndtr((TOLERANCE - mean) / spread) - ndtr((-TOLERANCE - mean) / spread)


def instruments(
    count: int = 200,
    calibrations: int = 6,
    *,
    rate: float = 0.12,
    walk: float = 0.0,
    scatter: float = 0.03,
    spread: float = 0.8,
    bad: float = 0.0,
    adjust_above: float = 0.0,
    chase: bool = False,
    seed: int = 0,
) -> SimulatedInstruments:
    """Instruments that are calibrated about yearly.

    Each one's rate and walk are the typical ones times a lognormal factor with this `spread`, and
    its rate has either sign. A share that is `bad` has five times the rate, walk and scatter. An
    error beyond `adjust_above` tolerances is set close to zero, or with `chase` is corrected by
    what was read, scatter and all.
    """
    rng = np.random.default_rng(seed)
    worse = np.where(rng.random(count) < bad, 5.0, 1.0)
    size = worse * rng.lognormal(0, spread, count)
    rates, walks, scatters = rate * size * rng.choice([-1, 1], count), walk * size, scatter * worse
    names = [f"PT-{number:0{len(str(count))}}" for number in range(1, count + 1)]
    gaps, error, visits = rng.integers(335, 396, (calibrations, count)), np.zeros(count), []
    day = -gaps.sum(axis=0) - rng.integers(0, 365, count)
    for gap in gaps:
        day = day + gap
        error = (
            error
            + rates * gap / DAYS_PER_YEAR
            + walks * rng.normal(0, np.sqrt(gap / DAYS_PER_YEAR))
        )
        found = error + rng.normal(0, scatters)
        adjusted, left = np.abs(found) > adjust_above * TOLERANCE, rng.normal(0, 0.015, count)
        error = np.where(adjusted, error + left - found if chase else left, error)
        columns = {
            "Tag": names,
            "Date": _LATEST + pd.to_timedelta(day, "D"),
            "As found (%)": found.round(3),
            "As left (%)": np.where(adjusted, left.round(3), np.nan),
            "Tolerance (%)": TOLERANCE,
        }
        visits.append(pd.DataFrame(columns))
    records = pd.concat(visits).sort_values(["Tag", "Date"], ignore_index=True)
    return SimulatedInstruments(records, names, error, rates, walks, scatters)


def example_files() -> dict[str, pd.DataFrame]:
    """Three models of transmitter: with a steady drift, a random walk, and only scatter."""
    models = {
        "PT": ("P200", instruments(24, 7, rate=0.2, adjust_above=0.2, seed=1)),
        "FT": ("F35", instruments(20, 7, rate=0, walk=0.08, spread=0.4, adjust_above=0.2, seed=2)),
        "TT": ("T8", instruments(6, 7, rate=0, scatter=0.11, chase=True, seed=3)),
    }
    tables = [
        fleet.records.assign(Tag=fleet.records["Tag"].str.replace("PT", kind), Model=model)
        for kind, (model, fleet) in models.items()
    ]
    return {"transmitters.csv": pd.concat(tables)}
