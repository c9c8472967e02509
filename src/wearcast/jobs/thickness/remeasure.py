"""Which locations to measure again before trusting their dates, and why."""

from collections.abc import Iterator, Sequence

import numpy as np
import pandas as pd

from wearcast.core.arrays import BoolArray
from wearcast.core.notes import Note
from wearcast.jobs.thickness.readings import GROSS, GROWTH
from wearcast.jobs.thickness.rule import Working
from wearcast.jobs.thickness.schedule import Schedule

# The kinds of note that call for another reading, and what the list calls each.
REASONS = {
    "growth": "growth",
    "was_past_limit": "was under the limit",
    "excursion": "was under the limit",
    "conflict": "two values for one reading",
    "set_aside": "suspected typo",
    "remeasure": "suspect last reading",
    "speed_up": "speed-up",
    "far_apart": "rule and forecast disagree",
    "close_readings": "readings too close",
    "no_life": "no life yet",
    "unmeasured": "no reading since renewal",
}
_CLOSE = 0.5  # Years.
_FAR_APART = 3.0


def remeasure_notes(schedule: Schedule) -> Iterator[Note]:
    """What the rule's working shows that screening does not.

    It is judged on the corrected readings, so that one survey's offset does not list everything.
    Lesser matters are raised only for the points that govern their locations.
    """
    readings, limit, governs, year = (
        schedule.readings,
        schedule.limit,
        schedule.governs,
        schedule.year,
    )
    working = Working.of(readings, readings.corrected, year)
    last = readings.ends[1]
    newest, rows = np.append(readings.corrected, np.nan)[last], np.append(readings.rows, 0)[last]
    passed_over = np.append(readings.time, np.nan)[last] > working.time[2]
    before = np.where(passed_over, working.thickness[2], working.thickness[1])

    def note(kind: str, message: str, at: int) -> Note:
        return Note(kind, message, schedule.names[at], int(rows[at]))

    grown = newest - before
    for at in _where((grown > GROWTH * before) | (governs & (grown > 2 * readings.scatter + 1e-9))):
        message = f"The wall seems to have grown by {grown[at]:.3g}, to {newest[at]:.4g}."
        if passed_over[at]:
            message += f" Growth of over {GROSS:.0%} is left out of the rule."
        yield note("growth", f"{message} Measure again, or log the replacement.", at)
    typed = schedule.working.thickness
    for at in _where((typed[1] <= limit) & (typed[2] > limit)):
        message = (
            f"The reading before the last, {typed[1, at]:.6g}, was at or under the required "
            f"{limit[at]:.6g}. Only the last one says that the wall is thick enough. Measure again."
        )
        yield note("was_past_limit", message, at)
    for at in _where(governs & (working.time[2] - working.time[1] < _CLOSE * year)):
        message = "The last two readings are under six months apart, so noise may swamp the "
        yield note("close_readings", message + "short-term rate.", at)
    lives = np.array([working.life(limit), (schedule.ends[1] - working.time[2]) / year])
    for at in _where(governs & (last >= 0) & np.isnan(lives).all(axis=0)):
        lacking = "a required thickness" if np.isnan(limit[at]) else "a second reading"
        yield note("no_life", f"Without {lacking}, the longest interval sets the date.", at)
    shorter, longer = lives.min(axis=0), lives.max(axis=0)
    matters = governs & (shorter > 0) & (shorter < 2 * schedule.cap)
    for at in _where(matters & (longer > _FAR_APART * shorter)):
        by_rule, by_forecast = (f"{x:.3g} years" if x < np.inf else "no end" for x in lives[:, at])
        message = f"The rule gives {by_rule} and the forecast {by_forecast}. Another reading would "
        yield note("far_apart", message + "tell which is right.", at)


def remeasure_list(notes: Sequence[Note], points: pd.DataFrame) -> pd.DataFrame:
    """A row for each reason to measure a location again, in the order of `points`."""
    place = {name: at for at, name in enumerate(points["asset"].tolist())}
    found = [note for note in notes if note.kind in REASONS and note.asset in place]
    found.sort(key=lambda note: place[note.asset])
    own = points.take([place[note.asset] for note in found]).reset_index(drop=True)
    columns = {
        "asset": own["location"],
        **({"point": own["point"]} if "point" in own else {}),
        "row": pd.array([note.row for note in found], "Int64"),
        "reason": pd.array([REASONS[note.kind] for note in found], "str"),
        "message": pd.array([note.message for note in found], "str"),
    }
    return pd.DataFrame(columns)


def _where(which: BoolArray) -> list[int]:
    return np.flatnonzero(which).tolist()
