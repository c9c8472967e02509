"""Learning the acceleration factor from a group's records.

An asset's change over a window is

    size * integral of exp(terms(conditions) @ weights + law(age)) dt + process noise + noise.

Each round makes this linear about the present estimate, takes out what is not the drivers' doing
(each asset's size and curvature, and the law that all share), and trains an RVR on what is left.
"""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from scipy.linalg import cholesky_banded
from scipy.linalg.lapack import dtbtrs

from wearcast.core.arrays import BoolArray, FloatArray, IntArray
from wearcast.core.asset import Asset, Signal
from wearcast.forecasters.drivers.acceleration import AccelerationFactor, Terms, cell_means, logs_of
from wearcast.fusion.validation import sign_flip_test, whitened
from wearcast.fusion.windows import Cells, average_repeats
from wearcast.rvm.training.posterior import Target, train

_MOST_WINDOWS, _MOST_READINGS, _FEWEST_READINGS = 1500, 300, 60
_CELLS_IN_A_WINDOW = 4
_COVERED = 0.7  # The share of a window that its drivers must cover.
_SIGNIFICANCE, _BLOCKS, _FEWEST_WINDOWS = 0.005, 24, 8
_LAW_ROUNDS, _MOST_ROUNDS, _CONVERGED, _LARGEST_STEP = 3, 8, 0.02, 1.5
# The shares of a change's variance that may be process noise. The rest is the readings' noise.
_PROCESS_NOISE_SHARES = (0.01, 0.1, 0.3, 0.6, 0.95)
_LAW_SPREAD = np.array([10.0, 1.0, 2.0, 2.0, 2.0])  # Priors on 1, ln(age) and powers of age.
_EXPONENT_SPREAD = 0.3  # The standard deviation of an asset's exponent about the group's.
_FEWEST_TO_COMPARE = 6  # With fewer assets, differences in size are not put down to drivers.
_LEAST_EFFECT = 0.05  # Drivers that move the rate by a smaller share are ignored.
_MOST_SEEN = 500


@dataclass(frozen=True, eq=False)
class Windows:
    """A window is the time between two readings. They are listed asset by asset, from each asset's
    `first`, and are divided into `cells`, each with a row of `conditions`. A window that is not
    `covered` by its drivers only adds to the asset's age.
    """

    names: tuple[str, ...]
    step: float
    change: FloatArray
    end: FloatArray
    covered: BoolArray
    first: IntArray
    first_age: FloatArray
    cells: Cells
    conditions: FloatArray

    def by_asset(self, values: FloatArray) -> FloatArray:
        """Sums over each asset's windows."""
        return np.add.reduceat(values, self.first)

    def by_window(self, values: FloatArray) -> FloatArray:
        """Each asset's value, repeated for its windows."""
        return values.repeat(np.diff(self.first, append=len(self.change)), axis=0)

    def ages(self, factor: FloatArray) -> FloatArray:
        """Each cell's exposure since its asset's start, as a share of the greatest."""
        steps, first = factor * self.cells.weight, self.cells.first[self.first]
        before = steps.cumsum() - steps
        offset = (self.first_age - before[first]).repeat(np.diff(first, append=len(steps)))
        ages = before + steps / 2 + offset
        return ages / ages.max()


