"""The rest of Chen and Fu's pipeline: models of the targets on the index, scored without a leak.

Models train on the fast rows of the training blocks. They are then asked for the held-out slow
samples, given an index that comes from the drivers alone.
"""

from collections.abc import Callable, Sequence
from functools import partial

import numpy as np
import pandas as pd

from wearcast.core.arrays import FloatArray, IntArray
from wearcast.fusion.clocks import Pairing
from wearcast.fusion.index import Scaled
from wearcast.fusion.validation import Fold, held_out, r_squared

_MOST_ROWS = 500  # Evenly spread. One input needs no more, and the time grows as their square.

Rows = tuple[FloatArray, FloatArray]  # The index, and the targets.


def compare_models(pairing: Pairing, blocks: Sequence[Fold], seed: int) -> pd.DataFrame:
    """MAE and RMSE over all targets in their own units, and the targets' mean R²."""
    truth, line = held_out(pairing.candidates, blocks)
    rows = pairing.candidates[0].usable.sum(), len(pairing.fast.time)
    scores = {"index + line": _scores(rows[0], truth, line)}
    for name, keep_fast, learner in (
        ("index + IRVR", True, _irvr),
        ("averaging + IRVR", False, _irvr),
        ("index + SVR", True, _svr),
        ("index + neural network", True, _network),
    ):
        predicted = np.full_like(truth, np.nan)
        for fold in blocks:
            training = (_fast_rows if keep_fast else _slow_rows)(pairing, fold)
            asked = fold.index.of(pairing.candidates[fold.choice].drivers[fold.test])
            if len(asked):
                predicted[fold.test] = _predict(partial(learner, seed=seed), training, asked)
        scores[name] = _scores(rows[keep_fast], truth, predicted)
    return pd.DataFrame.from_dict(scores, orient="index").rename_axis("model")


def _scores(times: int, truth: FloatArray, predicted: FloatArray) -> dict[str, float]:
    misses = predicted - truth
    return {
        "rows": times * truth.shape[1],
        "mae": np.nanmean(np.abs(misses)),
        "rmse": np.sqrt(np.nanmean(misses**2)),
        "r2": r_squared(truth, predicted).mean(),
    }


def _slow_rows(pairing: Pairing, fold: Fold) -> Rows:
    pairs = pairing.candidates[fold.choice].select(fold.train)
    return fold.index.of(pairs.drivers), pairs.targets


def _fast_rows(pairing: Pairing, fold: Fold) -> Rows:
    """Fast targets get their reconstructed index. Fast drivers get the targets that the lines
    give, plus their own window's residual, so that each window keeps its measured mean."""
    owner = _owners(pairing, fold)
    rows = np.flatnonzero(owner >= 0)
    if not len(rows):
        return _slow_rows(pairing, fold)
    rows = rows[:: len(rows) // _MOST_ROWS + 1]
    if not pairing.fast_drivers:
        targets = pairing.fast.values[rows]
        return fold.index.reconstruct(targets), targets
    pairs, drivers = pairing.candidates[fold.choice], pairing.drivers_at_fast_times()[rows]
    residuals = pairs.targets - fold.index.predict(pairs.drivers)
    return fold.index.of(drivers), fold.index.predict(drivers) + residuals[owner[rows]]


def _owners(pairing: Pairing, fold: Fold) -> IntArray:
    """The training sample whose window holds each fast time; -1 if none, or a held-out one does."""
    time, (start, end) = pairing.fast.time, pairing.spans[fold.choice]
    first, last = time.searchsorted(start), time.searchsorted(end, "right")
    owner = np.full(len(time), -1)
    for row in (*np.flatnonzero(fold.train), *np.flatnonzero(fold.test)):
        owner[first[row] : last[row]] = row if fold.train[row] else -1
    return owner


def _predict(learner: Callable[..., FloatArray], training: Rows, asked: FloatArray) -> FloatArray:
    """Standardise on the training rows. A blank target takes its straight-line estimate."""
    index, targets = (values[np.isfinite(training[0])] for values in training)
    equal = np.ones(len(index))
    x, y = Scaled.of(index[:, None], equal), Scaled.of(targets, equal)
    inputs = (index[:, None] - x.mean) / x.spread
    outputs = np.where(
        np.isfinite(targets), (targets - y.mean) / y.spread, inputs @ (x.columns.T @ y.columns)
    )
    return y.mean + y.spread * learner(inputs, outputs, (asked[:, None] - x.mean) / x.spread)


def _irvr(inputs: FloatArray, targets: FloatArray, asked: FloatArray, seed: int) -> FloatArray:
    """A mixed kernel, tuned by beetle search on the targets' first principal component."""
    from wearcast.rvm.regressor import RVR
    from wearcast.rvm.tuned import RVRCV

    common = targets @ np.linalg.svd(targets, full_matrices=False)[2][0]
    tuned = RVRCV(
        kernel="mixed",
        search="beetle",
        degree=2,
        cv=min(3, len(inputs)),
        steps=15,
        robust=False,
        random_state=seed,
    ).fit(inputs, common)
    model = RVR(**dict(tuned.best_params_))
    return np.column_stack([model.fit(inputs, target).predict(asked) for target in targets.T])


def _svr(inputs: FloatArray, targets: FloatArray, asked: FloatArray, seed: int) -> FloatArray:
    from sklearn.svm import SVR

    model = SVR(C=10, gamma=0.1)
    return np.column_stack([model.fit(inputs, target).predict(asked) for target in targets.T])


def _network(inputs: FloatArray, targets: FloatArray, asked: FloatArray, seed: int) -> FloatArray:
    from sklearn.neural_network import MLPRegressor

    model = MLPRegressor(
        hidden_layer_sizes=(8,),
        activation="tanh",
        learning_rate_init=0.03,
        n_iter_no_change=50,
        max_iter=10_000,
        random_state=seed,
    )
    return model.fit(inputs, targets.squeeze()).predict(asked).reshape(len(asked), -1)
