"""A chart as markup for a page.

Marks stretch with the page while text and strokes keep their size, so one drawing serves a
phone, a desk and a printer. The browser sets the text, so any script is drawn.

Matplotlib, which `plotting` uses, will not do for a page with a chart for every asset. It takes
over 200 times as long, and 25 times the room once packed (`benchmarks/reports.py`).
A Jinja template is too slow as well, so the markup is joined here, and every piece of text goes
through `html_text`.
"""

import math
from functools import cache, lru_cache

import numpy as np
from rich.cells import cell_len

from wearcast.core.arrays import FloatArray
from wearcast.report.drawing.chart import SCALES, Axis, Chart, Pen
from wearcast.report.drawing.ticks import Tick, ticks
from wearcast.report.escaping import html_prose, html_text

SIDE = 1000  # Marks lie on a square grid of this many steps.
MOST_POINTS = 2400  # In one mark. A longer one is thinned.
_HEIGHT, _ROW_HEIGHT, _LETTER_WIDTH = 210, 21, 7  # In pixels.
_MOST_MARKERS = 200  # Of those that are not dots, since each is an element of its own.
_FILLED = ("band", "spans")  # These shapes are drawn first, under the others.
_MARKERS = {
    "cross": "M-5-3.6-3.6-5 5 3.6 3.6 5ZM3.6-5 5-3.6-3.6 5-5 3.6Z",
    "diamond": "M0-6 6 0 0 6-6 0Z",
    "triangle": "M-4-5 5 0-4 5Z",
    "bar": "M-1-6H1V6H-1Z",
}


class _Ruler:
    """Turns values into places on the grid, from the first end to the second."""

    def __init__(self, axis: Axis, ends: tuple[float, float]) -> None:
        self.scaled = SCALES[axis.scale][0]
        self.start, end = self.scaled(np.array(ends, float)).tolist()
        self.stretch = SIDE / (end - self.start)

    def __call__(self, values: FloatArray) -> FloatArray:
        """Places far outside the chart, infinite ones too, are brought nearer."""
        if not len(values):
            return values
        places = (self.scaled(values) - self.start) * self.stretch
        return np.rint(np.minimum(np.maximum(places, -40 * SIDE), 40 * SIDE))

    def per_cent(self, found: list[Tick]) -> list[float]:
        """Where ticks stand, in per cent of the axis."""
        places = self.scaled(np.array([place for place, _ in found], float)).tolist()
        return [round((place - self.start) * self.stretch) / (SIDE / 100) for place in places]


def figure(chart: Chart, most_points: int = MOST_POINTS) -> str:
    """The chart with its title, caption, legend and working, on one line."""
    working = "".join(f"<li>{html_prose(line)}" for line in chart.working)
    return (
        f"<figure><figcaption><b>{html_text(chart.title)}</b> {html_prose(chart.caption)}"
        f"</figcaption><div>{_plot(chart, most_points) if chart.marks else ''}"
        f"{f'<ul class=working>{working}</ul>' if working else ''}</div></figure>"
    )


