"""Between the user's times and the plain numbers that the engines work on."""

import os
import re
import unicodedata
from dataclasses import dataclass, field
from datetime import date, timedelta, tzinfo
from functools import lru_cache
from numbers import Real
from typing import Any

import numpy as np
import pandas as pd

from wearcast.core.arrays import FloatArray
from wearcast.core.errors import InputError
from wearcast.core.measures.dates import Order, Written, dates_from_numbers
from wearcast.core.measures.units import factor, quantity_of

_MICROSECONDS_PER_DAY = 86_400e6
_LAST_DAY = 2_932_896.0  # 9999-12-31
_AMOUNT = re.compile(r"([+-]?(?:[1-9]\d{0,2}(?:[, ]\d{3})+|\d*)\.?\d*(?:e[+-]?\d+)?|inf) ?(\D*)")


@dataclass(frozen=True)
class Clock:
    """How a time column counts. Dates become days since 1970-01-01; numbers stay as they are.

    `order` is that of day, month and year where the user has stated one.
    """

    calendar: bool = False
    unit: str = ""
    zone: tzinfo | None = None
    order: Order | None = field(default=None, compare=False)

    @classmethod
    def of(cls, times: pd.Series, unit: str = "", order: Order | None = None) -> "Clock":
        """The clock of a column that already holds dates, durations or numbers."""
        if pd.api.types.is_datetime64_any_dtype(times):
            return cls(True, "days", times.dt.tz, order)
        return cls(False, "days" if pd.api.types.is_timedelta64_dtype(times) else unit)

    @property
    def days_per_unit(self) -> float | None:
        """How many days make one unit of the time column, if it says."""
        return factor(self.unit, "days") if quantity_of(self.unit) == "time" else None

    def number(self, time: Any, option: str | None = None) -> float:
        """One time argument, such as `as_of`, as a number. Messages name it `option`."""
        numbers = self.numbers(time, option)
        if len(numbers) != 1 or np.isnan(numbers[0]):
            raise self._refusal(time, option)
        return float(numbers[0])

    def span(self, length: Any, option: str | None = None) -> float:
        """A length of time, such as 180, "6 months" or a timedelta, in this clock's unit."""
        try:
            return self._amount(length, option)
        except InputError:
            raise
        except (TypeError, ValueError):
            example = ', or one with its unit such as "6 months"' if self.days_per_unit else ""
            message = f'{_named(option)} must be a number{example}; got "{length}".'
            raise InputError(message, option) from None

    def whole_days(self, numbers: FloatArray) -> Any:
        """Numbers as the user's times, with dates rounded down to the day."""
        times = self.times(numbers)
        return times.tz_localize(None).normalize() if self.calendar else times

    def numbers(self, times: Any, option: str | None = None) -> FloatArray:
        """One time or many as numbers, with NaN for a blank. Every time argument is read here.

        Beside dates, a time is a date in any spelling that a file may use, a year or "today".
        Beside numbers, it is a number, which may carry a unit as "5000 h" does.
        """
        column = pd.Series(times if pd.api.types.is_list_like(times) else [times])
        kind = column.dtype.kind
        if self.calendar and kind == "M":
            return self._days(pd.DatetimeIndex(column))
        if not self.calendar and kind in "iuf":
            return column.to_numpy(float, na_value=np.nan)
        if not self.calendar and kind == "m":
            return (column / pd.Timedelta(days=1)).to_numpy(float) * self._factor("days", option)
        codes, found = column.factorize()
        return np.array([*(self._one(time, option) for time in found), np.nan])[codes]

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

    def _one(self, time: Any, option: str | None) -> float:
        try:
            if self.calendar:
                return float(self._days(self._date(time, option))[0])
            return self._amount(time, option)
        except InputError:
            raise
        except (TypeError, ValueError):
            raise self._refusal(time, option) from None

    def _refusal(self, time: Any, option: str | None) -> InputError:
        held = "dates" if self.calendar else "numbers"
        wanted = "a date, written as 2029-04-01" if self.calendar else "a number"
        message = (
            f'The time column holds {held}, so {_named(option)} must be {wanted}; got "{time}".'
        )
        return InputError(message, option)

    def _days(self, dates: pd.DatetimeIndex) -> FloatArray:
        if dates.tz is None and self.zone is not None:
            dates = dates.tz_localize(self.zone, ambiguous=True, nonexistent="shift_forward")
        return np.where(dates.isna(), np.nan, dates.as_unit("us").asi8 / _MICROSECONDS_PER_DAY)

    def _date(self, time: Any, option: str | None) -> pd.DatetimeIndex:
        time = time.to_timestamp() if isinstance(time, pd.Period) else time
        if isinstance(time, date | np.datetime64):
            return pd.DatetimeIndex([time])
        if (text := _text(time)) in ("today", "now"):
            return pd.DatetimeIndex([today()])
        if re.fullmatch(r"\d+\.?\d*", text) and (
            found := dates_from_numbers(np.array([float(text)]))
        ):
            return found[0]
        written = Written.of([text])
        orders: list[Order] = ["day/month/year", "month/day/year", "year/month/day"]
        days = {order: written.days(order) for order in orders}
        fitting = {order: day[0] for order, day in days.items() if not np.isnan(day[0])}
        if not fitting:
            raise ValueError(text)
        if self.order not in fitting and len(set(fitting.values())) > 1:
            raise InputError(
                f'{_named(option)} is "{time}", which fits more than one order of day, month and '
                "year. Write it as 2029-04-01.",
                option,
            )
        return written.moments(days[self.order if self.order in fitting else next(iter(fitting))])

    def _amount(self, amount: Any, option: str | None) -> float:
        if isinstance(amount, timedelta | np.timedelta64):
            return pd.Timedelta(amount) / pd.Timedelta(days=1) * self._factor("days", option)
        if isinstance(amount, Real) and not isinstance(amount, bool):
            return float(amount)
        if not (match := _AMOUNT.fullmatch(_text(amount))):
            raise ValueError(amount)
        number = float(re.sub("[, ]", "", match[1]))
        if match[2] and not self.unit:
            message = f'{_named(option)} is in "{match[2]}", but the time column names no unit.'
            raise InputError(f"{message} Give a plain number.", option)
        return number * self._factor(match[2], option)

    def _factor(self, unit: str, option: str | None) -> float:
        return factor(unit, self.unit, _named(option), option)


def _named(option: str | None) -> str:
    return f"`{option}`" if option else "a time"


def _text(time: Any) -> str:
    return " ".join(unicodedata.normalize("NFKC", str(time)).lower().split())


def today() -> date:
    """The local date. Set WEARCAST_TODAY=2027-01-31 to repeat an earlier run, or in a test."""
    fixed = os.environ.get("WEARCAST_TODAY")
    try:
        return date.fromisoformat(fixed) if fixed else date.today()
    except ValueError:
        raise InputError(
            f'WEARCAST_TODAY must be a date, written as 2027-01-31; got "{fixed}".'
        ) from None


def end_of_today() -> float:
    """The coming midnight, in days since 1970."""
    return float(np.datetime64(today(), "D").astype(np.int64) + 1)


def today_on(clock: Clock, as_of: float | None = None) -> float | None:
    """The time by which things are judged overdue, as a number on the clock: `as_of` if it is
    given, or else the start of today. Times that are not dates have no today."""
    if as_of is not None or not clock.calendar:
        return as_of
    return _start_of(today(), clock)


@lru_cache(maxsize=8)
def _start_of(day: date, clock: Clock) -> float:
    """Cached, because every chart of a large report needs it."""
    return float(clock.numbers(day.isoformat())[0])
