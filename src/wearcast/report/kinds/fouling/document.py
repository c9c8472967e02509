"""Heat exchangers: when to clean each, which to clean at a stop, and the working."""

from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np
import pandas as pd

from wearcast.jobs.fouling.advice import INDEPENDENT, cost_advice, instruction, time_text
from wearcast.jobs.fouling.result import FoulingResult
from wearcast.report.drawing.chart import Chart
from wearcast.report.kinds.assessment import document as assessment
from wearcast.report.kinds.assessment.view import Lives
from wearcast.report.kinds.fouling import charts
from wearcast.report.parts import (
    Charts,
    Column,
    Document,
    ReportTable,
    Section,
    figures,
    row_charts,
)
from wearcast.report.remarks import doubts
from wearcast.report.text import exact, listed, named, number, reading, titled

_BEGAN = {"record": "the record", "declared": "a cleaning", "detected": "a detected cleaning"}
_REASONS = {"cost": "cost", "limit": "may reach limit", "past_limit": "past limit", "": ""}
_FIELDS = ("act_by", "act_reason", "clean_from", "clean_best", "clean_until", "biased_meter")
_SOON = 30  # Days.


def describe(result: FoulingResult) -> Document:
    lives, table = Lives(result.assessment), result.table
    several, actions = len(table) > 1, _actions(result, lives)
    key = [lives.key()] if lives.limited else []
    history = row_charts(table, partial(charts.history, result, lives), "exchanger")
    sections = [
        Section("When to clean", [actions, *_savings_key(result)], brief=several),
        Section("Where it stands", [_standing(result, lives), *key, history], brief=True),
        *(_details(result, lives) if several else _only_one(result, lives)),
        assessment.track_record(result.assessment),
    ]
    said = {"Cleaning", "Exchangers", "Saving", *(map(str, table["asset"]) if several else ())}
    terms = {name: fact for name, fact in result.facts.items() if name not in said}
    headline = _several(result) if several else _lone(result, lives)
    cautions = [*doubts(result.notes), *assessment.caution(result.assessment)]
    if suspect := lives.flagged("remeasure"):
        cautions.insert(
            0, f"The last fouling value is suspect, so check the tags of {listed(suspect)}."
        )
    if upset := lives.flagged("excursion"):
        cautions.insert(0, f"Past the limit for a while, then back within it: {listed(upset)}.")
    fields = {} if several else table.filter(_FIELDS).iloc[0].to_dict()
    return Document(
        "Exchanger fouling and cleaning",
        [*headline, *cautions],
        sections,
        table,
        result.notes,
        terms | assessment.facts(lives),
        result.assessment.register.sources,
        result.tables,
        assessment.values(result.assessment) | fields,
        workings={"resistance": _thinned(result) if several else result.resistance},
        printed_facts=[name for name in terms if name != "Heat balance"],
        summary=actions,
        **_page_one(result, lives),
    )


def _lone(result: FoulingResult, lives: Lives) -> Iterator[str]:
    """One date to act on, then the window, the faulty meter and the state."""
    row, clock = next(result.table.itertuples()), lives.scale.clock
    decision = result.decisions[row.asset]
    if decision.reason:
        yield instruction(decision, named(row.asset), clock)
    elif np.isinf(row.life_low):
        yield f"No cleaning is due: it is not likely to reach its limit within {lives.horizon}."
    elif lives.limited:
        yield "There are too few readings to say when to clean."
    if costs := cost_advice(decision, clock, priced="Prices" in result.facts):
        yield costs
    if row.meter_fault:
        yield result.facts["Heat balance"]
    unit = result.assessment.register.unit
    level = f"{number(row.estimate)} {unit}".strip()
    limit = f", against a limit of {reading(row.limit)}" if lives.limited else ""
    yield f"Its fouling resistance was {level} {lives.read_on(row)}{limit}."
    if not lives.limited and "Prices" not in result.facts:
        yield "No limit or prices were given, so there is no date to clean by."


