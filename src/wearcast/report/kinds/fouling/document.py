"""Heat exchangers: when to clean each, which to clean at a stop, and the working."""

from functools import partial

import numpy as np
import pandas as pd

from wearcast.jobs.fouling.result import FoulingResult
from wearcast.report.kinds.assessment.document import poor_coverage, with_forecast_basis
from wearcast.report.kinds.assessment.view import AssessmentView
from wearcast.report.kinds.fouling import charts, first_page
from wearcast.report.notes import data_cautions
from wearcast.report.parts import (
    Charts,
    Column,
    Document,
    ReportTable,
    Section,
    figures,
    row_charts,
)
from wearcast.report.text import exact, number, with_unit

_BEGAN = {"record": "the record", "declared": "a cleaning", "detected": "a detected cleaning"}
_REASONS = {"cost": "cost", "limit": "may reach limit", "past_limit": "past limit", "": ""}
# The JSON of a single exchanger has these columns as keys of its own.
_JSON_KEYS = ("act_by", "act_reason", "clean_from", "clean_best", "clean_until", "biased_meter")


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
    headline = [
        *(first_page.headline_of_several if several else first_page.headline_of_one)(result, view),
        *first_page.concerns(view),
        *data_cautions(result.notes),
        *poor_coverage(result.assessment),
    ]
    # These facts are in the headline or the tables already.
    stated = {"Cleaning", "Exchangers", "Saving", *(map(str, rows["asset"]) if several else ())}
    facts = {name: fact for name, fact in result.facts.items() if name not in stated}
    next_date, next_action = first_page.next_step(result, view)
    document = Document(
        "Exchanger fouling and cleaning",
        headline,
        sections,
        rows,
        result.notes,
        facts=facts,
        gravity=first_page.gravity(result, view),
        first_action=first_page.first_action(rows),
        next_date=next_date,
        next_action=next_action,
        highlights=first_page.highlights(rows) if several else {},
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
            figures("Saving at stop", rows["saving"], first_page.money),
            figures("Cheap from", start, date, spare=several),
            figures("Cheap until", end, date, spare=several),
        ]
    if len(first_page.with_faulty_meter(rows)):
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
    each = row_charts(rows, partial(charts.history, result, view), "exchanger")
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
        for name in first_page.with_faulty_meter(result.table)["asset"]:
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
