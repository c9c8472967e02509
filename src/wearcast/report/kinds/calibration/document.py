"""Calibration records: what needs attention, and each instrument's interval and due date."""

from typing import Any

import pandas as pd

from wearcast.jobs.calibration.result import CalibrationResult
from wearcast.report.kinds.calibration.charts import (
    Sawtooth,
    date_text,
    status_text,
)
from wearcast.report.parts import (
    Column,
    Document,
    Gravity,
    ReportTable,
    Section,
    figures,
    row_charts,
)
from wearcast.report.text import BLANK, exact, listed, named, percent
from wearcast.tables.questions import counted

_URGENT = 12  # The most instruments on the first page.
_ALARMS = ("out_of_tolerance", "failing")
_SET_BY = {"target": "target", "cap": "longest allowed", "unreachable": "target not met"}


def describe(result: CalibrationResult) -> Document:
    rows, load, clock = result.table, result.calibrations_per_year, result.records.clock
    alarms, dated = _alarms(rows), rows.dropna(subset="due_date")
    flagged = rows[alarms | rows["status"].eq("marginal")]
    coming = dated[~dated["overdue"]].sort_values("due_date", kind="stable")
    sections = [
        *([_actions(flagged)] if len(flagged) else []),
        Section("Every instrument", [_main_table(result), _key(result)], True),
        *_offenders(result),
        *_over_adjusted(result),
        Section("The pooled figures, to check by hand", [_pooled(result), _pooled_key(result)]),
        Section("Each instrument", [row_charts(dated, Sawtooth(result).chart, "instrument")]),
    ]
    gravity: Gravity = "alarm" if alarms.any() else "warning" if len(flagged) else "good"
    first, soonest = next(flagged.itertuples(), None), next(coming.itertuples(), None)
    return Document(
        "Calibration intervals",
        [*_findings(result), _workload(load)],
        sections,
        rows,
        result.notes,
        _facts(result),
        result.records.sources,
        {"pooled": result.pooled},
        {"reliability": result.reliability, "calibrations_per_year": load},
        gravity=gravity,
        first_action=f"{named(first.asset)}: {_advice(first).lower()}" if first else "",
        next_date=_next_date(soonest.due_date) if soonest else None,
        next_action=f"calibrate {named(soonest.asset)}." if soonest else "",
        highlights={
            "Overdue": f"{rows['overdue'].sum():,}",
            "Failing or out of tolerance": f"{rows['status'].isin(_ALARMS).sum():,}",
            "Calibrations a year now": _count(load["present"]),
            "With the new intervals": _count(load["new"]),
        },
        as_of=clock.text(result.today / (clock.days_per_unit or 1)) if result.as_of else "",
    )


def _alarms(rows: pd.DataFrame) -> pd.Series:
    return rows["status"].isin(_ALARMS) | rows["overdue"]


def _count(calibrations: float) -> str:
    return f"{calibrations:,.{0 if calibrations >= 100 else 1}f}"


def _next_date(due: Any) -> Any:
    return f"At {date_text(due)}" if isinstance(due, float) else due


def _findings(result: CalibrationResult) -> list[str]:
    rows, status = result.table, result.table["status"]
    kinds = {
        "{} left out of tolerance": (rows[status == "out_of_tolerance"], "was", "were"),
        "{} overdue at the new intervals": (result.overdue, "is", "are"),
        "{} failing calibration": (rows[status == "failing"], "is", "are"),
        "{} short of the target at any interval": (
            rows[rows["set_by"] == "unreachable"],
            "falls",
            "fall",
        ),
        "{} no usable record": (rows[status == "no_data"], "has", "have"),
    }
    said = [
        f"{counted(len(own), 'instrument')} {text.format(one if len(own) == 1 else many)}: "
        f"{listed(own['asset'])}."
        for text, (own, one, many) in kinds.items()
        if len(own)
    ]
    return said if result.needs_action else ["No instrument is overdue or out of tolerance.", *said]


def _workload(load: dict[str, float]) -> str:
    change, new = load["new"] - load["present"], _count(load["new"])
    if abs(change) < 0.05:
        return f"The new intervals neither save nor add work: {new} calibrations a year."
    return (
        f"The new intervals {'add' if change > 0 else 'save'} {_count(abs(change))} calibrations "
        f"a year: {new} instead of {_count(load['present'])}."
    )


def _advice(row: Any) -> str:
    if row.status == "out_of_tolerance":
        return "Adjust or replace it now."
    when = "Calibrate it now" if row.overdue else "Calibrate it when due"
    if row.set_by == "unreachable":
        return f"{when}; adjust, repair or replace it."
    return f"{when}; find why it keeps failing." if row.repeat_offender else f"{when}."


def _days(label: str, values: pd.Series, spare: bool = False) -> Column:
    return figures(label, values, lambda days: BLANK if pd.isna(days) else f"{days:,.0f}", spare)


def _chance(rows: pd.DataFrame) -> Column:
    return figures("Chance out today", rows["chance_out_today"].clip(1e-3, 0.999), percent)


