"""Calibration records: what needs attention, and each instrument's interval and due date."""

import pandas as pd

from wearcast.jobs.calibration.result import CalibrationResult
from wearcast.report.kinds.calibration import first_page
from wearcast.report.kinds.calibration.charts import instrument_charts, status_text
from wearcast.report.kinds.common import columns_text, gravity_of
from wearcast.report.parts import Column, Document, Part, ReportTable, Section, figures
from wearcast.report.text import BLANK, asset_list, percent, time_text

_MOST_URGENT = 12  # Instruments in the list of what needs attention.
_SET_BY = {"target": "target", "cap": "longest allowed", "unreachable": "target not met"}


def describe(result: CalibrationResult) -> Document:
    rows, records = result.table, result.records
    flagged = rows[_alarms(rows) | rows["status"].eq("marginal")]
    sections = [
        *_needs_attention(flagged),
        _every_instrument(result),
        *_repeat_offenders(result.repeat_offenders),
        *_over_adjusted(result.over_adjusted),
        _pooled(result),
        Section("Each instrument", [instrument_charts(result)]),
    ]
    next_date, next_action = first_page.next_step(rows)
    today = result.today / (records.clock.days_per_unit or 1)
    return Document(
        "Calibration intervals",
        first_page.headline(result),
        sections,
        rows,
        result.notes,
        facts=_facts(result),
        sources=records.sources,
        gravity=gravity_of(alarm=_alarms(rows).any(), warning=len(flagged)),
        first_action=first_page.first_action(flagged),
        next_date=next_date,
        next_action=next_action,
        highlights=first_page.highlights(result),
        as_of=records.clock.text(today) if result.as_of else "",
        sheets={"pooled": result.pooled},
        values={
            "reliability": result.reliability,
            "calibrations_per_year": result.calibrations_per_year,
        },
    )


def _alarms(rows: pd.DataFrame) -> pd.Series:
    return rows["status"].isin(first_page.FAILED) | rows["overdue"]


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
    rows = flagged.head(_MOST_URGENT)
    columns = [
        Column("Instrument", rows["asset"]),
        Column("Status", rows["status"], status_text),
        figures("Due", rows["due_date"], time_text),
        _chance_out(rows),
        Column("What to do", list(map(first_page.advice, rows.itertuples()))),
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
        Column("Status", rows["status"], status_text),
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


def _facts(result: CalibrationResult) -> dict[str, str]:
    target = f"{100 * result.reliability:g} %"
    return {
        "Target": f"{target} in tolerance on the due date, at every test point.",
        "Steps": f"An interval grows to at most {result.step:g} times the present one, and not at "
        "all after a failure or a replacement.",
        "Method": "Each instrument's drift and scatter are learnt together with its group's.",
        "Columns": columns_text(result.records.columns),
        "Units": f"Errors in {result.records.unit or 'their own unit'}; intervals in days.",
    }
