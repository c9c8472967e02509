"""The order in which a batch is screened, and what is found in each record."""

from collections import defaultdict
from dataclasses import dataclass, field, replace

import numpy as np

from wearcast.core.arrays import FloatArray
from wearcast.core.asset import Asset, Signal
from wearcast.screening.batch import Batch
from wearcast.screening.events import NO_EVENTS
from wearcast.screening.outliers import Outlier, outliers_at, removable, remove_outliers
from wearcast.screening.replicates import masking_replicates
from wearcast.screening.resets import find_resets
from wearcast.screening.spells import Burst, Excursion, find_bursts, find_excursions
from wearcast.screening.steps import MAGNITUDE, measure_steps

_TOO_GOOD = "is several times better than new, as it would be in another unit"


@dataclass
class Findings:
    """What was found in one record. `resets` holds the index of the first reading after each.

    The last three describe the readings since the last reset. `masking` counts the replicates
    that were left out in favour of the worst point.
    """

    outliers: list[Outlier] = field(default_factory=list)
    resets: list[int] = field(default_factory=list)
    masking: int = 0
    excursion: Excursion | None = None
    burst: Burst | None = None


@np.errstate(all="ignore")
def screen_batch(batch: Batch) -> tuple[Batch, dict[int, Findings]]:
    """The readings that are kept, and the findings of those records that have any."""
    kept, outliers, real = remove_outliers(batch)
    found = defaultdict(Findings, {record: Findings(each) for record, each in outliers.items()})

    series = kept.envelope()
    life_start = np.zeros(len(batch.group), int)  # The index at which each present life begins.
    right_unit = np.ones(len(kept), bool)
    for reset in find_resets(series, measure_steps(series)):
        record = series.record.item(reset.index)
        if reset.too_good:
            rows = kept.survey_rows(reset.index, series.stops[record])
            rows = removable(kept, rows[kept.value[rows] > series.value[reset.index] / MAGNITUDE])
            right_unit[rows] = False
            found[record].outliers += outliers_at(kept, rows, _TOO_GOOD)
        else:
            life_start[record] = series.position[reset.index]
            found[record].resets.append(life_start.item(record))
    kept = kept.where(right_unit)

    present = kept.position >= life_start[kept.record]
    life, masking = kept.where(present), np.zeros(len(kept), bool)
    for record, burst in find_bursts(life.envelope()):
        found[record].burst = burst
    masking[present] = masking_replicates(life)
    for record in kept.record[masking].tolist():
        found[record].masking += 1
    kept = kept.where(~masking)

    # Readings set aside still count as an excursion, unless they cannot have been real.
    real &= batch.position >= life_start[batch.record]
    real &= batch.time <= kept.ends(kept.time)[1][batch.record]
    for record, excursion in find_excursions(batch.where(real).envelope()):
        found[record].excursion = excursion
    return kept, found


@np.errstate(all="ignore")
def screen_series(time: FloatArray, value: FloatArray) -> tuple[list[Outlier], float, int]:
    """The outliers of one series without a limit, its noise and that noise's degrees of freedom."""
    asset = Asset("", Signal(time, value, np.arange(len(time))))
    kept, outliers, _ = remove_outliers(Batch.of([asset], [NO_EVENTS], None))
    steps = measure_steps(kept.envelope())
    singly = [
        replace(run, index=run.index + n, count=1) for run in outliers[0] for n in range(run.count)
    ]
    return singly, steps.noise.item(0), steps.dof.item(0)
