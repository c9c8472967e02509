"""The options of `assess_calibration`, and how the command and the page offer them."""

from wearcast.core.options import Job, Kind, Option
from wearcast.pipeline.options import AS_OF, METHOD
from wearcast.tables.options import ReadingOptions

_NONE = {"none": "None"}


class CalibrationOptions(ReadingOptions):
    asset = Option(
        "Instruments",
        "The column of tags. Columns that are not given are found by their headers.",
        Kind.COLUMN | Kind.SEVERAL,
    )
    time = Option("Date", "The column of calibration dates.", Kind.COLUMN)
    found = Option(
        "As found",
        "The column of as-found errors or readings, or one for each test point.",
        Kind.COLUMN | Kind.SEVERAL,
    )
    left = Option(
        "As left",
        "The as-left columns, in the same order. A blank means that nothing was adjusted.",
        Kind.COLUMN | Kind.SEVERAL,
    )
    tolerance = Option(
        "Tolerance",
        "The largest error allowed either way: a column, a number in the errors' unit, or a "
        "share of span such as '0.5 %'.",
        Kind.NUMBER | Kind.TEXT | Kind.COLUMN,
    )
    nominal = Option(
        "Nominal value",
        "What a perfect instrument would read, if the table has readings and not errors: a "
        "column or a number.",
        Kind.NUMBER | Kind.COLUMN,
    )
    span = Option(
        "Span",
        "The width of the range, to convert per cent of span: a column or a number.",
        Kind.NUMBER | Kind.COLUMN,
    )
    point = Option("Test points", "The column of test points.", Kind.COLUMN, choices=_NONE)
    group = Option(
        "Models or groups",
        "The column of models or groups. Instruments learn most from those in their own.",
        Kind.COLUMN,
        choices=_NONE,
    )
    replaced = Option(
        "Replacements",
        "A column that marks where an instrument was replaced, or one of serial numbers.",
        Kind.COLUMN,
        choices=_NONE,
    )
    reliability = Option(
        "Reliability target",
        "The chance of being in tolerance on the due date that each interval must give.",
        Kind.NUMBER,
        0.95,
        section=METHOD,
    )
    step = Option(
        "Largest step",
        "An interval may grow to at most this many times the present one.",
        Kind.NUMBER,
        2.0,
        section=METHOD,
    )
    longest = Option(
        "Longest interval",
        "No interval may be longer than this: days, or such as '3 years'.",
        Kind.NUMBER | Kind.TEXT,
        section=METHOD,
    )
    as_of = AS_OF


JOB = Job(
    "calibration",
    "Calibration intervals",
    "Each instrument's interval and due date, from as-found and as-left records.",
    "wearcast.jobs.calibration.assess:assess_calibration",
    CalibrationOptions,
    main=("tolerance", "reliability", "asset", "time", "found", "left", "group"),
    alarms=True,
    preview="wearcast.jobs.calibration.records:read_records",
    clues=("as found", "as left", "tolerance", "calibration", "cal date", "instrument"),
)
