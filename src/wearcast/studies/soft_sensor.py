"""A soft sensor: infer a quantity that is hard to measure from others that are easy.

After Xie et al., "Application of a mixed-kernel relevance vector machine to fouling prediction".
"""

import warnings
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from wearcast.core.arrays import BoolArray, FloatArray, IntArray
from wearcast.core.display import Displayed
from wearcast.core.errors import InputError, check_level
from wearcast.core.notes import Note
from wearcast.core.numerics.dependence import unexplained_by_curve, unexplained_by_line
from wearcast.core.options import Progress, Readings, picked, silent, with_options
from wearcast.core.source import FILE_STRIDE, Source, cited
from wearcast.rvm.tuning.cross_validation import CrossValidation, rolling_origins
from wearcast.studies import sensor_file
from wearcast.studies.holdout import error_scores, training_count
from wearcast.studies.interface import FitOptions, PredictOptions, SavedSensor
from wearcast.studies.sensor_file import SoftSensor
from wearcast.tables.options import ReadingOptions
from wearcast.tables.reader import load
from wearcast.tables.schema.columns import columns_of, given_columns
from wearcast.tables.schema.roles import quantities
from wearcast.tables.table import Table

_BAND = ("predicted", "low", "high")  # What `SoftSensor.predict` gives.
_TRAINING_SHARE = 0.7
_LEAK = 0.99  # A feature that alone explains this share of the target's variance is suspect.
_FEWEST_TRAINING, _FEWEST_HELD_OUT = 8, 2


@dataclass(frozen=True)
class SensorFit(Displayed):
    """`sensor` is the model of the `kernel` that inner validation chose, as it was scored but for
    any `widening` of its intervals.

    `scores` has a row for each kernel. `held_out` has the sensor's answer for each scored row, and
    then each kernel's, as `mixed_predicted`, `mixed_relative_error` and so on.
    """

    kernel: str
    sensor: SoftSensor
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


@with_options(FitOptions)
def fit_sensor(source: Readings, *, progress: Progress = silent, **options: Any) -> SensorFit:
    """Train on the first rows of a table, and score on the rest."""
    level = options["level"]
    check_level(level)
    table = load(source, **picked(ReadingOptions, options))
    target, notes = table.column(options["target"], "target"), list(table.notes)
    names = _feature_columns(table, target, options["features"], notes)
    values, complete = _read_numbers(table, [*names, target], "left out", notes)
    X, y, rows = values[complete, :-1], values[complete, -1], table.rows[complete]
    cut = _training_count(table, len(y), options["train"])
    ranges = np.array([X[:cut].min(axis=0), X[:cut].max(axis=0)])
    unit, *feature_units = (table.units.get(name, "") for name in (target, *names))
    labels = str(target), unit, tuple(map(str, names)), tuple(feature_units)

    estimators, measured = _estimators(options["seed"]), y[cut:]
    sensors, scores, by_kernel = {}, {}, {}
    for done, (kernel, estimator) in enumerate(estimators.items()):
        progress(f"Training the {kernel} kernel", done, len(estimators))
        with warnings.catch_warnings(action="ignore", category=UserWarning):  # They become notes.
            model = estimator.fit(X[:cut], y[:cut]).models_[0]
        sensors[kernel] = SoftSensor(*labels, ranges, model)
        predicted, low, high = sensors[kernel].predict(X[cut:], level)
        by_kernel[f"{kernel}_predicted"] = predicted
        by_kernel[f"{kernel}_relative_error"] = predicted / np.where(measured, measured, np.nan) - 1
        inliers = np.delete(np.arange(cut), estimator.outliers_)
        validation = CrossValidation.of(X[inliers], y[inliers], rolling_origins(len(inliers), 3))
        scores[kernel] = error_scores(measured, predicted) | {
            "coverage": np.mean((low <= measured) & (measured <= high)),
            "vectors": len(model.vectors),
            "validation_rmse": validation.score(model.kernel).error,
        }

    kept = min(scores, key=lambda kernel: scores[kernel]["validation_rmse"])
    band = dict(zip(_BAND, sensors[kept].predict(X[cut:], level), strict=True))
    held_out = pd.DataFrame({"row": rows[cut:], "measured": measured} | band | by_kernel)
    sensor = replace(sensors[kept], widening=_widening(held_out, level))
    summary = pd.DataFrame.from_dict(scores, orient="index").rename_axis("kernel")
    for i in estimators[kept].outliers_:
        message = f"{target} = {y[i]:g} is far from what the other rows imply, and was left out."
        notes.append(Note("set_aside", message, row=int(rows[i])))
    notes += _leak_notes(sensor, X[:cut], y[:cut])
    notes += [Note("caution", text) for text in _cautions(sensor, summary, kept, measured, level)]
    summary = summary.assign(kept=summary.index == kept).reset_index()
    notes = cited(notes, table.sources)
    return SensorFit(kept, sensor, summary, held_out, level, cut, tuple(notes), table.sources)


@with_options(PredictOptions)
def predict_table(sensor: SavedSensor, source: Readings, **options: Any) -> SensorPrediction:
    """Add a sensor's predictions to a table. A row that lacks a feature gets none."""
    level = options["level"]
    check_level(level)
    sources = []
    if not isinstance(sensor, SoftSensor):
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
    added = [f"{sensor.target}_{part}" for part in _BAND]
    if taken := [name for name in added if name in table.frame.columns]:
        raise InputError(f'{table.source.name} already has a column "{taken[0]}". Rename it.')
    X, complete = _read_numbers(table, names, "not predicted", notes)
    bands = np.full((3, len(X)), np.nan)
    bands[:, complete] = sensor.predict(X[complete], level)
    notes += _extrapolation_notes(sensor, X, table.rows)
    frame = table.frame.assign(**dict(zip(added, bands, strict=True)))
    return SensorPrediction(
        frame, level, tuple(cited(notes, table.sources)), (*table.sources, *sources)
    )


