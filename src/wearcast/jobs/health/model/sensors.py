"""From the columns of a table to the sensors that show wear, with a role for every column."""

from collections.abc import Collection
from dataclasses import dataclass, replace

import numpy as np
from scipy.special import fdtrc, stdtr

from wearcast.core.arrays import BoolArray, FloatArray
from wearcast.core.numerics.dependence import (
    sorted_along,
    unexplained_by_curve,
    unexplained_by_line,
)
from wearcast.jobs.health.model.conditions import find_conditions, without_conditions
from wearcast.jobs.health.model.runs import Runs, column_means, column_variances
from wearcast.jobs.health.model.trends import means_so_far

_SPIKE = 8.0  # In standard deviations of the step from one reading to the next.
_FALSE_DISCOVERY_RATE = 0.02  # The share of chosen sensors that may be there by chance.
# A column is a function of a quantity if that leaves no more than this share of its variance.
_NEARLY, _EXACTLY = 0.005, 1e-4


@dataclass(frozen=True, eq=False)
class SensorChoice:
    """Readings are in standard deviations of a new unit's noise, with conditions allowed for.

    `wearing` has the sensors that change towards failure, and `watched` all that vary. `covariates`
    are what may set the rate of wear: fixed properties, and each condition's mean so far. `roles`
    gives each column's role and the reason for it, and `spikes` marks the rows that had one.
    """

    wearing: Runs
    watched: Runs
    covariates: Runs
    roles: dict[str, tuple[str, str]]
    spikes: BoolArray


def choose_sensors(
    runs: Runs, conditions: Collection[str] | None = None, labels: Collection[str] = ()
) -> SensorChoice:
    """`conditions` are found if not given. `labels` are columns of words, coded as numbers."""
    roles = {}
    for name, values in zip(runs.names, runs.values.T, strict=True):
        if role := _role_if_unusable(runs, values):
            roles[name] = role
    runs = runs.without(roles)
    lowest, highest = (extreme.reduceat(runs.values, runs.first) for extreme in (np.fmin, np.fmax))
    fixed = np.count_nonzero(lowest < highest, axis=0) == 0
    properties, (runs, spikes) = runs.only(fixed).without(labels), _remove_spikes(runs.only(~fixed))
    roles |= dict.fromkeys(properties.names, ("property", "It is fixed for each unit."))

    if conditions is None:
        found = find_conditions(runs, [at for at, name in enumerate(runs.names) if name in labels])
    else:
        found = [at for at, name in enumerate(runs.names) if name in conditions]
    roles |= {runs.names[at]: ("condition", "The sensors are corrected for it.") for at in found}
    watched, hidden_spikes = _remove_spikes(without_conditions(runs, found).without(labels))
    watched = _in_noise_units(watched, runs)

    wearing, two_sided = _wearing_sensors(watched)
    wearing, recoveries = _remove_last_recoveries(wearing)
    for name in wearing.names:
        how = "strays further, either way," if name in two_sided else "drifts one way"
        roles[name] = "sensor", f"It {how} as failure nears."
    others = dict.fromkeys(runs.names, ("unused", "Unchanged as failure nears."))
    others |= dict.fromkeys(labels, ("unused", "Words, not readings."))
    covariates = _covariates(properties, runs.only(found).without(labels))
    spikes |= hidden_spikes | recoveries
    return SensorChoice(wearing, watched, covariates, others | roles, spikes)


def _role_if_unusable(runs: Runs, values: FloatArray) -> tuple[str, str] | None:
    known = np.isfinite(values)
    if not known.any() or np.ptp(values[known]) <= 1e-12 * np.abs(values[known]).max():
        return "unused", "Constant."
    if revealed := _what_it_reveals(runs, values):
        return "refused", f"It gives away {revealed}."
    if len(np.unique(runs.run[known & runs.fails])) < 3:
        return "unused", "Blank for nearly all the units that failed."
    if not runs.failed.all() and runs.fails[known].all():
        return "unused", "Blank for all the units that are running."
    within = np.diff(runs.run[known]) == 0
    rates = np.diff(values[known])[within] / np.diff(runs.age[known])[within]
    if len(rates) and np.ptp(rates) < 1e-6 * np.abs(rates).max():
        return "unused", "Only a count of time."
    return None


def _remove_spikes(runs: Runs) -> tuple[Runs, BoolArray]:
    """Blank each reading that jumps far from both its neighbours while they agree; mark its row.

    A run's first reading is compared with the next two. Its last stays, since nothing refutes it.
    """
    cleaned, spiked = runs.values.copy(), np.zeros(len(runs.run), bool)
    for column in cleaned.T:
        rows = np.flatnonzero(np.isfinite(column))
        values, run, here = column[rows], runs.run[rows], np.arange(len(rows) - 2)
        after = here + 1
        other = np.where(np.diff(run, prepend=-1)[here] == 0, here - 1, here + 2)
        steps = np.abs(np.diff(values)[np.diff(run) == 0])
        step_sd = np.quantile(steps, 0.9) / 1.645 if len(steps) else 0.0  # As if they were normal.
        jump = np.minimum(
            np.abs(values[here] - values[other]), np.abs(values[here] - values[after])
        )
        agree = np.abs(values[other] - values[after]) < jump / 2
        same_run = (run[after] == run[here]) & (run[other] == run[here])
        found = rows[here[same_run & agree & (jump > _SPIKE * (step_sd or np.inf))]]
        column[found], spiked[found] = np.nan, True
    return replace(runs, values=cleaned), spiked


