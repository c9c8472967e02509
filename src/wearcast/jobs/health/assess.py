"""Remaining life for equipment with many sensors and no known limit."""

from collections import defaultdict
from collections.abc import Iterator
from typing import Any, Unpack

import numpy as np
import pandas as pd
from scipy.special import ndtri

from wearcast.core.arrays import FloatArray, IntArray
from wearcast.core.errors import InputError, check_level
from wearcast.core.notes import Note
from wearcast.core.options import Readings, with_options
from wearcast.core.progress import Progress, silent
from wearcast.core.source import cited
from wearcast.jobs.health.cutting import FEWEST_READINGS
from wearcast.jobs.health.interface import HealthOptions
from wearcast.jobs.health.model import calibration
from wearcast.jobs.health.model.index import Wear, WearIndex
from wearcast.jobs.health.model.regression import LifeScores, score
from wearcast.jobs.health.model.sensors import SensorChoice, choose_sensors
from wearcast.jobs.health.model.state import UnitStates, unit_states
from wearcast.jobs.health.records import SensorLog, read_log
from wearcast.jobs.health.result import HealthResult
from wearcast.tables.questions import counted, listed, quoted
from wearcast.tables.schema.accounts import unused_columns, unused_note

_ENDS = ("low", "median", "high")
_AMPLE_FAILURES = 15
_MOST_SILENT = 1 / 3  # share of the index that may be inferred before a life is doubted
_MOVED = 2.0  # standard deviations of its noise, for a sensor to be named as leading


