"""A soft sensor: infer a quantity that is hard to measure from others that are easy.

After Xie et al., "Application of a mixed-kernel relevance vector machine to fouling prediction".
"""

import warnings
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, Unpack

import numpy as np
import pandas as pd

from wearcast.core.arrays import BoolArray, FloatArray, IntArray
from wearcast.core.display import Displayed
from wearcast.core.errors import InputError, check_level
from wearcast.core.notes import Note
from wearcast.core.options import Readings, picked, with_options
from wearcast.core.progress import Progress, silent
from wearcast.core.source import Source
from wearcast.studies import sensor_file
from wearcast.studies.interface import FitOptions, PredictOptions, SavedSensor
from wearcast.studies.sensor_file import Sensor
from wearcast.tables.options import ReadingOptions
from wearcast.tables.reader import load
from wearcast.tables.schema.roles import quantities
from wearcast.tables.table import Table

_TRAINING_SHARE = 0.7
_FEWEST_TRAINING, _FEWEST_HELD_OUT = 8, 2


@dataclass(frozen=True)
class SensorFit(Displayed):
    """`sensor` is the mixed kernel's model as scored, but for any `widening` of its intervals.

    `scores` has a row for each kernel, and `held_out` the sensor's answer for each scored row.
    """

    sensor: Sensor
    scores: pd.DataFrame
    held_out: pd.DataFrame
    level: float
    training_rows: int
    notes: tuple[Note, ...]
    sources: tuple[Source, ...]


@dataclass(frozen=True)
class SensorPrediction(Displayed):
    """`table` is the input with the prediction and the ends of its interval added."""

    table: pd.DataFrame
    level: float
    notes: tuple[Note, ...]
    sources: tuple[Source, ...]


@with_options
def fit_sensor(
    source: Readings, *, progress: Progress = silent, **options: Unpack[FitOptions]
) -> SensorFit:
    """Train on the first rows of a table, and score on the rest."""
    level = options["level"]
    check_level(level)
    table = load(source, **picked(ReadingOptions, options))
    target, notes = table.column(options["target"], "target"), list(table.notes)
    names = _features(table, target, options["features"], notes)
    values, whole = _numbers(table, [*names, target], "left out", notes)
    X, y, rows = values[whole, :-1], values[whole, -1], table.rows[whole]
    cut = _cut(table, len(y), options["train"])
    units = [table.units.get(name, "") for name in (target, *names)]
    ranges = np.array([X[:cut].min(axis=0), X[:cut].max(axis=0)])

    sensors, estimators = {}, _estimators(options["seed"])
    for done, (kernel, estimator) in enumerate(estimators.items()):
        progress(f"Training the {kernel} kernel", done, len(estimators))
        with warnings.catch_warnings(action="ignore", category=UserWarning):  # they become notes
            model = estimator.fit(X[:cut], y[:cut]).models_[0]
        labels = str(target), units[0], tuple(map(str, names)), tuple(units[1:])
        sensors[kernel] = Sensor(*labels, ranges, model)
    bands = {kernel: sensor.predict(X[cut:], level) for kernel, sensor in sensors.items()}
    scores = pd.DataFrame(
        {"kernel": kernel, **_scores(y[cut:], bands[kernel]), "vectors": len(sensor.model.vectors)}
        for kernel, sensor in sensors.items()
    )
    predicted, low, high = bands["mixed"]
    held_out = pd.DataFrame(
        {"row": rows[cut:], "measured": y[cut:], "predicted": predicted, "low": low, "high": high}
    )
    for wild in estimators["mixed"].outliers_:
        message = f"{target} = {y[wild]:g} is far from what the other rows imply, and was left out."
        notes.append(Note("set_aside", message, row=int(rows[wild])))
    sensor = replace(sensors["mixed"], widening=_widening(held_out, level))
    notes += _cautions(sensor, scores, y[cut:], level)
    return SensorFit(sensor, scores, held_out, level, cut, tuple(notes), (table.source,))


@with_options
def predict_table(
    sensor: SavedSensor, source: Readings, **options: Unpack[PredictOptions]
) -> SensorPrediction:
    """Add a sensor's predictions to a table. A row that lacks a feature gets none."""
    level = options["level"]
    check_level(level)
    sources = []
    if not isinstance(sensor, Sensor):
        sources.append(Source(Path(sensor).name, Path(sensor)))
        sensor = sensor_file.load(sensor)
    table = load(source, **picked(ReadingOptions, options))
    if lacking := [name for name in sensor.features if not table.matching(name)]:
        raise InputError(
            f'{table.source.name} has no column "{lacking[0]}", which the sensor needs.'
        )
    notes, names = list(table.notes), [table.column(name) for name in sensor.features]
    for name, trained in zip(names, sensor.feature_units, strict=True):
        if trained and (unit := table.units.get(name)) and unit != trained:
            raise InputError(
                f'{table.source.name}, column "{name}" is in {unit}, but the sensor was trained '
                f"in {trained}. Convert it first."
            )
    added = [f"{sensor.target}_{part}" for part in ("predicted", "low", "high")]
    if taken := [name for name in added if name in table.frame.columns]:
        raise InputError(f'{table.source.name} already has a column "{taken[0]}". Rename it.')
    X, whole = _numbers(table, names, "not predicted", notes)
    bands = np.full((3, len(X)), np.nan)
    bands[:, whole] = sensor.predict(X[whole], level)
    notes += _beyond_training(sensor, X, table.rows)
    frame = table.frame.assign(**dict(zip(added, bands, strict=True)))
    return SensorPrediction(frame, level, tuple(notes), (table.source, *sources))