def _share(label: str, values: pd.Series, spare: bool = False) -> Column:
    return figures(label, values, lambda v: BLANK if pd.isna(v) else f"{100 * v:+z,.0f} %", spare)


def _actions(flagged: pd.DataFrame) -> Section:
    rows = flagged.head(_URGENT)
    columns = [
        Column("Instrument", rows["asset"], exact),
        Column("Status", rows["status"], status_text),
        figures("Due", rows["due_date"], date_text),
        _chance(rows),
        Column("What to do", list(map(_advice, rows.itertuples()))),
    ]
    more = [f"These are the first {_URGENT} of {len(flagged):,}."] * (len(flagged) > _URGENT)
    return Section(
        "What needs attention", [ReportTable(columns, "instrument", _alarms(rows)), *more]
    )


def _main_table(result: CalibrationResult) -> ReportTable:
    rows = result.table
    columns = [
        Column("Instrument", rows["asset"], exact),
        *([Column("Group", rows["group"], exact, spare=True)] if "group" in rows else []),
        Column("Status", rows["status"], status_text),
        _share("Last found", rows["last_found_share"], True),
        _chance(rows),
        _days("Present (days)", rows["present_interval_days"]),
        _days("Pooled (days)", rows["pooled_interval_days"], True),
        _days("New (days)", rows["interval_days"]),
        Column(
            "Why this interval", rows["set_by"], lambda why: _SET_BY.get(why, BLANK), spare=True
        ),
        figures("Due", rows["due_date"], date_text),
    ]
    warnings = rows["status"].isin(("marginal", "no_data"))
    tags = rows["overdue"].map({True: "overdue", False: ""})
    return ReportTable(
        columns, "instrument", _alarms(rows), searched=True, warnings=warnings, tags=tags
    )


def _target(result: CalibrationResult) -> str:
    return f"{100 * result.reliability:g} %"


def _key(result: CalibrationResult) -> str:
    return (
        f"The new interval is the longest with a {_target(result)} chance of being found in "
        'tolerance. "Last found" is the worst as-found error, as a share of the tolerance. The '
        "pooled interval treats the whole group alike."
    )


def _offenders(result: CalibrationResult) -> list[Section]:
    rows = result.repeat_offenders
    columns = [
        Column("Instrument", rows["asset"], exact),
        _days("Failed", rows["failures"]),
        _days("Calibrations", rows["calibrations"]),
        _share("Last found", rows["last_found_share"]),
        _share("Drift a year", rows["drift_per_year"] / rows["tolerance"]),
    ]
    key = (
        "Each was found out of tolerance at two or more of its last four calibrations. Errors and "
        "drifts are shares of the tolerance."
    )
    return [Section("Repeat offenders", [ReportTable(columns, "instrument"), key], True)] * bool(
        len(rows)
    )


def _over_adjusted(result: CalibrationResult) -> list[Section]:
    names = result.over_adjusted["asset"]
    said = (
        f"{listed(names, 40)}: each adjustment copies that day's scatter into the instrument, or "
        "leaves it further off than it was found. Adjust only when the error nears the tolerance, "
        "and check the procedure."
    )
    return [Section("Where adjusting makes things worse", [said], True)] * bool(len(names))


def _pooled(result: CalibrationResult) -> ReportTable:
    rows = result.pooled
    columns = [
        Column("Group", rows["group"].fillna("all" if len(rows) == 1 else "none"), exact),
        _days("Checks", rows["checks"]),
        _days("In tolerance", rows["in_tolerance"]),
        figures("Share", rows["observed_reliability"], lambda share: f"{100 * share:.1f} %"),
        _days("Mean interval (days)", rows["mean_interval_days"]),
        _days("Pooled interval (days)", rows["pooled_interval_days"]),
        _share("Mean drift", rows["drift_mean"]),
        figures("Standard deviation", rows["drift_sd"], _unsigned),
        figures("95/95 bound", rows["drift_bound"], _unsigned),
    ]
    return ReportTable(columns, "group")


def _unsigned(share: float) -> str:
    return BLANK if pd.isna(share) else f"{100 * share:,.0f} %"


def _pooled_key(result: CalibrationResult) -> str:
    return (
        "A check is a calibration that follows another. The pooled interval is the mean interval × "
        f"ln({result.reliability:g}) / ln(share in tolerance), and at most {result.step:g} times "
        "the mean. A drift is an as-found error less the as-left error before it, at the worst "
        "test point, as a share of the tolerance. The bound is |mean| + k × standard deviation, "
        "which holds 95 % of drifts with 95 % confidence."
    )


def _facts(result: CalibrationResult) -> dict[str, str]:
    records = result.records
    columns = ", ".join(f'{role} "{name}"' for role, name in records.columns.items())
    return {
        "Target": f"{_target(result)} in tolerance on the due date, at every test point.",
        "Steps": f"An interval grows to at most {result.step:g} times the present one, and not at "
        "all after a failure or a replacement.",
        "Method": "Each instrument's drift and scatter are learnt together with its group's.",
        "Columns": columns,
        "Units": f"Errors in {records.unit or 'their own unit'}; intervals in days.",
    }
