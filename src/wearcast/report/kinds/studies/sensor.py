"""A soft sensor: how it scored on held-out rows, and what it predicts for new ones."""

from collections.abc import Hashable
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np
import pandas as pd

from wearcast.report.drawing import chart as draw
from wearcast.report.drawing.chart import Axis, Chart, Mark, Pen
from wearcast.report.parts import Charts, Column, Document, ReportTable, Section, column_of, figures
from wearcast.report.text import hundredths, number, numbers, percent, titled
from wearcast.studies.soft_sensor import SensorFit, SensorPrediction
from wearcast.tables.questions import counted

_LISTED, _INPUTS = 2000, 8  # Rows and input columns on the page; the exports hold them all.


def describe_fit(result: SensorFit) -> Document:
    sensor, kept, held_out = (
        result.sensor,
        result.scores[result.scores["kept"]].iloc[0],
        result.held_out,
    )
    label, error = titled(sensor.target, sensor.unit), f"{number(kept['rmse'])} {sensor.unit}"
    headline = [
        f"The sensor predicts {sensor.target} with an RMSE of {error.strip()} "
        f"(R² {hundredths(kept['r2'])}) on {counted(len(held_out), 'held-out row')}.",
        f"Its {percent(result.level)} intervals held {percent(kept['coverage'])} of them. It was "
        f"trained on the first {counted(result.training_rows, 'row')}.",
    ]
    headline += [note.message for note in result.notes if note.kind == "leak"]
    if any(note.kind == "caution" for note in result.notes):
        headline.append("Read the cautions in the notes before relying on it.")
    draws: dict[Hashable, Any] = {
        "held_out": partial(_held_out_chart, result, label),
        "parity": partial(_parity_chart, held_out, label),
        "relative_errors": partial(_relative_error_chart, result),
    }
    key = f"The {result.kernel} kernel is kept, since it did best within the training rows."
    return Document(
        "Soft sensor",
        headline,
        [Section("Scores on held-out rows", [_scores(result.scores), key, Charts(draws)], True)],
        result.scores,
        result.notes,
        {
            "Target": label,
            "Features": ", ".join(map(titled, sensor.features, sensor.feature_units)),
            "Intervals": f"{percent(result.level)}, of a reading, noise included.",
        },
        result.sources,
        values={
            "kernel": result.kernel,
            "level": result.level,
            "training_rows": result.training_rows,
        },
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
        figures("Vectors", rows["vectors"], "{:,}".format),
    ]
    return ReportTable(columns, "kernel")


def _prediction(x: Any, ends: pd.DataFrame, level: float) -> list[Mark]:
    predicted, low, high = ends.to_numpy(float).T
    return [
        draw.line(x, predicted, Pen(width=1.3), "predicted"),
        draw.dots(x if len(x) <= 40 else [], predicted if len(x) <= 40 else [], Pen(width=5)),
        draw.band(x, low, high, draw.NARROW_BAND, f"{percent(level)} interval"),
    ]


def _held_out_chart(result: SensorFit, label: str) -> Chart:
    rows = result.held_out
    marks = [
        *_prediction(rows["row"], rows[["predicted", "low", "high"]], result.level),
        draw.dots(rows["row"], rows["measured"], label="measured"),
    ]
    return Chart("The held-out rows", Axis("Row of the file"), Axis(label), marks)


def _relative_error_chart(result: SensorFit) -> Chart:
    rows, kernels = result.held_out, result.scores["kernel"]
    curves = {name: (rows["row"], 100 * rows[f"{name}_relative_error"]) for name in kernels}
    marks = [replace(mark, pen=replace(mark.pen, width=1.1)) for mark in draw.series(curves)]
    x, y = Axis("Row of the file"), Axis("Relative error (%)")
    return Chart("Each kernel's relative error", x, y, [*marks, draw.across(0, draw.GUIDE)])


def _parity_chart(rows: pd.DataFrame, label: str) -> Chart:
    ends = draw.extent(rows["measured"], rows["predicted"], margin=0)
    marks = [
        draw.dots(rows["measured"], rows["predicted"], Pen(width=6, opacity=0.7), "held-out rows"),
        draw.line(ends, ends, Pen(draw.INK, 1.2, (6, 4)), "exact"),
    ]
    x, y = Axis(f"Measured {label}"), Axis(f"Predicted {label}")
    return Chart("Predicted against measured", x, y, marks)


def describe_prediction(result: SensorPrediction) -> Document:
    given, ends = result.table.iloc[:, :-3], result.table.iloc[:, -3:]
    target, predicted = str(ends.columns[0]).removesuffix("_predicted"), ends.iloc[:, 0]
    columns = [
        *(column_of(name, cells, spare=True) for name, cells in given.iloc[:, :_INPUTS].items()),
        *(figures(str(name), cells, numbers(predicted)) for name, cells in ends.items()),
    ]

    def chart() -> Chart:
        marks = _prediction(np.arange(1, len(ends) + 1), ends, result.level)
        return Chart(f"Predicted {target}", Axis("Rows, in order"), Axis(target), marks)

    parts: list[Any] = [Charts({"predicted": chart}), ReportTable(columns, most=_LISTED)]
    rows = f"{predicted.count():,} of {counted(len(predicted), 'row')}"
    return Document(
        "Soft sensor predictions",
        [f"{target} is predicted for {rows}, with {percent(result.level)} intervals."],
        [Section("Predictions", parts, brief=True)],
        result.table,
        result.notes,
        sources=result.sources,
        values={"level": result.level},
    )
