"""A heat exchanger: its fouling, its cycles, and when to clean it."""

from collections.abc import Hashable
from functools import partial
from typing import Any

import numpy as np
import pandas as pd

from wearcast.core.asset import Asset
from wearcast.jobs.fouling.assess import FoulingResult
from wearcast.jobs.fouling.cleaning import CleaningPlan
from wearcast.report import chart as draw
from wearcast.report.chart import Axis, Chart, Mark, Pen
from wearcast.report.kinds import assessment
from wearcast.report.kinds.asset_chart import asset_chart
from wearcast.report.kinds.common import time_axis, value_label
from wearcast.report.kinds.lives import Lives
from wearcast.report.parts import (
    Charts,
    Column,
    Document,
    ReportTable,
    Section,
    figures,
    row_charts,
)
from wearcast.report.text import exact, number, titled

_WINDOW = Pen(draw.GREEN, opacity=0.2)
_BEGAN = {"record": "the record", "declared": "a cleaning", "detected": "a detected cleaning"}
_PAST_CYCLES = 5  # The most that are drawn beside the present one.


def describe(result: FoulingResult) -> Document:
    lives = Lives(result.assessment)
    history = row_charts(result.table, partial(_history, result, lives))
    key = [lives.key()] if lives.limited else []
    sections = [
        Section("Where it stands", [_standing(result, lives), *key, history], brief=True),
        Section("Cycles", [_cycle_charts(result, lives), _cycles(result, lives)], brief=True),
        *_working(result),
        assessment.track_record(result.assessment),
    ]
    terms = {name: fact for name, fact in result.facts.items() if name != "Cleaning"}
    return Document(
        "Exchanger fouling and cleaning",
        [*_headline(result, lives), *assessment.caution(result.assessment)],
        sections,
        result.table,
        result.notes,
        terms | assessment.facts(lives),
        result.assessment.register.sources,
        result.tables,
        assessment.values(result.assessment),
        workings={"resistance": result.resistance},
        printed_facts=list(terms),
    )


def _headline(result: FoulingResult, lives: Lives) -> list[str]:
    cleaning = [f"Cleaning: {result.facts['Cleaning']}"] if "Cleaning" in result.facts else []
    now = f"{number(result.table['estimate'].iloc[0])} {result.assessment.register.unit}".strip()
    life = lives.headline() if lives.limited else []
    return [*life, *cleaning, f"The fouling resistance is now {now}."]


def _standing(result: FoulingResult, lives: Lives) -> ReportTable:
    rows, unit = result.table, result.assessment.register.unit
    columns = [
        Column("Exchanger", rows["asset"], exact, spare=True),
        figures(titled("Rf", unit), rows["estimate"], number),
        figures(f"Rate ({lives.rate_unit})", rows["rate"] * lives.scale.size, number),
    ]
    if lives.limited:
        columns += [figures(titled("Limit", unit), rows["limit"], number), *lives.columns(rows)]
    return ReportTable(columns, alarms=rows["status"] == "past_limit")


def _cycles(result: FoulingResult, lives: Lives) -> ReportTable:
    cycles, scale = result.cycles, lives.scale
    when = scale.date if scale.clock.calendar else exact
    columns = [
        Column("Cycle", cycles["cycle"]),
        Column("Began with", cycles["began"], _BEGAN.__getitem__),
        figures("From", cycles["start"], when),
        figures("To", cycles["end"], when),
        figures("Days run", cycles["running_days"]),
        figures("Rf at start", cycles["rf_start"], number),
        figures("Rf at end", cycles["rf_end"], number),
    ]
    return ReportTable(columns, "cycle")


def _history(result: FoulingResult, lives: Lives, row: Any) -> Chart:
    dates = []
    if result.cleaning is not None and result.cleaning.pays:
        ends = row.clean_from, row.clean_best, row.clean_until
        start, best, end = lives.scale.clock.numbers(ends)
        dates = [
            draw.spans(start, end, _WINDOW, "cleaning window"),
            draw.upright(best, Pen(draw.GREEN), "best time to clean"),
        ]
    return asset_chart(result.assessment, row.asset, lives.caption(row), dates)


def _cycle_charts(result: FoulingResult, lives: Lives) -> Charts:
    draws: dict[Hashable, Any] = {}
    if len(result.cycles) > 1:
        draws["cycles"] = partial(_overlaid, lives)
    if result.cleaning is not None:
        draws["cost"] = partial(_cost, result.cleaning)
    return Charts(draws)


def _overlaid(lives: Lives) -> Chart:
    register = lives.result.register
    [history] = (case.history for case in lives.result.cases.values())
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
        draw.spans(plan.earliest, plan.latest, _WINDOW, "cleaning window"),
        draw.upright(plan.age, Pen(draw.INK, 1.2), "now"),
    ]
    top = max(2.5 * cost.min(), 1.1 * min(curve["daily_loss"].max(), 4 * cost.min()))
    y = Axis("Cost per day", ends=draw.extent(0, top, margin=0))
    return Chart("The cost of running longer", Axis("Days of running before cleaning"), y, marks)


def _working(result: FoulingResult) -> list[Section]:
    rows, draws = result.resistance, dict[Hashable, Any]()
    if "rf_uncorrected" in rows:
        draws["correction"] = partial(_correction, result, rows[rows["state"] == "running"])
    if "balance" in rows and rows["balance"].notna().any():
        draws["balance"] = partial(_balance, result, rows[rows["state"] == "running"])
    states = ", ".join(
        f"{count:,} {state}" for state, count in rows["state"].value_counts().items()
    )
    parts: list[Any] = [f"Of the historian's {len(rows):,} rows: {states}.", Charts(draws)]
    return [Section("From tags to resistance", parts)]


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
    """A range that a few wild rows do not stretch."""
    return draw.extent(pd.Series(np.ravel(values)).quantile([0.001, 0.999]), margin=0.1)
