"""The result of `assess_thickness`."""

from collections.abc import Hashable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from wearcast.core.arrays import FloatArray
from wearcast.core.forecast import BAND
from wearcast.core.measures.units import DAYS_PER_YEAR
from wearcast.core.register import JOINT
from wearcast.core.source import cited
from wearcast.fleet.changes import no_changes
from wearcast.fleet.expected_failures import expected_failures
from wearcast.jobs.result import JobResult
from wearcast.jobs.thickness.field_sheet import sheet_rows
from wearcast.jobs.thickness.readings import location_of
from wearcast.jobs.thickness.register.required import FORMULA
from wearcast.jobs.thickness.remeasure import reasons_by_location, remeasure_notes, remeasure_table
from wearcast.jobs.thickness.rule import rule_in_words
from wearcast.jobs.thickness.schedule import RANKING_YEARS, Schedule
from wearcast.jobs.thickness.tables import location_table, point_table, required_table

_SHEET_YEARS = 0.25  # How far ahead a field sheet reaches by default.


@dataclass(frozen=True, eq=False, repr=False)
class ThicknessResult(JobResult):
    """`table` has a row per location, the greatest risk first, and `points` a row per point.

    `remeasure` lists the reasons to take another reading, `offsets` the surveys that read high or
    low as a whole, and `changes` what has changed since the time `since`. `today`, `turnaround`,
    `due_by` and `since` are numbers on the register's clock.
    """

    points: pd.DataFrame
    remeasure: pd.DataFrame
    offsets: pd.DataFrame
    unit: str
    today: float
    turnaround: float | None
    due_by: float
    schedule: Schedule
    since: float | None = None
    changes: pd.DataFrame = field(default_factory=no_changes)

    @property
    def overdue(self) -> pd.DataFrame:
        """The locations whose due date has come, the earliest first."""
        return self.table[self.table["overdue"]].sort_values("due_date", kind="stable")

    @cached_property
    def required(self) -> pd.DataFrame:
        """The working of each location's required thickness. It is empty without pipe data."""
        return required_table(self.schedule, self.table)

    @property
    def tables(self) -> Mapping[str, pd.DataFrame]:
        """The lists besides `table` that are exported, by name."""
        overdue = self.overdue[["asset", "due_date", "due_by", "last_reading", "limit", "rank"]]
        return {
            "overdue": overdue,
            "remeasure": self.remeasure,
            "offsets": self.offsets,
            **({"points": self.points} if "point" in self.points else {}),
            **({"required": self.required} if len(self.required) else {}),
        }

    def field_sheet(self, due_by: Any = None) -> pd.DataFrame:
        """Every point of the locations that are due by a date, by circuit, with the reading below
        which to call the engineer. `wearcast.write_field_sheet` makes it a workbook to print."""
        clock = self.assessment.register.clock
        when = self.due_by if due_by is None else clock.number(due_by, "due_by")
        return sheet_rows(self.schedule, when)

    def predict(self, at: Any, quantiles: Sequence[float] = BAND) -> FloatArray:
        """As for an assessment. A location that is asked for without a point gives its governing
        point's readings."""
        frame = pd.DataFrame(at) if isinstance(at, dict) else at
        if "point" in self.table and isinstance(frame, pd.DataFrame):
            register = self.assessment.register
            headers = [register.columns[role] for role in register.naming_roles]
            naming = frame.filter(list(dict.fromkeys(["asset", *headers, "point", "Point"])))
            if len(naming.columns):
                names = naming.astype(str).agg(JOINT.join, axis=1).map(self._point_named)
                at = frame.drop(columns=naming.columns).assign(asset=names)
        return self.assessment.predict(at, quantiles)

    def life_quantiles(self, quantiles: Sequence[float] = BAND) -> pd.DataFrame:
        """Quantiles of each location's remaining life, each the shortest among its points."""
        forecast, schedule = self.assessment.life_quantiles(quantiles), self.schedule
        lives = schedule.shortest(schedule.from_start(forecast.to_numpy().T))
        return pd.DataFrame(lives.T[schedule.ranking], self.table["asset"], forecast.columns)

    def probability_before(self, time: Any) -> pd.Series:
        """Each location's chance of having reached its limit by then, at its likeliest point."""
        when, schedule = self.assessment.register.clock.number(time, "time"), self.schedule
        chances = schedule.greatest(schedule.chances(when))
        return pd.Series(chances[schedule.ranking], self.table["asset"], name="probability")

    def expected_failures(self, times: Any, level: float | None = None) -> pd.DataFrame:
        """As for an assessment, but it counts locations and not points."""
        points = (self.schedule.assets[at] for at in self.schedule.governing)
        locations = tuple(replace(point, name=location_of(point)) for point in points)
        counted = replace(self.assessment.register, assets=locations)
        return expected_failures(self.assessment, self.probability_before, times, level, counted)

    @cached_property
    def governing(self) -> dict[Hashable, Hashable]:
        """For each location, the name that its governing point has in `assessment`."""
        names = (self.schedule.names[at] for at in self.schedule.governing)
        return dict(zip(self.schedule.location_names, names, strict=True))

    def _point_named(self, name: str) -> Hashable:
        points = self.assessment.register.points_of(name)
        return self.governing[location_of(points[0])] if len(points) > 1 else name


