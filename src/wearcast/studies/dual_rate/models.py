"""The rest of Chen and Fu's pipeline: models of the targets on the index, to predict and compare.

To be scored without a leak, models train on the fast rows outside a block of time. They are then
asked for the slow samples inside it, given an index that comes from the drivers alone.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd
from scipy.special import stdtrit

from wearcast.core.arrays import FloatArray, IntArray
from wearcast.core.errors import InputError, check_level
from wearcast.core.measures.clock import Clock
from wearcast.core.measures.gauge import error_codes
from wearcast.fusion.index import Standardised
from wearcast.fusion.pairing import Pairing
from wearcast.fusion.validation import IndexFit, held_out, r_squared
from wearcast.tables.table import Table

_MOST_ROWS = 500  # Evenly spread. One input needs no more, and the time grows as their square.
_LINE, _AVERAGING = "index + line", "averaging + IRVR"  # These two train on the slow rows.

# (inputs, targets, seed) -> a fitted scikit-learn estimator
Learner = Callable[[FloatArray, FloatArray, int], Any]


class TargetModel:
    """An `estimator` of the standardised targets from the standardised inputs."""

    def __init__(self, learner: Learner, inputs: FloatArray, targets: FloatArray, seed: int):
        """A blank target takes its least-squares estimate from the inputs."""
        known = np.isfinite(inputs).all(axis=1)
        inputs, targets, equal = inputs[known], targets[known], np.ones(known.sum())
        self._x, self._y = Standardised.of(inputs, equal), Standardised.of(targets, equal)
        scores = self._x.z_scores(inputs)
        guesses = scores @ np.linalg.lstsq(self._x.columns, self._y.columns)[0]
        outputs = np.where(np.isfinite(targets), self._y.z_scores(targets), guesses)
        self.estimator = learner(scores, outputs, seed)

    def predict(self, inputs: FloatArray) -> FloatArray:
        outputs = self.estimator.predict(self._x.z_scores(inputs))
        return self._y.mean + self._y.spread * outputs.reshape(len(inputs), -1)


@dataclass(frozen=True, eq=False)
class FusionPredictor:
    """`whole` is the fit to every slow sample, and its index is reported over `scale`.

    `errors` are those of the index's lines on the slow samples, while held out.
    """

    pairing: Pairing
    whole: IndexFit
    scale: float
    errors: FloatArray
    units: dict[str, str]
    seed: int

    @cached_property
    def irvr(self) -> TargetModel:
        """The paper's model. It is trained on first use, as the index needs no scikit-learn."""
        return TargetModel(_irvr, *_fast_rows(self.pairing, self.whole), self.seed)

    def predict(self, table: Table, level: float) -> pd.DataFrame:
        check_level(level)
        line, names = self.whole.index, self.pairing.targets.names
        drivers = np.column_stack([self._driver(table, d) for d in self.pairing.drivers.names])
        index, known = line.at(drivers), np.isfinite(drivers).all(axis=1)
        predicted = np.full((len(index), len(names)), np.nan)
        if known.any():
            predicted[known] = self.irvr.predict(index[known, None])
        # IRVR's own error bars would be far too narrow: it trains on an index made from the
        # targets, or on targets made from the index. So the held-out errors set the interval,
        # with the distance from the line and the leverage of an unusual index.
        seen = line.at(self.whole.alignment.drivers[self.whole.train])
        leverage = (index - seen.mean()) ** 2 / (len(seen) * seen.var() or np.inf)
        counts = np.isfinite(self.errors).sum(axis=0)
        variance = np.outer(1 + leverage, np.nansum(self.errors**2, axis=0) / counts.clip(1))
        variance += (predicted - line.predict(drivers)) ** 2
        half_widths = stdtrit(counts - 1, (1 + level) / 2) * np.sqrt(variance)
        added = {"index": index / self.scale}
        for name, middle, half in zip(names, predicted.T, half_widths.T, strict=True):
            ends = {"predicted": middle, "low": middle - half, "high": middle + half}
            added |= {f"{name}_{end}": column for end, column in ends.items()}
        kept = table.frame.rename(columns={name: f"{name}_given" for name in added})
        return pd.concat([kept, pd.DataFrame(added, kept.index)], axis=1)

    def _driver(self, table: Table, name: str) -> FloatArray:
        if not table.matching(name):
            message = f'{table.source.name} has no column "{name}", which the index needs.'
            raise InputError(message, "predict")
        column, fitted = table.column(name), self.units.get(name)
        if fitted and (unit := table.units.get(column)) and unit != fitted:
            message = f"it is in {unit}, but the index was fitted in {fitted}. Convert it first."
            raise InputError(f"{table.place(column)}: {message}", "predict")
        values = table.numbers(column)
        return np.where(error_codes(values) | np.isinf(values), np.nan, values)


