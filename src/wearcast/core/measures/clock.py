"""Converting between the user's times and the plain numbers that the engines work on."""

import os
import re
import unicodedata
from dataclasses import dataclass, field
from datetime import date, timedelta, tzinfo
from numbers import Real
from typing import Any, get_args

import numpy as np
import pandas as pd

from wearcast.core.arrays import FloatArray
from wearcast.core.errors import InputError
from wearcast.core.measures.dates import DateFields, Order, dates_from_days, dates_from_numbers
from wearcast.core.measures.units import factor, quantity_of

_MICROSECONDS_PER_DAY = 86_400e6
# A number and perhaps its unit, as in "5,000 h".
_AMOUNT = re.compile(
    r"([+-]?(?=\.?\d)(?:[1-9]\d{0,2}(?:[, ]\d{3})+|\d*)\.?\d*(?:e[+-]?\d+)?) ?(\D*)"
)


@dataclass(frozen=True)
class Clock:
    """How a time column counts. Dates become days since 1970-01-01; numbers stay as they are.

    `order` is that of day, month and year where the user has stated one. In the methods, `option`
    is the argument that gave the time, for messages.
    """

    calendar: bool = False
    unit: str = ""
    zone: tzinfo | None = None
    order: Order | None = field(default=None, compare=False)

    @classmethod
    def of(cls, times: pd.Series, unit: str = "", order: Order | None = None) -> "Clock":
        """The clock of a column that already holds dates, durations or numbers."""
        if times.dtype.kind == "M":
            return cls(True, "days", times.dt.tz, order)
        return cls(False, "days" if times.dtype.kind == "m" else unit)

    @property
    def days_per_unit(self) -> float | None:
        """How many days make one unit of the time column, if it says."""
        return factor(self.unit, "days") if quantity_of(self.unit) == "time" else None

    def numbers(self, times: Any, option: str | None = None) -> FloatArray:
        """One time or many as numbers, with NaN for a blank. Every time argument is read here.

        Beside dates, a time is a date in any spelling that a file may use, a year or "today".
        Beside numbers, it is a number, which may carry a unit as "5000 h" does.
        """
        column = pd.Series(times if pd.api.types.is_list_like(times) else [times])
        kind = column.dtype.kind
        if self.calendar and kind == "M":
            return self._days(column)
        if not self.calendar and kind in "iuf":
            return column.to_numpy(float, na_value=np.nan)
        if not self.calendar and kind == "m":
            return (column / pd.Timedelta(days=1)).to_numpy(float) * self._factor("days", option)
        codes, distinct = column.factorize()
        numbers = []
        for time in distinct:
            number = self._read_date(time, option) if self.calendar else self._amount(time, option)
            if number is None:
                raise self._not_a_time(time, option)
            numbers.append(number)
        return np.array([*numbers, np.nan])[codes]

    def number(self, time: Any, option: str | None = None) -> float:
        """One time argument, such as `as_of`, as a number."""
        numbers = self.numbers(time, option)
        if len(numbers) != 1 or np.isnan(numbers[0]):
            raise self._not_a_time(time, option)
        return float(numbers[0])

    def span(self, length: Any, option: str | None = None) -> float:
        """A length of time, such as 180, "6 months" or a timedelta, in this clock's unit."""
        if (number := self._amount(length, option)) is None:
            example = ', or one with its unit such as "6 months"' if self.days_per_unit else ""
            message = f'{_subject(option)} must be a number{example}; got "{length}".'
            raise InputError(message, option)
        return number

    def times(self, numbers: Any) -> Any:
        """Numbers back as the user's times. A date that never comes is NaT."""
        numbers = np.atleast_1d(np.asarray(numbers, float))
        if not self.calendar:
            return numbers
        dates = dates_from_days(numbers)
        return dates.tz_localize("UTC").tz_convert(self.zone) if self.zone else dates

    def whole_days(self, numbers: FloatArray) -> Any:
        """Numbers as the user's times, with dates rounded down to the day."""
        times = self.times(numbers)
        return times.tz_localize(None).normalize() if self.calendar else times

    def text(self, number: float) -> str:
        """One time, as a message would print it."""
        if not self.calendar:
            return f"{number:.6g}"
        return str(self.times(number).tz_localize(None).round("s")[0]).removesuffix(" 00:00:00")

    def _days(self, dates: Any) -> FloatArray:
        """Dates as days since 1970. Those with no time zone are taken to be in this clock's."""
        dates = pd.DatetimeIndex(dates)
        if dates.tz is None and self.zone is not None:
            dates = dates.tz_localize(self.zone, ambiguous=True, nonexistent="shift_forward")
        return np.where(dates.isna(), np.nan, dates.as_unit("us").asi8 / _MICROSECONDS_PER_DAY)

    def _read_date(self, time: Any, option: str | None) -> float | None:
        """One date of any type or spelling as days since 1970, or None if it is no date."""
        time = time.to_timestamp() if isinstance(time, pd.Period) else time
        text = _lower_case(time)
        if isinstance(time, date | np.datetime64):
            return self._days([time])[0]
        if text in ("today", "now"):
            return self._days([today()])[0]
        is_number = re.fullmatch(r"\d+\.?\d*", text)
        if is_number and (read := dates_from_numbers(np.array([float(text)]))):
            return self._days(read[0])[0]
        fields = DateFields.of([text])
        days = {order: fields.days(order)[0] for order in get_args(Order)}
        possible = {day for day in days.values() if not np.isnan(day)}
        if self.order and days[self.order] in possible:
            possible = {days[self.order]}
        if len(possible) > 1:
            raise InputError(
                f'{_subject(option)} is "{time}", which fits more than one order of day, month and '
                "year. Write it as 2029-04-01.",
                option,
            )
        return self._days(fields.timestamps(np.array([*possible])))[0] if possible else None

    def _amount(self, amount: Any, option: str | None) -> float | None:
        """A number, a timedelta or a text such as "5000 h" in this clock's unit, or else None."""
        if isinstance(amount, np.timedelta64) and amount.dtype in ("m8[M]", "m8[Y]"):
            return None  # NumPy's months and years have no fixed length.
        if isinstance(amount, timedelta | np.timedelta64):
            return pd.Timedelta(amount) / pd.Timedelta(days=1) * self._factor("days", option)
        if isinstance(amount, Real) and not isinstance(amount, bool):
            return float(amount)
        if not (match := _AMOUNT.fullmatch(_lower_case(amount))):
            return None
        number, unit = match.groups()
        if unit and not self.unit:
            message = f'{_subject(option)} is in "{unit}", but the time column names no unit.'
            raise InputError(f"{message} Give a plain number.", option)
        return float(re.sub("[, ]", "", number)) * self._factor(unit, option)

    def _factor(self, unit: str, option: str | None) -> float:
        return factor(unit, self.unit, _subject(option), option)

    def _not_a_time(self, time: Any, option: str | None) -> InputError:
        held = "dates" if self.calendar else "numbers"
        wanted = "a date, written as 2029-04-01" if self.calendar else "a number"
        return InputError(
            f'The time column holds {held}, so {_subject(option)} must be {wanted}; got "{time}".',
            option,
        )


