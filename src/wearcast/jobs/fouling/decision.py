"""What to do about one exchanger: its window, one date to act on, its saving, and the advice."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from wearcast.core.arrays import FloatArray
from wearcast.core.errors import InputError
from wearcast.core.measures.clock import Clock
from wearcast.core.measures.units import DAYS_PER_YEAR
from wearcast.core.notes import Note
from wearcast.fleet.assessment import Assessment
from wearcast.jobs.fouling.cleaning import (
    WINDOW_MARGIN,
    CleaningPlan,
    DailyLoss,
    FoulingCycle,
    energy_loss,
)
from wearcast.jobs.fouling.datasheet.equipment import Prices
from wearcast.jobs.fouling.historian.records import ExchangerRecord, no_plan_note
from wearcast.pipeline.models import AssetModel

_FURTHEST_DAYS = 10 * DAYS_PER_YEAR  # Any exchanger is opened for inspection within this time.
_UNKNOWN = np.full(3, np.nan)
INDEPENDENT = (
    "The exchangers are treated as independent. In a train, cleaning one changes the inlets of "
    "those after it, so their savings do not simply add up."
)


@dataclass(frozen=True)
class Stops:
    """Times on the register's clock. Each is None if neither the options nor a calendar give it.

    Exchangers may be cleaned at the `next` stop, and savings count up to the `following` one.
    """

    today: float | None
    next: float | None
    following: float | None

    @classmethod
    def of(
        cls, options: Mapping[str, Any], clock: Clock, today: float | None, last_reading: float
    ) -> "Stops":
        """By default the next stop is today, and the following one is a year after it."""
        stop = None if today is None else max(today, last_reading)
        if options["stop"] is not None:
            stop = clock.number(options["stop"], "stop")
            if stop < last_reading - clock.calendar:  # A date may be the day of the last reading.
                last = clock.text(last_reading)
                message = f"`stop` is before the last reading, {last}. Give a later time."
                raise InputError(message, "stop")
        days = clock.days_per_unit
        following = None if stop is None or days is None else stop + DAYS_PER_YEAR / days
        if options["following_stop"] is not None:
            following = clock.number(options["following_stop"], "following_stop")
            period = following - (last_reading if stop is None else stop)
            if not 0 < period * (days or 1) <= _FURTHEST_DAYS:
                message = "`following_stop` must be after `stop`, by at most ten years."
                raise InputError(message, "following_stop")
        return cls(today, stop, following)


@dataclass(frozen=True, eq=False)
class Decision:
    """`act_by` is the one time to act on, and is never before `today`.

    It is the cheapest time, or the window's end once that has passed, unless Rf may reach its limit
    first. `reason` says which: "cost", "limit", "past_limit", or nothing if neither is in view.
    `window` has the earliest, best and latest of the cheap times, and `saving` the low end, median
    and high end of the money saved by cleaning at the next stop.
    """

    act_by: float = np.nan
    reason: str = ""
    overdue: bool = False
    today: float = -np.inf
    plan: CleaningPlan | None = None
    window: FloatArray = field(default_factory=_UNKNOWN.copy)
    saving: FloatArray = field(default_factory=_UNKNOWN.copy)
    notes: tuple[Note, ...] = ()


def decide(
    assessment: Assessment, row: Any, record: ExchangerRecord | None, stops: Stops
) -> Decision:
    """`row` is the exchanger's row of the assessment's table."""
    if record is None:
        return Decision()
    model = assessment.models[row.asset]
    try:
        on_cost = _on_cost_alone(assessment, model, record, stops)
    except InputError as error:
        if len(assessment.models) == 1:
            raise
        on_cost = Decision(notes=(no_plan_note(error, row.asset),))
    today = _not_before(model.now, stops.today)
    _, best, latest = np.nan_to_num(on_cost.window, nan=np.inf, posinf=np.inf)
    cheapest, at_limit = best if best > today else latest, model.now + row.life_low
    if row.status == "past_limit":
        due, reason = model.now, "past_limit"
    elif at_limit <= max(cheapest, today):
        due, reason = at_limit, "limit"
    else:
        due, reason = cheapest, "cost"
    if not np.isfinite(due):
        return on_cost
    overdue = bool(due < today or due <= model.now)
    return replace(on_cost, act_by=max(due, today), reason=reason, overdue=overdue, today=today)


def _on_cost_alone(
    assessment: Assessment, model: AssetModel, record: ExchangerRecord, stops: Stops
) -> Decision:
    """A decision with its plan, window and saving, but no time to act on yet."""
    history, prices = model.history, record.sheet.prices
    if prices is None:
        return Decision()
    if (days := assessment.register.clock.days_per_unit) is None:
        wanted = 'dates, or a unit in its header as in "Time (h)"'
        raise InputError(f"Prices are by the day, so the time column needs {wanted}.", "time")
    stop = _not_before(model.now, stops.next)
    following = stop + DAYS_PER_YEAR / days if stops.following is None else stops.following
    horizon = min(assessment.horizon, _FURTHEST_DAYS / days)
    until = max(model.now + horizon, following)
    if (cycle := FoulingCycle.of(model, until, days, assessment.settings.band)) is None:
        return Decision()

    daily_loss = _daily_loss(record, prices, history.asset.above, days)
    plan = cycle.plan(horizon * days, daily_loss, prices)
    ahead = np.maximum(np.array([plan.earliest, plan.best, plan.latest]) - plan.age, 0) / days
    window = np.maximum(history.origin + history.elapsed(ahead), model.now)
    wait, end = history.running_time(np.array([stop, following])) * days
    saving = cycle.avoided_loss(wait, max(end - wait, 0), daily_loss) - prices.cleaning
    message = (
        "The record begins on a fouled exchanger, so its last cleaning is taken to have been "
        f"{cycle.unrecorded:.0f} days of running earlier. If you know it, give it in `events`."
    )
    notes = (Note("assumed", message, history.asset.name),) if cycle.unrecorded else ()
    return Decision(plan=plan, window=window, saving=saving, notes=notes)


def _daily_loss(
    record: ExchangerRecord, prices: Prices, limit: float | None, days_per_unit: float
) -> DailyLoss:
    """Lost duty is priced at the past year's inlets and flows, so that no one season decides."""
    resistance = record.resistance
    if prices.energy is not None and resistance.streams is not None:
        day = record.time[resistance.running] * days_per_unit
        return energy_loss(resistance.streams.select(day >= day[-1] - DAYS_PER_YEAR), prices.energy)
    if prices.daily_loss_at_limit is None or limit is None:
        wanted = '"limit" (m²K/W), and "daily_loss_at_limit" (money a day) under [prices]'
        raise InputError(f"To price a resistance without tags, give {wanted}.", "exchanger")
    slope = prices.daily_loss_at_limit / limit
    return lambda rf: slope * rf


