"""The examples that ship with wearcast. All of their data is simulated."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from typing import TypeAlias

import pandas as pd

from wearcast.core.errors import InputError
from wearcast.simulate import accelerated, calibrations, exchanger, fleets, plant, thickness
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


def _weathering() -> dict[str, Contents]:
    site = weathered_fleet(10, shared=True)
    return {"panels.csv": site.readings, "weather.csv": site.drivers}


def _seawater() -> dict[str, Contents]:
    logs = seawater()
    return {"seawater.csv": logs.drivers, "potentials.csv": logs.targets}


EXAMPLES = {
    "lasers": Example(
        "15 lasers whose current creeps up to a limit of 10 %",
        "assess",
        fleets.lasers_example,
        {"above": "10"},
    ),
    "batteries": Example(
        "10 cells of different ages whose capacity fades to 2 Ah",
        "assess",
        fleets.batteries_example,
        {"below": "2"},
    ),
    "filters": Example(
        "6 clogging filters, with dates and a log of changes",
        "assess",
        fleets.filters_example,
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
    "coupons": Example(
        "3 steel coupons, weighed with noise every 12 hours",
        "smooth",
        lambda: {"coupons.csv": coupons()[["coupon", "hours", "mass_gain"]]},
    ),
    "seawater": Example(
        "14 steels logged daily, and seawater sampled now and then", "fuse", _seawater
    ),
    "rig": Example(
        "a fouling rig's temperatures and flow, to train a soft sensor on",
        "fit",
        lambda: {"rig.csv": fouling_rig().drop(columns="minute")},
        {"target": "Rf", "model": "rig_model.json"},
    ),
}


def example_called(name: str) -> Example:
    if name.lower() not in EXAMPLES:
        raise InputError(f'No example is called "{name}". Use {", ".join(EXAMPLES)}.')
    return EXAMPLES[name.lower()]
