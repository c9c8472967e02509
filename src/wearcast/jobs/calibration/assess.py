"""The interval and the due date of every instrument in a calibration record."""

from typing import Any

import numpy as np
import pandas as pd

from wearcast.core.errors import InputError
from wearcast.core.measures.clock import Clock, today_on
from wearcast.core.measures.units import DAYS_PER_YEAR
from wearcast.core.notes import Note
from wearcast.core.options import Readings, with_options
from wearcast.jobs.calibration import history
from wearcast.jobs.calibration.interface import CalibrationOptions
from wearcast.jobs.calibration.intervals import InstrumentModel
from wearcast.jobs.calibration.records import CalibrationRecords, read_records
from wearcast.jobs.calibration.result import CalibrationResult
from wearcast.tables.future_dates import check_dates
from wearcast.tables.questions import counted

# Adjusting is blamed for an instrument's errors if it is this likely that they are only scatter,
# and it was adjusted this often.
_LIKELY, _FEWEST_ADJUSTMENTS = 0.7, 3


@with_options(CalibrationOptions)
def assess_calibration(table: Readings, **options: Any) -> CalibrationResult:
    """Give each instrument its status, the longest interval that meets a reliability target, and
    its due date, from as-found and as-left records."""
    reliability, step, longest = (options[name] for name in ("reliability", "step", "longest"))
    if not 0.5 <= reliability < 1:
        message = f"`reliability` must be from 0.5 to below 1, as 0.95 is; got {reliability}."
        raise InputError(message, "reliability")
    if not 1 <= step <= 10:
        raise InputError(f"`step` must be from 1 to 10, as 1.5 is; got {step}.", "step")
    longest = np.inf if longest is None else Clock(True, "days").span(longest, "longest")
    if not longest >= 1:
        raise InputError("`longest` must be a day or more.", "longest")

    records = read_records(table, options)
    clock, notes, has_as_of = records.clock, list(records.notes), options["as_of"] is not None
    today = today_on(clock, clock.number(options["as_of"], "as_of") if has_as_of else None)
    today = records.frame["day"].max() if today is None else today * (clock.days_per_unit or 1.0)
    frame = history.with_drifts(_usable_records(records, today, has_as_of, notes))
    calibrations = history.by_calibration(frame)
    if not calibrations["drift"].count():
        message = "No instrument has two calibrations, so drift cannot be seen."
        raise InputError(f"{message} Add earlier records.")

    past = history.by_instrument(calibrations)
    model = InstrumentModel(frame, past)
    failing = past["failed"] | past["repeat_offender"]
    may_grow = ~failing & (past["intervals"] > 0) & records.has_left
    caps = np.minimum(past["present"] * np.where(may_grow, step, 1), longest).to_numpy()
    interval = model.longest_intervals(reliability, caps)
    pooled = history.by_group(calibrations, reliability, step)
    instruments = past.assign(
        pooled_interval=past["group"].map(pooled["pooled_interval_days"]),
        failing=failing,
        interval=interval,
        capped=interval >= np.floor(caps),
        reliability=1 - model.chance_out(interval),
        chance_out=model.chance_out(np.maximum(today - past["day"].to_numpy(), 0)),
    ).join(model.governing_points(interval).set_index(past.index))

    rows = _table(records, instruments, reliability, today)
    pooled.insert(0, "group", [records.groups[code] for code in pooled.index])
    pooled = pooled.reset_index(drop=True)
    return CalibrationResult(rows, pooled, records, notes, reliability, step, today, has_as_of)


