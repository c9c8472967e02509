"""Heat exchangers: when to clean each, which to clean at a stop, and the working."""

import math
from collections.abc import Iterator
from functools import partial
from typing import Any

import numpy as np
import pandas as pd

from wearcast.jobs.fouling.decision import INDEPENDENT, cost_advice, instruction, time_text
from wearcast.jobs.fouling.result import FoulingResult
from wearcast.report.kinds.assessment.document import CONCERNS
from wearcast.report.kinds.assessment.view import AssessmentView, poor_coverage, with_forecast_basis
from wearcast.report.kinds.common import first_row, gravity_of
from wearcast.report.kinds.fouling import charts
from wearcast.report.notes import data_cautions
from wearcast.report.parts import Charts, Column, Document, Gravity, ReportTable, Section, figures
from wearcast.report.text import (
    asset_list,
    asset_name,
    exact,
    number,
    quantity,
    reading_text,
    with_unit,
)

_BEGAN = {"record": "the record", "declared": "a cleaning", "detected": "a detected cleaning"}
_REASONS = {"cost": "cost", "limit": "may reach limit", "past_limit": "past limit", "": ""}
# The JSON of a single exchanger has these columns as keys of its own.
_JSON_KEYS = ("act_by", "act_reason", "clean_from", "clean_best", "clean_until", "biased_meter")
_SOON = 30  # A cleaning that is due within so many days needs attention.
_OVERDUE = {
    "past_limit": "{names} {verb} past the limit.",
    "limit": "{names} may already have reached the limit.",
    "cost": "{names} {verb} past the cheapest time for cleaning.",
}


def describe(result: FoulingResult) -> Document:
    view, rows = AssessmentView(result.assessment), result.table
    several, cleanings = len(rows) > 1, _cleanings(result, view)
    saving = result.facts.get("Saving", "")
    key = [f'"Saving at stop" is {saving[0].lower()}{saving[1:]}'] if saving else []
    sections = [
        Section("When to clean", [cleanings, *key], brief=several),
        _present_state(result, view),
        *(_working_of_several if several else _working_of_one)(result, view),
    ]
    headline = list((_headline_of_several if several else _headline_of_one)(result, view))
    if returned := asset_list(view.flagged("excursion")):
        headline.append(f"{CONCERNS['excursion'][0]}: {returned}.")
    if suspect := asset_list(view.flagged("remeasure")):
        headline.append(f"The last fouling value is suspect, so check the tags of {suspect}.")
    counts = {
        "Exchangers": len(rows),
        "Overdue": rows["overdue"].sum(),
        "Faulty meters": len(_with_faulty_meter(rows)),
    }
    # These facts are in the headline or the tables already.
    stated = {"Cleaning", "Exchangers", "Saving", *(map(str, rows["asset"]) if several else ())}
    facts = {name: fact for name, fact in result.facts.items() if name not in stated}
    document = Document(
        "Exchanger fouling and cleaning",
        [*headline, *data_cautions(result.notes), *poor_coverage(result.assessment)],
        sections,
        rows,
        result.notes,
        facts=facts,
        gravity=_gravity(result, view),
        first_action=_first_action(rows),
        next_step=_next_step(result, view),
        highlights={label: f"{count:,}" for label, count in counts.items()} if several else {},
        printed_facts=[name for name in facts if name != "Heat balance"],
        sheets=result.tables,
        values={} if several else rows.filter(_JSON_KEYS).iloc[0].to_dict(),
        workings={"resistance": _thinned_resistance(result) if several else result.resistance},
        summary=cleanings,
    )
    return with_forecast_basis(document, view)


