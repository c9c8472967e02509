"""An assessment: what to do and by when, the fleet, each asset, and the track record."""

import math
from functools import partial
from typing import Any

import numpy as np
import pandas as pd

from wearcast.fleet.assessment import Assessment
from wearcast.report.drawing.chart import Chart
from wearcast.report.kinds.assessment.charts import asset_chart, fleet_charts
from wearcast.report.kinds.assessment.view import (
    OVERDUE,
    PAST_LIMIT,
    AssessmentView,
    poor_coverage,
    with_forecast_basis,
)
from wearcast.report.kinds.changes import opened_with_changes
from wearcast.report.kinds.common import first_row, gravity_of, latest_reading
from wearcast.report.notes import data_cautions, flags_column
from wearcast.report.parts import (
    Charts,
    Column,
    Document,
    Gravity,
    Part,
    ReportTable,
    Section,
    figures,
)
from wearcast.report.text import (
    asset_list,
    asset_name,
    column_format,
    deadline,
    in_words,
    number,
    percent,
    with_unit,
)
from wearcast.tables.questions import counted

_MOST_URGENT = 10  # The list of what to do names at most so many assets of each sort.
# By the kind of note: what the headline says of the assets, and what the advice says of one.
CONCERNS = {
    "excursion": (
        "Past the limit for a while, then back within it",
        "It was past its limit for a while.",
    ),
    "remeasure": ("To be measured again", "Measure again: the last reading is suspect."),
    "speed_up": ("Wearing faster than before", "It has sped up."),
    "burst": ("Had a spell of fast wear, now over", "It had a spell of fast wear."),
    "moving_away": ("Moving away from the limit", "Check which side its limit is on."),
    "extrapolated": ("In conditions not seen before", "Its conditions are new: allow a margin."),
    "unmeasured": ("Not read since renewal", "It has not been read since its renewal."),
}
_STATUS_WORDS = {"no_trend": "with no clear trend", "too_few_readings": "with too few readings"}


def describe(result: Assessment) -> Document:
    view, effects = AssessmentView(result), result.driver_effects
    each = Charts.by_row(view.rows, partial(_asset_chart, view))
    sections = [
        *_what_to_do(view),
        _fleet(view),
        Section("Each asset" if len(result.table) > 1 else "Readings and forecast", [each]),
        *_drivers(effects),
    ]
    cautions = [*_concerns(view), *data_cautions(result.notes), *poor_coverage(result)]
    document = Document(
        "Remaining life" if view.has_limits else "Rates and forecasts",
        [*_headline(view), *cautions],
        sections,
        result.table,
        result.notes,
        gravity=_gravity(view, cautions),
        overdue=len(view.overdue) > 0,
        first_action=_first_action(view),
        next_step=_next_step(view),
        highlights=_highlights(view),
        sheets={"driver_effects": effects} if len(effects) else {},
    )
    document = with_forecast_basis(document, view)
    if result.since is None:
        return document
    return opened_with_changes(document, result.changes, view.clock.text(result.since))


def _asset_table(columns: list[Column], rows: pd.DataFrame, **options: Any) -> ReportTable:
    """A table in which the assets that are past their limit or overdue stand out."""
    standing = rows["standing"]
    return ReportTable(columns, "asset", standing == PAST_LIMIT, standing == OVERDUE, **options)


