"""An assessment's lives in words and columns."""

import math
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from wearcast.fleet.assessment import Assessment
from wearcast.report.kinds.common import time_scale
from wearcast.report.parts import Column, figures
from wearcast.report.text import TimeScale, named, number, numbers, percent, titled, words

_ENDS = {"low": "Earliest", "median": "Median", "high": "Latest"}
_CAUTIONS = {
    "too_few_readings": "It has few readings.",
    "no_trend": "It has no clear trend.",
    "remeasure": "Re-measure: the last reading is suspect.",
    "speed_up": "It has sped up.",
    "unmeasured": "It has not been read since its renewal.",
}


@dataclass(frozen=True)
class Lives:
    """Each `row` is one of the assessment's table, as `itertuples` gives it."""

    result: Assessment

    @cached_property
    def scale(self) -> TimeScale:
        return time_scale(self.result.register)

    @cached_property
    def soonest(self) -> pd.DataFrame:
        """The table in order of action. Lives count from each asset's own last reading, so on a
        calendar a long one may end before a short one."""
        rows = self.result.table
        if not self.scale.clock.calendar:
            return rows
        due = rows["date_low"].mask(rows["status"] == "past_limit")
        return rows.take(
            np.lexsort((self.scale.clock.numbers(due), rows["status"] != "past_limit"))
        )

    @property
    def limited(self) -> bool:
        return bool(self.result.table["limit"].notna().any())

    @property
    def rate_unit(self) -> str:
        return self.scale.per(self.result.register.unit)

    @property
    def horizon(self) -> str:
        return self.scale.length(self.result.horizon)

    def headline(self) -> list[str]:
        """Which assets are past their limit, and which comes next."""
        rows, said = self.soonest, []
        spent = rows["status"] == "past_limit"
        if spent.sum() == 1:
            said.append(f"{named(rows['asset'][spent].iloc[0])} is past its limit.")
        elif spent.any():
            said.append(f"{spent.sum():,} assets are past their limit.")
        row: Any
        for row in rows[~spent & rows["life_low"].notna()].head(1).itertuples():
            if math.isinf(row.life_low):
                none = "No other asset" if said else "Nothing"
                within = f"within the horizon of {self.horizon}"
                said.append(f"{none} is likely to reach its limit {within}.")
            else:
                said.append(f"{'Next, ' if said else ''}{named(row.asset)} {self._reach(row)}.")
        return said or ["There is not enough data to give a life."]

    def advice(self, row: Any) -> str:
        if row.status == "past_limit":
            advice = "Act now: it is past its limit."
        elif math.isnan(row.limit):
            advice = "Give it a limit."
        elif math.isnan(row.life_low):
            advice = "Not enough data: measure again."
        elif math.isinf(row.life_low):
            advice = "Nothing is due: its life is beyond the horizon."
        elif self.scale.clock.calendar and row.date_low < self._latest:
            advice = "Inspect now: it may have reached its limit since it was last read."
        else:
            by = "by" if self.scale.clock.calendar else "within"
            advice = f"Inspect {by} {self._when(row, 'low')}."
        flags = [row.status] * math.isfinite(row.life_low) + row.flags.split(", ")
        return " ".join([advice, *filter(None, map(_CAUTIONS.get, flags))])

    def caption(self, row: Any) -> str:
        said = [f"{words(row.status).capitalize()}."]
        if not math.isnan(row.rate):
            said.append(f"Rate {number(row.rate * self.scale.size)} {self.rate_unit}.")
        if math.isinf(row.life_low):
            said.append("Its life is beyond the horizon.")
        elif row.status != "past_limit" and not math.isnan(row.life_low):
            said.append(f"It {self._reach(row)}.")
        return " ".join(said)

    def columns(self, rows: pd.DataFrame) -> list[Column]:
        """The three ends of life, as dates where the data has dates."""
        calendar, columns = self.scale.clock.calendar, []
        written = self.scale.date if calendar else numbers(rows["life_median"])
        spent = rows["status"] == "past_limit"
        for end, label in _ENDS.items():
            life = rows[f"life_{end}"]
            values = (rows[f"date_{end}"] if calendar else life).astype(object)
            label = label if calendar else titled(f"{label} life", self.scale.unit)
            values = values.mask(np.isinf(life), "beyond").mask(spent & (life == 0), "reached")
            columns.append(
                figures(label, values, lambda v: v if isinstance(v, str) else written(v))
            )
        return columns

    def key(self) -> str:
        """How to read `columns`."""
        settings, clock = self.result.settings, self.scale.clock
        start = "the last reading" if settings.as_of is None else clock.text(settings.as_of)
        what = "when the limit is reached" if clock.calendar else f"the life left after {start}"
        key = f"Earliest to latest is the {percent(settings.level)} interval of {what}."
        if np.isinf(self.result.table["life_high"]).any():
            key += f' "Beyond" is beyond the horizon, {self.horizon} after {start}.'
        return key

    @cached_property
    def _latest(self) -> Any:
        return self.result.table["last_time"].max()

    def _reach(self, row: Any) -> str:
        soon = "as early as" if self.scale.clock.calendar else "in as little as"
        middle = "beyond the horizon" if math.isinf(row.life_median) else self._when(row, "median")
        return f"may reach its limit {soon} {self._when(row, 'low')} (median {middle})"

    def _when(self, row: Any, end: str) -> str:
        if self.scale.clock.calendar:
            return self.scale.date(getattr(row, f"date_{end}"))
        return self.scale.length(getattr(row, f"life_{end}"))
