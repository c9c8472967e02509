"""The main job: a table of readings in, remaining life out."""

from dataclasses import replace
from functools import partial
from typing import Unpack

from wearcast.core.errors import InputError
from wearcast.core.options import Readings, picked, with_options
from wearcast.core.progress import Progress, silent
from wearcast.core.register import Register
from wearcast.fleet.assessment import Assessment
from wearcast.fleet.changes import assessment_changes
from wearcast.fleet.interface import AssessOptions
from wearcast.pipeline.cases import HORIZON_IN_RECORDS, longest_record, open_cases
from wearcast.pipeline.options import WorkerOptions
from wearcast.pipeline.settings import Settings
from wearcast.pipeline.verdict import judge
from wearcast.pipeline.workers import Workers
from wearcast.tables.schema.gathering import gather
from wearcast.tables.schema.options import TableOptions


@with_options
def assess(
    table: Readings, *, progress: Progress = silent, **options: Unpack[AssessOptions]
) -> Assessment:
    """Estimate each asset's rate, forecast it, and say when it will reach its limit."""
    register = gather(table, **picked(TableOptions, options))
    settings = Settings.of(options, register.clock, options["process"])
    workers = Workers(**picked(WorkerOptions, options), progress=progress)
    result = assess_register(register, settings, workers)
    if options["since"] is not None:
        since = register.clock.number(options["since"], "since")
        result = replace(result, since=since, changes=assessment_changes(result, since))
    return result.scenario(options["shift"]) if options["shift"] else result


def assess_register(register: Register, settings: Settings, workers: Workers) -> Assessment:
    """`assess`, for a table that is already understood."""
    first = min(asset.signal.time[0] for asset in register.assets if len(asset.signal))
    if settings.as_of is not None and not settings.as_of >= first:
        when = register.clock.text(first)
        raise InputError(
            f"`as_of` is before the first reading, {when}. Give a later time.", "as_of"
        )
    cases = open_cases(register, settings, workers)
    longest = longest_record([case.history.asset for case in cases])
    horizon = settings.horizon or HORIZON_IN_RECORDS * longest
    work = partial(judge, rising=register.rising, horizon=horizon, band=settings.band)
    verdicts = workers.map("Forecasting", work, cases)
    names = [case.history.asset.name for case in cases]
    return Assessment(
        register,
        settings,
        horizon,
        dict(zip(names, cases, strict=True)),
        dict(zip(names, verdicts, strict=True)),
        workers,
    )
