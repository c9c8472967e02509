"""An assessment: what to do and by when, the fleet, each asset, and the track record."""

import math
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np
import pandas as pd

from wearcast.fleet.assessment import Assessment
from wearcast.report.drawing.chart import Chart
from wearcast.report.kinds.assessment import first_page
from wearcast.report.kinds.assessment.charts import asset_chart, fleet_charts
from wearcast.report.kinds.assessment.view import OVERDUE, PAST_LIMIT, AssessmentView
from wearcast.report.kinds.changes import opened_with_changes
from wearcast.report.kinds.common import (
    as_of_text,
    coverage_too_low,
    register_facts,
    track_record_values,
)
from wearcast.report.notes import data_cautions, flags_column
from wearcast.report.parts import Charts, Column, Document, Part, ReportTable, Section, figures
from wearcast.report.text import (
    TimeScale,
    column_format,
    in_words,
    number,
    percent,
    quantity,
    reading_text,
    with_unit,
)
from wearcast.tables.questions import counted

_MOST_URGENT = 10  # The list of what to do names at most so many assets of each sort.


def describe(result: Assessment) -> Document:
    view, effects = AssessmentView(result), result.driver_effects
    each = Charts.by_row(view.rows, partial(_asset_chart, view))
    sections = [
        *_what_to_do(view),
        _fleet(view),
        Section("Each asset" if len(result.table) > 1 else "Readings and forecast", [each]),
        *_drivers(effects),
    ]
    cautions = [*first_page.concerns(view), *data_cautions(result.notes), *poor_coverage(result)]
    document = Document(
        "Remaining life" if view.has_limits else "Rates and forecasts",
        [*first_page.headline(view), *cautions],
        sections,
        result.table,
        result.notes,
        gravity=first_page.gravity(view, cautions),
        first_action=first_page.first_action(view),
        next_step=first_page.next_step(view),
        highlights=first_page.highlights(view),
        sheets={"driver_effects": effects} if len(effects) else {},
    )
    document = with_forecast_basis(document, view)
    if result.since is None:
        return document
    return opened_with_changes(document, result.changes, view.clock.text(result.since))


def with_forecast_basis(document: Document, view: AssessmentView) -> Document:
    """The document with what any report that rests on an assessment ends on: the forecast's track
    record, its assumptions and its inputs."""
    result = view.result
    values = {
        "level": result.settings.level,
        "horizon": result.horizon,
        "method": result.settings.method_name,
        "seed": result.settings.seed,
        "track_record": track_record_values(result.track_record),
    }
    return replace(
        document,
        sections=[*document.sections, _track_record(result)],
        facts={**document.facts, **_facts(view)},
        sources=result.register.sources,
        as_of=as_of_text(view.clock, view.as_of),
        values={**values, **document.values},
    )


def poor_coverage(result: Assessment) -> list[str]:
    """A caution for the headline, if the bands held too few readings in the track record."""
    record = result.track_record
    if record.readings < 3 or not coverage_too_low(record.coverage, record.level, record.assets):
        return []
    held = f"the {percent(record.level)} band held only {percent(record.coverage)}"
    return [f"Allow a margin: on this data's own record, {held} of later readings."]


def _track_record(result: Assessment) -> Section:
    record, unit = result.track_record, result.register.unit
    parts = [str(record)]
    if record.tested:
        parts.append(
            f"The forecasts missed by {quantity(number(record.error), unit)} on average, and the "
            f"line by {quantity(number(record.line_error), unit)}."
        )
    return Section("Track record", parts, brief=True)


def _facts(view: AssessmentView) -> dict[str, str]:
    settings, facts = view.result.settings, register_facts(view.result.register)
    if view.has_limits:
        facts["Limit"] = _limit_in_words(view)
    if view.as_of is not None:
        facts["As of"] = f"{view.clock.text(view.as_of)}; later readings are left out."
    method, exported = settings.method_name, TimeScale(view.clock, view.clock.unit)
    return facts | {
        "Method": "The standard forecast." if method == "auto" else f'The "{method}" method.',
        "Intervals": f"{percent(settings.level)}, of the true level, without a reading's noise.",
        "Forecasts reach": f"{view.horizon} ahead.",
        "Conditions": "Forecasts hold only while service goes on as in the record, or as planned.",
        "In the full table": (
            f"The exported lives are in {exported.unit or 'units of the time column'}, and the "
            f"rates are {exported.rate_unit(view.unit or 'the change')}. A life past the end of "
            'the forecast is written "inf".'
        ),
    }


def _limit_in_words(view: AssessmentView) -> str:
    register = view.result.register
    (above, below), *others = {(asset.above, asset.below) for asset in register.assets}
    if others:
        side = {True: "below", False: "above", None: "within"}[register.rising]
        return f"Readings must stay {side} each asset's own limit."
    # An asset that fails below a limit must stay above it.
    sides = {"above": below, "below": above}
    bounds = [f"{side} {reading_text(limit)}" for side, limit in sides.items() if limit is not None]
    return f"Readings must stay {quantity(' and '.join(bounds), view.unit)}."


