"""A health result with the figures and phrases that its report shares."""

import math
from typing import Any

import numpy as np

from wearcast.core.measures.clock import today_on
from wearcast.jobs.health.result import HealthResult
from wearcast.report.kinds.common import end_of_life, first_row
from wearcast.report.text import TimeScale, in_words

DIGITS = 2  # The significant figures that a life from sensors deserves.
_STATUS_WORDS = {"past_limit": "worn out", "degrading": "wearing", "no_trend": "no clear wear"}


def status_text(status: str) -> str:
    return _STATUS_WORDS.get(status) or in_words(status)


class HealthView:
    """A health result as it stands today, or at its `as_of`."""

    def __init__(self, result: HealthResult) -> None:
        rows = result.table
        self.result, self.clock, self.as_of = result, result.register.clock, result.log.as_of
        self.scale = TimeScale.for_record(self.clock, result.wear.runs.typical_life / 3)
        self.today = today_on(self.clock, self.as_of) if self.clock.calendar else None
        self.lives = rows[["life_low", "life_median", "life_high"]].to_numpy(float)
        # How soon each unit may fail, counted from today where the readings have dates.
        self.time_left = self.lives[:, 0] + (0 if self.today is None else result.now - self.today)
        worn = rows["status"] == "past_limit"
        self.worn_out = rows["asset"][worn].tolist()
        self.upcoming = first_row(rows[~worn & np.isfinite(self.time_left)])  # The next to fail.
        self.curves = result.curves[["age", "reading", "health"]].to_numpy(float)
        log, runs = result.log, np.flatnonzero(result.log.current).tolist()
        self.current_runs = {log.register.assets[log.unit[run]].name: run for run in runs}

    def length(self, duration: float) -> str:
        return self.scale.length(duration, DIGITS)

    def may_fail(self, row: Any) -> str:
        """The rest of a sentence on when a unit may fail."""
        low, median = (end_of_life(row, end, self.scale, DIGITS) for end in ("low", "median"))
        if self.today is not None and self.time_left[row.Index] < 0:
            when = f"may have failed as early as {low}"
        elif row.life_low == 0:
            when = "may fail at any time"
        else:
            when = f"may fail {'as early as' if self.clock.calendar else 'in as little as'} {low}"
        return f"{when} (median {'beyond the record' if math.isinf(row.life_median) else median})"
