"""The commands that forecast. Their docstrings are their help."""

from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated, Literal

from cyclopts import Parameter

import wearcast
from wearcast.app.options import (
    DATA,
    METHOD,
    Column,
    Columns,
    Events,
    File,
    Flag,
    Fleet,
    Level,
    Names,
    NumberOrColumn,
    Outlook,
    Output,
    Reading,
    Seed,
    Time,
    Workers,
    keywords,
)
from wearcast.app.running import run
from wearcast.core.errors import InputError
from wearcast.core.progress import Progress


def assess(
    file: File,
    /,
    *,
    fleet: Fleet | None = None,
    outlook: Outlook | None = None,
    shift: Annotated[Names, Parameter(group=METHOD, metavar="DRIVER=CHANGE...")] = None,
    reading: Reading | None = None,
    workers: Workers | None = None,
    output: Output | None = None,
) -> None:
    """Rates, forecasts and remaining life from a table of readings.

    Parameters
    ----------
    shift
        Assess a scenario in which the future's drivers are moved, such as temperature=-5.
    """
    options, changes = keywords(fleet, outlook, reading, workers), dict(map(_change, shift or ()))

    def work(progress: Progress) -> object:
        result = wearcast.assess(file, progress=progress, **options)
        return result.scenario(changes) if changes else result

    run(work, output)


def _change(text: str) -> tuple[str, float]:
    driver, _, change = text.rpartition("=")
    with suppress(ValueError):
        if driver:
            return driver.strip(), float(change)
    raise InputError(f'Write --shift as a driver and a number, as temperature=-5; got "{text}".')


@Parameter(name="*", group=METHOD)
@dataclass(frozen=True)
class Trial:
    methods: Annotated[Names, Parameter(alias="--method")] = None
    "The forecasters to score side by side. By default, auto and drift."
    scheme: Literal["rolling", "leave_out"] = "rolling"
    "Cut all records at the same origins, or one asset's at a time with the others whole."
    origins: int | None = None
    "How many times to forecast from."
    horizon: float | None = None
    "Score only this far ahead, in the time column's unit (days for dates)."
    known_drivers: Flag = False
    "Let forecasts see the drivers after their origin."
    level: Level = 0.9
    seed: Seed = 0


def backtest(
    file: File,
    /,
    *,
    fleet: Fleet | None = None,
    trial: Trial | None = None,
    reading: Reading | None = None,
    workers: Workers | None = None,
    output: Output | None = None,
) -> None:
    """Score forecasters on readings that they were not shown."""
    options = keywords(fleet, trial, reading, workers)
    run(lambda progress: wearcast.backtest(file, progress=progress, **options), output)


@Parameter(name="*", group=DATA)
@dataclass(frozen=True)
class Locations(Columns):
    below: NumberOrColumn = None
    "The required thickness."
    group: Column = None
    "The column of circuits."
    events: Events = None
    nominal: NumberOrColumn = None
    "The nominal thickness, which with the installation date makes a first reading."
    installed: Annotated[str | None, Parameter(metavar="DATE|COLUMN")] = None
    "The installation date."
    unit: str | None = None
    "mm, in or mil: the unit of the readings, where the table does not say."


@Parameter(name="*", group=METHOD)
@dataclass(frozen=True)
class Rule:
    service_class: Annotated[str | None, Parameter(alias="--class")] = None
    "Piping class 1, 2 or 3, or vessel, or a column of these. By default 1, the strictest."
    cap: Annotated[float | None, Parameter(metavar="YEARS")] = None
    "The longest interval. By default 5 for class 1 and 10 for the others."
    turnaround: Annotated[str | None, Parameter(metavar="DATE")] = None
    "Give each location's chance of reaching its limit before then."


def thickness(
    file: File,
    /,
    *,
    locations: Locations | None = None,
    rule: Rule | None = None,
    outlook: Outlook | None = None,
    reading: Reading | None = None,
    workers: Workers | None = None,
    output: Output | None = None,
) -> None:
    """The next inspection for each location in a wall-thickness register."""
    options = keywords(locations, rule, outlook, reading, workers)
    run(lambda progress: wearcast.assess_thickness(file, progress=progress, **options), output)


@Parameter(name="*", group=DATA)
@dataclass(frozen=True)
class Historian:
    exchanger: Annotated[Path | None, Parameter(metavar="FILE")] = None
    "The TOML file of tags, datasheet values and prices. For one: wearcast example fouling."
    time: Time = None
    value: Column = None
    "A ready column of fouling resistance, to use instead of the tags."
    above: float | None = None
    "The fouling resistance not to reach, in place of the exchanger file's limit."
    events: Events = None


def fouling(
    file: File,
    /,
    *,
    historian: Historian | None = None,
    outlook: Outlook | None = None,
    reading: Reading | None = None,
    output: Output | None = None,
) -> None:
    """The next cleaning for a heat exchanger, from a historian's export."""
    options = keywords(historian, outlook, reading)
    run(lambda progress: wearcast.assess_fouling(file, progress=progress, **options), output)
