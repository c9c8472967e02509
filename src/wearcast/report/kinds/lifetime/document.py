"""The life of a population: what share fails by each age, and how far to trust that."""

import math
from functools import partial

import numpy as np
import pandas as pd

from wearcast.core.measures.units import DAYS_PER_YEAR
from wearcast.jobs.lifetime.population import Population
from wearcast.jobs.lifetime.stresses import RELATIONS, conditions_text
from wearcast.report.kinds.common import register_facts
from wearcast.report.kinds.lifetime import charts
from wearcast.report.kinds.lifetime.charts import bounds_label
from wearcast.report.parts import (
    Charts,
    Column,
    Document,
    Part,
    ReportTable,
    Section,
    figures,
)
from wearcast.report.text import column_format, exact, in_words, number, quantity, with_unit
from wearcast.tables.questions import counted

_PARAMETER_WORDS = {
    "activation_energy": "activation energy (eV)",
    "start": "start, when new",
    "rate": "rate, the change per unit of time",
    "F": "F, the change by age 1",
    "n": "n, the exponent",
    "tau": "tau, the time constant",
    "plateau": "plateau, the change in the end",
    "start_sd": "spread of start between units",
}
_FAR = 3.0  # A life this many times the oldest tested age rests on the law's shape.


def describe(result: Population) -> Document:
    test, failed = result.test, result.probability_before(result.ages).reset_index()
    sheets = {
        "parameters": result.parameters.reset_index(),
        "levels": result.levels,
        "laws": result.laws,
        "units": result.units,
    }
    return Document(
        "Life of the population",
        _headline(result, failed),
        [_lives(result, failed), _levels(result), _model(result), _units(result)],
        result.table,
        test.notes,
        facts=_facts(result),
        sources=test.register.sources,
        gravity="warning" if result.warnings or result.extrapolation["wear"] > _FAR else "neutral",
        highlights=_highlights(result),
        sheets=sheets | ({"share_failed": failed} if len(failed) else {}),
        values={
            "law": result.law,
            "level": result.level,
            "use": {stress.column: stress.use for stress in test.stresses},
            "extrapolation": result.extrapolation,
            "warnings": [note.message for note in result.warnings],
        },
        workings={"readings": result.readings},
    )


def _rounded(label: str, values: pd.Series) -> Column:
    """A column of three significant figures, with the decimals that its smallest number needs.
    Any words among the values stay as they are."""
    numbers = pd.to_numeric(values, errors="coerce").to_numpy(float)
    decimals = 1 - math.floor(math.log10(numbers[numbers > 0].min(initial=10)))

    def write(value: float) -> str:
        plain = math.isfinite(value) and value < 1e9 and decimals <= 4
        return f"{float(f'{value:.3g}'):,.{decimals}f}" if plain else _age_text(value)

    return figures(label, values, write)


def _stress_columns(result: Population, rows: pd.DataFrame) -> list[Column]:
    return [
        Column.readings(with_unit(stress.column, stress.unit), rows[stress.column].round(9))
        for stress in result.test.stresses
    ]


def _lives(result: Population, failed: pd.DataFrame) -> Section:
    rows, unit = result.table, result.test.clock.unit
    columns = [
        figures("Failed", 100 * rows["probability"], "{:g} %".format),
        _rounded(with_unit("By age", unit), rows["life"]),
        _rounded("Low", rows["low"]),
        _rounded("High", rows["high"]),
    ]
    parts: list[Part] = [ReportTable(columns, "share")]
    if len(failed):
        columns = [
            figures(with_unit("Age", unit), failed["time"], number),
            figures("Failed", failed["probability"], _share_text),
            figures("Low", failed["low"], _share_text),
            figures("High", failed["high"], _share_text),
        ]
        parts.append(ReportTable(columns, "age"))
    parts += [
        f"Low and high are {bounds_label(result)}. They allow for the choice of law, its "
        "parameters, and the spread between units.",
        Charts({"probability": partial(charts.probability_plot, result)}),
    ]
    return Section(f"Life at {result.use}" if result.use else "Life", parts, brief=True)


