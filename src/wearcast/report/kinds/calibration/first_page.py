"""What calibration records ask of their reader: the findings, the workload and the advice."""

from typing import Any

import pandas as pd

from wearcast.jobs.calibration.result import CalibrationResult
from wearcast.report.kinds.common import first_row
from wearcast.report.text import asset_list, asset_name, time_text
from wearcast.tables.questions import counted

FAILED = ("out_of_tolerance", "failing")


def headline(result: CalibrationResult) -> list[str]:
    """A sentence for each finding, and then the effect of the new intervals on the workload."""
    rows, status = result.table, result.table["status"]
    unreachable = rows[rows["set_by"] == "unreachable"]
    sentences = [] if result.needs_action else ["No instrument is overdue or out of tolerance."]
    for found, singular, plural, finding in (
        (rows[status == "out_of_tolerance"], "was", "were", "left out of tolerance"),
        (result.overdue, "is", "are", "overdue at the new intervals"),
        (rows[status == "failing"], "is", "are", "failing calibration"),
        (unreachable, "falls", "fall", "short of the target at any interval"),
        (rows[status == "no_data"], "has", "have", "no usable record"),
    ):
        if count := len(found):
            verb, names = singular if count == 1 else plural, asset_list(found["asset"])
            sentences.append(f"{counted(count, 'instrument')} {verb} {finding}: {names}.")
    return [*sentences, _workload(**result.calibrations_per_year)]


def _workload(present: float, new: float) -> str:
    if abs(new - present) < 0.05:
        return f"The new intervals neither save nor add work: {_count(new)} calibrations a year."
    return (
        f"The new intervals {'add' if new > present else 'save'} {_count(abs(new - present))} "
        f"calibrations a year: {_count(new)} instead of {_count(present)}."
    )


def _count(calibrations: float) -> str:
    return f"{calibrations:,.{0 if calibrations >= 100 else 1}f}"


def first_action(flagged: pd.DataFrame) -> str:
    row = first_row(flagged)
    return f"{asset_name(row.asset)}: {advice(row).lower()}" if row else ""


def next_step(rows: pd.DataFrame) -> tuple[Any, str]:
    """The next due date, and the instrument to calibrate by then."""
    ahead = rows[~rows["overdue"]].dropna(subset="due_date")
    if (row := first_row(ahead.sort_values("due_date", kind="stable"))) is None:
        return None, ""
    date = f"At {time_text(row.due_date)}" if isinstance(row.due_date, float) else row.due_date
    return date, f"calibrate {asset_name(row.asset)}."


def highlights(result: CalibrationResult) -> dict[str, str]:
    return {
        "Overdue": f"{result.table['overdue'].sum():,}",
        "Failing or out of tolerance": f"{result.table['status'].isin(FAILED).sum():,}",
        "Calibrations a year now": _count(result.calibrations_per_year["present"]),
        "With the new intervals": _count(result.calibrations_per_year["new"]),
    }


def advice(row: Any) -> str:
    """What to do about one instrument."""
    if row.status == "out_of_tolerance":
        return "Adjust or replace it now."
    when = "Calibrate it now" if row.overdue else "Calibrate it when due"
    if row.set_by == "unreachable":
        return f"{when}; adjust, repair or replace it."
    return f"{when}; find why it keeps failing." if row.repeat_offender else f"{when}."
