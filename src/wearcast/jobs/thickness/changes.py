"""What has changed at each location since the last round of readings."""

import numpy as np
import pandas as pd

from wearcast.fleet.changes import Snapshot, compare_snapshots, latest_times
from wearcast.fleet.rate_jumps import rate_jumps
from wearcast.jobs.thickness.schedule import Schedule

# A due date has moved if it is sooner by this share of the time that was left, and by a month.
_SOONER, _MONTH = 0.1, 1 / 12


def location_changes(before: Schedule | None, after: Schedule, since: float) -> pd.DataFrame:
    """A row per change to a location. Of its points' jumps in rate, the fastest is shown."""
    register = after.assessment.register
    jumps = (rate_jumps(after.histories, since) * -after.year).sort_values("after")
    location = dict(zip(after.names, after.location, strict=True))
    jumps.index = pd.Index([location[name] for name in jumps.index], dtype=object)
    return compare_snapshots(
        None if before is None else _snapshot(before, since),
        _snapshot(after, since),
        jumps[~jumps.index.duplicated("last")],
        (since, after.today),
        register.clock.whole_days,
        "location",
        f"{register.unit or 'thickness'} lost per year",
        "due date",
    )


def _snapshot(schedule: Schedule, since: float) -> Snapshot:
    """The locations by due date. One that has only its nominal wall has not been read."""
    last_read = latest_times(schedule.assessment, schedule.names)
    last_read[last_read == schedule.locations.new_wall_time[schedule.places]] = np.nan
    order = np.argsort(schedule.location_due, kind="stable")
    points, due = schedule.governing[order], schedule.location_due[order]
    return Snapshot(
        schedule.location_names[order].tolist(),
        schedule.greatest(last_read)[order],
        schedule.last.wall[points],
        schedule.past_limit[points],
        due,
        expected=due,
        earlier_than=due - np.maximum(_SOONER * (due - since), _MONTH * schedule.year),
    )
