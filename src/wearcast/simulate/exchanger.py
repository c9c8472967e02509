"""Simulated historian exports of fouling shell-and-tube exchangers, with the truth behind them.

Outlet temperatures come from the effectiveness relation. The fouling job uses the log-mean
temperature difference instead, so each checks the other.
"""

import tomllib
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from wearcast.core.arrays import FloatArray

EXCHANGER_FILE = """\
# A simulated exchanger. Put in your own tags and datasheet values.
name = "E-101"
arrangement = "shell_and_tube"  # or "counterflow", "parallel", "condensing"
shells = 1                      # in series
area = 180.0                    # m²
clean_coefficient = 600.0       # W/m²K, overall, when clean and at the design flows
limit = 5.0e-4                  # m²K/W, the fouling resistance not to reach
temperature_unit = "C"          # or "K", "F"
flow_unit = "kg/s"              # or "kg/h", "t/h", "lb/h", "m3/h" (with each side's density)
# trust = "hot"                 # or "cold": the side to believe when the duties disagree

[hot]
inlet = "TI-101"                # columns of the historian export
outlet = "TI-102"
flow = "FI-101"
heat_capacity = 2400.0          # J/kgK
design_flow = 22.0              # in flow_unit
film_coefficient = 1100.0       # W/m²K at the design flow, referred to the area above
flow_exponent = 0.6             # 0.6 on the shell side, 0.8 in the tubes

[cold]
inlet = "TI-103"
outlet = "TI-104"
flow = "FI-102"
heat_capacity = 2100.0
design_flow = 35.0
film_coefficient = 1500.0
flow_exponent = 0.8

[prices]                        # optional, all in one currency
energy = 0.035                  # per kWh of duty lost
cleaning = 25000.0              # per cleaning, with what its outage costs
outage_days = 3.0
"""

_START = pd.Timestamp("2024-10-01")
_CLEANINGS = (0.24, 0.53, 0.82)  # Shares of the history, as are the next two.
_SHUTDOWNS = (0.11, 0.4, 0.68, 0.89)
_TURNDOWNS = ((0.3, 0.36), (0.95, 1.0))


@dataclass(frozen=True, eq=False)
class SimulatedHistorian:
    """`resistance` is the true Rf of each row, `cleanings` are the restarts after each cleaning,
    and `best_run` is the cheapest length of the last cycle, in days of running.

    `daily_loss` is what that cycle truly loses on each day of its running, however long it goes on,
    and `age` is how many days it has run.
    """

    readings: pd.DataFrame
    exchanger: dict[str, Any]
    resistance: FloatArray
    cleanings: pd.DatetimeIndex
    best_run: float
    daily_loss: FloatArray
    age: float

    def saving(self, wait: float, period: float = 365.25) -> float:
        """The true gain over `period` days from cleaning `wait` days after the last row, where the
        next cycle repeats this one."""
        spent = np.r_[0, np.cumsum(self.daily_loss)]
        runs = [self.age + wait + period, self.age + wait, period]
        end, start, cleaned = np.interp(runs, np.arange(len(spent)), spent)
        return float(end - start - cleaned - self.exchanger["prices"]["cleaning"])


def simulate_historian(
    days: int = 730,
    seed: int = 0,
    *,
    plateau: float = 8e-4,
    time_constant: float = 300.0,
    left_behind: float = 0.15,
    turndown: float = 0.35,
    hot_meter: float = 1.0,
    cold_meter: float = 1.04,
    noise: float = 1.0,
    exchanger: dict[str, Any] | None = None,
    cleanings: tuple[float, ...] = _CLEANINGS,
) -> SimulatedHistorian:
    """Hourly tags under Kern-Seaton fouling, with three imperfect cleanings and four shutdowns.

    The history starts clean and ends in a `turndown` of both flows. `plateau` (m²K/W) and
    `time_constant` (days) set the fouling, and a cleaning leaves about the share `left_behind`.
    The two meters' values are their gains, and `noise` scales the sensors' scatter (0.3 K, 1 %).
    `exchanger` replaces the example's datasheet, and `cleanings` are shares of the history.
    """
    rng, sheet = np.random.default_rng(seed), exchanger or tomllib.loads(EXCHANGER_FILE)
    day = np.arange(days * 24) / 24
    running, restarts = _schedule(day, sheet["prices"]["outage_days"], cleanings, rng)
    resistance, left = np.empty(len(day)), 0.0
    for cycle in np.split(np.arange(len(day)), restarts):
        start, ceiling = left, plateau * rng.lognormal(0, 0.08)
        age = running[cycle].cumsum() / 24
        resistance[cycle] = start - (ceiling - start) * np.expm1(-age / time_constant)
        left = resistance[cycle[-1]] * left_behind * rng.uniform(0.7, 1.3)
    conditions = _conditions(day, sheet, turndown, rng)
    tags = _tags(sheet, conditions, resistance) * [1, 1, hot_meter, 1, 1, cold_meter]
    tags[~running] = [35, 30, 0, 25, 28, 0]
    tags += noise * rng.normal(size=tags.shape) * np.where([0, 0, 1] * 2, 0.01 * tags, 0.3)
    tags[rng.random(tags.shape) < 0.001] = np.nan
    names = [sheet[side][tag] for side in ("hot", "cold") for tag in ("inlet", "outlet", "flow")]
    readings = pd.DataFrame(tags.round(2), columns=names)
    times = pd.date_range(_START, periods=len(day), freq="h")
    readings.insert(0, "Timestamp", times)
    run = np.arange(10 * days) + 0.5
    course = start - (ceiling - start) * np.expm1(-run / time_constant)
    last_year = conditions[running & (day > day[-1] - 365)][::25]
    loss = _daily_loss(sheet, last_year, course)
    best = _best_run(sheet["prices"], loss)
    return SimulatedHistorian(readings, sheet, resistance, times[restarts], best, loss, age[-1])