def _estimators(seed: int) -> dict[str, Any]:
    """The paper's three kernels, with widths tuned on runs of the training rows."""
    from wearcast.rvm.regressor import RVR
    from wearcast.rvm.regressor_cv import RVRCV

    tuning: dict[str, Any] = {"search": "beetle", "folds": "blocked", "random_state": seed}
    return {
        "mixed": RVRCV("mixed", degree=1, **tuning),
        "gaussian": RVRCV("rbf", **tuning),
        "polynomial": RVR("poly", degree=2),
    }


def _feature_columns(
    table: Table, target: str, given: Sequence[str] | None, notes: list[Note]
) -> list[str]:
    if given:
        names = list(dict.fromkeys(given_columns(table, given, "features")))
        if target in names:
            raise InputError(f'"{target}" is the target, so it cannot be a feature.', "features")
        return names
    names = [name for name in quantities(table, [target]) if not _is_clock(table.numbers(name))]
    names = names or columns_of(table, "numbers", besides=[target])
    if not names:
        raise InputError(f"{table.source.name} has no other column of numbers.", "features")
    notes.append(Note("assumed", f"The features were taken to be {', '.join(map(str, names))}."))
    return names


def _is_clock(values: FloatArray) -> bool:
    """Always rising, mostly by the same step: a time or a row counter."""
    steps = np.diff(values[np.isfinite(values)])
    return len(steps) > 0 and steps.min() > 0 and np.isclose(steps, np.median(steps)).mean() > 0.5


def _read_numbers(
    table: Table, names: list[str], fate: str, notes: list[Note]
) -> tuple[FloatArray, BoolArray]:
    """The columns side by side, and which rows have them all."""
    values = np.column_stack([table.numbers(name) for name in names])
    missing = ~np.isfinite(values)
    for name, column in zip(names, missing.T, strict=True):
        notes += _note_on_rows("blank", f'No number in "{name}": {fate}', table.rows[column])
    return values, missing.sum(axis=1) == 0


def _note_on_rows(kind: str, message: str, rows: IntArray) -> list[Note]:
    """One note, on the first of the rows, or none."""
    last = rows.max(initial=0) % FILE_STRIDE
    more = f" (also {len(rows) - 1:,} later rows, up to row {last})" if len(rows) > 1 else ""
    return [Note(kind, f"{message}{more}.", row=int(row)) for row in rows[:1]]


def _training_count(table: Table, rows: int, train: float | None) -> int:
    cut = training_count(rows, _TRAINING_SHARE if train is None else train)
    if cut < _FEWEST_TRAINING or rows - cut < _FEWEST_HELD_OUT:
        raise InputError(
            f"{table.source.name} has {rows:,} complete rows, and {cut:,} would train. At least "
            f"{_FEWEST_TRAINING} must train, and {_FEWEST_HELD_OUT} be left to score.",
            None if train is None else "train",
        )
    return cut


def _leak_notes(sensor: SoftSensor, X: FloatArray, y: FloatArray) -> Iterator[Note]:
    if not np.ptp(y):
        return
    for name, column in zip(sensor.features, X.T, strict=True):
        share = 1 - min(unexplained_by_line(y, column), unexplained_by_curve(y, column))
        if share > _LEAK:
            yield Note(
                "leak",
                f'"{name}" alone explains {min(share, 0.999):.1%} of {sensor.target}, so it is '
                "likely a leak. If it is worked out from the target, leave it out of the "
                "`features`.",
            )


def _widening(held_out: pd.DataFrame, level: float) -> float:
    """The factor that makes the intervals hold these rows; 1 if they nearly do already."""
    needed = (held_out.measured - held_out.predicted).abs() / (held_out.high - held_out.predicted)
    by_chance = max(2 * np.sqrt(level * (1 - level) / len(needed)), 0.05)
    factor = float(needed.quantile(level))
    return factor if (needed <= 1).mean() < level - by_chance and 1 < factor < np.inf else 1.0


def _cautions(
    sensor: SoftSensor, scores: pd.DataFrame, kept: str, measured: FloatArray, level: float
) -> Iterator[str]:
    if sensor.widening > 1:
        yield (
            f"The {level:.0%} intervals held only {scores.coverage[kept]:.0%} of the held-out "
            f"rows, so the sensor's are made {sensor.widening:.2g} times as wide."
        )
    if scores.r2[kept] <= 0:
        yield "The sensor predicts the held-out rows no better than their own mean."
    if scores.rmse.min() < 0.9 * scores.rmse[kept]:
        leader = scores.rmse.idxmin()
        yield f"The {leader} kernel beat the {kept} one, which is kept, on the held-out rows."
    if np.abs(measured).min() <= 0.01 * np.abs(measured).max():
        yield (
            f"Some held-out {sensor.target} are at or near zero, so the mean relative error says "
            "little; it skips exact zeros."
        )
    if not sensor.model.posterior.settled:
        yield "Training stopped before it had settled."


def _extrapolation_notes(sensor: SoftSensor, X: FloatArray, rows: IntArray) -> list[Note]:
    notes = []
    for name, (least, most), column in zip(sensor.features, sensor.ranges.T, X.T, strict=True):
        # A tenth of the range beyond either end is let pass.
        outside = np.abs(column - (least + most) / 2) > 0.6 * (most - least)
        message = f'"{name}" is outside its training range, {least:g} to {most:g}'
        notes += _note_on_rows("extrapolated", message, rows[outside])
    return notes
