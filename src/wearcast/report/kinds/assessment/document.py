"""An assessment: what to do and by when, the fleet, each asset, and the track record.

The jobs built on `assess` use the public parts too.
"""

from collections.abc import Hashable
from dataclasses import asdict
from functools import partial
from typing import Any

import numpy as np
import pandas as pd

from wearcast.fleet.assessment import Assessment
from wearcast.report.drawing.chart import Chart
from wearcast.report.kinds.assessment import first_page, overview
from wearcast.report.kinds.assessment.asset_chart import asset_chart
from wearcast.report.kinds.assessment.view import DUE_SOON, OVERDUE, PAST_LIMIT, Lives
from wearcast.report.kinds.changes import opened_with_changes
from wearcast.report.kinds.common import held_too_few, register_facts
from wearcast.report.parts import (
    Charts,
    Column,
    Document,
    ReportTable,
    Section,
    figures,
    row_charts,
)
from wearcast.report.remarks import doubts, flags_in_words
from wearcast.report.text import TimeScale, exact, number, numbers, percent, reading, titled, words
from wearcast.tables.questions import counted

URGENT = first_page.URGENT
_STATUSES = {
    "degrading": "degrading",
    "no_trend": "with no clear trend",
    "too_few_readings": "with too few readings",
}


def describe(result: Assessment) -> Document:
    lives, effects = Lives(result), result.driver_effects
    charts = row_charts(lives.soonest, partial(_chart, lives))
    sections = [
        *first_page.actions(lives),
        _fleet(lives),
        Section("Each asset" if len(result.table) > 1 else "Readings and forecast", [charts]),
        *_drivers(effects),
        track_record(result),
    ]
    cautions = [*first_page.concerns(lives), *doubts(result.notes), *caution(result)]
    document = Document(
        "Remaining life" if lives.limited else "Rates and forecasts",
        [*(lives.headline() if lives.limited else _without_lives(lives)), *cautions],
        sections,
        result.table,
        result.notes,
        facts(lives),
        result.register.sources,
        sheets={"driver_effects": effects} if len(effects) else {},
        values=values(result),
        **first_page.page_one(lives, bool(cautions)),
    )
    if result.since is None:
        return document
    return opened_with_changes(document, result.changes, result.register.clock.text(result.since))


def track_record(result: Assessment) -> Section:
    record, unit = result.track_record, result.register.unit
    parts = [str(record)]
    if record.tested:
        error, line = (f"{number(e)} {unit}".strip() for e in (record.error, record.line_error))
        parts.append(f"The forecasts missed by {error} on average, and the line by {line}.")
    return Section("Track record", parts, brief=True)


def caution(result: Assessment) -> list[str]:
    """A warning for the headline, where the bands held too few readings."""
    record = result.track_record
    if record.readings < 3 or not held_too_few(record.coverage, record.level, record.assets):
        return []
    held = f"the {percent(record.level)} band held only {percent(record.coverage)}"
    return [f"Allow a margin: on this data's own record, {held} of later readings."]


def values(result: Assessment) -> dict[str, Any]:
    record = result.track_record
    return {
        "level": result.settings.level,
        "horizon": result.horizon,
        "method": result.settings.method_name,
        "seed": result.settings.seed,
        "track_record": {"summary": str(record), **asdict(record)},
    }


def facts(lives: Lives) -> dict[str, str]:
    register, settings = lives.result.register, lives.result.settings
    said, scale = register_facts(register), TimeScale(register.clock, register.clock.unit)
    if lives.limited:
        said["Limit"] = _limit_in_words(lives)
    if settings.as_of is not None:
        said["As of"] = f"{register.clock.text(settings.as_of)}; later readings are left out."
    method = settings.method_name
    return said | {
        "Method": "The standard forecast." if method == "auto" else f'The "{method}" method.',
        "Intervals": f"{percent(settings.level)}, of the true level, without a reading's noise.",
        "Forecasts reach": f"{lives.horizon} ahead.",
        "Conditions": "Forecasts hold only while service goes on as in the record, or as planned.",
        "In the full table": (
            f"The exported lives are in {scale.unit or 'units of the time column'}, and the rates "
            f"are {scale.per(register.unit or 'the change')}. A life past the end of the forecast "
            'is written "inf".'
        ),
    }