def compare_models(
    pairing: Pairing, folds: Sequence[IndexFit], clock: Clock, seed: int
) -> tuple[pd.DataFrame, pd.DataFrame]:
    """The held-out scores of the paper's models, and their predictions of the slow samples.

    MAE and RMSE are over all targets in their own units, and R² is the targets' mean.
    """
    measured, by_line = held_out(folds)
    models = {_LINE: by_line}
    for name, learner in {
        "index + IRVR": _irvr,
        _AVERAGING: _irvr,
        "index + SVR": _svr,
        "index + neural network": _network,
    }.items():
        models[name] = np.full(measured.shape, np.nan)
        for fold in (fold for fold in folds if fold.test.any()):
            rows, query = fold.alignment.select(fold.train), fold.alignment.drivers[fold.test]
            training = rows.drivers, rows.targets  # The averaging baseline has no index.
            if name != _AVERAGING:
                training, query = _fast_rows(pairing, fold), fold.index.at(query)[:, None]
            models[name][fold.test] = TargetModel(learner, *training, seed).predict(query)

    slow, fast = pairing.alignments[0].usable.sum(), len(pairing.fast.time)
    sample, target = np.nonzero(np.isfinite(measured))
    samples = {
        "time": clock.times(pairing.slow.time)[sample],
        "target": np.array(pairing.targets.names)[target],
        "measured": measured[sample, target],
    }
    scores, parts = {}, []
    for name, predicted in models.items():
        scores[name] = {
            "rows": (slow if name in (_LINE, _AVERAGING) else fast) * measured.shape[1],
            "mae": np.nanmean(np.abs(predicted - measured)),
            "rmse": np.sqrt(np.nanmean((predicted - measured) ** 2)),
            "r2": r_squared(measured, predicted).mean(),
        }
        columns = {"model": name, **samples, "predicted": predicted[sample, target]}
        parts.append(pd.DataFrame(columns))
    by_model = pd.DataFrame.from_dict(scores, orient="index").rename_axis("model")
    return by_model, pd.concat(parts, ignore_index=True)


def _fast_rows(pairing: Pairing, fit: IndexFit) -> tuple[FloatArray, FloatArray]:
    """The index and the targets at fast times, to train on.

    Fast targets get their reconstructed index. Fast drivers get the targets that the lines give,
    plus their own window's residual, so that each window keeps its measured mean.
    """
    window, index, slow = _training_windows(pairing, fit), fit.index, fit.alignment
    rows = np.flatnonzero(window >= 0)
    if not len(rows):
        return index.at(slow.drivers[fit.train])[:, None], slow.targets[fit.train]
    rows = rows[:: len(rows) // _MOST_ROWS + 1]
    if not pairing.fast_drivers:
        targets = pairing.targets.values[rows]
        return index.reconstruct(targets)[:, None], targets
    drivers = pairing.drivers_at_fast_times()[rows]
    residuals = slow.targets - index.predict(slow.drivers)
    return index.at(drivers)[:, None], index.predict(drivers) + residuals[window[rows]]


def _training_windows(pairing: Pairing, fit: IndexFit) -> IntArray:
    """The training sample whose window holds each fast time; -1 if none, or a held-out one does."""
    time, slow = pairing.fast.time, fit.alignment
    first, last = time.searchsorted(slow.start), time.searchsorted(slow.end, "right")
    window = np.full(len(time), -1)
    for row in (*np.flatnonzero(fit.train), *np.flatnonzero(fit.test)):
        window[first[row] : last[row]] = row if fit.train[row] else -1
    return window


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
