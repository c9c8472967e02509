"""What the results of all jobs share."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import pandas as pd

from wearcast.core.arrays import FloatArray
from wearcast.core.display import Displayed
from wearcast.core.notes import Note
from wearcast.core.register import Register
from wearcast.evaluation.track_record import TrackRecord
from wearcast.fleet.assessment import Assessment
from wearcast.fleet.expected_failures import expected_failures

BAND = (0.05, 0.5, 0.95)


@dataclass(frozen=True, eq=False, repr=False)
class JobResult(Displayed):
    """An assessment turned into a decision.

    `table` has the assessment's columns and the job's own. `facts` gives, in words, the answer
    and the rules and settings behind it. The methods are the assessment's.
    """

    assessment: Assessment
    table: pd.DataFrame
    notes: list[Note]
    facts: Mapping[str, str]

    @property
    def tables(self) -> Mapping[str, pd.DataFrame]:
        """The job's other lists, by name."""
        return {}

    @property
    def needs_action(self) -> bool:
        """Whether anything is past its limit or overdue."""
        past_limit = "status" in self.table and self.table["status"].eq("past_limit").any()
        return bool(past_limit or ("overdue" in self.table and self.table["overdue"].any()))

    @property
    def track_record(self) -> TrackRecord:
        return self.assessment.track_record

    def predict(self, at: Any, quantiles: Sequence[float] = BAND) -> FloatArray:
        return self.assessment.predict(at, quantiles)

    def life_quantiles(self, quantiles: Sequence[float] = BAND) -> pd.DataFrame:
        return self.assessment.life_quantiles(quantiles)

    def probability_before(self, time: Any) -> pd.Series:
        return self.assessment.probability_before(time)

    def expected_failures(self, times: Any, level: float | None = None) -> pd.DataFrame:
        """A row per time: how many of the table's rows will be past their limit by then."""
        return expected_failures(
            self.assessment, self.probability_before, times, level, self._counted
        )

    @property
    def _counted(self) -> Register:
        """The register with an asset for each row of the table."""
        return self.assessment.register

    def __repr__(self) -> str:
        return "\n".join([str(self.table), *(f"{key}: {text}" for key, text in self.facts.items())])
