"""The next inspection for every location in a thickness register, and what has changed."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from wearcast.core.measures.clock import today_on
from wearcast.core.options import Progress, Readings, picked, silent, with_options
from wearcast.fleet.changes import (
    Snapshot,
    as_it_stood,
    compare_snapshots,
    latest_times,
    rate_jumps,
)
from wearcast.jobs.thickness.field_sheet import read_back
from wearcast.jobs.thickness.interface import ThicknessOptions
from wearcast.jobs.thickness.register.locations import Locations, read_locations
from wearcast.jobs.thickness.result import ThicknessResult, thickness_result
from wearcast.jobs.thickness.schedule import Schedule
from wearcast.pipeline.options import WorkerOptions
from wearcast.pipeline.settings import Settings
from wearcast.pipeline.workers import Workers
from wearcast.tables.future_dates import check_register_dates
from wearcast.tables.options import ReadingOptions
from wearcast.tables.reader import load

# A due date has moved if it is sooner by this share of the time that was left, and by a month.
_SOONER, _MONTH = 0.1, 1 / 12


@with_options(ThicknessOptions)
def assess_thickness(
    table: Readings, *, progress: Progress = silent, **options: Any
) -> ThicknessResult:
    """Give each location its corrosion rates, its remaining life and its next inspection date.

    The date is the earlier of an API 570/510-style rule's and the low end of the forecast life.
    Columns that are not named are found by their headers. What is overdue is judged from `as_of`,
    or else from today.
    """
    locations = load_locations(table, options)
    clock = locations.register.clock
    since, turnaround, due_by = (
        None if options[name] is None else clock.number(options[name], name)
        for name in ("since", "turnaround", "due_by")
    )
    settings = Settings.of(options, clock, "corrosion")
    if settings.as_of is None:
        check_register_dates(locations.register)
    workers = Workers(**picked(WorkerOptions, options), progress=progress)
    today = today_on(clock, settings.as_of)
    schedule = Schedule(locations, locations.register, settings, workers, today)
    result = thickness_result(schedule, turnaround, due_by)
    if since is None:
        return result
    settings = replace(settings, horizon=schedule.assessment.horizon)
    then = as_it_stood(locations.register, settings, since)
    before = then and Schedule(locations, *then, workers, since)
    return replace(result, since=since, changes=_location_changes(before, schedule, since))


def load_locations(table: Any, options: Mapping[str, Any]) -> Locations:
    """The job's first step, which the web page also runs for its preview."""
    table = load(table, prepare=read_back, **picked(ReadingOptions, options))
    return read_locations(table, options)


def _location_changes(before: Schedule | None, after: Schedule, since: float) -> pd.DataFrame:
    """A row per change to a location. Of its points' jumps in rate, the fastest is shown."""
    register = after.assessment.register
    jumps = (rate_jumps(after.histories, since) * -after.year).sort_values("after")
    location = dict(zip(after.names, after.location, strict=True))
    jumps.index = pd.Index([location[name] for name in jumps.index], dtype=object)
    return compare_snapshots(
        None if before is None else _snapshot(before, since),
        _snapshot(after, since),
        jumps[~jumps.index.duplicated("last")],
        (since, after.today),
        register.clock.whole_days,
        "location",
        f"{register.unit or 'thickness'} lost per year",
        "due date",
    )


def _snapshot(schedule: Schedule, since: float) -> Snapshot:
    """The locations by due date. One that has only its nominal wall has not been read."""
    last_read = latest_times(schedule.assessment, schedule.names)
    last_read[last_read == schedule.locations.new_wall_time[schedule.places]] = np.nan
    order = np.argsort(schedule.location_due, kind="stable")
    points, due = schedule.governing[order], schedule.location_due[order]
    return Snapshot(
        schedule.location_names[order].tolist(),
        schedule.greatest(last_read)[order],
        schedule.last.wall[points],
        schedule.past_limit[points],
        due,
        expected=due,
        earlier_than=due - np.maximum(_SOONER * (due - since), _MONTH * schedule.year),
    )
