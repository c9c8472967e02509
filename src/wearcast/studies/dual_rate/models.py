"""The rest of Chen and Fu's pipeline: models of the targets on the index, scored without a leak.

Models train on the fast rows of the training blocks. They are then asked for the held-out slow
samples, given an index that comes from the drivers alone.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np

from wearcast.core.arrays import FloatArray, IntArray
from wearcast.fusion.index import Standardised
from wearcast.fusion.pairing import Pairing
from wearcast.fusion.validation import Block

_MOST_ROWS = 500  # Evenly spread. One input needs no more, and the time grows as their square.

Rows = tuple[FloatArray, FloatArray]  # The inputs, and the targets.
Learner = Callable[[FloatArray, FloatArray], Any]  # It returns a fitted scikit-learn estimator.


@dataclass(frozen=True, eq=False)
class TargetModel:
    """An `estimator` of the standardised targets from the standardised inputs."""

    estimator: Any
    inputs: Standardised
    targets: Standardised

    @classmethod
    def of(cls, learner: Learner, inputs: FloatArray, targets: FloatArray) -> "TargetModel":
        """A blank target takes its least-squares estimate from the inputs."""
        known = np.isfinite(inputs).all(axis=1)
        inputs, targets, equal = inputs[known], targets[known], np.ones(known.sum())
        x, y = Standardised.of(inputs, equal), Standardised.of(targets, equal)
        scores = (inputs - x.mean) / x.spread
        guesses = scores @ np.linalg.lstsq(x.columns, y.columns)[0]
        outputs = np.where(np.isfinite(targets), (targets - y.mean) / y.spread, guesses)
        return cls(learner(scores, outputs), x, y)

    def predict(self, inputs: FloatArray) -> FloatArray:
        outputs = self.estimator.predict((inputs - self.inputs.mean) / self.inputs.spread)
        return self.targets.mean + self.targets.spread * outputs.reshape(len(inputs), -1)


def fit_irvr(pairing: Pairing, block: Block, seed: int) -> TargetModel:
    """The paper's model: IRVR from the index to the targets, on the block's training rows."""
    return TargetModel.of(partial(_irvr, seed=seed), *_fast_rows(pairing, block))


def held_out_predictions(
    pairing: Pairing, blocks: Sequence[Block], seed: int
) -> dict[str, FloatArray]:
    """Each of the paper's models' predictions of the slow samples, made while they were held out.

    The averaging baseline has no index: it learns from the drivers themselves, at the slow rate.
    """
    predictions = {}
    for name, learner in {
        "index + IRVR": _irvr,
        "averaging + IRVR": _irvr,
        "index + SVR": _svr,
        "index + neural network": _network,
    }.items():
        predictions[name] = predicted = np.full(pairing.candidates[0].targets.shape, np.nan)
        for block in filter(lambda block: block.test.any(), blocks):
            pairs = pairing.candidates[block.choice]
            training = pairs.drivers[block.train], pairs.targets[block.train]
            asked = pairs.drivers[block.test]
            if name.startswith("index"):
                training, asked = _fast_rows(pairing, block), block.index.of(asked)[:, None]
            model = TargetModel.of(partial(learner, seed=seed), *training)
            predicted[block.test] = model.predict(asked)
    return predictions


def _fast_rows(pairing: Pairing, block: Block) -> Rows:
    """Fast targets get their reconstructed index. Fast drivers get the targets that the lines
    give, plus their own window's residual, so that each window keeps its measured mean."""
    owner, index, pairs = _owners(pairing, block), block.index, pairing.candidates[block.choice]
    rows = np.flatnonzero(owner >= 0)
    if not len(rows):
        return index.of(pairs.drivers[block.train])[:, None], pairs.targets[block.train]
    rows = rows[:: len(rows) // _MOST_ROWS + 1]
    if not pairing.fast_drivers:
        targets = pairing.fast.values[rows]
        return index.reconstruct(targets)[:, None], targets
    drivers = pairing.drivers_at_fast_times()[rows]
    residuals = pairs.targets - index.predict(pairs.drivers)
    return index.of(drivers)[:, None], index.predict(drivers) + residuals[owner[rows]]


def _owners(pairing: Pairing, block: Block) -> IntArray:
    """The training sample whose window holds each fast time; -1 if none, or a held-out one does."""
    time, (start, end) = pairing.fast.time, pairing.spans[block.choice]
    first, last = time.searchsorted(start), time.searchsorted(end, "right")
    owner = np.full(len(time), -1)
    for row in (*np.flatnonzero(block.train), *np.flatnonzero(block.test)):
        owner[first[row] : last[row]] = row if block.train[row] else -1
    return owner


def _irvr(inputs: FloatArray, targets: FloatArray, seed: int) -> Any:
    """A mixed kernel, tuned by beetle search on the targets' first principal component."""
    from wearcast.rvm.regressor import RVR
    from wearcast.rvm.regressor_cv import RVRCV

    common = targets @ np.linalg.svd(targets, full_matrices=False)[2][0]
    search = RVRCV(
        "mixed", search="beetle", cv=min(3, len(inputs)), steps=15, robust=False, random_state=seed
    )
    return RVR(**dict(search.fit(inputs, common).best_params_)).fit(inputs, targets)


def _svr(inputs: FloatArray, targets: FloatArray, seed: int) -> Any:
    from sklearn.multioutput import MultiOutputRegressor
    from sklearn.svm import SVR

    return MultiOutputRegressor(SVR(C=10, gamma=0.1)).fit(inputs, targets)


def _network(inputs: FloatArray, targets: FloatArray, seed: int) -> Any:
    from sklearn.neural_network import MLPRegressor

    model = MLPRegressor(
        hidden_layer_sizes=(8,),
        activation="tanh",
        learning_rate_init=0.03,
        n_iter_no_change=50,
        max_iter=10_000,
        random_state=seed,
    )
    return model.fit(inputs, targets.squeeze())
