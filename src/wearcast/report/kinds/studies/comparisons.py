"""The tables and figures of Liu et al.'s and Lu et al.'s experiments."""

from collections.abc import Callable, Hashable
from functools import partial

import pandas as pd

from wearcast.core.register import Register
from wearcast.report.drawing import chart as draw
from wearcast.report.drawing.chart import Axis, Chart
from wearcast.report.kinds.common import register_facts, time_axis, value_axis
from wearcast.report.parts import Charts, Column, Document, ReportTable, Section, figures
from wearcast.report.text import exact, in_words, two_decimals, with_unit
from wearcast.studies.filter_comparison import FilterComparison
from wearcast.studies.lag_comparison import LagComparison
from wearcast.tables.questions import counted


def describe_lags(result: LagComparison) -> Document:
    rows, register = result.table, result.register
    errors = rows[rows["mode"] == "one_step"].pivot(index="asset", columns="model", values="rmse")
    wins = errors.gt(errors["improved RVR"], axis=0).sum()
    headline = (
        f"One step ahead, the improved RVR beat the plain one on {wins['plain RVR']} of "
        f"{counted(len(errors), 'asset')}, and the last value on {wins['last value']}."
    )
    columns = [
        Column("Asset", rows["asset"]),
        Column("Model", rows["model"]),
        Column("Mode", rows["mode"], in_words),
        figures("MAPE (%)", 100 * rows["mean_relative_error"]),
        figures("RMSE", rows["rmse"]),
        figures("Lags", rows["lags"], exact),
        figures("Width", rows["width"], exact),
        figures("Vectors", rows["vectors"], exact),
    ]
    forecasts = result.forecasts[result.forecasts["model"] != "last value"]
    forecasts = forecasts.assign(line=forecasts["model"] + ", " + forecasts["mode"].map(in_words))
    sections = [
        Section("Choosing the width", [_each(result.widths, partial(_width_chart, register))]),
        Section("Choosing the lags", [_each(result.criteria, _criterion_chart)]),
        Section("Forecasts", [_each(forecasts, partial(_forecast_chart, register, "line"))]),
    ]
    sheets = {"widths": result.widths, "criteria": result.criteria, "forecasts": result.forecasts}
    return _document(result, "Lags and kernel widths", headline, columns, sections, sheets)


def describe_filters(result: FilterComparison) -> Document:
    rows, register = result.table, result.register
    errors = rows.pivot(index=["asset", "forecaster"], columns="filter", values="rmse")
    wins = errors.lt(errors["raw"], axis=0).sum()
    headline = (
        f"Filtering lowered the error of {wins['filtered']} of {counted(len(errors), 'forecast')}, "
        f"and smoothing that of {wins['smoothed']}."
    )
    columns = [
        Column("Asset", rows["asset"]),
        Column("Forecaster", rows["forecaster"]),
        Column("Trained on", rows["filter"]),
        figures("RMSE", rows["rmse"]),
        figures("MAE", rows["mae"]),
        figures("R²", rows["r2"], two_decimals),
    ]
    filtered = _each(result.filtered, partial(_filter_chart, result))
    sections = [Section("Filtered readings", [filtered])]
    for forecaster, forecasts in result.forecasts.groupby("forecaster"):
        charts = _each(forecasts, partial(_forecast_chart, register, "filter"))
        sections.append(Section(f"Forecasts by {forecaster}", [charts]))
    sheets = {"filtered": result.filtered, "forecasts": result.forecasts}
    return _document(result, "Filters compared", headline, columns, sections, sheets)


def _document(
    result: LagComparison | FilterComparison,
    title: str,
    headline: str,
    errors: list[Column],
    sections: list[Section],
    sheets: dict[str, pd.DataFrame],
) -> Document:
    """Both comparisons open on their table of `errors`."""
    first = Section("Errors on the held-out readings", [ReportTable(errors)], brief=True)
    facts, sources = register_facts(result.register), result.register.sources
    sections = [first, *sections]
    return Document(
        title, [headline], sections, result.table, result.notes, facts, sources, sheets=sheets
    )


def _each(rows: pd.DataFrame, chart: Callable[[Hashable, pd.DataFrame], Chart]) -> Charts:
    """A chart for each asset, from its own rows."""
    assets = rows.groupby("asset", sort=False)
    return Charts({name: partial(chart, name, its_rows) for name, its_rows in assets})


def _choice(rows: pd.DataFrame, x: str, y: str) -> list[draw.Mark]:
    """A score against the candidates, with the chosen one marked."""
    chosen = rows[rows["chosen"]]
    return [
        draw.line(rows[x], rows[y]),
        draw.dots(rows[x], rows[y]),
        draw.dots(chosen[x], chosen[y], draw.Pen(draw.RED, 11, marker="diamond"), "chosen"),
    ]


def _width_chart(register: Register, name: Hashable, rows: pd.DataFrame) -> Chart:
    ticks = [(width, f"{width:g}" if width >= 1 else f"1/{1 / width:g}") for width in rows["width"]]
    x = Axis("Kernel width, in standard deviations", scale="log", ticks=ticks)
    y = Axis(with_unit("Cross-validated RMSE", register.unit))
    return Chart(f"{name}: error against width", x, y, _choice(rows, "width", "rmse"))


def _criterion_chart(name: Hashable, rows: pd.DataFrame) -> Chart:
    x = Axis("Lags", ticks=[(lags, str(lags)) for lags in rows["lags"][:: len(rows) // 16 + 1]])
    marks = _choice(rows, "lags", "hannan_quinn")
    return Chart(f"{name}: Hannan-Quinn value by lags", x, Axis("Hannan-Quinn value"), marks)


def _lines(register: Register, rows: pd.DataFrame, by: str, y: str) -> list[draw.Mark]:
    """The column `y` against time, with a line for each value of the column `by`."""
    groups, times = rows.groupby(by, sort=False), register.clock.numbers
    return draw.series({str(key): (times(line["time"]), line[y]) for key, line in groups})


def _forecast_chart(register: Register, by: str, name: Hashable, rows: pd.DataFrame) -> Chart:
    readings = rows.drop_duplicates("time")
    times = register.clock.numbers(readings["time"])
    marks = _lines(register, rows, by, "predicted")
    marks.append(draw.dots(times, readings["measured"], label="measured"))
    return Chart(f"{name}: held-out readings", time_axis(register), value_axis(register), marks)


def _filter_chart(result: FilterComparison, name: Hashable, rows: pd.DataFrame) -> Chart:
    register, raw = result.register, rows[rows["filter"] == "raw"]
    marks = _lines(register, rows[rows["filter"] != "raw"], "filter", "value")
    marks.append(draw.dots(register.clock.numbers(raw["time"]), raw["value"], label="raw"))
    y = value_axis(register)
    return Chart(str(name), time_axis(register), y, marks, result.laws[name])
