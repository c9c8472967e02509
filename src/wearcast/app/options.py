"""The options that commands share. Each field has the name of the Python argument that it sets."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated, Any

from cyclopts import Group, Parameter, Token

_COLUMNS, _FORECAST, _READING, _WORKERS, _OUTPUT = (
    Group.create_ordered(title)
    for title in ("Columns", "Forecast", "Reading the file", "Workers", "Output")
)


def _names(hint: Any, tokens: Sequence[Token]) -> list[str]:
    """Names apart, or together with commas. Names given apart may hold commas of their own."""
    words = [token.value for token in tokens]
    if len(words) == 1:
        words = words[0].split(",")
    return [name for word in words if (name := word.strip().rstrip(","))]


Names = Annotated[list[str] | None, Parameter(consume_multiple=True, converter=_names, negative=())]
Flag = Annotated[bool, Parameter(negative=(), show_default=False)]


@Parameter(name="*", group=_COLUMNS)
@dataclass(frozen=True)
class Columns:
    asset: str | None = None
    "The column of asset names. Columns that are not given are found by name and content."
    time: str | None = None
    "The column of times: numbers or dates."
    value: str | None = None
    "The column of readings."


@Parameter(name="*", group=_COLUMNS)
@dataclass(frozen=True)
class Fleet(Columns):
    above: float | str | None = None
    "The limit that a rising signal must not reach: a number or a column."
    below: float | str | None = None
    "The limit that a falling signal must not reach: a number or a column."
    group: str | None = None
    "A column of groups. Assets learn only from those in their own group."
    covariates: Names = None
    "Columns that are constant for each asset, such as its temperature. By default, all such."
    events: str | None = None
    "A file or a column of replacements, cleanings and shutdowns."
    drivers: str | None = None
    "A file of conditions that change the rate, on their own clock."


@Parameter(name="*", group=_FORECAST)
@dataclass(frozen=True)
class Sampling:
    level: float = 0.9
    "The probability that each interval holds."
    seed: int = 0
    "Picks the random numbers."


@Parameter(name="*", group=_FORECAST)
@dataclass(frozen=True)
class Outlook(Sampling):
    method: str = "auto"
    "The forecaster, such as auto, kalman, rvr or drift."
    as_of: str | None = None
    "Leave out later readings, and count life from this time or date (as 2029-04-01)."
    horizon: float | None = None
    "How far ahead to look, in the time column's unit (days for dates)."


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
    scheduler: str | None = None
    "The address of a Dask cluster to spread the assets over."


@Parameter(name="*", group=_OUTPUT)
@dataclass(frozen=True)
class Output:
    json: Flag = False
    "Print one JSON object in place of the table."
    out: Path | None = None
    "A folder for report.html, results.xlsx, results.csv and results.json."


def keywords(*groups: object) -> dict[str, Any]:
    """The groups' fields as keyword arguments. A group of which nothing was given is None."""
    return {name: value for group in groups if group for name, value in vars(group).items()}
