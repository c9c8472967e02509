"""Which locations to measure again before trusting their dates, and why."""

from collections import defaultdict
from collections.abc import Iterator, Sequence

import numpy as np
import pandas as pd

from wearcast.core.notes import Note
from wearcast.jobs.thickness.readings import GROSS_ERROR, MOST_GROWTH
from wearcast.jobs.thickness.rule import RuleWorking
from wearcast.jobs.thickness.schedule import Schedule
from wearcast.tables.schema.codes import by_code

# The kinds of note that call for another reading, and what the list calls each.
_REASONS = {
    "growth": "growth",
    "was_past_limit": "was under the limit",
    "excursion": "was under the limit",
    "conflict": "two values for one reading",
    "set_aside": "suspected typo",
    "remeasure": "suspect last reading",
    "unrefuted": "suspect last reading",
    "speed_up": "speed-up",
    "far_apart": "rule and forecast disagree",
    "close_readings": "readings too close",
    "no_life": "no life yet",
    "unmeasured": "no reading since renewal",
}
_CLOSE_YEARS = 0.5
_FAR_APART = 3.0  # The ratio at which the rule's life and the forecast's disagree.


def remeasure_notes(schedule: Schedule) -> Iterator[Note]:
    """What the rule's working shows that screening does not.

    Readings are judged as corrected, so that one survey's offset does not list everything. Lesser
    matters are raised only for the points that govern their locations.
    """
    readings, limit, governs = schedule.readings, schedule.limit, schedule.governs
    working = RuleWorking.of(readings, readings.corrected, schedule.year)
    previous, last, at_newest = working.previous, working.last, readings.first_and_last[1]
    names, rows = schedule.names, by_code(readings.rows, at_newest, 0).tolist()

    passed_over = by_code(readings.time, at_newest) > last.time
    newest = by_code(readings.corrected, at_newest)
    before = np.where(passed_over, last.wall, previous.wall)
    growth = newest - before
    beyond_noise = growth > 2 * readings.scatter + 1e-9
    for at in np.flatnonzero((growth > MOST_GROWTH * before) | (governs & beyond_noise)):
        message = f"The wall seems to have grown by {growth[at]:.3g}, to {newest[at]:.4g}."
        if passed_over[at]:
            message += f" Growth of over {GROSS_ERROR:.0%} is left out of the rule."
        message += " Measure again, or log the replacement."
        yield Note("growth", message, names[at], rows[at])

    typed = schedule.working.previous.wall
    for at in np.flatnonzero((typed <= limit) & (schedule.last.wall > limit)):
        message = (
            f"The reading before the last, {typed[at]:.6g}, was at or under the required "
            f"{limit[at]:.6g}. Only the last one says that the wall is thick enough. Measure again."
        )
        yield Note("was_past_limit", message, names[at], rows[at])

    message = "The last two readings are under six months apart, so noise may swamp the short-term"
    for at in np.flatnonzero(governs & (last.time - previous.time < _CLOSE_YEARS * schedule.year)):
        yield Note("close_readings", f"{message} rate.", names[at], rows[at])

    lives = np.array([working.life(limit), (schedule.life_ends[1] - last.time) / schedule.year])
    for at in np.flatnonzero(governs & (at_newest >= 0) & np.isnan(lives).all(axis=0)):
        lacking = "a required thickness" if np.isnan(limit[at]) else "a second reading"
        message = f"Without {lacking}, the longest interval sets the date."
        yield Note("no_life", message, names[at], rows[at])

    shorter, longer = lives.min(axis=0), lives.max(axis=0)
    sets_the_date = ~schedule.reads_at_limit & (shorter > 0) & (shorter < 2 * schedule.cap)
    for at in np.flatnonzero(governs & sets_the_date & (longer > _FAR_APART * shorter)):
        by_rule, by_forecast = (f"{x:.3g} years" if x < np.inf else "no end" for x in lives[:, at])
        message = f"The rule gives {by_rule} and the forecast {by_forecast}."
        message += " Another reading would tell which is right."
        yield Note("far_apart", message, names[at], rows[at])


def remeasure_table(notes: Sequence[Note], points: pd.DataFrame) -> pd.DataFrame:
    """A row for each reason to measure a location again, in the order of `points`."""
    place = {name: at for at, name in enumerate(points["asset"].tolist())}
    notes = [note for note in notes if note.kind in _REASONS and note.asset in place]
    notes.sort(key=lambda note: place[note.asset])
    names = points.filter(["location", "point"]).rename(columns={"location": "asset"})
    names = names.take([place[note.asset] for note in notes]).reset_index(drop=True)
    return names.assign(
        row=pd.array([note.row for note in notes], "Int64"),
        reason=pd.array([_REASONS[note.kind] for note in notes], "str"),
        message=pd.array([note.message for note in notes], "str"),
    )


def reasons_by_location(remeasure: pd.DataFrame, locations: pd.Series) -> list[str]:
    """Each location's distinct reasons, joined by commas."""
    reasons = defaultdict(list)
    for name, reason in remeasure[["asset", "reason"]].drop_duplicates().to_numpy():
        reasons[name].append(reason)
    return [", ".join(reasons[name]) for name in locations]
