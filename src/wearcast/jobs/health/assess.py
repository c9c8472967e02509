"""Remaining life for equipment with many sensors and no known limit."""

from collections.abc import Iterable
from itertools import chain
from typing import Any

import numpy as np
import pandas as pd
from scipy.special import ndtri

from wearcast.core.arrays import FloatArray, IntArray
from wearcast.core.errors import InputError, check_level
from wearcast.core.forecast import ENDS
from wearcast.core.notes import Note
from wearcast.core.options import Progress, Readings, silent, with_options
from wearcast.core.source import cited
from wearcast.jobs.health.cutting import FEWEST_READINGS
from wearcast.jobs.health.interface import HealthOptions
from wearcast.jobs.health.model import lives as life_model
from wearcast.jobs.health.model.index import Wear, WearIndex
from wearcast.jobs.health.model.regression import predict_log_lives
from wearcast.jobs.health.model.sensors import SensorChoice, choose_sensors
from wearcast.jobs.health.model.state import UnitStates, unit_states
from wearcast.jobs.health.notes import fleet_notes, unit_flags
from wearcast.jobs.health.records import SensorLog, read_log
from wearcast.jobs.health.result import HealthResult
from wearcast.tables.questions import quoted
from wearcast.tables.schema.columns import columns_of

_LEADING = 2.0  # A leading sensor has moved by this many standard deviations of its noise.


@with_options(HealthOptions)
def assess_health(table: Readings, *, progress: Progress = silent, **options: Any) -> HealthResult:
    """Learn from the units that failed how the sensors change, and give each running unit a life.

    The table has a row for each unit and time, and a column for each sensor.
    """
    level = options["level"]
    check_level(level)
    band = np.array([(1 - level) / 2, 0.5, (1 + level) / 2])
    log = read_log(table, options)
    labels = [name for name in log.runs.names if log.table.kinds[name] == "text"]
    choice = choose_sensors(log.runs, log.conditions, labels)
    runs, wear = choice.wearing, Wear(choice.wearing)
    index = wear.index(runs.failed)
    sensors = _sensor_table(log, choice, index)
    if options["sensors"] and len(refused := sensors[sensors["role"] == "refused"]):
        name, reason = refused.iloc[0][["column", "reason"]]
        raise InputError(f"{quoted(name)} cannot be a sensor. {reason} Leave it out.", "sensors")

    logs = predict_log_lives(wear, choice.covariates, progress)
    held_out = life_model.held_out_lives(runs, logs, band)
    record = life_model.track_record(wear, logs, held_out, level)

    current = np.flatnonzero(log.current)
    lives = life_model.present_lives(wear, logs, choice.covariates, current, progress)
    states = unit_states(wear, index, choice.watched, current)
    flags, at_risk = unit_flags(log, choice, index, states)
    lives[at_risk] = life_model.with_low_end_cut(lives[at_risk])
    # Half of the failed units had failed by the time they were this worn, so the median life is 0.
    lives[states.health <= 0, : lives.shape[1] // 2 + 1] = 0.0
    last_seen = log.born[current] + runs.end[current]
    now = last_seen if log.as_of is None else np.full(len(current), log.as_of)
    lives = np.maximum(lives - (now - last_seen)[:, None], 0.0)

    quantiles = life_model.life_quantiles(lives, band)
    rows = _unit_table(log, choice, states, flags, quantiles, now, band)
    rows, lives, now = _by_urgency(log, rows, lives, now)
    notes = cited(chain(fleet_notes(log, choice, sensors), *flags), log.register.sources)
    scored = _held_out_table(log, logs.rows[runs.fails[logs.rows]], held_out)
    return HealthResult(rows, sensors, scored, record, notes, level, lives, now, log, wear, index)


def _band_columns(name: str, ends: Iterable[Any]) -> dict[str, Any]:
    return {f"{name}_{end}": values for end, values in zip(ENDS, ends, strict=True)}


def _held_out_table(log: SensorLog, rows: IntArray, lives: FloatArray) -> pd.DataFrame:
    names, truth = log.unit_names(log.runs.run[rows]), log.runs.remaining[rows]
    columns = {"asset": names, "time": log.times(rows), "life": truth}
    return pd.DataFrame(columns | _band_columns("life", lives.T))


def _unit_table(
    log: SensorLog,
    choice: SensorChoice,
    states: UnitStates,
    flags: list[list[Note]],
    lives: FloatArray,
    now: FloatArray,
    band: FloatArray,
) -> pd.DataFrame:
    runs, clock, current = log.runs, log.register.clock, np.flatnonzero(log.current)
    counts, rate_margin = (runs.last - runs.first + 1)[current], ndtri(band[-1]) * states.rate_error
    statuses = {
        "past_limit": states.health <= 0,
        "too_few_readings": counts < FEWEST_READINGS,
        "degrading": states.worn | (states.rate + ndtri(0.95) * states.rate_error < 0),
    }
    columns = {
        "asset": log.unit_names(current),
        "status": np.select(list(statuses.values()), list(statuses), "no_trend"),
        "readings": counts,
        "last_time": clock.times((log.born + runs.end)[current]),
        "last_reading": states.last_reading,
        "estimate": states.health,
        "limit": 0.0,
        "rate": states.rate,
        "rate_low": states.rate - rate_margin,
        "rate_high": states.rate + rate_margin,
        **_band_columns("life", lives.T),
        **(_band_columns("date", map(clock.times, lives.T + now)) if clock.calendar else {}),
        "flags": pd.array([", ".join(note.kind for note in notes) for notes in flags], "str"),
        "leading_sensors": [_leading_sensors(choice.wearing.names, row) for row in states.moved],
    }
    return pd.DataFrame(columns)


def _leading_sensors(names: tuple[str, ...], moved: FloatArray) -> str:
    return ", ".join(names[at] for at in np.argsort(-moved)[:3] if moved[at] > _LEADING)


def _by_urgency(
    log: SensorLog, rows: pd.DataFrame, lives: FloatArray, now: FloatArray
) -> tuple[pd.DataFrame, FloatArray, FloatArray]:
    """The most urgent first, and last the units that have no reading to judge by."""
    due = rows["life_low"].to_numpy() + now * log.register.clock.calendar
    order = np.lexsort((rows["life_median"], due, rows["status"] != "past_limit"))
    rows, blanks = rows.take(order), np.full((len(log.unread), lives.shape[1]), np.nan)
    if log.unread:
        names = [log.register.assets[unit].name for unit in log.unread]
        unread = {"status": "too_few_readings", "readings": 0, "flags": "", "leading_sensors": ""}
        rows = pd.concat([rows, pd.DataFrame({"asset": names, **unread})])
    lives, now = np.vstack([lives[order], blanks]), np.append(now[order], blanks[:, 0])
    return rows.reset_index(drop=True), lives, now


def _sensor_table(log: SensorLog, choice: SensorChoice, index: WearIndex) -> pd.DataFrame:
    """A row for each column that is not the unit, the time or the failures."""
    others = columns_of(log.table, besides=log.columns.values())
    roles = dict.fromkeys(others, ("unused", "Not taken as a sensor."))
    roles |= dict.fromkeys(log.leaks, ("refused", "It is headed like the remaining life."))
    roles |= choice.roles
    rows = pd.DataFrame([(c, *roles[c]) for c in roles], columns=["column", "role", "reason"])
    for name, values in {"share": index.shares, "change": index.change}.items():
        rows[name] = rows["column"].map(dict(zip(choice.wearing.names, values, strict=True)))
    return rows.sort_values("share", ascending=False, kind="stable", ignore_index=True)
