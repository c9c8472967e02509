"""A thickness register: when each location is due, by the rule and by the forecast."""

from collections.abc import Hashable
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np
import pandas as pd

from wearcast.jobs.thickness.register.required import FORMULA
from wearcast.jobs.thickness.result import ThicknessResult
from wearcast.report.drawing import chart as draw
from wearcast.report.drawing.chart import Axis, Chart, Pen
from wearcast.report.kinds.assessment import document as assessment
from wearcast.report.kinds.assessment import overview
from wearcast.report.kinds.assessment.asset_chart import asset_chart
from wearcast.report.kinds.assessment.view import Lives
from wearcast.report.kinds.changes import opened_with_changes
from wearcast.report.kinds.thickness.field_sheet import field_sheet_bytes
from wearcast.report.kinds.thickness.first_page import advice, first_page, headline
from wearcast.report.kinds.thickness.view import Walls, when, years
from wearcast.report.parts import (
    Charts,
    Column,
    Document,
    ReportTable,
    Section,
    figures,
    row_charts,
    typed,
)
from wearcast.report.remarks import doubts
from wearcast.report.text import exact, numbers, percent, titled

_ANSWERS = ("Turnaround", "To measure again")  # The facts that go in the headline.
_URGENT = 12  # Locations in the list of what to do.
_LONGEST = 50  # Years of life past which the two answers are not worth comparing.
_DUE, _TYPED = Pen(draw.INK, 1.4), Pen(draw.ORANGE, 7, marker="diamond")


def describe(result: ThicknessResult) -> Document:
    lives, walls = Lives(result.assessment), Walls(result)
    draws: dict[Hashable, Any] = {
        "overview": partial(_timeline, result, lives),
        "rule": partial(_comparison, result.table),
    }
    every = _marked(walls.rows, _columns(walls, walls.rows), searched=True)
    sections = [
        _actions(walls),
        Section("Every location, by risk", [Charts(draws), every, _key(result)], True),
        *_required(walls),
        *_remeasure(result.remeasure),
        Section("Each location", [row_charts(walls.rows, partial(_chart, walls), "location")]),
        assessment.track_record(result.assessment),
    ]
    answers = [f"{name}: {result.facts[name]}." for name in _ANSWERS if name in result.facts]
    rules = {
        "Longest intervals" if name == "Caps" else name: fact
        for name, fact in result.facts.items()
        if name not in _ANSWERS
    }
    cautions = [*doubts(result.notes), *assessment.caution(result.assessment)]
    document = Document(
        "Wall thickness and inspection dates",
        [*headline(walls), *answers, *cautions],
        sections,
        result.table,
        result.notes,
        rules | assessment.facts(lives),
        result.assessment.register.sources,
        result.tables,
        assessment.values(result.assessment),
        printed_facts=list(rules),
        summary=_summary(walls),
        attachments={"field_sheet.xlsx": partial(field_sheet_bytes, result)},
        **first_page(walls, bool(cautions)),
    )
    if result.since is None:
        return document
    since = result.assessment.register.clock.text(result.since)
    return opened_with_changes(document, result.changes, since, "location")


def _marked(rows: pd.DataFrame, columns: list[Column], **options: Any) -> ReportTable:
    spent = rows["status"] == "past_limit"
    tags = np.where(rows["overdue"], "overdue ", "") + rows["remeasure"].to_numpy(object)
    return ReportTable(columns, "location", spent, warnings=rows["overdue"], tags=tags, **options)


def _by_date(rows: pd.DataFrame) -> pd.DataFrame:
    """Those at their limit, in order of risk, and then the rest by due date."""
    spent = rows["status"] == "past_limit"
    return pd.concat([rows[spent], rows[~spent].sort_values("due_date", kind="stable")])


