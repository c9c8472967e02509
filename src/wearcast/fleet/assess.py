"""The main job: a table of readings in, remaining life out."""

from dataclasses import replace
from typing import Any

from wearcast.core.options import Progress, Readings, picked, silent, with_options
from wearcast.fleet.assessment import Assessment
from wearcast.fleet.changes import assessment_changes
from wearcast.fleet.interface import AssessOptions
from wearcast.pipeline.options import WorkerOptions
from wearcast.pipeline.settings import Settings
from wearcast.pipeline.workers import Workers
from wearcast.tables.future_dates import check_register_dates
from wearcast.tables.schema.gathering import gather
from wearcast.tables.schema.options import TableOptions


@with_options(AssessOptions)
def assess(table: Readings, *, progress: Progress = silent, **options: Any) -> Assessment:
    """Estimate each asset's rate, forecast it, and say when it will reach its limit."""
    register = gather(table, **picked(TableOptions, options))
    settings = Settings.of(options, register.clock, options["process"])
    if settings.as_of is None:
        check_register_dates(register)
    workers = Workers(**picked(WorkerOptions, options), progress=progress)
    result = Assessment.of(register, settings, workers)
    if options["since"] is not None:
        since = register.clock.number(options["since"], "since")
        result = replace(result, since=since, changes=assessment_changes(result, since))
    return result.scenario(options["shift"]) if options["shift"] else result
