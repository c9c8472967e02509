"""The next inspection for every location in a thickness register."""

from collections.abc import Hashable, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Unpack

import numpy as np
import pandas as pd

from wearcast.core.clock import DAYS_PER_YEAR, Clock
from wearcast.core.notes import Note
from wearcast.core.options import Readings, picked, with_options
from wearcast.core.progress import Progress, silent
from wearcast.fleet.assess import assess_register
from wearcast.fleet.assessment import Assessment
from wearcast.jobs.result import JobResult
from wearcast.jobs.thickness import rule
from wearcast.jobs.thickness.interface import ThicknessOptions
from wearcast.jobs.thickness.locations import Locations, read_locations
from wearcast.jobs.thickness.remeasure import doubts, gauge_scatter
from wearcast.jobs.thickness.schedule import OUTLOOK, ranked, remeasure_list, schedule
from wearcast.jobs.thickness.surveys import Offset, find_offsets, without_offsets
from wearcast.pipeline.options import ForecastOptions, WorkerOptions
from wearcast.pipeline.settings import Settings
from wearcast.pipeline.workers import Workers
from wearcast.tables.options import ReadingOptions
from wearcast.tables.reader import load


@dataclass(frozen=True, eq=False, repr=False)
class ThicknessResult(JobResult):
    """`table` has a row per location, the greatest risk first.

    `remeasure` lists the reasons to take another reading, and `offsets` the surveys that read high
    or low as a whole. `today` and `turnaround` are numbers on the register's clock.
    """

    remeasure: pd.DataFrame
    offsets: pd.DataFrame
    unit: str
    today: float
    turnaround: float | None

    @property
    def overdue(self) -> pd.DataFrame:
        """The locations whose due date has come, the earliest first."""
        return self.table[self.table["overdue"]].sort_values("due_date", kind="stable")

    @property
    def tables(self) -> Mapping[str, pd.DataFrame]:
        overdue = self.overdue[["asset", "due_date", "due_by", "last_reading", "limit", "rank"]]
        return {"overdue": overdue, "remeasure": self.remeasure, "offsets": self.offsets}


@with_options
def assess_thickness(
    table: Readings, *, progress: Progress = silent, **options: Unpack[ThicknessOptions]
) -> ThicknessResult:
    """Give each location its corrosion rates, its remaining life and its next inspection date.

    The date is the earlier of an API 570/510-style rule's and the low end of the forecast life.
    Columns that are not named are found by their headers. What is overdue is judged from `as_of`,
    or else from today.
    """
    caps = rule.caps_from(options["cap"])
    source = load(table, **picked(ReadingOptions, options))
    roles = ("asset", "time", "value", "below", "group", "nominal", "installed", "service_class")
    named = {role: options.get(role) for role in roles}
    locations = read_locations(source, named, options["events"], options["unit"])
    clock, times = locations.register.clock, (options["as_of"], options["turnaround"])
    now, stop = (None if t is None else float(clock.numbers(t)[0]) for t in times)
    settings = Settings(**picked(ForecastOptions, options, as_of=now))
    workers = Workers(**picked(WorkerOptions, options), progress=progress)
    assessment, offsets = _assessed(locations, settings, workers)
    return _decided(assessment, locations, offsets, caps, stop)


def _assessed(
    locations: Locations, settings: Settings, workers: Workers
) -> tuple[Assessment, list[Offset]]:
    """The forecast, made from readings with the surveys' offsets taken out."""
    register, now = locations.register, settings.as_of
    known = [asset if now is None else asset.until(now) for asset in register.assets]
    offsets = find_offsets(known, locations.year)
    notes = [_offset_note(offset, register.clock, register.unit) for offset in offsets]
    assets = tuple(without_offsets(asset, offsets) for asset in register.assets)
    register = replace(register, assets=assets, notes=(*register.notes, *notes))
    return assess_register(register, settings, workers), offsets


