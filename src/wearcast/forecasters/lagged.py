"""Relevance vector regression on a sliding window.

After Lu et al., "Equipment degradation state prediction with an improved RVM".
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import partial
from numbers import Integral

import numpy as np

from wearcast.core.arrays import FloatArray
from wearcast.core.asset import Asset
from wearcast.core.errors import InputError
from wearcast.core.forecast import Forecast
from wearcast.core.numerics.compiled import compiled
from wearcast.core.numerics.draws import Draws
from wearcast.forecasters.baselines import Drift
from wearcast.forecasters.methods import WithoutSisters
from wearcast.forecasters.stepping import EvenSteps, shocks, student_factors, windows
from wearcast.forecasters.widening import skewed
from wearcast.rvm.kernels import Radial, variance_gaussian
from wearcast.rvm.model import Model, fit
from wearcast.rvm.tuning.cross_validation import (
    LU_WIDTHS,
    KernelScore,
    best_kernel,
    rolling_origins,
    width_scores,
)

_FEWEST = 10  # Fewer entries than this cannot both train a model and score it.


@dataclass(frozen=True)
class LagSearch:
    """The numbers of lags and the widths to choose from, and the rolling origins to score them on.

    With `crossed`, each number of lags is scored at its own best width, and otherwise linearly.
    """

    lags: Sequence[int]
    widths: Sequence[float] = LU_WIDTHS
    folds: int = 5
    crossed: bool = True

    @classmethod
    def thorough(cls, entries: int) -> "LagSearch":
        return cls(range(1, min(entries // 4, 8) + 1))

    @classmethod
    def quick(cls, entries: int) -> "LagSearch":
        """A coarser search, with fewer choices the fewer the `entries`."""
        widths = (1.0, 4.0, 16.0) if entries < 60 else (0.25, 0.5, 1.0, 2.0, 4.0, 16.0)
        return cls(range(1, min(max(entries // 7, 2), 8) + 1), widths, 2, crossed=False)


@dataclass(frozen=True)
class Embedding:
    """A model of each entry given the `lags` before it, the latest first.

    `squares` and `criterion` have an entry for each number of lags that was tried, and
    `width_scores` one for each width.
    """

    model: Model
    lags: int
    width: float
    squares: FloatArray
    criterion: FloatArray
    width_scores: list[KernelScore]


def embed(series: FloatArray, search: LagSearch) -> Embedding:
    """Choose the lags m by Hannan and Quinn's criterion, and the width by line search.

    HQ(m) = ln(s2) + 2 (m + 1) ln(ln(S)) / S, with s2 the mean square of S held-out one-step errors.
    """
    rows, target = windows(series, max(search.lags))
    folds = rolling_origins(len(target), search.folds)
    scored = sum(len(later) for _, later in folds)
    orders = np.array(search.lags)
    if search.crossed:
        searches = (width_scores(rows[:, :m], target, folds, search.widths) for m in orders)
        squares = np.array([min(score.error for score in scores) ** 2 for scores in searches])
    else:
        squares = _linear_squares(rows, target, len(target) - scored)[orders - 1]
    criterion = np.log(squares + 1e-12) + 2 * (orders + 1) * math.log(math.log(scored)) / scored
    lags = int(orders[criterion.argmin()])
    scores = width_scores(rows[:, :lags], target, folds, search.widths)
    width = search.widths[best_kernel(scores, search.widths)]
    rows, target = windows(series, lags)
    model = fit(variance_gaussian(rows, width), rows, target)
    return Embedding(model, lags, width, squares, criterion, scores)


def _linear_squares(rows: FloatArray, target: FloatArray, train: int) -> FloatArray:
    """Held-out mean squared errors of linear fits on 1, 2, ... lags. Wide kernels act alike."""
    rows, target = rows - rows[:train].mean(axis=0), target - target[:train].mean()
    gram = rows[:train].T @ rows[:train]
    gram += 1e-9 * (1 + gram[0, 0]) * np.eye(len(gram))
    orthogonal = np.linalg.solve(np.linalg.cholesky(gram), rows.T)  # Gram-Schmidt on the lags.
    fitted = (orthogonal[:, train:].T * (orthogonal[:, :train] @ target[:train])).cumsum(axis=1)
    return np.mean((target[train:, None] - fitted) ** 2, axis=0)


@dataclass(frozen=True)
class Lagged(WithoutSisters):
    """Each path draws its own weights, and feeds its own noisy steps back into its window.

    By default the window holds changes, so that a forecast can leave the range seen so far; with
    `levels` it holds the readings, as in the paper. `lags` and `width` fix those choices by hand,
    and `thorough` searches all of the paper's widths for every number of lags.
    """

    levels: bool = False
    thorough: bool = False
    lags: int | None = None
    width: float | None = None

    def __post_init__(self) -> None:
        if self.lags is not None and not (isinstance(self.lags, Integral) and self.lags > 0):
            raise InputError(f"The lags must be a whole number from 1; got {self.lags}.", "lags")
        if self.width is not None and not 0 < self.width < math.inf:
            raise InputError(f"The width must be above 0; got {self.width}.", "width")

    def forecast(self, asset: Asset, ahead: FloatArray, draws: Draws) -> Forecast | None:
        if (steps := EvenSteps.of(asset.signal)) is None:
            # Two times show one change and no more, which is the model of `Drift`.
            return Drift().forecast(asset, ahead, draws)
        steps = steps if self.levels else steps.after_running_in()
        count, series = steps.count(ahead), steps.value if self.levels else np.diff(steps.value)
        if len(series) < max(_FEWEST, (self.lags or 0) + 6):
            seen, streams = np.diff(steps.value), ("rvr", "rvr weights")
            errors = shocks(draws, streams, count, len(seen), seen.std(ddof=1), len(seen) - 1)
            changes = seen.mean() + errors  # This is the model with no lags.
            details: dict[str, object] = {"lags": 0, "width": np.nan, "vectors": 0}
        else:
            embedding = embed(series, self._search(len(series)))
            changes = _recursive(embedding, series, count, draws, np.inf if self.levels else 0.5)
            vectors = len(embedding.model.vectors)
            details = {"lags": embedding.lags, "width": embedding.width, "vectors": vectors}
            if self.levels:
                return steps.forecast(np.diff(changes, axis=0, prepend=0), ahead, details)
        changes += steps.recent_change - steps.mean_change + steps.rate_changes(count, draws)
        plain = steps.forecast(changes, ahead, details)
        paths = skewed(plain.paths, ahead, asset, plain.rate, asset.signal.span)
        return replace(plain, paths=paths)

    def _search(self, entries: int) -> LagSearch:
        search = (LagSearch.thorough if self.thorough else LagSearch.quick)(entries)
        lags = [self.lags] if self.lags else search.lags
        return replace(search, lags=lags, widths=[self.width] if self.width else search.widths)


as_published = partial(Lagged, levels=True, thorough=True)


def _recursive(
    embedding: Embedding, series: FloatArray, count: int, draws: Draws, margin: float
) -> FloatArray:
    """Sample the next entries. Each mean is kept within `margin` ranges of the entries seen."""
    model, posterior = embedding.model, embedding.model.posterior
    assert isinstance(model.kernel, Radial)
    tails = student_factors(draws, int(posterior.dof))
    vectors = np.ascontiguousarray(model.vectors)
    intercept, weights = posterior.sample(tails * draws.normal("rvr weights", len(vectors) + 1))
    paths = np.empty((embedding.lags + count, draws.count))
    paths[: embedding.lags] = series[-embedding.lags :, None]
    paths[embedding.lags :] = np.sqrt(posterior.noise_variance) * tails * draws.normal("rvr", count)
    room = margin * (np.ptp(series) + 1e-9)
    low, high = series.min() - room, series.max() + room
    _feed_back(paths, vectors, model.kernel.gamma, intercept, weights, low, high)
    return paths[embedding.lags :]


@compiled
def _feed_back(
    paths: FloatArray,
    vectors: FloatArray,
    gamma: FloatArray,
    intercept: FloatArray,
    weights: FloatArray,
    low: float,
    high: float,
) -> None:
    """Add to each row of noise the Gaussian kernel model's mean, given the rows before it."""
    lags, count = len(gamma), len(intercept)
    mean, distance = np.empty(count), np.empty(count)
    for i in range(lags, len(paths)):
        for j in range(count):
            mean[j] = intercept[j]
        for v in range(len(vectors)):
            for j in range(count):
                distance[j] = 0.0
            for lag in range(lags):
                for j in range(count):
                    distance[j] += gamma[lag] * (paths[i - 1 - lag, j] - vectors[v, lag]) ** 2
            for j in range(count):
                mean[j] += weights[v, j] * math.exp(-distance[j])
        for j in range(count):
            paths[i, j] += low if mean[j] < low else high if mean[j] > high else mean[j]