def _plot(chart: Chart, most: int) -> str:
    """The axes, the marks and the legend."""
    x_ends, y_ends = chart.x_ends, chart.y_ends
    marks, rows = chart.visible_marks, len(chart.y.names)
    x, y = _Ruler(chart.x, x_ends), _Ruler(chart.y, y_ends[::-1])
    x_ticks, y_ticks = _x_ticks(chart.x, x_ends), ticks(chart.y, y_ends, 7)
    paths, markers = [], []
    for mark in sorted(marks, key=lambda mark: mark.shape not in _FILLED):
        if mark.shape == "dots" and mark.pen.marker != "dot":
            places = _thinned_dots(x(mark.x), y(mark.y), min(most, _MOST_MARKERS)) / (SIDE / 100)
            markers += [_marker(mark.pen, *place) for place in places.tolist()]
        else:
            outline = _outline(mark.shape, x(mark.x), y(mark.y), y(mark.top), most)
            paths.append(f'<path {_style(mark.shape, mark.pen)} d="{outline}"/>')
    margin = 10 + _LETTER_WIDTH * max((cell_len(label) for _, label in y_ticks), default=0)
    low = " low" if x_ticks and "\n" in x_ticks[0][1] else ""  # Below ticks of two lines.
    legend = {
        mark.label: _legend_entry(mark.shape, mark.pen, mark.label) for mark in marks if mark.label
    }
    return (
        f"<div class=axis>{html_text(chart.y.label)}</div>"
        f'<div class="plot{"" if rows else " curve"}" style="padding-left:{margin}px">'
        f'<svg width="100%" height="{_ROW_HEIGHT * rows + 8 if rows else _HEIGHT}" role="img" '
        f'aria-label="{html_text(chart.title)}">{_y_grid(y_ticks, y)}{_x_grid(x_ticks, x)}'
        f'<svg viewBox="0 0 {SIDE} {SIDE}" preserveAspectRatio="none">{"".join(paths)}</svg>'
        f'{"".join(markers)}</svg><div class="axis x{low}">{html_text(chart.x.label)}</div></div>'
        f"<ul class=legend>{''.join(legend.values())}</ul>"
    )


def _x_ticks(axis: Axis, ends: tuple[float, float]) -> list[Tick]:
    """About ten ticks, or six if their labels are wide."""
    found = ticks(axis, ends, 10)
    wide = any(len(row) > 6 for _, label in found for row in label.split("\n"))
    return ticks(axis, ends, 6) if wide else found


def _y_grid(found: list[Tick], ruler: _Ruler) -> str:
    return "".join(
        f'<line x2="100%" y1="{y}%" y2="{y}%"/>'
        f'<text class=y x=-7 y="{y}%">{html_text(label)}</text>'
        for y, (_, label) in zip(ruler.per_cent(found), found, strict=True)
    )


def _x_grid(found: list[Tick], ruler: _Ruler) -> str:
    """Every other label is marked as one that a narrow chart may hide."""
    zero = next((count for count, (place, _) in enumerate(found) if place == 0), 0)
    pieces = []
    for count, (x, (_, label)) in enumerate(zip(ruler.per_cent(found), found, strict=True)):
        minor = " class=minor" if len(found) > 3 and (count - zero) % 2 else ""
        pieces.append(f'<line x1="{x}%" x2="{x}%" y2="100%"/>')
        for row, text in enumerate(label.split("\n")):
            pieces.append(
                f'<text{minor} x="{x}%" y=100% dy={16 + 13 * row}>{html_text(text)}</text>'
            )
    return "".join(pieces) + '<line class=base x2="100%" y1="100%" y2="100%"/>'


@cache
def _style(shape: str, pen: Pen) -> str:
    opacity = f' opacity="{pen.opacity}"' if pen.opacity < 1 else ""
    if shape in _FILLED:
        return f'fill="{pen.colour}"{opacity}'
    dash = f' stroke-dasharray="{" ".join(map(str, pen.dash))}"' if pen.dash else ""
    cap = ' stroke-linecap="round"' if shape == "dots" else ""
    return f'stroke="{pen.colour}" stroke-width="{pen.width}"{opacity}{dash}{cap}'


def _marker(pen: Pen, x: float, y: float) -> str:
    return (
        f'<svg x="{x}%" y="{y}%" overflow="visible"><path transform="scale({pen.width / 10:.2f})" '
        f'd="{_MARKERS[pen.marker]}" fill="{pen.colour}"/></svg>'
    )


