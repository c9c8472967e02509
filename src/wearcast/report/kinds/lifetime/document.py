"""The life of a population: what share fails by each age, and how far to trust that."""

import math
from functools import partial

import numpy as np
import pandas as pd

from wearcast.jobs.lifetime.population import Population
from wearcast.jobs.lifetime.stresses import RELATIONS
from wearcast.report.kinds.common import register_facts
from wearcast.report.kinds.lifetime import charts, first_page
from wearcast.report.kinds.lifetime.first_page import bounds_label, life_text, share_text
from wearcast.report.parts import (
    Charts,
    Column,
    Document,
    Part,
    ReportTable,
    Section,
    figures,
    reading_column,
)
from wearcast.report.text import column_format, exact, in_words, number, with_unit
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
        first_page.headline(result, failed),
        [_lives(result, failed), _levels(result), _model(result), _units(result)],
        result.table,
        test.notes,
        facts=_facts(result),
        sources=test.register.sources,
        gravity=first_page.gravity(result),
        highlights=first_page.highlights(result),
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
        return f"{float(f'{value:.3g}'):,.{decimals}f}" if plain else life_text(value)

    return figures(label, values, write)


def _stress_columns(result: Population, rows: pd.DataFrame) -> list[Column]:
    return [
        reading_column(with_unit(stress.column, stress.unit), rows[stress.column].round(9))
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
            figures("Failed", failed["probability"], share_text),
            figures("Low", failed["low"], share_text),
            figures("High", failed["high"], share_text),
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
        bounds = rows["factor_low"].map(life_text) + " to " + rows["factor_high"].map(life_text)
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
        reading_column("Last reading", rows["last_reading"]),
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
