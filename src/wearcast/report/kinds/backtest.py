"""A backtest: methods side by side, on readings that they were not shown."""

from collections.abc import Hashable
from functools import partial
from itertools import cycle
from typing import Any

import numpy as np
import pandas as pd

from wearcast.fleet.backtested import Backtest
from wearcast.report import chart as draw
from wearcast.report.chart import Axis, Chart, Pen
from wearcast.report.kinds.common import register_facts, time_axis, time_scale, value_label
from wearcast.report.parts import Charts, Column, Document, ReportTable, Section, figures
from wearcast.report.text import counted, exact, hundredths, number, percent, titled

_STEPS = 8  # Bins of how far ahead a forecast looked.


def describe(result: Backtest) -> Document:
    scored = result.forecasts[result.forecasts["scored"]]
    ranked = result.table.sort_values("crps", kind="stable")
    ahead: dict[Hashable, Any] = {
        "error": partial(_error_chart, result, scored),
        "coverage": partial(_coverage_chart, result, scored),
    }
    best = scored[scored["method"] == ranked["method"].iloc[0]]
    places = best.groupby("asset", sort=False).indices
    each = {name: partial(_asset_chart, result, name, best, at) for name, at in places.items()}
    key = (
        "MAE and RMSE are errors of the median. CRPS scores the whole forecast; lower is better. "
        f"Held is the share of readings within the {percent(result.level)} band."
    )
    sections = [
        Section("Later readings", [_readings(ranked), key, Charts(ahead if each else {})], True),
        *_lives(result, ranked),
        Section("Each asset", [Charts(each, most=24)]),
    ]
    return Document(
        "Backtest",
        [*_verdict(result, ranked), result.protocol],
        sections,
        result.table,
        result.notes,
        register_facts(result.register),
        result.register.sources,
        {"lives": result.lives} if len(result.lives) else {},
        {"level": result.level, "known_drivers": result.known_drivers, "protocol": result.protocol},
        workings={"forecasts": result.forecasts},
    )


def _verdict(result: Backtest, ranked: pd.DataFrame) -> list[str]:
    tested: list[Any] = list(ranked[ranked["readings"] > 0].itertuples())
    if not tested:
        return ["Nothing could be tested."]
    best, *others = tested
    held = f"{percent(result.level)} band held {percent(best.coverage)}"
    held += f" of {counted(best.readings, 'later reading')}."
    if not others or not others[0].crps:
        return [f'With "{best.method}", the {held}']
    ratio = f'{number(best.crps / others[0].crps, 2)} × that of "{others[0].method}"'
    return [f'"{best.method}" scored best, with a CRPS {ratio}.', f"Its {held}"]


def _readings(rows: pd.DataFrame) -> ReportTable:
    columns = [
        Column("Method", rows["method"]),
        figures("CRPS", rows["crps"]),
        figures("MAE", rows["mae"]),
        figures("RMSE", rows["rmse"]),
        figures("MAPE (%)", rows["mape"]),
        figures("R²", rows["r2"], hundredths),
        figures("Held", rows["coverage"], percent),
        figures("Band width", rows["width"], spare=True),
        figures("Readings", rows["readings"], "{:,}".format, spare=True),
    ]
    return ReportTable(columns, "method")


def _lives(result: Backtest, rows: pd.DataFrame) -> list[Section]:
    if result.lives.empty:
        untested = ["No life could be scored: no asset reached its limit after an origin."]
        return [Section("Remaining life", untested, brief=True)] if "lives" in rows else []
    scale = time_scale(result.register)
    columns = [
        Column("Method", rows["method"]),
        figures("Lives", rows["lives"], "{:,}".format),
        figures("Relative accuracy", rows["relative_accuracy"], hundredths),
        figures("Alpha-lambda passed", rows["alpha_lambda"], percent),
        figures(titled("Prognostic horizon", scale.unit), rows["prognostic_horizon"] / scale.size),
        figures("Held", rows["life_coverage"], percent),
        figures("Too late", rows["too_late"], percent),
    ]
    key = "Too late is the share of true lives that were shorter than their interval's low end."
    chart = Charts({"lives": partial(_life_chart, result, rows["method"].iloc[0])})
    return [Section("Remaining life", [ReportTable(columns, "method"), key, chart], brief=True)]


