"""What was guessed, set aside or fallen back on."""

from collections.abc import Hashable
from dataclasses import dataclass


@dataclass(frozen=True)
class Note:
    """One remark on a result.

    `kind` is a short label for programs, such as "assumed", "blank", "set_aside", "remeasure",
    "reset", "speed_up" or "fallback". `row` is the row of the source as a spreadsheet numbers it.
    """

    kind: str
    message: str
    asset: Hashable | None = None
    row: int | None = None

    def __str__(self) -> str:
        place = [] if self.asset is None else [str(self.asset)]
        place += [] if self.row is None else [f"row {self.row}"]
        return f"{', '.join(place)}: {self.message}" if place else self.message
