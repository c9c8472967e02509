"""The life of a population: what share fails by each age, and how far to trust that."""

import math
from functools import partial

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from wearcast.jobs.lifetime.population import Population
from wearcast.jobs.lifetime.stresses import RELATIONS, conditions_text
from wearcast.report.kinds.common import register_facts
from wearcast.report.kinds.lifetime import charts
from wearcast.report.parts import Charts, Column, Document, ReportTable, Section, figures, typed
from wearcast.report.text import Format, exact, number, numbers, titled, words
from wearcast.tables.questions import counted

_FAR = 3.0  # A life this many times the oldest tested age rests on the law's shape.
_MEANINGS = {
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
    lines = {s.column: partial(charts.life_against_stress, result, s) for s in test.stresses}
    fit = {"paths": partial(charts.paths, result), "residuals": partial(charts.residuals, result)}
    sections = [
        Section(f"Life{_in_use(result)}", _lives(result, failed), True),
        Section(
            "Stress levels" if lines else "Failures on test",
            [_levels(result), _levels_key(result), *([Charts(lines)] if lines else [])],
            True,
        ),
        Section("The fitted model", [_equation(result), _parameters(result), Charts(fit)], True),
        Section("Each unit", [_units(result), _units_key(result)]),
    ]
    sheets = {
        "parameters": result.parameters.reset_index(),
        "levels": result.levels,
        "laws": result.laws,
        "units": result.units,
    }
    b10, median = result.quantiles([0.1, 0.5])["life"]
    highlights = {"B10 life": _age(result, b10), "Median life": _age(result, median)}
    if (energy := result.parameters["estimate"].get("activation_energy")) is not None:
        highlights["Activation energy"] = f"{energy:.2f} eV"
    doubted = result.warnings or result.extrapolation["wear"] > _FAR
    return Document(
        "Life of the population",
        [*_answers(result, failed), _reach(result), *(note.message for note in result.warnings)],
        sections,
        result.table,
        test.notes,
        _facts(result),
        test.register.sources,
        sheets | ({"share_failed": failed} if len(failed) else {}),
        {
            "law": result.law,
            "level": result.level,
            "use": {stress.column: stress.use for stress in test.stresses},
            "extrapolation": result.extrapolation,
            "warnings": [note.message for note in result.warnings],
        },
        {"readings": result.readings},
        gravity="warning" if doubted else "neutral",
        highlights=highlights,
    )


def _in_use(result: Population) -> str:
    return f" at {result.use}" if result.use else ""


def _figure(age: float) -> str:
    """Three significant figures, which is all that an extrapolated life deserves."""
    return "never" if math.isinf(age) else number(float(f"{age:.3g}"))


def _alike(values: ArrayLike) -> Format:
    """`_figure` for a whole column, with the decimals that its smallest number needs."""
    known = np.asarray(values, float)
    least = known[known > 0].min(initial=10)
    places = 1 - math.floor(math.log10(least))

    def written(age: float) -> str:
        plain = math.isfinite(age) and age < 1e9 and places <= 4
        return f"{float(f'{age:.3g}'):,.{places}f}" if plain else _figure(age)

    return written


def _rounded(label: str, values: ArrayLike) -> Column:
    return figures(label, values, _alike(values))


def _age(result: Population, age: float) -> str:
    return _figure(age) if math.isinf(age) else f"{_figure(age)} {result.test.clock.unit}".strip()


def _share(share: float) -> str:
    if not 1e-4 <= share <= 0.999:
        return "<0.01 %" if share < 0.5 else ">99.9 %"
    return f"{100 * share:.{2 if share < 0.95 else 3}g} %"


def _bounds(result: Population) -> str:
    return f"{100 * result.level:g} % bounds"


def _answers(result: Population, failed: pd.DataFrame) -> list[str]:
    answers, days = [], result.test.clock.days_per_unit
    for share, (life, low, high) in zip(
        ("10 %", "half"), result.quantiles([0.1, 0.5]).to_numpy(), strict=True
    ):
        years = life * days / 365.25 if days else 0
        also = f", which is {_figure(years)} years" if years > 2 and days != 365.25 else ""
        bounds = f"({_bounds(result)} {_figure(low)} to {_figure(high)})"
        if math.isinf(life):
            answers.append(f"fewer than {share} of the units ever reach the limit {bounds}.")
        else:
            answers.append(f"{share} of the units fail by {_age(result, life)} {bounds}{also}.")
    answers[0] = f"At {result.use}, {answers[0]}" if result.use else answers[0]
    answers += [
        f"by {number(age)} {result.test.clock.unit}".strip()
        + f", {_share(share)} have failed ({_share(low)} to {_share(high)})."
        for age, share, low, high in failed.head(3).to_numpy()
    ]
    return [answer[0].upper() + answer[1:] for answer in answers]


def _reach(result: Population) -> str:
    """How far the answer is extrapolated."""
    time, wear = result.extrapolation["time"], result.extrapolation["wear"]
    if math.isinf(time):
        return "This rests on the wear levelling off, as the fitted law says, for all time."
    said = "The median life lies within the time on test."
    if time > 1:
        said = f"The median life is extrapolated to {number(time, 2)} times the time on test."
    if result.test.stresses:
        mildest = result.levels.iloc[0, : len(result.test.stresses)]
        said += f" The mildest level tested is {conditions_text(result.test.stresses, mildest)}."
        said += (
            f" Even the most aged unit stands for only 1/{number(wear, 2)} of that life."
            if wear > 1.1
            else " The harshest wore units as far as they would wear in that life."
        )
    return f"{said} So it rests on the shape of the law." if wear > _FAR else said


def _lives(result: Population, failed: pd.DataFrame) -> list[str | ReportTable | Charts]:
    rows, unit = result.table, result.test.clock.unit
    lives = [
        Column("Failed", rows["probability"], lambda share: f"{100 * share:g} %", True),
        _rounded(titled("By age", unit), rows["life"]),
        _rounded("Low", rows["low"]),
        _rounded("High", rows["high"]),
    ]
    shares = [
        figures(titled("Age", unit), failed["time"], number),
        figures("Failed", failed["probability"], _share),
        figures("Low", failed["low"], _share),
        figures("High", failed["high"], _share),
    ]
    return [
        ReportTable(lives, "share"),
        *([ReportTable(shares, "age")] if len(failed) else []),
        f"Low and high are {_bounds(result)}. They allow for the choice of law, its parameters, "
        "and the spread between units.",
        Charts({"probability": partial(charts.probability_plot, result)}),
    ]


def _levels(result: Population) -> ReportTable:
    rows, unit = result.levels, result.test.clock.unit
    factors = zip(rows["factor_low"], rows["factor_high"], strict=True)
    faster = [
        _rounded("Times as fast", rows["factor"]),
        figures("Bounds", [f"{_figure(low)} to {_figure(high)}" for low, high in factors], str),
    ]
    columns = [
        *(typed(titled(s.column, s.unit), rows[s.column].round(9)) for s in result.test.stresses),
        figures("Units", rows["units"], exact),
        figures(titled("Tested for", unit), rows["tested_for"], spare=True),
        *(faster if result.test.stresses else []),
        _rounded(titled("Median life", unit), rows["median_life"]),
        figures("Failed", rows["failed"], exact),
        figures("Expected", rows["expected_failed"], "{:,.1f}".format),
    ]
    return ReportTable(columns, "level")


def _levels_key(result: Population) -> str:
    key = "The units that were read past the limit stand beside the number that the model expects."
    stresses = len(result.test.stresses)
    if stresses:
        key = f"Each level's acceleration factor is against {result.use}. {key}"
    if stresses and len(result.levels) <= stresses + 1:
        key += " With so few levels, the line of life against stress cannot be checked."
    return key


def _equation(result: Population) -> str:
    model, values = result.fit.model, result.parameters["estimate"]
    law = model.family.equation.format_map({k: number(v, 4) for k, v in values.items()})
    name = result.test.columns.get("value", "reading")
    left, start = f"ln({name})" if model.scale.log else name, number(values["start"], 4)
    path = f"{start} + {law}".replace("+ -", "- ").removeprefix("0 + ")
    where = (
        _in_use(result)
        if model.family.size != "size"
        else " at the harshest level" * bool(result.use)
    )
    others = [
        f"{words(row.law)}{' on a log scale' * (row.scale == 'log')} {100 * row.weight:.0f} %"
        for row in result.laws.itertuples()
    ]
    weighed = f" The laws' weights are: {', '.join(others)}." if len(others) > 1 else ""
    return f"A typical unit{where} follows the {words(result.law)} law, {left} = {path}.{weighed}"


def _parameters(result: Population) -> ReportTable:
    rows = result.parameters.rename(_MEANINGS)
    names = rows.index.str.replace(r"^(.*)_log_sd$", r"spread of ln(\1) between units", regex=True)
    # Each parameter has its own unit, so it is a row that shares a format, and not a column.
    cells = np.array([list(map(numbers(row), row)) for row in rows.to_numpy()])
    columns = [figures(end.capitalize(), cells[:, at].tolist(), str) for at, end in enumerate(rows)]
    return ReportTable([Column("Parameter", list(names)), *columns], "parameter")


def _units(result: Population) -> ReportTable:
    rows, unit = result.units.sort_values("fitted_life_in_use"), result.test.clock.unit
    seen = np.where(rows["failed"], "by the end", "not failed")
    written = _alike(rows["observed_life"])
    observed = [
        written(a) if np.isfinite(a) else w
        for a, w in zip(rows["observed_life"], seen, strict=True)
    ]
    in_use = _rounded(titled("Fitted life in use", unit), rows["fitted_life_in_use"])
    columns = [
        Column("Unit", rows["asset"].tolist(), exact),
        *(typed(titled(s.column, s.unit), rows[s.column].round(9)) for s in result.test.stresses),
        figures(titled("Tested for", unit), rows["tested_for"]),
        typed("Last reading", rows["last_reading"]),
        figures(titled("Observed life", unit), observed, str),
        _rounded(titled("Fitted life", unit), rows["fitted_life"]),
        *([in_use] if result.test.stresses else []),
    ]
    return ReportTable(columns, "unit", most=500)


def _units_key(result: Population) -> str:
    if result.test.exposure.destructive:
        return "A specimen's fitted life is where the law through its one reading meets the limit."
    return "An observed life is where a straight line between two readings first meets the limit."


def _facts(result: Population) -> dict[str, str]:
    test = result.test
    size = f"{counted(len(test.names), 'unit')} with {counted(len(test.age), 'reading')}."
    if test.exposure.destructive:
        size = f"{counted(len(test.names), 'specimen')}, read once each. All their scatter is "
        size += "counted as a true difference between specimens."
    stresses = [f'"{s.column}" by the {RELATIONS[s.relation]} relation' for s in test.stresses]
    facts = {
        "Test": size,
        "Failure": f"The reading {'rises' if test.rising else 'falls'} to {test.limit:g}.",
        "Stress": f"The clock is sped up by {' and '.join(stresses)}." if stresses else "",
        "Method": "A general path model with random coefficients, and laws weighed by evidence.",
    }
    return {name: fact for name, fact in facts.items() if fact} | register_facts(test.register)