def _actions(walls: Walls) -> Section:
    rows = _by_date(walls.rows).head(_URGENT)
    columns = [
        *_names(rows),
        Column("What to do", [advice(walls, row) for row in rows.itertuples()]),
        *_walls(walls, rows),
        *_due(rows),
        *_chance(walls.result, rows),
    ]
    key = "Each date is the earlier of the rule's and the forecast's."
    if len(rows) < len(walls.rows):
        key += (
            f" These are the first {len(rows)} of {len(walls.rows):,}; the next table has them all."
        )
    return Section("What to do and by when", [_marked(rows, columns), key])


def _summary(walls: Walls) -> ReportTable:
    rows, unit = _by_date(walls.rows), walls.result.unit
    rate = np.maximum(rows["long_term_rate"], rows["short_term_rate"])
    columns = [
        *_names(rows, circuit=True),
        Column("Status", rows["standing"]),
        *_due(rows),
        *_walls(walls, rows),
        figures(f"Loss per year ({unit})" if unit else "Loss per year", rate),
        figures("Life by the rule (years)", rows["rule_life_years"], years),
        *_chance(walls.result, rows),
        Column("Measure again", rows["remeasure"]),
    ]
    return _marked(rows, columns)


def _columns(walls: Walls, rows: pd.DataFrame) -> list[Column]:
    unit = f"{walls.result.unit}/y" if walls.result.unit else "per year"
    rate = numbers(rows[["long_term_rate", "short_term_rate"]])
    return [
        *_names(rows, circuit=True),
        Column("Status", rows["standing"]),
        *_walls(walls, rows),
        figures(f"Long-term rate ({unit})", rows["long_term_rate"], rate, spare=True),
        figures(f"Short-term rate ({unit})", rows["short_term_rate"], rate, spare=True),
        figures("Life by the rule (years)", rows["rule_life_years"], years),
        figures("Earliest life (years)", rows["life_low_years"], years),
        figures("Median life (years)", rows["life_median_years"], years, spare=True),
        *_due(rows),
        *_chance(walls.result, rows),
    ]


def _names(rows: pd.DataFrame, circuit: bool = False) -> list[Column]:
    grouped = circuit and "group" in rows
    return [
        Column("Location", rows["asset"], exact),
        *([Column("Point", rows["point"], exact)] if "point" in rows else []),
        *([Column("Circuit", rows["group"], exact, spare=True)] if grouped else []),
    ]


def _walls(walls: Walls, rows: pd.DataFrame) -> list[Column]:
    return [
        figures(titled("Last", walls.result.unit), rows["last_reading"], walls.typed),
        figures(titled("Required", walls.result.unit), rows["limit"], walls.typed),
    ]


def _due(rows: pd.DataFrame) -> list[Column]:
    return [
        figures("Due", rows["due_date"], when),
        Column("Reason for date", rows["why"], spare=True),
    ]


def _chance(result: ThicknessResult, rows: pd.DataFrame) -> list[Column]:
    if result.turnaround is None:
        return []
    label = "Chance of limit by turnaround"
    return [figures(label, rows["chance_before_turnaround"].clip(1e-3), percent)]


def _key(result: ThicknessResult) -> str:
    settings, clock = result.assessment.settings, result.assessment.register.clock
    start = "from there too" if settings.as_of is None else f"from {clock.text(settings.as_of)}"
    return (
        "Life by the rule is (last − required) / the larger rate, from the last reading. The "
        f"forecast's lives count {start}; there is a "
        f'{percent(settings.band[0])} chance of a life shorter than the earliest. "No end" means '
        "no loss, or none in sight."
    )


