"""The result of `assess_fouling`: its tables, and its facts in words."""

from collections.abc import Hashable, Iterator, Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from wearcast.core.measures.clock import Clock
from wearcast.core.source import cited
from wearcast.fleet.assessment import Assessment
from wearcast.jobs.fouling.cleaning import CleaningPlan
from wearcast.jobs.fouling.decision import (
    INDEPENDENT,
    Decision,
    Stops,
    cost_advice,
    decide,
    instruction,
    time_text,
)
from wearcast.jobs.fouling.heat.balance import NO_FAULT
from wearcast.jobs.fouling.historian.records import ExchangerRecord
from wearcast.jobs.result import JobResult
from wearcast.screening.history import History

Records = Mapping[Hashable, ExchangerRecord]
Decisions = Mapping[Hashable, Decision]


@dataclass(frozen=True, eq=False, repr=False)
class FoulingResult(JobResult):
    """`table` has a row for each exchanger, with the largest saving first where there are prices.

    `resistance` has one for each exchanger and row of the historian, with the working, and `cycles`
    one for each run between cleanings. `decisions` are by name.
    """

    resistance: pd.DataFrame
    cycles: pd.DataFrame
    decisions: Decisions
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
        """The lists besides `table` that are exported, by name."""
        return {"cycles": self.cycles}


def fouling_result(assessment: Assessment, records: Records, stops: Stops) -> FoulingResult:
    clock = assessment.register.clock
    decisions = {
        row.asset: decide(assessment, row, records.get(row.asset), stops)
        for row in assessment.table.itertuples()
    }
    histories = [assessment.models[name].history for name in records]
    cycles = pd.DataFrame([row for history in histories for row in _cycles(history, clock)])
    cycles = cycles.assign(start=clock.times(cycles["start"]), end=clock.times(cycles["end"]))
    table = _exchanger_table(assessment, records, decisions, cycles)
    notes = [*assessment.notes, *(note for each in decisions.values() for note in each.notes)]
    resistances = []
    for name, record in records.items():
        found, times = record.resistance, clock.times(record.time)
        columns = {"asset": name, "time": times, "state": found.state, "rf": found.rf}
        resistances.append(pd.DataFrame({**columns, **found.working}))
    return FoulingResult(
        assessment,
        table,
        cited(notes, assessment.register.sources),
        _facts(table, records, decisions, stops, clock),
        pd.concat(resistances, ignore_index=True),
        cycles,
        decisions,
        stops,
    )


def _exchanger_table(
    assessment: Assessment, records: Records, decisions: Decisions, cycles: pd.DataFrame
) -> pd.DataFrame:
    """The assessment's table with each decision, in order of saving or else of date."""
    clock, names, decided = assessment.register.clock, assessment.table["asset"], decisions.values()
    last_cycles = cycles.drop_duplicates("asset", keep="last").set_index("asset").reindex(names)
    faults = [records[name].resistance.fault if name in records else NO_FAULT for name in names]
    table = assessment.table.assign(
        act_by=clock.whole_days(np.array([decision.act_by for decision in decided])),
        act_reason=[decision.reason for decision in decided],
        overdue=[decision.overdue for decision in decided],
        biased_meter=[fault.meter for fault in faults],
        meter_fault=[fault.symptom for fault in faults],
        cycles=last_cycles["cycle"].fillna(0).to_numpy(int),
        cycle_days=last_cycles["running_days"].to_numpy(),
    )
    plans = [decision.plan for decision in decided]
    if not any(plans):
        return table.sort_values("act_by", kind="stable", ignore_index=True)
    table["daily_loss"] = [plan.daily_loss if plan else np.nan for plan in plans]
    table["cleaning_pays"] = [bool(plan and plan.pays) for plan in plans]
    for at, column in enumerate(("clean_from", "clean_best", "clean_until")):
        table[column] = clock.whole_days(np.array([decision.window[at] for decision in decided]))
    table[["saving_low", "saving", "saving_high"]] = [decision.saving for decision in decided]
    table = table.sort_values("saving", ascending=False, kind="stable", ignore_index=True)
    return table.assign(rank=np.arange(1, len(table) + 1))


def _cycles(history: History, clock: Clock) -> Iterator[dict[str, Any]]:
    """A row for each run between cleanings."""
    record = history.asset.signal
    cleanings = [event for event in history.events if event.kind != "shutdown"]
    for number, cycle in enumerate((*history.past, history.current), 1):
        # A cycle's own times leave out shutdowns, so its dates are taken from the record.
        times = record.time[np.isin(record.rows, cycle.signal.rows)]
        if cycle is history.current and not history.measured:
            times = np.array([history.origin])
        before = [event for event in cleanings if event.time <= times[0]]
        yield {
            "asset": history.asset.name,
            "cycle": number,
            "start": times[0],
            "end": times[-1],
            "running_days": cycle.age * (clock.days_per_unit or np.nan),
            "rf_start": cycle.signal.value[0],
            "rf_end": cycle.signal.value[-1],
            "began": "record" if not before else "detected" if before[-1].detected else "declared",
        }


def _facts(
    table: pd.DataFrame, records: Records, decisions: Decisions, stops: Stops, clock: Clock
) -> dict[str, str]:
    def advice(name: Hashable) -> str:
        priced = name in records and records[name].sheet.prices is not None
        costs = cost_advice(decisions[name], clock, priced=priced)
        return f"{instruction(decisions[name], name, clock)} {costs}".strip()

    if len(table) > 1:
        facts = {"Exchangers": INDEPENDENT} | {str(name): advice(name) for name in table["asset"]}
    else:
        [(name, record)] = records.items()
        facts = {
            "Fouling resistance": f"From {record.resistance.method}",
            "Heat balance": record.resistance.fault.message,
            "Cleaning": advice(name),
        }
        if plan := decisions[name].plan:
            loss = f"{plan.daily_loss:,.2f}"
            facts["Daily loss"] = f"{loss} at the last reading, against a clean exchanger"
        facts["Prices"] = str(record.sheet.prices or "")
    if "saving" in table:
        start = "the last reading" if stops.next is None else time_text(clock, stops.next)
        end = "a year later" if stops.following is None else time_text(clock, stops.following)
        facts["Saving"] = (
            f"The loss that cleaning at {start} avoids until {end}, less the price of the cleaning."
        )
    return {label: fact for label, fact in facts.items() if fact}
