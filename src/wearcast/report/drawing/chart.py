"""A chart as data: two axes and a list of marks, with a function to make each kind of mark."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from itertools import cycle
from statistics import NormalDist  # SciPy is too slow to import for a small file's report.
from typing import Any, Literal

import numpy as np

from wearcast.core.arrays import FloatArray
from wearcast.core.measures.clock import Clock
from wearcast.report.text import reading_text

# Okabe and Ito's colours. Pens that share a chart also differ in dash, marker or darkness.
INK, GREY, BLUE, RED = "#1b1f24", "#767f89", "#0072b2", "#d55e00"
GREEN, PURPLE, SKY, ORANGE = "#009e73", "#cc79a7", "#56b4e9", "#e69f00"
_KELVIN = 273.15
_NORMAL = NormalDist()


@dataclass(frozen=True)
class Pen:
    """`width` is a line's width or a marker's size, and `dash` its pattern, all in pixels."""

    colour: str = BLUE
    width: float = 2.0
    dash: tuple[float, ...] = ()
    opacity: float = 1.0
    marker: Literal["dot", "cross", "diamond", "triangle", "bar"] = "dot"


READING = Pen(INK, 5)
EARLIER = Pen(GREY, 4)
CROSS = Pen(RED, 9, marker="cross")
ESTIMATE = Pen()
MEDIAN = Pen(INK, 9, marker="diamond")
WIDE_BAND = Pen(opacity=0.16)
NARROW_BAND = Pen(opacity=0.32)
BAR = Pen(BLUE, 7, opacity=0.7)
EXACT = Pen(INK, 1.2, (6, 4))
DUE = Pen(INK, 1.4)
LIMIT = Pen(RED, 1.6, (7, 4))
GUIDE = Pen(GREY, 1.2, (2, 3))
EVENT = Pen(GREEN, 1.4, (8, 3, 2, 3))
SERIES = (
    ESTIMATE,
    Pen(RED, dash=(7, 4)),
    Pen(GREEN, dash=(2, 3)),
    Pen(INK, 1.3),
    Pen(PURPLE, dash=(8, 3, 2, 3)),
    Pen(ORANGE, 3, (12, 4)),
    Pen(SKY, 3, (4, 4)),
)


@dataclass(frozen=True, eq=False)
class Mark:
    """Something drawn. A line breaks at NaN; a band fills from `y` to `top`. "horizontal" and
    "vertical" are rules through the whole chart, at each `y` or each `x`, and "spans" shade its
    whole height between each pair of `x`."""

    shape: Literal["line", "dots", "band", "horizontal", "vertical", "spans"]
    x: FloatArray
    y: FloatArray
    pen: Pen
    label: str = ""
    top: FloatArray = field(default_factory=lambda: np.empty(0))


def line(x: Any, y: Any, pen: Pen = ESTIMATE, label: str = "") -> Mark:
    return Mark("line", _floats(x), _floats(y), pen, label)


def dots(x: Any, y: Any, pen: Pen = READING, label: str = "") -> Mark:
    """Markers, smaller as they grow in number."""
    x, y = _floats(x), _floats(y)
    known = np.isfinite(x) & np.isfinite(y)
    x, y = x[known], y[known]
    if len(x) > 40:
        shrink = float(np.interp(len(x), [40, 400], [1, 0.5]))
        pen = replace(pen, width=round(pen.width * shrink, 1))
    return Mark("dots", x, y, pen, label)


def outliers(x: FloatArray, y: FloatArray, ends: tuple[float, float], label: str) -> Mark:
    """Crosses for outliers. Those beyond the ends of the scale stand at its edge."""
    room = (ends[1] - ends[0]) * 0.02
    shown = np.clip(y, ends[0] + room, ends[1] - room)
    return dots(x, shown, CROSS, label if (shown == y).all() else f"{label} (off the scale)")


def band(x: Any, low: Any, high: Any, pen: Pen = WIDE_BAND, label: str = "") -> Mark:
    return Mark("band", _floats(x), _floats(low), pen, label, _floats(high))


def horizontal(y: Any, pen: Pen = LIMIT, label: str = "") -> Mark:
    return Mark("horizontal", np.empty(0), _floats(y), pen, label)


def vertical(x: Any, pen: Pen = GUIDE, label: str = "") -> Mark:
    return Mark("vertical", _floats(x), np.empty(0), pen, label)


def spans(start: Any, end: Any, pen: Pen, label: str = "") -> Mark:
    """Shading over the chart's whole height, from each start to its end."""
    pairs = np.column_stack([_floats(start), _floats(end)])
    return Mark("spans", pairs[np.isfinite(pairs).all(axis=1)].ravel(), np.empty(0), pen, label)


def bars(start: Any, end: Any, pen: Pen = BAR, label: str = "") -> Mark:
    """A bar from each start to its end, on the rows of a named axis."""
    return line(_segments(start, end), np.arange(len(end)).repeat(3), pen, label)


