"""The next cleaning for each heat exchanger."""

from typing import Any

from wearcast.core.measures.clock import today_on
from wearcast.core.options import Progress, Readings, picked, silent, with_options
from wearcast.fleet.assessment import Assessment
from wearcast.jobs.fouling.datasheet.reading import read_datasheets
from wearcast.jobs.fouling.decision import Stops
from wearcast.jobs.fouling.historian.records import read_historian
from wearcast.jobs.fouling.interface import ExchangerFile, FoulingOptions
from wearcast.jobs.fouling.result import FoulingResult, fouling_result
from wearcast.pipeline.options import WorkerOptions
from wearcast.pipeline.settings import Settings
from wearcast.pipeline.workers import Workers
from wearcast.tables.future_dates import check_register_dates
from wearcast.tables.options import ReadingOptions
from wearcast.tables.reader import load


@with_options(FoulingOptions)
def assess_fouling(
    table: Readings,
    exchanger: ExchangerFile = None,
    *,
    progress: Progress = silent,
    **options: Any,
) -> FoulingResult:
    """Work out each exchanger's fouling resistance, its time to the limit, and when to clean.

    The table is a historian's export. Cleanings and shutdowns that are not declared are detected.
    """
    sheets = read_datasheets(exchanger)
    table = load(table, **picked(ReadingOptions, options))
    register, records = read_historian(table, sheets, options)
    settings = Settings.of(options, register.clock, "fouling")
    if settings.as_of is None:
        check_register_dates(register)
    last_reading = max(record.time[-1] for record in records.values())
    today = today_on(register.clock, settings.as_of)
    stops = Stops.of(options, register.clock, today, last_reading)
    workers = Workers(**picked(WorkerOptions, options), progress=progress)
    return fouling_result(Assessment.of(register, settings, workers), records, stops)