def _not_before(now: float, time: float | None) -> float:
    return now if time is None else max(time, now)


def time_text(clock: Clock, time: float) -> str:
    """A date without its time of day, or a number with its unit."""
    return clock.text(time).split(" ")[0] if clock.calendar else f"{time:.4g} {clock.unit}".strip()


def instruction(decision: Decision, name: object, clock: Clock) -> str:
    """When to clean the exchanger and why, or nothing if no cleaning is in view."""
    if not decision.reason:
        return ""
    due = time_text(clock, decision.act_by)
    if decision.reason == "past_limit":
        return f"Clean {name} now: its fouling is past the limit."
    if decision.reason == "limit" and decision.overdue:
        return f"Clean {name} now: its fouling may already have reached the limit."
    if decision.reason == "limit":
        return f"Clean {name} by {due}, when its fouling may first reach the limit."
    if decision.overdue:
        return f"Clean {name} now: the cheap window has closed."
    if decision.act_by == decision.window[2]:
        return f"Clean {name} by {due}, when the cheap window closes."
    return f"Clean {name} {'on' if clock.calendar else 'at'} {due}, which is the cheapest time."


def cost_advice(decision: Decision, clock: Clock, *, priced: bool) -> str:
    """What the prices say, whatever the limit. It is empty if the exchanger is not `priced`."""
    plan = decision.plan
    if plan is None:
        return "There are too few readings in this cycle to price a cleaning." if priced else ""
    if not plan.pays:
        longest = plan.curve["run_days"].iloc[-1]
        if longest < DAYS_PER_YEAR:
            return f"It is too early to weigh the costs: the forecast covers {longest:.3g} days."
        return f"On cost alone, cleaning does not pay in any run of up to {longest:,.0f} days."
    start, best, end = (time_text(clock, time) for time in decision.window)
    has_opened, best_has_passed, has_closed = decision.window <= decision.today
    margin = f"at most {WINDOW_MARGIN:.0%} more"
    if best_has_passed:
        return (
            f"The cheapest run was {plan.best:.0f} days, and it had run {plan.age:.0f} at the last "
            f"reading. Cleaning costs {margin} up to day {plan.latest:.0f}"
            + ("." if has_closed else f", which is {end}.")
        )
    return (
        f"{'The' if decision.reason == 'cost' else 'On cost alone, the'} window is from "
        f"{'now' if has_opened else start} to {end}: cleaning then costs {margin} "
        f"than at its best ({best}, after {plan.best:.0f} days of running)."
    )
