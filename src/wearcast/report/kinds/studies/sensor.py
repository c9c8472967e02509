"""A soft sensor: how it scored on held-out rows, and what it predicts for new ones."""

from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np
import pandas as pd

from wearcast.report.drawing import chart as draw
from wearcast.report.drawing.chart import Axis, Chart, Mark, Pen
from wearcast.report.kinds.common import interval_label, parity_chart
from wearcast.report.parts import Charts, Column, Document, ReportTable, Section, figures
from wearcast.report.text import column_format, number, percent, quantity, two_decimals, with_unit
from wearcast.studies.soft_sensor import SensorFit, SensorPrediction
from wearcast.tables.questions import counted

_MOST_ROWS, _MOST_INPUTS = 2000, 8  # On the page. The exports hold them all.
_MOST_MARKED = 40  # A longer line of predictions has no dots on it.


def describe_fit(result: SensorFit) -> Document:
    sensor, held_out = result.sensor, result.held_out
    kept = result.scores[result.scores["kept"]].iloc[0]
    label, rmse = with_unit(sensor.target, sensor.unit), quantity(number(kept["rmse"]), sensor.unit)
    headline = [
        f"The sensor predicts {sensor.target} with an RMSE of {rmse} "
        f"(R² {two_decimals(kept['r2'])}) on {counted(len(held_out), 'held-out row')}.",
        f"Its {percent(result.level)} intervals held {percent(kept['coverage'])} of them. It was "
        f"trained on the first {counted(result.training_rows, 'row')}.",
    ]
    headline += [note.message for note in result.notes if note.kind == "leak"]
    if any(note.kind == "caution" for note in result.notes):
        headline.append("Read the cautions in the notes before relying on it.")
    makers = {
        "held_out": partial(_held_out_chart, result, label),
        "parity": partial(
            parity_chart, "Predicted against measured", held_out, "held-out rows", label
        ),
        "relative_errors": partial(_relative_error_chart, result),
    }
    key = f"The {result.kernel} kernel is kept, since it did best within the training rows."
    return Document(
        "Soft sensor",
        headline,
        [Section("Scores on held-out rows", [_scores(result.scores), key, Charts(makers)], True)],
        result.scores,
        result.notes,
        facts={
            "Target": label,
            "Features": ", ".join(map(with_unit, sensor.features, sensor.feature_units)),
            "Intervals": f"{percent(result.level)}, of a reading, noise included.",
        },
        sources=result.sources,
        values={name: getattr(result, name) for name in ("kernel", "level", "training_rows")},
        workings={"held_out": held_out},
    )


def _scores(rows: pd.DataFrame) -> ReportTable:
    columns = [
        Column("Kernel", rows["kernel"]),
        figures("RMSE", rows["rmse"]),
        figures("Mean relative error (%)", 100 * rows["mean_relative_error"]),
        figures("R²", rows["r2"], "{:.3f}".format),
        figures("Coverage", rows["coverage"], percent),
        figures("Validation RMSE", rows["validation_rmse"], spare=True),
        Column.counts("Vectors", rows["vectors"]),
    ]
    return ReportTable(columns, "kernel")


def _prediction_marks(x: Any, ends: pd.DataFrame, level: float) -> list[Mark]:
    predicted, low, high = ends.to_numpy(float).T
    return [
        draw.line(x, predicted, Pen(width=1.3), "predicted"),
        *([draw.dots(x, predicted, Pen(width=5))] if len(x) <= _MOST_MARKED else []),
        draw.band(x, low, high, draw.NARROW_BAND, interval_label(level)),
    ]


def _held_out_chart(result: SensorFit, label: str) -> Chart:
    rows = result.held_out
    marks = [
        *_prediction_marks(rows["row"], rows[["predicted", "low", "high"]], result.level),
        draw.dots(rows["row"], rows["measured"], label="measured"),
    ]
    return Chart("The held-out rows", Axis("Row of the file"), Axis(label), marks)


def _relative_error_chart(result: SensorFit) -> Chart:
    rows, kernels = result.held_out, result.scores["kernel"]
    curves = {name: (rows["row"], 100 * rows[f"{name}_relative_error"]) for name in kernels}
    marks = [replace(mark, pen=replace(mark.pen, width=1.1)) for mark in draw.series(curves)]
    x, y = Axis("Row of the file"), Axis("Relative error (%)")
    return Chart("Each kernel's relative error", x, y, [*marks, draw.horizontal(0, draw.GUIDE)])


def describe_prediction(result: SensorPrediction) -> Document:
    # The table is the user's columns, followed by the prediction and its two ends.
    inputs, ends = result.table.iloc[:, :-3].iloc[:, :_MOST_INPUTS], result.table.iloc[:, -3:]
    target, predicted = str(ends.columns[0]).removesuffix("_predicted"), ends.iloc[:, 0]
    columns = [
        *(Column.by_type(name, cells, spare=True) for name, cells in inputs.items()),
        *(figures(str(name), cells, column_format(predicted)) for name, cells in ends.items()),
    ]

    def chart() -> Chart:
        marks = _prediction_marks(np.arange(1, len(ends) + 1), ends, result.level)
        return Chart(f"Predicted {target}", Axis("Rows, in order"), Axis(target), marks)

    table = ReportTable(columns, most=_MOST_ROWS)
    rows = f"{predicted.count():,} of {counted(len(predicted), 'row')}"
    return Document(
        "Soft sensor predictions",
        [f"{target} is predicted for {rows}, with {percent(result.level)} intervals."],
        [Section("Predictions", [Charts({"predicted": chart}), table], brief=True)],
        result.table,
        result.notes,
        sources=result.sources,
        values={"level": result.level},
    )
