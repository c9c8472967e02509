"""What a thickness register asks of its reader: how grave it is, what to do, and by when."""

from typing import Any

import pandas as pd

from wearcast.report.kinds.thickness.view import (
    AT_LIMIT,
    DUE_SOON,
    PROBABLY,
    Walls,
    when,
)
from wearcast.report.text import dated, deadline, listed, named
from wearcast.tables.questions import counted

# The reasons to measure again that page one names.
_CONCERNS = {
    "was under the limit": "Read at the required thickness before, and above it since",
    "speed-up": "Corroding faster than before",
}


def headline(walls: Walls) -> list[str]:
    rows, result = walls.rows, walls.result
    spent, probably = (rows[rows["standing"] == standing] for standing in (AT_LIMIT, PROBABLY))
    unlimited, said = rows["asset"][rows["limit"].isna()], []
    if len(spent):
        thinnest = spent.take([(spent["last_reading"] - spent["limit"]).argmin()])
        row: Any = next(thinnest.itertuples())
        read = (
            f"at {when(row.last_time)}"
            if _in_numbers(walls)
            else dated(row.last_time, _as_of(walls))
        )
        said.append(
            f"{counted(len(spent), 'location')} {'has' if len(spent) == 1 else 'have'} reached the "
            f"required thickness{': ' + listed(spent['asset']) if len(spent) > 1 else ''}. "
            f"{walls.place(row)} read {walls.wall(row.last_reading)} {read}, against a required "
            f"{walls.wall(row.limit)}."
        )
    if len(probably):
        said.append(
            f"By the forecast, {listed(probably['asset'])} probably reached the required "
            "thickness, although the last reading is above it."
        )
    if not said and (overdue := int(rows["overdue"].sum())):
        verb = "is" if overdue == 1 else "are"
        said.append(f"{counted(overdue, 'location')} {verb} overdue for inspection.")
    if not said and not len(unlimited):
        said.append("No location has reached its required thickness, and none is overdue.")
    if len(unlimited):
        said.append(f"No required thickness is known for {listed(unlimited)}, so no life is given.")
    for reason, concern in _CONCERNS.items():
        if len(names := rows["asset"][rows["remeasure"].str.contains(reason)]):
            said.append(f"{concern}: {listed(names)}.")
    for survey, _, size, corrected in result.offsets.itertuples(index=False, name=None):
        if size < 0 and not corrected:
            said.append(
                f"The survey of {when(survey)} reads {-size:.2g} {result.unit} low as a whole. "
                "That is treated as real loss until the gauge has been checked."
            )
    return said


def first_page(walls: Walls, doubtful: bool) -> dict[str, Any]:
    """The document's fields for page one. `doubtful` says that the headline has a caution."""
    rows, result = walls.rows, walls.result
    clock, as_of = result.assessment.register.clock, result.assessment.settings.as_of
    spent, soon = rows["status"] == "past_limit", rows["standing"] == DUE_SOON
    open_matters = rows["overdue"] | rows["limit"].isna() | rows["remeasure"].ne("") | soon
    fields: dict[str, Any] = {
        "gravity": "alarm"
        if spent.any()
        else "warning"
        if open_matters.any() or doubtful
        else "good",
        "first_action": _first_action(rows),
        "as_of": "" if as_of is None else clock.text(as_of),
        "highlights": {
            "Locations": f"{len(rows):,}",
            "At required thickness": f"{spent.sum():,}",
            "Others overdue" if spent.any() else "Overdue": f"{(rows['overdue'] & ~spent).sum():,}",
            "Due within a year": f"{soon.sum():,}",
        },
    }
    if rows["last_reading"].notna().any():
        latest = rows["last_time"][rows["last_reading"].notna()].max()
        fields["highlights"]["Latest reading"] = when(latest)
    if len(ahead := rows[~rows["overdue"] & ~spent]):
        first = ahead["due_date"].min()
        fields["next_date"] = f"at {when(first)}" if _in_numbers(walls) else first
        fields["next_action"] = f"inspect {listed(ahead['asset'][ahead['due_date'] == first])}."
    return fields


def advice(walls: Walls, row: Any) -> str:
    if row.standing == AT_LIMIT:
        said = "Confirm the reading now; then repair, replace or re-rate."
    elif row.standing == PROBABLY:
        said = "Inspect now: it is probably at its required thickness."
    elif row.overdue:
        said = "Inspect now: it is overdue."
    elif _in_numbers(walls):
        said = f"Inspect by {when(row.due_date)}."
    else:
        said = deadline("Inspect", row.due_date, _as_of(walls))
    return f"{said} Measure again ({row.remeasure})." if row.remeasure else said


def _first_action(rows: pd.DataFrame) -> str:
    by_date = rows.sort_values("due_date", kind="stable")
    steps = [
        (
            rows["asset"][rows["status"] == "past_limit"],
            "Measure {} again now. Repair, replace or re-rate what is confirmed.",
        ),
        (rows["asset"][rows["overdue"]], "Inspect {} now."),
        (rows["asset"][rows["limit"].isna()], "Give {} a required thickness."),
        (by_date["asset"][by_date["remeasure"] != ""], "Measure {} again, to confirm the dates."),
    ]
    planned = f"Nothing is overdue. Plan the inspection of {named(by_date['asset'].iloc[0])}."
    return next((step.format(listed(names)) for names, step in steps if len(names)), planned)


def _in_numbers(walls: Walls) -> bool:
    return not walls.result.assessment.register.clock.calendar


def _as_of(walls: Walls) -> Any:
    assessment = walls.result.assessment
    as_of = assessment.settings.as_of
    return None if as_of is None else assessment.register.clock.times(as_of)[0]
