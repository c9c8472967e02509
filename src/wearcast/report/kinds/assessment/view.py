"""What the reports of an assessment, a thickness register and exchangers say of the forecast."""

import math
from dataclasses import replace
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from wearcast.core.forecast import ENDS
from wearcast.core.measures.clock import today, today_on
from wearcast.fleet.assessment import Assessment
from wearcast.report.kinds.common import (
    as_of_text,
    coverage_too_low,
    end_of_life,
    first_row,
    life_columns,
    register_facts,
    time_scale,
    track_record_values,
)
from wearcast.report.parts import Column, Document, Section, figures
from wearcast.report.text import (
    TimeScale,
    exact,
    in_words,
    number,
    on_date,
    percent,
    quantity,
    reading_format,
    reading_text,
    with_unit,
)

# An asset's status comes from its readings alone. Its standing also allows for today's date.
PAST_LIMIT, OVERDUE, DUE_SOON = "past limit", "overdue", "due soon"
_SOON = 0.2  # An asset is due soon within this share of the longest record.


class AssessmentView:
    """An assessment as it stands today, or at its `as_of`."""

    def __init__(self, result: Assessment) -> None:
        table, register, as_of = result.table, result.register, result.settings.as_of
        self.result, self.unit, self.as_of = result, register.unit, as_of
        self.clock, self.scale = register.clock, time_scale(register)
        self.rate_unit = self.scale.rate_unit(self.unit)
        self.horizon = self.scale.length(result.horizon)
        self.has_limits = bool(table["limit"].notna().any())
        self.reading = reading_format(table["last_reading"], table["limit"])
        calendar = self.clock.calendar
        self.as_of_date = self.clock.times(as_of)[0] if calendar and as_of is not None else None
        # Times such as 2024 stand for calendar years, so they have a today, as dates do.
        self._in_calendar_years = (
            self.clock.unit == "years" and table["last_time"].dropna().between(1900, 2200).all()
        )
        self.today = today_on(self.clock, as_of) if calendar else None
        if self._in_calendar_years and as_of is None:
            self.today = today().year + today().timetuple().tm_yday / 366

    @cached_property
    def soon(self) -> float:
        """How near the earliest end of life must be for an asset to be due soon."""
        longest = max(asset.signal.span for asset in self.result.register.assets)
        return self.scale.rounded(_SOON * longest)[0]

    @property
    def soon_text(self) -> str:
        return self.scale.rounded(self.soon)[1]

    @cached_property
    def rows(self) -> pd.DataFrame:
        """The table with each asset's `standing`: first those past their limit, the furthest past
        first, and then the rest by the time that they have left."""
        rows = self.result.table
        left = life = rows["life_low"].to_numpy(float)
        if self.today is not None:
            left = life + [self.result.models[name].now for name in rows["asset"]] - self.today
        past, overdue = (rows["status"] == "past_limit").to_numpy(), (left < 0) | (life == 0)
        standing = np.select(
            [past, overdue, left <= self.soon],
            [PAST_LIMIT, OVERDUE, DUE_SOON],
            rows["status"].map(in_words).to_numpy(str),
        )
        excess = (rows["last_reading"] - rows["limit"]).abs()
        order = np.lexsort((np.where(past, -excess, left), ~(past | overdue), ~past))
        return rows.assign(standing=standing).take(order)

    @cached_property
    def past_limit(self) -> pd.DataFrame:
        return self.rows[self.rows["standing"] == PAST_LIMIT]

    @cached_property
    def overdue(self) -> pd.DataFrame:
        return self.rows[self.rows["standing"] == OVERDUE]

    @cached_property
    def due_soon(self) -> pd.DataFrame:
        return self.rows[self.rows["standing"] == DUE_SOON]

    @cached_property
    def upcoming(self) -> Any:
        """The row of the first asset whose earliest end of life is still ahead, if there is one."""
        row = first_row(self.rows.iloc[len(self.past_limit) + len(self.overdue) :])
        return None if row is None or math.isnan(row.life_low) else row

    @cached_property
    def without_life(self) -> list[Any]:
        """The assets that have a limit, but too little data for a life."""
        rows = self.rows
        return rows["asset"][rows["life_low"].isna() & rows["limit"].notna()].tolist()

    def flagged(self, kind: str) -> list[Any]:
        """The assets that have a note of this kind, the most urgent first."""
        return [name for name, flags in self._flags if kind in flags]

    @cached_property
    def _flags(self) -> list[tuple[Any, str]]:
        return list(zip(self.rows["asset"].tolist(), self.rows["flags"].tolist(), strict=True))

    def has_passed(self, row: Any, end: str) -> bool:
        """Whether the "low" or "median" end of an asset's life is before today."""
        time = self.result.models[row.asset].now + getattr(row, f"life_{end}")
        return self.today is not None and time < self.today

    def was_read_past_limit(self, row: Any) -> bool:
        """Only a reading shows that an asset is past its limit. Otherwise it is a forecast."""
        current = self.result.models[row.asset].history.current
        return bool(current.margins(np.array(row.last_reading)) <= 0)

    def quantity(self, reading: float) -> str:
        return quantity(self.reading(reading), self.unit)

    def read_on(self, row: Any) -> str:
        """When an asset was last read, as in "on 2026-10-02", "in 2024" or "at 300 hours"."""
        if self.clock.calendar:
            return on_date(row.last_time, self.as_of_date)
        if self._in_calendar_years:
            return f"in {exact(row.last_time)}"
        return f"at {quantity(exact(row.last_time), self.scale.unit)}"

    def within(self, row: Any) -> str:
        """The earliest end of a life that has no date, as in "300 hours of its last reading"."""
        start = as_of_text(self.clock, self.as_of, "its last reading")
        return f"{end_of_life(row, 'low', self.scale)} of {start}"

    def may_reach_limit(self, row: Any) -> str:
        """The rest of a sentence on when an asset may reach its limit."""
        median = end_of_life(row, "median", self.scale)
        median = "beyond the forecast" if math.isinf(row.life_median) else median
        if not row.life_low:
            return f"may already have reached its limit (median {median})"
        verb = "may have reached" if self.has_passed(row, "low") else "may reach"
        if self.clock.calendar:
            return f"{verb} its limit as early as {self.scale.date(row.date_low)} (median {median})"
        return f"{verb} its limit within {self.within(row)} (median {median})"

    def caption(self, row: Any) -> str:
        """An asset's status, rate and life."""
        sentences = [f"{in_words(row.status).capitalize()}."]
        if not math.isnan(row.rate):
            sentences.append(f"Rate {number(row.rate * self.scale.size)} {self.rate_unit}.")
        if math.isinf(row.life_low):
            sentences.append(f"It is not likely to reach its limit within {self.horizon}.")
        elif row.status != "past_limit" and not math.isnan(row.life_low):
            sentences.append(f"It {self.may_reach_limit(row)}.")
        return " ".join(sentences)

    def reading_columns(self, rows: pd.DataFrame) -> list[Column]:
        """The reading that governs, its limit, and when it was taken."""
        limits = rows["limit"] if self.has_limits else None
        return [
            figures(with_unit("Last reading", self.unit), rows["last_reading"], self.reading, True),
            figures(with_unit("Limit", self.unit), limits, self.reading, spare=True),
            self.read_on_column(rows),
        ]

    def read_on_column(self, rows: pd.DataFrame) -> Column:
        times = rows["last_time"].where(rows["last_reading"].notna())
        if self.clock.calendar:
            return figures("Read on", times, self.scale.date, spare=True)
        return Column.readings(with_unit("Read at", self.scale.unit), times, spare=True)

    def life_columns(self, rows: pd.DataFrame) -> list[Column]:
        columns = life_columns(rows, self.scale, "at limit", self.result.table["life_median"])
        past = rows["status"] == "past_limit"
        for column, end in zip(columns, ENDS, strict=True):
            column.values[past & (rows[f"life_{end}"] == 0)] = "reached"
        return columns

    @property
    def life_start(self) -> str:
        """The time from which lives count."""
        return as_of_text(self.clock, self.as_of, "the last reading")

    def life_key(self) -> str:
        """How to read `life_columns`."""
        left = f"the life left after {self.life_start}"
        return (
            f"Earliest to latest is the {percent(self.result.settings.level)} interval of "
            f"{'when the limit is reached' if self.clock.calendar else left}."
            f"{self.beyond_key(self.result.table['life_high'])}"
        )

    def beyond_key(self, lives: pd.Series) -> str:
        """What "beyond" means, if any of these lives is shown so."""
        if not np.isinf(lives).any():
            return ""
        start = self.life_start
        return f' "Beyond" is more than {self.horizon} after {start}, where the forecast ends.'


