"""The options of `assess_health`, and how the command and the page offer them."""

from wearcast.core.options import Job, Kind, Option
from wearcast.pipeline.options import AS_OF, LEVEL
from wearcast.tables.options import ReadingOptions
from wearcast.tables.schema.options import TIME_COLUMN


class HealthOptions(ReadingOptions):
    asset = Option(
        "Unit names",
        "The column of unit names, or several that name a unit together.",
        Kind.COLUMN | Kind.SEVERAL,
    )
    time = TIME_COLUMN
    failed = Option(
        "Failures",
        "The units that failed at their last reading (names, a range such as 1-100, or all); "
        "or a column that marks or dates the failures; or a table of them. By default, a "
        'column headed like "Failed".',
        Kind.TEXT | Kind.COLUMN | Kind.TABLE | Kind.SEVERAL,
        python="It may also map each name to its time of failure.",
    )
    events = Option(
        "Events",
        "Failures, and replacements made before failure: a table of them, or a column.",
        Kind.TABLE | Kind.COLUMN,
    )
    sensors = Option(
        "Sensors", "The columns to learn from. By default, all the others.", Kind.COLUMN | Kind.LIST
    )
    conditions = Option(
        "Operating conditions",
        "Columns such as load or speed, whose effect is removed from the sensors. By default "
        "they are found from the data.",
        Kind.COLUMN | Kind.LIST,
        choices={"none": "None"},
    )
    as_of = AS_OF
    level = LEVEL


JOB = Job(
    "health",
    "Health from many sensors",
    "Remaining life without a known limit, learnt from the sensors of units that failed.",
    "wearcast.jobs.health.assess:assess_health",
    HealthOptions,
    main=("failed", "asset", "time"),
    alarms=True,
    clues=("failed", "failure", "sensor", "vibration"),
    preview="wearcast.jobs.health.records:read_log",
)