@lru_cache(maxsize=256)
def _legend_entry(shape: str, pen: Pen, label: str) -> str:
    width, outline = {
        "dots": (12, "M6 7h.1"),
        "vertical": (12, "M6 0V14"),
        "band": (22, "M0 2H22V12H0Z"),
        "spans": (22, "M0 2H22V12H0Z"),
    }.get(shape, (22, "M0 7H22"))
    sample = f'<path {_style(shape, pen)} d="{outline}"/>'
    if shape == "dots" and pen.marker != "dot":
        sample = _marker(pen, 50, 50)
    return f"<li><svg width={width} height=14 aria-hidden=true>{sample}</svg>{html_text(label)}"


def _outline(shape: str, x: FloatArray, y: FloatArray, top: FloatArray, most: int) -> str:
    """A mark's path, from its places on the grid."""
    match shape:
        case "horizontal":
            return "".join(f"M0 {place}H{SIDE}" for place in _distinct(y))
        case "vertical":
            return "".join(f"M{place} 0V{SIDE}" for place in _distinct(x))
        case "spans":
            pairs = dict.fromkeys(map(tuple, x.reshape(-1, 2).tolist()))
            return "".join(f"M{a:.0f} 0V{SIDE}H{max(b, a + 2):.0f}V0Z" for a, b in pairs)
        case "dots":  # A very short stroke, with round ends, is a dot that does not stretch.
            return _path(_thinned_dots(x, y, most), "M%d %dh.1m-.1 0", "m%d %dh.1m-.1 0")
        case "line":
            return "".join(
                _path(np.array([x[run], y[run]]).T) for run in _unbroken_runs(most, x, y)
            )
    # A band runs out along its bottom and back along its top.
    bottom_edge, top_edge = np.array([x, y]).T, np.array([x, top]).T
    return "".join(
        _path(np.concatenate([bottom_edge[run], top_edge[run][::-1]])) + "Z"
        for run in _unbroken_runs(most, x, y, top)
    )


def _distinct(places: FloatArray) -> list[int]:
    return sorted({int(place) for place in places.tolist() if not math.isnan(place)})


def _path(points: FloatArray, first: str = "M%d %dm0 0", later: str = " %d %d") -> str:
    """A path that gives each point as a step from the last, which packs much smaller."""
    if not len(points):
        return ""
    steps = points.astype(int)
    steps[1:] -= steps[:-1].copy()
    return (first + later * (len(steps) - 1)) % tuple(steps.ravel().tolist())


def _unbroken_runs(most: int, x: FloatArray, *curves: FloatArray) -> list:
    """The indices of each unbroken stretch. A long curve keeps only its ends, and the highest
    and lowest point of each small piece, so no spike is lost."""
    finite = np.isfinite(sum(curves, x))
    if len(x) <= most and finite.all():
        return [slice(None)]
    known = np.flatnonzero(finite)
    gaps_before = known - np.arange(len(known))
    if len(known) > most:
        size = len(known) * 4 * len(curves) // most
        starts = np.arange(len(known) // size) * size
        kept = [np.array([0, len(known) - 1])]
        for curve in curves:
            pieces = curve[known[: len(starts) * size]].reshape(-1, size)
            kept += [starts + pieces.argmin(axis=1), starts + pieces.argmax(axis=1)]
        chosen = np.unique(np.concatenate(kept))
        known, gaps_before = known[chosen], gaps_before[chosen]
    return np.split(known, np.flatnonzero(np.diff(gaps_before)) + 1) if len(known) else []


def _thinned_dots(x: FloatArray, y: FloatArray, most: int) -> FloatArray:
    """The points in view. Of too many, a sample shows where they crowd, and one from each cell of
    a coarse mesh keeps those that stray."""
    points = np.array([x, y]).T[(np.minimum(x, y) >= 0) & (np.maximum(x, y) <= SIDE)]
    if len(points) <= most:
        return points
    cells = points * np.sqrt(most / 2) // SIDE
    _, strays = np.unique(cells @ [SIDE, 1], return_index=True)
    sample = np.random.default_rng(0).choice(len(points), most * 3 // 4, replace=False)
    return points[np.union1d(sample, strays)]
