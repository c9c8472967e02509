"""The charts of health: the running units, the failed ones, and the track record."""

from typing import Any

import numpy as np

from wearcast.core.arrays import FloatArray
from wearcast.report.drawing import chart as draw
from wearcast.report.drawing.chart import Axis, Chart, Pen
from wearcast.report.kinds.common import interval_label, time_axis
from wearcast.report.kinds.health.view import HealthView, status_text
from wearcast.report.text import with_unit

_MOST_UNITS, _MOST_FAILURES = 20, 40  # In the overview, and in the chart of failed units.
_MOST_POINTS, _MOST_PREDICTIONS = 300, 1000  # On one unit's curve, and in the track record.


def overview(view: HealthView) -> Chart:
    """The life intervals of the next units to fail."""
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


def unit(view: HealthView, row: Any) -> Chart:
    """One running unit's health, and when it may fail."""
    result = view.result
    marks, caption = [draw.horizontal(0, label="typical failure")], "It has no readings."
    if (run := view.current_runs.get(row.asset)) is not None:
        age, readings, health = _curve(view, run)
        time, ends = age + result.log.born[run], result.now[row.Index] + view.lives[row.Index]
        low, _, high = np.minimum(ends, ends[np.isfinite(ends)].max())
        interval = f"{interval_label(result.level)} of failure"
        marks += [
            draw.dots(time, readings, draw.EARLIER, "each reading"),
            draw.line(time, health, label="smoothed"),
            draw.line([low, high], [0, 0], draw.BAR, interval),
            draw.dots(ends[1], 0, draw.MEDIAN, "median"),
        ]
        caption = f"{status_text(row.status).capitalize()}. It {view.may_fail(row)}."
        caption += f" Led by {row.leading_sensors}." if row.leading_sensors else ""
    return Chart(str(row.asset), time_axis(result.register), Axis("Health"), marks, caption)


def failures(view: HealthView) -> Chart:
    """The health of the failed units, aligned at their failures."""
    runs, scale, x, y = view.result.wear.runs, view.scale, [], []
    failed = np.flatnonzero(runs.failed)
    for run in failed[:: len(failed) // _MOST_FAILURES + 1]:
        age, _, health = _curve(view, run)
        x += [*(age - runs.end[run]) / scale.size, np.nan]
        y += [*health, np.nan]
    return Chart(
        "How the failed units wore",
        Axis(with_unit("Time from failure", scale.unit)),
        Axis("Health (1 as new, 0 at a typical failure)"),
        [draw.line(x, y, Pen(draw.BLUE, 1, opacity=0.45)), draw.horizontal(0)],
    )


def track_record(view: HealthView) -> Chart:
    """True against predicted life, for the failed units."""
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


def _curve(view: HealthView, run: int) -> FloatArray:
    """A run's ages, readings and health, thinned backwards from its last."""
    runs = view.result.wear.runs
    curve = view.curves[runs.first[run] : runs.last[run] + 1]
    return curve[:: -(len(curve) // _MOST_POINTS + 1)][::-1].T
