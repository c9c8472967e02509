"""The options of `assess_thickness`, and how the command and the page offer them."""

from wearcast.core.options import ExtraFile, Job, Kind, Option
from wearcast.pipeline.options import METHOD, ForecastOptions, WorkerOptions
from wearcast.tables.options import ReadingOptions
from wearcast.tables.schema.options import EVENTS, TIME_COLUMN
from wearcast.tables.words import phrases

_PIPE, _ROUND = "Pipe data", "This round"
_AMOUNT = Kind.NUMBER | Kind.TEXT | Kind.COLUMN


def _pipe(label: str, help: str) -> Option:
    return Option(label, f"{help} A column, or one value for all.", _AMOUNT, section=_PIPE)


class ThicknessOptions(ReadingOptions, ForecastOptions, WorkerOptions):
    asset = Option(
        "Locations",
        "The column of locations, or several that name a location together.",
        Kind.COLUMN | Kind.SEVERAL,
    )
    time = TIME_COLUMN
    value = Option(
        "Measured thickness", "The column of measured thickness.", Kind.COLUMN | Kind.SEVERAL
    )
    below = Option(
        "Required thickness",
        "The required thickness: a number or a column. Without it, pipe data gives it.",
        Kind.NUMBER | Kind.COLUMN,
    )
    group = Option("Circuits", "The column of circuits.", Kind.COLUMN, choices={"none": "None"})
    events = EVENTS
    nominal = Option(
        "Nominal thickness",
        "A number or a column. With the installation date it makes a first reading.",
        Kind.NUMBER | Kind.COLUMN,
    )
    installed = Option(
        "Installation date", "When it was installed: a date or a column.", Kind.TIME | Kind.COLUMN
    )
    unit = Option(
        "Unit",
        "The unit of the readings, where the table does not say: mm, in or mil.",
        choices={"mm": "Millimetres", "in": "Inches", "mil": "Mils"},
    )
    size = _pipe("Pipe size", 'The NPS, DN or outside diameter, as "NPS 6", "DN150" or "168.3 mm".')
    schedule = _pipe("Schedule", "Such as 40 or XS. It gives the nominal wall.")
    design_pressure = _pipe("Design pressure", 'With its unit, as "4 MPa" or "600 psig".')
    allowable_stress = _pipe(
        "Allowable stress", 'At the design temperature, as "138 MPa" or "20 ksi".'
    )
    structural_minimum = _pipe("Structural minimum", 'The least wall at any pressure, as "2.8 mm".')
    joint_efficiency = _pipe("Joint efficiency E", "By default 1, for seamless pipe.")
    weld_factor = _pipe("Weld strength factor W", "By default 1, for pipe below the creep range.")
    y_coefficient = _pipe("Coefficient Y", "By default 0.4, for steel up to 482 °C.")
    since = Option(
        "Changes since",
        "The date of the last round. The report opens with what has changed after that day.",
        Kind.TIME,
        section=_ROUND,
    )
    due_by = Option(
        "Field sheet up to",
        "The field sheet lists what is due by this date. By default, within three months.",
        Kind.TIME,
        section=_ROUND,
    )
    service_class = Option(
        "Class",
        "Piping class 1, 2 or 3, or vessel, or a column of these. By default 1, the strictest.",
        Kind.TEXT | Kind.COLUMN,
        section=METHOD,
        aliases=("class",),
    )
    cap = Option(
        "Longest interval",
        "The longest interval, in years. By default 5 for class 1 and 10 for the others.",
        Kind.NUMBER,
        section=METHOD,
        python="It may also be a mapping from classes to years.",
    )
    turnaround = Option(
        "Next turnaround",
        "A date, as 2029-04-01. Each location gets its chance of reaching its limit by then.",
        Kind.TIME,
        section=METHOD,
    )


JOB = Job(
    "thickness",
    "Wall thickness",
    "The next inspection for each location in a wall-thickness register.",
    "wearcast.jobs.thickness.assess:assess_thickness",
    ThicknessOptions,
    main=("below", "asset", "time", "value", "group", "turnaround", "since", "due_by"),
    extra_files={
        "field_sheet": ExtraFile(
            "Field sheet",
            "A workbook to print and fill in, of the locations that are due. It reads back as the "
            "next file of readings.",
            "field_sheet.xlsx",
        )
    },
    preview="wearcast.jobs.thickness.assess:load_locations",
    alarms=True,
    clues=phrases(
        "thickness, wall, cml, tml, t min, tmin, circuit, nominal, 壁厚, 测厚, wanddicke"
    ),
)
