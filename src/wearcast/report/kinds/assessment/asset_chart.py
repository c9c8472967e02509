"""One asset's record and forecast, as a chart."""

from collections.abc import Hashable, Sequence

import numpy as np

from wearcast.core.arrays import FloatArray
from wearcast.core.measures.clock import today_on
from wearcast.fleet.assessment import Assessment
from wearcast.fleet.predicting import band_values
from wearcast.report.drawing import chart as draw
from wearcast.report.drawing.chart import Axis, Chart, Mark, Pen
from wearcast.report.kinds.common import time_axis, value_label
from wearcast.report.text import exact, percent
from wearcast.screening.history import History

_LIFE = Pen(draw.ORANGE, opacity=0.65)
_LIFE_HEIGHT = 0.17  # As a share of the chart's.
_TODAY = Pen(draw.GREY, 1.2)
_SHUTDOWN = Pen(draw.GREY, opacity=0.2)
_EVENTS = {"replacement": draw.EVENT, "cleaning": Pen(draw.PURPLE, 1.4, (5, 3))}


def asset_chart(
    result: Assessment,
    name: Hashable,
    caption: str = "",
    dates: Sequence[Mark] = (),
    working: Sequence[str] = (),
) -> Chart:
    """Readings, events and bands, with the distribution of life standing on the limit.
    `dates` are a job's own marks, which the chart reaches far enough to show."""
    history, register = result.model(name).history, result.register
    verdict, limits = (
        result.prognoses[name],
        draw.limits(history.current.above, history.current.below),
    )
    limit, rising = verdict.limit, verdict.limit == history.current.above
    if not len(history.asset.signal):
        return Chart(exact(name), Axis(), Axis(), [], "It has no readings.")
    aside = history.set_aside
    end = max([_end(result, name), *(x for mark in dates for x in mark.x)])
    record, forecast = _readings(history), _forecast(result, name, end)
    x_ends = draw.extent(history.asset.signal.time, end, margin=0.03)
    stop = np.nan if verdict.status == "past_limit" else limit
    low, high = _scale([*record, *limits], forecast, stop, rising, aside.value)
    rise = (high - low) * _LIFE_HEIGHT * (1 if rising else -1)
    life = _life(result, name, x_ends, limit, rise)
    y_ends = draw.extent(low, high, *(mark.top + rise / 5 for mark in life), margin=0)
    marks = [
        *record,
        *([draw.outliers(aside.time, aside.value, y_ends, "outliers")] if len(aside) else []),
        *forecast,
        *limits,
        *life,
        *_events(history, x_ends[1]),
        *dates,
        *_today(result, x_ends, dates),
    ]
    y = Axis(value_label(register), ends=y_ends)
    return Chart(exact(name), time_axis(register, x_ends), y, marks, caption, working)


def _today(result: Assessment, ends: tuple[float, float], dates: Sequence[Mark]) -> list[Mark]:
    """A rule at today's date, where that is in view and the job has not drawn its own."""
    clock, as_of = result.register.clock, result.settings.as_of
    today = today_on(clock, as_of)
    if today is None or not ends[0] < today < ends[1] or any(m.label == "today" for m in dates):
        return []
    return [draw.upright(today, _TODAY, "today" if as_of is None else "as of")]


def _end(result: Assessment, name: Hashable) -> float:
    """Far enough to show the life interval, or at least its start, beside the record."""
    case, life = result.model(name), result.prognoses[name].life
    record = case.history.asset.signal.span or case.time_scale
    low, middle, high = life.quantiles(result.settings.band) if life else [np.inf] * 3
    wanted = [record / 2]
    if np.isfinite(low):
        wanted = [record / 6, min(1.25 * high, 2 * record), min(1.3 * middle, 2 * low), 1.3 * low]
    return case.now + min(max(wanted), result.horizon)


def _scale(
    record: list[Mark], forecast: list[Mark], stop: float, rising: bool, aside: FloatArray
) -> tuple[float, float]:
    """A range for the record, and the forecast up to the level `stop`. It widens toward the
    bands and the outliers, but never so far that it flattens the rest."""
    bound = np.fmin if rising else np.fmax
    middles = [bound(mark.y, stop) for mark in forecast if mark.shape == "line"]
    low, high = draw.extent(*(mark.y for mark in record), *middles, margin=0.01)
    others = np.concatenate([aside, *(bound(ys, stop) for m in forecast for ys in (m.y, m.top))])
    near = np.abs(others - (low + high) / 2) < high - low
    first = [ys[:1] for mark in forecast for ys in (mark.y, mark.top)]
    return draw.extent(low, high, others[near], *first)


def _readings(history: History) -> list[Mark]:
    signal, lives = history.asset.signal, list(history.kept)
    present = signal.select(lives.pop() if lives and history.measured else slice(0))
    earlier = signal.select(np.concatenate(lives) if lives else slice(0))
    return [
        draw.dots(earlier.time, earlier.value, draw.EARLIER, "earlier lives"),
        draw.dots(present.time, present.value, label="readings"),
    ]


def _forecast(result: Assessment, name: Hashable, end: float) -> list[Mark]:
    low, _, high = result.settings.band
    # Under drivers or shutdowns a forecast has corners. Otherwise a few points draw it.
    case, levels = result.models[name], np.array([low, 0.25, 0.5, 0.75, high])
    smooth = not case.history.asset.drivers and case.history.downtime is None
    times, values = band_values(case, end, levels, points=21 if smooth else 61)
    if not len(times):
        return []
    ys = values.T
    inner = [draw.band(times, ys[1], ys[3], draw.NARROW_BAND, "50 % band")] if low < 0.25 else []
    return [
        draw.line(times, ys[2], label="forecast"),
        *inner,
        draw.band(times, ys[0], ys[4], label=f"{percent(result.settings.level)} band"),
    ]


def _life(
    result: Assessment, name: Hashable, ends: tuple[float, float], limit: float, rise: float
) -> list[Mark]:
    """A histogram of the times at which paths reach the limit."""
    verdict, now, width = result.prognoses[name], result.model(name).now, ends[1] - ends[0]
    if verdict.life is None or verdict.status == "past_limit":
        return []
    seen = now + verdict.life.times[verdict.life.times <= ends[1] - now]
    if (share := len(seen) / len(verdict.life.times)) < result.settings.band[0]:
        return []
    last = max(seen[-1], seen[0] + width / 100)
    bins = min(max(round(70 * (last - seen[0]) / width), 3), 16)
    edges = seen[0] + (last - seen[0]) / bins * np.arange(bins + 1)
    counts = np.bincount(edges[1:-1].searchsorted(seen), minlength=bins)
    x, top = edges.repeat(2)[1:-1], limit + rise * counts.repeat(2) / counts.max()
    label = "when it may reach the limit" + (f" ({percent(share)} in view)" if share < 0.8 else "")
    return [draw.band(x, np.full(len(x), limit), top, _LIFE, label)]


def _events(history: History, end: float) -> list[Mark]:
    if not history.events:
        return []
    times: dict[tuple[str, bool], list[float]] = {}
    for event in history.events:
        if event.kind != "shutdown":
            times.setdefault((event.kind, event.detected), []).append(event.time)
    stops = [event for event in history.events if event.kind == "shutdown"]
    ends = [end if stop.end is None else min(stop.end, end) for stop in stops]
    return [
        *(
            draw.upright(
                when, _EVENTS.get(kind, draw.EVENT), "renewal (detected)" if detected else kind
            )
            for (kind, detected), when in times.items()
        ),
        draw.spans([stop.time for stop in stops], ends, _SHUTDOWN, "shutdown"),
    ]
