"""The options that say what a table's columns mean."""

from wearcast.core.options import Job, Kind, Option
from wearcast.tables.options import ReadingOptions

TIME_COLUMN = Option("Date or time", "The column of times: numbers or dates.", Kind.COLUMN)
EVENTS = Option(
    "Events",
    "Replacements, cleanings, calibrations and shutdowns: a table of them, or a sheet or a "
    "column of the readings.",
    Kind.TABLE | Kind.COLUMN,
)


class ColumnOptions:
    asset = Option(
        "Asset names",
        "The column of asset names, or several that name an asset together. Columns that are "
        "not given are found by name and content.",
        Kind.COLUMN | Kind.SEVERAL,
        choices={"none": "None: it is all one asset"},
    )
    time = TIME_COLUMN
    value = Option(
        "Readings",
        "The column of readings, or several, as in Top,Bottom, that are points of each asset.",
        Kind.COLUMN | Kind.SEVERAL,
        choices={"all": "All: each column is an asset or a point"},
    )


class TableOptions(ColumnOptions, ReadingOptions):
    """All that `gather` takes."""

    above = Option(
        "Upper limit",
        "The limit that the signal must not rise to: a number or a column. A ± tolerance "
        "gives both limits.",
        Kind.NUMBER | Kind.COLUMN,
    )
    below = Option(
        "Lower limit",
        "The limit that the signal must not fall to: a number or a column.",
        Kind.NUMBER | Kind.COLUMN,
    )
    group = Option(
        "Groups of like assets",
        "The column of groups. Assets learn only from those in their own group.",
        Kind.COLUMN,
        choices={"none": "None"},
    )
    covariates = Option(
        "Fixed conditions",
        "Columns that are constant for each asset, such as its temperature. By default, those "
        "that are headed as conditions.",
        Kind.COLUMN | Kind.LIST,
    )
    installed = Option(
        "In service since",
        "When each asset went into service: a column, or one date or time for all.",
        Kind.TIME | Kind.COLUMN,
    )
    events = EVENTS
    drivers = Option(
        "Changing conditions",
        "A table of conditions that change the rate, such as temperature, on their own clock.",
        Kind.TABLE,
    )


INSPECT = Job(
    "inspect",
    "Inspection",
    "Show how a file is understood, and its problems by spreadsheet row.",
    "wearcast.tables.schema.inspection:inspect",
    TableOptions,
)
