"""An assessment: what to do and by when, the fleet, each asset, and the track record."""

import math
from collections.abc import Hashable
from dataclasses import dataclass
from functools import cached_property, partial
from typing import Any

import numpy as np
import pandas as pd

from wearcast.fleet.assessment import Assessment
from wearcast.report.chart import Chart
from wearcast.report.kinds import lives
from wearcast.report.kinds.common import pace_of, register_facts
from wearcast.report.parts import Charts, Column, Document, Section, Table, figures
from wearcast.report.text import (
    BEYOND,
    Pace,
    counted,
    exact,
    number,
    numbers,
    percent,
    titled,
    words,
)

_URGENT = 10
_ENDS = {"low": "Earliest", "median": "Median", "high": "Latest"}
_STATUSES = {
    "past_limit": "past the limit",
    "degrading": "degrading",
    "no_trend": "with no clear trend",
    "too_few_readings": "with too few readings",
}
_ADVICE = {"remeasure": "Re-measure: the last reading is suspect.", "speed_up": "It has sped up."}


def describe(result: Assessment) -> Document:
    view = View(result)
    return Document(
        "Remaining life" if view.limited else "Rates and forecasts",
        view.headline(),
        [*view.actions(), *view.fleet(), view.assets(), view.track_record()],
        result.table,
        result.notes,
        view.facts(),
        result.register.sources,
        values={"level": result.settings.level, "track_record": str(result.track_record)},
    )