def with_forecast_basis(document: Document, view: AssessmentView) -> Document:
    """The document with what any report that rests on an assessment ends on: the forecast's track
    record, its assumptions and its inputs."""
    result = view.result
    values = {
        "level": result.settings.level,
        "horizon": result.horizon,
        "method": result.settings.method_name,
        "seed": result.settings.seed,
        "track_record": track_record_values(result.track_record),
    }
    return replace(
        document,
        sections=[*document.sections, _track_record(result)],
        facts={**document.facts, **_facts(view)},
        sources=result.register.sources,
        as_of=as_of_text(view.clock, view.as_of),
        values={**values, **document.values},
    )


def poor_coverage(result: Assessment) -> list[str]:
    """A caution for the headline, if the bands held too few readings in the track record."""
    record = result.track_record
    if record.readings < 3 or not coverage_too_low(record.coverage, record.level, record.assets):
        return []
    held = f"the {percent(record.level)} band held only {percent(record.coverage)}"
    return [f"Allow a margin: on this data's own record, {held} of later readings."]


def _track_record(result: Assessment) -> Section:
    record, unit = result.track_record, result.register.unit
    parts = [str(record)]
    if record.tested:
        parts.append(
            f"The forecasts missed by {quantity(number(record.error), unit)} on average, and the "
            f"line by {quantity(number(record.line_error), unit)}."
        )
    return Section("Track record", parts, brief=True)


