"""The interval and the due date of every instrument in a calibration record."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, Unpack

import numpy as np
import pandas as pd

from wearcast.core.display import Displayed
from wearcast.core.errors import InputError
from wearcast.core.measures.clock import Clock, today_on
from wearcast.core.measures.units import DAYS_PER_YEAR
from wearcast.core.notes import Note
from wearcast.core.options import Readings, with_options
from wearcast.jobs.calibration import history
from wearcast.jobs.calibration.interface import CalibrationOptions
from wearcast.jobs.calibration.intervals import InstrumentModel
from wearcast.jobs.calibration.records import CalibrationRecords, read_records
from wearcast.tables.questions import counted

# From the most urgent. An instrument has the first that applies.
STATUSES = ("out_of_tolerance", "failing", "marginal", "overdue", "too_few_readings", "ok")
_LIKELY, _FEWEST_ADJUSTMENTS = 0.7, 3


@dataclass(frozen=True, eq=False, repr=False)
class CalibrationResult(Displayed):
    """`table` has a row per instrument, the most urgent first, and `pooled` a row per group.

    `today` is in days on the records' clock, and `as_of` says whether the user chose it.
    """

    table: pd.DataFrame
    pooled: pd.DataFrame
    records: CalibrationRecords
    notes: list[Note]
    reliability: float
    step: float
    today: float
    as_of: bool

    @property
    def overdue(self) -> pd.DataFrame:
        """The instruments whose due date has passed, the earliest first."""
        return self.table[self.table["overdue"]].sort_values("due_date", kind="stable")

    @property
    def repeat_offenders(self) -> pd.DataFrame:
        """Those found out of tolerance at two or more of their last four calibrations."""
        return self.table[self.table["repeat_offender"]]

    @property
    def over_adjusted(self) -> pd.DataFrame:
        """Those where adjusting makes things worse."""
        return self.table[self.table["over_adjusted"]]

    @property
    def calibrations_per_year(self) -> dict[str, float]:
        """The workload at the `present` intervals, and at the `new` ones."""
        rows = self.table.dropna(subset="interval_days")
        columns = {"present": "present_interval_days", "new": "interval_days"}
        return {name: float((DAYS_PER_YEAR / rows[c]).sum()) for name, c in columns.items()}

    @property
    def needs_action(self) -> bool:
        """Whether any instrument is overdue, failing or out of tolerance."""
        return bool((self.table["overdue"] | self.table["status"].isin(STATUSES[:2])).any())

    def __repr__(self) -> str:
        return str(self.table[["asset", "status", "chance_out_today", "interval_days", "due_date"]])


@with_options
def assess_calibration(table: Readings, **options: Unpack[CalibrationOptions]) -> CalibrationResult:
    """Give each instrument its status, the longest interval that meets a reliability target, and
    its due date, from as-found and as-left records.

    Returns
    -------
    CalibrationResult
        Its `table` has a row per instrument.
    """
    reliability, step, longest = _checked(options)
    records = read_records(table, options)
    clock, notes = records.clock, list(records.notes)
    days = clock.days_per_unit or 1.0
    as_of = None if options["as_of"] is None else clock.number(options["as_of"], "as_of")
    today = today_on(clock, as_of)
    today = records.frame["day"].max() if today is None else today * days
    frame = history.with_series(_usable(records, None if as_of is None else today, today, notes))
    visits = history.calibrations(frame)
    if not visits["drift"].count():
        raise InputError(
            "No instrument has two calibrations, so drift cannot be seen. Add earlier records."
        )
    own = history.instrument_history(visits)
    model = InstrumentModel.of(frame, own)
    proven = ~(own["failed"] | own["repeat_offender"]) & (own["intervals"] > 0) & records.has_left
    caps = np.minimum(own["present"] * np.where(proven, step, 1), longest).to_numpy()
    interval = model.longest_intervals(reliability, caps)
    own = own.assign(
        interval=interval,
        capped=interval >= np.floor(caps),
        reliability=1 - model.chance_out(interval),
        chance=model.chance_out(np.maximum(today - own["day"].to_numpy(), 0)),
    ).join(model.governing(interval).set_index(own.index))
    pooled = history.pooled(visits, reliability, step)
    rows = _table(records, own, pooled, reliability, today)
    pooled.insert(0, "group", [records.groups[code] for code in pooled.index])
    return CalibrationResult(
        rows,
        pooled.reset_index(drop=True),
        records,
        notes,
        reliability,
        step,
        today,
        as_of is not None,
    )


def _checked(options: Mapping[str, Any]) -> tuple[float, float, float]:
    reliability, step, longest = (options[name] for name in ("reliability", "step", "longest"))
    if not 0.5 <= reliability < 1:
        message = f"`reliability` must be from 0.5 to below 1, as 0.95 is; got {reliability}."
        raise InputError(message, "reliability")
    if not 1 <= step <= 10:
        raise InputError(f"`step` must be from 1 to 10, as 1.5 is; got {step}.", "step")
    longest = np.inf if longest is None else Clock(True, "days").span(longest, "longest")
    if not longest >= 1:
        raise InputError("`longest` must be a day or more.", "longest")
    return reliability, step, longest


def _usable(
    records: CalibrationRecords, as_of: float | None, today: float, notes: list[Note]
) -> pd.DataFrame:
    """The records up to `as_of` that have a tolerance."""
    frame = records.frame
    if as_of is not None and (later := frame["day"] > as_of).any():
        rows = frame["row"][later].nunique()
        notes.append(Note("skipped", f"Left out {counted(rows, 'row')} after `as_of`."))
        frame = frame[~later]
    for row in frame[frame["day"] > today].drop_duplicates("asset").itertuples():
        message = "This calibration is dated in the future. Check its date."
        notes.append(Note("remeasure", message, records.names[row.asset], row.row))
    for row in frame[frame["tolerance"].isna()].drop_duplicates("asset").itertuples():
        message = "Its rows that have no tolerance are left out."
        notes.append(Note("limit", message, records.names[row.asset], row.row))
    frame = frame.dropna(subset="tolerance")
    if frame.empty:
        raise InputError("No calibration was made by `as_of`. Give a later date.", "as_of")
    return frame


def _table(
    records: CalibrationRecords,
    own: pd.DataFrame,
    pooled: pd.DataFrame,
    reliability: float,
    today: float,
) -> pd.DataFrame:
    """An instrument that was left out of tolerance is due at once."""
    due = own["day"] + own["interval"].mask(own["left_out"], 0)
    overdue, short = (due < today) | own["left_out"], own["reliability"] < reliability
    failing = own["failed"] | own["repeat_offender"]
    applies = [own["left_out"], failing, short, overdue, own["intervals"] == 0]
    rank = np.select(applies, range(len(applies)), len(applies))
    chasing = (own["chases_scatter"] > _LIKELY) & (own["adjustments"] >= _FEWEST_ADJUSTMENTS)
    spoilt = (own["left_worse"] >= 2) & (2 * own["left_worse"] >= own["adjustments"])
    clock, days = records.clock, records.clock.days_per_unit or 1.0
    groups = pd.Series([records.groups[code] for code in own["group"]], own.index)
    columns = {
        **({"group": groups} if "group" in records.columns else {}),
        "status": np.take(STATUSES, rank),
        "interval_days": own["interval"].astype(int),
        "due_date": clock.whole_days(due.to_numpy() / days),
        "overdue": overdue,
        "chance_out_today": own["chance"],
        "reliability_at_due": own["reliability"],
        "set_by": np.select([short, own["capped"]], ["unreachable", "cap"], "target"),
        "present_interval_days": own["present"],
        "pooled_interval_days": own["group"].map(pooled["pooled_interval_days"]),
        "last_date": clock.whole_days(own["day"].to_numpy() / days),
        "tolerance": own["tolerance"],
        "last_found_share": own["found"],
        "last_left_share": own["after"],
        "drift_per_year": own["rate"] * DAYS_PER_YEAR,
        "error_at_due": own["expected_error"],
        "scatter_at_due": own["scatter"],
        "calibrations": own["calibrations"],
        "failures": own["failures"],
        "replacements": own["life"],
        "repeat_offender": own["repeat_offender"],
        "over_adjusted": chasing | spoilt,
    }
    rows = pd.DataFrame(columns, own.index).iloc[np.lexsort((due, rank))]
    # Instruments with nothing usable are listed last, without an interval.
    if len(rest := np.setdiff1d(np.arange(len(records.names)), rows.index)):
        flags = dict.fromkeys(("overdue", "repeat_offender", "over_adjusted"), False)
        rows = pd.concat([rows, pd.DataFrame({"status": "no_data", **flags}, rest)])
    rows.insert(0, "asset", [records.names[code] for code in rows.index])
    return rows.reset_index(drop=True)
