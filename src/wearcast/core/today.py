"""Today's date, from one place, so that every job and report agrees on what is overdue."""

import os
from datetime import date
from functools import lru_cache
from typing import TYPE_CHECKING

from wearcast.core.errors import InputError

if TYPE_CHECKING:
    from wearcast.core.clock import Clock


def today() -> date:
    """The local date. To repeat an earlier run, or in a test, set WEARCAST_TODAY=2027-01-31."""
    fixed = os.environ.get("WEARCAST_TODAY")
    try:
        return date.fromisoformat(fixed) if fixed else date.today()
    except ValueError:
        raise InputError(
            f'WEARCAST_TODAY must be a date, written as 2027-01-31; got "{fixed}".'
        ) from None


def today_on(clock: "Clock", as_of: float | None = None) -> float | None:
    """The time by which things are judged overdue, as a number on the clock: `as_of` if it is
    given, or else the start of today. Times that are not dates have no today."""
    if as_of is not None or not clock.calendar:
        return as_of
    return _start_of(today(), clock)


@lru_cache(maxsize=8)
def _start_of(day: date, clock: "Clock") -> float:
    """Every chart of a large report asks, so the answer is kept."""
    return float(clock.numbers(day.isoformat())[0])
