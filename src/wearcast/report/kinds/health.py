"""Health from many sensors: which unit fails next, what shows it, and the track record."""

import math
from functools import cached_property, partial
from typing import Any

import numpy as np

from wearcast.core.arrays import FloatArray
from wearcast.core.measures.clock import today_on
from wearcast.jobs.health.result import HealthResult
from wearcast.report.drawing import chart as draw
from wearcast.report.drawing.chart import Axis, Chart, Pen
from wearcast.report.kinds.common import (
    as_of_text,
    coverage_too_low,
    end_of_life,
    first_row,
    gravity_of,
    interval_label,
    life_columns,
    register_facts,
    time_axis,
    track_record_values,
)
from wearcast.report.notes import data_cautions, flags_column
from wearcast.report.parts import Charts, Column, Document, ReportTable, Section, figures
from wearcast.report.text import (
    TimeScale,
    asset_list,
    asset_name,
    deadline,
    in_words,
    percent,
    two_decimals,
    with_unit,
)
from wearcast.tables.questions import counted

_DIGITS = 2  # The significant figures that a life from sensors deserves.
_STATUS_WORDS = {"past_limit": "worn out", "degrading": "wearing", "no_trend": "no clear wear"}
_MOST_UNITS, _MOST_FAILURES = 20, 40  # In the overview, and in the chart of failed units.
_MOST_POINTS, _MOST_PREDICTIONS = 300, 1000  # On one unit's curve, and in the track record.


def _status_text(status: str) -> str:
    return _STATUS_WORDS.get(status) or in_words(status)


