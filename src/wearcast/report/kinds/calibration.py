"""Calibration records: what needs attention, and each instrument's interval and due date."""

from typing import Any

import numpy as np
import pandas as pd

from wearcast.core.arrays import FloatArray
from wearcast.jobs.calibration.result import CalibrationResult
from wearcast.report.drawing import chart as draw
from wearcast.report.drawing.chart import Axis, Chart, Pen
from wearcast.report.kinds.common import clock_axis, columns_text, first_row, gravity_of, today_rule
from wearcast.report.parts import Charts, Column, Document, Part, ReportTable, Section, figures
from wearcast.report.text import (
    BLANK,
    asset_list,
    asset_name,
    exact,
    in_words,
    number,
    percent,
    quantity,
    time_text,
    with_unit,
)
from wearcast.tables.questions import counted

_SET_BY = {"target": "target", "cap": "longest allowed", "unreachable": "target not met"}
_FAILING = ("out_of_tolerance", "failing")
_FAILED, _LEFT = Pen(draw.RED, 8), Pen(draw.GREEN, 7, marker="diamond")
_EXPECTED = Pen(draw.GREY, 1.5, (5, 4))
_POINT_COLOURS = (draw.BLUE, draw.GREEN, draw.PURPLE, draw.ORANGE, draw.SKY, draw.INK)


def describe(result: CalibrationResult) -> Document:
    rows, records, workload = result.table, result.records, result.calibrations_per_year
    flagged = rows[_alarms(rows) | rows["status"].eq("marginal")]
    sections = [
        *_needs_attention(flagged),
        _every_instrument(result),
        *_repeat_offenders(result.repeat_offenders),
        *_over_adjusted(result.over_adjusted),
        _pooled(result),
        Section("Each instrument", [_instrument_charts(result)]),
    ]
    target = f"{100 * result.reliability:g} %"
    facts = {
        "Target": f"{target} in tolerance on the due date, at every test point.",
        "Steps": f"An interval grows to at most {result.step:g} times the present one, and not at "
        "all after a failure or a replacement.",
        "Method": "Each instrument's drift and scatter are learnt together with its group's.",
        "Columns": columns_text(records.columns),
        "Units": f"Errors in {records.unit or 'their own unit'}; intervals in days.",
    }
    today, first = result.today / (records.clock.days_per_unit or 1), first_row(flagged)
    return Document(
        "Calibration intervals",
        [*_findings(result), _workload(**workload)],
        sections,
        rows,
        result.notes,
        facts=facts,
        sources=records.sources,
        gravity=gravity_of(alarm=_alarms(rows).any(), warning=len(flagged)),
        first_action=f"{asset_name(first.asset)}: {_advice(first).lower()}" if first else "",
        next_step=_next_step(rows),
        highlights={
            "Overdue": f"{rows['overdue'].sum():,}",
            "Failing or out of tolerance": f"{rows['status'].isin(_FAILING).sum():,}",
            "Calibrations a year now": _count(workload["present"]),
            "With the new intervals": _count(workload["new"]),
        },
        as_of=records.clock.text(today) if result.as_of else "",
        sheets={"pooled": result.pooled},
        values={"reliability": result.reliability, "calibrations_per_year": workload},
    )


def _alarms(rows: pd.DataFrame) -> pd.Series:
    return rows["status"].isin(_FAILING) | rows["overdue"]


def _column(label: str, values: pd.Series, spec: str = ",.0f", spare: bool = False) -> Column:
    """Figures in Python's format `spec`, with a dash where there is none."""

    def write(value: float) -> str:
        return BLANK if pd.isna(value) else format(value, spec).replace("%", " %")

    return figures(label, values, write, spare)


def _chance_out(rows: pd.DataFrame) -> Column:
    """It is never shown as impossible or as certain."""
    return figures("Chance out today", rows["chance_out_today"].clip(1e-3, 0.999), percent)


def _needs_attention(flagged: pd.DataFrame) -> list[Section]:
    if flagged.empty:
        return []
    rows = flagged.head(12)
    columns = [
        Column("Instrument", rows["asset"]),
        Column("Status", rows["status"], _status_text),
        figures("Due", rows["due_date"], time_text),
        _chance_out(rows),
        Column("What to do", list(map(_advice, rows.itertuples()))),
    ]
    parts: list[Part] = [ReportTable(columns, "instrument", _alarms(rows))]
    if len(flagged) > len(rows):
        parts.append(f"These are the first {len(rows)} of {len(flagged):,}.")
    return [Section("What needs attention", parts)]


