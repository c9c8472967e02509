"""Health from many sensors: which unit fails next, what shows it, and the track record."""

from functools import partial
from typing import Any

import numpy as np

from wearcast.jobs.health.result import HealthResult
from wearcast.report.kinds.common import (
    as_of_text,
    coverage_too_low,
    gravity_of,
    life_columns,
    register_facts,
    track_record_values,
)
from wearcast.report.kinds.health import charts
from wearcast.report.kinds.health.view import DIGITS, HealthView, status_text
from wearcast.report.notes import data_cautions, flags_column
from wearcast.report.parts import (
    Charts,
    Column,
    Document,
    ReportTable,
    Section,
    figures,
    row_charts,
)
from wearcast.report.text import asset_list, asset_name, deadline, percent, two_decimals
from wearcast.tables.questions import counted


def describe(result: HealthResult) -> Document:
    view, record, rows = HealthView(result), result.track_record, result.table
    cautions = _cautions(result)
    sections = [_sensors(view), _track_record(view)]
    if len(rows):
        each = Section("Each unit", [row_charts(rows, partial(charts.unit, view), "unit")])
        sections = [_running_units(view), *sections, each]
    soon = record.warning / 2
    failing_soon = int((view.time_left <= soon).sum())
    next_date, next_action = _next_step(view)
    return Document(
        "Health and remaining life",
        [*_headline(view), *cautions, *data_cautions(result.notes)],
        sections,
        rows,
        result.notes,
        facts=_facts(view),
        sources=result.register.sources,
        gravity=gravity_of(alarm=view.worn_out, warning=failing_soon or cautions),
        first_action=_first_action(view),
        next_date=next_date,
        next_action=next_action,
        highlights={
            "Running units": f"{len(rows):,}",
            "Worn out": f"{len(view.worn_out):,}",
            f"May fail within {view.length(soon)}": f"{failing_soon:,}",
            "Failures learnt from": f"{record.assets:,}",
        },
        as_of=as_of_text(view.clock, view.as_of),
        sheets={"sensors": result.sensors},
        values={"level": result.level, "track_record": track_record_values(record)},
        workings={"held_out": result.held_out},
    )


def _headline(view: HealthView) -> list[str]:
    sentences = []
    if view.worn_out:
        verb = "is" if len(view.worn_out) == 1 else "are"
        sentences.append(f"{asset_list(view.worn_out)} {verb} as worn as the units that failed.")
    if (row := view.upcoming) is not None:
        opening = "Next, " if sentences else ""
        sentences.append(f"{opening}{asset_name(row.asset)} {view.may_fail(row)}.")
    return sentences or [f"No running unit has readings to judge by. {view.result.track_record}"]


def _cautions(result: HealthResult) -> list[str]:
    rows, record, cautions = result.table, result.track_record, []
    if unfamiliar := asset_list(rows["asset"][rows["flags"].str.contains("unfamiliar")]):
        cautions.append(f"Check {unfamiliar}: some readings are unlike any seen before.")
    cautions += [note.message for note in result.notes if note.kind in ("caution", "leak")]
    if coverage_too_low(record.coverage, record.level, record.assets):
        cautions.append(f"Allow a margin: the intervals held only {percent(record.coverage)} here.")
    return cautions


def _first_action(view: HealthView) -> str:
    if view.worn_out:
        return f"Inspect or replace {asset_list(view.worn_out)}."
    if (row := view.upcoming) is None:
        return ""
    action = f"Inspect {asset_name(row.asset)}"
    if view.clock.calendar:
        return deadline(action, row.date_low, view.clock.times(view.today)[0])
    return f"{action} within {view.length(row.life_low)}." if row.life_low else f"{action} now."


def _next_step(view: HealthView) -> tuple[Any, str]:
    """The next date, which is never past, and the unit to inspect by then."""
    if (row := view.upcoming) is None:
        return None, ""
    if view.clock.calendar:
        date = max(row.date_low, view.clock.times(view.today)[0])
    else:
        date = f"in {view.length(row.life_low)}" if row.life_low else "now"
    return date, f"inspect {asset_name(row.asset)}."


def _running_units(view: HealthView) -> Section:
    rows, calendar = view.result.table, view.clock.calendar
    columns = [
        Column("Unit", rows["asset"]),
        Column("Status", rows["status"], status_text),
        figures("Health", rows["estimate"], two_decimals),
        figures("Last read", rows["last_time"], view.scale.date if calendar else None, spare=True),
        *life_columns(rows, view.scale, "failure", rows["life_median"], DIGITS),
        Column("Leading sensors", rows["leading_sensors"], spare=True),
        flags_column(rows),
    ]
    worn = rows["status"] == "past_limit"
    table = ReportTable(columns, "unit", alarms=worn, warnings=view.time_left <= 0, main=True)
    left = f"the life left after {as_of_text(view.clock, view.as_of, 'the last reading')}"
    key = (
        "Health is 1 as new and 0 at a typical failure. Earliest to latest is the "
        f"{percent(view.result.level)} interval of {'the date of failure' if calendar else left}."
    )
    if np.isinf(view.lives).any():
        key += ' "Beyond" is longer than the record can show.'
    chart = Charts({"overview": partial(charts.overview, view)})
    return Section("Running units", [chart, table, key], brief=True)


def _sensors(view: HealthView) -> Section:
    title, rows = "The sensors that show wear", view.result.sensors
    rows = rows[rows["role"] == "sensor"]
    if rows.empty:
        return Section(title, ["None does."], brief=True)
    columns = [
        Column("Sensor", rows["column"]),
        figures("Share of the index", rows["share"], percent),
        figures("Change at failure ÷ noise", rows["change"], "{:+.1f}".format),
    ]
    chart = Charts({"failures": partial(charts.failures, view)})
    return Section(title, [ReportTable(columns, "sensor"), chart], brief=True)


def _track_record(view: HealthView) -> Section:
    record = view.result.track_record
    errors = (
        f"The median missed by {view.length(record.error)} on average. When it was within "
        f"{view.length(record.warning)}, it missed by {view.length(record.late_error)}, and the "
        f"interval held {percent(record.late_coverage)} of the time."
    )
    chart = Charts({"record": partial(charts.track_record, view)})
    return Section("Track record", [str(record), errors, chart], brief=True)


def _facts(view: HealthView) -> dict[str, str]:
    result, runs = view.result, view.result.wear.runs
    facts = register_facts(result.register)
    del facts["Units"]  # Each sensor has its own.
    failures, others = counted(int(runs.failed.sum()), "failure"), int((~runs.failed).sum())
    return facts | {
        "Learnt from": f"{failures}, and {others:,} other records.",
        "Warning time": (
            f"Wear builds up over about {view.length(result.wear.warning)} before a failure, in a "
            f"typical life of {view.length(runs.typical_life)}. Far earlier than that, a life "
            "rests mostly on age."
        ),
        "Intervals": f"{percent(result.level)}, from the errors made on whole units held out.",
        "Conditions": "Lives hold only for the kinds of failure and the service in the record.",
        "In the full table": (
            f"Lives are in {view.clock.unit or 'units of the time column'}. The readings, the "
            "limit and the rates are those of health."
        ),
    }
