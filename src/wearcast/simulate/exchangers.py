"""Several simulated exchangers in one historian export. They are independent of each other."""

import tomllib
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from wearcast.simulate.exchanger import SimulatedHistorian, simulate_historian

_SHARED = """\
# Simulated exchangers. The entries up here hold for them all, unless one gives its own.
arrangement = "shell_and_tube"
clean_coefficient = 600.0       # W/m²K
limit = 9.0e-4                  # m²K/W
hot = { heat_capacity = 2400.0, film_coefficient = 1100.0 }
cold = { heat_capacity = 2100.0, film_coefficient = 1500.0 }
prices = { energy = 0.035, outage_days = 3.0 }
"""
_OWN = """
[[exchanger]]
name = "E-{tag}"
area = {area}
hot = {{ inlet = "TI-{tag}1", outlet = "TI-{tag}2", flow = "FI-{tag}1", design_flow = {hot} }}
cold = {{ inlet = "TI-{tag}3", outlet = "TI-{tag}4", flow = "FI-{tag}2", design_flow = {cold} }}
prices = {{ cleaning = {cleaning} }}
"""


@dataclass(frozen=True, eq=False)
class SimulatedExchangers:
    """The export, the text of its exchanger file, and each exchanger's truth by name."""

    readings: pd.DataFrame
    file: str
    truth: dict[str, SimulatedHistorian]

    @property
    def exchangers(self) -> dict[str, Any]:
        return tomllib.loads(self.file)


def simulate_exchangers(count: int = 12, seed: int = 0, hours: int = 6) -> SimulatedExchangers:
    """Two years of tags, a row every so many `hours`. The exchangers differ in size, in how they
    foul, in when they were last cleaned and in the price of cleaning. Every fourth has a cold flow
    meter that reads 4 % high."""
    rng, file, truth = np.random.default_rng(seed), _SHARED, {}
    for number in range(count):
        size = rng.lognormal(0, 0.4)
        own = _OWN.format(
            tag=101 + number,
            area=round(180 * size),
            hot=round(22 * size, 1),
            cold=round(35 * size, 1),
            cleaning=1000 * round(25 * size**0.6),
        )
        file += own
        sheet = tomllib.loads(_SHARED + own)
        for key, value in sheet.pop("exchanger")[0].items():
            sheet[key] = sheet[key] | value if isinstance(value, dict) else value
        sheet["hot"]["flow_exponent"], sheet["cold"]["flow_exponent"] = 0.6, 0.8
        last = rng.uniform(0.45, 0.85)
        truth[sheet["name"]] = simulate_historian(
            seed=int(rng.integers(1 << 31)),
            plateau=7e-4 * rng.lognormal(0, 0.5),
            time_constant=300 * rng.lognormal(0, 0.3),
            cold_meter=1.04 if number % 4 == 1 else 1.0,
            exchanger=sheet,
            cleanings=(last * rng.uniform(0.4, 0.6), last),
        )
    frames = [one.readings.set_index("Timestamp") for one in truth.values()]
    return SimulatedExchangers(pd.concat(frames, axis=1)[::hours].reset_index(), file, truth)


def example_files() -> dict[str, bytes]:
    plant = simulate_exchangers(6)
    history = plant.readings.to_csv(index=False, na_rep="Bad", lineterminator="\n")
    return {"exchangers.csv": history.encode(), "exchangers.toml": plant.file.encode()}