def example_files() -> dict[str, bytes]:
    """Two years of hourly tags, and the exchanger file that goes with them."""
    history = simulate_historian().readings.to_csv(index=False, na_rep="Bad", lineterminator="\n")
    return {"historian.csv": history.encode(), "e101.toml": EXCHANGER_FILE.encode()}


def _schedule(
    day: FloatArray, outage: float, cleanings: tuple[float, ...], rng: np.random.Generator
) -> tuple[Any, Any]:
    """Which rows are running, and the first row after each cleaning."""
    starts = day[-1] * (
        np.r_[cleanings, _SHUTDOWNS] + rng.uniform(-0.02, 0.02, len(cleanings) + len(_SHUTDOWNS))
    )
    ends = starts + np.r_[[outage] * len(cleanings), rng.uniform(1, 12, len(_SHUTDOWNS))]
    stopped = (day[:, None] >= starts) & (day[:, None] < ends)
    return ~stopped.any(axis=1), day.searchsorted(ends[: len(cleanings)])


def _conditions(
    day: FloatArray, sheet: dict[str, Any], turndown: float, rng: np.random.Generator
) -> FloatArray:
    """Columns of hot inlet, hot flow, cold inlet and cold flow."""
    knots = np.arange(0, day[-1] + 4, 4)
    drift = [np.interp(day, knots, rng.normal(size=len(knots))) for _ in range(4)]
    load = np.ones(len(day))
    for start, end in _TURNDOWNS:
        load[(day >= start * day[-1]) & (day <= end * day[-1])] = 1 - turndown
    return np.column_stack(
        [
            210 + 3 * drift[0],
            sheet["hot"]["design_flow"] * load * (1 + 0.04 * drift[1]),
            90 + 2 * drift[2] + 5 * np.sin(2 * np.pi * day / 365),
            sheet["cold"]["design_flow"] * load * (1 + 0.04 * drift[3]),
        ]
    )


def _duty(sheet: dict[str, Any], conditions: FloatArray, resistance: Any) -> FloatArray:
    """The duty in watts of one shell with an even number of tube passes."""
    hot_inlet, hot_flow, cold_inlet, cold_flow = conditions.T
    total, rates = 1 / sheet["clean_coefficient"] + resistance, []
    for side, flow in ((sheet["hot"], hot_flow), (sheet["cold"], cold_flow)):
        slower = (flow / side["design_flow"]) ** -side["flow_exponent"]
        total = total + (slower - 1) / side["film_coefficient"]
        rates.append(flow * side["heat_capacity"])
    both, root = 1 / rates[0] + 1 / rates[1], np.hypot(1 / rates[0], 1 / rates[1])
    return 2 * (hot_inlet - cold_inlet) / (both + root / np.tanh(root * sheet["area"] / total / 2))


def _tags(sheet: dict[str, Any], conditions: FloatArray, resistance: FloatArray) -> FloatArray:
    hot_inlet, hot_flow, cold_inlet, cold_flow = conditions.T
    duty = _duty(sheet, conditions, resistance)
    hot_outlet = hot_inlet - duty / (hot_flow * sheet["hot"]["heat_capacity"])
    cold_outlet = cold_inlet + duty / (cold_flow * sheet["cold"]["heat_capacity"])
    return np.column_stack([hot_inlet, hot_outlet, hot_flow, cold_inlet, cold_outlet, cold_flow])


def _daily_loss(
    sheet: dict[str, Any], conditions: FloatArray, resistance: FloatArray
) -> FloatArray:
    lost = _duty(sheet, conditions, 0.0) - _duty(sheet, conditions, resistance[:, None])
    return np.asarray(lost.mean(axis=1) * 24e-3 * sheet["prices"]["energy"])


def _best_run(prices: dict[str, float], daily_loss: FloatArray) -> float:
    """The cheapest run in whole days, or infinity if the longest one tried is the cheapest."""
    spent = prices["cleaning"] + np.cumsum(daily_loss)
    run = np.arange(len(spent)) + 1.0
    best = np.argmin(spent / (run + prices["outage_days"]))
    return float(run[best]) if best < len(run) - 1 else np.inf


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
    """Two years of tags, a row every `hours` hours. The exchangers differ in size, in how they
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


def plant_example_files() -> dict[str, bytes]:
    plant = simulate_exchangers(6)
    history = plant.readings.to_csv(index=False, na_rep="Bad", lineterminator="\n")
    return {"exchangers.csv": history.encode(), "exchangers.toml": plant.file.encode()}
