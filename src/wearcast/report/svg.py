"""A chart laid out for a page.

Marks stretch with the page while text and strokes keep their size, so one drawing serves a
phone, a desk and a printer. The browser sets the text, so any script is drawn.
"""

from dataclasses import dataclass

import numpy as np
from rich.cells import cell_len

from wearcast.core.arrays import FloatArray
from wearcast.report.chart import Chart, Mark
from wearcast.report.scales import SCALES
from wearcast.report.ticks import ticks

SIDE = 2000  # Marks lie on a square grid of this many steps.
_MOST_POINTS = 2400
_HEIGHT, _ROW, _LETTER = 210, 21, 7  # In pixels.


@dataclass(frozen=True)
class Drawing:
    """A tick has its place, in per cent from the left or top, and its label; along x, also whether
    a narrow chart may hide it. Each mark has its path on the grid or, for markers other than dots,
    their places in per cent."""

    height: int
    margin: int
    x_ticks: list[tuple[float, str, bool]]
    y_ticks: list[tuple[float, str]]
    paths: list[tuple[Mark, str]]
    markers: list[tuple[Mark, list[list[float]]]]
    legend: list[Mark]


def draw(chart: Chart) -> Drawing:
    x_ends, y_ends, marks = chart.x_ends, chart.y_ends, chart.drawn
    y_ticks = ticks(chart.y, y_ends, 7)
    paths, markers = [], []
    fx, fy = SCALES[chart.x.scale][0], SCALES[chart.y.scale][0]
    xe, ye = fx(np.array(x_ends)), fy(np.array(y_ends))[::-1]
    for mark in sorted(marks, key=lambda mark: not mark.filled):
        x, y, top = _on(fx(mark.x), xe), _on(fy(mark.y), ye), _on(fy(mark.top), ye)
        if mark.shape == "dots" and mark.pen.marker != "dot":
            markers.append((mark, (_spaced(x, y, 200) * 100 / SIDE).round(2).tolist()))
        else:
            paths.append((mark, _path(mark.shape, x, y, top)))
    return Drawing(
        _ROW * len(chart.y.names) + 8 if len(chart.y.names) else _HEIGHT,
        10 + _LETTER * max((cell_len(label) for _, label in y_ticks), default=0),
        _x_ticks(chart, x_ends),
        [(_per_cent(fy(place), ye), label) for place, label in y_ticks],
        paths,
        markers,
        list({mark.label: mark for mark in marks if mark.label}.values()),
    )


def _x_ticks(chart: Chart, ends: tuple[float, float]) -> list[tuple[float, str, bool]]:
    found = ticks(chart.x, ends, 10)
    if any(len(row) > 6 for _, label in found for row in label.split("\n")):
        found = ticks(chart.x, ends, 6)
    f = SCALES[chart.x.scale][0]
    zero = next((count for count, (place, _) in enumerate(found) if place == 0), 0)
    return [
        (_per_cent(f(place), f(np.array(ends))), label, len(found) > 3 and (count - zero) % 2 == 1)
        for count, (place, label) in enumerate(found)
    ]


def _per_cent(place: float, ends: tuple[float, float]) -> float:
    return round(100 * (place - ends[0]) / (ends[1] - ends[0]), 2)


def _on(values: FloatArray, ends: tuple[float, float]) -> FloatArray:
    """Places on the grid. Those far outside, infinite ones too, are brought nearer."""
    return np.clip(SIDE * (values - ends[0]) / (ends[1] - ends[0]), -40 * SIDE, 40 * SIDE).round()


def _path(shape: str, x: FloatArray, y: FloatArray, top: FloatArray) -> str:
    match shape:
        case "across":
            return "".join(f"M0 {place:.0f}H{SIDE}" for place in np.unique(y[np.isfinite(y)]))
        case "upright":
            return "".join(f"M{place:.0f} 0V{SIDE}" for place in np.unique(x[np.isfinite(x)]))
        case "spans":
            pairs = np.unique(x.reshape(-1, 2), axis=0)
            return "".join(f"M{a:.0f} 0V{SIDE}H{max(b, a + 3):.0f}V0Z" for a, b in pairs)
        case "dots":
            return "".join(f"M{a:.0f} {b:.0f}h.1" for a, b in _spaced(x, y, _MOST_POINTS).tolist())
        case "line":
            return "".join(_joined(x[run], y[run]) for run in _runs(x, y))
    return "".join(
        _joined(np.r_[x[run], x[run][::-1]], np.r_[y[run], top[run][::-1]]) + "Z"
        for run in _runs(x, y, top)
    )


def _joined(x: FloatArray, y: FloatArray) -> str:
    return "M" + " ".join(f"{place:.0f}" for place in np.column_stack([x, y]).ravel().tolist())


def _runs(x: FloatArray, *curves: FloatArray) -> list[np.ndarray]:
    """The indices of each unbroken stretch. A long curve keeps only its ends, and the highest
    and lowest point of each small piece, so no spike is lost."""
    known = np.flatnonzero(np.isfinite(x + sum(curves)))
    stretch = known - np.arange(len(known))
    if len(known) > _MOST_POINTS:
        size = len(known) * 4 * len(curves) // _MOST_POINTS
        starts = np.arange(len(known) // size) * size
        kept = [np.array([0, len(known) - 1])]
        for curve in curves:
            pieces = curve[known[: len(starts) * size]].reshape(-1, size)
            kept += [starts + pieces.argmin(axis=1), starts + pieces.argmax(axis=1)]
        chosen = np.unique(np.concatenate(kept))
        known, stretch = known[chosen], stretch[chosen]
    return np.split(known, np.flatnonzero(np.diff(stretch)) + 1) if len(known) else []


def _spaced(x: FloatArray, y: FloatArray, most: int) -> FloatArray:
    """The points in view. Of too many, a sample shows where they crowd, and one from each cell of
    a coarse mesh keeps those that stray."""
    points = np.column_stack([x, y])[(x >= 0) & (x <= SIDE) & (y >= 0) & (y <= SIDE)]
    if len(points) <= most:
        return points
    points = points[np.random.default_rng(0).permutation(len(points))]
    _, strays = np.unique(points * np.sqrt(most / 2) // SIDE @ [SIDE, 1], return_index=True)
    return points[np.union1d(np.arange(most * 3 // 4), strays)]
