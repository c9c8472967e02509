"""Charts of a whole fleet."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from wearcast.core.arrays import FloatArray
from wearcast.fleet.expected_failures import expected_failures
from wearcast.report.drawing import chart as draw
from wearcast.report.drawing.chart import Axis, Chart, Mark, Pen
from wearcast.report.kinds.assessment.view import Lives
from wearcast.report.text import exact, percent, titled

ROWS = 20  # Assets named in a chart.
_TIMES = 17  # At which failures are counted.
_LATER = Pen(width=11, marker="triangle")


def life_chart(lives: Lives, rows: pd.DataFrame, dates: Sequence[Mark] = ()) -> Chart:
    """The life intervals of the first rows, an asset to a line, with a job's own `dates`."""
    rows, clock = rows.head(ROWS), lives.scale.clock
    low, middle, high = _reached(lives, rows)
    if not dates and lives.today is not None:
        dates = [draw.upright(lives.today, label="today" if lives.as_of is None else "as of")]
    start, end = _in_view(_now(lives, rows), low, middle, high, [mark.x for mark in dates])
    place, spent = np.arange(len(rows)), (rows["status"] == "past_limit").to_numpy()
    marks = [
        draw.bars(np.minimum(low, end), np.minimum(high, end), label=_interval(lives)),
        draw.dots(np.where(high > end, end, np.nan), place, _LATER, "or later"),
        draw.dots(np.where(spent | (middle > end), np.nan, middle), place, draw.MIDDLE, "median"),
        draw.dots(low[spent], place[spent], draw.SET_ASIDE, "past its limit"),
        *dates,
    ]
    label = "When it reaches its limit" if clock.calendar else _life_label(lives)
    x = Axis(label, clock, draw.extent(start, end, margin=0.025))
    title = "The next to reach their limit" if not spent.any() else "The most urgent"
    return Chart(title, x, _names(rows), marks)


def failures_chart(lives: Lives) -> Chart:
    """How many assets to expect at their limit as time goes on, for planning spares."""
    result, scale, rows = lives.result, lives.scale, lives.soonest
    start = max(lives.today or 0, _now(lives, rows).max()) if scale.clock.calendar else 0.0
    left = _reached(lives, rows)[0] - start
    usual = np.median(np.maximum(left[np.isfinite(left)], 0))
    times = start + np.linspace(
        0, min(max(1.5 * usual, lives.soon, result.horizon / 50), result.horizon), _TIMES
    )
    if scale.clock.calendar:
        counts = result.expected_failures(scale.clock.times(times))
        when = f"By {scale.date(counts.index[_TIMES // 2])}"
    else:  # Without dates, each asset's time counts from its own last reading.
        known = {name: one.life for name, one in result.prognoses.items() if one.life}

        def chances(time: float) -> pd.Series:
            return pd.Series({name: life.probability_within(time) for name, life in known.items()})

        counts = expected_failures(result, chances, times)
        when = f"Within {scale.length(times[_TIMES // 2])}"
    marks = [
        draw.line(times, counts["expected"], label="expected"),
        draw.band(times, counts["low"], counts["high"], label=_interval(lives)),
    ]
    expected, low, high = counts.iloc[_TIMES // 2]
    caption = (
        f"{when}, expect about {expected:,.0f} at their limit ({low:,.0f} to {high:,.0f}), "
        "counting any that are there already."
    )
    x = Axis("" if scale.clock.calendar else titled("Time ahead", scale.unit), scale.clock)
    y = Axis("Assets at their limit", ends=draw.extent(0, max(counts["high"].max(), 4)))
    return Chart("Spares to plan for", x, y, marks, caption)


def rate_chart(lives: Lives, rows: pd.DataFrame) -> Chart:
    """The rates of the first rows, for a fleet that has no lives to show."""
    rows = rows.head(ROWS)
    low, rate, high = rows[["rate_low", "rate", "rate_high"]].to_numpy(float).T * lives.scale.size
    marks = [
        draw.upright(0),
        draw.bars(low, high, label=_interval(lives)),
        draw.dots(rate, np.arange(len(rows)), draw.MIDDLE, "median"),
    ]
    return Chart("Present rates", Axis(f"Rate ({lives.rate_unit})"), _names(rows), marks)


def _in_view(
    now: FloatArray, low: FloatArray, middle: FloatArray, high: FloatArray, dates: list[FloatArray]
) -> tuple[float, float]:
    """Room for the usual life, where no distant one squeezes the urgent ones into a corner."""
    start, last = draw.extent(now, low, *dates, margin=0)
    usual_low, usual = (pd.Series(t[np.isfinite(t)] - start).median() for t in (low, middle))
    least = min(last - start, 4 * usual_low) if usual_low > 0 else last - start
    whole = draw.extent(last, middle, high, margin=0)[1] - start
    return start, start + 1.05 * np.clip(whole, least, np.fmax(2 * least, 1.5 * usual))


def _reached(lives: Lives, rows: pd.DataFrame) -> FloatArray:
    """The low, middle and high ends of life: as dates on a calendar, else as the time left."""
    return rows[["life_low", "life_median", "life_high"]].to_numpy(float).T + _now(lives, rows)


def _now(lives: Lives, rows: pd.DataFrame) -> FloatArray:
    if not lives.scale.clock.calendar:
        return np.zeros(len(rows))
    return np.array([lives.result.models[name].now for name in rows["asset"]])


def _life_label(lives: Lives) -> str:
    return titled("Life left", lives.scale.unit)


def _interval(lives: Lives) -> str:
    return f"{percent(lives.result.settings.level)} interval"


def _names(rows: pd.DataFrame) -> Axis:
    return Axis(names=list(map(exact, rows["asset"])))
