"""Whether an index means anything: held-out blocks of time, and a test against chance."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass

import numpy as np
from scipy.fft import dct

from wearcast.core.arrays import BoolArray, FloatArray
from wearcast.fusion.index import Index, Pairs, Standardised, evidence

FEWEST_ROWS = 4
_BLOCKS = 5
_HEAD_START = 2.0  # The log evidence by which another alignment must beat the first.
_SURROGATES, _BANDS, _TEST_RIDGE = 1999, 256, 0.02

Fit = Callable[[Pairs], Index]


@dataclass(frozen=True, eq=False)
class Block:
    """A block of time held out, and all that was chosen and fitted without it."""

    train: BoolArray
    test: BoolArray
    choice: int
    index: Index


def shared_rows(candidates: Sequence[Pairs]) -> BoolArray:
    return np.logical_and.reduce([pairs.usable for pairs in candidates])


def choose(candidates: Sequence[Pairs], among: BoolArray) -> int:
    """Which alignment of the windows fits best on these rows."""
    rows = among & shared_rows(candidates)
    if len(candidates) == 1 or rows.sum() < FEWEST_ROWS:
        return 0
    scores = [evidence(pairs.select(rows)) for pairs in candidates]
    return int(np.argmax([scores[0] + _HEAD_START, *scores[1:]]))


def folds(candidates: Sequence[Pairs], fit: Fit) -> Iterator[Block]:
    """Hold out each block in turn. Alignment, scaling, ridge and weights are all chosen anew."""
    rows = np.flatnonzero(candidates[0].usable)
    for block in np.array_split(rows, min(_BLOCKS, len(rows))):
        place = np.arange(len(candidates[0].length))
        held = (block[0] <= place) & (place <= block[-1])
        choice = choose(candidates, ~held)
        pairs = candidates[choice]
        train = pairs.usable & ~held
        yield Block(train, pairs.usable & held, choice, fit(pairs.select(train)))


def held_out(candidates: Sequence[Pairs], blocks: Sequence[Block]) -> tuple[FloatArray, FloatArray]:
    """Each slow row's targets, and their prediction from drivers alone by a fit without them."""
    truth, predicted = np.full((2, *candidates[0].targets.shape), np.nan)
    for fold in blocks:
        pairs = candidates[fold.choice].select(fold.test)
        truth[fold.test], predicted[fold.test] = pairs.targets, fold.index.predict(pairs.drivers)
    return truth, predicted


def r_squared(truth: FloatArray, predicted: FloatArray) -> FloatArray:
    """For each column, the share of its variance explained; 0 if it does not vary."""
    truth = np.ma.masked_invalid(np.where(np.isfinite(predicted), truth, np.nan))
    return (1 - ((truth - predicted) ** 2).mean(axis=0) / truth.var(axis=0)).filled(0.0)


def chance(candidates: Sequence[Pairs], seed: int) -> float:
    """How often unrelated drivers with the same trends and autocorrelation fit as well.

    Surrogates flip the signs of the drivers' straight trend and of their cosine components at
    random. That keeps each driver's spectrum and their correlations with each other, and unlike a
    Fourier transform it does not join the record's end to its start. Each surrogate also takes
    its best alignment.
    """
    rows = shared_rows(candidates)
    return sign_flip_test([_components(pairs.select(rows)) for pairs in candidates], seed)


def sign_flip_test(alternatives: Sequence[FloatArray], seed: int = 0) -> float:
    """The p-value of the length of a sum of vectors, from flipping their signs at random.

    Each alternative has a row per independent part, and the longest sum among them counts.
    """
    shape = (_SURROGATES + 1, len(alternatives[0]))
    signs = np.where(np.random.default_rng(seed).random(shape) < 0.5, -1.0, 1.0)
    signs[0] = 1
    lengths = np.max([(signs @ (p @ p.T) * signs).sum(axis=1) for p in alternatives], axis=0)
    return float(np.mean(lengths >= lengths[0] * (1 - 1e-12)))


def whitened(columns: FloatArray) -> FloatArray:
    """An orthogonal basis for columns of unit length, with weak directions shrunk."""
    left, size, _ = np.linalg.svd(columns, full_matrices=False)
    return left * size / np.sqrt(size**2 + _TEST_RIDGE)


def _components(pairs: Pairs) -> FloatArray:
    """The trend's and each cosine's part of the correlations. Far-apart cosines share a row."""
    ramp = Standardised.of(np.arange(len(pairs.length), dtype=float)[:, None], pairs.length).columns

    def transformed(values: FloatArray) -> FloatArray:
        columns = Standardised.of(values, pairs.length).columns
        trend = ramp.T @ columns
        return np.vstack([trend, dct(columns - ramp @ trend, axis=0, norm="ortho")])

    x, u = whitened(transformed(pairs.drivers)), transformed(pairs.targets)
    bands = min(len(x), _BANDS)
    return np.array([(x[k::bands].T @ u[k::bands]).ravel() for k in range(bands)])
