"""What the page asks for each assessment. A field has the name of the argument that it sets."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any, Literal

from wearcast.core.errors import InputError
from wearcast.forecasters.methods import METHODS


@dataclass(frozen=True)
class Field:
    """The kind "column" picks a column; "either" takes a value or a column's name. A field left
    empty is not passed on. `choices` maps values to what the page calls them."""

    name: str
    label: str
    kind: Literal["column", "either", "number", "text", "choice", "file"]
    hint: str = ""
    choices: Mapping[str, str] = field(default_factory=dict)


@dataclass(frozen=True)
class Job:
    """`call` is the public function. `more` holds the fields that most users can leave alone."""

    title: str
    about: str
    call: str
    fields: tuple[Field, ...]
    more: tuple[Field, ...]


SHEET = Field("sheet", "Sheet", "choice")
_DAYFIRST = Field(
    "dayfirst",
    "Date order",
    "choice",
    choices={"": "Automatic", "yes": "Day first: 31/01/2024", "no": "Month first: 01/31/2024"},
)
_ENCODING = Field(
    "encoding", "Text encoding", "text", "If letters look wrong: cp1252, gb18030, utf-8."
)
_TIME = Field("time", "Date or time", "column")
_EVENTS = (
    Field("events", "File of events", "file", "Replacements, cleanings and shutdowns."),
    Field("events", "Or: a column of events", "column", choices={"": "None"}),
)
_OUTLOOK = (
    Field("as_of", "Assess as of", "text", "A time, or a date written as 2029-04-01."),
    Field("horizon", "Look ahead by", "number", "In the time column's unit; days for dates."),
    Field("level", "Probability that each interval holds", "number", "0.9 unless you say."),
    Field(
        "method",
        "Forecaster",
        "choice",
        choices={"": "Automatic"} | {name: name for name in METHODS if name != "auto"},
    ),
    _ENCODING,
)
_NUMBER_OR_COLUMN = "A number, or a column's name."

JOBS = {
    "assess": Job(
        "Remaining life",
        "Anything that wears or drifts toward a limit.",
        "assess",
        (
            Field("asset", "Asset names", "column"),
            _TIME,
            _DAYFIRST,
            Field("value", "Readings", "column"),
            Field("below", "Limit: must not fall below", "either"),
            Field(
                "above",
                "Or: must not rise above",
                "either",
                f"{_NUMBER_OR_COLUMN} With no limit you get rates and forecasts, but no life.",
            ),
        ),
        (
            Field("group", "Groups of like assets", "column"),
            *_EVENTS,
            Field(
                "drivers", "File of conditions", "file", "Temperature, flow or the like, over time."
            ),
            *_OUTLOOK,
        ),
    ),
    "thickness": Job(
        "Wall thickness",
        "The next inspection for each location.",
        "assess_thickness",
        (
            Field("asset", "Locations", "column"),
            _TIME,
            _DAYFIRST,
            Field("value", "Measured thickness", "column"),
            Field("below", "Required thickness", "either", _NUMBER_OR_COLUMN),
            Field("group", "Circuits", "column"),
            Field(
                "turnaround", "Next turnaround", "text", "If you have one, written as 2029-04-01."
            ),
        ),
        (
            Field("nominal", "Nominal thickness", "either", _NUMBER_OR_COLUMN),
            Field("installed", "Installation date", "either", "A date, or a column's name."),
            Field("service_class", "Class", "either", "1, 2, 3, vessel, or a column's name."),
            Field("cap", "Longest interval, in years", "number"),
            Field(
                "unit",
                "Unit",
                "choice",
                choices={"": "Automatic", "mm": "Millimetres", "in": "Inches", "mil": "Mils"},
            ),
            *_EVENTS,
            *_OUTLOOK,
        ),
    ),
    "fouling": Job(
        "Exchanger fouling",
        "The next cleaning, from a historian's export.",
        "assess_fouling",
        (
            Field("exchanger", "Exchanger file", "file", "The tags and the datasheet's values."),
            _TIME,
            _DAYFIRST,
            Field(
                "above", "Fouling resistance limit", "number", "Unless the exchanger file has it."
            ),
        ),
        (Field("value", "A ready column of fouling resistance", "column"), *_EVENTS, *_OUTLOOK),
    ),
}
_FIELDS = [SHEET, *(one for job in JOBS.values() for one in (*job.fields, *job.more))]
FILES = {one.name for one in _FIELDS if one.kind == "file"}
TYPED = {one.name for one in _FIELDS if one.kind != "file"}


def options_of(job: Job, entered: Mapping[str, str]) -> dict[str, Any]:
    """What was entered in this job's fields, as keyword arguments."""
    fields = (one for one in (SHEET, *job.fields, *job.more) if one.kind != "file")
    return {
        one.name: _value(one, entered[one.name])
        for one in fields
        if entered.get(one.name, "").strip()
    }


def numbers_in(job: Job, options: Mapping[str, Any]) -> dict[str, float]:
    """Those of the options that must be numbers, as numbers."""
    numbers = {}
    for one in (*job.fields, *job.more):
        if one.kind == "number" and one.name in options:
            try:
                numbers[one.name] = float(options[one.name])
            except ValueError:
                problem = f'"{options[one.name]}" is not a number. Write one as 0.5 or 1200.'
                raise InputError(f"{one.label}: {problem}", one.name) from None
    return numbers


def _value(one: Field, text: str) -> Any:
    if one is _DAYFIRST:
        return text == "yes"
    return text if one.kind in ("column", "choice") else text.strip()
