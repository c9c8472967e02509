"""A backtest: methods side by side, on readings that they were not shown."""

from functools import partial
from typing import Any

import numpy as np
import pandas as pd

from wearcast.fleet.backtest import Backtest
from wearcast.report.drawing import chart as draw
from wearcast.report.drawing.chart import Axis, Chart, Pen
from wearcast.report.kinds.common import (
    coverage_too_low,
    first_row,
    register_facts,
    time_axis,
    time_scale,
    value_axis,
)
from wearcast.report.parts import Charts, Column, Document, ReportTable, Section, figures
from wearcast.report.text import exact, number, percent, two_decimals, with_unit
from wearcast.tables.questions import counted

_BINS = 8  # Forecasts are grouped in so many bins by how far ahead they looked.


def describe(result: Backtest) -> Document:
    scored = result.forecasts[result.forecasts["scored"]]
    scored = scored.assign(
        error=(scored["median"] - scored["reading"]).abs(),
        held=scored["reading"].between(scored["low"], scored["high"]),
    )
    ranked = result.table.sort_values("crps", kind="stable")
    best = scored[scored["method"] == ranked["method"].iloc[0]]
    scores = _scores(result, ranked)
    key = (
        "The score (CRPS) is the error of the whole forecast, in the readings' unit: lower is "
        "better. The mean and root-mean-square (RMS) errors are those of its median. The band "
        f"should hold {percent(result.level)} of the readings."
    )
    by_lead_time = {
        "error": partial(_error_chart, result, scored),
        "coverage": partial(_coverage_chart, result, scored),
    }
    sections = [
        Section("Later readings", [scores, key, Charts(by_lead_time if len(best) else {})], True),
        *_lives(result, ranked),
        _each_asset(result, best),
    ]
    remedy = _remedy(result, first_row(ranked), scored["asset"].nunique())
    return Document(
        "Backtest",
        [*_headline(result, ranked), result.protocol],
        sections,
        result.table,
        result.notes,
        facts=register_facts(result.register),
        sources=result.register.sources,
        gravity="warning" if remedy else "neutral",
        first_action=remedy,
        sheets={"lives": result.lives} if len(result.lives) else {},
        values={name: getattr(result, name) for name in ("level", "known_drivers", "protocol")},
        workings={"forecasts": result.forecasts},
        summary=scores,
    )


def _headline(result: Backtest, ranked: pd.DataFrame) -> list[str]:
    tested: list[Any] = list(ranked[ranked["readings"] > 0].itertuples())
    if not tested:
        return ["Nothing could be tested."]
    best, *others = tested
    held = f"{percent(result.level)} band held {percent(best.coverage)}"
    held += f" of {counted(best.readings, 'later reading')}."
    if not others or not others[0].crps:
        return [f'With "{best.method}", the {held}']
    ratio = f'{number(best.crps / others[0].crps, 2)} × that of "{others[0].method}"'
    return [f'"{best.method}" was the most accurate: its error was {ratio}.', f"Its {held}"]


def _remedy(result: Backtest, best: Any, assets: int) -> str:
    """What to do if even the best method went untested, or promised more than it kept."""
    if not best.readings:
        return "Give longer records, with more readings."
    if coverage_too_low(1 - getattr(best, "too_late", 0), (1 + result.level) / 2, assets):
        return "Allow a margin on data like this: too many lives ended before their earliest."
    if coverage_too_low(best.coverage, result.level, assets):
        return "Allow a margin on data like this: the bands were too narrow."
    return ""


def _each_asset(result: Backtest, scored: pd.DataFrame) -> Section:
    """How the best method did on each asset, the largest error first."""
    each = scored.groupby("asset", sort=False, as_index=False)
    rows = each.agg(error=("error", "mean"), held=("held", "mean"), readings=("held", "size"))
    rows = rows.sort_values("error", ascending=False, kind="stable")
    columns = [
        Column("Asset", rows["asset"]),
        figures(with_unit("Mean error", result.register.unit), rows["error"]),
        figures("Readings in band", rows["held"], percent),
        Column.counts("Readings tested", rows["readings"]),
    ]
    table = ReportTable(columns, "asset", main=len(rows) > 1)
    return Section("Each asset", [table, _asset_charts(result, scored, rows)])


def _scores(result: Backtest, rows: pd.DataFrame) -> ReportTable:
    unit = result.register.unit
    columns = [
        Column("Method", rows["method"]),
        figures(with_unit("Score", unit), rows["crps"]),
        figures(with_unit("Mean error", unit), rows["mae"]),
        figures(with_unit("RMS error", unit), rows["rmse"]),
        figures("Mean error (%)", rows["mape"]),
        figures("R²", rows["r2"], two_decimals),
        figures("Readings in band", rows["coverage"], percent),
        figures(with_unit("Band width", unit), rows["width"], spare=True),
        Column.counts("Readings tested", rows["readings"], spare=True),
    ]
    return ReportTable(columns, "method")


