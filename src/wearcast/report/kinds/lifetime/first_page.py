"""The answer for a population in words: its lives, and how far they are extrapolated."""

import math

import pandas as pd

from wearcast.core.measures.units import DAYS_PER_YEAR
from wearcast.jobs.lifetime.population import Population
from wearcast.jobs.lifetime.stresses import conditions_text
from wearcast.report.parts import Gravity
from wearcast.report.text import number, quantity

_FAR = 3.0  # A life this many times the oldest tested age rests on the law's shape.


def life_text(age: float) -> str:
    """Three significant figures, which is all that an extrapolated life deserves."""
    return "never" if math.isinf(age) else number(float(f"{age:.3g}"))


def share_text(share: float) -> str:
    """A share that has failed, never rounded to a certainty."""
    if not 1e-4 <= share <= 0.999:
        return "<0.01 %" if share < 0.5 else ">99.9 %"
    return f"{100 * share:.{2 if share < 0.95 else 3}g} %"


def bounds_label(result: Population) -> str:
    return f"{100 * result.level:g} % bounds"


def headline(result: Population, failed: pd.DataFrame) -> list[str]:
    """The B10 and median lives, the shares `failed` by the ages that were asked, and cautions."""
    b10, median = result.quantiles([0.1, 0.5]).to_numpy()
    first = _life_sentence(result, "10 %", *b10)
    answers = [
        f"At {result.use}, {first}" if result.use else first,
        _life_sentence(result, "half", *median),
    ]
    for age, share, low, high in failed.head(3).to_numpy():
        answers.append(
            f"by {quantity(number(age), result.test.clock.unit)}, {share_text(share)} have failed "
            f"({share_text(low)} to {share_text(high)})."
        )
    return [
        *(answer[0].upper() + answer[1:] for answer in answers),
        _extrapolation(result),
        *(note.message for note in result.warnings),
    ]


def _life_sentence(result: Population, share: str, life: float, low: float, high: float) -> str:
    bounds = f"({bounds_label(result)} {life_text(low)} to {life_text(high)})"
    if math.isinf(life):
        return f"fewer than {share} of the units ever reach the limit {bounds}."
    days = result.test.clock.days_per_unit or 0
    years = life * days / DAYS_PER_YEAR
    in_years = f", which is {life_text(years)} years" if years > 2 and days != DAYS_PER_YEAR else ""
    return f"{share} of the units fail by {_life_with_unit(result, life)} {bounds}{in_years}."


def _life_with_unit(result: Population, life: float) -> str:
    return quantity(life_text(life), "" if math.isinf(life) else result.test.clock.unit)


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


def gravity(result: Population) -> Gravity:
    return "warning" if result.warnings or result.extrapolation["wear"] > _FAR else "neutral"


def highlights(result: Population) -> dict[str, str]:
    b10, median = result.quantiles([0.1, 0.5])["life"]
    figures = {
        "B10 life": _life_with_unit(result, b10),
        "Median life": _life_with_unit(result, median),
    }
    if (energy := result.parameters["estimate"].get("activation_energy")) is not None:
        figures["Activation energy"] = f"{energy:.2f} eV"
    return figures