def _several(result: FoulingResult) -> Iterator[str]:
    table, clock, stop = result.table, result.assessment.register.clock, result.stops.next
    late = table[table["overdue"]]
    for reason, said in (
        ("past_limit", "{} {} past the limit."),
        ("limit", "{} may already have reached the limit."),
        ("cost", "{} {} past the cheapest time for cleaning."),
    ):
        if names := late["asset"][late["act_reason"] == reason].tolist():
            yield said.format(listed(names), "is" if len(names) == 1 else "are")
    if "saving" in table:
        worth, at = (
            table[table["saving"] > 0],
            "now" if stop is None else f"at the stop of {time_text(clock, stop)}",
        )
        best = [f"{named(row.asset)} ({_money(row.saving)})" for row in worth[:3].itertuples()]
        yield (
            f"Cleaning {at} pays for {len(worth)} of {len(table)} exchangers. It saves most for "
            f"{', '.join(best)}."
            if len(worth)
            else f"Cleaning {at} pays for none of the {len(table)} exchangers."
        )
    elif late.empty:
        yield f"None of the {len(table)} exchangers is overdue for cleaning."
    if meters := [f"{row.biased_meter} on {row.asset}" for row in _with_faults(table).itertuples()]:
        yield f"Meters that seem faulty, which the figures allow for: {listed(meters)}."
    if missing := table["asset"][table["cycles"] == 0].tolist():
        yield f"Not assessed, as the notes explain: {listed(missing)}."
    yield INDEPENDENT


def _with_faults(table: pd.DataFrame) -> pd.DataFrame:
    return table[table["biased_meter"] != ""]


def _page_one(result: FoulingResult, lives: Lives) -> dict[str, Any]:
    table, clock, as_of = result.table, lives.scale.clock, result.assessment.settings.as_of
    late = table[table["overdue"]].sort_values("act_reason", ascending=False, kind="stable")
    coming = table[~table["overdue"]].dropna(subset="act_by").sort_values("act_by", kind="stable")
    meters = _with_faults(table)["biased_meter"].tolist()
    actions = [f"Clean {listed(late['asset'].tolist())} now."] * (len(late) > 0)
    fields: dict[str, Any] = {"as_of": "" if as_of is None else clock.text(as_of)}
    soon = False
    for row in coming[:1].itertuples():
        time = result.decisions[row.asset].act_by
        fields["next_date"] = row.act_by if clock.calendar else f"At {time_text(clock, time)}"
        fields["next_action"] = f"clean {named(row.asset)}."
        actions = actions or [f"Nothing is overdue. Plan the cleaning of {named(row.asset)}."]
        soon = clock.calendar and lives.today is not None and time - lives.today < _SOON
    actions += [f"Have {listed(meters)} checked."] * bool(meters)
    at_limit = any(
        row.act_reason == "past_limit" or lives.has_passed(row, "median")
        for row in table.itertuples()
    )
    doubtful = len(late) or meters or soon or table["cycles"].eq(0).any()
    known = table["life_low"].notna().any() or "saving" in table
    gravity = "alarm" if at_limit else "warning" if doubtful else "good" if known else "neutral"
    if len(table) > 1:
        tiles = {"Exchangers": len(table), "Overdue": len(late), "Faulty meters": len(meters)}
        fields["highlights"] = {label: f"{count:,}" for label, count in tiles.items()}
    return fields | {"gravity": gravity, "first_action": " ".join(actions)}


def _actions(result: FoulingResult, lives: Lives) -> ReportTable:
    rows, several, scale = result.table, len(result.table) > 1, lives.scale
    date = scale.date if scale.clock.calendar else number

    def written(time: Any) -> str:
        return time if isinstance(time, str) else date(time)

    own = [result.decisions[name] for name in rows["asset"]]
    begun, over = np.array([one.window[::2] <= one.today for one in own]).T
    act_by = rows["act_by"].astype(object).mask(rows["overdue"], "now")
    columns = [
        Column("Exchanger", rows["asset"], exact),
        figures("Clean by", act_by, written),
        Column("Why", rows["act_reason"], _REASONS.__getitem__),
    ]
    if "saving" in rows:
        columns += [
            figures("Saving at stop", rows["saving"], _money),
            figures(
                "Cheap from",
                rows["clean_from"].astype(object).mask(begun, "now").mask(over, ""),
                written,
                spare=several,
            ),
            figures(
                "Cheap until",
                rows["clean_until"].astype(object).mask(over, "passed"),
                written,
                spare=several,
            ),
        ]
    if len(_with_faults(rows)):
        columns.append(Column("Faulty meter", rows["biased_meter"], spare=True))
    alarms = rows["act_reason"] == "past_limit"
    tags = np.where(rows["overdue"], "overdue", "")
    return ReportTable(columns, "exchanger", alarms, None, several, rows["overdue"], tags)


