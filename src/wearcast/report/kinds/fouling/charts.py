"""An exchanger's charts: its fouling, its cycles, its costs and its heat balance."""

from collections.abc import Callable, Hashable
from functools import partial
from typing import Any

import numpy as np
import pandas as pd

from wearcast.core.asset import Asset
from wearcast.jobs.fouling.cleaning import CleaningPlan
from wearcast.jobs.fouling.result import FoulingResult
from wearcast.report.drawing import chart as draw
from wearcast.report.drawing.chart import Axis, Chart, Mark, Pen
from wearcast.report.kinds.assessment.asset_chart import asset_chart
from wearcast.report.kinds.assessment.view import Lives
from wearcast.report.kinds.common import time_axis, value_label
from wearcast.report.text import titled

Draws = dict[Hashable, Callable[[], Chart]]

_WINDOW = Pen(draw.GREEN, opacity=0.2)
_PAST_CYCLES = 5  # The most that are drawn beside the present one.


def history(result: FoulingResult, lives: Lives, row: Any) -> Chart:
    decision, dates = result.decisions[row.asset], []
    if decision.plan is not None and decision.plan.pays:
        dates.append(draw.spans(decision.window[0], decision.window[2], _WINDOW, "cheapest window"))
    if decision.reason and not decision.overdue:
        dates.append(draw.upright(decision.act_by, Pen(draw.GREEN), "clean by"))
    return asset_chart(result.assessment, row.asset, lives.caption(row), dates)


def cycles_and_cost(result: FoulingResult, name: Hashable) -> Draws:
    draws: Draws = {}
    if result.assessment.models[name].history.past:
        draws["cycles"] = partial(_overlaid, result, name)
    if plan := result.decisions[name].plan:
        draws["cost"] = partial(_cost, plan)
    return draws


def working(result: FoulingResult, rows: pd.DataFrame) -> Draws:
    """`rows` are one exchanger's rows of `result.resistance`."""
    rows = rows[rows["state"] == "running"]
    charts = {"correction": ("rf_uncorrected", _correction), "balance": ("balance", _balance)}
    return {
        name: partial(chart, result, rows)
        for name, (column, chart) in charts.items()
        if column in rows and rows[column].notna().any()
    }


def _overlaid(result: FoulingResult, name: Hashable) -> Chart:
    register, history = result.assessment.register, result.assessment.models[name].history
    past = list(enumerate(history.past, 1))[-_PAST_CYCLES:]
    pens = zip(past, draw.SERIES[1:], strict=False)
    marks = [_cycle(life, pen, f"cycle {count}") for (count, life), pen in pens]
    marks.append(_cycle(history.current, Pen(width=3), "this cycle"))
    x = Axis(titled("Running time", register.clock.unit))
    return Chart("Cycle by cycle", x, Axis(value_label(register)), marks)


def _cycle(life: Asset, pen: Pen, label: str) -> Mark:
    start = life.signal.time[0] if life.start is None else life.start
    return draw.line(life.signal.time - start, life.signal.value, pen, label)


def _cost(plan: CleaningPlan) -> Chart:
    curve = plan.curve
    if plan.pays:
        curve = curve[curve["run_days"] <= 1.6 * max(plan.latest, plan.age)]
    run, cost = curve["run_days"], curve["mean_cost"]
    marks = [
        draw.line(run, cost, label="mean cost of the cycle"),
        draw.line(run, curve["daily_loss"], draw.SERIES[1], "loss on that day"),
        draw.spans(plan.earliest, plan.latest, _WINDOW, "cheapest window"),
        draw.upright(plan.age, Pen(draw.INK, 1.2), "last reading"),
    ]
    top = max(2.5 * cost.min(), 1.1 * min(curve["daily_loss"].max(), 4 * cost.min()))
    y = Axis("Cost per day", ends=draw.extent(0, top, margin=0))
    return Chart("The cost of running longer", Axis("Days of running before cleaning"), y, marks)


def _correction(result: FoulingResult, rows: pd.DataFrame) -> Chart:
    register = result.assessment.register
    time = register.clock.numbers(rows["time"])
    marks = [
        draw.dots(time, rows["rf_uncorrected"], Pen(draw.SKY, 4), "textbook formula"),
        draw.dots(time, rows["rf"], Pen(draw.INK, 4), "as used"),
    ]
    y = Axis(value_label(register), ends=_bulk(rows[["rf", "rf_uncorrected"]]))
    return Chart("The effect of correcting", time_axis(register), y, marks)


def _balance(result: FoulingResult, rows: pd.DataFrame) -> Chart:
    register = result.assessment.register
    marks = [
        draw.dots(register.clock.numbers(rows["time"]), rows["balance"], Pen(width=4), "rows used"),
        draw.across(1, label="in balance"),
    ]
    y = Axis("Hot duty ÷ cold duty", ends=draw.extent(_bulk(rows["balance"]), 1))
    return Chart("Heat balance", time_axis(register), y, marks)


def _bulk(values: Any) -> tuple[float, float]:
    """A range that a few outliers do not stretch."""
    return draw.extent(pd.Series(np.ravel(values)).quantile([0.001, 0.999]), margin=0.1)
