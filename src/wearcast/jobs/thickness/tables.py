"""A schedule as tables: a row per point, and a row per location."""

from typing import Any

import numpy as np
import pandas as pd

from wearcast.core.arrays import FloatArray
from wearcast.core.forecast import ENDS
from wearcast.jobs.thickness.schedule import Schedule


def point_table(schedule: Schedule, turnaround: float | None) -> pd.DataFrame:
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


def location_table(schedule: Schedule, points: pd.DataFrame) -> pd.DataFrame:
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


def required_table(schedule: Schedule, locations: pd.DataFrame) -> pd.DataFrame:
    """Each location's pipe data, its working, and the pressure that its thinnest point allows."""
    pipes = schedule.locations.pipes.table
    if not len(pipes):
        return pd.DataFrame()
    points = [schedule.names[at] for at in schedule.governing[schedule.ranking]]
    table = locations.filter(["asset", "nominal"]).join(pipes.loc[points].reset_index(drop=True))
    return table.assign(
        limit=locations["limit"],
        last_reading=locations.get("thinnest_reading", locations["last_reading"]),
        allowed_pressure=locations["allowed_pressure"],
    )


def _life_columns(schedule: Schedule, life: FloatArray, life_ends: FloatArray) -> dict[str, Any]:
    clock = schedule.assessment.register.clock
    columns = {f"life_{end}": life[at] for at, end in enumerate(ENDS)}
    columns |= {f"life_{end}_years": life[at] / schedule.year for at, end in enumerate(ENDS)}
    if clock.calendar:
        columns |= {f"date_{end}": clock.times(life_ends[at]) for at, end in enumerate(ENDS)}
    return columns