def _estimators(seed: int) -> dict[str, Any]:
    """The paper's three kernels, with widths tuned on runs of the training rows."""
    from wearcast.rvm.regressor import RVR
    from wearcast.rvm.tuned import RVRCV

    tuning: dict[str, Any] = {"search": "beetle", "folds": "blocked", "random_state": seed}
    return {
        "mixed": RVRCV("mixed", degree=1, **tuning),
        "gaussian": RVRCV("rbf", **tuning),
        "polynomial": RVR("poly", degree=2),
    }


def _features(
    table: Table, target: str, given: Sequence[str] | None, notes: list[Note]
) -> list[str]:
    if given:
        given = [given] if isinstance(given, str) else given
        names = list(dict.fromkeys(table.column(name, "features") for name in given))
        if target in names:
            raise InputError(f'"{target}" is the target, so it cannot be a feature.', "features")
        return names
    numeric = [name for name, kind in table.kinds.items() if kind == "numbers" and name != target]
    names = [name for name in quantities(table, [target]) if not _is_clock(table.numbers(name))]
    names = names or numeric
    if not names:
        raise InputError(f"{table.source.name} has no other column of numbers.", "features")
    notes.append(Note("assumed", f"The features were taken to be {', '.join(map(str, names))}."))
    return names


def _is_clock(values: FloatArray) -> bool:
    """Always rising, mostly by the same step: a time or a row counter."""
    steps = np.diff(values[np.isfinite(values)])
    return len(steps) > 0 and steps.min() > 0 and np.isclose(steps, np.median(steps)).mean() > 0.5


def _numbers(
    table: Table, names: list[str], fate: str, notes: list[Note]
) -> tuple[FloatArray, BoolArray]:
    """The columns side by side, and which rows have them all."""
    values = np.column_stack([table.numbers(name) for name in names])
    missing = ~np.isfinite(values)
    for name, column in zip(names, missing.T, strict=True):
        notes += _about_rows("blank", f'No number in "{name}": {fate}', table.rows[column])
    return values, missing.sum(axis=1) == 0


def _about_rows(kind: str, message: str, rows: IntArray) -> list[Note]:
    """One note, on the first of the rows, or none."""
    more = f" (also {len(rows) - 1:,} later rows, up to row {rows[-1]})" if len(rows) > 1 else ""
    return [Note(kind, f"{message}{more}.", row=int(row)) for row in rows[:1]]


def _cut(table: Table, rows: int, train: float | None) -> int:
    share = _TRAINING_SHARE if train is None else train
    if not (0 < share < 1 or (share >= 1 and share % 1 == 0)):
        raise InputError(f"train is {train}. Give a number of rows, or a share below 1.", "train")
    cut = round(share * rows) if share < 1 else int(share)
    if cut < _FEWEST_TRAINING or rows - cut < _FEWEST_HELD_OUT:
        raise InputError(
            f"{table.source.name} has {rows:,} complete rows, and {cut:,} would train. At least "
            f"{_FEWEST_TRAINING} must train, and {_FEWEST_HELD_OUT} be left to score.",
            None if train is None else "train",
        )
    return cut


def _scores(measured: FloatArray, bands: FloatArray) -> dict[str, float]:
    predicted, low, high = bands
    error, nonzero = predicted - measured, measured != 0
    relative = np.abs(error[nonzero] / measured[nonzero])
    return {
        "rmse": np.sqrt(np.mean(error**2)),
        "mean_relative_error": relative.mean() if nonzero.any() else np.nan,
        "r2": 1 - np.mean(error**2) / measured.var() if np.ptp(measured) else np.nan,
        "coverage": np.mean((low <= measured) & (measured <= high)),
    }


def _widening(held_out: pd.DataFrame, level: float) -> float:
    """What makes the intervals hold these rows, or 1 if they miss no more than chance allows."""
    needed = (held_out.measured - held_out.predicted).abs() / (held_out.high - held_out.predicted)
    chance = max(2 * np.sqrt(level * (1 - level) / len(needed)), 0.05)
    factor = float(needed.quantile(level))
    return factor if (needed <= 1).mean() < level - chance and 1 < factor < np.inf else 1.0


def _cautions(sensor: Sensor, scores: pd.DataFrame, y: FloatArray, level: float) -> list[Note]:
    mixed, leader = scores.iloc[0], scores.loc[scores.rmse.idxmin()]
    remarks = {
        f"The {level:.0%} intervals held only {mixed.coverage:.0%} of the held-out rows, so the "
        f"sensor's are made {sensor.widening:.2g} times as wide.": sensor.widening > 1,
        "The sensor predicts the held-out rows no better than their own mean.": mixed.r2 <= 0,
        f"The {leader.kernel} kernel did better than the mixed one, which is the one kept.": (
            leader.rmse < 0.9 * mixed.rmse
        ),
        f"Some held-out {sensor.target} are at or near zero, so the mean relative error says "
        "little; it skips exact zeros.": np.abs(y).min() <= 0.01 * np.abs(y).max(),
        "Training stopped before it had settled.": not sensor.model.posterior.settled,
    }
    return [Note("caution", message) for message, applies in remarks.items() if applies]


def _beyond_training(sensor: Sensor, X: FloatArray, rows: IntArray) -> list[Note]:
    notes = []
    for name, (least, most), column in zip(sensor.features, sensor.ranges.T, X.T, strict=True):
        outside = np.abs(column - (least + most) / 2) > 0.6 * (most - least)
        message = f'"{name}" is outside its training range, {least:g} to {most:g}'
        notes += _about_rows("extrapolated", message, rows[outside])
    return notes