def _required(walls: Walls) -> list[Section]:
    rows, pipes, unit = (
        walls.result.required,
        walls.result.schedule.locations.pipes,
        walls.result.unit,
    )
    if not len(rows):
        return []
    factors = {"E": "joint_efficiency", "W": "weld_factor", "Y": "y_coefficient"}
    columns = [
        Column("Location", rows["asset"], exact),
        figures(
            f"Outside diameter D ({unit})",
            rows["outside_diameter"],
            numbers(rows["outside_diameter"], 4),
        ),
        *([typed(f"Nominal wall ({unit})", rows["nominal"], True)] if "nominal" in rows else []),
        typed(f"Design pressure P ({pipes.pressure_unit})", rows["design_pressure"]),
        typed(f"Allowable stress S ({pipes.stress_unit})", rows["allowable_stress"]),
        *(typed(letter, rows[name], spare=True) for letter, name in factors.items()),
        figures(
            f"For pressure, t ({unit})",
            rows["pressure_thickness"],
            numbers(rows["pressure_thickness"], 4),
        ),
        typed(f"Structural minimum ({unit})", rows["structural_minimum"], True),
        figures(f"Required ({unit})", rows["limit"], walls.typed),
        figures(f"Thinnest ({unit})", rows["last_reading"], walls.typed, True),
        figures(f"Pressure it allows ({pipes.pressure_unit})", rows["allowed_pressure"]),
    ]
    key = (
        f"{FORMULA}, with P and S in one unit. The pressure that the thinnest last reading allows "
        "leaves nothing for further corrosion."
    )
    table = ReportTable(columns, "location", rows["allowed_pressure"] < rows["design_pressure"])
    return [Section("Required thickness from pipe data", [table, key], brief=True)]


def _remeasure(found: pd.DataFrame) -> list[Section]:
    columns = [*_names(found), Column("Reason", found["reason"]), Column("Why", found["message"])]
    return [Section("To measure again", [ReportTable(columns, "reason")])] if len(found) else []


def _timeline(result: ThicknessResult, lives: Lives) -> Chart:
    rows, clock = result.table.head(overview.ROWS), lives.scale.clock
    names = rows["asset"].tolist()
    points = rows.assign(asset=[result.governing[name] for name in names])
    due = Pen(draw.RED, 13, marker="bar")
    turnaround: Any = [] if result.turnaround is None else result.turnaround
    dates = [
        draw.dots(clock.numbers(rows["due_date"]), range(len(rows)), due, "due"),
        draw.upright(result.today, label="today" if lives.as_of is None else "as of"),
        draw.upright(turnaround, draw.EVENT, "turnaround"),
    ]
    return overview.life_chart(lives, points, dates if clock.calendar else ())


def _comparison(rows: pd.DataFrame) -> Chart:
    rule, forecast = np.minimum(rows[["rule_life_years", "life_median_years"]], _LONGEST).T.values
    listed = rows["remeasure"].ne("").to_numpy()
    marks = [
        draw.dots(rule[~listed], forecast[~listed], Pen(width=6, opacity=0.7), "locations"),
        draw.dots(rule[listed], forecast[listed], draw.SET_ASIDE, "to measure again"),
        draw.line([0, _LONGEST], [0, _LONGEST], draw.GUIDE, "the two agree"),
    ]
    x, y = Axis("Life by the rule (years)"), Axis("Median forecast life (years)")
    caption = f"Lives of over {_LONGEST} years are drawn at {_LONGEST}."
    return Chart("The rule against the forecast", x, y, marks, caption)


def _chart(walls: Walls, row: Any) -> Chart:
    result, name = walls.result, walls.result.governing[row.asset]
    typed, due = walls.records[row.asset]
    marks = [draw.upright(due, _DUE, "inspection due")]
    corrected = result.assessment.models[name].history.asset.signal
    moved = np.flatnonzero(corrected.value != typed.value[: len(corrected)])
    caption = f"{row.standing.capitalize()}. {advice(walls, row)}"
    if len(moved):
        marks.append(draw.dots(typed.time[moved], typed.value[moved], _TYPED, "as typed"))
        caption += " A survey's offset is taken out of the readings that the forecast uses."
    chart = asset_chart(result.assessment, name, caption, marks, walls.working(row))
    if chart.y.ends and chart.y.ends[0] < 0 < chart.y.ends[1]:  # No wall is thinner than nothing.
        chart = replace(chart, y=replace(chart.y, ends=(0.0, chart.y.ends[1])))
    return replace(chart, title=walls.place(row))
