"""A simulated fouling rig like that of Xie et al.: one heated tube, logged once a minute."""

import numpy as np
import pandas as pd

from wearcast.core.arrays import FloatArray

_HEAT_FLUX = 30e3  # W/m²
_WALL_PLACES = (0.25, 0.5, 0.75)  # along the tube


def fouling_rig(rows: int = 1700, seed: int = 0) -> pd.DataFrame:
    """Temperatures (°C), flow speed (m/s) and the fouling resistance `Rf` (m²K/kW).

    The deposit grows toward an asymptote, so later rows lie beyond the range of earlier ones.
    The wall runs hotter than the water by the flux times (film resistance + fouling resistance).
    """
    rng, minute = np.random.default_rng(seed), np.arange(rows)
    speed = 0.6 + 0.05 * _disturbance(rng, minute)
    inlet = 28 + 0.8 * _disturbance(rng, minute)
    rise = 3.0 / speed
    film = 1 / (3500 * speed**0.8 * (1 + 0.012 * (inlet + rise / 2 - 30)))
    fouling = 2e-5 - 2.4e-4 * np.expm1(-minute / 900)
    temperatures = {"inlet": inlet, "outlet": inlet + rise}
    for number, place in enumerate(_WALL_PLACES, start=1):
        local = fouling * (0.8 + 0.4 * place)
        temperatures[f"wall{number}"] = inlet + place * rise + _HEAT_FLUX * (film + local)
    measured = {name: rng.normal(true, 0.05).round(2) for name, true in temperatures.items()}
    measured["speed"] = rng.normal(speed, 0.002).round(4)
    measured["Rf"] = rng.normal(1e3 * fouling, 0.002).round(5)
    return pd.DataFrame({"minute": minute, **measured})


def _disturbance(rng: np.random.Generator, minute: np.ndarray) -> FloatArray:
    """A smooth disturbance of unit variance, with swings of one to eight hours."""
    periods, phases = rng.uniform(60, 480, 6), rng.uniform(0, 2 * np.pi, 6)
    return np.sin(2 * np.pi * minute[:, None] / periods + phases).sum(axis=1) / np.sqrt(3)
