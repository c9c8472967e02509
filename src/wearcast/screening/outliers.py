"""Setting outliers aside, each with its reason: loggers' codes, and what the search finds."""

from collections import defaultdict
from dataclasses import dataclass

import numpy as np

from wearcast.core.arrays import BoolArray, IntArray
from wearcast.core.measures.error_codes import ERROR_CODES
from wearcast.screening.batch import Batch
from wearcast.screening.outlier_search import (
    OutlyingRun,
    decimal_point_restored,
    find_outlying_runs,
)
from wearcast.screening.steps import MAGNITUDE, measure_steps

_MOST_TYPOS = 2  # More readings than this in a row are one event, and not so many slips of the pen.
_CODES = (*ERROR_CODES, 32767.0, -32767.0, -32768.0, 65535.0)  # With the ends of 16-bit integers.
_OVERFLOW = (9.9e37, 3.5e38)  # From what instruments write for one to the largest 32-bit float.
_RECOVERY = 0.05  # A last code that is better by this share of itself is not taken for a reading.
_CODE = "is what a logger writes when it has no reading"
_SLIPPED = "looks like a slipped decimal point, as {:.6g} would fit the other readings"
_FAR = "is far from the {:.4g} that the readings around it suggest"


@dataclass(frozen=True)
class Outlier:
    """A suspect reading, by its `index` in the asset's signal, or the first of `count` in a row.

    `reason` continues a sentence that starts with its value. `possible` is true where nothing but
    its distance from the others speaks against it. One that is `kept` is only reported.
    """

    index: int
    reason: str
    possible: bool = False
    kept: bool = False
    count: int = 1


def remove_outliers(batch: Batch) -> tuple[Batch, dict[int, list[Outlier]], BoolArray]:
    """The readings that stay, each record's outliers, and which readings of `batch` may be real.

    Of several readings at one time, the best are judged by the best at other times and the worst
    by the worst. So a point that is always worse than the others is no outlier.
    """
    found: dict[int, list[Outlier]] = defaultdict(list)
    used = ~_logger_codes(batch)
    for row in np.flatnonzero(~used).tolist():
        found[batch.record.item(row)].append(Outlier(batch.position.item(row), _CODE))
    real = used.copy()
    for worst in (False, True) if batch.has_replicates else (True,):
        left, batch_rows = batch.where(used), np.flatnonzero(used)
        series = left.envelope(worst=worst)
        for run in find_outlying_runs(series, measure_steps(series)):
            if len(rows := _outlying_rows(left, run, series.value.item(run.first), worst)):
                outliers = _with_reasons(left, rows, run)
                found[series.record.item(run.first)] += outliers
                if not run.kept:
                    used[batch_rows[rows]] = False
                    real[batch_rows[rows]] = any(outlier.possible for outlier in outliers)
    return batch.where(used), found, real


def removable(batch: Batch, rows: IntArray) -> IntArray:
    """Those of the readings that a test may set aside. Every test's choice passes through here,
    and none may take a reading at or past a limit that no later reading can refute."""
    last = batch.time[rows] == batch.time[batch.stops[batch.record[rows]] - 1]
    return rows[~last | (batch.margins[rows] > 0)]


def outliers_at(
    batch: Batch, rows: IntArray, reason: str, *, possible: bool = False, kept: bool = False
) -> list[Outlier]:
    """One outlier for each reading, or one for all of a long run."""
    indices = batch.position[rows].tolist()
    if len(rows) > _MOST_TYPOS and indices[-1] - indices[0] == len(rows) - 1:
        return [Outlier(indices[0], reason, possible, kept, len(rows))]
    return [Outlier(index, reason, possible, kept) for index in indices]


def _logger_codes(batch: Batch) -> BoolArray:
    """The readings, such as -999, that stand for no reading: codes that are far from the record's
    other readings and from its limits, and those that end a record and would lengthen its life."""
    value, record = batch.value, batch.record
    coded = np.abs(value) >= min(map(abs, _CODES))
    overflows = np.searchsorted(_OVERFLOW, np.abs(value[coded]), "right") == 1
    coded[coded] = np.isin(value[coded], _CODES) | overflows
    if not coded.any():
        return coded
    limits = np.nan_to_num([batch.above, batch.below], posinf=0, neginf=0)
    high, low = limits.max(axis=0, initial=0), limits.min(axis=0, initial=0)
    np.maximum.at(high, record[~coded], value[~coded])
    np.minimum.at(low, record[~coded], value[~coded])
    far = (value > MAGNITUDE * high[record]) | (value < 2 * low[record])
    last_real = np.full(len(batch.group), -1)
    np.maximum.at(last_real, record[~coded], np.flatnonzero(~coded))
    last_real = last_real[record]
    at_end = (last_real >= 0) & (batch.time >= batch.time[last_real])
    recovers = batch.margins - batch.margins[last_real] > _RECOVERY * np.abs(value)
    return coded & (far | (at_end & recovers))


def _outlying_rows(batch: Batch, run: OutlyingRun, extreme: float, worst: bool) -> IntArray:
    """The readings behind a run in the envelope of the `worst` readings, or in that of the best.
    `extreme` is the run's first value."""
    rows, miss = batch.survey_rows(run.first, run.stop), extreme - run.expected
    side = batch.bad_side[batch.record[rows[0]]]
    if len(rows) > run.stop - run.first:  # Of replicates, only those that are off go.
        rows = rows[(batch.value[rows] - run.expected) / miss > 0.5]
    if not worst:
        if run.kept or side * miss > 0:
            return rows[:0]
        # Whether a whole survey is off is for its worst reading to say.
        surveys = (batch.survey_rows(n, n + 1) for n in range(run.first, run.stop))
        rows = np.setdiff1d(rows, [at[(side * batch.value[at]).argmax()] for at in surveys])
    return rows if run.kept else removable(batch, rows)


def _with_reasons(batch: Batch, rows: IntArray, run: OutlyingRun) -> list[Outlier]:
    far = _FAR.format(run.expected)
    if len(rows) > _MOST_TYPOS:
        return outliers_at(batch, rows, far, possible=True, kept=run.kept)
    outliers = []
    for row in rows.tolist():
        restored = decimal_point_restored(batch.value.item(row), run.expected)
        reason = far if restored is None else _SLIPPED.format(restored)
        outliers.append(Outlier(batch.position.item(row), reason, restored is None, run.kept))
    return outliers
