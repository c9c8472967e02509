"""Each instrument's sawtooth chart."""

from typing import Any

import numpy as np

from wearcast.core.arrays import FloatArray
from wearcast.jobs.calibration.result import CalibrationResult
from wearcast.report.drawing import chart as draw
from wearcast.report.drawing.chart import Axis, Chart, Pen
from wearcast.report.kinds.common import clock_axis, today_rule
from wearcast.report.parts import Charts, row_charts
from wearcast.report.text import exact, in_words, number, percent, quantity, time_text, with_unit

_FAILED, _LEFT = Pen(draw.RED, 8), Pen(draw.GREEN, 7, marker="diamond")
_EXPECTED = Pen(draw.GREY, 1.5, (5, 4))
_POINT_COLOURS = (draw.BLUE, draw.GREEN, draw.PURPLE, draw.ORANGE, draw.SKY, draw.INK)


def status_text(status: str) -> str:
    return {"too_few_readings": "new", "ok": "OK"}.get(status) or in_words(status)


def instrument_charts(result: CalibrationResult) -> Charts:
    """A chart for each instrument that has a record with a tolerance."""
    frame, names = result.records.frame.dropna(subset="tolerance"), result.records.names
    frame = frame[frame["day"] <= result.today] if result.as_of else frame
    values = frame[["point", "life", "day", "found", "left", "tolerance"]].to_numpy(float)
    by_code: dict[Any, Any] = frame.groupby("asset").indices
    checks = {names[code]: values[places] for code, places in by_code.items()}
    rows = result.table[result.table["asset"].isin(list(checks))]
    return row_charts(rows, lambda row: _chart(result, checks[row.asset], row), "instrument")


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
        f"Status: {status_text(row.status)}. Due {time_text(row.due_date)}, with an "
        f"interval of {row.interval_days:,.0f} days."
    )
    x = clock_axis(records.clock, "Time")
    return Chart(exact(row.asset), x, Axis(label), marks, caption, _working(row, records.unit))


def _working(row: Any, unit: str) -> list[str]:
    return [
        f"Drift {quantity(number(row.drift_per_year), unit)} a year.",
        f"After {row.interval_days:,.0f} days the error is expected to be "
        f"{number(row.error_at_due)}, with a standard deviation of {number(row.scatter_at_due)}.",
        f"The chance of being within ±{number(row.tolerance, 4)} then is "
        f"{percent(min(row.reliability_at_due, 0.999))}.",
    ]
