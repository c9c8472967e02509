"""The examples that ship with wearcast. All of their data is simulated."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from typing import TypeAlias

import numpy as np
import pandas as pd

from wearcast.core.errors import InputError
from wearcast.simulate import accelerated, calibrations, exchanger, plant, thickness
from wearcast.simulate.coupons import coupons
from wearcast.simulate.dual_rate import seawater
from wearcast.simulate.fouling_rig import fouling_rig
from wearcast.simulate.pumps import pumps_example
from wearcast.simulate.weathered import weathered_fleet

Contents: TypeAlias = pd.DataFrame | bytes


@dataclass(frozen=True)
class Example:
    """Files for one `command`, by name, and the options to run it with.

    A file that no option names is one of the command's positional arguments.
    """

    about: str
    command: str
    make: Callable[[], Mapping[str, Contents]]
    options: Mapping[str, str] = field(default_factory=dict)

    def files(self) -> dict[str, bytes]:
        return {name: _saved(contents) for name, contents in self.make().items()}


def _saved(contents: Contents) -> bytes:
    if isinstance(contents, pd.DataFrame):
        return contents.to_csv(index=False, lineterminator="\n", float_format="%.6g").encode()
    return contents


def _lasers() -> dict[str, Contents]:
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


def _batteries() -> dict[str, Contents]:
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


def _filters() -> dict[str, Contents]:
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


def _weathering() -> dict[str, Contents]:
    site = weathered_fleet(10, shared=True)
    return {"panels.csv": site.readings, "weather.csv": site.drivers}


def _coupons() -> dict[str, Contents]:
    return {"coupons.csv": coupons()[["coupon", "hours", "mass_gain"]]}


def _seawater() -> dict[str, Contents]:
    logs = seawater()
    return {"seawater.csv": logs.drivers, "potentials.csv": logs.targets}


def _rig() -> dict[str, Contents]:
    return {"rig.csv": fouling_rig().drop(columns="minute")}


EXAMPLES = {
    "lasers": Example(
        "15 lasers whose current creeps up to a limit of 10 %",
        "assess",
        _lasers,
        {"above": "10"},
    ),
    "batteries": Example(
        "10 cells of different ages whose capacity fades to 2 Ah",
        "assess",
        _batteries,
        {"below": "2"},
    ),
    "filters": Example(
        "6 clogging filters, with dates and a log of changes",
        "assess",
        _filters,
        {"above": "90", "events": "filter_changes.csv", "as_of": "2025-03-10"},
    ),
    "weathering": Example(
        "10 panels whose loss follows temperature and humidity",
        "assess",
        _weathering,
        {"above": "250", "drivers": "weather.csv"},
    ),
    "thickness": Example(
        "a register of 200 wall-thickness locations in circuits",
        "thickness",
        thickness.example_files,
        {"turnaround": "2030-04-01"},
    ),
    "round": Example(
        "a plant's register with quadrants and pipe data, and its next round of readings",
        "thickness",
        plant.example_files,
        {"since": "2026-01-01"},
    ),
    "fouling": Example(
        "two years of a heat exchanger's hourly tags, and its datasheet",
        "fouling",
        exchanger.example_files,
        {"exchanger": "e101.toml"},
    ),
    "exchangers": Example(
        "six heat exchangers in one historian export, to rank for a stop",
        "fouling",
        exchanger.plant_example_files,
        {"exchanger": "exchangers.toml"},
    ),
    "calibration": Example(
        "50 transmitters of three models, with seven years of calibrations",
        "calibration",
        calibrations.example_files,
    ),
    "lifetime": Example(
        "30 capacitors aged at three temperatures, for their life at 45 °C",
        "lifetime",
        accelerated.example_files,
        {"below": "80", "use": "Oven=45", "ages": "10 years"},
    ),
    "pumps": Example(
        "42 pumps with nine sensors and a varying load, 30 of which failed", "health", pumps_example
    ),
    "coupons": Example("3 steel coupons, weighed with noise every 12 hours", "smooth", _coupons),
    "seawater": Example(
        "14 steels logged daily, and seawater sampled now and then", "fuse", _seawater
    ),
    "rig": Example(
        "a fouling rig's temperatures and flow, to train a soft sensor on",
        "fit",
        _rig,
        {"target": "Rf", "model": "rig_model.json"},
    ),
}


def example_called(name: str) -> Example:
    if name.lower() not in EXAMPLES:
        raise InputError(f'No example is called "{name}". Use {", ".join(EXAMPLES)}.')
    return EXAMPLES[name.lower()]
