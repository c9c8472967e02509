"""From the columns of a table to the sensors that show wear, with a verdict on every column."""

from collections.abc import Collection
from dataclasses import dataclass

import numpy as np
from scipy.special import fdtrc, stdtr

from wearcast.core.arrays import BoolArray, FloatArray
from wearcast.jobs.health.model.conditions import find_conditions, without_conditions
from wearcast.jobs.health.model.leaks import what_it_reveals
from wearcast.jobs.health.model.runs import Runs, column_means
from wearcast.jobs.health.model.trends import means_so_far

_SPIKE = 8.0  # standard deviations of the step from one reading to the next
_FALSE_DISCOVERIES = 0.02  # the share of chosen sensors that may be there by chance
_LAST_SHARE = 0.05  # of a life, over which its state at failure is averaged


@dataclass(frozen=True, eq=False)
class SensorChoice:
    """Readings are in standard deviations of a new unit's noise, with conditions allowed for.

    `wearing` has the sensors that change towards failure, and `watched` all that vary. `context`
    is what may set the rate of wear: fixed properties, and each condition's mean so far. `roles`
    gives each column's role and the reason for it, and `spikes` marks the rows that had one.
    """

    wearing: Runs
    watched: Runs
    context: Runs
    roles: dict[str, tuple[str, str]]
    spikes: BoolArray


def choose_sensors(
    runs: Runs, conditions: Collection[str] | None = None, labels: Collection[str] = ()
) -> SensorChoice:
    """`conditions` are found if not given. `labels` are columns of words, coded as numbers."""
    roles = {}
    for name, values in zip(runs.names, runs.values.T, strict=True):
        if verdict := _unusable(runs, values):
            roles[name] = verdict
    runs = runs.only_columns(~np.isin(runs.names, list(roles)))
    fixed = np.array([_is_fixed(runs, values) for values in runs.values.T], bool)
    properties, runs = (
        runs.only_columns(fixed & ~np.isin(runs.names, [*labels])),
        runs.only_columns(~fixed),
    )
    roles |= dict.fromkeys(properties.names, ("property", "It is fixed for each unit."))

    runs, spikes = _without_spikes(runs)
    if conditions is None:
        found = find_conditions(runs, [at for at, name in enumerate(runs.names) if name in labels])
    else:
        found = [at for at, name in enumerate(runs.names) if name in conditions]
    roles |= {runs.names[at]: ("condition", "The sensors are corrected for it.") for at in found}
    watched = without_conditions(runs, found)
    watched = watched.only_columns(~np.isin(watched.names, [*labels]))
    watched, hidden_spikes = _without_spikes(watched)
    watched = _in_noise_units(watched, runs)

    wearing, two_sided = _wearing(watched)
    wearing, recoveries = _without_last_recoveries(wearing)
    for name in runs.names:
        if name in wearing.names:
            how = "strays further, either way," if name in two_sided else "drifts one way"
            roles[name] = "sensor", f"It {how} as failure nears."
        elif name not in labels:
            roles.setdefault(name, ("unused", "Unchanged as failure nears."))
    roles |= {name: ("unused", "Words, not readings.") for name in labels if name not in roles}
    context = _context(properties, runs, [at for at in found if runs.names[at] not in labels])
    return SensorChoice(wearing, watched, context, roles, spikes | hidden_spikes | recoveries)


def change_by(runs: Runs, share: float) -> FloatArray:
    """How far each column had moved from its starting level when a share of the life was spent,
    by run. It is NaN for a run that has not failed."""
    before = np.where(runs.failed[runs.run], share * runs.end[runs.run] - runs.age, -1.0)
    latest = np.minimum.reduceat(np.where(before >= 0, before, np.inf), runs.first)
    window = np.maximum(_LAST_SHARE * runs.end, latest)[runs.run]
    late = (before >= 0) & (before <= window)
    return runs.means(runs.values, late) - runs.means(runs.values, runs.early)


def _unusable(runs: Runs, values: FloatArray) -> tuple[str, str] | None:
    known = np.isfinite(values)
    if not known.any() or np.ptp(values[known]) <= 1e-12 * np.abs(values[known]).max():
        return "unused", "Constant."
    if revealed := what_it_reveals(runs, values):
        return "refused", f"It gives away {revealed}."
    if len(np.unique(runs.run[known & runs.failed[runs.run]])) < 3:
        return "unused", "Blank for nearly all the units that failed."
    if not runs.failed.all() and runs.failed[runs.run[known]].all():
        return "unused", "Blank for all the units that are running."
    within = np.diff(runs.run[known]) == 0
    rates = np.diff(values[known])[within] / np.diff(runs.age[known])[within]
    if len(rates) and np.ptp(rates) < 1e-6 * np.abs(rates).max():
        return "unused", "Only a count of time."
    return None


def _is_fixed(runs: Runs, values: FloatArray) -> bool:
    known = np.isfinite(values)
    return not np.diff(values[known])[np.diff(runs.run[known]) == 0].any()


