"""A decision about an exchanger in words, for the result's facts and for its report."""

from wearcast.core.measures.clock import Clock
from wearcast.core.measures.units import DAYS_PER_YEAR
from wearcast.jobs.fouling.cleaning import WINDOW_MARGIN
from wearcast.jobs.fouling.decision import Decision

INDEPENDENT = (
    "The exchangers are treated as independent. In a train, cleaning one changes the inlets of "
    "those after it, so their savings do not simply add up."
)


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
