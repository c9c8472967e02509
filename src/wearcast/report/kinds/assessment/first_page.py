"""What an assessment asks of its reader: how grave it is, what to do first, and by when."""

import math
from typing import Any

import numpy as np
import pandas as pd

from wearcast.report.kinds.assessment.view import DUE_SOON, OVERDUE, PAST_LIMIT, Lives
from wearcast.report.parts import Column, ReportTable, Section
from wearcast.report.text import deadline, exact, listed, named
from wearcast.tables.questions import counted

URGENT = 10  # Of each sort of asset, the most that the list of what to do names.
# By the kind of note: what the headline says of the assets, and what the list says of one.
_CONCERNS = {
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


def concerns(lives: Lives) -> list[str]:
    """A sentence for each kind of note that page one must not leave out."""
    found = {said: lives.flagged(kind) for kind, (said, _) in _CONCERNS.items()}
    found["Too few readings for a life"] = lives.unknown
    if lives.limited:
        found["No limit given"] = lives.soonest["asset"][lives.soonest["limit"].isna()].tolist()
    return [f"{said}: {listed(names)}." for said, names in found.items() if names]


def page_one(lives: Lives, doubtful: bool) -> dict[str, Any]:
    """The document's fields for page one. `doubtful` says that the headline has a caution."""
    spent, overdue, soon = map(lives.standing, (PAST_LIMIT, OVERDUE, DUE_SOON))
    clock, as_of = lives.scale.clock, lives.result.settings.as_of
    gravity = "warning" if overdue or soon or doubtful else "good"
    # An overdue asset that is more likely than not at its limit is as grave as one that is.
    late = lives.soonest.iloc[len(spent) : len(spent) + len(overdue)]
    grave = spent or (overdue and any(lives.has_passed(row, "median") for row in late.itertuples()))
    fields: dict[str, Any] = {
        "gravity": "alarm" if grave else gravity if lives.limited else "neutral",
        "first_action": _first_action(lives),
        "as_of": "" if as_of is None else clock.text(as_of),
    }
    row, rows = lives.upcoming, lives.soonest
    if row is not None and math.isfinite(row.life_low):
        fields["next_date"] = row.date_low if clock.calendar else f"Within {lives.within(row)}"
        fields["next_action"] = f"inspect {named(row.asset)}."
    if lives.limited and len(rows) > 1:
        fields["highlights"] = {
            "Assets": f"{len(rows):,}",
            "Past their limit": f"{len(spent):,}",
            "Overdue": f"{len(overdue):,}",
            f"Due within {lives.scale.rounded(lives.soon)[1]}": f"{len(soon):,}",
        }
        if not clock.calendar and not overdue:
            del fields["highlights"]["Overdue"]
        if clock.calendar and rows["last_reading"].notna().any():
            latest = rows["last_time"][rows["last_reading"].notna()].max()
            fields["highlights"]["Latest reading"] = lives.scale.date(latest)
    return fields


def _first_action(lives: Lives) -> str:
    if spent := lives.standing(PAST_LIMIT):
        what = "it if that confirms it" if len(spent) == 1 else "those confirmed past their limit"
        return f"Check {listed(spent)} now. Repair or replace {what}."
    if overdue := lives.standing(OVERDUE):
        return f"Inspect {listed(overdue)} now."
    if unsure := list(dict.fromkeys([*lives.flagged("remeasure"), *lives.unknown])):
        return f"Measure {listed(unsure)} again."
    if returned := lives.flagged("excursion"):
        return f"Find out why {listed(returned)} went past the limit, and what harm it did."
    if away := lives.flagged("moving_away"):
        return f"Check that the limit is on the right side for {listed(away)}."
    row = lives.upcoming
    if row is None:
        return ""
    if math.isinf(row.life_low):
        return "Nothing is due. Go on with routine readings."
    return f"Nothing is overdue. Plan the inspection of {named(row.asset)}."


def actions(lives: Lives) -> list[Section]:
    """The assets past their limit, those that come next, and any others with a concern."""
    table = lives.soonest
    spent, timed = table["standing"] == PAST_LIMIT, table["life_low"] < math.inf
    flagged = table["flags"].str.contains("|".join(_CONCERNS)) | table["life_low"].isna()
    sorts = [spent, timed & ~spent, flagged & ~timed]
    rows = table.take(np.concatenate([np.flatnonzero(sort)[:URGENT] for sort in sorts]))
    if not lives.limited or rows.empty:
        return []
    columns = [
        Column("Asset", rows["asset"], exact),
        Column("What to do", [_advice(lives, row) for row in rows.itertuples()]),
        *lives.reading_columns(rows),
        *lives.columns(rows)[:2],
    ]
    key = lives.key(rows, latest=False)
    if rest := len(table) - len(rows):
        key += f" The fleet's table lists {counted(rest, 'more asset')}"
        more = spent.sum() - URGENT
        key += f", {more:,} of them past the limit." if more > 0 else "."
    return [Section("What to do and by when", [marked(columns, rows), key])]


def marked(columns: list[Column], rows: pd.DataFrame, **options: Any) -> ReportTable:
    """A table of assets, in which those that need action now stand out."""
    standing = rows["standing"]
    return ReportTable(
        columns, "asset", standing == PAST_LIMIT, warnings=standing == OVERDUE, **options
    )


def _advice(lives: Lives, row: Any) -> str:
    if row.standing == PAST_LIMIT:
        likely = "" if lives.read_past_limit(row) else "likely to be "
        advice = f"Act now: it is {likely}past its limit."
    elif row.standing == OVERDUE:
        advice = "Inspect now: it may already have reached its limit."
    elif math.isnan(row.limit):
        advice = "Give it a limit."
    elif math.isnan(row.life_low):
        advice = "Not enough data: measure again."
    elif math.isinf(row.life_low):
        advice = ""
    elif not lives.scale.clock.calendar:
        advice = f"Inspect within {lives.within(row)}."
    else:
        advice = deadline("Inspect", row.date_low, lives.as_of)
    if row.status == "too_few_readings" and math.isfinite(row.life_low):
        advice += " It has few readings."
    flags = row.flags.split(", ")
    return " ".join(
        [advice, *(said for kind, (_, said) in _CONCERNS.items() if kind in flags)]
    ).strip()