def _facts(view: AssessmentView) -> dict[str, str]:
    settings, facts = view.result.settings, register_facts(view.result.register)
    if view.has_limits:
        facts["Limit"] = _limit_in_words(view)
    if view.as_of is not None:
        facts["As of"] = f"{view.clock.text(view.as_of)}; later readings are left out."
    method, exported = settings.method_name, TimeScale(view.clock, view.clock.unit)
    return facts | {
        "Method": "The standard forecast." if method == "auto" else f'The "{method}" method.',
        "Intervals": f"{percent(settings.level)}, of the true level, without a reading's noise.",
        "Forecasts reach": f"{view.horizon} ahead.",
        "Conditions": "Forecasts hold only while service goes on as in the record, or as planned.",
        "In the full table": (
            f"The exported lives are in {exported.unit or 'units of the time column'}, and the "
            f"rates are {exported.rate_unit(view.unit or 'the change')}. A life past the end of "
            'the forecast is written "inf".'
        ),
    }


def _limit_in_words(view: AssessmentView) -> str:
    register = view.result.register
    (above, below), *others = {(asset.above, asset.below) for asset in register.assets}
    if others:
        side = {True: "below", False: "above", None: "within"}[register.rising]
        return f"Readings must stay {side} each asset's own limit."
    # An asset that fails below a limit must stay above it.
    sides = {"above": below, "below": above}
    bounds = [f"{side} {reading_text(limit)}" for side, limit in sides.items() if limit is not None]
    return f"Readings must stay {quantity(' and '.join(bounds), view.unit)}."
