"""What several kinds of report share: axes, columns, phrases and judgements."""

import math
from collections.abc import Mapping
from dataclasses import asdict
from typing import Any

import numpy as np
import pandas as pd

from wearcast.core.measures.clock import Clock
from wearcast.core.register import Register
from wearcast.report.drawing import chart as draw
from wearcast.report.drawing.chart import Axis, Chart, Mark, Pen
from wearcast.report.parts import Column, Gravity, figures
from wearcast.report.text import Format, TimeScale, column_format, percent, with_unit

_LIFE_ENDS = {"low": "Earliest", "median": "Median", "high": "Latest"}


def first_row(rows: pd.DataFrame) -> Any:
    """The first row as a named tuple, or None if there is none."""
    return next(rows.head(1).itertuples(), None)


def gravity_of(alarm: object, warning: object, otherwise: Gravity = "good") -> Gravity:
    return "alarm" if alarm else "warning" if warning else otherwise


def coverage_too_low(coverage: float, level: float, assets: int) -> bool:
    """Whether intervals held less often than `level`, by two standard errors and by ten points.
    One asset's readings miss together, so the sample size is the number of assets."""
    standard_error = math.sqrt(level * (1 - level) / max(assets, 1))
    return coverage < level - max(2 * standard_error, 0.1)


def track_record_values(record: Any) -> dict[str, Any]:
    return {"summary": str(record), **asdict(record)}


def latest_reading(rows: pd.DataFrame, format: Format) -> dict[str, str]:
    """The time of the latest reading as a highlight, if any asset has been read."""
    times = rows["last_time"][rows["last_reading"].notna()]
    return {"Latest reading": format(times.max())} if len(times) else {}


def as_of_text(clock: Clock, as_of: float | None, otherwise: str = "") -> str:
    return otherwise if as_of is None else clock.text(as_of)


def columns_text(columns: Mapping[str, Any]) -> str:
    return ", ".join(f'{role} "{name}"' for role, name in columns.items())


def register_facts(register: Register) -> dict[str, str]:
    """The columns that were used, and their units."""
    clock = register.clock
    time = "calendar dates" if clock.calendar else clock.unit or "the time column's own unit"
    zone = f" ({clock.zone})" if clock.zone else ""
    facts = {"Columns": columns_text(register.columns)} if register.columns else {}
    facts["Units"] = f"Readings in {register.unit or 'their own unit'}; time in {time}{zone}."
    return facts


def time_scale(register: Register) -> TimeScale:
    longest = max((asset.signal.span for asset in register.assets), default=0.0)
    return TimeScale.for_record(register.clock, longest or math.inf)


def end_of_life(row: Any, end: str, scale: TimeScale, digits: int = 3) -> str:
    """The "low", "median" or "high" end of a row's life, as a date or as the time left."""
    if scale.clock.calendar:
        return scale.date(getattr(row, f"date_{end}"))
    return scale.length(getattr(row, f"life_{end}"), digits)


def life_columns(
    rows: pd.DataFrame, scale: TimeScale, event: str, typical: pd.Series, digits: int = 3
) -> list[Column]:
    """The earliest, median and latest ends of life: as dates of the `event` where there are dates,
    or else as the time left, with decimals to suit the `typical` lives."""
    calendar, columns = scale.clock.calendar, []
    format = scale.date if calendar else column_format(typical, digits)
    for end, word in _LIFE_ENDS.items():
        label = f"{word} {event}" if calendar else with_unit(f"{word} life", scale.unit)
        values = np.array(rows[f"date_{end}" if calendar else f"life_{end}"], object)
        values[np.isinf(rows[f"life_{end}"].to_numpy(float))] = "beyond"
        columns.append(figures(label, values, format))
    return columns


def interval_label(level: float) -> str:
    return f"{percent(level)} interval"


def clock_axis(clock: Clock, name: object, ends: tuple[float, float] | None = None) -> Axis:
    """An axis of time. Dates need no label."""
    return Axis("" if clock.calendar else with_unit(name, clock.unit), clock, ends)


def time_axis(register: Register, ends: tuple[float, float] | None = None) -> Axis:
    return clock_axis(register.clock, register.columns.get("time", "Time"), ends)


def value_axis(register: Register, ends: tuple[float, float] | None = None) -> Axis:
    return Axis(with_unit(register.columns.get("value", "Value"), register.unit), ends=ends)


def today_rule(today: Any, is_as_of: bool, pen: Pen = draw.GUIDE) -> Mark:
    return draw.vertical(today, pen, "as of" if is_as_of else "today")


def parity_chart(title: str, rows: pd.DataFrame, label: str, target: str = "") -> Chart:
    """Predicted against measured values, with the line on which they would be equal."""
    ends = draw.extent(rows["measured"], rows["predicted"], margin=0)
    marks = [
        draw.dots(rows["measured"], rows["predicted"], Pen(width=6, opacity=0.7), label),
        draw.line(ends, ends, draw.EXACT, "exact"),
    ]
    x, y = Axis(f"Measured {target}".strip()), Axis(f"Predicted {target}".strip())
    return Chart(title, x, y, marks)
