"""A thickness register: when each location is due, by the rule and by the forecast."""

import math
from collections.abc import Hashable
from functools import partial
from typing import Any

import numpy as np
import pandas as pd

from wearcast.jobs.thickness.assess import ThicknessResult
from wearcast.report import chart as draw
from wearcast.report.chart import Axis, Chart, Pen
from wearcast.report.kinds import assessment, overview
from wearcast.report.kinds.asset_chart import asset_chart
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
from wearcast.report.text import BLANK, counted, day, exact, numbers, percent, titled

_ANSWERS = ("Overdue", "Turnaround", "To measure again")  # The facts that go in the headline.
_LONGEST = 50  # Years of life past which the two answers are not worth comparing.
_OFFSETS = "Readings are drawn with each survey's offset taken out, as the notes explain."
_DUE = Pen(draw.INK, 1.4)


def describe(result: ThicknessResult) -> Document:
    lives, rows = Lives(result.assessment), result.table
    draws: dict[Hashable, Any] = {
        "overview": partial(_timeline, result, lives),
        "rule": partial(_comparison, rows),
    }
    offsets = [_OFFSETS] if len(result.offsets) else []
    sections = [
        _actions(result),
        Section("Every location, by risk", [Charts(draws), _table(result), _key(result)], True),
        *_remeasure(result.remeasure),
        Section("Each location", [*offsets, row_charts(rows, partial(_chart, lives))]),
        assessment.track_record(result.assessment),
    ]
    answers = [f"{name}: {result.facts[name]}." for name in _ANSWERS if name in result.facts]
    rules = {name: fact for name, fact in result.facts.items() if name not in _ANSWERS}
    return Document(
        "Wall thickness and inspection dates",
        [_first(result), *answers, *assessment.caution(result.assessment)],
        sections,
        rows,
        result.notes,
        rules | assessment.facts(lives),
        result.assessment.register.sources,
        result.tables,
        assessment.values(result.assessment),
        printed_facts=list(rules),
    )


def _first(result: ThicknessResult) -> str:
    rows = result.table
    if spent := int(rows["status"].eq("past_limit").sum()):
        have = "has" if spent == 1 else "have"
        return f"{counted(spent, 'location')} {have} reached the required thickness."
    first = rows.sort_values("due_date", kind="stable").iloc[0]
    was, due = "was" if first["overdue"] else "is", _date(first["due_date"])
    return f"The first inspection, of {exact(first['asset'])}, {was} due by {due}."


def _date(time: Any) -> str:
    return exact(round(time, 2)) if isinstance(time, float) else day(time)


def _years(years: float) -> str:
    return "beyond" if math.isinf(years) else BLANK if math.isnan(years) else f"{years:,.1f}"


def _actions(result: ThicknessResult) -> Section:
    rows = result.table.sort_values("due_date", kind="stable").head(2 * assessment.URGENT)
    columns = [
        Column("Location", rows["asset"], exact),
        figures("Due", rows["due_date"], _date),
        Column("What to do", list(map(_advice, rows.itertuples()))),
        Column("Set by", rows["due_by"]),
        *_walls(rows, result.unit),
        *_chance(rows),
    ]
    key = f"Each date is the earlier of the rule's and the forecast's.{_chance_key(result)}"
    if len(rows) < len(result.table):
        key += f" These are the {len(rows)} due first; the next table lists them all."
    return Section(
        "What to do and by when", [ReportTable(columns, "location", rows["overdue"]), key]
    )


def _advice(row: Any) -> str:
    advice = "Inspect now: it is overdue." if row.overdue else "Inspect by then."
    if row.status == "past_limit":
        advice = "Act now: it is at its limit."
    return f"{advice} Re-measure: {row.remeasure}." if row.remeasure else advice


def _walls(rows: pd.DataFrame, unit: str) -> list[Column]:
    written = numbers(rows["last_reading"])
    return [
        figures(titled("Last", unit), rows["last_reading"], written, spare=True),
        figures(titled("Required", unit), rows["limit"], written, spare=True),
    ]


