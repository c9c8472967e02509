"""Remaining life for equipment with many sensors and no known limit."""

from collections.abc import Iterable, Iterator
from itertools import chain
from typing import Any

import numpy as np
import pandas as pd
from scipy.special import ndtri

from wearcast.core.arrays import FloatArray
from wearcast.core.errors import InputError, check_level
from wearcast.core.forecast import ENDS
from wearcast.core.notes import Note
from wearcast.core.options import Progress, Readings, silent, with_options
from wearcast.core.source import cited
from wearcast.jobs.health.cutting import FEWEST_READINGS
from wearcast.jobs.health.interface import HealthOptions
from wearcast.jobs.health.model import lives as life_model
from wearcast.jobs.health.model.index import Wear, WearIndex
from wearcast.jobs.health.model.regression import LogLives
from wearcast.jobs.health.model.sensors import SensorChoice, choose_sensors
from wearcast.jobs.health.model.state import UnitStates
from wearcast.jobs.health.records import SensorLog, read_log
from wearcast.jobs.health.result import HealthResult
from wearcast.tables.questions import counted, listed, quoted
from wearcast.tables.schema.accounts import unused_note
from wearcast.tables.schema.columns import columns_of

_AMPLE_FAILURES = 15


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

    logs = LogLives(wear, choice.covariates, progress)
    held_out = life_model.held_out_lives(runs, logs, band)
    record = life_model.track_record(wear, logs, held_out, level)

    current = np.flatnonzero(log.current)
    lives = life_model.present_lives(wear, logs, choice.covariates, current, progress)
    states = UnitStates(wear, index, choice.watched, current)
    lives[states.at_risk] = life_model.with_low_end_cut(lives[states.at_risk])
    # Half of the failed units had failed by the time they were this worn, so the median life is 0.
    lives[states.health <= 0, : lives.shape[1] // 2 + 1] = 0.0
    last_seen = log.born[current] + runs.end[current]
    now = last_seen if log.as_of is None else np.full(len(current), log.as_of)
    lives = np.maximum(lives - (now - last_seen)[:, None], 0.0)

    rows = _unit_table(log, states, life_model.life_quantiles(lives, band), now, band)
    flags = _unit_flags(log, states)
    kinds = pd.array([", ".join(note.kind for note in notes) for notes in flags], "str")
    rows = rows.assign(flags=kinds, leading_sensors=list(map(", ".join, states.leading)))
    rows, lives, now = _by_urgency(log, rows, lives, now)
    notes = cited(chain(_fleet_notes(log, choice, sensors), *flags), log.register.sources)
    at = logs.rows[runs.fails[logs.rows]]
    scored = pd.DataFrame({"asset": log.unit_names(runs.run[at]), "time": log.times(at)})
    scored = scored.assign(life=runs.remaining[at], **_band_columns("life", held_out.T))
    return HealthResult(rows, sensors, scored, record, notes, level, lives, now, log, wear, index)


def _band_columns(name: str, ends: Iterable[Any]) -> dict[str, Any]:
    return {f"{name}_{end}": values for end, values in zip(ENDS, ends, strict=True)}


def _unit_table(
    log: SensorLog, states: UnitStates, lives: FloatArray, now: FloatArray, band: FloatArray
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
    }
    return pd.DataFrame(columns)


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


def _unit_flags(log: SensorLog, states: UnitStates) -> list[list[Note]]:
    current = np.flatnonzero(log.current)
    names, rows = log.unit_names(current), log.rows[log.runs.last[current]].tolist()
    flags = []
    for at, (name, row) in enumerate(zip(names, rows, strict=True)):
        messages = {}
        if states.health[at] <= 0:
            messages["worn_out"] = "It is as worn as the failed units were when they failed."
        if unfamiliar := listed(states.unfamiliar[at]):
            messages["unfamiliar"] = (
                f"It is far outside all that the failed units showed on {unfamiliar}. Check the "
                "sensor: if it is right, this may be a new kind of fault, so the low end of its "
                "life is cut."
            )
        if silent := listed(states.silent[at]):
            outcome = "the others stand in"
            if states.mostly_silent[at]:
                outcome = "the low end of its life is cut"
            messages["silent_sensor"] = f"It has no recent reading of {silent}, so {outcome}."
        flags.append([Note(kind, message, name, row) for kind, message in messages.items()])
    return flags


def _fleet_notes(log: SensorLog, choice: SensorChoice, sensors: pd.DataFrame) -> Iterator[Note]:
    def reasons(role: str) -> dict[str, str]:
        return dict(sensors.loc[sensors["role"] == role, ["column", "reason"]].to_numpy())

    yield from log.notes
    for name, reason in reasons("refused").items():
        yield Note("leak", f"Refused {quoted(name)}, which was not known before failure. {reason}")
    if not choice.wearing.names:
        yield Note("caution", "No sensor changes as failure nears, so the lives rest on age alone.")
    if (failures := log.runs.failed.sum()) < _AMPLE_FAILURES:
        message = (
            f"There are only {failures} failures to learn from, which is too few to trust: "
            "the intervals are widened, but a kind of failure not yet seen cannot be foreseen."
        )
        yield Note("caution", message)
    if log.conditions is None and (found := listed(reasons("condition"))):
        yield Note("assumed", f"Corrected the sensors for {found}, as operating conditions.")
    if choice.spikes.any():
        message = f"Left out spikes in {counted(choice.spikes.sum(), 'row')}."
        yield Note("set_aside", message, row=int(log.rows[choice.spikes].min()))
    unused = reasons("unused")
    phrases = {c: text.lower().rstrip(".") for c, text in unused.items() if c in choice.roles}
    yield from unused_note(log.table, log.table.kinds.keys() - unused, phrases)
