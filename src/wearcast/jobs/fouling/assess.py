"""The next cleaning for a heat exchanger."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Unpack

import numpy as np
import pandas as pd

from wearcast.core.arrays import FloatArray
from wearcast.core.clock import DAYS_PER_YEAR, Clock
from wearcast.core.errors import InputError
from wearcast.core.options import Readings, picked, with_options
from wearcast.core.progress import Progress, silent
from wearcast.fleet.assess import assess_register
from wearcast.fleet.assessment import Assessment
from wearcast.jobs.fouling.cleaning import (
    WINDOW,
    CleaningPlan,
    DailyLoss,
    energy_loss,
    plan_cleaning,
)
from wearcast.jobs.fouling.datasheet import Prices, read_datasheet
from wearcast.jobs.fouling.historian import Historian, read_historian
from wearcast.jobs.fouling.interface import ExchangerFile, FoulingOptions
from wearcast.jobs.result import JobResult
from wearcast.pipeline.cases import Case
from wearcast.pipeline.options import WorkerOptions
from wearcast.pipeline.settings import Settings
from wearcast.pipeline.workers import Workers
from wearcast.screening.history import History
from wearcast.tables.options import ReadingOptions
from wearcast.tables.reader import load


@dataclass(frozen=True, eq=False, repr=False)
class FoulingResult(JobResult):
    """`table` has one row. `resistance` has one for each row of the historian, with the working,
    and `cycles` one for each run between cleanings. `cleaning` is None without prices."""

    resistance: pd.DataFrame
    cycles: pd.DataFrame
    cleaning: CleaningPlan | None
    biased_meter: str | None

    @property
    def tables(self) -> Mapping[str, pd.DataFrame]:
        return {"cycles": self.cycles}


@with_options
def assess_fouling(
    table: Readings,
    exchanger: ExchangerFile = None,
    *,
    progress: Progress = silent,
    **options: Unpack[FoulingOptions],
) -> FoulingResult:
    """Work out an exchanger's fouling resistance, when it will reach its limit, and when to clean.

    The table is a historian's export. Cleanings and shutdowns that are not declared are detected.
    """
    as_of = options["as_of"]
    datasheet = read_datasheet({} if exchanger is None else exchanger)
    source = load(table, **picked(ReadingOptions, options))
    historian = read_historian(
        source,
        datasheet,
        time=options["time"],
        value=options["value"],
        above=options["above"],
        events=options["events"],
        as_of=as_of,
    )
    settings = Settings.of(options, historian.register.clock, "fouling")
    workers = Workers(**picked(WorkerOptions, options), progress=progress)
    assessment = assess_register(historian.register, settings, workers)
    return _decided(assessment, historian, datasheet.prices)


def _decided(assessment: Assessment, historian: Historian, prices: Prices | None) -> FoulingResult:
    [case], found = assessment.cases.values(), historian.resistance
    clock = assessment.register.clock
    cycles = _cycles(case.history, clock, historian.days or np.nan)
    table = assessment.table.assign(cycles=len(cycles), cycle_days=cycles["running_days"].iloc[-1])
    facts, plan = {"Fouling resistance": f"From {found.method}"}, None
    if found.biased_meter:
        facts["Heat balance"] = " ".join(n.message for n in found.notes if n.kind == "biased_meter")
    if prices is not None:
        days = _days(historian)
        plan = plan_cleaning(case, assessment.horizon, days, _daily_loss(historian, prices), prices)
        facts["Cleaning"] = "There are too few readings in this cycle to tell."
        if plan is not None:
            window = _window(plan, case, days)
            ends = ("clean_from", "clean_best", "clean_until")
            dates = dict(zip(ends, clock.whole_days(window), strict=True))
            table = table.assign(daily_loss=plan.daily_loss, cleaning_pays=plan.pays, **dates)
            facts["Cleaning"] = _advice(plan, window, case.now + table["life_low"].iloc[0], clock)
            facts["Daily loss"] = f"{plan.daily_loss:,.2f} now, against a clean exchanger"
        facts["Prices"] = str(prices)
    times = clock.times(historian.time)
    rows = pd.DataFrame({"time": times, "state": found.state, "rf": found.rf, **found.working})
    notes = assessment.notes
    return FoulingResult(assessment, table, notes, facts, rows, cycles, plan, found.biased_meter)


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
        rows.append((number, times[0], times[-1], age * days, *signal.value[[0, -1]], began))
    columns = ["cycle", "start", "end", "running_days", "rf_start", "rf_end", "began"]
    cycles = pd.DataFrame(rows, columns=columns)
    return cycles.assign(start=clock.times(cycles["start"]), end=clock.times(cycles["end"]))


def _daily_loss(historian: Historian, prices: Prices) -> DailyLoss:
    """Lost duty is priced at the past year's inlets and flows, so that no one season decides."""
    found, limit = historian.resistance, historian.register.assets[0].limit
    if prices.energy is not None and found.streams is not None:
        days = historian.time[found.state == "running"] * _days(historian)
        return energy_loss(found.streams.select(days >= days[-1] - DAYS_PER_YEAR), prices.energy)
    if prices.daily_loss_at_limit is None or limit is None:
        wanted = '"limit" (m²K/W), and "daily_loss_at_limit" (money a day) under [prices]'
        raise InputError(f"To price a resistance without tags, give {wanted}.", "exchanger")
    slope = prices.daily_loss_at_limit / limit
    return lambda rf: slope * rf


def _days(historian: Historian) -> float:
    if historian.days is None:
        wanted = 'dates, or a unit in its header as in "Time (h)"'
        raise InputError(f"Prices are by the day, so the time column needs {wanted}.", "time")
    return historian.days


def _window(plan: CleaningPlan, case: Case, days: float) -> FloatArray:
    """The earliest, best and latest times on the clock. One that has passed becomes now."""
    ahead = np.maximum(np.array([plan.earliest, plan.best, plan.latest]) - plan.age, 0) / days
    return np.maximum(case.history.origin + case.history.elapsed(ahead), case.now)


def _advice(plan: CleaningPlan, window: FloatArray, limit_time: float, clock: Clock) -> str:
    def when(time: float) -> str:
        return clock.text(time).split(" ")[0]

    if not plan.pays:
        longest = plan.curve["run_days"].iloc[-1]
        advice = f"Cleaning does not pay in any run of up to {longest:,.0f} days."
        if longest < DAYS_PER_YEAR:
            advice = f"It is too early to tell: the forecast covers only {longest:.3g} days."
    elif plan.best <= plan.age:
        advice = f"Clean now: the best run was {plan.best:.0f} days and this is day {plan.age:.0f}."
    else:
        advice = (
            f"Best at {when(window[1])}, after {plan.best:.0f} days of running. From "
            f"{when(window[0])} to {when(window[2])} costs at most {WINDOW:.0%} more."
        )
    if limit_time < window[2]:
        advice += f" Whatever the cost, Rf may be at its limit from {when(limit_time)}."
    return advice
