"""A composite index: whether it beats chance, its weights, and the rows that it kept."""

from collections.abc import Hashable
from functools import partial

import numpy as np
import pandas as pd

from wearcast.core.arrays import FloatArray
from wearcast.core.measures.clock import Clock
from wearcast.report.drawing import chart as draw
from wearcast.report.drawing.chart import Axis, Chart, Pen
from wearcast.report.kinds.common import parity_chart
from wearcast.report.parts import Charts, Column, Document, Part, ReportTable, Section, figures
from wearcast.report.text import two_decimals
from wearcast.studies.dual_rate.result import Fusion


def describe(result: Fusion) -> Document:
    kept = (
        f"It keeps {result.rows_kept:,} rows ({len(result.table):,} fast times); averaging would "
        f"keep {result.rows_averaged:,} ({len(result.slow):,} slow times)."
    )
    each = {name: partial(_target_chart, result, name) for name in result.targets.index}
    sections = [
        _index(result),
        _targets(result.targets),
        *_comparison(result),
        *_predictions(result),
        Section("Each target", [Charts(each, most=24, noun="target")]),
    ]
    tables = {
        "targets": result.targets.reset_index(),
        "comparison": None if result.comparison is None else result.comparison.reset_index(),
        "compared": result.compared,
        "predictions": result.predictions,
    }
    names = "correlation", "held_out_r2", "p_value", "beats_chance", "rows_kept", "rows_averaged"
    return Document(
        "Composite index",
        [result.verdict, kept],
        sections,
        result.table,
        result.notes,
        facts={
            "Fast table": result.fast,
            "Window of a slow sample": result.window,
            "Solver": result.solver,
            "Weights": "In standardised units; their squares sum to 1.",
        },
        sources=result.sources,
        sheets={name: table for name, table in tables.items() if table is not None},
        values={"weights": result.weights.to_dict()} | {key: getattr(result, key) for key in names},
        workings={
            "weights": result.weights.rename_axis("driver").reset_index(name="weight"),
            "slow_samples": result.slow,
        },
    )


def _index(result: Fusion) -> Section:
    weights = result.weights.sort_values(key=np.abs, ascending=False, kind="stable")
    columns = [Column("Driver", weights.index), figures("Weight", weights, "{:+.3f}".format)]
    index = Charts({"index": partial(_index_chart, result)})
    bars = {"weights": partial(_weight_chart, weights), "rows": partial(_rows_chart, result)}
    parts: list[Part] = [index, Charts(bars), ReportTable(columns, "driver")]
    if "reconstructed_index" in result.table:
        parts.append(
            "The reconstructed index is made from the targets, so it cannot be used to predict "
            "them, and no score rests on it."
        )
    return Section("The index", parts, brief=True)


def _targets(rows: pd.DataFrame) -> Section:
    columns = [
        Column("Target", rows.index),
        figures("Held-out R²", rows["held_out_r2"], two_decimals),
        figures("Correlation on the rows fitted", rows["correlation"], two_decimals),
    ]
    key = "Held-out R² is the score: each block of time is predicted from the drivers alone."
    return Section("Targets", [ReportTable(columns, "target"), key], brief=True)


def _predictions(result: Fusion) -> list[Section]:
    if (rows := result.predictions) is None:
        return []
    shown = [rows.columns[0], "index", *(f"{name}_predicted" for name in result.targets.index)]
    columns = [Column.by_type(name, rows[name], spare=at > 2) for at, name in enumerate(shown)]
    key = "The workbook and the JSON also have an interval for each prediction."
    return [Section("Predictions for the new drivers", [ReportTable(columns, most=500), key], True)]


def _comparison(result: Fusion) -> list[Section]:
    if (rows := result.comparison) is None or result.compared is None:
        return []
    columns = [
        Column("Model", rows.index),
        Column.counts("Rows", rows["rows"]),
        figures("MAE", rows["mae"]),
        figures("RMSE", rows["rmse"]),
        figures("R²", rows["r2"], two_decimals),
    ]
    models = result.compared.groupby("model", sort=False)
    makers = {name: partial(parity_chart, str(name), fit, "held out") for name, fit in models}
    table, charts = ReportTable(columns, "model"), Charts(makers, noun="model")
    return [Section("Models compared, on held-out blocks", [table, charts], brief=True)]


def _times(result: Fusion) -> tuple[Axis, FloatArray, FloatArray]:
    """The time axis, the fast times and the slow ones."""
    clock = Clock.of(result.table[result.time])
    fast, slow = (clock.numbers(rows[result.time]) for rows in (result.table, result.slow))
    return Axis("" if clock.calendar else str(result.time), clock), fast, slow


def _index_chart(result: Fusion) -> Chart:
    (x, fast, slow), rows = _times(result), result.table
    marks = [
        draw.line(fast, rows["index"], label="index, from the drivers alone"),
        draw.dots(slow, result.slow["index"], draw.MEDIAN, "at each slow sample"),
    ]
    if "reconstructed_index" in rows:
        label = "reconstruction, made from the targets"
        marks.insert(0, draw.line(fast, rows["reconstructed_index"], Pen(draw.ORANGE, 1.2), label))
    return Chart("The index over time", x, Axis("Index"), marks)


def _weight_chart(weights: pd.Series) -> Chart:
    weights = weights.head(20)
    marks = [draw.bars(0, weights, Pen(width=11)), draw.vertical(0)]
    return Chart("Weights", Axis("Standardised weight"), Axis(names=list(weights.index)), marks)


def _rows_chart(result: Fusion) -> Chart:
    marks = [draw.bars(0, [result.rows_kept, result.rows_averaged], Pen(width=11))]
    return Chart("Rows kept", Axis("Rows"), Axis(names=["with the index", "by averaging"]), marks)


def _target_chart(result: Fusion, name: Hashable) -> Chart:
    (x, fast, slow), measured = _times(result), result.fast == "targets"
    fine = result.table[name if measured else f"{name}_estimate"]
    label = "readings" if measured else "estimate, fitted to all samples"
    marks = [
        draw.line(fast, fine, Pen(draw.GREY, 1, opacity=0.7), label),
        draw.line(slow, result.slow[f"{name}_held_out"], label="predicted while held out"),
        draw.dots(slow, result.slow[name], label="mean of each window" if measured else "samples"),
    ]
    caption = f"Held-out R² {two_decimals(result.targets['held_out_r2'][name])}."
    return Chart(str(name), x, Axis(), marks, caption)
