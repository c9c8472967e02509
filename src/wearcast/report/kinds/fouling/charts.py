"""An exchanger's charts: its fouling, its cycles, its costs and its heat balance."""

from collections.abc import Hashable
from typing import Any

import numpy as np
import pandas as pd

from wearcast.core.asset import Asset
from wearcast.jobs.fouling.cleaning import CleaningPlan
from wearcast.jobs.fouling.result import FoulingResult
from wearcast.report.drawing import chart as draw
from wearcast.report.drawing.chart import Axis, Chart, Mark, Pen
from wearcast.report.kinds.assessment.charts import asset_chart
from wearcast.report.kinds.assessment.view import AssessmentView
from wearcast.report.kinds.common import time_axis, value_axis
from wearcast.report.text import with_unit

_WINDOW = Pen(draw.GREEN, opacity=0.2)
_PAST_CYCLES = 5  # The most that are drawn beside the present one.


def history(result: FoulingResult, view: AssessmentView, row: Any) -> Chart:
    """The resistance and its forecast, with the dates for cleaning."""
    decision, dates = result.decisions[row.asset], []
    if decision.plan is not None and decision.plan.pays:
        dates.append(draw.spans(decision.window[0], decision.window[2], _WINDOW, "cheapest window"))
    if decision.reason and not decision.overdue:
        dates.append(draw.vertical(decision.act_by, Pen(draw.GREEN), "clean by"))
    return asset_chart(result.assessment, row.asset, view.caption(row), dates)


def cycles(result: FoulingResult, name: Hashable) -> Chart:
    """The latest cycles, laid over each other from their starts."""
    register, history = result.assessment.register, result.assessment.models[name].history
    past = list(enumerate(history.past, 1))[-_PAST_CYCLES:]
    marks = [
        _cycle(cycle, pen, f"cycle {count}")
        for (count, cycle), pen in zip(past, draw.SERIES[1:], strict=False)
    ]
    marks.append(_cycle(history.current, Pen(width=3), "this cycle"))
    x = Axis(with_unit("Running time", register.clock.unit))
    return Chart("Cycle by cycle", x, value_axis(register), marks)


def _cycle(cycle: Asset, pen: Pen, label: str) -> Mark:
    start = cycle.signal.time[0] if cycle.start is None else cycle.start
    return draw.line(cycle.signal.time - start, cycle.signal.value, pen, label)


def cost(plan: CleaningPlan, title: str = "The cost of running longer") -> Chart:
    """The mean cost of a cycle against its length. It is least where it meets the daily loss."""
    curve = plan.curve
    if plan.pays:
        curve = curve[curve["run_days"] <= 1.6 * max(plan.latest, plan.age)]
    days, mean_cost, loss = curve["run_days"], curve["mean_cost"], curve["daily_loss"]
    marks = [
        draw.line(days, mean_cost, label="mean cost of the cycle"),
        draw.line(days, loss, draw.SERIES[1], "loss on that day"),
        draw.spans(plan.earliest, plan.latest, _WINDOW, "cheapest window"),
        draw.vertical(plan.age, Pen(draw.INK, 1.2), "last reading"),
    ]
    # The mean cost of a very short cycle has no bound, so the scale follows the least cost.
    top = max(2.5 * mean_cost.min(), 1.1 * min(loss.max(), 4 * mean_cost.min()))
    y = Axis("Cost per day", ends=draw.extent(0, top, margin=0))
    return Chart(title, Axis("Days of running before cleaning"), y, marks)


def correction(result: FoulingResult, rows: pd.DataFrame) -> Chart:
    """The resistance with and without its corrections, from one exchanger's running rows."""
    register = result.assessment.register
    time = register.clock.numbers(rows["time"])
    marks = [
        draw.dots(time, rows["rf_uncorrected"], Pen(draw.SKY, 4), "textbook formula"),
        draw.dots(time, rows["rf"], Pen(draw.INK, 4), "as used"),
    ]
    y = value_axis(register, _robust_range(rows[["rf", "rf_uncorrected"]]))
    return Chart("The effect of correcting", time_axis(register), y, marks)


def balance(result: FoulingResult, rows: pd.DataFrame, title: str = "Heat balance") -> Chart:
    """The ratio of the two duties, from one exchanger's running rows."""
    register = result.assessment.register
    marks = [
        draw.dots(register.clock.numbers(rows["time"]), rows["balance"], Pen(width=4), "rows used"),
        draw.horizontal(1, label="in balance"),
    ]
    y = Axis("Hot duty ÷ cold duty", ends=draw.extent(_robust_range(rows["balance"]), 1))
    return Chart(title, time_axis(register), y, marks)


def _robust_range(values: Any) -> tuple[float, float]:
    """A range that a few outliers do not stretch."""
    return draw.extent(pd.Series(np.ravel(values)).quantile([0.001, 0.999]), margin=0.1)
