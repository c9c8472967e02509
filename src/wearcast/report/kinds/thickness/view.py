"""A thickness register's figures in words, and the working by which to check them by hand."""

import math
from collections.abc import Hashable, Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from wearcast.core.asset import Signal
from wearcast.jobs.thickness.result import ThicknessResult
from wearcast.report.text import BLANK, Format, as_typed, day, exact, named, number, percent

AT_LIMIT, PROBABLY, OVERDUE = "at or under required", "probably at required", "overdue"
DUE_SOON, NO_LIMIT, IN_ORDER = "due within a year", "no required thickness", "not yet due"
_WHY = {
    "at limit": "at required thickness",
    "half life": "half the life",
    "short life": "short life of a vessel",
    "forecast": "earliest forecast life",
    "no reading": "never read",
}


def when(time: Any) -> str:
    return exact(round(time, 2)) if isinstance(time, float) else day(time)


def years(life: float) -> str:
    return "no end" if math.isinf(life) else BLANK if math.isnan(life) else f"{life:,.1f}"


def why(due_by: str, cap: float) -> str:
    """What sets a due date."""
    return _WHY.get(due_by) or f"{cap:g}-year maximum"


@dataclass(frozen=True, eq=False)
class Walls:
    """Each `row` is one of the result's tables, as `itertuples` gives it."""

    result: ThicknessResult

    @cached_property
    def rows(self) -> pd.DataFrame:
        """The result's table, with each location's `standing` and `why` it is due, in words."""
        rows, result = self.result.table, self.result
        due = result.assessment.register.clock.numbers(rows["due_date"])
        standings = {
            AT_LIMIT: rows["rule_life_years"] == 0,
            PROBABLY: rows["status"] == "past_limit",
            OVERDUE: rows["overdue"],
            NO_LIMIT: rows["limit"].isna(),
            DUE_SOON: due <= result.today + result.schedule.year,
        }
        causes = list(map(why, rows["due_by"].tolist(), rows["cap_years"].tolist()))
        if "point" in rows:
            other = (rows["due_point"] != rows["point"]) & rows["due_point"].notna()
            for at in np.flatnonzero(other & (rows["due_date"] < rows["rule_date"])):
                causes[at] += f", at point {exact(rows['due_point'].iloc[at])}"
        standing = np.select(list(standings.values()), list(standings), IN_ORDER)
        return rows.assign(standing=standing, why=causes)

    @cached_property
    def typed(self) -> Format:
        """One format for last readings and limits. A limit from pipe data gets the readings'
        decimals, or more if that is what it takes to tell it from its last reading."""
        points, schedule = self.result.points, self.result.schedule
        worked_out = len(schedule.locations.pipes.table)
        stated = [] if worked_out else points["limit"].unique()
        usual = as_typed(points["last_reading"], stated)
        pairs = points[["last_reading", "limit"]].to_numpy(float)
        close = pairs[
            np.isclose(pairs[:, 0], pairs[:, 1], rtol=0.02) & (pairs[:, 0] != pairs[:, 1])
        ]
        if any(usual(reading) == usual(limit) for reading, limit in close.tolist()):
            places = len(usual(close.item(0)).partition(".")[2]) + 2
            return lambda wall: BLANK if math.isnan(wall) else f"{wall:,.{places}f}"
        return usual

    @cached_property
    def records(self) -> dict[Hashable, tuple[Signal, float]]:
        """For each location, its governing point's readings as typed and its due time."""
        schedule = self.result.schedule
        signals = [schedule.assets[at].signal for at in schedule.governing]
        due = schedule.location_due.tolist()
        return dict(zip(schedule.location_names, zip(signals, due, strict=True), strict=True))

    def full(self, thickness: float) -> str:
        """As `typed`, but with any further digits that a check by hand needs."""
        return max(self.typed(thickness), f"{thickness:.5g}", key=len)

    def wall(self, thickness: float) -> str:
        return f"{self.typed(thickness)} {self.result.unit}".strip()

    def place(self, row: Any) -> str:
        point = getattr(row, "point", None)
        return named(row.asset) + ("" if pd.isna(point) else f" (point {exact(point)})")

    def working(self, row: Any) -> list[str]:
        """How a location's row comes from its readings."""
        lines = [*self._required(row), *self._rule(row)]
        if math.isfinite(row.life_low_years) and row.life_low_years > 0:
            low = percent(self.result.assessment.settings.band[0])
            lines.append(
                f"Forecast: a {low} chance that the life is under {row.life_low_years:.1f} years."
            )
        lines.append(f"Due date: {when(row.due_date)} ({row.why}).")
        if len(points := self._points.get(row.asset, ())) > 1:
            lines.append(f"Last readings and lives by the rule: {'; '.join(points)}.")
        return lines

    def _rule(self, row: Any) -> Iterator[str]:
        last, unit = self.typed(row.rule_reading), f"{self.result.unit} a year".strip()
        rates = [
            ("Long", row.first_time, row.first_reading, row.long_term_rate),
            ("Short", row.previous_time, row.previous_reading, row.short_term_rate),
        ]
        for term, time, reading, rate in rates:
            if not math.isnan(rate):
                span = row.rule_time - time
                span = span if isinstance(span, float) else span.total_seconds() / 86_400
                yield (
                    f"{term}-term rate: ({self.full(reading)} − {last}) / "
                    f"{span / self.result.schedule.year:.2f} years = {number(rate)} {unit}, from "
                    f"{when(time)} to {when(row.rule_time)}."
                )
        life, rate = row.rule_life_years, max(row.long_term_rate, row.short_term_rate)
        if life == 0:
            yield f"Life by the rule: none, as {last} is at or under {self.typed(row.limit)}."
        elif math.isinf(life):
            yield "Life by the rule: no end, as no wall has been lost."
        elif not math.isnan(life):
            margin = f"({last} − {self.full(row.limit)})"
            yield f"Life by the rule: {margin} / {number(rate)} = {life:.1f} years."

    def _required(self, row: Any) -> Iterator[str]:
        pipe, pipes = self._pipes.get(row.asset), self.result.schedule.locations.pipes
        if pipe is None or math.isnan(pipe.pressure_thickness):
            return
        p, s = pipe.design_pressure, pipe.allowable_stress * pipes.stress_factor
        strength = f"{s:.5g} × {pipe.joint_efficiency:g} × {pipe.weld_factor:g}"
        least = pipe.structural_minimum
        yield (
            f"For pressure, in {pipes.pressure_unit}: {p:.5g} × {pipe.outside_diameter:.4g} / "
            f"(2 × ({strength} + {p:.5g} × {pipe.y_coefficient:g})) = "
            f"{pipe.pressure_thickness:.4g} {self.result.unit}."
            + (
                ""
                if math.isnan(least)
                else f" The structural minimum is {self.full(least)} {self.result.unit}."
            )
        )
        if not math.isnan(pipe.allowed_pressure):
            allowed = f"{number(pipe.allowed_pressure)} {pipes.pressure_unit}"
            yield f"A wall of {self.wall(pipe.last_reading)} allows {allowed}."

    @cached_property
    def _pipes(self) -> dict[Hashable, Any]:
        return {row.asset: row for row in self.result.required.itertuples()}

    @cached_property
    def _points(self) -> dict[Hashable, list[str]]:
        found: dict[Hashable, list[str]] = {}
        if "point" in (points := self.result.points):
            shown = points[["location", "point", "last_reading", "last_time", "rule_life_years"]]
            for location, point, reading, time, life in shown.itertuples(index=False, name=None):
                left = f"{life:.1f} years" if math.isfinite(life) else years(life)
                said = f"{exact(point)}: {self.typed(reading)} on {when(time)}, {left}"
                found.setdefault(location, []).append(said)
        return found