def _what_to_do(view: AssessmentView) -> list[Section]:
    """The assets past their limit, those that come next, and any others with a concern."""
    table = view.rows
    past, has_life = table["standing"] == PAST_LIMIT, table["life_low"] < math.inf
    concern = table["flags"].str.contains("|".join(CONCERNS)) | table["life_low"].isna()
    sorts = [past, has_life & ~past, concern & ~has_life]
    rows = table.take(np.concatenate([np.flatnonzero(sort)[:_MOST_URGENT] for sort in sorts]))
    if not view.has_limits or rows.empty:
        return []
    columns = [
        Column("Asset", rows["asset"]),
        Column("What to do", [_advice(view, row) for row in rows.itertuples()]),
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


def _headline(view: AssessmentView) -> list[str]:
    """Which assets are past their limit, which may be by now, and which comes next."""
    if not view.has_limits:
        return [
            _statuses(view),
            "No limit was given, so there are rates and forecasts but no lives.",
        ]
    past, overdue, sentences = view.past_limit, view.overdue, []
    if len(past) == 1:
        sentences.append(_past_limit(view, first_row(past)))
    elif len(past):
        sentences.append(f"{len(past):,} assets are past their limit: {asset_list(past['asset'])}.")
    if len(overdue) == 1:
        row = first_row(overdue)
        sentences.append(f"{asset_name(row.asset)} {view.may_reach_limit(row)}.")
    elif len(overdue):
        count = f"{len(overdue):,} {'more' if sentences else 'assets'}"
        names = asset_list(overdue["asset"])
        sentences.append(f"{count} may already have reached their limit: {names}.")
    if (row := view.upcoming) is None:
        return sentences or ["There is not enough data to give a life."]
    if math.isinf(row.life_low):
        subject = "No other asset" if sentences else "Nothing"
        subject += " that could be forecast" if view.without_life else ""
        return [*sentences, f"{subject} is likely to reach its limit within {view.horizon}."]
    opening = "Next, " if sentences else ""
    return [*sentences, f"{opening}{asset_name(row.asset)} {view.may_reach_limit(row)}."]


def _statuses(view: AssessmentView) -> str:
    if len(view.rows) == 1:
        return view.caption(first_row(view.rows))
    counts = view.rows["status"].value_counts().items()
    tally = ", ".join(
        f"{n:,} {_STATUS_WORDS.get(status, in_words(status))}" for status, n in counts
    )
    return f"{counted(len(view.rows), 'asset')}: {tally}."


def _past_limit(view: AssessmentView, row: Any) -> str:
    read = f"it read {view.quantity(row.last_reading)} {view.read_on(row)}"
    limit = f"its limit of {view.quantity(row.limit)}"
    if view.was_read_past_limit(row):
        return f"{asset_name(row.asset)} is past {limit}: {read}."
    return f"{asset_name(row.asset)} is likely to be past {limit}, though {read}."


def _concerns(view: AssessmentView) -> list[str]:
    """A sentence for each kind of note that the headline must not leave out."""
    assets = {concern: view.flagged(kind) for kind, (concern, _) in CONCERNS.items()}
    assets["Too few readings for a life"] = view.without_life
    if view.has_limits:
        assets["No limit given"] = view.rows["asset"][view.rows["limit"].isna()].tolist()
    return [f"{concern}: {asset_list(names)}." for concern, names in assets.items() if names]


def _gravity(view: AssessmentView, cautions: list[str]) -> Gravity:
    if not view.has_limits:
        return "neutral"
    # An overdue asset that is more likely than not at its limit is as grave as one that is.
    overdue = view.overdue[["asset", "life_median"]].itertuples()
    alarm = len(view.past_limit) or any(view.has_passed(row, "median") for row in overdue)
    return gravity_of(alarm, warning=len(view.overdue) or len(view.due_soon) or cautions)


def _first_action(view: AssessmentView) -> str:
    if len(past := view.past_limit["asset"]):
        what = "it if that confirms it" if len(past) == 1 else "those confirmed past their limit"
        return f"Check {asset_list(past)} now. Repair or replace {what}."
    if len(view.overdue):
        return f"Inspect {asset_list(view.overdue['asset'])} now."
    if unsure := list(dict.fromkeys([*view.flagged("remeasure"), *view.without_life])):
        return f"Measure {asset_list(unsure)} again."
    if returned := view.flagged("excursion"):
        return f"Find out why {asset_list(returned)} went past the limit, and what harm it did."
    if away := view.flagged("moving_away"):
        return f"Check that the limit is on the right side for {asset_list(away)}."
    if view.upcoming is None:
        return ""
    if math.isinf(view.upcoming.life_low):
        return "Nothing is due. Go on with routine readings."
    return f"Nothing is overdue. Plan the inspection of {asset_name(view.upcoming.asset)}."


def _next_step(view: AssessmentView) -> tuple[Any, str]:
    row = view.upcoming
    if row is None or math.isinf(row.life_low):
        return None, ""
    date = row.date_low if view.clock.calendar else f"Within {view.within(row)}"
    return date, f"inspect {asset_name(row.asset)}."


def _highlights(view: AssessmentView) -> dict[str, str]:
    if not view.has_limits or len(view.rows) == 1:
        return {}
    counts = {"Assets": len(view.rows), "Past their limit": len(view.past_limit)}
    if view.clock.calendar or len(view.overdue):
        counts["Overdue"] = len(view.overdue)
    counts[f"Due within {view.soon_text}"] = len(view.due_soon)
    latest = latest_reading(view.rows, view.scale.date) if view.clock.calendar else {}
    return {label: f"{count:,}" for label, count in counts.items()} | latest


def _advice(view: AssessmentView, row: Any) -> str:
    """What to do about one asset, followed by any concerns."""
    if row.standing == PAST_LIMIT:
        likely = "" if view.was_read_past_limit(row) else "likely to be "
        action = f"Act now: it is {likely}past its limit."
    elif row.standing == OVERDUE:
        action = "Inspect now: it may already have reached its limit."
    elif math.isnan(row.limit):
        action = "Give it a limit."
    elif math.isnan(row.life_low):
        action = "Not enough data: measure again."
    elif math.isinf(row.life_low):
        action = ""
    elif view.clock.calendar:
        action = deadline("Inspect", row.date_low, view.as_of_date)
    else:
        action = f"Inspect within {view.within(row)}."
    if row.status == "too_few_readings" and math.isfinite(row.life_low):
        action += " It has few readings."
    remarks = [remark for kind, (_, remark) in CONCERNS.items() if kind in row.flags.split(", ")]
    return " ".join([action, *remarks]).strip()
