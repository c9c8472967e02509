"""Corrected readings: each asset's law, its estimates, and the effect of the process variance."""

from collections.abc import Hashable
from functools import partial

from wearcast.report.drawing import chart as draw
from wearcast.report.drawing.chart import Axis, Chart, Pen
from wearcast.report.kinds.common import register_facts, time_axis, value_axis
from wearcast.report.parts import Charts, Column, Document, ReportTable, Section, figures
from wearcast.report.text import column_format, exact, in_words, number, percent, with_unit
from wearcast.studies.smoothing.result import Smoothing
from wearcast.tables.questions import counted

_READING = Pen(draw.GREY, 6)


def describe(result: Smoothing) -> Document:
    estimates = {name: partial(_estimate_chart, result, name) for name in result.series}
    effects = {f"{name}: Q": partial(_effect_chart, result, name) for name in result.series}
    key = "Q is the process variance, per unit of time, and R the noise variance of one reading."
    key += " Time is in days." if result.register.clock.calendar else ""
    effect = "A small Q holds the estimate to the law; a large one lets it follow the readings."
    sections = [
        Section("Laws and variances", [_laws(result), key], brief=True),
        Section("Parameters", [_parameters(result)], brief=True),
        Section("Readings, law and estimate", [Charts(estimates, 24, per_asset=True)]),
        Section("The effect of Q", [effect, Charts(effects, most=2)]),
        Section("Corrected readings", [_readings(result)], brief=len(result.series) == 1),
    ]
    facts = register_facts(result.register)
    facts["Estimates"] = (
        "Each uses only the readings up to its time."
        if any(series.forward for series in result.series.values())
        else "Each uses earlier and later readings."
    )
    facts["Intervals"] = f"{percent(result.level)}, of the true level."
    # The JSON of a single asset has its law and variances as keys of its own.
    single = result.summary.iloc[0] if len(result.series) == 1 else {}
    keys = [key for key in ("law", "process_variance", "noise_variance") if key in single]
    return Document(
        "Corrected readings",
        _headline(result),
        sections,
        result.table,
        result.notes,
        facts=facts,
        sources=result.register.sources,
        sheets={"laws": result.summary, "parameters": result.parameters},
        values={"level": result.level, **{key: single[key] for key in keys}},
    )


def _headline(result: Smoothing) -> list[str]:
    rows, laws = result.table, result.summary["law"].value_counts()
    flagged = f"{counted(len(rows), 'reading')}, with {rows['flagged'].sum():,} flagged as far out."
    if len(result.series) == 1:
        law = str(next(iter(result.series.values())).law)
        return [law[0].upper() + law[1:], flagged]
    tally = ", ".join(f"the {in_words(law)} law for {count:,}" for law, count in laws.items())
    return [f"Smoothed {counted(len(result.series), 'asset')}, with {tally}.", flagged]


def _laws(result: Smoothing) -> ReportTable:
    rows = result.summary
    columns = [
        Column("Asset", rows["asset"]),
        Column("Law", rows["law"], in_words),
        Column("Trend", rows["pace"]),
        Column("Equation", rows["equation"], spare=True),
        figures("Q", rows["process_variance"]),
        figures("R", rows["noise_variance"]),
        Column.counts("Readings", rows["readings"], spare=True),
        Column.counts("Flagged", rows["flagged"]),
    ]
    return ReportTable(columns, "asset", main=len(rows) > 1)


def _parameters(result: Smoothing) -> ReportTable:
    rows, format = result.parameters, partial(number, digits=4)
    columns = [
        Column("Asset", rows["asset"]),
        Column("Parameter", rows["parameter"]),
        *(figures(end.capitalize(), rows[end], format) for end in ("value", "low", "high")),
    ]
    return ReportTable(columns, "parameter")


def _readings(result: Smoothing) -> ReportTable:
    rows = result.table
    level = column_format(rows["estimate"], digits=4)
    columns = [
        Column("Asset", rows.get("asset")),
        figures("Time", rows["time"], exact),
        *(figures(key.capitalize(), rows[key], level) for key in ("reading", "estimate")),
        *(figures(key.capitalize(), rows[key], level, spare=True) for key in ("low", "high")),
        figures("Std", rows["std"]),
        figures(f"Rate{' per day' if result.register.clock.calendar else ''}", rows["rate"]),
        Column("Flagged", rows["flagged"], lambda flagged: "yes" if flagged else ""),
    ]
    return ReportTable(columns, "reading", rows["flagged"], most=2000)


def _estimate_chart(result: Smoothing, name: Hashable) -> Chart:
    series = result[name]
    time, reading, flagged = series.time, series.reading, series.flagged
    ends = draw.extent(reading[series.used], series.estimate)
    marks = [
        draw.dots(time[~flagged], reading[~flagged], _READING, "readings"),
        draw.outliers(time[flagged], reading[flagged], ends, "flagged"),
        draw.line(time, series.estimate, label="estimate"),
        draw.band(time, *series.band(result.level), label=f"{percent(result.level)} band"),
        draw.line(time, series.law.curve(time), Pen(draw.INK, 1.3, (6, 4)), "the law alone"),
    ]
    y = value_axis(result.register, ends)
    return Chart(exact(name), time_axis(result.register), y, marks, str(series.law))


def _effect_chart(result: Smoothing, name: Hashable) -> Chart:
    """The estimate at three process variances. It is drawn as a departure from the law, since the
    trend would hide the differences."""
    series, pens = result[name], (draw.SERIES[1], draw.ESTIMATE, draw.SERIES[3])
    time, law = series.time, series.law.curve(series.time)
    estimates = series.effect_of_process_variance().items()
    lines = [
        draw.line(time, estimate - law, pen, f"Q = {number(variance, 2)}")
        for (variance, estimate), pen in zip(estimates, pens, strict=False)
    ]
    used = series.used
    readings = draw.dots(time[used], (series.reading - law)[used], _READING, "readings")
    y = Axis(with_unit("Departure from the law", result.register.unit))
    return Chart(exact(name), time_axis(result.register), y, [readings, *lines[::-1]])