def whiskers(x: Any, low: Any, high: Any, pen: Pen, label: str = "") -> Mark:
    """A vertical stroke from `low` to `high` at each x."""
    return line(_floats(x).repeat(3), _segments(low, high), pen, label)


def _segments(start: Any, end: Any) -> FloatArray:
    """Each start, its end and then NaN, so that one line draws them all."""
    return np.column_stack(np.broadcast_arrays(_floats(start), _floats(end), np.nan)).ravel()


def limits(above: float | None, below: float | None) -> list[Mark]:
    """A rule at each limit that is set, labelled with its value as typed."""
    levels = [level for level in (below, above) if level is not None and np.isfinite(level)]
    values = " and ".join(map(reading_text, levels))
    label = f"limits, {values}" if len(levels) > 1 else f"limit, {values}"
    return [horizontal(levels, label=label)] if levels else []


def series(curves: Mapping[str, tuple[Any, Any]], markers: bool = False) -> list[Mark]:
    """A line for each label's x and y, each with its own colour and dash."""
    marks = []
    for (label, (x, y)), pen in zip(curves.items(), cycle(SERIES)):
        marks.append(line(x, y, pen, label))
        if markers:
            marks.append(dots(x, y, Pen(pen.colour, 5)))
    return marks


def sawtooth(x: Any, before: Any, after: Any, pen: Pen = ESTIMATE, label: str = "") -> Mark:
    """A line that drifts to `before` at each x, and there steps to `after` unless that is NaN."""
    before, after = _floats(before), _floats(after)
    y = np.column_stack([before, np.where(np.isnan(after), before, after)])
    return line(_floats(x).repeat(2), y.ravel(), pen, label)


def _floats(values: Any) -> FloatArray:
    return np.array(values, float, ndmin=1, copy=None)


def _log(values: Any) -> Any:
    """Zero and below lie off the low end of the scale."""
    with np.errstate(divide="ignore"):
        return np.log(np.maximum(values, 0))


def _probit(share: float) -> float:
    return _NORMAL.inv_cdf(share) if 0 < share < 1 else (share - 0.5) * np.inf


# Each scale of an axis is a rising function of the data, with its inverse.
SCALES: dict[str, tuple[Callable[[Any], Any], Callable[[Any], Any]]] = {
    "linear": (np.asarray, np.asarray),
    "log": (_log, np.exp),
    "normal": (
        np.errstate(invalid="ignore")(np.vectorize(_probit, [float])),
        np.vectorize(_NORMAL.cdf, [float]),
    ),
    "arrhenius": (lambda celsius: -1 / (celsius + _KELVIN), lambda place: -1 / place - _KELVIN),
}


@dataclass(frozen=True)
class Axis:
    """`names` label rows 0, 1, 2 and so on, from the top. Without `ends`, every mark is shown.

    Marks and ends are in the data's own terms whatever the `scale`: shares from 0 to 1 on a
    "normal" probability scale, and degrees Celsius on an "arrhenius" one. `ticks` replaces the
    round numbers with these places and labels.
    """

    label: str = ""
    clock: Clock = field(default_factory=Clock)
    ends: tuple[float, float] | None = None
    names: Sequence[object] = ()
    scale: Literal["linear", "log", "normal", "arrhenius"] = "linear"
    ticks: Sequence[tuple[float, str]] = ()

    def range_of(self, values: Sequence[FloatArray], margin: float) -> tuple[float, float]:
        """The ends if they are set, or else a range that holds the values."""
        if self.ends:
            return self.ends
        forward, back = SCALES[self.scale]
        low, high = back(np.array(extent(forward(np.concatenate([[], *values])), margin=margin)))
        return float(low), float(high)


@dataclass(frozen=True, eq=False)
class Chart:
    """`working` is lines of text under the chart, by which its figures can be checked by hand."""

    title: str
    x: Axis
    y: Axis
    marks: Sequence[Mark]
    caption: str = ""
    working: Sequence[str] = ()

    @property
    def visible_marks(self) -> list[Mark]:
        return [
            mark
            for mark in self.marks
            if len(mark.x) + len(mark.y)
            and all(np.count_nonzero(np.isfinite(part)) for part in (mark.x, mark.y) if len(part))
        ]

    @property
    def x_ends(self) -> tuple[float, float]:
        return self.x.range_of([mark.x for mark in self.marks], 0.03)

    @property
    def y_ends(self) -> tuple[float, float]:
        """The bottom and the top."""
        if len(self.y.names):
            return len(self.y.names) - 0.4, -0.6
        return self.y.range_of([ys for mark in self.marks for ys in (mark.y, mark.top)], 0.06)


def extent(*values: Any, margin: float = 0.06) -> tuple[float, float]:
    """A range that holds every finite value, with a share of its width to spare at each end."""
    known = np.concatenate([(), *values], axis=None, dtype=float, casting="unsafe")
    known = known[np.isfinite(known)]
    low, high = (float(known.min()), float(known.max())) if len(known) else (0.0, 1.0)
    flat = high - low <= 1e-12 * abs(high)
    room = (abs(high) or 1.0) * margin if flat else (high - low) * margin
    return low - room, high + room
