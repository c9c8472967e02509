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
from wearcast.report.kinds import overview
from wearcast.report.kinds.asset_chart import asset_chart
from wearcast.report.kinds.common import register_facts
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
from wearcast.report.text import TimeScale, counted, exact, number, numbers, percent, titled, words

URGENT = 10  # Assets in the list of what to do, besides as many that are past their limit.
_STATUSES = {
    "past_limit": "past the limit",
    "degrading": "degrading",
    "moving_away": "moving away from the limit",
    "no_trend": "with no clear trend",
    "too_few_readings": "with too few readings",
}


def describe(result: Assessment) -> Document:
    lives, effects = Lives(result), getattr(result, "driver_effects", pd.DataFrame())
    charts = row_charts(
        lives.soonest, lambda row: asset_chart(result, row.asset, lives.caption(row))
    )
    sections = [
        *_actions(lives),
        _fleet(lives),
        Section("Each asset" if len(result.table) > 1 else "Readings and forecast", [charts]),
        *_drivers(effects),
        track_record(result),
    ]
    return Document(
        "Remaining life" if lives.limited else "Rates and forecasts",
        [*_headline(lives), *caution(result)],
        sections,
        result.table,
        result.notes,
        facts(lives),
        result.register.sources,
        sheets={"driver_effects": effects} if len(effects) else {},
        values=values(result),
    )


def track_record(result: Assessment) -> Section:
    record, unit = result.track_record, result.register.unit
    parts = [str(record)]
    if record.tested:
        error, line = (f"{number(e)} {unit}".strip() for e in (record.error, record.line_error))
        parts.append(f"The forecasts missed by {error} on average, and the line by {line}.")
    return Section("Track record", parts, brief=True)


def caution(result: Assessment) -> list[str]:
    """A warning for the headline, where the bands held too few readings for chance to explain.
    One asset's readings miss together, so chance is judged by the number of assets."""
    record = result.track_record
    chance = 2 * np.sqrt(record.level * (1 - record.level) / max(record.assets, 1))
    if not record.coverage < record.level - max(chance, 0.1):
        return []
    held = f"the {percent(record.level)} band held only {percent(record.coverage)}"
    return [f"Allow a margin: on this data's own record, {held} of later readings."]


def values(result: Assessment) -> dict[str, Any]:
    record = result.track_record
    return {
        "level": result.settings.level,
        "horizon": result.horizon,
        "track_record": {"summary": str(record), **asdict(record)},
    }


def facts(lives: Lives) -> dict[str, str]:
    register, settings = lives.result.register, lives.result.settings
    said, scale = register_facts(register), TimeScale(register.clock, register.clock.unit)
    said["In exports"] = (
        f"life_low, life_median and life_high are in {scale.unit or 'units of the time column'}, "
        f'and rate is {scale.per(register.unit or "the change")}. A life of "inf" (null in JSON) '
        "is beyond the horizon."
    )
    if lives.limited:
        limits = lives.result.table["limit"].dropna().unique()
        limit = exact(float(limits[0])) if len(limits) == 1 else "each asset's own limit"
        said["Limit"] = f"Readings must stay {'below' if register.rising else 'above'} {limit}."
    if settings.as_of is not None:
        said["As of"] = f"{register.clock.text(settings.as_of)}; later readings are left out."
    return said | {
        "Method": f"{settings.method_name}, seed {settings.seed}",
        "Intervals": f"{percent(settings.level)}, of the true level, without a reading's noise.",
        "Horizon": lives.horizon,
        "Conditions": "Forecasts hold only while service goes on as in the record, or as planned.",
    }


def _headline(lives: Lives) -> list[str]:
    rows = lives.result.table
    counts = rows["status"].value_counts()
    tally = ", ".join(f"{counts[key]:,} {text}" for key, text in _STATUSES.items() if key in counts)
    several = [f"{counted(len(rows), 'asset')}: {tally}."] if len(rows) > 1 else []
    if lives.limited:
        return [*lives.headline(), *several]
    first = several or [lives.caption(next(rows.itertuples()))]
    return [*first, "No limit was given, so there are rates and forecasts but no lives."]