class HealthView:
    """A health result as it stands today, or at its `as_of`."""

    def __init__(self, result: HealthResult) -> None:
        rows = result.table
        self.result, self.clock, self.as_of = result, result.register.clock, result.log.as_of
        self.scale = TimeScale.for_record(self.clock, result.wear.runs.typical_life / 3)
        self.today = today_on(self.clock, self.as_of) if self.clock.calendar else None
        self.lives = rows[["life_low", "life_median", "life_high"]].to_numpy(float)
        # How soon each unit may fail, counted from today where the readings have dates.
        self.time_left = self.lives[:, 0] + (0 if self.today is None else result.now - self.today)
        worn = rows["status"] == "past_limit"
        self.worn_out = rows["asset"][worn].tolist()
        self.upcoming = first_row(rows[~worn & np.isfinite(self.time_left)])  # The next to fail.
        log, runs = result.log, np.flatnonzero(result.log.current).tolist()
        self.current_runs = {log.register.assets[log.unit[run]].name: run for run in runs}

    def length(self, duration: float) -> str:
        return self.scale.length(duration, _DIGITS)

    @cached_property
    def _curves(self) -> FloatArray:
        return self.result.curves[["age", "reading", "health"]].to_numpy(float)

    def curve(self, run: int) -> FloatArray:
        """A run's ages, readings and health, thinned backwards from its last."""
        runs = self.result.wear.runs
        curve = self._curves[runs.first[run] : runs.last[run] + 1]
        return curve[:: -(len(curve) // _MOST_POINTS + 1)][::-1].T

    def may_fail(self, row: Any) -> str:
        """The rest of a sentence on when a unit may fail."""
        low, median = (end_of_life(row, end, self.scale, _DIGITS) for end in ("low", "median"))
        if self.today is not None and self.time_left[row.Index] < 0:
            when = f"may have failed as early as {low}"
        elif row.life_low == 0:
            when = "may fail at any time"
        else:
            when = f"may fail {'as early as' if self.clock.calendar else 'in as little as'} {low}"
        return f"{when} (median {'beyond the record' if math.isinf(row.life_median) else median})"


def describe(result: HealthResult) -> Document:
    view, record, rows = HealthView(result), result.track_record, result.table
    cautions = _cautions(result)
    sections = [_sensors(view), _track_record(view)]
    if len(rows):
        each = Section("Each unit", [Charts.by_row(rows, partial(_unit_chart, view), "unit")])
        sections = [_running_units(view), *sections, each]
    soon = record.warning / 2
    failing_soon = int((view.time_left <= soon).sum())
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
        next_step=_next_step(view),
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
        Column("Status", rows["status"], _status_text),
        figures("Health", rows["estimate"], two_decimals),
        figures("Last read", rows["last_time"], view.scale.date if calendar else None, spare=True),
        *life_columns(rows, view.scale, "failure", rows["life_median"], _DIGITS),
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
    chart = Charts({"overview": partial(_overview_chart, view)})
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
    chart = Charts({"failures": partial(_failures_chart, view)})
    return Section(title, [ReportTable(columns, "sensor"), chart], brief=True)


def _track_record(view: HealthView) -> Section:
    record = view.result.track_record
    errors = (
        f"The median missed by {view.length(record.error)} on average. When it was within "
        f"{view.length(record.warning)}, it missed by {view.length(record.late_error)}, and the "
        f"interval held {percent(record.late_coverage)} of the time."
    )
    chart = Charts({"record": partial(_record_chart, view)})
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


def _overview_chart(view: HealthView) -> Chart:
    result, calendar = view.result, view.clock.calendar
    ends = (view.lives + result.now[:, None] if calendar else view.lives)[:_MOST_UNITS]
    low, _, high = np.minimum(ends, ends[np.isfinite(ends)].max(initial=0)).T
    marks = [
        draw.bars(low, high, label=interval_label(result.level)),
        draw.dots(ends[:, 1], np.arange(len(ends)), draw.MEDIAN, "median"),
        draw.vertical(view.today or 0.0, label="today" if calendar else ""),
    ]
    label = "Date of failure" if calendar else with_unit("Life left", view.scale.unit)
    y = Axis(names=result.table["asset"].head(_MOST_UNITS).tolist())
    return Chart("The next to fail", Axis(label, view.clock), y, marks)


def _unit_chart(view: HealthView, row: Any) -> Chart:
    """One running unit's health, and when it may fail."""
    result = view.result
    marks, caption = [draw.horizontal(0, label="typical failure")], "It has no readings."
    if (run := view.current_runs.get(row.asset)) is not None:
        age, readings, health = view.curve(run)
        time, ends = age + result.log.born[run], result.now[row.Index] + view.lives[row.Index]
        low, _, high = np.minimum(ends, ends[np.isfinite(ends)].max())
        interval = f"{interval_label(result.level)} of failure"
        marks += [
            draw.dots(time, readings, draw.EARLIER, "each reading"),
            draw.line(time, health, label="smoothed"),
            draw.line([low, high], [0, 0], draw.BAR, interval),
            draw.dots(ends[1], 0, draw.MEDIAN, "median"),
        ]
        caption = f"{_status_text(row.status).capitalize()}. It {view.may_fail(row)}."
        caption += f" Led by {row.leading_sensors}." if row.leading_sensors else ""
    return Chart(str(row.asset), time_axis(result.register), Axis("Health"), marks, caption)


def _failures_chart(view: HealthView) -> Chart:
    """The health of the failed units, aligned at their failures."""
    runs, scale, x, y = view.result.wear.runs, view.scale, [], []
    failed = np.flatnonzero(runs.failed)
    for run in failed[:: len(failed) // _MOST_FAILURES + 1]:
        age, _, health = view.curve(run)
        x += [*(age - runs.end[run]) / scale.size, np.nan]
        y += [*health, np.nan]
    return Chart(
        "How the failed units wore",
        Axis(with_unit("Time from failure", scale.unit)),
        Axis("Health (1 as new, 0 at a typical failure)"),
        [draw.line(x, y, Pen(draw.BLUE, 1, opacity=0.45)), draw.horizontal(0)],
    )


def _record_chart(view: HealthView) -> Chart:
    rows, scale = view.result.held_out, view.scale
    rows = rows[:: len(rows) // _MOST_PREDICTIONS + 1]
    true, median = rows["life"] / scale.size, rows["life_median"] / scale.size
    held = rows["life"].between(rows["life_low"], rows["life_high"])
    marks = [
        draw.dots(median[held], true[held], Pen(width=6, opacity=0.5), "inside the interval"),
        draw.dots(median[~held], true[~held], draw.CROSS, "outside it"),
        draw.line([0, true.max()], [0, true.max()], draw.EXACT, "exact"),
    ]
    x, y = (Axis(with_unit(label, scale.unit)) for label in ("Predicted life", "True life"))
    return Chart("Failed units, each predicted while held out", x, y, marks)
