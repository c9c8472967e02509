"""The charts of an assessment: one asset's record and forecast, and the fleet at a glance."""

from collections.abc import Hashable

import numpy as np
import pandas as pd

from wearcast.core.arrays import FloatArray
from wearcast.fleet.assessment import Assessment
from wearcast.fleet.history import History
from wearcast.report import chart as draw
from wearcast.report.chart import Axis, Chart, Mark, Pen
from wearcast.report.kinds.common import time_axis, value_label
from wearcast.report.text import Pace, exact, percent, words

ROWS = 20  # Assets named in a chart of the fleet.
_LIFE = Pen(draw.ORANGE, opacity=0.65)
_LIFE_HEIGHT = 0.17  # As a share of the chart's.
_EVENTS = {"replacement": draw.EVENT, "cleaning": Pen(draw.PURPLE, 1.4, (5, 3))}


def asset_chart(result: Assessment, name: Hashable, caption: str = "") -> Chart:
    """Readings, events and bands, with the distribution of life standing on the limit."""
    history, register = result.case(name).history, result.register
    limit = np.nan if history.current.limit is None else history.current.limit
    record, end = _readings(history), _end(result, name)
    forecast = _forecast(result, name, end)
    middles = [mark.y for mark in forecast if mark.shape == "line"]
    doubt = [ys for mark in forecast for ys in (mark.y, mark.top)]
    if np.isfinite(limit):  # What lies past the limit needs no room.
        bound = np.minimum if register.rising else np.maximum
        middles, doubt = ([bound(ys, limit) for ys in each] for each in (middles, doubt))
    kept = [*(mark.y for mark in record), limit]
    low, high = _in_reach(draw.extent(*kept, *middles), *doubt, history.set_aside.value)
    x_ends = draw.extent(history.asset.signal.time, end, margin=0.03)
    rise = (high - low) * _LIFE_HEIGHT * (1 if register.rising else -1)
    life = _life(result, name, x_ends, limit, rise)
    low, high = draw.extent(low, high, *(mark.top + rise / 5 for mark in life), margin=0)
    room = (high - low) * 0.02
    aside = np.clip(history.set_aside.value, low + room, high - room)
    scale = "" if (aside == history.set_aside.value).all() else " (off the scale)"
    marks = [
        *_shutdowns(history, low, high, end),
        *record,
        *forecast,
        draw.dots(history.set_aside.time, aside, draw.SET_ASIDE, f"set aside{scale}"),
        draw.across(limit, label="limit"),
        *life,
        *_events(history),
    ]
    marks.sort(key=lambda mark: mark.shape != "band")
    y = Axis(value_label(register), ends=(low, high))
    return Chart(exact(name), time_axis(register, x_ends), y, marks, caption)


def _in_reach(ends: tuple[float, float], *others: FloatArray) -> tuple[float, float]:
    """The range widened towards other values, but never so far that it flattens the readings."""
    low, high = ends
    reach = (high - low) / 2
    near = [values[(values > low - reach) & (values < high + reach)] for values in others]
    return draw.extent(low, high, *near, margin=0.02)


def _end(result: Assessment, name: Hashable) -> float:
    """Far enough to show the life interval, or at least its start, beside the record."""
    case, life = result.case(name), result.verdicts[name].life
    record = case.stride
    if life is None:
        return case.now + min(record / 2, result.horizon)
    low, middle, high = life.quantiles(result.settings.band)
    wanted = [record / 4, min(1.15 * high, 3 * record) if np.isfinite(low) else record]
    wanted += [min(1.2 * middle, 2 * low), 1.2 * low] if np.isfinite(low) else []
    return case.now + min(max(wanted), result.horizon)


def _readings(history: History) -> list[Mark]:
    signal = history.asset.signal
    present = np.isin(signal.rows, history.current.signal.rows)
    if history.past:  # In a wide table, an asset's readings all stand on one row.
        present &= signal.time >= min(signal.time[present], default=np.inf)
    aside = np.isin(
        signal.time + 1j * signal.value, history.set_aside.time + 1j * history.set_aside.value
    )
    earlier, present = signal.select(~present & ~aside), signal.select(present & ~aside)
    return [
        draw.dots(earlier.time, earlier.value, draw.EARLIER, "earlier lives"),
        draw.dots(present.time, present.value, label="readings"),
    ]


def _forecast(result: Assessment, name: Hashable, end: float) -> list[Mark]:
    clock, (low, _, high) = result.register.clock, result.settings.band
    if not np.isfinite(end):
        return []
    bands = result.bands(name, clock.times(end)[0], [low, 0.25, 0.5, 0.75, high])
    if bands.empty:
        return []
    times, ys = clock.numbers(bands.index), bands.to_numpy().T
    return [
        draw.band(times, ys[0], ys[4], label=f"{percent(result.settings.level)} band"),
        draw.band(times, ys[1], ys[3], draw.NARROW_BAND, "50 % band"),
        draw.line(times, ys[2], label="forecast"),
        draw.upright(times[0], label="forecast starts"),
    ]


