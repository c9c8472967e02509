"""The result of `assess_fouling`."""

from collections.abc import Hashable, Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from wearcast.core.measures.clock import Clock
from wearcast.core.source import cited
from wearcast.fleet.assessment import Assessment
from wearcast.jobs.fouling.advice import INDEPENDENT, cost_advice, instruction, time_text
from wearcast.jobs.fouling.cleaning import CleaningPlan
from wearcast.jobs.fouling.decision import Decision, Stops, decide
from wearcast.jobs.fouling.historian import ExchangerRecord, Historian
from wearcast.jobs.result import JobResult
from wearcast.screening.history import History


@dataclass(frozen=True, eq=False, repr=False)
class FoulingResult(JobResult):
    """`table` has a row for each exchanger, with the largest saving first where there are prices.

    `resistance` has one for each exchanger and row of the historian, with the working, and `cycles`
    one for each run between cleanings. `decisions` are by name.
    """

    resistance: pd.DataFrame
    cycles: pd.DataFrame
    decisions: Mapping[Hashable, Decision]
    stops: Stops

    @property
    def cleaning(self) -> CleaningPlan | None:
        """The plan for the first exchanger of the table. It is None without prices."""
        return self.decisions[self.table["asset"].iloc[0]].plan

    @property
    def biased_meter(self) -> str | None:
        """The faulty meter of the first exchanger of the table, if it has one."""
        return self.table["biased_meter"].iloc[0] or None

    @property
    def tables(self) -> Mapping[str, pd.DataFrame]:
        return {"cycles": self.cycles}


def fouling_result(assessment: Assessment, historian: Historian, stops: Stops) -> FoulingResult:
    clock, records = assessment.register.clock, historian.records
    decisions = {
        row.asset: decide(assessment, row, records[row.asset], stops)
        if row.asset in records
        else Decision()
        for row in assessment.table.itertuples()
    }
    days = clock.days_per_unit or np.nan
    cycles = pd.concat(
        [_cycles(assessment.models[name].history, clock, days) for name in records],
        ignore_index=True,
    )
    table = _table(assessment, records, decisions, cycles)
    if len(table) == 1:
        [(name, record)] = records.items()
        facts = _facts(name, record, decisions[name], clock)
    else:
        facts = {"Exchangers": INDEPENDENT}
        for name in table["asset"]:
            priced = name in records and records[name].sheet.prices is not None
            facts[str(name)] = advice(decisions[name], name, clock, priced=priced)
    if "saving" in table:
        facts["Saving"] = _saving_in_words(stops, clock)
    added = [note for decision in decisions.values() for note in decision.notes]
    notes = cited([*assessment.notes, *added], assessment.register.sources)
    rows = pd.concat([_working(*pair, clock) for pair in records.items()], ignore_index=True)
    facts = {label: fact for label, fact in facts.items() if fact}
    return FoulingResult(assessment, table, notes, facts, rows, cycles, decisions, stops)


def _table(
    assessment: Assessment,
    records: Mapping[Hashable, ExchangerRecord],
    decisions: Mapping[Hashable, Decision],
    cycles: pd.DataFrame,
) -> pd.DataFrame:
    table, clock, own = assessment.table, assessment.register.clock, list(decisions.values())
    last = cycles.drop_duplicates("asset", keep="last").set_index("asset").reindex(table["asset"])
    found = [records[name].resistance if name in records else None for name in table["asset"]]
    columns: dict[str, Any] = {
        "act_by": clock.whole_days(np.array([decision.act_by for decision in own])),
        "act_reason": [decision.reason for decision in own],
        "overdue": [decision.overdue for decision in own],
        "biased_meter": [(one and one.biased_meter) or "" for one in found],
        "meter_fault": [one.meter_fault if one else "" for one in found],
        "cycles": last["cycle"].fillna(0).to_numpy(int),
        "cycle_days": last["running_days"].to_numpy(),
    }
    if not any(decision.plan for decision in own):
        return table.assign(**columns).sort_values("act_by", kind="stable", ignore_index=True)
    windows, savings = np.array([(one.window, one.saving) for one in own]).transpose(1, 2, 0)
    columns["daily_loss"] = [one.plan.daily_loss if one.plan else np.nan for one in own]
    columns["cleaning_pays"] = [bool(one.plan and one.plan.pays) for one in own]
    ends = ("clean_from", "clean_best", "clean_until")
    columns |= dict(zip(ends, map(clock.whole_days, windows), strict=True))
    columns |= dict(zip(("saving_low", "saving", "saving_high"), savings, strict=True))
    table = table.assign(**columns)
    table = table.sort_values("saving", ascending=False, kind="stable", ignore_index=True)
    return table.assign(rank=np.arange(1, len(table) + 1))


def _facts(
    name: Hashable, record: ExchangerRecord, decision: Decision, clock: Clock
) -> dict[str, str]:
    found, prices = record.resistance, record.sheet.prices
    facts = {
        "Fouling resistance": f"From {found.method}",
        "Heat balance": " ".join(n.message for n in found.notes if n.kind == "biased_meter"),
        "Cleaning": advice(decision, name, clock, priced=prices is not None),
    }
    if decision.plan is not None:
        loss = decision.plan.daily_loss
        facts["Daily loss"] = f"{loss:,.2f} at the last reading, against a clean exchanger"
    return facts | {"Prices": str(prices or "")}


def _saving_in_words(stops: Stops, clock: Clock) -> str:
    start = "the last reading" if stops.next is None else time_text(clock, stops.next)
    end = "a year later" if stops.following is None else time_text(clock, stops.following)
    return f"The loss that cleaning at {start} avoids until {end}, less the price of the cleaning."


def _working(name: Hashable, record: ExchangerRecord, clock: Clock) -> pd.DataFrame:
    found, times = record.resistance, clock.times(record.time)
    columns = {"time": times, "state": found.state, "rf": found.rf, **found.working}
    return pd.DataFrame({"asset": name, **columns})


def _cycles(history: History, clock: Clock, days: float) -> pd.DataFrame:
    """Lives are in running time, so each one's dates are those of the rows that it holds."""
    whole, rows = history.asset.signal, []
    cleanings = [event for event in history.events if event.kind != "shutdown"]
    for number, life in enumerate((*history.past, history.current), 1):
        signal = life.signal
        times = whole.time[np.isin(whole.rows, signal.rows)]
        if life is history.current and not history.measured:
            times = np.array([history.origin])
        before = [event for event in cleanings if event.time <= times[0]]
        began = "record" if not before else "detected" if before[-1].detected else "declared"
        age = signal.time[-1] - (signal.time[0] if life.start is None else life.start)
        rows.append(
            (
                history.asset.name,
                number,
                times[0],
                times[-1],
                age * days,
                *signal.value[[0, -1]],
                began,
            )
        )
    columns = ["asset", "cycle", "start", "end", "running_days", "rf_start", "rf_end", "began"]
    cycles = pd.DataFrame(rows, columns=columns)
    return cycles.assign(start=clock.times(cycles["start"]), end=clock.times(cycles["end"]))


def advice(decision: Decision, name: object, clock: Clock, *, priced: bool) -> str:
    costs = cost_advice(decision, clock, priced=priced)
    return f"{instruction(decision, name, clock)} {costs}".strip()
