"""The result of `assess_thickness`: a schedule as tables, and its facts in words."""

from collections.abc import Hashable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from wearcast.core.arrays import FloatArray
from wearcast.core.forecast import BAND, ENDS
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
        rows, pipes = self.table, self.schedule.locations.pipes.table
        if not len(pipes):
            return pd.DataFrame()
        working = pipes.loc[[self.governing[name] for name in rows["asset"]]].reset_index(drop=True)
        table = rows.filter(["asset", "nominal"]).join(working)
        return table.assign(
            limit=rows["limit"],
            last_reading=rows.get("thinnest_reading", rows["last_reading"]),
            allowed_pressure=rows["allowed_pressure"],
        )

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
    points = _point_table(schedule, turnaround)
    table = _location_table(schedule, points)
    # Points follow the rank of their locations, each governing point first.
    rank = schedule.ranking.argsort()[schedule.location_codes]
    points = points.take(np.lexsort((~schedule.governs, rank))).reset_index(drop=True)
    remeasure = remeasure_table(notes, points)
    table["remeasure"] = reasons_by_location(remeasure, table["asset"])
    offsets = pd.DataFrame(schedule.offsets, columns=["survey", "locations", "offset", "corrected"])
    return ThicknessResult(
        assessment,
        table,
        notes,
        _facts(schedule, table, turnaround),
        points,
        remeasure,
        offsets.assign(survey=register.clock.times(offsets["survey"].to_numpy(float))),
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


def _point_table(schedule: Schedule, turnaround: float | None) -> pd.DataFrame:
    """The assessment's table with the rule's working and the due dates beside it."""
    table, clock = schedule.assessment.table.copy(), schedule.assessment.register.clock
    working, locations = schedule.working, schedule.locations
    table.insert(1, "location", pd.Series(schedule.location).infer_objects())
    points = pd.Series([asset.point for asset in schedule.assets], dtype=object)
    if points.notna().any():
        table.insert(2, "point", points)
    # A wall cannot grow, so one that seems to is listed as growth and has no trend.
    status = table["status"].replace("moving_away", "no_trend")
    last, has_reading = schedule.last, np.isfinite(schedule.last.time)
    columns: dict[str, Any] = {
        "flags": table["flags"].str.replace("moving_away", "growth"),
        "status": status.mask(schedule.past_limit, "past_limit"),
        "last_time": table["last_time"].mask(has_reading, pd.Series(clock.times(last.time))),
        "last_reading": np.where(has_reading, last.wall, table["last_reading"]),
        "service_class": schedule.service_class.tolist(),
        "cap_years": schedule.cap,
    }
    readings = {"first": working.first, "previous": working.previous, "rule": working.last}
    for name, reading in readings.items():
        columns |= {f"{name}_time": clock.times(reading.time), f"{name}_reading": reading.wall}
    columns |= {
        "long_term_rate": working.long_term_rate,
        "short_term_rate": working.short_term_rate,
        "rule_life_years": schedule.rule_life,
        **_life_columns(schedule, schedule.life, schedule.life_ends),
        "rule_date": clock.whole_days(schedule.rule_due),
        "due_date": clock.whole_days(schedule.due),
        "due_by": schedule.due_reason,
        "overdue": schedule.due <= schedule.today,
    }
    if np.isfinite(locations.nominal).any():
        columns["nominal"] = locations.nominal[schedule.places]
    if len(locations.pipes.table):
        walls = pd.Series(last.wall, pd.Index(schedule.names, dtype=object))
        columns["allowed_pressure"] = locations.pipes.allowed_pressure(walls)
    if turnaround is not None:
        columns["chance_before_turnaround"] = schedule.chances(turnaround)
    return table.assign(**columns)


def _location_table(schedule: Schedule, points: pd.DataFrame) -> pd.DataFrame:
    """Each location's governing point, with the shortest life, the earliest due date and the
    greatest chance of any of its points. The greatest risk comes first."""
    table = points.take(schedule.governing).drop(columns="asset")
    if "point" in table:
        life_ends = np.array([schedule.least(ends) for ends in schedule.life_ends])
        first_due = points.take(schedule.first_due)
        table = table.assign(
            **_life_columns(schedule, schedule.shortest(schedule.life), life_ends),
            **{name: first_due[name].array for name in ("due_date", "due_by", "overdue")},
            due_point=first_due["point"].array,
            points=np.bincount(schedule.location_codes),
            thinnest_reading=schedule.least(schedule.last.wall),
        )
        worst = {"chance_before_turnaround": schedule.greatest, "allowed_pressure": schedule.least}
        for name in worst.keys() & set(table):
            table[name] = worst[name](points[name].to_numpy())
    table = table.take(schedule.ranking).rename(columns={"location": "asset"})
    return table.reset_index(drop=True).assign(rank=np.arange(len(table)) + 1)


def _life_columns(schedule: Schedule, life: FloatArray, life_ends: FloatArray) -> dict[str, Any]:
    clock = schedule.assessment.register.clock
    columns = {f"life_{end}": life[at] for at, end in enumerate(ENDS)}
    columns |= {f"life_{end}_years": life[at] / schedule.year for at, end in enumerate(ENDS)}
    if clock.calendar:
        columns |= {f"date_{end}": clock.times(life_ends[at]) for at, end in enumerate(ENDS)}
    return columns
