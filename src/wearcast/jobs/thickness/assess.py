"""The next inspection for every location in a thickness register."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

from wearcast.core.measures.clock import today_on
from wearcast.core.options import Progress, Readings, picked, silent, with_options
from wearcast.fleet.changes import as_it_stood
from wearcast.jobs.thickness.changes import location_changes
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
    return replace(result, since=since, changes=location_changes(before, schedule, since))


def load_locations(table: Any, options: Mapping[str, Any]) -> Locations:
    """The job's first step, which the web page also runs for its preview."""
    table = load(table, prepare=read_back, **picked(ReadingOptions, options))
    return read_locations(table, options)
