"""The charts of an assessment: the whole fleet, and each asset's record and forecast."""

from collections import defaultdict
from collections.abc import Hashable, Sequence
from functools import partial

import numpy as np
import pandas as pd

from wearcast.core.arrays import FloatArray
from wearcast.core.measures.clock import today_on
from wearcast.fleet.assessment import Assessment, band_values
from wearcast.fleet.expected_failures import expected_failures
from wearcast.report.drawing import chart as draw
from wearcast.report.drawing.chart import Axis, Chart, Mark, Pen
from wearcast.report.kinds.assessment.view import AssessmentView
from wearcast.report.kinds.common import (
    clock_axis,
    interval_label,
    time_axis,
    today_rule,
    value_axis,
)
from wearcast.report.parts import Charts
from wearcast.report.text import exact, percent, with_unit
from wearcast.screening.history import History

MOST_ROWS = 20  # Assets named in a chart.
_TIMES = 17  # Failures are counted at so many times.
_LATER = Pen(width=11, marker="triangle")
_HISTOGRAM_HEIGHT = 0.17  # As a share of the chart's.
_HISTOGRAM, _TODAY = Pen(draw.ORANGE, opacity=0.65), Pen(draw.GREY, 1.2)
_EVENT_PENS = {"cleaning": Pen(draw.PURPLE, 1.4, (5, 3))}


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


def asset_chart(
    result: Assessment,
    name: Hashable,
    caption: str = "",
    job_marks: Sequence[Mark] = (),
    working: Sequence[str] = (),
) -> Chart:
    """Readings, events and bands, with a histogram of life standing on the limit. The chart
    reaches far enough ahead to show the `job_marks`, such as a due date."""
    history, prognosis = result.models[name].history, result.prognoses[name]
    if not len(history.asset.signal):
        return Chart(exact(name), Axis(), Axis(), [], "It has no readings.")
    end = max([_forecast_end(result, name), *(x for mark in job_marks for x in mark.x)])
    x_ends = draw.extent(history.asset.signal.time, end, margin=0.03)

    readings, forecast = _readings(history), _forecast(result, name, end)
    limits, outliers = draw.limits(history.current.above, history.current.below), history.set_aside
    rising = prognosis.limit == history.current.above
    stop = np.nan if prognosis.status == "past_limit" else prognosis.limit
    low, high = _value_range([*readings, *limits], forecast, stop, rising, outliers.value)
    height = (high - low) * _HISTOGRAM_HEIGHT * (1 if rising else -1)
    histogram = _life_histogram(result, name, x_ends, height)
    y_ends = draw.extent(low, high, *(mark.top + height / 5 for mark in histogram), margin=0)

    marks = readings
    if len(outliers):
        marks.append(draw.outliers(outliers.time, outliers.value, y_ends, "outliers"))
    marks += [*forecast, *limits, *histogram, *_events(history, x_ends[1]), *job_marks]
    register, as_of = result.register, result.settings.as_of
    today = today_on(register.clock, as_of)
    if today is not None and x_ends[0] < today < x_ends[1]:
        marks.append(today_rule(today, as_of is not None, _TODAY))
    x, y = time_axis(register, x_ends), value_axis(register, y_ends)
    return Chart(exact(name), x, y, marks, caption, working)


def _forecast_end(result: Assessment, name: Hashable) -> float:
    """Far enough to show the life interval, or at least its start, without dwarfing the record."""
    model, life = result.models[name], result.prognoses[name].life
    record = model.history.asset.signal.span or model.time_scale
    low, median, high = life.quantiles(result.settings.band) if life else [np.inf] * 3
    ahead = record / 2
    if np.isfinite(low):
        ahead = max(record / 6, min(1.25 * high, 2 * record), min(1.3 * median, 2 * low), 1.3 * low)
    return model.now + min(ahead, result.horizon)


