"""The result of `assess_calibration`."""

from dataclasses import dataclass

import pandas as pd

from wearcast.core.display import Displayed
from wearcast.core.measures.units import DAYS_PER_YEAR
from wearcast.core.notes import Note
from wearcast.jobs.calibration.records import CalibrationRecords


@dataclass(frozen=True, eq=False, repr=False)
class CalibrationResult(Displayed):
    """`table` has a row per instrument, the most urgent first, and `pooled` a row per group.

    `today` is in days on the records' clock, and `as_of` says whether the user chose it.
    """

    table: pd.DataFrame
    pooled: pd.DataFrame
    records: CalibrationRecords
    notes: list[Note]
    reliability: float
    step: float
    today: float
    as_of: bool

    @property
    def overdue(self) -> pd.DataFrame:
        """The instruments whose due date has passed, the earliest first."""
        return self.table[self.table["overdue"]].sort_values("due_date", kind="stable")

    @property
    def repeat_offenders(self) -> pd.DataFrame:
        """Those found out of tolerance at two or more of their last four calibrations."""
        return self.table[self.table["repeat_offender"]]

    @property
    def over_adjusted(self) -> pd.DataFrame:
        """Those where adjusting makes things worse."""
        return self.table[self.table["over_adjusted"]]

    @property
    def calibrations_per_year(self) -> dict[str, float]:
        """The workload at the `present` intervals, and at the `new` ones."""
        rows = self.table.dropna(subset="interval_days")
        columns = {"present": "present_interval_days", "new": "interval_days"}
        return {name: float((DAYS_PER_YEAR / rows[c]).sum()) for name, c in columns.items()}

    @property
    def needs_action(self) -> bool:
        """Whether any instrument is overdue, failing or out of tolerance."""
        failed = self.table["status"].isin(["out_of_tolerance", "failing"])
        return bool((self.table["overdue"] | failed).any())

    def __repr__(self) -> str:
        return str(self.table[["asset", "status", "chance_out_today", "interval_days", "due_date"]])
