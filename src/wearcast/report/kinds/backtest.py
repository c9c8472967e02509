"""A backtest: methods side by side, on readings that they were not shown."""

from collections.abc import Hashable
from dataclasses import dataclass
from functools import cached_property, partial
from typing import Any

import numpy as np
import pandas as pd

from wearcast.core.arrays import FloatArray
from wearcast.core.asset import Signal
from wearcast.fleet.backtest import Backtest
from wearcast.report.drawing import chart as draw
from wearcast.report.drawing.chart import Axis, Chart, Pen
from wearcast.report.kinds.common import (
    held_too_few,
    register_facts,
    time_axis,
    time_scale,
    value_label,
)
from wearcast.report.parts import Charts, Column, Document, ReportTable, Section, figures
from wearcast.report.text import exact, hundredths, number, percent, titled
from wearcast.tables.questions import counted

_STEPS = 8  # Bins of how far ahead a forecast looked.


def describe(result: Backtest) -> Document:
    scored = result.forecasts[result.forecasts["scored"]]
    ranked = result.table.sort_values("crps", kind="stable")
    ahead: dict[Hashable, Any] = {
        "error": partial(_error_chart, result, scored),
        "coverage": partial(_coverage_chart, result, scored),
    }
    best = scored[scored["method"] == ranked["method"].iloc[0]]
    assets = _assets(result, best)
    chart = _AssetCharts(result, best)
    each = {name: partial(chart, name) for name in assets.assets}
    key = (
        "The score (CRPS) is the error of the whole forecast, in the readings' unit: lower is "
        "better. The mean and root-mean-square (RMS) errors are those of its median. The band "
        f"should hold {percent(result.level)} of the readings."
    )
    sections = [
        Section(
            "Later readings", [_readings(result, ranked), key, Charts(ahead if each else {})], True
        ),
        *_lives(result, ranked),
        Section("Each asset", [assets, Charts(each, 24, per_asset=True)]),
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
        summary=_readings(result, ranked),
        **_page_one(result, ranked),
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
    return [f'"{best.method}" was the most accurate: its error was {ratio}.', f"Its {held}"]


def _page_one(result: Backtest, ranked: pd.DataFrame) -> dict[str, Any]:
    """Whether even the best method promised more than it kept."""
    best = ranked.iloc[0]
    if not best["readings"]:
        return {"gravity": "warning", "first_action": "Give longer records, with more readings."}
    assets = result.forecasts.loc[result.forecasts["scored"], "asset"].nunique()
    narrow = held_too_few(best["coverage"], result.level, assets)
    late = held_too_few(1 - best.get("too_late", 0), (1 + result.level) / 2, assets)
    if not narrow and not late:
        return {}
    fault = "too many lives ended before their earliest" if late else "the bands were too narrow"
    return {"gravity": "warning", "first_action": f"Allow a margin on data like this: {fault}."}


def _assets(result: Backtest, scored: pd.DataFrame) -> ReportTable:
    """How the best method did on each asset, the largest error first."""
    scores = scored.assign(
        error=(scored["median"] - scored["reading"]).abs(),
        held=scored["reading"].between(scored["low"], scored["high"]),
    )
    each = scores.groupby("asset", sort=False, as_index=False)
    rows = each.agg(error=("error", "mean"), held=("held", "mean"), readings=("held", "size"))
    rows = rows.sort_values("error", ascending=False, kind="stable")
    columns = [
        Column("Asset", rows["asset"], exact),
        figures(titled("Mean error", result.register.unit), rows["error"]),
        figures("Readings in band", rows["held"], percent),
        figures("Readings tested", rows["readings"], "{:,}".format),
    ]
    return ReportTable(columns, "asset", searched=len(rows) > 1)


def _readings(result: Backtest, rows: pd.DataFrame) -> ReportTable:
    unit = result.register.unit
    columns = [
        Column("Method", rows["method"]),
        figures(titled("Score", unit), rows["crps"]),
        figures(titled("Mean error", unit), rows["mae"]),
        figures(titled("RMS error", unit), rows["rmse"]),
        figures("Mean error (%)", rows["mape"]),
        figures("R²", rows["r2"], hundredths),
        figures("Readings in band", rows["coverage"], percent),
        figures(titled("Band width", unit), rows["width"], spare=True),
        figures("Readings tested", rows["readings"], "{:,}".format, spare=True),
    ]
    return ReportTable(columns, "method")


def _lives(result: Backtest, rows: pd.DataFrame) -> list[Section]:
    if result.lives.empty:
        untested = [
            "No life could be scored: no asset reached its limit after a forecast was made."
        ]
        return [Section("Remaining life", untested, brief=True)] if "lives" in rows else []
    scale = time_scale(result.register)
    columns = [
        Column("Method", rows["method"]),
        figures("Lives", rows["lives"], "{:,}".format),
        figures("Relative accuracy", rows["relative_accuracy"], hundredths),
        figures("Close enough (α-λ)", rows["alpha_lambda"], percent),
        figures(titled("Prognostic horizon", scale.unit), rows["prognostic_horizon"] / scale.size),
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


def _by_reach(result: Backtest, scored: pd.DataFrame, score: pd.Series) -> tuple[Axis, list]:
    """A line for each method: the mean of a score, by how far ahead the forecast looked."""
    clock, scale = result.register.clock, time_scale(result.register)
    reach = (clock.numbers(scored["time"]) - clock.numbers(scored["origin"])) / scale.size
    steps = np.unique(np.quantile(reach, np.linspace(0, 1, _STEPS + 1)[1:])).searchsorted(reach)
    points = pd.DataFrame({"reach": reach, "score": score})
    means = points.groupby([scored["method"], steps]).mean()
    methods = [name for name in result.table["method"] if name in means.index]
    marks = draw.series({name: means.loc[name].to_numpy().T for name in methods}, markers=True)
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


@dataclass(frozen=True, eq=False)
class _AssetCharts:
    """Draws one method's forecasts of an asset. The table is split among the assets only once."""

    result: Backtest
    scored: pd.DataFrame

    @cached_property
    def _records(self) -> dict[Hashable, tuple[Signal, FloatArray, str]]:
        register, scored = self.result.register, self.scored
        times = [register.clock.numbers(scored[name]) for name in ("origin", "time")]
        values = np.column_stack([*times, scored[["reading", "low", "median", "high"]]])
        signals = {asset.name: asset.signal for asset in register.assets}
        places, method = scored.groupby("asset", sort=False).indices, scored["method"].iloc[0]
        return {name: (signals[name], values[at], method) for name, at in places.items()}

    def __call__(self, name: Hashable) -> Chart:
        register, (signal, values, method) = self.result.register, self._records[name]
        origins, label = np.unique(values[:, 0]), f"{percent(self.result.level)} band"
        marks = [draw.dots(signal.time, signal.value, label="readings")]
        for origin in origins:
            _, time, _, low, median, high = values[values[:, 0] == origin].T
            marks += [
                draw.line(time, median, Pen(width=1.5), "each forecast"),
                draw.dots(time[0], median[0], Pen(width=5)),
                draw.band(time, low, high, label=label)
                if np.ptp(time)
                else draw.whiskers(time, low, high),
            ]
        marks.append(draw.upright(origins, label="forecasts start"))
        ends = draw.extent(values[:, 2], np.quantile(signal.value, [0.02, 0.98]), margin=0.25)
        y = Axis(value_label(register), ends=ends)
        return Chart(exact(name), time_axis(register), y, marks, f'By the "{method}" method.')
