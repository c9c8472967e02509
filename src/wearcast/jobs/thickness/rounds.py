"""From one round of readings to the next: what to hand the inspector, and what has changed."""

import numpy as np
import pandas as pd

from wearcast.core.measures.gauge import last_decimal_place
from wearcast.fleet.changes import Snapshot, compare_snapshots, latest_times
from wearcast.fleet.rate_jumps import rate_jumps
from wearcast.jobs.thickness.readings import GROWTH
from wearcast.jobs.thickness.schedule import Schedule

# A due date has moved if it is sooner by this share of the time that was left, and by a month.
_SOONER, _MONTH = 0.1, 1 / 12


def field_rows(schedule: Schedule, due_by: float) -> pd.DataFrame:
    """Every point of the locations that are due by then, by circuit and in the register's order.

    The engineer is to be called at the required thickness, or if the wall has lost more than twice
    what its long-term rate would take, plus three times the gauge's scatter.
    """
    register, working = schedule.locations.register, schedule.working
    clock, last = register.clock, working.thickness[2]
    due = schedule.dates[1][schedule.first_due][schedule.sites[0]]
    forecast = -schedule.assessment.table["rate"].to_numpy() * schedule.year
    rate = np.fmax(np.where(np.isnan(working.rates[0]), forecast, working.rates[0]), 0)
    years = np.fmax(np.fmax(due, schedule.today) - working.time[2], 0) / schedule.year
    noise = 3 * schedule.readings.scatter or GROWTH * last
    call = np.fmax(last - 2 * rate * years - noise, schedule.limit)
    if step := last_decimal_place(schedule.readings.typed):
        size = 10 ** np.floor(np.log10(np.median(np.abs(schedule.readings.typed))))
        step = np.clip(step, size / 1000, size / 10)
        # Up to the next step, so that a reading that equals the limit is below it.
        call = ((np.floor(np.round(call / step, 6)) + 1) * step).round(9)
    labels = {
        name: pd.Series([getattr(asset, name) for asset in schedule.assets], dtype=object)
        for name in ("group", "point")
    }
    columns = {
        "group": labels["group"],
        "asset": pd.Series(schedule.sites[1][schedule.sites[0]]).infer_objects(),
        "point": labels["point"],
        "last_time": clock.times(working.time[2]),
        "last_reading": last,
        "limit": schedule.limit,
        "call_below": call,
        "due_date": clock.whole_days(due),
    }
    rows = pd.DataFrame(columns).drop(columns=[n for n in labels if labels[n].isna().all()])
    place = {asset.name: at for at, asset in enumerate(register.assets)}
    circuits = pd.factorize(labels["group"].map(str, na_action="ignore"), sort=True)[0]
    order = np.lexsort(([place[name] for name in schedule.names], circuits))
    wanted = (rows["due_date"] <= clock.whole_days(np.array([due_by]))[0]).to_numpy()
    return rows.take(order[wanted[order]]).reset_index(drop=True)


def location_changes(before: Schedule | None, after: Schedule, since: float) -> pd.DataFrame:
    """A row per change to a location. Of its points' jumps in rate, the fastest is shown."""
    register, (codes, locations) = after.assessment.register, after.sites
    histories = [after.assessment.models[name].history for name in after.names]
    jumps = (rate_jumps(histories, since) * -after.year).sort_values("after")
    place = {name: at for at, name in enumerate(after.names)}
    jumps.index = pd.Index(locations[codes[[place[name] for name in jumps.index]]], dtype=object)
    return compare_snapshots(
        None if before is None else _standing(before, since),
        _standing(after, since),
        jumps[~jumps.index.duplicated("last")],
        (since, after.today),
        register.clock.whole_days,
        "location",
        f"{register.unit or 'thickness'} lost per year",
        "due date",
    )


def _standing(schedule: Schedule, since: float) -> Snapshot:
    """The locations by due date. One that has only its nominal wall has not been read."""
    read = latest_times(schedule.assessment, schedule.names)
    read[read == [schedule.locations.new_walls.get(name, np.nan) for name in schedule.names]] = (
        np.nan
    )
    due = schedule.dates[1][schedule.first_due]
    order = np.argsort(due, kind="stable")
    point, due = schedule.governing[order], due[order]
    return Snapshot(
        schedule.sites[1][order].tolist(),
        schedule.worst(read, np.fmax)[order],
        schedule.working.thickness[2][point],
        schedule.past_limit[point],
        due,
        due,
        due - np.maximum(_SOONER * (due - since), _MONTH * schedule.year),
    )
