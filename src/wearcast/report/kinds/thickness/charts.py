"""A thickness register's charts, and the working by which to check a location by hand."""

import math
from collections.abc import Iterator
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from wearcast.report.drawing import chart as draw
from wearcast.report.drawing.chart import Axis, Chart, Pen
from wearcast.report.kinds.assessment.charts import MOST_ROWS, asset_chart, life_chart
from wearcast.report.kinds.common import today_rule
from wearcast.report.kinds.thickness.view import ThicknessView, location_name
from wearcast.report.text import number, percent, time_text

_LONGEST = 50  # Years of life past which the rule and the forecast are not worth comparing.
_AS_TYPED = Pen(draw.ORANGE, 7, marker="diamond")


def timeline(view: ThicknessView) -> Chart:
    """The life intervals of the locations most at risk, with their due dates."""
    result, rows = view.result, view.result.table.head(MOST_ROWS)
    points = rows.assign(asset=[result.governing[name] for name in rows["asset"].tolist()])
    due, pen = view.clock.numbers(rows["due_date"]), Pen(draw.RED, 13, marker="bar")
    dates = [
        draw.dots(due, range(len(rows)), pen, "due"),
        today_rule(result.today, view.forecast.as_of is not None),
    ]
    if result.turnaround is not None:
        dates.append(draw.vertical(result.turnaround, draw.EVENT, "turnaround"))
    return life_chart(view.forecast, points, dates if view.clock.calendar else ())


def rule_against_forecast(rows: pd.DataFrame) -> Chart:
    """Each location's two lives. Far from the diagonal, the rule and the forecast disagree."""
    rule, forecast = np.minimum(rows[["rule_life_years", "life_median_years"]], _LONGEST).T.values
    suspect = rows["remeasure"].ne("").to_numpy()
    marks = [
        draw.dots(rule[~suspect], forecast[~suspect], Pen(width=6, opacity=0.7), "locations"),
        draw.dots(rule[suspect], forecast[suspect], draw.CROSS, "to measure again"),
        draw.line([0, _LONGEST], [0, _LONGEST], draw.GUIDE, "the two agree"),
    ]
    x, y = Axis("Life by the rule (years)"), Axis("Median forecast life (years)")
    caption = f"Lives of over {_LONGEST} years are drawn at {_LONGEST}."
    return Chart("The rule against the forecast", x, y, marks, caption)


def location_chart(view: ThicknessView, row: Any) -> Chart:
    """The governing point's readings and forecast, with the due date."""
    result = view.result
    point, (typed, due) = result.governing[row.asset], view.records[row.asset]
    marks = [draw.vertical(due, draw.DUE, "inspection due")]
    caption = f"{row.standing.capitalize()}. {view.advice(row)}"
    corrected = result.assessment.models[point].history.asset.signal
    if len(moved := np.flatnonzero(corrected.value != typed.value[: len(corrected)])):
        marks.append(draw.dots(typed.time[moved], typed.value[moved], _AS_TYPED, "as typed"))
        caption += " A survey's offset is taken out of the readings that the forecast uses."
    working = [*_pressure_working(view, row), *_rule_working(view, row), *_conclusion(view, row)]
    chart = asset_chart(result.assessment, point, caption, marks, working)
    y = chart.y
    if y.ends and y.ends[0] < 0 < y.ends[1]:  # No wall is thinner than nothing.
        y = replace(y, ends=(0.0, y.ends[1]))
    return replace(chart, title=location_name(row), y=y)


def _pressure_working(view: ThicknessView, row: Any) -> Iterator[str]:
    """The thickness that the design pressure requires, if the location has pipe data."""
    pipe = view.pipes.get(row.asset)
    if pipe is None or math.isnan(pipe.pressure_thickness):
        return
    pipes = view.result.schedule.locations.pipes
    pressure, stress = pipe.design_pressure, pipe.allowable_stress * pipes.stress_factor
    strength = f"{stress:.5g} × {pipe.joint_efficiency:g} × {pipe.weld_factor:g}"
    line = (
        f"For pressure, in {pipes.pressure_unit}: {pressure:.5g} × {pipe.outside_diameter:.4g} "
        f"/ (2 × ({strength} + {pressure:.5g} × {pipe.y_coefficient:g})) = "
        f"{pipe.pressure_thickness:.4g} {view.unit}."
    )
    if not math.isnan(minimum := pipe.structural_minimum):
        line += f" The structural minimum is {_in_full(view, minimum)} {view.unit}."
    yield line
    if not math.isnan(pipe.allowed_pressure):
        allowed = f"{number(pipe.allowed_pressure)} {pipes.pressure_unit}"
        yield f"A wall of {view.quantity(pipe.last_reading)} allows {allowed}."


def _rule_working(view: ThicknessView, row: Any) -> Iterator[str]:
    """The long-term and short-term rates, and the life that the larger one gives."""
    last, unit = view.thickness(row.rule_reading), f"{view.unit} a year".strip()
    for term, time, reading, rate in (
        ("Long", row.first_time, row.first_reading, row.long_term_rate),
        ("Short", row.previous_time, row.previous_reading, row.short_term_rate),
    ):
        if not math.isnan(rate):
            span = row.rule_time - time
            span = span.total_seconds() / 86_400 if view.clock.calendar else span
            yield (
                f"{term}-term rate: ({_in_full(view, reading)} − {last}) / "
                f"{span / view.result.schedule.year:.2f} years = {number(rate)} {unit}, from "
                f"{time_text(time)} to {time_text(row.rule_time)}."
            )
    life, rate = row.rule_life_years, max(row.long_term_rate, row.short_term_rate)
    if life == 0:
        last = view.thickness(row.last_reading)
        yield f"Life by the rule: none, as {last} is at or under {view.thickness(row.limit)}."
    elif math.isinf(life):
        yield "Life by the rule: no end, as no wall has been lost."
    elif not math.isnan(life):
        margin = f"({last} − {_in_full(view, row.limit)})"
        yield f"Life by the rule: {margin} / {number(rate)} = {life:.1f} years."


def _conclusion(view: ThicknessView, row: Any) -> Iterator[str]:
    """The forecast's life, the due date, and the location's other points."""
    if 0 < row.life_low_years < math.inf:
        chance = percent(view.result.assessment.settings.band[0])
        life = f"{row.life_low_years:.1f} years"
        yield f"Forecast: a {chance} chance that the life is under {life}."
    yield f"Due date: {time_text(row.due_date)} ({row.reason})."
    if len(points := view.point_phrases.get(row.asset, ())) > 1:
        yield f"Last readings and lives by the rule: {'; '.join(points)}."


def _in_full(view: ThicknessView, thickness: float) -> str:
    """A thickness with any further digits that a check by hand needs."""
    return max(view.thickness(thickness), f"{thickness:.5g}", key=len)