def _without_spikes(runs: Runs) -> tuple[Runs, BoolArray]:
    """Blank each reading that jumps far from both its neighbours, while they agree.

    A run's first reading is compared with the next two. Its last stays, since nothing refutes it.
    """
    cleaned, spiked = runs.values.copy(), np.zeros(len(runs.run), bool)
    for column in cleaned.T:
        rows = np.flatnonzero(np.isfinite(column))
        values, run, here = column[rows], runs.run[rows], np.arange(len(rows) - 2)
        other = np.where(np.diff(run, prepend=-1)[here] == 0, here - 1, here + 2)
        sizes = np.abs(np.diff(values)[np.diff(run) == 0])
        usual = np.quantile(sizes, 0.9) / 1.645 if len(sizes) else 0.0
        jump = np.minimum(*(np.abs(values[here] - values[at]) for at in (other, here + 1)))
        agree = np.abs(values[other] - values[here + 1]) < jump / 2
        inside = (run[here + 1] == run[here]) & (run[other] == run[here])
        found = rows[here[inside & agree & (jump > _SPIKE * (usual or np.inf))]]
        column[found], spiked[found] = np.nan, True
    return runs.with_columns(cleaned, list(runs.names)), spiked


def _without_last_recoveries(runs: Runs) -> tuple[Runs, BoolArray]:
    """Blank a run's last reading if it alone jumps back towards new, which would lengthen life."""
    last = runs.last[runs.last > runs.first]
    towards_failure = np.sign(column_means(change_by(runs, 1.0)))
    back = (runs.values[last - 1] - runs.values[last]) * towards_failure > _SPIKE
    cleaned, spiked = runs.values.copy(), np.zeros(len(runs.run), bool)
    cleaned[last], spiked[last] = np.where(back, np.nan, cleaned[last]), back.any(axis=1)
    return runs.with_columns(cleaned, list(runs.names)), spiked


def _in_noise_units(runs: Runs, uncorrected: Runs) -> Runs:
    """Columns that the conditions explain in full are dropped, since only rounding is left."""
    early = runs.values[runs.early]
    values = runs.values - column_means(early)
    noise = np.sqrt(
        column_means((early - runs.means(runs.values, runs.early)[runs.run[runs.early]]) ** 2)
    )
    spread = np.sqrt(column_means(values**2))
    before = uncorrected.only_columns(np.isin(uncorrected.names, runs.names)).values
    varies = spread > 1e-4 * np.sqrt(column_means((before - column_means(before)) ** 2))
    scale = np.maximum(noise, 0.01 * spread + 1e-300)
    return runs.with_columns(values / scale, list(runs.names)).only_columns(varies)


def _wearing(runs: Runs) -> tuple[Runs, set[str]]:
    """The sensors that change towards failure, and the names of those that do so in no one
    direction. A sensor that strays either way, or grows noisy, is given as its distance from its
    starting level."""
    start = means_so_far(runs, runs.early, np.arange(len(runs.run)))[0]
    distances = runs.with_columns(np.abs(runs.values - start), list(runs.names))
    final, halfway = change_by(runs, 1.0), change_by(runs, 0.5)
    count = np.isfinite(final).sum(axis=0)
    # A sensor that moves in only some failures shows in the size of its changes, not in their
    # mean. By the end of a life a mere random walk has twice the variance that it had halfway.
    growth = column_means(final**2) / (2 * column_means(halfway**2) + 1e-9)
    moves = _discoveries(np.minimum(_chance_of_mean(final), fdtrc(count, count, growth)))
    moves &= growth > 0.75  # A drift that is no larger at failure than halfway tells nothing.
    ups, downs = (column_means(np.clip(sign * final, 0, None) ** 2) for sign in (1, -1))
    scatter = change_by(distances, 1.0) - 1.5 * change_by(distances, 0.5)
    noisier = _discoveries(_chance_of_mean(scatter)) & (column_means(scatter) > 0.3)
    either_way = np.where(moves, np.minimum(ups, downs) > (ups + downs) / 4, noisier)
    both = runs.with_columns(np.where(either_way, distances.values, runs.values), list(runs.names))
    return both.only_columns(moves | either_way), set(runs.only_columns(either_way).names)


def _chance_of_mean(changes: FloatArray) -> FloatArray:
    """For each column, the p-value of Student's test that its mean is zero."""
    dof, mean = np.maximum(np.isfinite(changes).sum(axis=0) - 1, 1), column_means(changes)
    error = np.sqrt(column_means((changes - mean) ** 2) / dof) + 1e-9
    return 2 * stdtr(dof, -np.abs(mean) / error)


def _discoveries(chances: FloatArray) -> BoolArray:
    """Which p-values pass Benjamini and Hochberg's rule."""
    ordered = np.sort(chances)
    passing = ordered * len(chances) <= _FALSE_DISCOVERIES * np.arange(1, len(chances) + 1)
    return chances <= ordered[passing].max(initial=-1.0)


def _context(properties: Runs, runs: Runs, conditions: list[int]) -> Runs:
    everything = np.ones(len(runs.run), bool)
    fixed = properties.means(properties.values, everything)[runs.run]
    settings = runs.with_columns(runs.values[:, conditions], [runs.names[at] for at in conditions])
    so_far, counts = means_so_far(settings, everything, np.flatnonzero(everything))
    values = np.hstack([fixed, np.where(counts > 0, so_far, np.nan)])
    values = np.where(np.isfinite(values), values, column_means(values))
    return runs.with_columns(values, [*properties.names, *settings.names])
