"""A simulated thickness register as a plant keeps it, with true walls to take more readings of."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from wearcast.core.arrays import FloatArray
from wearcast.core.measures.units import DAYS_PER_YEAR
from wearcast.simulate.thickness import LAST_SURVEY

POINTS = ("Top", "Right", "Bottom", "Left")
# Size as typed, schedule, outside diameter and wall in mm.
_PIPES = [('4"', "80", 114.3, 8.56), ("DN150", "40", 168.3, 7.11), ("NPS 8", "XS", 219.1, 12.7)]
_YEARS = np.array([-15.0, -12, -9, -6, -3, 0])
_IN_INCHES = 2  # This many of the first surveys were recorded in inches.
_CIRCUIT_SIZE, _STRESS, _STRUCTURAL = 12, 20.0, 0.11  # The last two are in ksi and in inches.


@dataclass(frozen=True, eq=False)
class SimulatedPlant:
    """`register` has a row per location and survey, with a column per quadrant, pipe data in
    place of a required thickness, early readings in inches, and some replaced spools.

    `truth` is indexed by location and point. It has the `wall` at the last survey, its `rate` of
    loss a year and the `required` thickness, all in mm.
    """

    register: pd.DataFrame
    truth: pd.DataFrame
    noise: float

    def read(self, locations: Sequence[str], points: Sequence[str], date: Any) -> FloatArray:
        """What an inspector would read at these points on a later date, in mm."""
        own = self.truth.loc[list(zip(locations, points, strict=True))]
        days = (pd.Timestamp(date) - LAST_SURVEY).days
        wall = own["wall"] - own["rate"] * days / DAYS_PER_YEAR
        return np.random.default_rng(abs(days)).normal(wall, self.noise).round(2)


def simulate_plant(
    locations: int = 60, seed: int = 0, *, noise: float = 0.05, replaced: float = 0.1
) -> SimulatedPlant:
    """Locations read at four points every three years. The bottom corrodes fastest.

    `noise` is in mm, and the share `replaced` got a new spool at the last survey but one.
    """
    rng, number = np.random.default_rng(seed), np.arange(locations)
    circuit = number // _CIRCUIT_SIZE
    size, schedule, diameter, nominal = (
        np.array(column)[circuit % len(_PIPES)] for column in zip(*_PIPES, strict=True)
    )
    pressure = rng.choice([20.0, 40.0, 50.0], circuit[-1] + 1)[circuit]  # barg
    for_pressure = pressure * diameter / (2 * (_STRESS * 68.9476 + 0.4 * pressure))
    required = np.maximum(for_pressure, _STRUCTURAL * 25.4)
    fastest = (nominal - required) * rng.uniform(0.2, 0.85, locations) / (3 - _YEARS[0])
    rate = fastest[:, None] * rng.uniform(0.3, 0.7, (locations, len(POINTS)))
    rate[:, POINTS.index("Bottom")] = fastest
    renewed = (rng.random(locations) < replaced)[:, None] & (_YEARS[-2] <= _YEARS)
    age = _YEARS - np.where(renewed, _YEARS[-2], _YEARS[0] - 3)
    wall = nominal[:, None, None] - age[:, :, None] * rate[:, None, :]
    read, inches = rng.normal(wall, noise), np.arange(len(_YEARS)) < _IN_INCHES
    read = np.where(inches[:, None], (read / 25.4).round(3), read.round(2))
    names = [f"C{c + 1:02}-{n % _CIRCUIT_SIZE + 1:02}" for n, c in enumerate(circuit)]
    constant = {
        "CML": names,
        "Circuit": [name[: name.index("-")] for name in names],
        "Class": circuit % 2 + 1,
        "Size": size,
        "Schedule": schedule,
        "Design pressure (barg)": pressure,
        "Allowable stress (ksi)": _STRESS,
        "Structural minimum (in)": _STRUCTURAL,
    }
    dates = LAST_SURVEY + pd.to_timedelta((_YEARS * DAYS_PER_YEAR).round(), "D")
    register = pd.DataFrame(constant).take(number.repeat(len(_YEARS))).reset_index(drop=True)
    register["Date"] = np.tile(dates, locations)
    register["Unit"] = np.tile(np.where(inches, "in", "mm"), locations)
    register[list(POINTS)] = read.reshape(-1, len(POINTS))
    register["Replaced"] = np.where(renewed & (age == 0), "yes", "").ravel()
    truth = pd.DataFrame(
        {
            "wall": wall[:, -1].ravel(),
            "rate": rate.ravel(),
            "required": required.repeat(len(POINTS)),
        },
        pd.MultiIndex.from_product([names, POINTS], names=["CML", "Point"]),
    )
    return SimulatedPlant(register, truth, noise)


def example_files() -> dict[str, pd.DataFrame]:
    """A register, and the next round of readings in a simpler file. In that round one wall is
    under its limit, one corrodes faster, and one location is new."""
    plant, date = simulate_plant(24), LAST_SURVEY
    readings = plant.truth.index.to_frame(index=False).assign(Date=date)
    walls = plant.read(readings["CML"].tolist(), readings["Point"].tolist(), date)
    walls[2], walls[54] = 2.6, walls[54] - 0.7
    readings["Thickness (mm)"] = walls.round(2)
    new = plant.register.tail(1).assign(CML="C02-13", Replaced="")
    new[list(POINTS)] = [7.12, 7.05, 7.09, 7.16]
    earlier = plant.register[plant.register["Date"] < date]
    return {"register.csv": pd.concat([earlier, new]), "round.csv": readings}
