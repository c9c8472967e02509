"""A thickness result with the standings, formats and phrases that its report shares."""

import math
from collections import defaultdict
from collections.abc import Hashable
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from wearcast.core.asset import Signal
from wearcast.jobs.thickness.result import ThicknessResult
from wearcast.report.kinds.assessment.view import AssessmentView
from wearcast.report.text import (
    BLANK,
    Format,
    asset_name,
    deadline,
    exact,
    quantity,
    reading_format,
    time_text,
)

AT_LIMIT = "at or under required"
PROBABLY_AT_LIMIT = "probably at required"
DUE_SOON = "due within a year"
_REASONS = {
    "at limit": "at required thickness",
    "half life": "half the life",
    "short life": "short life of a vessel",
    "forecast": "earliest forecast life",
    "no reading": "never read",
}


def years_text(life: float) -> str:
    return "no end" if math.isinf(life) else BLANK if math.isnan(life) else f"{life:,.1f}"


class ThicknessView:
    """A thickness result as it stands today. `forecast` is the assessment of its points."""

    def __init__(self, result: ThicknessResult) -> None:
        self.result, self.unit = result, result.unit
        self.forecast = AssessmentView(result.assessment)
        self.clock = self.forecast.clock

    @cached_property
    def rows(self) -> pd.DataFrame:
        """The table, with each location's `standing` and the `reason` for its date in words."""
        rows, result = self.result.table, self.result
        standings = {
            AT_LIMIT: rows["rule_life_years"] == 0,
            PROBABLY_AT_LIMIT: rows["status"] == "past_limit",
            "overdue": rows["overdue"],
            "no required thickness": rows["limit"].isna(),
            DUE_SOON: self.clock.numbers(rows["due_date"]) <= result.today + result.schedule.year,
        }
        standing = np.select(list(standings.values()), list(standings), "not yet due")
        reasons = [
            _REASONS.get(due_by) or f"{cap:g}-year maximum"
            for due_by, cap in zip(rows["due_by"].tolist(), rows["cap_years"].tolist(), strict=True)
        ]
        if "point" in rows:
            other_point = (rows["due_point"] != rows["point"]) & rows["due_point"].notna()
            for place in np.flatnonzero(other_point & (rows["due_date"] < rows["rule_date"])):
                reasons[place] += f", at point {exact(rows['due_point'].iloc[place])}"
        return rows.assign(standing=standing, reason=reasons)

    @cached_property
    def thickness(self) -> Format:
        """One format for last readings and limits. A limit from pipe data gets the readings'
        decimals, or two more if that is what it takes to tell it from its last reading."""
        points = self.result.points
        from_pipe_data = len(self.result.schedule.locations.pipes.table)
        typed_limits = [] if from_pipe_data else points["limit"].unique()
        usual = reading_format(points["last_reading"], typed_limits)
        readings, limits = points[["last_reading", "limit"]].to_numpy(float).T
        close = np.isclose(readings, limits, rtol=0.02) & (readings != limits)
        pairs = list(zip(readings[close].tolist(), limits[close].tolist(), strict=True))
        if not any(usual(reading) == usual(limit) for reading, limit in pairs):
            return usual
        decimals = len(usual(pairs[0][0]).partition(".")[2]) + 2
        return lambda wall: BLANK if math.isnan(wall) else f"{wall:,.{decimals}f}"

    @cached_property
    def records(self) -> dict[Hashable, tuple[Signal, float]]:
        """For each location, its governing point's readings as typed and its due time."""
        schedule = self.result.schedule
        signals = [schedule.assets[place].signal for place in schedule.governing]
        due = schedule.location_due.tolist()
        return dict(zip(schedule.location_names, zip(signals, due, strict=True), strict=True))

    @cached_property
    def pipes(self) -> dict[Hashable, Any]:
        """For each location that has pipe data, its row of them."""
        return {row.asset: row for row in self.result.required.itertuples()}

    @cached_property
    def point_phrases(self) -> dict[Hashable, list[str]]:
        """For each location, a phrase on each of its points."""
        phrases, points = defaultdict(list), self.result.points
        if "point" in points:
            shown = points[["location", "point", "last_reading", "last_time", "rule_life_years"]]
            for location, point, reading, time, life in shown.itertuples(index=False, name=None):
                read = f"{self.thickness(reading)} on {time_text(time)}"
                left = f"{life:.1f} years" if math.isfinite(life) else years_text(life)
                phrases[location].append(f"{exact(point)}: {read}, {left}")
        return phrases

    def quantity(self, thickness: float) -> str:
        return quantity(self.thickness(thickness), self.unit)

    def advice(self, row: Any) -> str:
        if row.standing == AT_LIMIT:
            action = "Confirm the reading now; then repair, replace or re-rate."
        elif row.standing == PROBABLY_AT_LIMIT:
            action = "Inspect now: it is probably at its required thickness."
        elif row.overdue:
            action = "Inspect now: it is overdue."
        elif self.clock.calendar:
            action = deadline("Inspect", row.due_date, self.forecast.as_of_date)
        else:
            action = f"Inspect by {time_text(row.due_date)}."
        return f"{action} Measure again ({row.remeasure})." if row.remeasure else action


def location_name(row: Any) -> str:
    """A location, with its governing point if it has several."""
    point = getattr(row, "point", None)
    return asset_name(row.asset) + ("" if pd.isna(point) else f" (point {exact(point)})")