def _every_instrument(result: CalibrationResult) -> Section:
    rows = result.table
    columns = [
        Column("Instrument", rows["asset"]),
        Column("Group", rows.get("group"), spare=True),
        Column("Status", rows["status"], _status_text),
        _column("Last found", rows["last_found_share"], "+z,.0%", spare=True),
        _chance_out(rows),
        _column("Present (days)", rows["present_interval_days"]),
        _column("Pooled (days)", rows["pooled_interval_days"], spare=True),
        _column("New (days)", rows["interval_days"]),
        Column("Why this interval", rows["set_by"].map(_SET_BY).fillna(BLANK), spare=True),
        figures("Due", rows["due_date"], time_text),
    ]
    warnings = rows["status"].isin(("marginal", "no_data"))
    tags = rows["overdue"].map({True: "overdue", False: ""})
    table = ReportTable(columns, "instrument", _alarms(rows), warnings, tags, main=True)
    key = (
        f"The new interval is the longest with a {100 * result.reliability:g} % chance of being "
        'found in tolerance. "Last found" is the worst as-found error, as a share of the '
        "tolerance. The pooled interval treats the whole group alike."
    )
    return Section("Every instrument", [table, key], brief=True)


def _repeat_offenders(rows: pd.DataFrame) -> list[Section]:
    if rows.empty:
        return []
    columns = [
        Column("Instrument", rows["asset"]),
        _column("Failed", rows["failures"]),
        _column("Calibrations", rows["calibrations"]),
        _column("Last found", rows["last_found_share"], "+z,.0%"),
        _column("Drift a year", rows["drift_per_year"] / rows["tolerance"], "+z,.0%"),
    ]
    key = (
        "Each was found out of tolerance at two or more of its last four calibrations. Errors and "
        "drifts are shares of the tolerance."
    )
    return [Section("Repeat offenders", [ReportTable(columns, "instrument"), key], brief=True)]


def _over_adjusted(rows: pd.DataFrame) -> list[Section]:
    text = (
        f"{asset_list(rows['asset'], 40)}: each adjustment copies that day's scatter into the "
        "instrument, or leaves it further off than it was found. Adjust only when the error nears "
        "the tolerance, and check the procedure."
    )
    return [Section("Where adjusting makes things worse", [text], brief=True)] if len(rows) else []


def _pooled(result: CalibrationResult) -> Section:
    rows = result.pooled
    columns = [
        Column("Group", rows["group"].fillna("all" if len(rows) == 1 else "none")),
        _column("Checks", rows["checks"]),
        _column("In tolerance", rows["in_tolerance"]),
        _column("Share", rows["observed_reliability"], ".1%"),
        _column("Mean interval (days)", rows["mean_interval_days"]),
        _column("Pooled interval (days)", rows["pooled_interval_days"]),
        _column("Mean drift", rows["drift_mean"], "+z,.0%"),
        _column("Standard deviation", rows["drift_sd"], ",.0%"),
        _column("95/95 bound", rows["drift_bound"], ",.0%"),
    ]
    key = (
        "A check is a calibration that follows another. The pooled interval is the mean interval × "
        f"ln({result.reliability:g}) / ln(share in tolerance), and at most {result.step:g} times "
        "the mean. A drift is an as-found error less the as-left error before it, at the worst "
        "test point, as a share of the tolerance. The bound is |mean| + k × standard deviation, "
        "which holds 95 % of drifts with 95 % confidence."
    )
    return Section("The pooled figures, to check by hand", [ReportTable(columns, "group"), key])


def _findings(result: CalibrationResult) -> list[str]:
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
    return sentences


def _workload(present: float, new: float) -> str:
    if abs(new - present) < 0.05:
        return f"The new intervals neither save nor add work: {_count(new)} calibrations a year."
    return (
        f"The new intervals {'add' if new > present else 'save'} {_count(abs(new - present))} "
        f"calibrations a year: {_count(new)} instead of {_count(present)}."
    )


def _count(calibrations: float) -> str:
    return f"{calibrations:,.{0 if calibrations >= 100 else 1}f}"


