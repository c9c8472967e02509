"""Between the user's times and the plain numbers that the engines work on."""

from dataclasses import dataclass
from datetime import tzinfo
from typing import Any

import numpy as np
import pandas as pd

from wearcast.core.arrays import FloatArray
from wearcast.core.errors import InputError
from wearcast.core.units import DAYS_PER_YEAR as DAYS_PER_YEAR
from wearcast.core.units import factor, quantity_of

_MICROSECONDS_PER_DAY = 86_400e6
_LAST_DAY = 2_932_896.0  # 9999-12-31


@dataclass(frozen=True)
class Clock:
    """How a time column counts. Dates become days since 1970-01-01; numbers stay as they are."""

    calendar: bool = False
    unit: str = ""
    zone: tzinfo | None = None

    @classmethod
    def of(cls, times: pd.Series, unit: str = "") -> "Clock":
        """The clock of a column that already holds dates, durations or numbers."""
        if pd.api.types.is_datetime64_any_dtype(times):
            return cls(True, "days", times.dt.tz)
        return cls(False, "days" if pd.api.types.is_timedelta64_dtype(times) else unit)

    @property
    def days_per_unit(self) -> float | None:
        """How many days make one unit of the time column, if it says."""
        return factor(self.unit, "days") if quantity_of(self.unit) == "time" else None

    def number(self, time: Any, option: str | None = None) -> float:
        """One time argument, such as `as_of`, as a number. Messages name it `option`."""
        return float(self.numbers(time, option)[0])

    def whole_days(self, numbers: FloatArray) -> Any:
        """Numbers as the user's times, with dates rounded down to the day."""
        times = self.times(numbers)
        return times.tz_localize(None).normalize() if self.calendar else times

    def numbers(self, times: Any, option: str | None = None) -> FloatArray:
        """One time or many as numbers, with NaN for a blank. Dates as text must be ISO 8601."""
        column = pd.Series(times if np.ndim(times) else [times])
        try:
            return self._days(column) if self.calendar else _plain(column)
        except (ValueError, TypeError) as error:
            wanted = "dates, written as 2029-04-01" if self.calendar else "numbers"
            raise InputError(
                f"The time column holds {wanted}, so these times must too; "
                f"the first is {column.iloc[0]!s}.",
                option,
            ) from error

    def times(self, numbers: Any) -> Any:
        """Numbers back as the user's times. A date that never comes is NaT."""
        numbers = np.atleast_1d(np.asarray(numbers, float))
        if not self.calendar:
            return numbers
        known = np.abs(numbers) <= _LAST_DAY
        ticks = np.round(np.where(known, numbers, 0) * 86_400e3).astype("datetime64[ms]")
        dates = pd.DatetimeIndex(ticks).as_unit("us").where(known)
        return dates.tz_localize("UTC").tz_convert(self.zone) if self.zone else dates

    def text(self, number: float) -> str:
        """One time, as a message would print it."""
        if not self.calendar:
            return f"{number:.6g}"
        return str(self.times(number).tz_localize(None).round("s")[0]).removesuffix(" 00:00:00")

    def _days(self, column: pd.Series) -> FloatArray:
        if pd.api.types.is_numeric_dtype(column) and column.notna().any():
            raise TypeError("numbers are not dates")
        if not pd.api.types.is_datetime64_any_dtype(column):
            column = pd.to_datetime(column, format="ISO8601")
        dates = pd.DatetimeIndex(column)
        if dates.tz is None and self.zone is not None:
            dates = dates.tz_localize(self.zone, ambiguous=True, nonexistent="shift_forward")
        return np.where(dates.isna(), np.nan, dates.as_unit("us").asi8 / _MICROSECONDS_PER_DAY)


def _plain(column: pd.Series) -> FloatArray:
    if pd.api.types.is_timedelta64_dtype(column):
        column = column / pd.Timedelta(days=1)
    if pd.api.types.is_datetime64_any_dtype(column):
        raise TypeError("dates are not numbers")
    return column.to_numpy(float, na_value=np.nan)