def thickness_result(
    schedule: Schedule, turnaround: float | None, due_by: float | None
) -> ThicknessResult:
    assessment, register = schedule.assessment, schedule.assessment.register
    notes = [
        *(offset.note(register) for offset in schedule.offsets),
        *(note for note in assessment.notes if note.kind != "moving_away"),
        *remeasure_notes(schedule),
    ]
    notes = cited(notes, register.sources)
    points = point_table(schedule, turnaround)
    table = location_table(schedule, points)
    # Points follow the rank of their locations, each governing point first.
    rank = schedule.ranking.argsort()[schedule.location_codes]
    points = points.take(np.lexsort((~schedule.governs, rank))).reset_index(drop=True)
    remeasure = remeasure_table(notes, points)
    table["remeasure"] = reasons_by_location(remeasure, table["asset"])
    offsets = {
        "survey": register.clock.times([offset.start for offset in schedule.offsets]),
        "locations": [offset.locations for offset in schedule.offsets],
        "offset": [offset.size for offset in schedule.offsets],
        "corrected": [offset.corrected for offset in schedule.offsets],
    }
    return ThicknessResult(
        assessment,
        table,
        notes,
        _facts(schedule, table, turnaround),
        points,
        remeasure,
        pd.DataFrame(offsets),
        register.unit,
        schedule.today,
        turnaround,
        schedule.today + _SHEET_YEARS * schedule.year if due_by is None else due_by,
        schedule,
    )


def _facts(schedule: Schedule, table: pd.DataFrame, turnaround: float | None) -> dict[str, str]:
    register, low = schedule.assessment.register, schedule.assessment.settings.band[0]
    clock, out_of_all = register.clock, f"of {len(table)} locations"
    facts = {
        "Overdue": f"{table['overdue'].sum()} {out_of_all}, at {clock.text(schedule.today)}",
        "To measure again": f"{table['remeasure'].ne('').sum()} {out_of_all}",
    }
    if turnaround is not None:
        facts["Turnaround"] = (
            f"{(table['chance_before_turnaround'] >= low).sum()} {out_of_all} have a "
            f"{low * 100:g} % chance or more of reaching their limit before "
            f"{clock.text(turnaround)}"
        )
    facts |= rule_in_words(dict(zip(table["service_class"], table["cap_years"], strict=True)))
    if len(schedule.locations.pipes.table):
        facts["Required thickness"] = (
            f"B31.3-style, for straight pipe: the greater of {FORMULA} and the structural minimum, "
            "where the register gives none. No allowance for corrosion or mill tolerance is added."
        )
    if "point" in table:
        facts["Points"] = (
            "Each point has its own rates and life. A location shows the point that needs "
            "attention first, with the shortest life and earliest due date of any of its points."
        )
    return facts | {
        "Due date": (
            f"The earlier of the rule's and the date by which the forecast gives a {low * 100:g} % "
            "chance of having reached the limit."
        ),
        "Rank": f"By the chance of reaching the limit within {RANKING_YEARS:g} years of the last "
        "survey",
        "Rates": f"{register.unit or 'Thickness'} lost per year of {DAYS_PER_YEAR} days",
    }
