"""The next cleaning for each heat exchanger."""

from typing import Any, Unpack

from wearcast.core.errors import InputError
from wearcast.core.measures.clock import today_on
from wearcast.core.measures.units import DAYS_PER_YEAR
from wearcast.core.options import Readings, picked, with_options
from wearcast.core.progress import Progress, silent
from wearcast.fleet.assessment import Assessment
from wearcast.jobs.fouling.cleaning import FURTHEST
from wearcast.jobs.fouling.datasheet import read_datasheets
from wearcast.jobs.fouling.decision import Stops
from wearcast.jobs.fouling.historian import Historian, read_historian
from wearcast.jobs.fouling.interface import ExchangerFile, FoulingOptions
from wearcast.jobs.fouling.result import FoulingResult, fouling_result
from wearcast.pipeline.options import WorkerOptions
from wearcast.pipeline.settings import Settings
from wearcast.pipeline.workers import Workers
from wearcast.tables.options import ReadingOptions
from wearcast.tables.reader import load


@with_options
def assess_fouling(
    table: Readings,
    exchanger: ExchangerFile = None,
    *,
    progress: Progress = silent,
    **options: Unpack[FoulingOptions],
) -> FoulingResult:
    """Work out each exchanger's fouling resistance, its time to the limit, and when to clean.

    The table is a historian's export. Cleanings and shutdowns that are not declared are detected.
    """
    sheets = read_datasheets(exchanger)
    historian = read_historian(load(table, **picked(ReadingOptions, options)), sheets, options)
    stops = _stops(historian, options["stop"], options["following_stop"])
    settings = Settings.of(options, historian.register.clock, "fouling")
    workers = Workers(**picked(WorkerOptions, options), progress=progress)
    return fouling_result(Assessment.of(historian.register, settings, workers), historian, stops)


def _stops(historian: Historian, stop: Any, following: Any) -> Stops:
    clock = historian.register.clock
    today, days = today_on(clock, historian.as_of), clock.days_per_unit
    last = max(record.time[-1] for record in historian.records.values())
    start = today if stop is None else clock.number(stop, "stop")
    if stop is not None and start is not None and start < last - clock.calendar:
        message = f"`stop` is before the last reading, {clock.text(last)}. Give a later time."
        raise InputError(message, "stop")
    start = None if start is None else max(start, last if stop is None else start)
    end = None if start is None or days is None else start + DAYS_PER_YEAR / days
    if following is not None:
        end = clock.number(following, "following_stop")
        if not 0 < (end - (last if start is None else start)) * (days or 1) <= FURTHEST:
            message = "`following_stop` must be after `stop`, by at most ten years."
            raise InputError(message, "following_stop")
    return Stops(today, start, end)
