"""Health from many sensors: which unit fails next, what shows it, and the track record."""

import math
from collections.abc import Hashable
from dataclasses import asdict
from functools import cached_property, partial
from typing import Any

import numpy as np

from wearcast.core.arrays import FloatArray
from wearcast.core.measures.clock import today_on
from wearcast.jobs.health.result import HealthResult
from wearcast.report.drawing import chart as draw
from wearcast.report.drawing.chart import Axis, Chart, Pen
from wearcast.report.kinds.common import held_too_few, register_facts, time_axis
from wearcast.report.parts import (
    Charts,
    Column,
    Document,
    ReportTable,
    Section,
    figures,
    row_charts,
)
from wearcast.report.remarks import doubts, flags_in_words
from wearcast.report.text import (
    TimeScale,
    deadline,
    exact,
    hundredths,
    listed,
    named,
    numbers,
    percent,
    titled,
    words,
)
from wearcast.tables.questions import counted

_ROWS, _CURVES, _POINTS = 20, 40, 300  # units in the overview, failures drawn, points on a curve
_ENDS = {"low": "Earliest", "median": "Median", "high": "Latest"}
_STATUSES = {"past_limit": "worn out", "degrading": "wearing", "no_trend": "no clear wear"}
_HEALTH = Axis("Health (1 as new, 0 at a typical failure)")


def describe(result: HealthResult) -> Document:
    view, record, rows = _HealthView(result), result.track_record, result.table
    cautions = [note.message for note in result.notes if note.kind in ("caution", "leak")]
    if held_too_few(record.coverage, record.level, record.assets):
        cautions.append(f"Allow a margin: the intervals held only {percent(record.coverage)} here.")
    if strange := rows.loc[rows["flags"].str.contains("unfamiliar"), "asset"].tolist():
        cautions.insert(0, f"Check {listed(strange)}: some readings are unlike any seen before.")
    spent = rows.loc[rows["status"] == "past_limit", "asset"].tolist()
    soon = int((view.left <= record.warning / 2).sum())
    sections = [_sensors(view), _track_record(view)]
    if len(rows):
        charts = row_charts(rows.assign(place=np.arange(len(rows))), view.unit_chart, "unit")
        fleet: list[Any] = [Charts({"overview": view.overview}), view.table(), view.key()]
        sections = [
            Section("Running units", fleet, True),
            *sections,
            Section("Each unit", [charts]),
        ]
    clock, as_of = view.clock, result.log.as_of
    return Document(
        "Health and remaining life",
        [*view.headline(spent), *cautions, *doubts(result.notes)],
        sections,
        rows,
        result.notes,
        _facts(view),
        result.register.sources,
        sheets={"sensors": result.sensors},
        values={"level": result.level, "track_record": {"summary": str(record), **asdict(record)}},
        workings={"held_out": result.held_out},
        gravity="alarm" if spent else "warning" if soon or cautions else "good",
        highlights={
            "Running units": f"{len(rows):,}",
            "Worn out": f"{len(spent):,}",
            f"May fail within {view.scale.length(record.warning / 2, 2)}": f"{soon:,}",
            "Failures learnt from": f"{record.assets:,}",
        },
        as_of="" if as_of is None else clock.text(as_of),
        **view.steps(spent),
    )