def _levels(result: Population) -> Section:
    rows, unit, stresses = result.levels, result.test.clock.unit, result.test.stresses
    columns = [
        *_stress_columns(result, rows),
        figures("Units", rows["units"], exact),
        figures(with_unit("Tested for", unit), rows["tested_for"], spare=True),
    ]
    if stresses:
        bounds = rows["factor_low"].map(_age_text) + " to " + rows["factor_high"].map(_age_text)
        columns += [_rounded("Times as fast", rows["factor"]), figures("Bounds", bounds, str)]
    columns += [
        _rounded(with_unit("Median life", unit), rows["median_life"]),
        figures("Failed", rows["failed"], exact),
        figures("Expected", rows["expected_failed"], "{:,.1f}".format),
    ]
    table = ReportTable(columns, "level")
    key = "The units that were read past the limit stand beside the number that the model expects."
    if not stresses:
        return Section("Failures on test", [table, key], brief=True)
    key = f"Each level's acceleration factor is against {result.use}. {key}"
    if len(rows) <= len(stresses) + 1:
        key += " With so few levels, the line of life against stress cannot be checked."
    lines = {each.column: partial(charts.life_against_stress, result, each) for each in stresses}
    return Section("Stress levels", [table, key, Charts(lines)], brief=True)


def _model(result: Population) -> Section:
    rows = result.parameters.rename(_PARAMETER_WORDS)
    names = rows.index.str.replace(r"^(.*)_log_sd$", r"spread of ln(\1) between units", regex=True)
    # Each parameter has its own unit, so it is a row that shares a format, and not a column.
    cells = rows.apply(lambda row: row.map(column_format(row)), axis="columns")
    columns = [figures(end.capitalize(), cells[end], str) for end in rows]
    table = ReportTable([Column("Parameter", names), *columns], "parameter")
    fit = {"paths": partial(charts.paths, result), "residuals": partial(charts.residuals, result)}
    return Section("The fitted model", [_equation(result), table, Charts(fit)], brief=True)


def _equation(result: Population) -> str:
    """The best law with its fitted values, and the weights of all the laws."""
    model, name = result.fit.model, result.test.columns.get("value", "reading")
    values = {key: number(value, 4) for key, value in result.parameters["estimate"].items()}
    left = f"ln({name})" if model.scale.log else name
    right = f"{values['start']} + {model.family.equation.format_map(values)}"
    right = right.replace("+ -", "- ").removeprefix("0 + ")
    where = ""
    if result.use:
        where = " at the harshest level" if model.family.size == "size" else f" at {result.use}"
    text = f"A typical unit{where} follows the {in_words(result.law)} law, {left} = {right}."
    weights = [
        f"{in_words(row.law)}{' on a log scale' * (row.scale == 'log')} {100 * row.weight:.0f} %"
        for row in result.laws.itertuples()
    ]
    return f"{text} The laws' weights are: {', '.join(weights)}." if len(weights) > 1 else text


def _units(result: Population) -> Section:
    rows, unit = result.units.sort_values("fitted_life_in_use"), result.test.clock.unit
    unobserved = np.where(rows["failed"], "by the end", "not failed")
    observed = rows["observed_life"]
    observed = observed.astype(object).where(np.isfinite(observed), unobserved)
    columns = [
        Column("Unit", rows["asset"].tolist()),
        *_stress_columns(result, rows),
        figures(with_unit("Tested for", unit), rows["tested_for"]),
        Column.readings("Last reading", rows["last_reading"]),
        _rounded(with_unit("Observed life", unit), observed),
        _rounded(with_unit("Fitted life", unit), rows["fitted_life"]),
    ]
    if result.test.stresses:
        columns.append(_rounded(with_unit("Fitted life in use", unit), rows["fitted_life_in_use"]))
    key = "An observed life is where a straight line between two readings first meets the limit."
    if result.test.exposure.destructive:
        key = "A specimen's fitted life is where the law through its one reading meets the limit."
    return Section("Each unit", [ReportTable(columns, "unit", most=500), key])