def _limit_in_words(lives: Lives) -> str:
    register = lives.result.register
    (above, below), *others = {(asset.above, asset.below) for asset in register.assets}
    if others:
        side = {True: "below", False: "above", None: "within"}[register.rising]
        return f"Readings must stay {side} each asset's own limit."
    sides = {"above": below, "below": above}
    stay = " and ".join(f"{side} {reading(at)}" for side, at in sides.items() if at is not None)
    return f"Readings must stay {stay} {register.unit}".strip() + "."


def _without_lives(lives: Lives) -> list[str]:
    rows = lives.soonest
    counts = rows["status"].value_counts()
    tally = ", ".join(
        f"{count:,} {_STATUSES.get(key, words(key))}" for key, count in counts.items()
    )
    first = f"{counted(len(rows), 'asset')}: {tally}."
    return [
        first if len(rows) > 1 else lives.caption(next(rows.itertuples())),
        "No limit was given, so there are rates and forecasts but no lives.",
    ]


def _chart(lives: Lives, row: Any) -> Chart:
    return asset_chart(lives.result, row.asset, lives.caption(row), working=lives.working(row))


def _fleet(lives: Lives) -> Section:
    several = len(lives.result.table) > 1
    charts = [_overview(lives)] if several else []
    key = [lives.key() + _standing_key(lives)] if lives.limited else []
    parts: list[Any] = [*charts, _table(lives), *key]
    return Section("The fleet" if several else "The asset", parts, brief=True)


def _standing_key(lives: Lives) -> str:
    soon = lives.scale.rounded(lives.soon)[1]
    keys = {
        OVERDUE: ' "Overdue" means that the earliest has passed.',
        DUE_SOON: f' "Due soon" means that the earliest is within {soon}.',
    }
    return "".join(key for standing, key in keys.items() if lives.standing(standing))


def _overview(lives: Lives) -> Charts:
    rows = lives.soonest
    spent, timed = len(lives.standing(PAST_LIMIT)), int(np.isfinite(rows["life_low"]).sum())
    if timed == spent:
        return Charts({"overview": partial(overview.rate_chart, lives, rows)})
    # Where those past their limit would fill the chart, it shows the ones that come next.
    shown = rows.iloc[spent if spent > overview.ROWS / 2 else 0 : timed]
    draws: dict[Hashable, Any] = {"overview": partial(overview.life_chart, lives, shown)}
    if timed - spent - len(lives.standing(OVERDUE)) > 1:
        draws["workload"] = partial(overview.failures_chart, lives)
    return Charts(draws)


def _table(lives: Lives) -> ReportTable:
    rows, size = lives.soonest, lives.scale.size
    rate, unit = numbers(rows["rate"] * size), lives.rate_unit
    columns = [
        Column("Asset", rows["asset"], exact),
        Column("Status", rows["standing"]),
        *lives.reading_columns(rows),
        figures(f"Rate ({unit})", rows["rate"] * size, rate),
    ]
    if lives.limited:
        columns += lives.columns(rows)
    else:
        ends = {"Lowest": rows["rate_low"], "Highest": rows["rate_high"]}
        columns += [figures(f"{end} rate ({unit})", at * size, rate) for end, at in ends.items()]
        level = titled("Estimated level", lives.result.register.unit)
        columns.append(figures(level, rows["estimate"], lives.reading, spare=True))
    if "group" in rows:
        columns.append(Column("Group", rows["group"], exact, spare=True))
    if rows["flags"].ne("").any():
        columns.append(Column("Notes", rows["flags"], flags_in_words, spare=True))
    return first_page.marked(columns, rows, searched=len(rows) > 1, tags=rows["status"].map(words))


def _drivers(effects: pd.DataFrame) -> list[Section]:
    if effects.empty:
        return []
    columns = [
        *([Column("Group", effects["group"], exact)] if "group" in effects else []),
        Column("Driver", effects["driver"]),
        figures("Importance", effects["importance"], percent),
        figures("Low value", effects["low"]),
        figures("High value", effects["high"]),
        figures("Rate at high ÷ rate at low", effects["rate_ratio"]),
    ]
    key = "A driver's low and high values are its 10th and 90th percentiles."
    return [Section("What drives the rate", [ReportTable(columns, "driver"), key], brief=True)]
