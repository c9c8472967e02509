"""What the parsers of numbers and dates are told, and what they return."""

from dataclasses import dataclass
from typing import Any

from wearcast.core.arrays import BoolArray
from wearcast.core.measures.dates import Order
from wearcast.tables.questions import Question


@dataclass(frozen=True)
class Conventions:
    """What the user has said about how cells are written; see `wearcast.read`.

    They are `shared` when given for several files at once. A file whose own dates show their order
    then keeps it.
    """

    dayfirst: bool | None = None
    yearfirst: bool | None = None
    decimal: str | None = None
    skip_text: bool = False
    shared: bool = False

    @property
    def order(self) -> Order | None:
        """The order of day, month and year, if the user has stated one."""
        if self.yearfirst:
            return "year/month/day"
        if self.dayfirst is None:
            return None
        return "day/month/year" if self.dayfirst else "month/day/year"


@dataclass(frozen=True, eq=False)
class ParsedColumn:
    """A column of text, read as numbers, dates or durations."""

    values: Any
    bad: BoolArray  # The cells that are neither readable nor blank.
    style: str  # How the cells are written, such as "decimal comma".
    ambiguity: Question | None = None  # What to ask, if the column can be read in two ways.
    assumed: str = ""  # What was taken for granted, for a note.
    unit: str = ""
    dayfirst: bool | None = None  # The order that the dates themselves show, if they do.
    skipped: BoolArray | None = None  # The cells that were read as blank, but say something.