def _next_step(rows: pd.DataFrame) -> tuple[Any, str]:
    ahead = rows[~rows["overdue"]].dropna(subset="due_date")
    if (row := first_row(ahead.sort_values("due_date", kind="stable"))) is None:
        return None, ""
    date = f"At {time_text(row.due_date)}" if isinstance(row.due_date, float) else row.due_date
    return date, f"calibrate {asset_name(row.asset)}."


def _advice(row: Any) -> str:
    if row.status == "out_of_tolerance":
        return "Adjust or replace it now."
    when = "Calibrate it now" if row.overdue else "Calibrate it when due"
    if row.set_by == "unreachable":
        return f"{when}; adjust, repair or replace it."
    return f"{when}; find why it keeps failing." if row.repeat_offender else f"{when}."


def _status_text(status: str) -> str:
    return {"too_few_readings": "new", "ok": "OK"}.get(status) or in_words(status)


def _instrument_charts(result: CalibrationResult) -> Charts:
    """A chart for each instrument that has a record with a tolerance."""
    frame, names = result.records.frame.dropna(subset="tolerance"), result.records.names
    frame = frame[frame["day"] <= result.today] if result.as_of else frame
    values = frame[["point", "life", "day", "found", "left", "tolerance"]].to_numpy(float)
    by_code: dict[Any, Any] = frame.groupby("asset").indices
    checks = {names[code]: values[places] for code, places in by_code.items()}
    rows = result.table[result.table["asset"].isin(list(checks))]
    return Charts.by_row(rows, lambda row: _chart(result, checks[row.asset], row), "instrument")


def _chart(result: CalibrationResult, checks: FloatArray, row: Any) -> Chart:
    """An instrument's errors between both limits, with a line for each test point."""
    records, days_per_unit = result.records, result.records.clock.days_per_unit or 1.0
    point, life, day, found, left, tolerance = checks.T
    time, failed = day / days_per_unit, np.abs(found) > tolerance * (1 + 1e-9)
    limit, label = tolerance[0], with_unit("Error", records.unit)
    if np.ptp(tolerance) > 1e-9 * limit:  # Unlike tolerances are put on one scale.
        found, left = found * (100 / tolerance), left * (100 / tolerance)
        limit, label = 100.0, "Error (% of tolerance)"

    # A line ends where the test point changes, or where the instrument was replaced.
    breaks = np.flatnonzero((np.diff(point) != 0) | (np.diff(life) != 0)) + 1
    marks, several_points = [], np.ptp(point) > 0
    for run in np.split(np.arange(len(time)), breaks):
        code = int(point[run[0]]) if several_points else 0
        pen = Pen(_POINT_COLOURS[code % len(_POINT_COLOURS)], 1.5)
        labelled = several_points and life[run[0]] == life.max()
        name = exact(records.points[code]) if labelled else ""
        marks.append(draw.sawtooth(time[run], found[run], left[run], pen, name))

    interval = 0 if row.status == "out_of_tolerance" else row.interval_days
    due = time.max() + interval / days_per_unit
    if interval and not several_points and limit == row.tolerance:
        last = found[-1] if np.isnan(left[-1]) else left[-1]
        marks += [draw.line([time[-1], due], [last, row.error_at_due], _EXPECTED, "expected")]
    replaced = [time[life == later].min() for later in np.unique(life)[1:]]
    marks += [
        draw.dots(time[~failed], found[~failed], label="as found"),
        draw.dots(time[failed], found[failed], _FAILED, "out of tolerance"),
        draw.dots(time, left, _LEFT, "as left"),
        draw.horizontal([-limit, limit], label=f"tolerance, ±{number(limit, 4)}"),
        draw.vertical(replaced, draw.EVENT, "replaced"),
        draw.vertical(due, draw.DUE, "due"),
        today_rule(result.today / days_per_unit, result.as_of),
    ]
    caption = (
        f"Status: {_status_text(row.status)}. Due {time_text(row.due_date)}, with an "
        f"interval of {row.interval_days:,.0f} days."
    )
    working = [
        f"Drift {quantity(number(row.drift_per_year), records.unit)} a year.",
        f"After {row.interval_days:,.0f} days the error is expected to be "
        f"{number(row.error_at_due)}, with a standard deviation of {number(row.scatter_at_due)}.",
        f"The chance of being within ±{number(row.tolerance, 4)} then is "
        f"{percent(min(row.reliability_at_due, 0.999))}.",
    ]
    x = clock_axis(records.clock, "Time")
    return Chart(exact(row.asset), x, Axis(label), marks, caption, working)