@with_options
def assess_health(
    table: Readings, *, progress: Progress = silent, **options: Unpack[HealthOptions]
) -> HealthResult:
    """Learn from the units that failed how the sensors change, and give each running unit a life.

    The table has a row for each unit and time, and a column for each sensor.
    """
    level = options["level"]
    check_level(level)
    band = np.array([(1 - level) / 2, 0.5, (1 + level) / 2])
    log = read_log(table, options)
    choice = choose_sensors(log.runs, log.conditions, log.labels)
    wear = Wear(choice.wearing)
    runs, index = wear.runs, wear.index(wear.runs.failed)
    sensors = _sensors(log, choice, index)
    if options["sensors"] and len(refused := sensors[sensors["role"] == "refused"]):
        name, reason = refused.iloc[0][["column", "reason"]]
        raise InputError(f"{quoted(name)} cannot be a sensor. {reason} Leave it out.", "sensors")

    scores = score(wear, choice.context, progress)
    held_out = calibration.held_out_lives(runs, scores, band)
    record = calibration.track_record(runs, scores, held_out, level, wear.warning)
    current = np.flatnonzero(log.current)
    lives = calibration.present_lives(wear, scores, choice.context, current, progress)
    states = unit_states(wear, index, choice.watched, current)
    doubts = list(_doubts(log, choice, index, states, current))
    doubted = np.unique([at for at, _, grave in doubts if grave]).astype(int)
    lives[doubted] = calibration.with_low_end_opened(lives[doubted])
    # Half of the failed units had failed by the time they were this worn, so the median life is 0.
    lives[states.health <= 0, : lives.shape[1] // 2 + 1] = 0.0
    seen = log.born[current] + runs.end[current]
    now = seen if log.as_of is None else np.full(len(seen), log.as_of)
    lives = np.maximum(lives - (now - seen)[:, None], 0.0)

    rows = _table(log, choice, states, current, calibration.life_quantiles(lives, band), now, band)
    flags = defaultdict(list)
    for at, note, _ in doubts:
        flags[at].append(note.kind)
    kinds = pd.array([", ".join(flags[at]) for at in range(len(rows))], "str")
    rows.insert(rows.shape[1] - 1, "flags", kinds)
    rows, lives, now = _in_order(log, rows, lives, now)
    notes = [*_notes(log, choice, sensors, record), *(note for _, note, _ in doubts)]
    return HealthResult(
        rows,
        sensors,
        _held_out(log, scores, held_out),
        record,
        cited(notes, log.register.sources),
        level,
        lives,
        now,
        log,
        wear,
        index,
    )


def _names(log: SensorLog, runs: IntArray) -> list[Any]:
    return [log.register.assets[unit].name for unit in log.unit[runs]]


def _table(
    log: SensorLog,
    choice: SensorChoice,
    states: UnitStates,
    current: IntArray,
    lives: FloatArray,
    now: FloatArray,
    band: FloatArray,
) -> pd.DataFrame:
    runs, clock, names = log.runs, log.register.clock, choice.wearing.names
    counts = (runs.last - runs.first + 1)[current]
    reach = ndtri(band[-1]) * states.rate_error
    falling = states.rate + ndtri(0.95) * states.rate_error < 0
    tests = [states.health <= 0, counts < FEWEST_READINGS, states.worn | falling]
    columns = {
        "asset": _names(log, current),
        "status": np.select(tests, ["past_limit", "too_few_readings", "degrading"], "no_trend"),
        "readings": counts,
        "last_time": clock.times((log.born + runs.end)[current]),
        "last_reading": states.last_reading,
        "estimate": states.health,
        "limit": 0.0,
        "rate": states.rate,
        "rate_low": states.rate - reach,
        "rate_high": states.rate + reach,
        **{f"life_{end}": life for end, life in zip(_ENDS, lives.T, strict=True)},
    }
    if clock.calendar:
        dates = zip(_ENDS, lives.T + now, strict=True)
        columns |= {f"date_{end}": clock.times(date) for end, date in dates}
    columns["leading_sensors"] = [
        ", ".join(names[at] for at in np.argsort(-moved)[:3] if moved[at] > _MOVED)
        for moved in states.moved
    ]
    return pd.DataFrame(columns)


def _in_order(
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


def _shares(index: WearIndex) -> FloatArray:
    parts = np.abs(index.weights[:, 0] * index.change)
    return parts / (parts.sum() or 1.0)


def _sensors(log: SensorLog, choice: SensorChoice, index: WearIndex) -> pd.DataFrame:
    roles = dict.fromkeys(log.answers, ("refused", "It is headed like the remaining life."))
    roles |= choice.roles
    others = unused_columns(log.table, [*log.columns.values(), *roles])
    roles |= dict.fromkeys(others, ("unused", "Not taken as a sensor."))
    rows = pd.DataFrame(
        [(c, *roles[c]) for c in log.table.kinds if c in roles],
        columns=["column", "role", "reason"],
    )
    for name, values in {"share": _shares(index), "change": index.change}.items():
        rows[name] = rows["column"].map(dict(zip(choice.wearing.names, values, strict=True)))
    return rows.sort_values("share", ascending=False, kind="stable", ignore_index=True)


def _held_out(log: SensorLog, scores: LifeScores, lives: FloatArray) -> pd.DataFrame:
    failed = log.runs.failed[log.runs.run[scores.rows]]
    runs, rows = log.runs, scores.rows[failed]
    columns = {
        "asset": _names(log, runs.run[rows]),
        "time": log.register.clock.times(log.born[runs.run[rows]] + runs.age[rows]),
        "life": runs.left[rows],
    }
    return pd.DataFrame(columns | {f"life_{e}": lives[failed, k] for k, e in enumerate(_ENDS)})


def _doubts(
    log: SensorLog, choice: SensorChoice, index: WearIndex, states: UnitStates, current: IntArray
) -> Iterator[tuple[int, Note, bool]]:
    """Each running unit's place, a note on it, and whether its life may be far shorter."""
    watched, wearing = (np.array(each.names, object) for each in (choice.watched, choice.wearing))
    rows, shares = log.rows[log.runs.last[current]].tolist(), _shares(index)
    for at, (name, row) in enumerate(zip(_names(log, current), rows, strict=True)):
        if states.health[at] <= 0:
            message = "It is as worn as the failed units were when they failed."
            yield at, Note("worn_out", message, name, row), True
        if states.unfamiliar[at].any():
            message = (
                f"It is far outside all that the failed units showed on "
                f"{listed(watched[states.unfamiliar[at]])}. Check the sensor: if it is right, this "
                "may be a new kind of fault, so the low end of its life is cut."
            )
            yield at, Note("unfamiliar", message, name, row), True
        if states.silent[at].any():
            grave = shares[states.silent[at]].sum() > _MOST_SILENT
            outcome = "so the low end of its life is cut" if grave else "so the others stand in"
            message = (
                f"It has no recent reading of {listed(wearing[states.silent[at]])}, {outcome}."
            )
            yield at, Note("silent_sensor", message, name, row), grave


def _notes(
    log: SensorLog,
    choice: SensorChoice,
    sensors: pd.DataFrame,
    record: calibration.HealthTrackRecord,
) -> Iterator[Note]:
    yield from log.notes
    for name, reason in sensors.loc[sensors["role"] == "refused", ["column", "reason"]].to_numpy():
        yield Note("leak", f"Refused {quoted(name)}, which was not known before failure. {reason}")
    if not choice.wearing.names:
        message = "No sensor changes as failure nears, so the lives rest on age alone."
        yield Note("caution", message)
    if record.assets < _AMPLE_FAILURES:
        message = (
            f"There are only {record.assets} failures to learn from, which is too few to trust: "
            "the intervals are widened, but a kind of failure not yet seen cannot be foreseen."
        )
        yield Note("caution", message)
    found = sensors.loc[sensors["role"] == "condition", "column"]
    if len(found) and log.conditions is None:
        yield Note(
            "assumed", f"Corrected the sensors for {listed(found)}, as operating conditions."
        )
    if choice.spikes.any():
        message = f"Left out spikes in {counted(choice.spikes.sum(), 'row')}."
        yield Note("set_aside", message, row=int(log.rows[choice.spikes].min()))
    idle = sensors[sensors["role"] == "unused"]
    reasons = {
        c: r[0].lower() + r[1:-1]
        for c, r in idle[["column", "reason"]].to_numpy()
        if c in choice.roles
    }
    yield from unused_note(log.table, set(log.table.kinds) - set(idle["column"]), reasons)
