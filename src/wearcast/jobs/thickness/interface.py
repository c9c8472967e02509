"""The options of `assess_thickness`, and how the command and the page offer them."""

from collections.abc import Mapping, Sequence
from typing import Annotated, Any

from wearcast.core.options import Job, Kind, Option
from wearcast.pipeline.options import METHOD, ForecastOptions, WorkerOptions
from wearcast.tables.options import ReadingOptions
from wearcast.tables.schema.options import Events, TimeColumn


class ThicknessOptions(ReadingOptions, ForecastOptions, WorkerOptions, total=False):
    asset: Annotated[
        str | Sequence[str] | None,
        Option(
            "Locations",
            "The column of locations, or several that name a location together.",
            Kind.COLUMN | Kind.SEVERAL,
        ),
    ]
    time: TimeColumn
    value: Annotated[
        str | None, Option("Measured thickness", "The column of measured thickness.", Kind.COLUMN)
    ]
    below: Annotated[
        float | str | None,
        Option(
            "Required thickness",
            "The required thickness: a number or a column.",
            Kind.NUMBER | Kind.COLUMN,
        ),
    ]
    group: Annotated[
        str | None,
        Option("Circuits", "The column of circuits.", Kind.COLUMN, choices={"none": "None"}),
    ]
    events: Events
    nominal: Annotated[
        float | str | None,
        Option(
            "Nominal thickness",
            "A number or a column. With the installation date it makes a first reading.",
            Kind.NUMBER | Kind.COLUMN,
        ),
    ]
    installed: Annotated[
        Any,
        Option(
            "Installation date",
            "When it was installed: a date or a column.",
            Kind.TIME | Kind.COLUMN,
        ),
    ]
    unit: Annotated[
        str | None,
        Option(
            "Unit",
            "The unit of the readings, where the table does not say: mm, in or mil.",
            choices={"mm": "Millimetres", "in": "Inches", "mil": "Mils"},
        ),
    ]
    service_class: Annotated[
        int | str | None,
        Option(
            "Class",
            "Piping class 1, 2 or 3, or vessel, or a column of these. By default 1, the strictest.",
            Kind.TEXT | Kind.COLUMN,
            section=METHOD,
            aliases=("class",),
        ),
    ]
    cap: Annotated[
        float | Mapping[Any, float] | None,
        Option(
            "Longest interval",
            "The longest interval, in years. By default 5 for class 1 and 10 for the others.",
            Kind.NUMBER,
            section=METHOD,
            python="It may also be a mapping from classes to years.",
        ),
    ]
    turnaround: Annotated[
        Any,
        Option(
            "Next turnaround",
            "A date, as 2029-04-01. Each location gets its chance of reaching its limit by then.",
            Kind.TIME,
            section=METHOD,
        ),
    ]


JOB = Job(
    "thickness",
    "Wall thickness",
    "The next inspection for each location in a wall-thickness register.",
    "wearcast.jobs.thickness.assess:assess_thickness",
    ThicknessOptions,
    main=("below", "asset", "time", "value", "group", "turnaround"),
    alarms=True,
    clues=("thickness", "wall", "cml", "tml", "t min", "tmin", "circuit", "nominal"),
)
