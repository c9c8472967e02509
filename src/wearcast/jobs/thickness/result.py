"""The result of `assess_thickness`."""

from collections.abc import Hashable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from wearcast.core.arrays import FloatArray
from wearcast.core.measures.units import DAYS_PER_YEAR
from wearcast.core.notes import Note
from wearcast.core.register import JOINT, Register
from wearcast.core.source import cited
from wearcast.fleet.changes import no_changes
from wearcast.jobs.result import BAND, JobResult
from wearcast.jobs.thickness import rule
from wearcast.jobs.thickness.readings import location_of
from wearcast.jobs.thickness.register.pipes import FORMULA
from wearcast.jobs.thickness.remeasure import remeasure_list, remeasure_notes
from wearcast.jobs.thickness.rounds import field_rows
from wearcast.jobs.thickness.schedule import RANKING_YEARS, Schedule
from wearcast.jobs.thickness.surveys import SurveyOffset
from wearcast.jobs.thickness.tabulating import location_table, point_table, required_table

_QUARTER = 0.25  # Years ahead that a field sheet covers by default.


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
        return field_rows(self.schedule, when)

    def predict(self, at: Any, quantiles: Sequence[float] = BAND) -> FloatArray:
        """As for an assessment. A location that is asked for without a point gives its governing
        point's readings."""
        frame = pd.DataFrame(at) if isinstance(at, dict) else at
        if "point" in self.table and isinstance(frame, pd.DataFrame):
            register = self.assessment.register
            own = [register.columns[role] for role in register.naming_roles]
            if naming := [
                c for c in dict.fromkeys(["asset", *own, "point", "Point"]) if c in frame
            ]:
                names = frame[naming].astype(str).agg(JOINT.join, axis=1).map(self._asset_called)
                at = frame.drop(columns=naming).assign(asset=names)
        return self.assessment.predict(at, quantiles)

    def life_quantiles(self, quantiles: Sequence[float] = BAND) -> pd.DataFrame:
        """Quantiles of each location's remaining life, each the shortest among its points."""
        forecast = self.assessment.life_quantiles(quantiles)
        lives = self.schedule.shortest(self.schedule.lives(forecast.to_numpy().T))
        return pd.DataFrame(lives.T[self.schedule.ranking], self._index, forecast.columns)

    def probability_before(self, time: Any) -> pd.Series:
        """Each location's chance of having reached its limit by then, at its likeliest point."""
        chances = self.schedule.chances(self.assessment.register.clock.number(time, "time"))
        worst = self.schedule.worst(chances, np.fmax)
        return pd.Series(worst[self.schedule.ranking], self._index, name="probability")

    @cached_property
    def governing(self) -> dict[Hashable, Hashable]:
        """For each location, the name that its governing point has in `assessment`."""
        names = (self.schedule.names[at] for at in self.schedule.governing)
        return dict(zip(self.schedule.sites[1], names, strict=True))

    def _asset_called(self, name: str) -> Hashable:
        points = self.assessment.register.points_of(name)
        return self.governing[location_of(points[0])] if len(points) > 1 else name

    @property
    def _counted(self) -> Register:
        points = (self.schedule.assets[at] for at in self.schedule.governing)
        assets = tuple(replace(point, name=location_of(point)) for point in points)
        return replace(self.assessment.register, assets=assets)

    @property
    def _index(self) -> pd.Index:
        return pd.Index(self.table["asset"])


def result_of(
    schedule: Schedule, turnaround: float | None, due_by: float | None
) -> ThicknessResult:
    assessment, offsets = schedule.assessment, schedule.offsets
    clock, unit = assessment.register.clock, assessment.register.unit
    found = [
        *(_offset_note(offset, clock.text(offset.start), unit) for offset in offsets),
        *(note for note in assessment.notes if note.kind != "moving_away"),
        *remeasure_notes(schedule),
    ]
    notes = cited(found, assessment.register.sources)
    points = point_table(schedule, turnaround)
    table = location_table(schedule, points)
    points = points.take(
        np.lexsort((~schedule.governs, schedule.ranking.argsort()[schedule.sites[0]]))
    )
    remeasure = remeasure_list(notes, points)
    reasons: dict[Hashable, dict[str, None]] = {}
    for name, reason in zip(remeasure["asset"].tolist(), remeasure["reason"].tolist(), strict=True):
        reasons.setdefault(name, {})[reason] = None
    table["remeasure"] = [", ".join(reasons.get(name, ())) for name in table["asset"].tolist()]
    surveys = {
        "survey": clock.times([offset.start for offset in offsets]),
        "locations": [offset.locations for offset in offsets],
        "offset": [offset.size for offset in offsets],
        "corrected": [offset.corrected for offset in offsets],
    }
    return ThicknessResult(
        assessment,
        table,
        notes,
        _facts(schedule, table, turnaround),
        points.reset_index(drop=True),
        remeasure,
        pd.DataFrame(surveys),
        unit,
        schedule.today,
        turnaround,
        schedule.today + _QUARTER * schedule.year if due_by is None else due_by,
        schedule,
    )


def _offset_note(offset: SurveyOffset, date: str, unit: str) -> Note:
    size = f"{abs(offset.size):.2g} {unit}".strip() + (" high" if offset.size > 0 else " low")
    message = f"The survey of {date} reads {size} across its {offset.locations} locations"
    if offset.corrected:
        where = "" if offset.corrected == offset.locations else f" at {offset.corrected} of them"
        message += (
            f", as with a new gauge or contractor. The forecast takes that offset out{where}; the "
            "rule uses the readings as typed. Check the gauge's calibration."
        )
    else:
        message += (
            ". That may be a new gauge or contractor, or it may be real, so its readings are used "
            "as typed. Check the gauge's calibration, and correct the register if it was off."
        )
    return Note("survey_offset", message)


def _facts(schedule: Schedule, table: pd.DataFrame, turnaround: float | None) -> dict[str, str]:
    register, low = schedule.assessment.register, schedule.assessment.settings.band[0]
    clock, everywhere = register.clock, f"of {len(table)} locations"
    facts = {
        "Overdue": f"{table['overdue'].sum()} {everywhere}, at {clock.text(schedule.today)}",
        "To measure again": f"{table['remeasure'].ne('').sum()} {everywhere}",
    }
    if turnaround is not None:
        facts["Turnaround"] = (
            f"{(table['chance_before_turnaround'] >= low).sum()} {everywhere} have a "
            f"{low * 100:g} % chance or more of reaching their limit before "
            f"{clock.text(turnaround)}"
        )
    used, caps = set(table["service_class"]), schedule.locations.caps
    facts |= rule.in_words({name: cap for name, cap in caps.items() if name in used})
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