def _subject(option: str | None) -> str:
    """What a message calls the time that it is about."""
    return f"`{option}`" if option else "a time"


def _lower_case(time: Any) -> str:
    return " ".join(unicodedata.normalize("NFKC", str(time)).lower().split())


def today() -> date:
    """The local date. Set WEARCAST_TODAY=2027-01-31 to repeat an earlier run, or in a test."""
    fixed = os.environ.get("WEARCAST_TODAY")
    try:
        return date.fromisoformat(fixed) if fixed else date.today()
    except ValueError:
        message = f'WEARCAST_TODAY must be a date, written as 2027-01-31; got "{fixed}".'
        raise InputError(message) from None


def end_of_today() -> float:
    """The coming midnight, in days since 1970."""
    return float(np.datetime64(today(), "D").astype(np.int64) + 1)


def today_on(clock: Clock, as_of: float | None = None) -> float | None:
    """The time by which things are judged overdue, as a number on the clock: `as_of` if it is
    given, or else the start of today. Times that are not dates have no today."""
    if as_of is not None or not clock.calendar:
        return as_of
    # Every chart of a report asks for this, and one Timestamp is far quicker than an index.
    day = pd.Timestamp(today())
    midnight = day.tz_localize(clock.zone, ambiguous=True, nonexistent="shift_forward")
    return midnight.timestamp() / 86_400
