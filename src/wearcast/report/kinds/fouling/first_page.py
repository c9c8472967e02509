"""What a fouling result asks of its reader: how grave it is, what to clean, and by when."""

import math
from collections.abc import Iterator
from typing import Any

import pandas as pd

from wearcast.jobs.fouling.decision import INDEPENDENT, cost_advice, instruction, time_text
from wearcast.jobs.fouling.result import FoulingResult
from wearcast.report.kinds.assessment.first_page import CONCERNS
from wearcast.report.kinds.assessment.view import AssessmentView
from wearcast.report.kinds.common import first_row, gravity_of
from wearcast.report.parts import Gravity
from wearcast.report.text import asset_list, asset_name, number, quantity, reading_text

_SOON = 30  # A cleaning that is due within so many days needs attention.
_OVERDUE = {
    "past_limit": "{names} {verb} past the limit.",
    "limit": "{names} may already have reached the limit.",
    "cost": "{names} {verb} past the cheapest time for cleaning.",
}


def money(amount: float) -> str:
    """A saving, to three significant figures."""
    return "" if math.isnan(amount) else f"{float(f'{amount:.3g}'):,.0f}"


def with_faulty_meter(rows: pd.DataFrame) -> pd.DataFrame:
    return rows[rows["biased_meter"] != ""]


def headline_of_one(result: FoulingResult, view: AssessmentView) -> Iterator[str]:
    """One date to act on, then the cheapest window, any faulty meter and the present fouling."""
    row, priced = first_row(result.table), "Prices" in result.facts
    decision = result.decisions[row.asset]
    if decision.reason:
        yield instruction(decision, asset_name(row.asset), view.clock)
    elif math.isinf(row.life_low):
        yield f"No cleaning is due: it is not likely to reach its limit within {view.horizon}."
    elif view.has_limits:
        yield "There are too few readings to say when to clean."
    if costs := cost_advice(decision, view.clock, priced=priced):
        yield costs
    if row.meter_fault:
        yield result.facts["Heat balance"]
    level = quantity(number(row.estimate), view.unit)
    limit = f", against a limit of {reading_text(row.limit)}" if view.has_limits else ""
    yield f"Its fouling resistance was {level} {view.read_on(row)}{limit}."
    if not view.has_limits and not priced:
        yield "No limit or prices were given, so there is no date to clean by."


def headline_of_several(result: FoulingResult, view: AssessmentView) -> Iterator[str]:
    """The overdue exchangers, those worth cleaning at the next stop, and any faulty meters."""
    rows = result.table
    overdue = rows[rows["overdue"]]
    for reason, sentence in _OVERDUE.items():
        if len(names := overdue["asset"][overdue["act_reason"] == reason]):
            yield sentence.format(names=asset_list(names), verb="is" if len(names) == 1 else "are")
    if "saving" in rows:
        stop = result.stops.next
        yield _savings(
            rows, "now" if stop is None else f"at the stop of {time_text(view.clock, stop)}"
        )
    elif overdue.empty:
        yield f"None of the {len(rows)} exchangers is overdue for cleaning."
    meters = [f"{row.biased_meter} on {row.asset}" for row in with_faulty_meter(rows).itertuples()]
    if meters:
        yield f"Meters that seem faulty, which the figures allow for: {asset_list(meters)}."
    if missing := asset_list(rows["asset"][rows["cycles"] == 0]):
        yield f"Not assessed, as the notes explain: {missing}."
    yield INDEPENDENT


def _savings(rows: pd.DataFrame, when: str) -> str:
    paying = rows[rows["saving"] > 0]
    if paying.empty:
        return f"Cleaning {when} pays for none of the {len(rows)} exchangers."
    best = [f"{asset_name(row.asset)} ({money(row.saving)})" for row in paying[:3].itertuples()]
    return (
        f"Cleaning {when} pays for {len(paying)} of {len(rows)} exchangers. It saves most for "
        f"{', '.join(best)}."
    )


def concerns(view: AssessmentView) -> Iterator[str]:
    if returned := view.flagged("excursion"):
        yield f"{CONCERNS['excursion'][0]}: {asset_list(returned)}."
    if suspect := view.flagged("remeasure"):
        yield f"The last fouling value is suspect, so check the tags of {asset_list(suspect)}."


def gravity(result: FoulingResult, view: AssessmentView) -> Gravity:
    rows, upcoming = result.table, _upcoming(result.table)
    at_limit = any(
        row.act_reason == "past_limit" or view.has_passed(row, "median")
        for row in rows.itertuples()
    )
    soon = False
    if upcoming is not None and view.clock.calendar and view.today is not None:
        soon = result.decisions[upcoming.asset].act_by - view.today < _SOON
    open_matters = rows["overdue"] | rows["biased_meter"].ne("") | rows["cycles"].eq(0)
    judged = rows["life_low"].notna().any() or "saving" in rows
    return gravity_of(at_limit, soon or open_matters.any(), "good" if judged else "neutral")


def first_action(rows: pd.DataFrame) -> str:
    # In reverse order of the alphabet, the reasons run from "past_limit" through "limit" to "cost".
    overdue = rows[rows["overdue"]].sort_values("act_reason", ascending=False, kind="stable")
    actions = []
    if len(overdue):
        actions.append(f"Clean {asset_list(overdue['asset'])} now.")
    elif (row := _upcoming(rows)) is not None:
        actions.append(f"Nothing is overdue. Plan the cleaning of {asset_name(row.asset)}.")
    if meters := asset_list(with_faulty_meter(rows)["biased_meter"]):
        actions.append(f"Have {meters} checked.")
    return " ".join(actions)


def next_step(result: FoulingResult, view: AssessmentView) -> tuple[Any, str]:
    """The next date, and the exchanger to clean by then."""
    if (row := _upcoming(result.table)) is None:
        return None, ""
    time = time_text(view.clock, result.decisions[row.asset].act_by)
    return row.act_by if view.clock.calendar else f"At {time}", f"clean {asset_name(row.asset)}."


def highlights(rows: pd.DataFrame) -> dict[str, str]:
    return {
        "Exchangers": f"{len(rows):,}",
        "Overdue": f"{rows['overdue'].sum():,}",
        "Faulty meters": f"{len(with_faulty_meter(rows)):,}",
    }


def _upcoming(rows: pd.DataFrame) -> Any:
    """The row of the next exchanger to clean that is not yet overdue, if there is one."""
    ahead = rows[~rows["overdue"]].dropna(subset="act_by")
    return first_row(ahead.sort_values("act_by", kind="stable"))