def _remove_last_recoveries(runs: Runs) -> tuple[Runs, BoolArray]:
    """Blank a run's last reading if it alone jumps back towards new, which would lengthen life."""
    last = runs.last[runs.last > runs.first]
    towards_failure = np.sign(column_means(runs.change_by(1.0)))
    back = (runs.values[last - 1] - runs.values[last]) * towards_failure > _SPIKE
    cleaned, spiked = runs.values.copy(), np.zeros(len(runs.run), bool)
    cleaned[last], spiked[last] = np.where(back, np.nan, cleaned[last]), back.any(axis=1)
    return replace(runs, values=cleaned), spiked


def _in_noise_units(runs: Runs, uncorrected: Runs) -> Runs:
    """Columns that the conditions explain in full are dropped, since only rounding is left."""
    values = runs.values - column_means(runs.values[runs.early])
    spread = np.sqrt(column_means(values**2))
    before = uncorrected.values[:, np.isin(uncorrected.names, runs.names)]
    varies = spread > 1e-4 * np.sqrt(column_variances(before))
    noise = np.maximum(np.sqrt(runs.early_variance), 0.01 * spread + 1e-300)
    return replace(runs, values=values / noise).only(varies)


def _wearing_sensors(runs: Runs) -> tuple[Runs, tuple[str, ...]]:
    """The sensors that change towards failure, and the names of those that do so in no one
    direction. A sensor that strays either way, or grows noisy, is given as its distance from its
    starting level."""
    final, halfway = runs.change_by(1.0), runs.change_by(0.5)
    count = np.isfinite(final).sum(axis=0)
    # A sensor that moves in only some failures shows in an F-test of the size of its changes, not
    # in their mean. By the end of a life a mere random walk has twice the variance of halfway.
    growth = column_means(final**2) / (2 * column_means(halfway**2) + 1e-9)
    moves = _benjamini_hochberg(np.minimum(_t_test(final), fdtrc(count, count, growth)))
    moves &= growth > 0.75  # A drift that is no larger at failure than halfway tells nothing.
    ups, downs = (column_means(np.clip(sign * final, 0, None) ** 2) for sign in (1, -1))

    starts = means_so_far(runs, runs.early, np.arange(len(runs.run)))[0]
    distances = replace(runs, values=np.abs(runs.values - starts))
    scatter = distances.change_by(1.0) - 1.5 * distances.change_by(0.5)
    noisier = _benjamini_hochberg(_t_test(scatter)) & (column_means(scatter) > 0.3)
    two_sided = np.where(moves, np.minimum(ups, downs) > (ups + downs) / 4, noisier)
    wearing = replace(runs, values=np.where(two_sided, distances.values, runs.values))
    return wearing.only(moves | two_sided), runs.only(two_sided).names


def _t_test(changes: FloatArray) -> FloatArray:
    """For each column, the two-sided p-value of Student's test that its mean is zero."""
    dof = np.maximum(np.isfinite(changes).sum(axis=0) - 1, 1)
    standard_error = np.sqrt(column_variances(changes) / dof) + 1e-9
    return 2 * stdtr(dof, -np.abs(column_means(changes)) / standard_error)


def _benjamini_hochberg(p_values: FloatArray) -> BoolArray:
    """Which tests are significant. `scipy.stats` has this too, but is slow to import."""
    ordered = np.sort(p_values)
    passing = ordered * len(ordered) <= _FALSE_DISCOVERY_RATE * np.arange(1, len(ordered) + 1)
    return p_values <= ordered[passing].max(initial=-1.0)


def _covariates(properties: Runs, conditions: Runs) -> Runs:
    """Each property, and each condition's mean so far. The fleet's mean stands in for a blank."""
    every_row = np.ones(len(properties.run), bool)
    so_far, counts = means_so_far(conditions, every_row, np.flatnonzero(every_row))
    fixed = properties.means(every_row)[properties.run]
    values = np.hstack([fixed, np.where(counts > 0, so_far, np.nan)])
    values = np.where(np.isfinite(values), values, column_means(values))
    return replace(properties, values=values, names=properties.names + conditions.names)


def _what_it_reveals(runs: Runs, values: FloatArray) -> str | None:
    """What a column tells of the failed runs that was not known at the time, if anything."""
    rows = np.flatnonzero(runs.fails & np.isfinite(values))
    values, age, remaining = values[rows], runs.age[rows], runs.remaining[rows]
    if len(np.unique(runs.run[rows])) < 3 or not np.ptp(values):
        return None
    # Where lives are all about as long, a mere clock follows the remaining life too. So a leak must
    # follow it ten times as closely as it follows the age.
    exact, life = min(_EXACTLY, unexplained_by_curve(values, age) / 10), age + remaining
    near = min(_NEARLY, unexplained_by_line(values, age) / 10)
    linear = unexplained_by_line(values, remaining) < near
    monotone = _is_monotone(values, remaining) and not _is_monotone(values, age)
    if linear or monotone or unexplained_by_curve(values, remaining) < exact:
        return "the remaining life"
    if unexplained_by_curve(values, age / np.maximum(life, 1e-300)) < exact:
        return "the share of life used"
    return "the length of the life" if unexplained_by_line(values, life) < _EXACTLY else None


def _is_monotone(values: FloatArray, along: FloatArray) -> bool:
    """Whether the values only rise, or only fall, along a quantity, as a capped life or a flag for
    "fails within 30 days" does."""
    return bool(np.abs(np.diff(sorted_along(values, along))).sum() < 1.01 * np.ptp(values))