def _life(
    result: Assessment, name: Hashable, ends: tuple[float, float], limit: float, rise: float
) -> list[Mark]:
    """A histogram of the times at which paths reach the limit."""
    life, now = result.verdicts[name].life, result.case(name).now
    if life is None or not 0 < life.quantiles(result.settings.band)[2]:
        return []
    seen = now + life.times[life.times <= ends[1] - now]
    if len(seen) < result.settings.band[0] * len(life.times):
        return []
    last = max(seen[-1], seen[0] + (ends[1] - ends[0]) / 100)
    count = np.clip(round(60 * (last - seen[0]) / (ends[1] - ends[0])), 3, 16)
    counts, edges = np.histogram(seen, count, (seen[0], last))
    top = limit + rise * counts.repeat(2) / counts.max()
    x = edges.repeat(2)[1:-1]
    return [draw.band(x, np.full(len(x), limit), top, _LIFE, "when it may reach the limit")]


def _events(history: History) -> list[Mark]:
    times: dict[tuple[str, bool], list[float]] = {}
    for event in history.events:
        times.setdefault((event.kind, event.detected), []).append(event.time)
    return [
        draw.upright(when, _EVENTS[kind], f"{words(kind)}{' (detected)' if detected else ''}")
        for (kind, detected), when in times.items()
        if kind in _EVENTS
    ]


def _shutdowns(history: History, low: float, high: float, end: float) -> list[Mark]:
    stops = [event for event in history.events if event.kind == "shutdown"]
    x = np.ravel(
        [(one.time, end if one.end is None else min(one.end, end), np.nan) for one in stops]
    )
    pen = Pen(draw.GREY, opacity=0.2)
    return [draw.band(x, np.full(len(x), low), np.full(len(x), high), pen, "shutdown")]


def due_times(result: Assessment, rows: pd.DataFrame) -> FloatArray:
    """The low, middle and high ends of life: as dates on a calendar, else as time left."""
    lives = rows[["life_low", "life_median", "life_high"]].to_numpy(float).T
    if not result.register.clock.calendar:
        return lives
    return lives + np.array([result.cases[name].now for name in rows["asset"]])


def life_chart(result: Assessment, rows: pd.DataFrame, pace: Pace) -> Chart:
    """The life intervals of the first rows, an asset to a line."""
    rows, clock = rows.head(ROWS), result.register.clock
    low, middle, high = due_times(result, rows)
    start = float(np.nanmin(low - rows["life_low"], initial=np.inf, where=np.isfinite(low)))
    start = start if np.isfinite(start) else 0.0
    _, needed = draw.extent(start, low, margin=0.15)
    _, wanted = draw.extent(start, low, middle, high, margin=0.04)
    end = max(min(wanted, start + 2.5 * (needed - start)), needed)
    place, spent = np.arange(len(rows)), (rows["status"] == "past_limit").to_numpy()
    marks = [
        draw.bars(low, np.minimum(high, end), label=f"{percent(result.settings.level)} interval"),
        draw.dots(middle[~spent], place[~spent], draw.MIDDLE, "median"),
        draw.dots(low[spent], place[spent], draw.SET_ASIDE, "past its limit"),
        draw.dots(
            np.where(high > end, end, np.nan), place, Pen(width=10, marker="triangle"), "or later"
        ),
    ]
    label = (
        "Reaches its limit" if clock.calendar else f"Life left ({pace.unit})".removesuffix(" ()")
    )
    x = Axis(label, clock, draw.extent(start, end, margin=0.025))
    names = Axis(names=list(map(exact, rows["asset"])))
    return Chart("The most urgent assets", x, names, marks)


def count_chart(result: Assessment, rows: pd.DataFrame, pace: Pace) -> Chart:
    """How many assets will have reached their limit, as time goes on."""
    due, clock = due_times(result, rows), result.register.clock
    times = np.linspace(*draw.extent(due[0], margin=0), 200)
    counts = [np.sort(ends).searchsorted(times, "right") for ends in due]
    marks = [
        draw.line(times, counts[0], draw.SERIES[1], "each at its earliest"),
        draw.line(times, counts[1], label="each at its median"),
    ]
    x = Axis("" if clock.calendar else f"Time from now ({pace.unit})".removesuffix(" ()"), clock)
    return Chart("The work ahead", x, Axis("Assets that have reached their limit"), marks)


def rate_chart(result: Assessment, rows: pd.DataFrame, pace: Pace) -> Chart:
    """The rates of the first rows, for a fleet that has no lives to show."""
    rows = rows.head(ROWS)
    low, middle, high = rows[["rate_low", "rate", "rate_high"]].to_numpy(float).T * pace.size
    marks = [
        draw.upright(0),
        draw.bars(low, high, label=f"{percent(result.settings.level)} interval"),
        draw.dots(middle, np.arange(len(rows)), draw.MIDDLE, "median"),
    ]
    x = Axis(f"Rate ({pace.per(result.register.unit)})")
    return Chart("Present rates", x, Axis(names=list(map(exact, rows["asset"]))), marks)