def _cleanings(result: FoulingResult, view: AssessmentView) -> ReportTable:
    rows, several = result.table, len(result.table) > 1
    date = view.scale.date if view.clock.calendar else number
    columns = [
        Column("Exchanger", rows["asset"]),
        figures("Clean by", rows["act_by"].astype(object).mask(rows["overdue"], "now"), date),
        Column("Why", rows["act_reason"], _REASONS.__getitem__),
    ]
    if "saving" in rows:
        decisions = [result.decisions[name] for name in rows["asset"]]
        begun = np.array([decision.window[0] <= decision.today for decision in decisions])
        over = np.array([decision.window[2] <= decision.today for decision in decisions])
        start = rows["clean_from"].astype(object).mask(begun, "now").mask(over, "")
        end = rows["clean_until"].astype(object).mask(over, "passed")
        columns += [
            figures("Saving at stop", rows["saving"], _money),
            figures("Cheap from", start, date, spare=several),
            figures("Cheap until", end, date, spare=several),
        ]
    if len(_with_faulty_meter(rows)):
        columns.append(Column("Faulty meter", rows["biased_meter"], spare=True))
    alarms, tags = rows["act_reason"] == "past_limit", np.where(rows["overdue"], "overdue", "")
    return ReportTable(columns, "exchanger", alarms, rows["overdue"], tags, main=several)


def _present_state(result: FoulingResult, view: AssessmentView) -> Section:
    rows, key = result.table, []
    columns = [
        Column("Exchanger", rows["asset"], spare=len(rows) == 1),
        figures(with_unit("Fouling", view.unit), rows["estimate"]),
        view.read_on_column(rows),
        figures(f"Rate ({view.rate_unit})", rows["rate"] * view.scale.size, spare=len(rows) > 1),
    ]
    if view.has_limits:
        columns += [figures(with_unit("Limit", view.unit), rows["limit"]), *view.life_columns(rows)]
        key = [view.life_key()]
    table = ReportTable(columns, "exchanger", alarms=rows["status"] == "past_limit")
    each = Charts.by_row(rows, partial(charts.history, result, view), "exchanger")
    return Section("Where it stands", [table, *key, each], brief=True)


def _cycles(rows: pd.DataFrame, view: AssessmentView) -> ReportTable:
    date = view.scale.date if view.clock.calendar else exact
    columns = [
        Column("Exchanger", rows["asset"] if rows["asset"].nunique() > 1 else None),
        Column("Cycle", rows["cycle"]),
        Column("Began with", rows["began"], _BEGAN.__getitem__),
        figures("From", rows["start"], date),
        figures("To", rows["end"], date),
        figures("Days run", rows["running_days"]),
        figures("Rf at start", rows["rf_start"]),
        figures("Rf at end", rows["rf_end"]),
    ]
    return ReportTable(columns, "cycle")


def _working_of_one(result: FoulingResult, view: AssessmentView) -> list[Section]:
    """The exchanger's cycles and costs, and how its tags became a resistance."""
    name, rows = result.table["asset"].iloc[0], result.resistance
    cycles, checks = {}, {}
    if result.assessment.models[name].history.past:
        cycles["cycles"] = partial(charts.cycles, result, name)
    if plan := result.decisions[name].plan:
        cycles["cost"] = partial(charts.cost, plan)
    running = rows[rows["state"] == "running"]
    known = running.columns[running.notna().any()]
    if "rf_uncorrected" in known:
        checks["correction"] = partial(charts.correction, result, running)
    if "balance" in known:
        checks["balance"] = partial(charts.balance, result, running)
    states = ", ".join(f"{n:,} {state}" for state, n in rows["state"].value_counts().items())
    counts = f"Of the historian's {len(rows):,} rows: {states}."
    return [
        Section("Cycles", [Charts(cycles), _cycles(result.cycles, view)], brief=True),
        Section("From tags to resistance", [counts, Charts(checks)]),
    ]


