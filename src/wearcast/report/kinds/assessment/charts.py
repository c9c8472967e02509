"""Charts of a whole fleet."""

from collections.abc import Sequence
from functools import partial

import numpy as np
import pandas as pd

from wearcast.core.arrays import FloatArray
from wearcast.fleet.expected_failures import expected_failures
from wearcast.report.drawing import chart as draw
from wearcast.report.drawing.chart import Axis, Chart, Mark, Pen
from wearcast.report.kinds.assessment.view import AssessmentView
from wearcast.report.kinds.common import clock_axis, interval_label, today_rule
from wearcast.report.parts import Charts
from wearcast.report.text import exact, with_unit

MOST_ROWS = 20  # Assets named in a chart.
_TIMES = 17  # Failures are counted at so many times.
_LATER = Pen(width=11, marker="triangle")


def fleet_charts(view: AssessmentView) -> Charts:
    """The most urgent lives and the failures to expect, or the rates if no life is in sight."""
    past, with_life = len(view.past_limit), int(np.isfinite(view.rows["life_low"]).sum())
    if with_life == past:
        return Charts({"overview": partial(_rate_chart, view)})
    # Where those past their limit would fill the chart, it shows the ones that come next.
    rows = view.rows.iloc[past if past > MOST_ROWS / 2 else 0 : with_life]
    makers = {"overview": partial(life_chart, view, rows)}
    if with_life - past - len(view.overdue) > 1:
        makers["workload"] = partial(_failures_chart, view)
    return Charts(makers)


def life_chart(view: AssessmentView, rows: pd.DataFrame, dates: Sequence[Mark] = ()) -> Chart:
    """The life intervals of the first rows, an asset to a line. `dates` replace today's rule."""
    rows = rows.head(MOST_ROWS)
    low, median, high = _ends_of_life(view, rows)
    if not dates and view.today is not None:
        dates = [today_rule(view.today, view.as_of_date is not None)]
    start, end = _time_range(_starts(view, rows), low, median, high, [mark.x for mark in dates])
    line, past = np.arange(len(rows)), (rows["status"] == "past_limit").to_numpy()
    interval = interval_label(view.result.settings.level)
    marks = [
        draw.bars(np.minimum(low, end), np.minimum(high, end), label=interval),
        draw.dots(np.where(high > end, end, np.nan), line, _LATER, "or later"),
        draw.dots(np.where(past | (median > end), np.nan, median), line, draw.MEDIAN, "median"),
        draw.dots(low[past], line[past], draw.CROSS, "past its limit"),
        *dates,
    ]
    life_left = with_unit("Life left", view.scale.unit)
    label = "When it reaches its limit" if view.clock.calendar else life_left
    x = Axis(label, view.clock, draw.extent(start, end, margin=0.025))
    title = "The most urgent" if past.any() else "The next to reach their limit"
    return Chart(title, x, _asset_axis(rows), marks)


def _failures_chart(view: AssessmentView) -> Chart:
    """How many assets to expect at their limit as time goes on, for planning spares."""
    result, calendar, middle = view.result, view.clock.calendar, _TIMES // 2
    start = max(view.today or 0, _starts(view, view.rows).max()) if calendar else 0.0
    left = _ends_of_life(view, view.rows)[0] - start
    typical = np.median(np.maximum(left[np.isfinite(left)], 0))
    ahead = min(max(1.5 * typical, view.soon, result.horizon / 50), result.horizon)
    times = start + np.linspace(0, ahead, _TIMES)
    if calendar:
        counts = result.expected_failures(view.clock.times(times))
        when = f"By {view.scale.date(counts.index[middle])}"
    else:  # Without dates, each asset's time counts from its own last reading.
        lives = {name: each.life for name, each in result.prognoses.items() if each.life}

        def chances(time: float) -> pd.Series:
            return pd.Series({name: life.probability_within(time) for name, life in lives.items()})

        counts = expected_failures(result, chances, times)
        when = f"Within {view.scale.length(times[middle])}"
    marks = [
        draw.line(times, counts["expected"], label="expected"),
        draw.band(
            times, counts["low"], counts["high"], label=interval_label(result.settings.level)
        ),
    ]
    expected, low, high = counts.iloc[middle]
    caption = (
        f"{when}, expect about {expected:,.0f} at their limit ({low:,.0f} to {high:,.0f}), "
        "counting any that are there already."
    )
    y = Axis("Assets at their limit", ends=draw.extent(0, max(counts["high"].max(), 4)))
    return Chart("Spares to plan for", clock_axis(view.clock, "Time ahead"), y, marks, caption)


def _rate_chart(view: AssessmentView) -> Chart:
    rows = view.rows.head(MOST_ROWS)
    low, rate, high = rows[["rate_low", "rate", "rate_high"]].to_numpy(float).T * view.scale.size
    marks = [
        draw.vertical(0),
        draw.bars(low, high, label=interval_label(view.result.settings.level)),
        draw.dots(rate, np.arange(len(rows)), draw.MEDIAN, "median"),
    ]
    return Chart("Present rates", Axis(f"Rate ({view.rate_unit})"), _asset_axis(rows), marks)


def _time_range(
    now: FloatArray, low: FloatArray, median: FloatArray, high: FloatArray, dates: list[FloatArray]
) -> tuple[float, float]:
    """Room for the typical life, where no distant one squeezes the urgent ones into a corner."""
    start, last = draw.extent(now, low, *dates, margin=0)
    typical_low, typical = (pd.Series(t[np.isfinite(t)] - start).median() for t in (low, median))
    least = min(last - start, 4 * typical_low) if typical_low > 0 else last - start
    whole = draw.extent(last, median, high, margin=0)[1] - start
    return start, start + 1.05 * np.clip(whole, least, np.fmax(2 * least, 1.5 * typical))


def _ends_of_life(view: AssessmentView, rows: pd.DataFrame) -> FloatArray:
    """The low, median and high ends of life: on the calendar, or else as the time left."""
    return rows[["life_low", "life_median", "life_high"]].to_numpy(float).T + _starts(view, rows)


def _starts(view: AssessmentView, rows: pd.DataFrame) -> FloatArray:
    """Where on the chart each row's life counts from."""
    if not view.clock.calendar:
        return np.zeros(len(rows))
    return np.array([view.result.models[name].now for name in rows["asset"]])


def _asset_axis(rows: pd.DataFrame) -> Axis:
    return Axis(names=list(map(exact, rows["asset"])))
