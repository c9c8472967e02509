"""The report's charts on matplotlib axes, which users can restyle, combine and save.

The page has its own renderer, `svg`, which says why. Both draw the same `Chart`.
"""

from collections.abc import Callable, Hashable
from datetime import UTC
from typing import Any

import matplotlib
from matplotlib import dates, font_manager
from matplotlib.axes import Axes

from wearcast.core.errors import InputError
from wearcast.core.measures.clock import Clock
from wearcast.report.drawing.chart import SCALES, Chart, Mark
from wearcast.report.drawing.ticks import ticks
from wearcast.report.escaping import plain
from wearcast.report.parts import describe
from wearcast.report.text import shortened

_POINTS_A_PIXEL = 0.75
_MARKERS = {"dot": "o", "cross": "x", "diamond": "D", "triangle": ">", "bar": "|"}
_LEGEND_BELOW = {
    "loc": "upper center",
    "bbox_to_anchor": (0.5, -0.15),
    "ncols": 4,
    "frameon": False,
}
_CJK_FONTS = (
    "Noto Sans CJK SC",
    "Noto Sans CJK JP",
    "Source Han Sans SC",
    "Microsoft YaHei",
    "PingFang SC",
    "Hiragino Sans GB",
    "SimHei",
    "WenQuanYi Zen Hei",
)


def plot(result: Any, name: Hashable | None = None, ax: Axes | None = None) -> Axes:
    """Draw one of the report's charts, and return its axes.

    Parameters
    ----------
    result
        What `assess`, `smooth`, `fuse` or another of wearcast's functions returned.
    name
        An asset, or the name of another chart. By default, the report's first chart.
    ax
        The axes to draw on. By default, those of a new pyplot figure.
    """
    return draw_chart(_find_chart(result, name), ax)


def draw_chart(chart: Chart, ax: Axes | None = None) -> Axes:
    """Draw a chart on these axes, or on a new figure with its legend below."""
    legend = _LEGEND_BELOW if ax is None else {"loc": "best"}
    if ax is None:
        from matplotlib import pyplot

        height = max(2.2 + 0.22 * len(chart.y.names), 4.8)
        ax = pyplot.figure(figsize=(7.5, height), layout="constrained").add_subplot()
    times = Clock(chart.x.clock.calendar).times  # Matplotlib takes dates in UTC.
    for mark in chart.visible_marks:
        _draw_mark(ax, mark, times)
    _set_scales(ax, chart)
    ax.set_xlim(*times(chart.x_ends))
    ax.set_ylim(*chart.y_ends)
    ax.spines[["top", "right"]].set_visible(False)
    ax.grid(color="0.92")
    ax.set_axisbelow(True)
    _set_text(ax, chart, legend)
    return ax


def _find_chart(result: Any, name: Hashable | None) -> Chart:
    makers = {key: make for part in describe(result).charts for key, make in part.makers.items()}
    if not makers:
        raise InputError("This result has no chart.", "name")
    if name is None:
        return next(iter(makers.values()))()
    if make := makers.get(name) or {str(key): makers[key] for key in makers}.get(str(name)):
        return make()
    # Any spelling that the reader merged will do. A location gives its most urgent point.
    if register := getattr(getattr(result, "assessment", result), "register", None):
        points = register.points_of(name)
        meant = {point.name for point in points} | {point.location for point in points}
        for key, make in makers.items():
            if key in meant:
                return make()
    some = ", ".join(f'"{key}"' for key in list(makers)[:6])
    raise InputError(f'No asset or chart is called "{name}". Try one such as {some}.', "name")


def _draw_mark(ax: Axes, mark: Mark, times: Callable[[Any], Any]) -> None:
    pen, size = mark.pen, mark.pen.width * _POINTS_A_PIXEL
    style: dict[str, Any] = {"color": pen.colour, "alpha": pen.opacity, "label": mark.label}
    dashes = (0, [length / pen.width for length in pen.dash]) if pen.dash else "solid"
    stroke: dict[str, Any] = {**style, "linewidth": size, "linestyle": dashes}
    match mark.shape:
        case "line":
            ax.plot(times(mark.x), mark.y, solid_capstyle="butt", **stroke)
        case "dots":
            marker = _MARKERS[pen.marker]
            ax.plot(times(mark.x), mark.y, marker, markersize=size, **style)
        case "band":
            ax.fill_between(times(mark.x), mark.y, mark.top, linewidth=0, **style)
        case "spans":
            for start, end in zip(times(mark.x[::2]), times(mark.x[1::2]), strict=True):
                ax.axvspan(start, end, linewidth=0, **style)
        case "horizontal":
            for level in mark.y:
                ax.axhline(level, **stroke)
        case "vertical":
            for time in times(mark.x):
                ax.axvline(time, **stroke)


def _set_scales(ax: Axes, chart: Chart) -> None:
    """Dates, and scales other than a linear one with the ticks that the page gives them."""
    for axis, ends, set_scale, set_ticks in (
        (chart.x, chart.x_ends, ax.set_xscale, ax.set_xticks),
        (chart.y, chart.y_ends, ax.set_yscale, ax.set_yticks),
    ):
        if axis.scale != "linear":
            set_scale("function", functions=SCALES[axis.scale])
        if axis.scale != "linear" or axis.ticks:
            found = dict(ticks(axis, ends, 8))
            set_ticks(list(found), list(map(plain, found.values())), parse_math=False)
    if chart.x.clock.calendar:
        zone = chart.x.clock.zone or UTC
        locator = dates.AutoDateLocator(zone, minticks=3, maxticks=8)
        ax.xaxis.set_major_locator(locator)
        ax.xaxis.set_major_formatter(dates.ConciseDateFormatter(locator, zone))


def _set_text(ax: Axes, chart: Chart, placing: dict[str, Any]) -> None:
    """All the text, never read as mathematics, with a fallback font for Chinese."""
    installed = set(font_manager.get_font_names())
    fonts = [*matplotlib.rcParams["font.family"], *(f for f in _CJK_FONTS if f in installed)]
    literal: dict[str, Any] = {"parse_math": False, "usetex": False, "fontfamily": fonts}
    ax.set_title(shortened(chart.title, 70), **literal)
    ax.set_xlabel(shortened(chart.x.label, 80), **literal)
    ax.set_ylabel(shortened(chart.y.label, 45), **literal)
    if names := [shortened(name, 28) for name in chart.y.names]:
        ax.set_yticks(range(len(names)), names, **literal)
    handles = dict(zip(*ax.get_legend_handles_labels()[::-1], strict=True))
    if handles:
        legend = ax.legend(handles.values(), map(plain, handles), fontsize="small", **placing)
        for text in legend.get_texts():
            text.set(**literal)