def _working_of_several(result: FoulingResult, view: AssessmentView) -> list[Section]:
    """The heat balance of those with a faulty meter, each exchanger's costs, and the cycles."""
    rows, sections = result.resistance, []
    if faults := [str(note) for note in result.notes if note.kind == "biased_meter"]:
        balances = {}
        for name in _with_faulty_meter(result.table)["asset"]:
            running = rows[(rows["asset"] == name) & (rows["state"] == "running")]
            balances[f"{name} balance"] = partial(charts.balance, result, running, exact(name))
        sections.append(Section("Faulty meters", [*faults, Charts(balances)]))
    costs = {
        f"{name} cost": partial(charts.cost, plan, exact(name))
        for name in result.table["asset"]
        if (plan := result.decisions[name].plan)
    }
    if costs:
        sections.append(Section("The cost of running longer", [Charts(costs)]))
    return [*sections, Section("Cycles", [_cycles(result.cycles, view)])]


def _thinned_resistance(result: FoulingResult) -> pd.DataFrame:
    """The Rf that each forecast was made from, since every row of many exchangers would swamp a
    workbook."""
    register, frames = result.assessment.register, []
    for asset in register.assets:
        times = register.clock.times(asset.signal.time)
        frames.append(pd.DataFrame({"asset": asset.name, "time": times, "rf": asset.signal.value}))
    return pd.concat(frames, ignore_index=True)


def _money(amount: float) -> str:
    """A saving, to three significant figures."""
    return "" if math.isnan(amount) else f"{float(f'{amount:.3g}'):,.0f}"


def _with_faulty_meter(rows: pd.DataFrame) -> pd.DataFrame:
    return rows[rows["biased_meter"] != ""]


def _headline_of_one(result: FoulingResult, view: AssessmentView) -> Iterator[str]:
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


def _headline_of_several(result: FoulingResult, view: AssessmentView) -> Iterator[str]:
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
    meters = [f"{row.biased_meter} on {row.asset}" for row in _with_faulty_meter(rows).itertuples()]
    if meters:
        yield f"Meters that seem faulty, which the figures allow for: {asset_list(meters)}."
    if missing := asset_list(rows["asset"][rows["cycles"] == 0]):
        yield f"Not assessed, as the notes explain: {missing}."
    yield INDEPENDENT


def _savings(rows: pd.DataFrame, when: str) -> str:
    paying = rows[rows["saving"] > 0]
    if paying.empty:
        return f"Cleaning {when} pays for none of the {len(rows)} exchangers."
    best = [f"{asset_name(row.asset)} ({_money(row.saving)})" for row in paying[:3].itertuples()]
    return (
        f"Cleaning {when} pays for {len(paying)} of {len(rows)} exchangers. It saves most for "
        f"{', '.join(best)}."
    )


def _gravity(result: FoulingResult, view: AssessmentView) -> Gravity:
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


def _first_action(rows: pd.DataFrame) -> str:
    # In reverse order of the alphabet, the reasons run from "past_limit" through "limit" to "cost".
    overdue = rows[rows["overdue"]].sort_values("act_reason", ascending=False, kind="stable")
    actions = []
    if len(overdue):
        actions.append(f"Clean {asset_list(overdue['asset'])} now.")
    elif (row := _upcoming(rows)) is not None:
        actions.append(f"Nothing is overdue. Plan the cleaning of {asset_name(row.asset)}.")
    if meters := asset_list(_with_faulty_meter(rows)["biased_meter"]):
        actions.append(f"Have {meters} checked.")
    return " ".join(actions)


def _next_step(result: FoulingResult, view: AssessmentView) -> tuple[Any, str]:
    if (row := _upcoming(result.table)) is None:
        return None, ""
    time = time_text(view.clock, result.decisions[row.asset].act_by)
    return row.act_by if view.clock.calendar else f"At {time}", f"clean {asset_name(row.asset)}."


def _upcoming(rows: pd.DataFrame) -> Any:
    """The row of the next exchanger to clean that is not yet overdue, if there is one."""
    ahead = rows[~rows["overdue"]].dropna(subset="act_by")
    return first_row(ahead.sort_values("act_by", kind="stable"))