def _asset_table(columns: list[Column], rows: pd.DataFrame, **options: Any) -> ReportTable:
    """A table in which the assets that are past their limit or overdue stand out."""
    standing = rows["standing"]
    return ReportTable(columns, "asset", standing == PAST_LIMIT, standing == OVERDUE, **options)


def _what_to_do(view: AssessmentView) -> list[Section]:
    """The assets past their limit, those that come next, and any others with a concern."""
    table = view.rows
    past, has_life = table["standing"] == PAST_LIMIT, table["life_low"] < math.inf
    concern = table["flags"].str.contains("|".join(first_page.CONCERNS)) | table["life_low"].isna()
    sorts = [past, has_life & ~past, concern & ~has_life]
    rows = table.take(np.concatenate([np.flatnonzero(sort)[:_MOST_URGENT] for sort in sorts]))
    if not view.has_limits or rows.empty:
        return []
    columns = [
        Column("Asset", rows["asset"]),
        Column("What to do", [first_page.advice(view, row) for row in rows.itertuples()]),
        *view.reading_columns(rows),
        *view.life_columns(rows)[:2],
    ]
    chance = percent(view.result.settings.band[0])
    key = f"There is a {chance} chance of reaching the limit before the earliest."
    key += "" if view.clock.calendar else f" Lives count from {view.life_start}."
    key += view.beyond_key(rows["life_median"])
    if rest := len(table) - len(rows):
        more_past = past.sum() - _MOST_URGENT
        key += f" The fleet's table lists {counted(rest, 'more asset')}"
        key += f", {more_past:,} of them past the limit." if more_past > 0 else "."
    return [Section("What to do and by when", [_asset_table(columns, rows), key])]


def _fleet(view: AssessmentView) -> Section:
    parts: list[Part] = [_fleet_table(view)]
    if view.has_limits:
        key = view.life_key()
        if len(view.overdue):
            key += ' "Overdue" means that the earliest has passed.'
        if len(view.due_soon):
            key += f' "Due soon" means that the earliest is within {view.soon_text}.'
        parts.append(key)
    if len(view.rows) == 1:
        return Section("The asset", parts, brief=True)
    return Section("The fleet", [fleet_charts(view), *parts], brief=True)


def _fleet_table(view: AssessmentView) -> ReportTable:
    rows = view.rows
    rates = rows[["rate", "rate_low", "rate_high"]] * view.scale.size
    rate_format = column_format(rates["rate"])
    columns = [
        Column("Asset", rows["asset"]),
        Column("Status", rows["standing"]),
        *view.reading_columns(rows),
        figures(f"Rate ({view.rate_unit})", rates["rate"], rate_format),
    ]
    if view.has_limits:
        columns += view.life_columns(rows)
    else:
        columns += [
            figures(f"Lowest rate ({view.rate_unit})", rates["rate_low"], rate_format),
            figures(f"Highest rate ({view.rate_unit})", rates["rate_high"], rate_format),
            figures(with_unit("Estimated level", view.unit), rows["estimate"], view.reading, True),
        ]
    columns += [Column("Group", rows.get("group"), spare=True), flags_column(rows)]
    return _asset_table(columns, rows, main=len(rows) > 1, tags=rows["status"].map(in_words))


def _asset_chart(view: AssessmentView, row: Any) -> Chart:
    working = [] if math.isnan(row.last_reading) else [_working(view, row)]
    return asset_chart(view.result, row.asset, view.caption(row), working=working)


def _working(view: AssessmentView, row: Any) -> str:
    """The last reading, and the life that a ruler would give from it at the present rate."""
    text = f"Last reading {view.quantity(row.last_reading)} {view.read_on(row)}."
    margin, rate = row.limit - row.last_reading, row.rate * view.scale.size
    if row.status != "past_limit" and margin * rate > 0:
        low, high = map(view.reading, sorted([row.last_reading, row.limit]))
        low = f"({low})" if low.startswith("-") else low
        life = view.scale.length(margin / row.rate)
        text += f" At this rate it lasts ({high} − {low}) ÷ {number(abs(rate))} = {life} from then."
    return text


def _drivers(effects: pd.DataFrame) -> list[Section]:
    if effects.empty:
        return []
    columns = [
        Column("Group", effects.get("group")),
        Column("Driver", effects["driver"]),
        figures("Importance", effects["importance"], percent),
        figures("Low value", effects["low"]),
        figures("High value", effects["high"]),
        figures("Rate at high ÷ rate at low", effects["rate_ratio"]),
    ]
    key = "A driver's low and high values are its 10th and 90th percentiles."
    return [Section("What drives the rate", [ReportTable(columns, "driver"), key], brief=True)]