@dataclass(frozen=True)
class View:
    """The parts of an assessment's report. The jobs built on `assess` use them too."""

    result: Assessment

    @cached_property
    def pace(self) -> Pace:
        return pace_of(self.result.register)

    @property
    def rows(self) -> pd.DataFrame:
        return self.result.table

    @property
    def limited(self) -> bool:
        return bool(self.rows["limit"].notna().any())

    def headline(self) -> list[str]:
        rows, counts = self.rows, self.rows["status"].value_counts()
        tally = ", ".join(f"{counts[s]:,} {text}" for s, text in _STATUSES.items() if s in counts)
        tally = f"{counted(len(rows), 'asset')}: {tally}."
        if not self.limited:
            return [tally, "No limit was given, so there are rates and forecasts but no lives."]
        spent, said = rows[rows["status"] == "past_limit"], []
        if len(spent):
            who = exact(spent["asset"].iloc[0]) if len(spent) == 1 else f"{len(spent):,} assets"
            said = [f"{who} {'is past its' if len(spent) == 1 else 'are past their'} limit."]
        waiting = rows[(rows["status"] != "past_limit") & rows["life_low"].notna()]
        if len(waiting):
            said.append(self._next(next(waiting.itertuples()), "other " if said else ""))
        return [*(said or ["There is not enough data to give a life."]), tally]

    def _next(self, row: Any, other: str) -> str:
        if math.isinf(row.life_low):
            horizon = self.pace.length(self.result.horizon)
            return f"No {other}asset is likely to reach its limit within the horizon of {horizon}."
        name = exact(row.asset)
        return f"{'Next, ' if other else ''}{name} {self._outlook(row)}."

    def _outlook(self, row: Any) -> str:
        calendar = self.pace.clock.calendar
        middle = BEYOND if math.isinf(row.life_median) else self._when(row, "median")
        soon = "as early as" if calendar else "in as little as"
        return f"may reach its limit {soon} {self._when(row, 'low')} (median {middle})"

    def _when(self, row: Any, end: str) -> str:
        if self.pace.clock.calendar:
            return self.pace.date(getattr(row, f"date_{end}"))
        life = self.pace.length(getattr(row, f"life_{end}"))
        return life if self.pace.unit else f"{life} time units"

    def actions(self) -> list[Section]:
        if not self.limited:
            return []
        spent = self.rows["status"] == "past_limit"
        rows = self.rows.head(_URGENT + min(spent.sum(), _URGENT))
        columns = [
            Column("Asset", rows["asset"], exact),
            Column("What to do", list(map(self._advice, rows.itertuples()))),
            *self.life_columns(rows),
        ]
        table = Table(columns, "asset", spent[: len(rows)])
        rest = len(self.rows) - len(rows)
        more = [f"The fleet's table lists the {counted(rest, 'other asset')}."] if rest else []
        return [Section("What to do and by when", [table, self._key(), *more])]

    def _advice(self, row: Any) -> str:
        if row.status == "past_limit":
            advice = "Act now: it is past its limit."
        elif math.isnan(row.life_low):
            advice = (
                "Give it a limit." if math.isnan(row.limit) else "Not enough data: measure again."
            )
        elif math.isinf(row.life_low):
            advice = "Nothing is due: its life is beyond the horizon."
        else:
            by = "by" if self.pace.clock.calendar else "within"
            advice = f"Inspect {by} {self._when(row, 'low')}."
            advice += " Few readings: measure again." if row.status == "too_few_readings" else ""
        return " ".join([advice, *(_ADVICE[f] for f in row.flags.split(", ") if f in _ADVICE)])

    def _key(self) -> str:
        settings, pace = self.result.settings, self.pace
        start = "the last reading" if settings.as_of is None else pace.clock.text(settings.as_of)
        what = "when the limit is reached" if pace.clock.calendar else f"life, counted from {start}"
        return (
            f"Earliest to latest is the {percent(settings.level)} interval of {what}. "
            f"The horizon is {pace.length(self.result.horizon)} after {start}."
        )

    def life_columns(self, rows: pd.DataFrame, beyond: str = BEYOND) -> list[Column]:
        """The three ends of life, as dates where the data has dates."""
        pace, columns = self.pace, []
        written = pace.date if pace.clock.calendar else numbers(rows["life_median"])
        for end, label in _ENDS.items():
            life = rows[f"life_{end}"]
            values = rows[f"date_{end}"] if pace.clock.calendar else life
            values = values.astype(object).mask(np.isinf(life), beyond)
            label = label if pace.clock.calendar else titled(f"{label} life", pace.unit)
            columns.append(figures(label, values, lambda v: v if v == beyond else written(v)))
        return columns

    def fleet(self) -> list[Section]:
        rows, result = self.rows, self.result
        timed = rows[np.isfinite(rows["life_low"])]
        waiting = timed[timed["status"] != "past_limit"]
        # Where those past their limit would fill the chart, it shows the ones that come next.
        shown = waiting if len(waiting) and len(timed) - len(waiting) > lives.ROWS / 2 else timed
        chart, shown = (lives.life_chart, shown) if len(waiting) else (lives.rate_chart, rows)
        draws: dict[Hashable, Any] = {"overview": partial(chart, result, shown, self.pace)}
        if len(waiting) > lives.ROWS:
            draws["workload"] = partial(lives.count_chart, result, timed, self.pace)
        parts: list[Any] = [Charts(draws)] if len(rows) > 1 else []
        parts += [self.table(), *([self._key()] if self.limited else [])]
        return [Section("The fleet" if len(rows) > 1 else "The asset", parts, brief=True)]

    def table(self) -> Table:
        rows, pace, unit = self.rows, self.pace, self.result.register.unit
        level, rate = numbers(rows["estimate"]), numbers(rows["rate"] * pace.size)
        last = pace.date if pace.clock.calendar else exact
        columns = [
            Column("Asset", rows["asset"], exact),
            *([Column("Group", rows["group"], exact, spare=True)] if "group" in rows else []),
            Column(
                "Status", rows["status"], lambda status: words(status.removesuffix("_readings"))
            ),
            figures(titled("Level", unit), rows["estimate"], level, spare=self.limited),
            figures(f"Rate ({pace.per(unit)})", rows["rate"] * pace.size, rate),
        ]
        if self.limited:
            columns += self.life_columns(rows, "beyond")
            columns.append(figures(titled("Limit", unit), rows["limit"], level, spare=True))
        else:
            columns += [
                figures(f"Rate, {end}", rows[f"rate_{end}"] * pace.size, rate)
                for end in ("low", "high")
            ]
        columns += [
            figures("Readings", rows["readings"], "{:,}".format, spare=True),
            figures("Last read", rows["last_time"], last, spare=True),
        ]
        if rows["flags"].any():
            columns.append(Column("Flags", rows["flags"], words, spare=True))
        return Table(columns, "asset", rows["status"] == "past_limit", searched=len(rows) > 1)

    def assets(self, names: Any = None, title: str = "Each asset") -> Section:
        """A chart for each asset, the most urgent first."""
        places = {name: place for place, name in enumerate(self.rows["asset"])}
        order = places if names is None else names
        return Section(
            title, [Charts({name: partial(self._chart, places[name]) for name in order})]
        )

    def _chart(self, place: int) -> Chart:
        row: Any = next(self.rows.iloc[[place]].itertuples())
        said = [f"{words(row.status).capitalize()}."]
        if not math.isnan(row.rate):
            said.append(
                f"Rate {number(row.rate * self.pace.size)} {self.pace.per(self.result.register.unit)}."
            )
        if math.isinf(row.life_low):
            said.append("Its life is beyond the horizon.")
        elif row.status != "past_limit" and not math.isnan(row.life_low):
            said.append(f"It {self._outlook(row)}.")
        return lives.asset_chart(self.result, row.asset, " ".join(said))

    def track_record(self) -> Section:
        return Section("Track record", [str(self.result.track_record)], brief=True)

    def facts(self) -> dict[str, str]:
        register, settings = self.result.register, self.result.settings
        facts = register_facts(register)
        unit = register.clock.unit or "the time column's unit"
        facts["Exported figures"] = (
            f"Lives are in {unit}, and rates are {Pace(register.clock, register.clock.unit).per(register.unit)}. "
            'A life of "inf" (null in JSON) is beyond the horizon.'
        )
        if self.limited:
            limits = self.rows["limit"].dropna().unique()
            limit = exact(float(limits[0])) if len(limits) == 1 else "each asset's own limit"
            facts["Limit"] = (
                f"Readings must stay {'below' if register.rising else 'above'} {limit}."
            )
        if settings.as_of is not None:
            facts["As of"] = f"{register.clock.text(settings.as_of)}; later readings are left out."
        return facts | {
            "Method": f"{settings.method_name}, seed {settings.seed}",
            "Intervals": f"{percent(settings.level)}, for the true level without the noise of a reading.",
            "Horizon": self.pace.length(self.result.horizon),
            "Conditions": "Forecasts hold only while service goes on as in the record, or as planned.",
        }