def _by_reach(result: Backtest, scored: pd.DataFrame, score: pd.Series) -> tuple[Axis, list]:
    """A line for each method: the mean of a score, by how far ahead the forecast looked."""
    clock, scale = result.register.clock, time_scale(result.register)
    reach = (clock.numbers(scored["time"]) - clock.numbers(scored["origin"])) / scale.size
    steps = np.unique(np.quantile(reach, np.linspace(0, 1, _STEPS + 1))).searchsorted(reach)
    points = pd.DataFrame({"reach": reach, "score": score})
    means = points.groupby([scored["method"], steps]).mean()
    methods = [name for name in result.table["method"] if name in means.index]
    marks = []
    for name, pen in zip(methods, cycle(draw.SERIES)):
        x, y = means.loc[name].to_numpy().T
        marks += [draw.line(x, y, pen, name), draw.dots(x, y, Pen(pen.colour, 5))]
    return Axis(titled("Time ahead", scale.unit)), marks


def _error_chart(result: Backtest, scored: pd.DataFrame) -> Chart:
    x, marks = _by_reach(result, scored, (scored["median"] - scored["reading"]).abs())
    y = Axis(titled("Mean absolute error", result.register.unit))
    return Chart("Error, looking further ahead", x, y, [*marks, draw.across(0, draw.GUIDE)])


def _coverage_chart(result: Backtest, scored: pd.DataFrame) -> Chart:
    held = 100 * scored["reading"].between(scored["low"], scored["high"])
    x, marks = _by_reach(result, scored, held)
    marks.append(draw.across(100 * result.level, draw.GUIDE, "as claimed"))
    return Chart("Do the bands hold?", x, Axis("Readings held (%)", ends=(0, 104)), marks)


def _life_chart(result: Backtest, method: str) -> Chart:
    scale, lives = time_scale(result.register), result.lives[result.lives["method"] == method]
    ends = ["true_life", "life_low", "life_median", "life_high"]
    true, low, median, high = lives[ends].to_numpy(float).T / scale.size
    top, late, gaps = 2 * true.max(), true < low, np.full(len(true), np.nan)
    stems = np.minimum(np.column_stack([low, high, gaps]), top).ravel()
    median = np.minimum(median, top)
    marks = [
        draw.line(true.repeat(3), stems, Pen(width=1.5, opacity=0.4), "interval"),
        draw.dots(true[~late], median[~late], label="median"),
        draw.dots(true[late], median[late], draw.SET_ASIDE, "too late"),
        draw.line([0, true.max()], [0, true.max()], draw.GUIDE, "exact"),
    ]
    x, y = (Axis(titled(label, scale.unit)) for label in ("True life", "Forecast life"))
    cut = f" Forecasts of over {number(top)} are drawn at the top." if high.max() > top else ""
    caption = f'By "{method}".{cut}'
    return Chart("Forecast life against true life", x, y, marks, caption)


def _asset_chart(result: Backtest, name: Hashable, scored: pd.DataFrame, places: Any) -> Chart:
    register, rows = result.register, scored.iloc[places]
    signal = next(asset.signal for asset in register.assets if asset.name == name)
    marks = [draw.dots(signal.time, signal.value, label="readings")]
    for _, one in rows.groupby("origin"):
        time = register.clock.numbers(one["time"])
        marks += [
            draw.line(time, one["median"], Pen(width=1.5), "forecast from each origin"),
            draw.dots(time[0], one["median"].iloc[0], Pen(width=5)),
            draw.band(time, one["low"], one["high"], label=f"{percent(result.level)} band"),
        ]
    origins = np.unique(register.clock.numbers(rows["origin"]))
    marks.append(draw.upright(origins, label="origins"))
    y = Axis(
        value_label(register),
        ends=draw.extent(rows["reading"], np.quantile(signal.value, [0.02, 0.98]), margin=0.25),
    )
    return Chart(exact(name), time_axis(register), y, marks, f'By "{rows["method"].iloc[0]}".')
