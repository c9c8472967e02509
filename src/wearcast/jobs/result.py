"""What the results of the thickness and fouling jobs share."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import pandas as pd

from wearcast.core.arrays import FloatArray
from wearcast.core.display import Displayed
from wearcast.core.forecast import BAND
from wearcast.core.notes import Note
from wearcast.evaluation.track_record import TrackRecord
from wearcast.fleet.assessment import Assessment


@dataclass(frozen=True, eq=False, repr=False)
class JobResult(Displayed):
    """An assessment turned into a decision.

    `table` has the assessment's columns and the job's own. `facts` gives, in words, the answer
    and the rules and settings behind it. Each subclass also has `tables`, its other lists by name.
    The methods are those of `Assessment`.
    """

    assessment: Assessment
    table: pd.DataFrame
    notes: list[Note]
    facts: Mapping[str, str]

    @property
    def needs_action(self) -> bool:
        """Whether anything is past its limit or overdue."""
        return bool(self.table["status"].eq("past_limit").any() or self.table["overdue"].any())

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
        return self.assessment.expected_failures(times, level)

    def __repr__(self) -> str:
        return "\n".join([str(self.table), *(f"{key}: {text}" for key, text in self.facts.items())])