def _decided(
    assessment: Assessment,
    locations: Locations,
    offsets: Sequence[Offset],
    caps: Mapping[str, float],
    turnaround: float | None,
) -> ThicknessResult:
    clock, unit, year = locations.register.clock, locations.register.unit, locations.year
    histories = {name: case.history for name, case in assessment.cases.items()}
    workings = {}
    for asset in locations.register.assets:
        history = histories[asset.name]
        typed = asset.signal.select(slice(len(history.asset.signal)))
        workings[asset.name] = rule.working_for(history, typed, year)
    today = _today(assessment)
    table = ranked(schedule(assessment, workings, locations.classes, caps, today), assessment, year)
    if turnaround is not None:
        chances = assessment.probability_before(clock.times(turnaround)[0])
        table["chance_before_turnaround"] = table["asset"].map(chances)
    notes = [*assessment.notes, *_doubts(assessment, table, year)]
    remeasure = remeasure_list(notes, table["asset"].tolist())
    reasons: dict[Hashable, dict[str, None]] = {name: {} for name in table["asset"]}
    for name, reason in zip(remeasure["asset"], remeasure["reason"], strict=True):
        reasons[name][reason] = None
    table["remeasure"] = [", ".join(found) for found in reasons.values()]
    surveys = pd.DataFrame(
        {
            "survey": clock.times([offset.start for offset in offsets]),
            "locations": [offset.locations for offset in offsets],
            "offset": [offset.size for offset in offsets],
        }
    )
    facts = _facts(assessment, table, caps, today, turnaround)
    return ThicknessResult(
        assessment, table, notes, facts, remeasure, surveys, unit, today, turnaround
    )


def _doubts(assessment: Assessment, table: pd.DataFrame, year: float) -> list[Note]:
    """Judged on the corrected readings, so that one survey's offset does not list everything."""
    scatter = gauge_scatter([case.history.asset for case in assessment.cases.values()])
    notes: list[Note] = []
    for name, life, cap in table[["asset", "life_median_years", "cap_years"]].itertuples(False):
        case = assessment.cases[name]
        working = rule.working_for(case.history, case.history.asset.signal, year)
        notes += doubts(
            case.history, working, life + (case.now - working.last.time) / year, cap, scatter
        )
    return notes


def _today(assessment: Assessment) -> float:
    """`as_of`, or else the day of the run. Plain numbers have only their latest reading."""
    register = assessment.register
    if assessment.settings.as_of is not None:
        return assessment.settings.as_of
    if register.clock.calendar:
        return float(register.clock.numbers(pd.Timestamp.now().normalize())[0])
    return float(np.concatenate([asset.signal.time for asset in register.assets]).max())


def _offset_note(offset: Offset, clock: Clock, unit: str) -> Note:
    size = f"{abs(offset.size):.2g} {unit}".strip() + (" high" if offset.size > 0 else " low")
    return Note(
        "survey_offset",
        f"The survey of {clock.text(offset.start)} reads {size} across its {offset.locations} "
        "locations, as with a new gauge or contractor. The forecast takes that offset out; the "
        "rule uses the readings as typed. Check the gauge's calibration.",
    )


def _facts(
    assessment: Assessment,
    table: pd.DataFrame,
    caps: Mapping[str, float],
    today: float,
    turnaround: float | None,
) -> dict[str, str]:
    clock, low = assessment.register.clock, assessment.settings.band[0]
    facts = {
        "Overdue": f"{table['overdue'].sum()} of {len(table)} locations, at {clock.text(today)}",
        "To measure again": f"{table['remeasure'].ne('').sum()} of {len(table)} locations",
    }
    if turnaround is not None:
        chances = table["chance_before_turnaround"]
        facts["Turnaround"] = (
            f"{(chances >= low).sum()} of {len(table)} locations have a {low * 100:g} % chance or "
            f"more of reaching their limit before {clock.text(turnaround)}"
        )
    used = set(table["service_class"])
    return facts | {
        **rule.in_words({name: cap for name, cap in caps.items() if name in used}),
        "Due date": (
            f"The earlier of the rule's and the date by which the forecast gives a {low * 100:g} % "
            "chance of having reached the limit."
        ),
        "Rank": f"By the chance of reaching the limit within {OUTLOOK:g} years of the last survey",
        "Rates": f"{assessment.register.unit or 'Thickness'} lost per year of {DAYS_PER_YEAR} days",
    }