class _HealthView:
    """The result in words, columns and charts. A `row` is one of its table, as a named tuple."""

    def __init__(self, result: HealthResult) -> None:
        self.result, self.clock, self.runs = result, result.register.clock, result.wear.runs
        self.scale = TimeScale.of(self.clock, self.runs.typical_life / 3)
        self.today = today_on(self.clock, result.log.as_of) if self.clock.calendar else None
        self.lives = result.table[[f"life_{end}" for end in _ENDS]].to_numpy(float)
        # How soon each unit may fail, counted from today where the readings have dates.
        self.left = self.lives[:, 0] + (0 if self.today is None else result.now - self.today)

    @cached_property
    def upcoming(self) -> Any:
        """The first row with a life that is not of a worn-out unit."""
        rows = self.result.table
        return next(
            rows[(rows["status"] != "past_limit") & np.isfinite(self.left)].itertuples(), None
        )

    def headline(self, spent: list[Any]) -> list[str]:
        said = []
        if spent:
            who = f"{named(spent[0])} is" if len(spent) == 1 else f"{listed(spent)} are"
            said.append(f"{who} as worn as the units that failed.")
        if (row := self.upcoming) is not None:
            said.append(f"{'Next, ' if said else ''}{named(row.asset)} {self._outlook(row)}.")
        return said or [f"No running unit has readings to judge by. {self.result.track_record}"]

    def steps(self, spent: list[Any]) -> dict[str, Any]:
        steps: dict[str, Any] = {}
        if (row := self.upcoming) is not None:
            action, within = f"Inspect {named(row.asset)}", self._when(row, "low")
            if self.today is None:
                date = f"in {within}" if row.life_low else "now"
                first = f"{action} within {within}." if row.life_low else f"{action} now."
            else:
                date = max(row.date_low, today := self.clock.times(self.today)[0])
                first = deadline(action, row.date_low, today)
            steps = {"first_action": first, "next_date": date}
            steps["next_action"] = f"inspect {named(row.asset)}."
        return steps | ({"first_action": f"Inspect or replace {listed(spent)}."} if spent else {})

    def table(self) -> ReportTable:
        rows, calendar = self.result.table, self.clock.calendar
        columns = [
            Column("Unit", rows["asset"], exact),
            Column("Status", rows["status"], _status),
            figures("Health", rows["estimate"], hundredths),
            figures("Last read", rows["last_time"], self.scale.date if calendar else None, True),
        ]
        written = self.scale.date if calendar else numbers(rows["life_median"], 2)
        for end, label in _ENDS.items():
            values = np.array(rows[f"{'date' if calendar else 'life'}_{end}"], object)
            values[np.isinf(rows[f"life_{end}"])] = "beyond"
            label = f"{label} failure" if calendar else titled(f"{label} life", self.scale.unit)
            columns.append(
                figures(label, values, lambda v: v if isinstance(v, str) else written(v))
            )
        columns.append(Column("Leading sensors", rows["leading_sensors"], spare=True))
        if rows["flags"].ne("").any():
            columns.append(Column("Notes", rows["flags"], flags_in_words, spare=True))
        alarms, warnings = rows["status"] == "past_limit", self.left <= 0
        return ReportTable(columns, "unit", alarms, searched=True, warnings=warnings)

    def key(self) -> str:
        as_of = self.result.log.as_of
        start = "the last reading" if as_of is None else self.clock.text(as_of)
        what = "the date of failure" if self.clock.calendar else f"the life left after {start}"
        beyond = ' "Beyond" is longer than the record can show.' * bool(np.isinf(self.lives).any())
        return (
            "Health is 1 as new and 0 at a typical failure. Earliest to latest is the "
            f"{percent(self.result.level)} interval of {what}.{beyond}"
        )

    def overview(self) -> Chart:
        calendar, names = self.clock.calendar, self.result.table["asset"].head(_ROWS).tolist()
        lives = self.lives[:_ROWS] + calendar * self.result.now[:_ROWS, None]
        low, middle, high = np.minimum(lives, lives[np.isfinite(lives)].max(initial=0)).T
        marks = [
            draw.bars(low, high, label=f"{percent(self.result.level)} interval"),
            draw.dots(lives[:, 1], np.arange(len(middle)), draw.MIDDLE, "median"),
            draw.upright(self.today or 0.0, label="today" if calendar else ""),
        ]
        label = "Date of failure" if calendar else titled("Life left", self.scale.unit)
        return Chart("The next to fail", Axis(label, self.clock), Axis(names=names), marks)

    def unit_chart(self, row: Any) -> Chart:
        marks, caption = [draw.across(0, label="typical failure")], "It has no readings."
        if (run := self._current.get(row.asset)) is not None:
            age, alone, health = self._curve(run)
            time, ends = (
                age + self.result.log.born[run],
                self.result.now[row.place] + self.lives[row.place],
            )
            shown = np.minimum(ends, ends[np.isfinite(ends)].max())
            marks += [
                draw.dots(time, alone, draw.EARLIER, "each reading"),
                draw.line(time, health, label="smoothed"),
                draw.line(
                    shown[[0, 2]],
                    [0, 0],
                    draw.BAR,
                    f"{percent(self.result.level)} interval of failure",
                ),
                draw.dots(ends[1], 0, draw.MIDDLE, "median"),
            ]
            caption = f"{_status(row.status).capitalize()}. It {self._outlook(row)}."
            caption += f" Led by {row.leading_sensors}." * bool(row.leading_sensors)
        return Chart(
            str(row.asset), time_axis(self.result.register), Axis("Health"), marks, caption
        )

    def failures_chart(self) -> Chart:
        failed, x, y = np.flatnonzero(self.runs.failed), [], []
        for run in failed[:: len(failed) // _CURVES + 1]:
            age, _, health = self._curve(run)
            x += [(age - self.runs.end[run]) / self.scale.size, [np.nan]]
            y += [health, [np.nan]]
        pen = Pen(draw.BLUE, 1, opacity=0.45)
        marks = [draw.line(np.concatenate(x), np.concatenate(y), pen), draw.across(0)]
        axis = Axis(titled("Time from failure", self.scale.unit))
        return Chart("How the failed units wore", axis, _HEALTH, marks)

    def record_chart(self) -> Chart:
        rows = self.result.held_out
        rows = rows[:: len(rows) // 1000 + 1]
        true, middle = (rows[name] / self.scale.size for name in ("life", "life_median"))
        held = rows["life"].between(rows["life_low"], rows["life_high"])
        marks = [
            draw.dots(middle[held], true[held], Pen(width=6, opacity=0.5), "inside the interval"),
            draw.dots(middle[~held], true[~held], draw.SET_ASIDE, "outside it"),
            draw.line([0, true.max()], [0, true.max()], Pen(draw.INK, 1.2, (6, 4)), "exact"),
        ]
        x, y = (Axis(titled(f"{which} life", self.scale.unit)) for which in ("Predicted", "True"))
        return Chart("Failed units, each predicted while held out", x, y, marks)

    @cached_property
    def _current(self) -> dict[Hashable, int]:
        log = self.result.log
        return {
            log.register.assets[log.unit[run]].name: run
            for run in np.flatnonzero(log.current).tolist()
        }

    @cached_property
    def _curves(self) -> FloatArray:
        return self.result.curves[["age", "reading", "health"]].to_numpy(float)

    def _curve(self, run: int) -> FloatArray:
        """A run's ages, readings and health, thinned backwards from its last."""
        own = self._curves[self.runs.first[run] : self.runs.last[run] + 1]
        return own[:: -(len(own) // _POINTS + 1)][::-1].T

    def _when(self, row: Any, end: str) -> str:
        if self.clock.calendar:
            return self.scale.date(getattr(row, f"date_{end}"))
        return self.scale.length(getattr(row, f"life_{end}"), 2)

    def _outlook(self, row: Any) -> str:
        middle = "beyond the record" if math.isinf(row.life_median) else self._when(row, "median")
        if self.today is not None and self.left[row.Index] < 0:
            soon = f"may have failed as early as {self._when(row, 'low')}"
        elif row.life_low == 0:
            soon = "may fail at any time"
        else:
            how = "as early as" if self.clock.calendar else "in as little as"
            soon = f"may fail {how} {self._when(row, 'low')}"
        return f"{soon} (median {middle})"


def _status(status: str) -> str:
    return _STATUSES.get(status) or words(status)


def _sensors(view: _HealthView) -> Section:
    rows = view.result.sensors
    rows = rows[rows["role"] == "sensor"]
    if rows.empty:
        return Section("The sensors that show wear", ["None does."], brief=True)
    columns = [
        Column("Sensor", rows["column"]),
        figures("Share of the index", rows["share"], percent),
        figures("Change at failure ÷ noise", rows["change"], "{:+.1f}".format),
    ]
    parts: list[Any] = [ReportTable(columns, "sensor"), Charts({"failures": view.failures_chart})]
    return Section("The sensors that show wear", parts, brief=True)


def _track_record(view: _HealthView) -> Section:
    record, length = view.result.track_record, partial(view.scale.length, digits=2)
    late = (
        f"The median missed by {length(record.error)} on average. When it was within "
        f"{length(record.warning)}, it missed by {length(record.late_error)}, and the interval "
        f"held {percent(record.late_coverage)} of the time."
    )
    return Section("Track record", [str(record), late, Charts({"record": view.record_chart})], True)


def _facts(view: _HealthView) -> dict[str, str]:
    result, runs = view.result, view.runs
    facts = register_facts(result.register)
    del facts["Units"]
    failures, others = counted(int(runs.failed.sum()), "failure"), int((~runs.failed).sum())
    return facts | {
        "Learnt from": f"{failures}, and {others:,} other records.",
        "Warning time": (
            f"Wear builds up over about {view.scale.length(result.wear.warning, 2)} before a "
            f"failure, in a typical life of {view.scale.length(runs.typical_life, 2)}. Far earlier "
            "than that, a life rests mostly on age."
        ),
        "Intervals": f"{percent(result.level)}, from the errors made on whole units held out.",
        "Conditions": "Lives hold only for the kinds of failure and the service in the record.",
        "In the full table": (
            f"Lives are in {view.clock.unit or 'units of the time column'}. The readings, the "
            "limit and the rates are those of health."
        ),
    }
