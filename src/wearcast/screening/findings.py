"""The order in which a batch is screened, and what is found in each record."""

from collections import defaultdict
from dataclasses import dataclass, field

import numpy as np

from wearcast.core.arrays import BoolArray, FloatArray, IntArray
from wearcast.screening.batch import Batch
from wearcast.screening.outliers import find_outliers, logger_codes, slipped
from wearcast.screening.replicates import outvoting, readings_at
from wearcast.screening.resets import find_resets
from wearcast.screening.spells import Burst, Excursion, find_bursts, find_excursions
from wearcast.screening.steps import TENFOLD, measure_steps

_SLIPS = 2  # More readings than this in a row are one event, and not so many slips of the pen.
_CODE = "is what a logger writes when it has no reading"
_SLIPPED = "looks like a slipped decimal point, as {:.6g} would fit the other readings"
_FAR = "is far from the {:.4g} that the readings around it suggest"
_TOO_GOOD = "is several times better than new, as it would be in another unit"


@dataclass(frozen=True)
class Outlier:
    """A doubtful reading, by its `index` in the asset's signal, or the first of `count` in a row.

    `reason` continues a sentence that starts with its value. `possible` is true where nothing but
    its distance from the others speaks against it.
    """

    index: int
    reason: str
    possible: bool = False
    kept: bool = False
    count: int = 1


@dataclass
class Findings:
    """What was found in one record. `resets` are the places of the first readings after them.
    The rest is of the readings since the last reset."""

    outliers: list[Outlier] = field(default_factory=list)
    resets: list[int] = field(default_factory=list)
    outvoting: int = 0
    excursion: Excursion | None = None
    burst: Burst | None = None


@dataclass(frozen=True, eq=False)
class Screening:
    """The readings `kept`, each record's `noise`, and the findings of the records that have any."""

    kept: Batch
    noise: FloatArray
    findings: dict[int, Findings]


@np.errstate(all="ignore")
def screen_batch(batch: Batch) -> Screening:
    found: dict[int, Findings] = defaultdict(Findings)
    kept, real = _without_outliers(batch, found)
    series = kept.envelope()
    steps = measure_steps(series)
    since = np.zeros(len(batch.wear), int)  # The place at which each record's last life begins.
    sound = np.ones(len(kept), bool)
    for reset in find_resets(series, steps):
        record = series.record.item(reset.index)
        if reset.too_good:
            rest = readings_at(kept, reset.index, series.stops[record])
            rest = _dispensable(kept, rest[kept.value[rest] > series.value[reset.index] / TENFOLD])
            sound[rest] = False
            found[record].outliers += _outliers(kept, rest, _TOO_GOOD)
        else:
            since[record] = series.place[reset.index]
            found[record].resets.append(since.item(record))
    kept = _only(kept, sound)

    present = kept.place >= since[kept.record]
    life = _only(kept, present)
    for burst in find_bursts(life.envelope()):
        found[burst.record].burst = burst
    if (outvoters := outvoting(life)).any():
        for record, count in zip(
            *np.unique(life.record[outvoters], return_counts=True), strict=True
        ):
            found[int(record)].outvoting = int(count)
        kept = kept.select(np.delete(np.arange(len(kept)), np.flatnonzero(present)[outvoters]))
    # Readings set aside still count as an excursion, unless they cannot have been real.
    real &= (batch.place >= since[batch.record]) & (
        batch.time <= kept.ends(kept.time)[1][batch.record]
    )
    for excursion in find_excursions(_only(batch, real).envelope()):
        found[excursion.record].excursion = excursion
    return Screening(kept, steps.noise, dict(found))


@np.errstate(all="ignore")
def screen_series(time: FloatArray, value: FloatArray) -> tuple[list[Outlier], float, int]:
    """The outliers of one series without a limit, its noise and that noise's degrees of freedom."""
    zero, endless, count = np.zeros(1, int), np.full(1, np.inf), len(time)
    batch = Batch(
        time, value, np.arange(count), np.zeros(count, int), zero, endless, -endless, zero
    )
    found: dict[int, Findings] = defaultdict(Findings)
    steps = measure_steps(_without_outliers(batch, found)[0].envelope())
    each = [
        Outlier(one.index + n, one.reason, one.possible, one.kept)
        for one in found[0].outliers
        for n in range(one.count)
    ]
    return each, steps.noise.item(0), steps.freedom.item(0)


def _without_outliers(batch: Batch, found: dict[int, Findings]) -> tuple[Batch, BoolArray]:
    """The readings kept, and which of all the readings may be real.

    Of several readings at one time, the best are judged by the best at other times and the worst
    by the worst. So a point that is always worse than the others is no outlier.
    """
    used = ~logger_codes(batch)
    for index in np.flatnonzero(~used).tolist():
        found[batch.record.item(index)].outliers.append(Outlier(batch.place.item(index), _CODE))
    real = used.copy()
    for worst in (False, True) if batch.has_replicates else (True,):
        kept, where = _only(batch, used), np.flatnonzero(used)
        series = kept.envelope(worst=worst)
        for run in find_outliers(series, measure_steps(series)):
            record, at = series.record.item(run.first), readings_at(kept, run.first, run.stop)
            extreme = series.value.item(run.first)
            if len(at) > run.stop - run.first:  # Of replicates, only those that are off go.
                at = at[(kept.value[at] - run.expected) / (extreme - run.expected) > 0.5]
            if not worst and (run.kept or kept.sides[record] * (extreme - run.expected) > 0):
                continue
            if not worst:  # Whether a whole survey is off is for its worst reading to say.
                at = at[~np.isin(at, _worst_readings(kept, run.first, run.stop, record))]
            at = at if run.kept else _dispensable(kept, at)
            if not len(at):
                continue
            if len(at) > _SLIPS:
                suspects = _outliers(
                    kept, at, _FAR.format(run.expected), possible=True, kept=run.kept
                )
            else:
                suspects = [
                    _outlier(kept, index, run.expected, kept=run.kept) for index in at.tolist()
                ]
            found[record].outliers += suspects
            if not run.kept:
                used[where[at]] = False
                real[where[at]] = any(one.possible for one in suspects)
    return _only(batch, used), real


def _dispensable(batch: Batch, at: IntArray) -> IntArray:
    """Those of the readings that a test may set aside. Every test's choice passes through here,
    and none may take a reading at or past a limit that no later reading can refute."""
    last = batch.time[at] == batch.time[batch.stops[batch.record[at]] - 1]
    return at[~last | (batch.margins[at] > 0)]


def _worst_readings(batch: Batch, first: int, stop: int, record: int) -> list[int]:
    surveys = (readings_at(batch, time, time + 1) for time in range(first, stop))
    return [at[(batch.sides[record] * batch.value[at]).argmax()] for at in surveys]


def _outlier(batch: Batch, index: int, expected: float, *, kept: bool) -> Outlier:
    restored = slipped(batch.value.item(index), expected)
    reason = _FAR.format(expected) if restored is None else _SLIPPED.format(restored)
    return Outlier(batch.place.item(index), reason, restored is None, kept)


def _outliers(
    batch: Batch, at: IntArray, reason: str, *, possible: bool = False, kept: bool = False
) -> list[Outlier]:
    """One finding for each reading, or one for all of a long run."""
    places = batch.place[at].tolist()
    if len(at) > _SLIPS and places[-1] - places[0] == len(at) - 1:
        return [Outlier(places[0], reason, possible, kept, len(at))]
    return [Outlier(place, reason, possible, kept) for place in places]


def _only(batch: Batch, which: BoolArray) -> Batch:
    return batch if which.all() else batch.select(which)
