"""The options for forecasting, and for sharing the work out."""

from collections.abc import Iterable

from wearcast.core.options import Kind, Option
from wearcast.core.processes import PROCESSES

METHOD = "Method"


def method_names() -> Iterable[str]:
    from wearcast.forecasters.methods import METHODS

    return METHODS


LEVEL = Option(
    "Interval level", "The probability that each interval holds.", Kind.NUMBER, 0.9, section=METHOD
)
SEED = Option("Seed", "Picks the random numbers.", Kind.INTEGER, 0, section=METHOD, on_page=False)
PROCESS = Option(
    "Process",
    "What kind of degradation this is. It tells the forecaster which shapes are likely, and "
    "helps most when there are few assets. Fatigue covers cracks, creep and bearings; decay "
    "covers membrane flux and catalyst activity.",
    choices=PROCESSES,
    section=METHOD,
)
AS_OF = Option(
    "Assess as of",
    "Leave out later readings, and count from this time or date (as 2029-04-01).",
    Kind.TIME,
    section=METHOD,
)


class ForecastOptions:
    method = Option(
        "Forecaster",
        "The forecaster, such as auto, kalman, rvr or drift.",
        default="auto",
        choices=method_names,
        section=METHOD,
        python="It may also be a forecaster of your own.",
    )
    as_of = AS_OF
    horizon = Option(
        "Look ahead by",
        "How far ahead to look: a number in the time column's unit (days for dates), or a "
        "length such as 20 years. By default, ten times the longest record.",
        section=METHOD,
    )
    level = LEVEL
    seed = SEED


class WorkerOptions:
    n_jobs = Option(
        "Workers",
        "How many workers to use; -1 for one on each core.",
        Kind.INTEGER,
        1,
        section="Workers",
        on_page=False,
    )
    scheduler = Option(
        "Dask cluster",
        "The address of a Dask cluster to spread the assets over.",
        section="Workers",
        on_page=False,
    )
