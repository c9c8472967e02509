"""Each instrument's sawtooth chart."""

from dataclasses import dataclass
from functools import cached_property
from itertools import pairwise
from typing import Any

import numpy as np

from wearcast.core.arrays import FloatArray
from wearcast.jobs.calibration.result import CalibrationResult
from wearcast.report.drawing import chart as draw
from wearcast.report.drawing.chart import Axis, Chart, Pen
from wearcast.report.text import BLANK, day, exact, number, percent, titled, words

_FOUND, _FAILED, _LEFT = Pen(draw.INK, 5), Pen(draw.RED, 8), Pen(draw.GREEN, 7, marker="diamond")
_DUE, _AHEAD = Pen(draw.INK, 1.4), Pen(draw.GREY, 1.5, (5, 4))


def date_text(time: Any) -> str:
    if isinstance(time, float):
        return BLANK if np.isnan(time) else exact(round(time, 2))
    return day(time)


def status_text(status: str) -> str:
    return {"too_few_readings": "new", "ok": "OK"}.get(status) or words(status)


@dataclass(frozen=True, eq=False)
class Sawtooth:
    """Draws each instrument's errors between both limits, with a line for each test point."""

    result: CalibrationResult

    @cached_property
    def _records(self) -> dict[Any, FloatArray]:
        records, columns = (
            self.result.records,
            ["point", "life", "day", "found", "left", "tolerance"],
        )
        frame = records.frame.dropna(subset="tolerance")
        frame = frame[frame["day"] <= self.result.today] if self.result.as_of else frame
        values = frame[columns].to_numpy(float)
        codes, firsts = np.unique(frame["asset"], return_index=True)
        return dict(
            zip((records.names[c] for c in codes), np.split(values, firsts[1:]), strict=True)
        )

    def chart(self, row: Any) -> Chart:
        records, own = self.result.records, self._records[row.asset]
        point, life, days, found, left, tolerance = own.T
        per_unit = records.clock.days_per_unit or 1.0
        time, limit, label = days / per_unit, tolerance[0], titled("Error", records.unit)
        scale: FloatArray | float = 1.0
        if np.ptp(tolerance) > 1e-9 * limit:
            scale, limit, label = 100 / tolerance, 100.0, "Error (% of tolerance)"
        failed, found, left = np.abs(found) > tolerance * (1 + 1e-9), found * scale, left * scale
        edges = [0, *(np.flatnonzero(np.diff(point) + np.diff(life) * 1e6) + 1), len(own)]
        marks, several = [], np.ptp(point) > 0
        for start, end in pairwise(edges):
            code, at = int(point[start]), slice(start, end)
            pen = draw.SERIES[(0, 2, 4, 5, 6, 3)[code % 6]] if several else draw.ESTIMATE
            name = exact(records.points[code]) if several and life[start] == life.max() else ""
            marks.append(draw.sawtooth(time[at], found[at], left[at], Pen(pen.colour, 1.5), name))
        waited = 0 if row.status == "out_of_tolerance" else row.interval_days
        due = time.max() + waited / per_unit
        if waited and not several and limit == row.tolerance:
            start = found[-1] if np.isnan(left[-1]) else left[-1]
            marks.append(draw.line([time[-1], due], [start, row.error_at_due], _AHEAD, "expected"))
        marks += [
            draw.dots(time[~failed], found[~failed], _FOUND, "as found"),
            draw.dots(time[failed], found[failed], _FAILED, "out of tolerance"),
            draw.dots(time, left, _LEFT, "as left"),
            draw.across([-limit, limit], label=f"tolerance, ±{number(limit, 4)}"),
            draw.upright(
                [time[life == n].min() for n in np.unique(life)[1:]], draw.EVENT, "replaced"
            ),
            draw.upright(due, _DUE, "due"),
            draw.upright(
                self.result.today / per_unit, label="as of" if self.result.as_of else "today"
            ),
        ]
        caption = (
            f"Status: {status_text(row.status)}. Due {date_text(row.due_date)}, with an "
            f"interval of {row.interval_days:,.0f} days."
        )
        working = [
            f"Drift {number(row.drift_per_year)} {records.unit} a year.".replace("  ", " "),
            f"After {row.interval_days:,.0f} days the error is expected to be "
            f"{number(row.error_at_due)}, with a standard deviation of "
            f"{number(row.scatter_at_due)}.",
            f"The chance of being within ±{number(row.tolerance, 4)} then is "
            f"{percent(min(row.reliability_at_due, 0.999))}.",
        ]
        x = Axis(
            "" if records.clock.calendar else titled("Time", records.clock.unit), records.clock
        )
        return Chart(exact(row.asset), x, Axis(label), marks, caption, working)
