"""An assessment's lives in words and columns."""

import math
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from types import SimpleNamespace
from typing import Any

import numpy as np
import pandas as pd

from wearcast.core.measures.clock import today, today_on
from wearcast.fleet.assessment import Assessment
from wearcast.report.kinds.common import time_scale
from wearcast.report.parts import Column, figures
from wearcast.report.text import (
    Format,
    TimeScale,
    as_typed,
    dated,
    exact,
    listed,
    named,
    number,
    numbers,
    percent,
    titled,
    words,
)

PAST_LIMIT, OVERDUE, DUE_SOON = "past limit", "overdue", "due soon"
_ENDS = {"low": "Earliest", "median": "Median", "high": "Latest"}
_SOON = 0.2  # As a share of the longest record.


@dataclass(frozen=True)
class Lives:
    """Each `row` is one of the assessment's table, as `itertuples` gives it."""

    result: Assessment

    @cached_property
    def scale(self) -> TimeScale:
        return time_scale(self.result.register)

    @cached_property
    def today(self) -> float | None:
        """As a number on the clock, where the readings have dates or calendar years."""
        clock, as_of = self.scale.clock, self.result.settings.as_of
        if self._in_years and as_of is None:
            return today().year + today().timetuple().tm_yday / 366
        return today_on(clock, as_of) if clock.calendar else None

    @cached_property
    def _in_years(self) -> bool:
        """Whether the times are numbers such as 2024 that stand for calendar years."""
        if self.scale.clock.calendar or self.scale.unit != "years":
            return False
        return bool(self.result.table["last_time"].dropna().between(1900, 2200).all())

    @cached_property
    def as_of(self) -> Any:
        """The date that the user asked to judge from, if any."""
        clock, as_of = self.scale.clock, self.result.settings.as_of
        return clock.times(as_of)[0] if clock.calendar and as_of is not None else None

    @cached_property
    def soon(self) -> float:
        """How near the earliest end of life must be for an asset to be due soon."""
        longest = max(asset.signal.span for asset in self.result.register.assets)
        return self.scale.rounded(_SOON * longest)[0]

    @cached_property
    def soonest(self) -> pd.DataFrame:
        """The table in order of action, with each asset's `standing` today in words."""
        rows = self.result.table
        left = life = rows["life_low"].to_numpy(float)
        if self.today is not None:
            left = life + [self.result.models[name].now for name in rows["asset"]] - self.today
        spent, status = (rows["status"] == "past_limit").to_numpy(), rows["status"].map(words)
        urgent = [spent, (left < 0) | (life == 0), left <= self.soon]
        standing = np.select(urgent, [PAST_LIMIT, OVERDUE, DUE_SOON], status.to_numpy(str))
        beyond = (rows["last_reading"] - rows["limit"]).abs()
        order = np.lexsort((np.where(spent, -beyond, left), ~(urgent[1] | spent), ~spent))
        return rows.assign(standing=standing).take(order)

    @cached_property
    def limited(self) -> bool:
        return bool(self.result.table["limit"].notna().any())

    @cached_property
    def rate_unit(self) -> str:
        return self.scale.per(self.result.register.unit)

    @property
    def horizon(self) -> str:
        return self.scale.length(self.result.horizon)

    @cached_property
    def reading(self) -> Format:
        """The format of readings and limits."""
        return as_typed(self.result.table["last_reading"], self.result.table["limit"])

    def standing(self, standing: str) -> list[Any]:
        """The assets that stand so, most urgent first."""
        return [name for name, own in self._pairs("standing") if own == standing]

    def flagged(self, kind: str) -> list[Any]:
        """The assets that have a note of this kind, most urgent first."""
        return [name for name, flags in self._pairs("flags") if kind in flags]

    @cached_property
    def unknown(self) -> list[Any]:
        """The assets that have a limit, but too little data for a life."""
        life, limit = (self.soonest[name].to_numpy(float) for name in ("life_low", "limit"))
        return self.soonest["asset"][np.isnan(life) & ~np.isnan(limit)].tolist()

    @cached_property
    def upcoming(self) -> Any:
        """The row of the first asset whose earliest end of life is still ahead, if there is one."""
        row = self._row(len(self.standing(PAST_LIMIT)) + len(self.standing(OVERDUE)))
        return None if row is None or math.isnan(row.life_low) else row

    def _pairs(self, column: str) -> Iterator[tuple[Any, Any]]:
        return zip(self._lists["asset"], self._lists[column], strict=True)

    @cached_property
    def _lists(self) -> dict[str, list[Any]]:
        """Plain lists, which page one searches many times faster than it could the table."""
        return {name: self.soonest[name].tolist() for name in ("asset", "standing", "flags")}

    def _row(self, place: int) -> Any:
        return SimpleNamespace(**self.soonest.iloc[place]) if place < len(self.soonest) else None

    def headline(self) -> list[str]:
        """Which assets are past their limit, which may be by now, and which comes next."""
        spent, overdue, row = self.standing(PAST_LIMIT), self.standing(OVERDUE), self.upcoming
        said = []
        if len(spent) == 1:
            said.append(self._past_limit(self._row(0)))
        elif len(spent):
            said.append(f"{len(spent):,} assets are past their limit: {listed(spent)}.")
        if len(overdue) == 1:
            late = self._row(len(spent))
            said.append(f"{named(late.asset)} {self._reach(late)}.")
        elif len(overdue):
            many = f"{len(overdue):,} {'more' if said else 'assets'}"
            said.append(f"{many} may already have reached their limit: {listed(overdue)}.")
        if row is not None and math.isinf(row.life_low):
            none = "No other asset" if said else "Nothing"
            none += " that could be forecast" * bool(self.unknown)
            said.append(f"{none} is likely to reach its limit within {self.horizon}.")
        elif row is not None:
            said.append(f"{'Next, ' if said else ''}{named(row.asset)} {self._reach(row)}.")
        return said or ["There is not enough data to give a life."]

    def caption(self, row: Any) -> str:
        said = [f"{words(row.status).capitalize()}."]
        if not math.isnan(row.rate):
            said.append(f"Rate {number(row.rate * self.scale.size)} {self.rate_unit}.")
        if math.isinf(row.life_low):
            said.append(f"It is not likely to reach its limit within {self.horizon}.")
        elif row.status != "past_limit" and not math.isnan(row.life_low):
            said.append(f"It {self._reach(row)}.")
        return " ".join(said)

    def working(self, row: Any) -> list[str]:
        """The last reading, and the life that a ruler would give from it at the present rate."""
        if math.isnan(row.last_reading):
            return []
        last, rate = self.reading(row.last_reading), row.rate * self.scale.size
        said = f"Last reading {self.measure(row.last_reading)} {self.read_on(row)}."
        if row.status != "past_limit" and (row.limit - row.last_reading) * rate > 0:
            high, low = (last, self.reading(row.limit))[:: -1 if rate > 0 else 1]
            life = self.scale.length((row.limit - row.last_reading) / row.rate)
            margin = f"{high} − {f'({low})' if low.startswith('-') else low}"
            said += f" At this rate it lasts ({margin}) ÷ {number(abs(rate))} = {life} from then."
        return [said]

    def measure(self, value: float) -> str:
        return f"{self.reading(value)} {self.result.register.unit}".strip()

    def read_on(self, row: Any) -> str:
        if self.scale.clock.calendar:
            return dated(row.last_time, self.as_of)
        if self._in_years:
            return f"in {exact(row.last_time)}"
        return f"at {exact(row.last_time)} {self.scale.unit}".strip()

    def when(self, row: Any, end: str) -> str:
        """One end of life, as a date or as the time left."""
        if self.scale.clock.calendar:
            return self.scale.date(getattr(row, f"date_{end}"))
        return self.scale.length(getattr(row, f"life_{end}"))

    def within(self, row: Any) -> str:
        """The earliest end of a life that has no date."""
        as_of = self.result.settings.as_of
        start = "its last reading" if as_of is None else self.scale.clock.text(as_of)
        return f"{self.when(row, 'low')} of {start}"

    def has_passed(self, row: Any, end: str) -> bool:
        """Whether this end of its life is before today."""
        ended = self.result.models[row.asset].now + getattr(row, f"life_{end}")
        return self.today is not None and ended < self.today

    def read_past_limit(self, row: Any) -> bool:
        """Only a reading shows that an asset is past its limit. Otherwise it is a forecast."""
        current = self.result.models[row.asset].history.current
        return bool(current.margins(np.array(row.last_reading)) <= 0)

    def reading_columns(self, rows: pd.DataFrame) -> list[Column]:
        """The reading that governs, its limit, and when it was taken."""
        unit, scale = self.result.register.unit, self.scale
        last = figures(titled("Last reading", unit), rows["last_reading"], self.reading, spare=True)
        limit = figures(titled("Limit", unit), rows["limit"], self.reading, spare=True)
        times = rows["last_time"].where(rows["last_reading"].notna())
        if scale.clock.calendar:
            when = figures("Read on", times, scale.date, spare=True)
        else:
            when = figures(titled("Read at", scale.unit), times, as_typed(times), spare=True)
        return [last, limit, when] if self.limited else [last, when]

    def columns(self, rows: pd.DataFrame) -> list[Column]:
        """The three ends of life, as dates where the data has dates."""
        calendar, columns = self.scale.clock.calendar, []
        written = self.scale.date if calendar else numbers(self.result.table["life_median"])
        spent = (rows["status"] == "past_limit").to_numpy()
        for end, label in _ENDS.items():
            life = rows[f"life_{end}"].to_numpy(float)
            values = np.array(rows[f"date_{end}"] if calendar else life, object)
            label = f"{label} at limit" if calendar else titled(f"{label} life", self.scale.unit)
            values[np.isinf(life)], values[spent & (life == 0)] = "beyond", "reached"
            columns.append(
                figures(label, values, lambda v: v if isinstance(v, str) else written(v))
            )
        return columns

    def key(self, rows: pd.DataFrame | None = None, latest: bool = True) -> str:
        """How to read `columns` for these rows, with or without the last of the three."""
        settings, clock = self.result.settings, self.scale.clock
        start = "the last reading" if settings.as_of is None else clock.text(settings.as_of)
        what = "when the limit is reached" if clock.calendar else f"the life left after {start}"
        key = f"Earliest to latest is the {percent(settings.level)} interval of {what}."
        if not latest:
            chance = percent(settings.band[0])
            key = f"There is a {chance} chance of reaching the limit before the earliest."
            key += "" if clock.calendar else f" Lives count from {start}."
        rows = self.result.table if rows is None else rows
        if np.isinf(rows["life_high" if latest else "life_median"]).any():
            key += f' "Beyond" is more than {self.horizon} after {start}, where the forecast ends.'
        return key

    def _past_limit(self, row: Any) -> str:
        said = f"it read {self.measure(row.last_reading)} {self.read_on(row)}"
        limit = f"its limit of {self.measure(row.limit)}"
        if self.read_past_limit(row):
            return f"{named(row.asset)} is past {limit}: {said}."
        return f"{named(row.asset)} is likely to be past {limit}, though {said}."

    def _reach(self, row: Any) -> str:
        middle = "beyond the forecast" if math.isinf(row.life_median) else self.when(row, "median")
        if not row.life_low:
            return f"may already have reached its limit (median {middle})"
        reach = "may have reached" if self.has_passed(row, "low") else "may reach"
        dates = self.scale.clock.calendar
        when = f"as early as {self.when(row, 'low')}" if dates else f"within {self.within(row)}"
        return f"{reach} its limit {when} (median {middle})"