def windows_of(sisters: Sequence[Asset]) -> Windows | None:
    """The group's windows, with the drivers that most sisters have. Large inputs are thinned."""
    sisters = [asset for asset in sisters if asset.signal.span > 0 and asset.drivers]
    counts = Counter(name for a in sisters for name, driver in a.drivers.items() if len(driver))
    names = tuple(sorted(name for name, count in counts.items() if 2 * count > len(sisters)))
    logged = [(a, logs) for a in sisters if (logs := logs_of(a, names))]
    if not logged:
        return None
    most = int(np.clip(_MOST_WINDOWS // len(logged), _FEWEST_READINGS, _MOST_READINGS))
    logged = logged[:: sum(min(len(a.signal), most) for a, _ in logged) // (2 * _MOST_WINDOWS) + 1]
    assets, drivers = zip(*logged, strict=True)
    times, values = zip(*(_thinned(asset.signal, most) for asset in assets), strict=True)
    step = float(np.median(np.concatenate([np.diff(t) for t in times]))) / _CELLS_IN_A_WINDOW
    parts = [Cells.of(time, step) for time in times]
    cells = Cells.joined(parts)
    means = np.vstack(list(map(cell_means, drivers, parts)))
    coverage = cells.totals(np.isfinite(means)) / cells.totals(np.ones((len(means), 1)))
    useful = _useful(means, coverage)
    covered = coverage[:, useful].min(axis=1, initial=1) >= _COVERED
    if not useful.any() or not covered.any():
        return None
    means, sizes = means[:, useful], np.array([len(time) - 1 for time in times])
    starts = [np.inf if asset.start is None else asset.start for asset in assets]
    return Windows(
        names=tuple(name for name, keep in zip(names, useful, strict=True) if keep),
        step=step,
        change=np.concatenate([np.diff(value) for value in values]),
        end=np.concatenate([time[1:] for time in times]),
        covered=covered,
        first=sizes.cumsum() - sizes,
        first_age=np.maximum(np.array([time[0] for time in times]) - starts, 0),
        cells=cells,
        conditions=np.where(np.isfinite(means), means, np.nanmean(means, axis=0)),
    )


def _useful(means: FloatArray, coverage: FloatArray) -> BoolArray:
    """The drivers that vary, and cover at least half as many windows as the fullest does."""
    high, low = np.fmax.reduce(means), np.fmin.reduce(means)
    filled = (coverage >= _COVERED).sum(axis=0) * (high - low > 1e-9 * np.abs(high))
    return (filled > 0) & (2 * filled >= filled.max())


def _thinned(signal: Signal, most: int) -> tuple[FloatArray, FloatArray]:
    """At most `most` readings, each the mean of a run."""
    time, value = average_repeats(signal.time, signal.value)
    if len(time) <= most:
        return time, value
    run = np.arange(len(time)) * most // len(time)
    count = np.bincount(run)
    return np.bincount(run, time) / count, np.bincount(run, value) / count


@dataclass(frozen=True, eq=False)
class _LinearProblem:
    """target = laws @ law + design @ weights + unit noise, by window and then by asset."""

    laws: FloatArray
    design: FloatArray
    target: FloatArray

    def law_for(self, values: FloatArray) -> FloatArray:
        """The ridge regression of `values` on the law's terms."""
        precision = self.laws.T @ self.laws + np.diag(_LAW_SPREAD**-2)
        return np.linalg.solve(precision, self.laws.T @ values)

    def beyond_law(self, values: FloatArray) -> FloatArray:
        """`values` whitened, so that what the uncertain law could explain counts for little."""
        axes, size, _ = np.linalg.svd(self.laws * _LAW_SPREAD, full_matrices=False)
        return values - axes * (1 - (1 + size**2) ** -0.5) @ (axes.T @ values)


def learn_acceleration(sisters: Sequence[Asset]) -> AccelerationFactor | None:
    """None unless the drivers explain more of the changes than chance would."""
    windows = windows_of(sisters)
    if windows is None or windows.covered.sum() < _FEWEST_WINDOWS or not windows.change.any():
        return None
    mean, spread = windows.conditions.mean(axis=0), windows.conditions.std(axis=0)
    terms = Terms.candidates(len(mean))
    basis = terms((windows.conditions - mean) / spread)
    lines, law = basis[:, : len(mean)], np.zeros(len(_LAW_SPREAD))
    for _ in range(_LAW_ROUNDS):
        problem = _linearised(windows, lines, np.zeros(len(mean)), law)
        law = _damped_step(law, problem.law_for(problem.target))
    if _p_value(windows, problem) > _SIGNIFICANCE:
        return None
    weights, root = _fit_weights(windows, basis, law, _ridges(lines)[terms.driver])
    if not root.size or np.std(basis @ weights) < _LEAST_EFFECT:
        return None
    terms, used = terms.select(weights != 0)
    return AccelerationFactor(
        names=tuple(windows.names[k] for k in used),
        step=windows.step,
        mean=mean[used],
        spread=spread[used],
        terms=terms,
        weights=weights[weights != 0],
        root=root[:, weights != 0],
        seen=windows.conditions[:: len(basis) // _MOST_SEEN + 1, used],
    )


def _ridges(lines: FloatArray) -> FloatArray:
    """A ridge penalty for each driver: the root of its variance inflation factor.

    It makes drivers that move together share an effect, and not cancel each other with huge ones.
    """
    correlations = np.atleast_2d(np.corrcoef(lines.T))
    return np.sqrt(np.diag(np.linalg.inv(correlations + 0.005 * np.eye(len(correlations)))))


def _fit_weights(
    windows: Windows, basis: FloatArray, law: FloatArray, ridge: FloatArray
) -> tuple[FloatArray, FloatArray]:
    """Gauss-Newton rounds, each an RVR: the weights, and the root of their covariance."""
    weights = np.zeros(basis.shape[1])
    for _ in range(_MOST_ROUNDS):
        problem = _linearised(windows, basis, weights, law)
        design = np.vstack([problem.beyond_law(problem.design), np.diag(ridge)])
        target = np.r_[problem.beyond_law(problem.target), np.zeros(len(weights))]
        posterior = train(
            design, Target.of(target, intercept=False, count=windows.covered.sum() - 1)
        )
        step = -weights
        step[posterior.active] += posterior.mean
        size = np.std(basis @ step)
        weights = weights + step / max(size / _LARGEST_STEP, 1)
        law = _damped_step(law, problem.law_for(problem.target - problem.design @ weights))
        if size < _CONVERGED:
            break
    root = np.zeros((len(posterior.active), len(weights)))
    root[:, posterior.active] = posterior.root
    return weights, root


def _damped_step(law: FloatArray, goal: FloatArray) -> FloatArray:
    """A step on which no coefficient of the law's shape moves by more than 1."""
    return law + (goal - law) / max(np.abs(goal - law)[1:].max(), 1)


def _linearised(
    windows: Windows, basis: FloatArray, weights: FloatArray, law: FloatArray
) -> _LinearProblem:
    """The model made linear about these weights and this law, with each asset's size fitted."""
    columns = np.column_stack([_jacobian(windows, basis, weights, law), windows.change])
    size, columns = _standardised(windows, _whitened_changes(windows, columns))
    fitted, by_exponent = columns[:, 0], columns[:, 1]
    log_size = np.log(np.maximum(np.abs(size), 1e-3 * np.abs(size).max()))
    offset = windows.by_window(log_size - np.median(log_size))
    # The working target: the residual, plus all that the present estimates contribute.
    columns[:, -1] += columns[:, 1:-1] @ np.r_[law[1:], weights] + fitted * (offset - 1)
    bend = by_exponent - fitted * windows.by_window(_coefficients(windows, by_exponent, fitted))
    columns, _ = _random_effect(windows, columns, bend, _EXPONENT_SPREAD, keep=True)
    size_spread = max(log_size.std(), 0.1) if len(size) >= _FEWEST_TO_COMPARE else 1e6
    rows = np.vstack(_random_effect(windows, columns, columns[:, 0], size_spread, keep=False))
    return _LinearProblem(rows[:, : len(law)], rows[:, len(law) : -1], rows[:, -1])


def _jacobian(
    windows: Windows, basis: FloatArray, weights: FloatArray, law: FloatArray
) -> FloatArray:
    """Each window's change at a size of 1, then its derivatives by the law and by the weights."""
    logs = basis @ weights
    factor = np.exp(np.clip(logs - logs.mean(), -20, 20))
    age = windows.ages(factor)
    shapes = np.column_stack([np.ones(len(age)), np.log(age + 0.01), age**0.5, age, age**3])
    rate = factor * np.exp(shapes[:, 1:] @ law[1:])
    return windows.cells.totals(rate[:, None] * np.hstack([shapes, basis]))


def _whitened_changes(windows: Windows, columns: FloatArray) -> FloatArray:
    """The columns made uncorrelated, under the likeliest share of process noise.

    Neighbouring changes are correlated because they share one reading's noise.
    """
    covered, exposure = windows.covered, columns[:, 0] / columns[:, 0].mean()
    joined = covered & np.roll(covered, -1)
    joined[windows.first - 1] = False
    columns, best = columns * covered[:, None], (np.inf, columns)
    for share in _PROCESS_NOISE_SHARES:
        root = cholesky_banded([share * exposure + 1 - share, (share - 1) / 2 * joined], lower=True)
        unit, change = dtbtrs(root, columns[:, [0, -1]], "L")[0].T
        residual = change - unit * windows.by_window(_coefficients(windows, change, unit))
        log_determinant = 2 * np.log(root[0, covered]).sum()
        cost = covered.sum() * np.log(residual @ residual + 1e-300) + log_determinant
        best = min(best, (cost, root), key=lambda pair: pair[0])
    return dtbtrs(best[1], columns, "L")[0]


def _standardised(windows: Windows, columns: FloatArray) -> tuple[FloatArray, FloatArray]:
    """Each asset's size, and the columns at that size, in units of its own (shrunk) scatter."""
    size = _coefficients(windows, columns[:, -1], columns[:, 0])
    columns[:, :-1] *= windows.by_window(size)[:, None]
    squares = windows.by_asset((columns[:, -1] - columns[:, 0]) ** 2)
    freedom = np.maximum(windows.by_asset(windows.covered.astype(float)) - 1, 0)
    pooled = max(squares.sum() / max(freedom.sum(), 1), 1e-8 * np.mean(columns[:, -1] ** 2), 1e-300)
    scatter = np.sqrt((squares + 4 * pooled) / (freedom + 4))
    return size, columns / windows.by_window(scatter)[:, None]


def _coefficients(windows: Windows, values: FloatArray, along: FloatArray) -> FloatArray:
    """Each asset's least-squares coefficient of `values` on `along`."""
    return windows.by_asset(values * along) / np.maximum(windows.by_asset(along**2), 1e-300)


def _random_effect(
    windows: Windows, columns: FloatArray, along: FloatArray, spread: float, keep: bool
) -> tuple[FloatArray, FloatArray]:
    """Whiten against a multiple of `along` that differs by `spread` from asset to asset.

    Returns the part across `along`, and a row per asset for the part along it. With `keep`, the
    first includes the second.
    """
    length = np.sqrt(windows.by_asset(along**2))
    unit = (along / windows.by_window(np.maximum(length, 1e-150)))[:, None]
    parts = windows.by_asset(unit * columns)
    left = parts / np.sqrt(1 + (spread * length) ** 2)[:, None]
    return columns - unit * windows.by_window(parts - keep * left), left


def _p_value(windows: Windows, problem: _LinearProblem) -> float:
    """The p-value of the drivers' slopes, from flipping the signs of blocks of time at random.

    Sisters in the same weather meet the same upsets and so are not independent. Their windows of
    one time therefore fall in one block.
    """
    design, target = problem.beyond_law(problem.design), problem.beyond_law(problem.target)
    scores = whitened(design / np.maximum(np.linalg.norm(design, axis=0), 1e-150)) * target[:, None]
    first = windows.conditions[windows.cells.first, 0]
    # Complex numbers sort by their real part first: here by time, and then by the conditions.
    rank = np.unique(windows.end + 1j * first, return_inverse=True)[1]
    asset_blocks = _BLOCKS + np.arange(len(windows.first)) % _BLOCKS
    block = np.append(rank * _BLOCKS // (rank.max() + 1), asset_blocks)
    return sign_flip_test([np.column_stack([np.bincount(block, score) for score in scores.T])])
