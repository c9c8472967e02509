"""What to do about one exchanger: its window, one date to act on, and what a cleaning saves."""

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
    FURTHEST,
    CleaningPlan,
    Course,
    DailyLoss,
    energy_loss,
    plan_cleaning,
    saving,
)
from wearcast.jobs.fouling.datasheet import Prices
from wearcast.jobs.fouling.historian import ExchangerRecord, unplanned
from wearcast.pipeline.models import AssetModel

_UNKNOWN = np.full(3, np.nan)


@dataclass(frozen=True)
class Stops:
    """Times on the clock: `today` (None if the times are not dates), the `next` stop, at which
    exchangers may be cleaned, and the `following` one, up to which savings are counted."""

    today: float | None
    next: float | None
    following: float | None


@dataclass(frozen=True, eq=False)
class Decision:
    """`act_by` is the one time to act on, and is never before `today`. It is the cheapest time, or
    the window's end once that has passed, unless Rf may reach its limit first. `reason` says which:
    "cost", "limit", "past_limit", or nothing if neither is in view.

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


def decide(result: Assessment, row: Any, record: ExchangerRecord, stops: Stops) -> Decision:
    """`row` is the exchanger's row of the assessment's table."""
    case, prices = result.models[row.asset], record.sheet.prices
    try:
        priced = Decision() if prices is None else _priced(result, case, record, prices, stops)
    except InputError as error:
        if len(result.models) == 1:
            raise
        priced = Decision(notes=(unplanned(error, row.asset),))
    today = case.now if stops.today is None else max(stops.today, case.now)
    _, best, latest = np.nan_to_num(priced.window, nan=np.inf, posinf=np.inf)
    cheapest, limit = best if best > today else latest, case.now + row.life_low
    due, reason = (limit, "limit") if limit <= max(cheapest, today) else (cheapest, "cost")
    if row.status == "past_limit":
        due, reason = case.now, "past_limit"
    if not np.isfinite(due):
        return priced
    overdue = bool(due < today or due <= case.now)
    return replace(priced, act_by=max(due, today), reason=reason, overdue=overdue, today=today)


def _priced(
    result: Assessment, case: AssetModel, record: ExchangerRecord, prices: Prices, stops: Stops
) -> Decision:
    history, days = case.history, _days(result.register.clock)
    stop = max(case.now if stops.next is None else stops.next, case.now)
    following = stop + DAYS_PER_YEAR / days if stops.following is None else stops.following
    reach = min(result.horizon, FURTHEST / days)
    course = Course.of(case, max(case.now + reach, following), days, result.settings.band)
    if course is None:
        return Decision()
    daily_loss = _daily_loss(record, history.asset.above, prices, days)
    plan = plan_cleaning(course, reach * days, daily_loss, prices)
    ahead = np.maximum(np.array([plan.earliest, plan.best, plan.latest]) - plan.age, 0) / days
    window = np.maximum(history.origin + history.elapsed(ahead), case.now)
    wait, end = history.running_time(np.array([stop, following])) * days
    saved = saving(course, wait, max(end - wait, 0), daily_loss, prices)
    notes = []
    if course.unseen:
        message = (
            "The record begins on a fouled exchanger, so its last cleaning is taken to have been "
            f"{course.unseen:.0f} days of running earlier. If you know it, give it in `events`."
        )
        notes.append(Note("assumed", message, history.asset.name))
    return Decision(plan=plan, window=window, saving=saved, notes=tuple(notes))


def _daily_loss(
    record: ExchangerRecord, limit: float | None, prices: Prices, days: float
) -> DailyLoss:
    """Lost duty is priced at the past year's inlets and flows, so that no one season decides."""
    found = record.resistance
    if prices.energy is not None and found.streams is not None:
        day = record.time[found.state == "running"] * days
        return energy_loss(found.streams.select(day >= day[-1] - DAYS_PER_YEAR), prices.energy)
    if prices.daily_loss_at_limit is None or limit is None:
        wanted = '"limit" (m²K/W), and "daily_loss_at_limit" (money a day) under [prices]'
        raise InputError(f"To price a resistance without tags, give {wanted}.", "exchanger")
    slope = prices.daily_loss_at_limit / limit
    return lambda rf: slope * rf


def _days(clock: Clock) -> float:
    if clock.days_per_unit is None:
        wanted = 'dates, or a unit in its header as in "Time (h)"'
        raise InputError(f"Prices are by the day, so the time column needs {wanted}.", "time")
    return clock.days_per_unit