def _value_range(
    record: list[Mark], forecast: list[Mark], stop: float, rising: bool, outliers: FloatArray
) -> tuple[float, float]:
    """A range for the record, and for the forecast up to the level `stop`. It widens toward the
    bands and the outliers, but never so far that it flattens the rest."""
    clip = np.fmin if rising else np.fmax
    medians = [clip(mark.y, stop) for mark in forecast if mark.shape == "line"]
    low, high = draw.extent(*(mark.y for mark in record), *medians, margin=0.01)
    curves = [curve for mark in forecast for curve in (mark.y, mark.top)]
    others = np.concatenate([outliers, *(clip(curve, stop) for curve in curves)])
    near = np.abs(others - (low + high) / 2) < high - low
    return draw.extent(low, high, others[near], *(curve[:1] for curve in curves))


def _readings(history: History) -> list[Mark]:
    signal, lives = history.asset.signal, list(history.kept)
    present = signal.select(lives.pop() if lives and history.measured else slice(0))
    earlier = signal.select(np.concatenate(lives) if lives else slice(0))
    return [
        draw.dots(earlier.time, earlier.value, draw.EARLIER, "earlier lives"),
        draw.dots(present.time, present.value, label="readings"),
    ]


def _forecast(result: Assessment, name: Hashable, end: float) -> list[Mark]:
    """The median, the 50 % band and the band at the assessment's level."""
    model, band = result.models[name], result.settings.band
    # Under drivers or shutdowns a forecast has corners. Otherwise a few points draw it.
    smooth = not model.history.asset.drivers and model.history.downtime is None
    quantiles = np.array([band[0], 0.25, 0.5, 0.75, band[2]])
    times, values = band_values(model, end, quantiles, points=21 if smooth else 61)
    if not len(times):
        return []
    low, lower_quartile, median, upper_quartile, high = values.T
    marks = [draw.line(times, median, label="forecast")]
    if band[0] < 0.25:
        marks += [draw.band(times, lower_quartile, upper_quartile, draw.NARROW_BAND, "50 % band")]
    return [*marks, draw.band(times, low, high, label=f"{percent(result.settings.level)} band")]


def _life_histogram(
    result: Assessment, name: Hashable, x_ends: tuple[float, float], height: float
) -> list[Mark]:
    """The times at which paths reach the limit, unless too few of them are in view."""
    prognosis, now = result.prognoses[name], result.models[name].now
    if prognosis.life is None or prognosis.status == "past_limit":
        return []
    lives, limit, width = prognosis.life.times, prognosis.limit, x_ends[1] - x_ends[0]
    times = now + lives[lives <= x_ends[1] - now]  # They are in order.
    if (share := len(times) / len(lives)) < result.settings.band[0]:
        return []
    span = max(times[-1], times[0] + width / 100) - times[0]
    bins = min(max(round(70 * span / width), 3), 16)  # Each about a 70th of the chart's width.
    edges = times[0] + span / bins * np.arange(bins + 1)
    counts = np.bincount(edges[1:-1].searchsorted(times), minlength=bins)
    x, top = edges.repeat(2)[1:-1], limit + height * counts.repeat(2) / counts.max()
    label = "when it may reach the limit" + (f" ({percent(share)} in view)" if share < 0.8 else "")
    return [draw.band(x, np.full(len(x), limit), top, _HISTOGRAM, label)]


def _events(history: History, end: float) -> list[Mark]:
    """A rule at each renewal, and shading over each shutdown."""
    renewals, starts, stops = defaultdict(list), [], []
    for event in history.events:
        if event.kind == "shutdown":
            starts.append(event.time)
            stops.append(end if event.end is None else min(event.end, end))
        else:
            label = "renewal (detected)" if event.detected else event.kind
            renewals[_EVENT_PENS.get(event.kind, draw.EVENT), label].append(event.time)
    marks = [draw.vertical(times, pen, label) for (pen, label), times in renewals.items()]
    if starts:
        marks.append(draw.spans(starts, stops, Pen(draw.GREY, opacity=0.2), "shutdown"))
    return marks
