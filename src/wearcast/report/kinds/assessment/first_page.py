"""What an assessment asks of its reader: the answer, how grave it is, what to do and by when."""

import math
from typing import Any

from wearcast.report.kinds.assessment.view import OVERDUE, PAST_LIMIT, AssessmentView
from wearcast.report.kinds.common import first_row, gravity_of, latest_reading
from wearcast.report.parts import Gravity
from wearcast.report.text import asset_list, asset_name, deadline, in_words
from wearcast.tables.questions import counted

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


def headline(view: AssessmentView) -> list[str]:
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


def concerns(view: AssessmentView) -> list[str]:
    """A sentence for each kind of note that the headline must not leave out."""
    assets = {concern: view.flagged(kind) for kind, (concern, _) in CONCERNS.items()}
    assets["Too few readings for a life"] = view.without_life
    if view.has_limits:
        assets["No limit given"] = view.rows["asset"][view.rows["limit"].isna()].tolist()
    return [f"{concern}: {asset_list(names)}." for concern, names in assets.items() if names]


def gravity(view: AssessmentView, cautions: list[str]) -> Gravity:
    if not view.has_limits:
        return "neutral"
    # An overdue asset that is more likely than not at its limit is as grave as one that is.
    overdue = view.overdue[["asset", "life_median"]].itertuples()
    alarm = len(view.past_limit) or any(view.has_passed(row, "median") for row in overdue)
    return gravity_of(alarm, warning=len(view.overdue) or len(view.due_soon) or cautions)


def first_action(view: AssessmentView) -> str:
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


def next_step(view: AssessmentView) -> tuple[Any, str]:
    """The next date, and what to do by then."""
    row = view.upcoming
    if row is None or math.isinf(row.life_low):
        return None, ""
    date = row.date_low if view.clock.calendar else f"Within {view.within(row)}"
    return date, f"inspect {asset_name(row.asset)}."


def highlights(view: AssessmentView) -> dict[str, str]:
    if not view.has_limits or len(view.rows) == 1:
        return {}
    counts = {"Assets": len(view.rows), "Past their limit": len(view.past_limit)}
    if view.clock.calendar or len(view.overdue):
        counts["Overdue"] = len(view.overdue)
    counts[f"Due within {view.soon_text}"] = len(view.due_soon)
    latest = latest_reading(view.rows, view.scale.date) if view.clock.calendar else {}
    return {label: f"{count:,}" for label, count in counts.items()} | latest


def advice(view: AssessmentView, row: Any) -> str:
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
