"""The options that commands share. Each field has the name of the Python argument that it sets."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated, Any

from cyclopts import Group, Parameter, Token

DATA, METHOD, _READING, _WORKERS, OUTPUT = (
    Group.create_ordered(title)
    for title in ("Data", "Method", "Reading the file", "Workers", "Output")
)


def _names(hint: Any, tokens: Sequence[Token]) -> list[str]:
    """Names apart, or together with commas. Names given apart may hold commas of their own."""
    words = [token.value for token in tokens]
    if len(words) == 1:
        words = words[0].split(",")
    return [name for word in words if (name := word.strip().rstrip(","))]


def _about(text: str, metavar: str) -> Parameter:
    return Parameter(help=text, metavar=metavar)


Column = Annotated[str | None, Parameter(metavar="COLUMN")]
NumberOrColumn = Annotated[float | str | None, Parameter(metavar="NUMBER|COLUMN")]
Names = Annotated[
    list[str] | None,
    Parameter(consume_multiple=1, converter=_names, negative=(), metavar="NAME..."),
]
Flag = Annotated[bool, Parameter(negative=(), show_default=False)]

File = Annotated[str, _about("A CSV, workbook or Parquet file, or - for standard input.", "FILE")]
Time = Annotated[Column, Parameter(help="The column of times: numbers or dates.")]
Events = Annotated[str | None, _about("Replacements, cleanings and shutdowns.", "FILE|COLUMN")]
Level = Annotated[float, _about("The probability that each interval holds.", "SHARE")]
Seed = Annotated[int, _about("Picks the random numbers.", "N")]


@Parameter(name="*", group=DATA)
@dataclass(frozen=True)
class Columns:
    asset: Column = None
    "The column of asset names. Columns that are not given are found by name and content."
    time: Time = None
    value: Column = None
    "The column of readings."


@Parameter(name="*", group=DATA)
@dataclass(frozen=True)
class Fleet(Columns):
    above: NumberOrColumn = None
    "The limit that a rising signal must not reach."
    below: NumberOrColumn = None
    "The limit that a falling signal must not reach."
    group: Column = None
    "The column of groups. Assets learn only from those in their own group."
    covariates: Names = None
    "Columns that are constant for each asset, such as its temperature. By default, all such."
    events: Events = None
    drivers: Annotated[str | None, Parameter(metavar="FILE")] = None
    "Conditions that change the rate, on their own clock."


@Parameter(name="*", group=METHOD)
@dataclass(frozen=True)
class Outlook:
    method: str = "auto"
    "The forecaster, such as auto, kalman, rvr or drift."
    as_of: str | None = None
    "Leave out later readings, and count life from this time or date (as 2029-04-01)."
    horizon: float | None = None
    "How far ahead to look, in the time column's unit (days for dates)."
    level: Level = 0.9
    seed: Seed = 0


@Parameter(name="*", group=_READING)
@dataclass(frozen=True)
class Reading:
    sheet: str | None = None
    "The workbook's sheet. By default, the one that holds the readings."
    encoding: str | None = None
    "The text file's encoding, such as utf-8, gb18030 or cp1252."
    dayfirst: bool | None = None
    "Whether 03/04/2021 is 3 April (--dayfirst) or March 4 (--no-dayfirst)."


@Parameter(name="*", group=_WORKERS)
@dataclass(frozen=True)
class Workers:
    n_jobs: int = 1
    "How many processes to use; -1 for one on each core."
    scheduler: Annotated[str | None, Parameter(metavar="ADDRESS")] = None
    "A Dask cluster to spread the assets over."


@Parameter(name="*", group=OUTPUT)
@dataclass(frozen=True)
class Output:
    json: Flag = False
    "Print one JSON object in place of the table."
    out: Annotated[Path | None, Parameter(metavar="FOLDER")] = None
    "Write report.html, results.xlsx, results.csv and results.json here, or one such file."


def keywords(*groups: object) -> dict[str, Any]:
    """The groups' fields as keyword arguments. What was not given keeps the call's own default."""
    fields = (item for group in groups if group for item in vars(group).items())
    return {name: value for name, value in fields if value is not None}