def _savings_key(result: FoulingResult) -> list[str]:
    saving = result.facts.get("Saving", "")
    return [f'"Saving at stop" is t{saving[1:]}'] if saving else []


def _money(amount: float) -> str:
    return "" if np.isnan(amount) else f"{float(f'{amount:.3g}'):,.0f}"


def _standing(result: FoulingResult, lives: Lives) -> ReportTable:
    rows, unit = result.table, result.assessment.register.unit
    columns = [
        Column("Exchanger", rows["asset"], exact, spare=len(rows) == 1),
        figures(titled("Fouling", unit), rows["estimate"]),
        lives.reading_columns(rows)[-1],
        figures(f"Rate ({lives.rate_unit})", rows["rate"] * lives.scale.size, spare=len(rows) > 1),
    ]
    if lives.limited:
        columns += [figures(titled("Limit", unit), rows["limit"]), *lives.columns(rows)]
    return ReportTable(columns, "exchanger", rows["status"] == "past_limit")


def _cycles(cycles: pd.DataFrame, lives: Lives) -> ReportTable:
    date = lives.scale.date if lives.scale.clock.calendar else exact
    columns = [
        Column("Cycle", cycles["cycle"]),
        Column("Began with", cycles["began"], _BEGAN.__getitem__),
        figures("From", cycles["start"], date),
        figures("To", cycles["end"], date),
        figures("Days run", cycles["running_days"]),
        figures("Rf at start", cycles["rf_start"]),
        figures("Rf at end", cycles["rf_end"]),
    ]
    if cycles["asset"].nunique() > 1:
        columns.insert(0, Column("Exchanger", cycles["asset"], exact))
    return ReportTable(columns, "cycle")


def _only_one(result: FoulingResult, lives: Lives) -> list[Section]:
    rows, draws = result.resistance, charts.cycles_and_cost(result, result.table["asset"].iloc[0])
    states = ", ".join(
        f"{count:,} {state}" for state, count in rows["state"].value_counts().items()
    )
    counts = f"Of the historian's {len(rows):,} rows: {states}."
    return [
        Section("Cycles", [Charts(draws), _cycles(result.cycles, lives)], brief=True),
        Section("From tags to resistance", [counts, Charts(charts.working(result, rows))]),
    ]


def _details(result: FoulingResult, lives: Lives) -> list[Section]:
    """Each exchanger's costs, and the heat balance of those with a faulty meter."""
    table, rows = result.table, result.resistance
    costs, balances = charts.Draws(), charts.Draws()
    for name in table["asset"]:
        if cost := charts.cycles_and_cost(result, name).get("cost"):
            costs[f"{name} cost"] = partial(_titled, name, cost)
    faults = _with_faults(table)
    for name in faults["asset"]:
        balance = charts.working(result, rows[rows["asset"] == name])["balance"]
        balances[f"{name} balance"] = partial(_titled, name, balance)
    said = [str(note) for note in result.notes if note.kind == "biased_meter"]
    return [
        *([Section("Faulty meters", [*said, Charts(balances)])] if said else []),
        *([Section("The cost of running longer", [Charts(costs)])] if costs else []),
        Section("Cycles", [_cycles(result.cycles, lives)]),
    ]


def _titled(name: object, chart: Callable[[], Chart]) -> Chart:
    return replace(chart(), title=exact(name))


def _thinned(result: FoulingResult) -> pd.DataFrame:
    """The Rf that each forecast was made from, since every row of many exchangers would swamp a
    workbook."""
    register = result.assessment.register
    frames = [
        pd.DataFrame(
            {"asset": a.name, "time": register.clock.times(a.signal.time), "rf": a.signal.value}
        )
        for a in register.assets
    ]
    return pd.concat(frames, ignore_index=True)
