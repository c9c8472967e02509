"""What a thickness register asks of its reader: how grave it is, what to do, and by when."""

from typing import Any

import pandas as pd

from wearcast.report.kinds.common import first_row, gravity_of, latest_reading
from wearcast.report.kinds.thickness.view import (
    AT_LIMIT,
    DUE_SOON,
    PROBABLY_AT_LIMIT,
    ThicknessView,
    location_name,
)
from wearcast.report.parts import Gravity
from wearcast.report.text import asset_list, asset_name, deadline, on_date, time_text
from wearcast.tables.questions import counted

# The reasons to measure again that the headline names.
_CONCERNS = {
    "was under the limit": "Read at the required thickness before, and above it since",
    "speed-up": "Corroding faster than before",
}


def headline(view: ThicknessView) -> list[str]:
    """Which locations are at their required thickness or overdue, and then any concerns."""
    rows, names, sentences = view.rows, view.rows["asset"], []
    if len(at_limit := rows[rows["standing"] == AT_LIMIT]):
        sentences.append(_at_limit(view, at_limit))
    if len(probably := names[rows["standing"] == PROBABLY_AT_LIMIT]):
        sentences.append(
            f"By the forecast, {asset_list(probably)} probably reached the required "
            "thickness, although the last reading is above it."
        )
    if not sentences and (overdue := int(rows["overdue"].sum())):
        verb = "is" if overdue == 1 else "are"
        sentences.append(f"{counted(overdue, 'location')} {verb} overdue for inspection.")
    if unknown := asset_list(names[rows["limit"].isna()]):
        sentences.append(f"No required thickness is known for {unknown}, so no life is given.")
    if not sentences:
        sentences.append("No location has reached its required thickness, and none is overdue.")
    for reason, concern in _CONCERNS.items():
        if found := asset_list(names[rows["remeasure"].str.contains(reason)]):
            sentences.append(f"{concern}: {found}.")
    for survey, _, offset, corrected in view.result.offsets.itertuples(index=False):
        if offset < 0 and not corrected:
            sentences.append(
                f"The survey of {time_text(survey)} reads {-offset:.2g} {view.unit} low as a "
                "whole. That is treated as real loss until the gauge has been checked."
            )
    return sentences


def _at_limit(view: ThicknessView, rows: pd.DataFrame) -> str:
    """The locations at their required thickness, and the reading that is furthest under it."""
    worst = first_row(rows.take([(rows["last_reading"] - rows["limit"]).argmin()]))
    when = f"at {time_text(worst.last_time)}"
    if view.clock.calendar:
        when = on_date(worst.last_time, view.forecast.as_of_date)
    verb, names = ("has", "") if len(rows) == 1 else ("have", f": {asset_list(rows['asset'])}")
    return (
        f"{counted(len(rows), 'location')} {verb} reached the required thickness{names}. "
        f"{location_name(worst)} read {view.quantity(worst.last_reading)} {when}, against a "
        f"required {view.quantity(worst.limit)}."
    )


def gravity(rows: pd.DataFrame, cautions: list[str]) -> Gravity:
    due = rows["overdue"] | (rows["standing"] == DUE_SOON)
    open_matters = due | rows["limit"].isna() | rows["remeasure"].ne("")
    return gravity_of(rows["status"].eq("past_limit").any(), open_matters.any() or cautions)


def first_action(rows: pd.DataFrame) -> str:
    names, by_date = rows["asset"], rows.sort_values("due_date", kind="stable")
    if at_limit := asset_list(names[rows["status"] == "past_limit"]):
        return f"Measure {at_limit} again now. Repair, replace or re-rate what is confirmed."
    if overdue := asset_list(names[rows["overdue"]]):
        return f"Inspect {overdue} now."
    if unknown := asset_list(names[rows["limit"].isna()]):
        return f"Give {unknown} a required thickness."
    if suspect := asset_list(by_date["asset"][by_date["remeasure"] != ""]):
        return f"Measure {suspect} again, to confirm the dates."
    return f"Nothing is overdue. Plan the inspection of {asset_name(by_date['asset'].iloc[0])}."


def next_step(view: ThicknessView) -> tuple[Any, str]:
    """The next due date, and the locations to inspect by then."""
    ahead = view.rows[~view.rows["overdue"] & (view.rows["status"] != "past_limit")]
    if ahead.empty:
        return None, ""
    due = ahead["due_date"].min()
    action = f"inspect {asset_list(ahead['asset'][ahead['due_date'] == due])}."
    return due if view.clock.calendar else f"at {time_text(due)}", action


def highlights(rows: pd.DataFrame) -> dict[str, str]:
    at_limit = rows["status"] == "past_limit"
    counts = {
        "Locations": len(rows),
        "At required thickness": at_limit.sum(),
        "Others overdue" if at_limit.any() else "Overdue": (rows["overdue"] & ~at_limit).sum(),
        "Due within a year": (rows["standing"] == DUE_SOON).sum(),
    }
    return {label: f"{count:,}" for label, count in counts.items()} | latest_reading(
        rows, time_text
    )


def advice(view: ThicknessView, row: Any) -> str:
    """What to do about one location."""
    if row.standing == AT_LIMIT:
        action = "Confirm the reading now; then repair, replace or re-rate."
    elif row.standing == PROBABLY_AT_LIMIT:
        action = "Inspect now: it is probably at its required thickness."
    elif row.overdue:
        action = "Inspect now: it is overdue."
    elif view.clock.calendar:
        action = deadline("Inspect", row.due_date, view.forecast.as_of_date)
    else:
        action = f"Inspect by {time_text(row.due_date)}."
    return f"{action} Measure again ({row.remeasure})." if row.remeasure else action
