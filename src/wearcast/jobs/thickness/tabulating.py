"""A schedule as tables: a row per point, and a row per location."""

from typing import Any

import numpy as np
import pandas as pd

from wearcast.core.arrays import FloatArray
from wearcast.jobs.thickness.schedule import ENDS, Schedule


def point_table(schedule: Schedule, turnaround: float | None) -> pd.DataFrame:
    """The assessment's table with the rule's working and the due dates beside it."""
    table, clock = schedule.assessment.table.copy(), schedule.assessment.register.clock
    working, (by_rule, due, due_by) = schedule.working, schedule.dates
    table = table.drop(columns=["location", "point"], errors="ignore")
    codes, locations = schedule.sites
    table.insert(1, "location", pd.Series(locations[codes]).infer_objects())
    if any(asset.point is not None for asset in schedule.assets):
        table.insert(
            2, "point", pd.Series([asset.point for asset in schedule.assets], dtype=object)
        )
    ruled = np.isfinite(working.time[2])
    # A wall cannot grow, so one that seems to is listed as growth and has no trend.
    status = table["status"].mask(table["status"] == "moving_away", "no_trend")
    columns: dict[str, Any] = {
        "flags": table["flags"].str.replace("moving_away", "growth"),
        "status": status.mask(schedule.past_limit, "past_limit"),
        "last_time": table["last_time"].mask(ruled, pd.Series(clock.times(working.time[2]))),
        "last_reading": np.where(ruled, working.thickness[2], table["last_reading"]),
        "service_class": schedule.classes,
        "cap_years": schedule.cap,
    }
    for at, which in enumerate(("first", "previous", "rule")):
        columns[f"{which}_time"] = clock.times(working.time[at])
        columns[f"{which}_reading"] = working.thickness[at]
    columns |= dict(zip(("long_term_rate", "short_term_rate"), working.rates, strict=True))
    columns |= {
        "rule_life_years": schedule.rule_life,
        **_lives(schedule, schedule.life, schedule.ends),
        "rule_date": clock.whole_days(by_rule),
        "due_date": clock.whole_days(due),
        "due_by": due_by,
        "overdue": due <= schedule.today,
    }
    if nominal := schedule.locations.nominal:
        columns["nominal"] = [nominal.get(name, np.nan) for name in schedule.names]
    if len((pipes := schedule.locations.pipes).table):
        walls = pd.Series(working.thickness[2], pd.Index(schedule.names, dtype=object))
        columns["allowed_pressure"] = pipes.allowed_pressure(walls)
    if turnaround is not None:
        columns["chance_before_turnaround"] = schedule.chances(turnaround)
    return _with(table, columns)


def location_table(schedule: Schedule, points: pd.DataFrame) -> pd.DataFrame:
    """Each location's governing point, with the shortest life, the earliest due date and the
    greatest chance of any of its points."""
    table = points.take(schedule.governing).drop(columns="asset")
    if "point" in table:
        due, life = points.take(schedule.first_due), schedule.shortest(schedule.life)
        columns = _lives(schedule, life, np.array([schedule.worst(end) for end in schedule.ends]))
        columns |= {name: due[name].array for name in ("due_date", "due_by", "overdue")}
        columns |= {"due_point": due["point"].array, "points": np.bincount(schedule.sites[0])}
        columns["thinnest_reading"] = schedule.worst(schedule.working.thickness[2])
        for name, pick in (("chance_before_turnaround", np.fmax), ("allowed_pressure", np.fmin)):
            if name in table:
                columns[name] = schedule.worst(points[name].to_numpy(), pick)
        table = _with(table, columns)
    table = table.take(schedule.ranking).rename(columns={"location": "asset"})
    return table.reset_index(drop=True).assign(rank=np.arange(len(table)) + 1)


def required_table(schedule: Schedule, table: pd.DataFrame) -> pd.DataFrame:
    """Each location's pipe data, its working, and the pressure that its thinnest point allows."""
    pipes = schedule.locations.pipes.table
    if not len(pipes):
        return pd.DataFrame()
    names = [schedule.names[at] for at in schedule.governing[schedule.ranking]]
    after = {
        "limit": table["limit"],
        "last_reading": table.get("thinnest_reading", table["last_reading"]),
        "allowed_pressure": table["allowed_pressure"],
    }
    before = table[[name for name in ("asset", "nominal") if name in table]]
    return before.join(pipes.reindex(names).reset_index(drop=True)).assign(**after)


def _lives(schedule: Schedule, life: FloatArray, ends: FloatArray) -> dict[str, Any]:
    clock = schedule.assessment.register.clock
    columns = {f"life_{end}": life[at] for at, end in enumerate(ENDS)}
    columns |= {f"life_{end}_years": life[at] / schedule.year for at, end in enumerate(ENDS)}
    if clock.calendar:
        columns |= {f"date_{end}": clock.times(ends[at]) for at, end in enumerate(ENDS)}
    return columns


def _with(table: pd.DataFrame, columns: dict[str, Any]) -> pd.DataFrame:
    """As `assign`, but in one step, which is several times quicker on a small table."""
    return pd.DataFrame(dict(table.items()) | columns, table.index)
