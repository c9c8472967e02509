"""A simulated register of wall-thickness readings, with the truth behind it."""

import io
from dataclasses import dataclass

import numpy as np
import pandas as pd

from wearcast.core.arrays import FloatArray
from wearcast.core.measures.units import DAYS_PER_YEAR

LAST_SURVEY = pd.Timestamp("2026-06-01")
_WALLS = np.array([7.11, 8.18, 9.27, 10.97, 12.7, 15.09, 18.26, 23.01, 28.58, 36.53, 50.01])  # mm
_SURVEYS, _CIRCUIT_SIZE = 10, 25
_FAST_YEARS, _SPEED_UP = 3.0, 4.0


@dataclass(frozen=True, eq=False)
class SimulatedRegister:
    """`truth` is indexed by location: its `kind` ("steady", "accelerating" or "replaced"), its
    present `rate` in mm a year and its `life` in years from its last reading. `events` lists the
    replacements, which `readings` does not declare."""

    readings: pd.DataFrame
    truth: pd.DataFrame
    events: pd.DataFrame


def simulate_register(
    locations: int = 300,
    seed: int = 0,
    *,
    noise: float = 0.12,
    rate: float = 0.07,
    fewest: int = 3,
    replaced: float = 0.08,
    accelerating: float = 0.08,
    nominal: bool = False,
) -> SimulatedRegister:
    """Locations in circuits, read in the last `fewest` to ten surveys, two to four years apart.

    `noise` is in mm and `rate` is the typical loss in mm a year. The share `replaced` had a new
    part fitted, and the share `accelerating` has corroded four times as fast for three years.
    With `nominal`, each row also gives the nominal wall and the installation date.
    """
    rng = np.random.default_rng(seed)
    surveys = -np.r_[0, rng.uniform(2, 4, _SURVEYS - 1).cumsum()][::-1]
    circuits = np.arange(locations) // _CIRCUIT_SIZE
    harshness = rng.lognormal(0, 0.35, circuits[-1] + 1)[circuits]
    rates = rate * harshness * rng.lognormal(0, 0.4, locations)
    shares = [replaced, accelerating, 1 - replaced - accelerating]
    kinds = rng.choice(["replaced", "accelerating", "steady"], locations, p=shares)
    readings, truth, events = [], [], []
    for number, (circuit, slow, kind) in enumerate(zip(circuits, rates, kinds, strict=True)):
        name = f"C{circuit + 1:02}-{number % _CIRCUIT_SIZE + 1:02}"
        years = surveys[-rng.integers(fewest, _SURVEYS + 1) :]
        installed = years[0] - rng.uniform(1, 5)
        fast = slow * _SPEED_UP if kind == "accelerating" else slow
        loss = slow * (years - installed) + (fast - slow) * np.maximum(years + _FAST_YEARS, 0)
        margin = rng.uniform(0.2, 3.0)
        new = _WALLS[min(_WALLS.searchsorted(loss[-1] + margin + 2.5), len(_WALLS) - 1)]
        new_wall = new * rng.normal(1, 0.015)
        required = round(new_wall - loss[-1] - margin, 1)
        if kind == "replaced" and len(years) > 1:
            fitted = years[rng.integers(len(years) // 2, len(years))] - rng.uniform(0.2, 1.5)
            loss = np.where(years > fitted, slow * (years - fitted), loss)
            events.append((name, _dates(fitted), "replacement"))
        wall = new_wall - loss
        columns = {
            "Location": name,
            "Circuit": f"C{circuit + 1:02}",
            "Class": circuit % 3 + 1,
            "Date": _dates(years + circuit % 10 / DAYS_PER_YEAR),
            "Thickness (mm)": rng.normal(wall, noise).round(2),
            "Required thickness (mm)": required,
        }
        if nominal:
            columns |= {"Nominal thickness (mm)": new, "Installed": _dates(installed)}
        readings.append(pd.DataFrame(columns))
        truth.append((name, kind, fast, (wall[-1] - required) / fast))
    return SimulatedRegister(
        pd.concat(readings, ignore_index=True),
        pd.DataFrame(truth, columns=["Location", "kind", "rate", "life"]).set_index("Location"),
        pd.DataFrame(events, columns=["Location", "Date", "Event"]),
    )


def example_files() -> dict[str, bytes]:
    """A register to try and to copy, with one slipped decimal point and one survey read low."""
    readings = simulate_register(200, fewest=1, nominal=True).readings
    years = readings["Date"].dt.year
    readings.loc[years == np.unique(years)[-3], "Thickness (mm)"] -= 0.3
    longest = readings.index[readings["Location"] == readings["Location"].mode()[0]]
    readings.loc[longest[4], "Thickness (mm)"] *= 10
    for column in ("Date", "Installed"):
        readings[column] = readings[column].dt.date
    workbook = io.BytesIO()
    with pd.ExcelWriter(workbook, engine="xlsxwriter") as writer:
        writer.book.set_properties({"created": LAST_SURVEY})  # The same bytes every time.
        readings.round(2).to_excel(writer, sheet_name="Simulated readings", index=False)
        writer.sheets["Simulated readings"].set_column(0, readings.shape[1], 22)
    return {"register.xlsx": workbook.getvalue()}


def _dates(years: FloatArray | float) -> pd.DatetimeIndex | pd.Timestamp:
    return LAST_SURVEY + pd.to_timedelta(np.round(years * DAYS_PER_YEAR), "D")