def _chance(rows: pd.DataFrame) -> list[Column]:
    chances = rows.get("chance_before_turnaround")
    return [] if chances is None else [figures("Chance", chances.clip(1e-3), percent)]


def _table(result: ThicknessResult) -> ReportTable:
    rows, per_year = result.table, f"{result.unit}/y" if result.unit else "per y"
    rate = numbers(rows["long_term_rate"], digits=2)
    columns = [
        Column("Location", rows["asset"], exact),
        *([Column("Circuit", rows["group"], exact, spare=True)] if "group" in rows else []),
        *_walls(rows, result.unit),
        figures(f"Long rate ({per_year})", rows["long_term_rate"], rate),
        figures(f"Short rate ({per_year})", rows["short_term_rate"], rate),
        figures("Rule life (y)", rows["rule_life_years"], _years),
        figures("Earliest life (y)", rows["life_low_years"], _years),
        figures("Median life (y)", rows["life_median_years"], _years, spare=True),
        figures("Due", rows["due_date"], _date),
        Column("Set by", rows["due_by"]),
        *_chance(rows),
    ]
    return ReportTable(columns, "location", rows["overdue"], searched=True)


def _key(result: ThicknessResult) -> str:
    low = percent(result.assessment.settings.band[0])
    return (
        "The long- and short-term rates give the rule's life. The forecast gives a "
        f'{low} chance of a life shorter than the earliest. "Beyond" is no loss, or beyond the '
        f"horizon.{_chance_key(result)}"
    )


def _chance_key(result: ThicknessResult) -> str:
    key = " The chance is that of reaching the limit before the turnaround."
    return "" if result.turnaround is None else key


def _remeasure(found: pd.DataFrame) -> list[Section]:
    columns = [
        Column("Location", found["asset"], exact),
        Column("Row", found["row"], numeric=True),
        Column("Reason", found["reason"]),
    ]
    parts: list[Any] = [ReportTable(columns, "reason"), "The notes below explain each one."]
    return [Section("To measure again", parts)] if len(found) else []


def _timeline(result: ThicknessResult, lives: Lives) -> Chart:
    rows, clock = result.table.head(overview.ROWS), lives.scale.clock
    if not clock.calendar:
        return overview.life_chart(lives, rows)
    dates = [
        draw.dots(
            clock.numbers(rows["due_date"]),
            range(len(rows)),
            Pen(draw.RED, 13, marker="bar"),
            "due",
        ),
        draw.upright(result.today, label="today"),
        draw.upright(
            [] if result.turnaround is None else result.turnaround, draw.EVENT, "turnaround"
        ),
    ]
    return overview.life_chart(lives, rows, dates)


def _comparison(rows: pd.DataFrame) -> Chart:
    rule, forecast = np.minimum(rows[["rule_life_years", "life_median_years"]], _LONGEST).T.values
    doubted = rows["remeasure"].ne("").to_numpy()
    marks = [
        draw.dots(rule[~doubted], forecast[~doubted], Pen(width=6, opacity=0.7), "locations"),
        draw.dots(rule[doubted], forecast[doubted], draw.SET_ASIDE, "to measure again"),
        draw.line([0, _LONGEST], [0, _LONGEST], draw.GUIDE, "the two agree"),
    ]
    x, y = Axis("Life by the rule (years)"), Axis("Median forecast life (years)")
    caption = f"Lives of over {_LONGEST} years are drawn at {_LONGEST}."
    return Chart("The rule against the forecast", x, y, marks, caption)


def _chart(lives: Lives, row: Any) -> Chart:
    due = draw.upright(lives.scale.clock.numbers(row.due_date), _DUE, "inspection due")
    caption = f"Due {_date(row.due_date)} ({row.due_by}). {lives.caption(row)}"
    return asset_chart(lives.result, row.asset, caption, [due])