def _facts(result: Population) -> dict[str, str]:
    test = result.test
    size = f"{counted(len(test.names), 'unit')} with {counted(len(test.age), 'reading')}."
    if test.exposure.destructive:
        size = f"{counted(len(test.names), 'specimen')}, read once each. All their scatter is "
        size += "counted as a true difference between specimens."
    facts = {
        "Test": size,
        "Failure": f"The reading {'rises' if test.rising else 'falls'} to {test.limit:g}.",
    }
    if test.stresses:
        causes = [f'"{s.column}" by the {RELATIONS[s.relation]} relation' for s in test.stresses]
        facts["Stress"] = f"The clock is sped up by {' and '.join(causes)}."
    facts["Method"] = "A general path model with random coefficients, and laws weighed by evidence."
    return facts | register_facts(test.register)


def _age_text(age: float) -> str:
    """Three significant figures, which is all that an extrapolated life deserves."""
    return "never" if math.isinf(age) else number(float(f"{age:.3g}"))


def _share_text(share: float) -> str:
    """A share that has failed, never rounded to a certainty."""
    if not 1e-4 <= share <= 0.999:
        return "<0.01 %" if share < 0.5 else ">99.9 %"
    return f"{100 * share:.{2 if share < 0.95 else 3}g} %"


def _headline(result: Population, failed: pd.DataFrame) -> list[str]:
    """The B10 and median lives, the shares `failed` by the ages that were asked, and cautions."""
    b10, median = result.quantiles([0.1, 0.5]).to_numpy()
    first = _life_sentence(result, "10 %", *b10)
    answers = [
        f"At {result.use}, {first}" if result.use else first,
        _life_sentence(result, "half", *median),
    ]
    for age, share, low, high in failed.head(3).to_numpy():
        answers.append(
            f"by {quantity(number(age), result.test.clock.unit)}, {_share_text(share)} have failed "
            f"({_share_text(low)} to {_share_text(high)})."
        )
    return [
        *(answer[0].upper() + answer[1:] for answer in answers),
        _extrapolation(result),
        *(note.message for note in result.warnings),
    ]


def _life_sentence(result: Population, share: str, life: float, low: float, high: float) -> str:
    bounds = f"({bounds_label(result)} {_age_text(low)} to {_age_text(high)})"
    if math.isinf(life):
        return f"fewer than {share} of the units ever reach the limit {bounds}."
    days = result.test.clock.days_per_unit or 0
    years = life * days / DAYS_PER_YEAR
    in_years = f", which is {_age_text(years)} years" if years > 2 and days != DAYS_PER_YEAR else ""
    return f"{share} of the units fail by {_life_with_unit(result, life)} {bounds}{in_years}."


def _life_with_unit(result: Population, life: float) -> str:
    return quantity(_age_text(life), "" if math.isinf(life) else result.test.clock.unit)


def _extrapolation(result: Population) -> str:
    time, wear = result.extrapolation["time"], result.extrapolation["wear"]
    if math.isinf(time):
        return "This rests on the wear levelling off, as the fitted law says, for all time."
    text = "The median life lies within the time on test."
    if time > 1:
        text = f"The median life is extrapolated to {number(time, 2)} times the time on test."
    if stresses := result.test.stresses:
        mildest = result.levels.iloc[0, : len(stresses)]
        text += f" The mildest level tested is {conditions_text(stresses, mildest)}."
        if wear > 1.1:
            text += f" Even the most aged unit stands for only 1/{number(wear, 2)} of that life."
        else:
            text += " The harshest wore units as far as they would wear in that life."
    return f"{text} So it rests on the shape of the law." if wear > _FAR else text


def _highlights(result: Population) -> dict[str, str]:
    b10, median = result.quantiles([0.1, 0.5])["life"]
    figures = {
        "B10 life": _life_with_unit(result, b10),
        "Median life": _life_with_unit(result, median),
    }
    if (energy := result.parameters["estimate"].get("activation_energy")) is not None:
        figures["Activation energy"] = f"{energy:.2f} eV"
    return figures
