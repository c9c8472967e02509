"""The options of `assess` and `backtest`, and how the command and the page offer them."""

from wearcast.core.options import Job, Kind, Option
from wearcast.pipeline.options import (
    LEVEL,
    METHOD,
    PROCESS,
    SEED,
    ForecastOptions,
    WorkerOptions,
    method_names,
)
from wearcast.tables.schema.options import TableOptions


class AssessOptions(TableOptions, ForecastOptions, WorkerOptions):
    process = PROCESS
    since = Option(
        "Changes since",
        "The time or date of the last round. The report opens with what has changed after it.",
        Kind.TIME,
        section=METHOD,
    )
    shift = Option(
        "Shift the future's conditions",
        "Assess a scenario in which the future's drivers are moved, such as temperature=-5.",
        Kind.PAIRS | Kind.NUMBER,
        section=METHOD,
    )


class BacktestOptions(TableOptions, WorkerOptions):
    process = PROCESS
    methods = Option(
        "Forecasters",
        "The forecasters to score side by side. By default, auto and drift.",
        Kind.TEXT | Kind.LIST,
        choices=method_names,
        section=METHOD,
        python="They may be names or forecasters, or a mapping from labels to them.",
        aliases=("method",),
    )
    scheme = Option(
        "Scheme",
        "With rolling, the whole fleet is cut at each origin. With leave_out, one asset is cut "
        "at a time (a tenth of a larger fleet) and the others are left whole.",
        default="rolling",
        choices=("rolling", "leave_out"),
        section=METHOD,
    )
    origins = Option(
        "Origins",
        "How many times to forecast from.",
        Kind.INTEGER,
        4,
        section=METHOD,
        python="It may also be a list of those times.",
    )
    horizon = Option(
        "Score ahead by",
        "Score only this far after each origin, in the time column's unit (days for dates).",
        Kind.NUMBER,
        section=METHOD,
    )
    known_drivers = Option(
        "Future conditions are known",
        "Give each forecast the drivers that followed its origin, as a plan that came true.",
        Kind.SWITCH,
        False,
        section=METHOD,
    )
    alpha = Option(
        "Tolerance on life",
        "A life forecast passes if half its probability lies within this share of the true life.",
        Kind.NUMBER,
        0.2,
        section=METHOD,
    )
    level = LEVEL
    seed = SEED


ASSESS = Job(
    "assess",
    "Remaining life",
    "Rates, forecasts and remaining life of anything that wears or drifts toward a limit.",
    "wearcast.fleet.assess:assess",
    AssessOptions,
    main=("below", "above", "asset", "time", "value", "process"),
    alarms=True,
    asks_for_limit=True,
)
BACKTEST = Job(
    "backtest",
    "Backtest",
    "Score forecasters on readings that they were not shown.",
    "wearcast.fleet.backtest:backtest",
    BacktestOptions,
)
