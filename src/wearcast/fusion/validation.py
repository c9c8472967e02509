"""Whether an index means anything: held-out blocks of time, and a test against chance."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np
from scipy.fft import dct

from wearcast.core.arrays import BoolArray, FloatArray
from wearcast.fusion.index import CompositeIndex, Pairs, Standardised, log_evidence
from wearcast.fusion.pairing import Alignment

FEWEST_ROWS = 4
_BLOCKS = 5
_HEAD_START = 2.0  # The log evidence by which another alignment must beat the first.
_SURROGATES = 1999
_MOST_BANDS = 256  # The test flips this many groups of cosines independently.
_TEST_RIDGE = 0.02

IndexFitter = Callable[[Pairs], CompositeIndex]


@dataclass(frozen=True, eq=False)
class IndexFit:
    """The alignment and the index that the `train` rows give. The `test` rows were held out."""

    train: BoolArray
    test: BoolArray
    alignment: Alignment
    index: CompositeIndex


def shared_rows(alignments: Sequence[Pairs]) -> BoolArray:
    return np.logical_and.reduce([pairs.usable for pairs in alignments])


def fit_without(
    alignments: Sequence[Alignment], fit: IndexFitter, block: slice = slice(0)
) -> IndexFit:
    """Choose the alignment with most evidence and fit the index, without this block of rows."""
    held = np.zeros(len(alignments[0].length), bool)
    held[block] = True
    best, rows = alignments[0], shared_rows(alignments) & ~held
    if len(alignments) > 1 and rows.sum() >= FEWEST_ROWS:
        scores = [log_evidence(pairs.select(rows)) for pairs in alignments]
        best = alignments[int(np.argmax([scores[0] + _HEAD_START, *scores[1:]]))]
    train = best.usable & ~held
    return IndexFit(train, best.usable & held, best, fit(best.select(train)))


def cross_validate(alignments: Sequence[Alignment], fit: IndexFitter) -> list[IndexFit]:
    """Hold out each block in turn. Alignment, scaling, ridge and weights are all chosen anew."""
    rows = np.flatnonzero(alignments[0].usable)
    blocks = np.array_split(rows, min(_BLOCKS, len(rows)))
    return [fit_without(alignments, fit, slice(block[0], block[-1] + 1)) for block in blocks]


def held_out(folds: Sequence[IndexFit]) -> tuple[FloatArray, FloatArray]:
    """Each slow row's targets, and their prediction from drivers alone by a fit without them."""
    measured, predicted = np.full((2, *folds[0].alignment.targets.shape), np.nan)
    for fold in folds:
        pairs = fold.alignment.select(fold.test)
        measured[fold.test], predicted[fold.test] = pairs.targets, fold.index.predict(pairs.drivers)
    return measured, predicted


def r_squared(truth: FloatArray, predicted: FloatArray) -> FloatArray:
    """For each column, the share of its variance explained; 0 if it does not vary."""
    truth = np.ma.masked_invalid(np.where(np.isfinite(predicted), truth, np.nan))
    return (1 - ((truth - predicted) ** 2).mean(axis=0) / truth.var(axis=0)).filled(0.0)


def p_value(alignments: Sequence[Pairs], seed: int) -> float:
    """How often unrelated drivers with the same trends and autocorrelation fit as well.

    Surrogates flip the signs of the drivers' straight trend and of their cosine components at
    random. That keeps each driver's spectrum and their correlations with each other, and unlike a
    Fourier transform it does not join the record's end to its start. Each surrogate also takes
    its best alignment.
    """
    rows = shared_rows(alignments)
    return sign_flip_test([_components(pairs.select(rows)) for pairs in alignments], seed)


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
    left, singular, _ = np.linalg.svd(columns, full_matrices=False)
    return left * singular / np.sqrt(singular**2 + _TEST_RIDGE)


def _components(pairs: Pairs) -> FloatArray:
    """The trend's and each cosine's part of the correlations. Far-apart cosines share a row."""
    ramp = Standardised.of(np.arange(len(pairs.length), dtype=float)[:, None], pairs.length).columns

    def transformed(values: FloatArray) -> FloatArray:
        columns = Standardised.of(values, pairs.length).columns
        trend = ramp.T @ columns
        return np.vstack([trend, dct(columns - ramp @ trend, axis=0, norm="ortho")])

    x, u = whitened(transformed(pairs.drivers)), transformed(pairs.targets)
    bands = min(len(x), _MOST_BANDS)
    return np.array([(x[k::bands].T @ u[k::bands]).ravel() for k in range(bands)])