def _actions(lives: Lives) -> list[Section]:
    if not lives.limited:
        return []
    table = lives.soonest
    spent = table["status"] == "past_limit"
    rows = pd.concat([table[spent].head(URGENT), table[~spent].head(URGENT)])
    columns = [
        Column("Asset", rows["asset"], exact),
        Column("What to do", list(map(lives.advice, rows.itertuples()))),
        *lives.columns(rows),
    ]
    key = lives.key()
    if rest := len(table) - len(rows):
        key += f" The fleet's table lists {counted(rest, 'more asset')}"
        key += (
            f", {spent.sum() - URGENT:,} of them past the limit." if spent.sum() > URGENT else "."
        )
    listed = ReportTable(columns, "asset", rows["status"] == "past_limit")
    return [Section("What to do and by when", [listed, key])]


def _fleet(lives: Lives) -> Section:
    several = len(lives.result.table) > 1
    charts = [_overview(lives)] if several else []
    key = [lives.key()] if lives.limited else []
    parts: list[Any] = [*charts, _table(lives), *key]
    return Section("The fleet" if several else "The asset", parts, brief=True)


def _overview(lives: Lives) -> Charts:
    rows = lives.soonest
    timed = rows[np.isfinite(rows["life_low"])]
    waiting = timed[timed["status"] != "past_limit"]
    if waiting.empty:
        return Charts({"overview": partial(overview.rate_chart, lives, rows)})
    # Where those past their limit would fill the chart, it shows the ones that come next.
    shown = waiting if len(timed) - len(waiting) > overview.ROWS / 2 else timed
    draws: dict[Hashable, Any] = {"overview": partial(overview.life_chart, lives, shown)}
    if len(waiting) > overview.ROWS:
        draws["workload"] = partial(overview.count_chart, lives, timed)
    return Charts(draws)


def _table(lives: Lives) -> ReportTable:
    rows, scale, unit = lives.soonest, lives.scale, lives.result.register.unit
    level, rate = numbers(rows["estimate"]), numbers(rows["rate"] * scale.size)
    columns = [
        Column("Asset", rows["asset"], exact),
        *([Column("Group", rows["group"], exact, spare=True)] if "group" in rows else []),
        Column("Status", rows["status"], lambda status: words(status.removesuffix("_readings"))),
        figures(titled("Level", unit), rows["estimate"], level, spare=lives.limited),
        figures(f"Rate ({lives.rate_unit})", rows["rate"] * scale.size, rate),
    ]
    if lives.limited:
        columns += lives.columns(rows)
        columns.append(figures(titled("Limit", unit), rows["limit"], level, spare=True))
    else:
        ends = ("low", "high")
        columns += [figures(f"Rate, {end}", rows[f"rate_{end}"] * scale.size, rate) for end in ends]
    last = scale.date if scale.clock.calendar else exact
    columns += [
        figures("Readings", rows["readings"], "{:,}".format, spare=True),
        figures("Last read", rows["last_time"], last, spare=True),
    ]
    if rows["flags"].ne("").any():
        columns.append(Column("Flags", rows["flags"], words, spare=True))
    return ReportTable(columns, "asset", rows["status"] == "past_limit", searched=len(rows) > 1)


def _drivers(effects: pd.DataFrame) -> list[Section]:
    if effects.empty:
        return []
    columns = [
        *([Column("Group", effects["group"], exact)] if "group" in effects else []),
        Column("Driver", effects["driver"]),
        figures("Importance", effects["importance"], percent),
        figures("Low", effects["low"], number),
        figures("High", effects["high"], number),
        figures("Rate ratio", effects["rate_ratio"]),
    ]
    key = "The ratio is of the rates at a driver's high and low values: its 90th and 10th centiles."
    return [Section("What drives the rate", [ReportTable(columns, "driver"), key], brief=True)]