def _usable_records(
    records: CalibrationRecords, today: float, has_as_of: bool, notes: list[Note]
) -> pd.DataFrame:
    """The records with a tolerance or a "Fail", and only those up to `today` if it was chosen."""
    frame = records.frame
    if has_as_of and (later := frame["day"] > today).any():
        rows = frame["row"][later].nunique()
        notes.append(Note("skipped", f"Left out {counted(rows, 'row')} after `as_of`."))
        frame = frame[~later]
    if not has_as_of:
        times = frame["day"] / (records.clock.days_per_unit or 1.0)
        check_dates(frame.assign(time=times), records.clock, records.sources)
    for row in frame[frame["day"] > today].drop_duplicates("asset").itertuples():
        message = "This calibration is dated in the future. Check its date."
        notes.append(Note("remeasure", message, records.names[row.asset], row.row))
    unusable = frame["tolerance"].isna() & ~frame["marked"]
    for row in frame[unusable].drop_duplicates("asset").itertuples():
        message = "Its rows that have no tolerance are left out."
        notes.append(Note("limit", message, records.names[row.asset], row.row))
    frame = frame[~unusable]
    if frame.empty:
        raise InputError("No calibration was made by `as_of`. Give a later date.", "as_of")
    return frame


def _table(
    records: CalibrationRecords, instruments: pd.DataFrame, reliability: float, today: float
) -> pd.DataFrame:
    """A row per instrument, the most urgent first. One left out of tolerance is due at once."""
    clock, days = records.clock, records.clock.days_per_unit or 1.0
    due = instruments["day"] + instruments["interval"].mask(instruments["left_outside"], 0)
    statuses = {  # An instrument has the first that applies.
        "out_of_tolerance": instruments["left_outside"],
        "failing": instruments["failing"],
        "marginal": instruments["reliability"] < reliability,
        "overdue": (due < today) | instruments["left_outside"],
        "too_few_readings": instruments["intervals"] == 0,
    }
    urgency = np.select(list(statuses.values()), range(len(statuses)), len(statuses))
    adjustments, left_worse = instruments["adjustments"], instruments["left_worse"]
    copies_scatter = (instruments["only_scatter"] > _LIKELY) & (adjustments >= _FEWEST_ADJUSTMENTS)
    often_worse = (left_worse >= 2) & (2 * left_worse >= adjustments)
    set_by = np.where(instruments["capped"], "cap", "target")
    groups = pd.Series([records.groups[code] for code in instruments["group"]], instruments.index)
    columns = {
        **({"group": groups} if "group" in records.columns else {}),
        "status": np.take([*statuses, "ok"], urgency),
        "interval_days": instruments["interval"].astype(int),
        "due_date": clock.whole_days(due.to_numpy() / days),
        "overdue": statuses["overdue"],
        "chance_out_today": instruments["chance_out"],
        "reliability_at_due": instruments["reliability"],
        "set_by": np.where(statuses["marginal"], "unreachable", set_by),
        "present_interval_days": instruments["present"],
        "pooled_interval_days": instruments["pooled_interval"],
        "last_date": clock.whole_days(instruments["day"].to_numpy() / days),
        "tolerance": instruments["tolerance"],
        "last_found_share": instruments["found"],
        "last_left_share": instruments["after"],
        "drift_per_year": instruments["rate"] * DAYS_PER_YEAR,
        "error_at_due": instruments["expected_error"],
        "scatter_at_due": instruments["scatter"],
        "calibrations": instruments["calibrations"],
        "failures": instruments["failures"],
        "replacements": instruments["life"],  # Lives are numbered from 0.
        "repeat_offender": instruments["repeat_offender"],
        "over_adjusted": copies_scatter | often_worse,
    }
    rows = pd.DataFrame(columns, instruments.index).iloc[np.lexsort((due, urgency))]
    # Instruments with nothing usable are listed last, without an interval.
    if len(rest := np.setdiff1d(np.arange(len(records.names)), rows.index)):
        flags = dict.fromkeys(("overdue", "repeat_offender", "over_adjusted"), False)
        rows = pd.concat([rows, pd.DataFrame({"status": "no_data", **flags}, rest)])
    rows.insert(0, "asset", [records.names[code] for code in rows.index])
    return rows.reset_index(drop=True)