def _lives(result: Backtest, rows: pd.DataFrame) -> list[Section]:
    if result.lives.empty:
        text = "No life could be scored: no asset reached its limit after a forecast was made."
        return [Section("Remaining life", [text], brief=True)] if "lives" in rows else []
    scale = time_scale(result.register)
    horizon = rows["prognostic_horizon"] / scale.size
    columns = [
        Column("Method", rows["method"]),
        Column.counts("Lives", rows["lives"]),
        figures("Relative accuracy", rows["relative_accuracy"], two_decimals),
        figures("Close enough (α-λ)", rows["alpha_lambda"], percent),
        figures(with_unit("Prognostic horizon", scale.unit), horizon),
        figures("Lives in interval", rows["life_coverage"], percent),
        figures("Too late", rows["too_late"], percent),
    ]
    key = (
        "Relative accuracy is 1 less the median's relative error. The prognostic horizon is how "
        "long before the end the forecasts became close and stayed so. Too late is the share of "
        "true lives that were shorter than their interval's low end."
    )
    chart = Charts({"lives": partial(_life_chart, result, rows["method"].iloc[0])})
    return [Section("Remaining life", [ReportTable(columns, "method"), key, chart], brief=True)]


def _by_lead_time(result: Backtest, scored: pd.DataFrame, score: pd.Series) -> tuple[Axis, list]:
    """A line for each method: the mean of a score, by how far ahead the forecast looked."""
    clock, scale = result.register.clock, time_scale(result.register)
    lead = (clock.numbers(scored["time"]) - clock.numbers(scored["origin"])) / scale.size
    bins = np.unique(np.quantile(lead, np.linspace(0, 1, _BINS + 1)[1:])).searchsorted(lead)
    points = pd.DataFrame({"lead": lead, "score": score})
    means = points.groupby([scored["method"], bins]).mean()
    methods = [name for name in result.table["method"] if name in means.index]
    marks = draw.series({name: means.loc[name].to_numpy().T for name in methods}, markers=True)
    return Axis(with_unit("Time ahead", scale.unit)), marks


def _error_chart(result: Backtest, scored: pd.DataFrame) -> Chart:
    x, marks = _by_lead_time(result, scored, scored["error"])
    y = Axis(with_unit("Mean absolute error", result.register.unit))
    return Chart("Error, looking further ahead", x, y, [*marks, draw.horizontal(0, draw.GUIDE)])


def _coverage_chart(result: Backtest, scored: pd.DataFrame) -> Chart:
    x, marks = _by_lead_time(result, scored, 100 * scored["held"])
    marks.append(draw.horizontal(100 * result.level, draw.GUIDE, "as claimed"))
    return Chart("Do the bands hold?", x, Axis("Readings held (%)", ends=(0, 104)), marks)


def _life_chart(result: Backtest, method: str) -> Chart:
    scale, lives = time_scale(result.register), result.lives[result.lives["method"] == method]
    ends = ["true_life", "life_low", "life_median", "life_high"]
    true, low, median, high = lives[ends].to_numpy(float).T / scale.size
    top, late = 2 * true.max(), true < low
    note = f" Forecasts of over {number(top)} are drawn at the top." if high.max() > top else ""
    low, median, high = np.minimum([low, median, high], top)
    marks = [
        draw.whiskers(true, low, high, Pen(width=1.5, opacity=0.4), "interval"),
        draw.dots(true[~late], median[~late], label="median"),
        draw.dots(true[late], median[late], draw.CROSS, "too late"),
        draw.line([0, true.max()], [0, true.max()], draw.GUIDE, "exact"),
    ]
    x, y = (Axis(with_unit(label, scale.unit)) for label in ("True life", "Forecast life"))
    return Chart("Forecast life against true life", x, y, marks, f'By "{method}".{note}')


def _asset_charts(result: Backtest, scored: pd.DataFrame, rows: pd.DataFrame) -> Charts:
    """For each of the `rows`, the asset's readings and one method's forecasts from each origin."""
    register, label = result.register, f"{percent(result.level)} band"
    signals = {asset.name: asset.signal for asset in register.assets}
    times = [register.clock.numbers(scored[name]) for name in ("origin", "time")]
    values = np.column_stack([*times, scored[["reading", "low", "median", "high"]]])
    places = scored.groupby("asset", sort=False).indices

    def chart(row: Any) -> Chart:
        signal, forecasts = signals[row.asset], values[places[row.asset]]
        marks = [draw.dots(signal.time, signal.value, label="readings")]
        origins, tested = np.unique(forecasts[:, 0]), forecasts[:, 2]
        for origin in origins:
            _, time, _, low, median, high = forecasts[forecasts[:, 0] == origin].T
            marks.append(draw.line(time, median, Pen(width=1.5), "each forecast"))
            marks.append(draw.dots(time[0], median[0], Pen(width=5)))
            if np.ptp(time):
                marks.append(draw.band(time, low, high, label=label))
            else:  # A forecast of one time has no width to shade.
                marks.append(draw.whiskers(time, low, high, Pen(width=1.5, opacity=0.5)))
        marks.append(draw.vertical(origins, label="forecasts start"))
        ends = draw.extent(tested, np.quantile(signal.value, [0.02, 0.98]), margin=0.25)
        x, y = time_axis(register), value_axis(register, ends)
        return Chart(exact(row.asset), x, y, marks, f'By the "{scored["method"].iloc[0]}" method.')

    return Charts.by_row(rows, chart)
