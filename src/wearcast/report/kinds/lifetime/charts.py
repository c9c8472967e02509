"""The charts of a degradation test."""

from collections.abc import Iterator

import numpy as np

from wearcast.core.arrays import BoolArray, FloatArray, evenly
from wearcast.core.measures.units import convert
from wearcast.jobs.lifetime.population import Population
from wearcast.jobs.lifetime.stresses import Stress, conditions_text
from wearcast.report.drawing import chart as draw
from wearcast.report.drawing.chart import Axis, Chart, Mark, Pen
from wearcast.report.kinds.common import value_axis
from wearcast.report.text import with_unit

_MOST_UNITS = 150  # More are thinned evenly before they are drawn.
_COLOURS = (draw.BLUE, draw.GREEN, draw.ORANGE, draw.PURPLE, draw.SKY, draw.INK, draw.GREY)
_OBSERVED, _FITTED = Pen(draw.INK, 6), Pen(draw.GREY, 7, marker="diamond")


def bounds_label(result: Population) -> str:
    return f"{100 * result.level:g} % bounds"


def _age_axis(result: Population, name: str, log: bool = False) -> Axis:
    return Axis(with_unit(name, result.test.clock.unit), scale="log" if log else "linear")


def _by_level(result: Population) -> Iterator[tuple[int, str, str, BoolArray]]:
    """Each level with its label, its colour, and the readings of it that are drawn."""
    test = result.test
    levels = np.maximum(result.unit_levels, 0)
    most = len(levels) if test.exposure.destructive and len(levels) < 2000 else _MOST_UNITS
    shown = np.isin(test.unit, evenly(len(levels), most))
    for at, row in enumerate(result.levels.to_numpy()):
        label = conditions_text(test.stresses, row[: len(test.stresses)]) or "readings"
        yield at, label, _COLOURS[at % len(_COLOURS)], shown & (levels[test.unit] == at)


def paths(result: Population) -> Chart:
    """Each unit's readings and fitted path, in the colour of its stress level."""
    test, marks = result.test, []
    fitted, destructive = result.readings["fitted"].to_numpy(), test.exposure.destructive
    for at, label, colour, shown in _by_level(result):
        marks.append(draw.dots(test.age[shown], test.value[shown], Pen(colour, 5), label))
        if destructive:
            row = result.levels.iloc[at]
            ages = np.linspace(0, 1, 60) ** 2 * row["tested_for"]
            path = result.typical_path(ages, {s.column: row[s.column] for s in test.stresses})
            marks.append(draw.line(ages, path, Pen(colour)))
        else:
            gaps = np.flatnonzero(np.diff(test.unit[shown])) + 1  # The line breaks between units.
            x, y = (np.insert(each[shown], gaps, np.nan) for each in (test.age, fitted))
            marks.append(draw.line(x, y, Pen(colour, 1, opacity=0.6)))
    limit = draw.limits(*((test.limit, None) if test.rising else (None, test.limit)))
    caption = f"The lines are the fit for {'a typical specimen' if destructive else 'each unit'}."
    y_axis = value_axis(test.register)
    return Chart("Paths and their fit", _age_axis(result, "Age"), y_axis, [*marks, *limit], caption)


def residuals(result: Population) -> Chart:
    age, errors = result.readings[["age_in_use", "residual"]].to_numpy().T
    log = bool(result.test.stresses)
    marks = [
        draw.dots(age[shown & (age > 0)], errors[shown & (age > 0)], Pen(colour, 5), label)
        for _, label, colour, shown in _by_level(result)
    ]
    return Chart(
        "Residuals",
        _age_axis(result, "Equivalent age in use" if log else "Age", log),
        Axis(with_unit("Reading less its fit", result.test.register.unit)),
        [*marks, draw.horizontal(0, draw.GUIDE)],
        "They should scatter about zero at every age and level. A bend means that the law is off.",
    )


def _unit_marks(is_observed: BoolArray, x: FloatArray, y: FloatArray) -> list[Mark]:
    shown = np.isin(np.arange(len(x)), evenly(len(x), _MOST_UNITS)) & np.isfinite(x + y)
    observed, fitted = shown & is_observed, shown & ~is_observed
    return [
        draw.dots(x[observed], y[observed], _OBSERVED, "observed life"),
        draw.dots(x[fitted], y[fitted], _FITTED, "life from the unit's fit"),
    ]


def _unit_lives(result: Population) -> tuple[FloatArray, BoolArray]:
    """Each unit's life in use, and whether it was observed."""
    observed, fitted = result.units[["observed_life_in_use", "fitted_life_in_use"]].to_numpy().T
    lives = np.where(np.isfinite(observed), observed, fitted)
    return np.where(lives > 0, lives, np.nan), np.isfinite(observed)


def probability_plot(result: Population) -> Chart:
    """The units' lives in use against their ranks, on lognormal paper."""
    lives, is_observed = _unit_lives(result)
    order = np.argsort(np.nan_to_num(lives, nan=0, posinf=np.inf))
    shares = (np.arange(len(order)) + 0.7) / (len(order) + 0.4)  # Benard's median ranks.
    grid = np.array([0.5, 1, 2, 5, 10, 20, 30, 40, 50, 60, 70, 80, 90, 95, 98, 99, 99.5]) / 100
    life, low, high = result.quantiles(grid).replace([np.inf, 0], np.nan).to_numpy().T
    edges = Pen(width=1.2, dash=(5, 4))
    marks = [
        draw.line(life, grid, label="model"),
        draw.line([*low, np.nan, *high], [*grid, np.nan, *grid], edges, bounds_label(result)),
        *_unit_marks(is_observed[order], lives[order], shares),
    ]
    moved = f" Each unit's life is converted to {result.use}." if result.use else ""
    caption = f"The units should lie along the model's line.{moved}"
    y = Axis("Share failed", scale="normal")
    return Chart("Probability plot", _age_axis(result, "Age", True), y, marks, caption)


def life_against_stress(result: Population, stress: Stress) -> Chart:
    """The B10 and median lives against one stress, with any others at their values in use."""
    at = result.test.stresses.index(stress)
    tested, (lives, is_observed) = result.test.unit_conditions[:, at], _unit_lives(result)
    # Each unit's life is taken from use back to its own level of this stress.
    effect = result.fit.effects[at] / result.draws.fits.ranges[at]
    lives = lives * np.exp(effect * (stress.transform(stress.use) - stress.transform(tested)))
    ends = np.append(tested, stress.use)
    grid = np.linspace(np.nanmin(ends), np.nanmax(ends), 12)
    found = np.array([result.quantiles([0.1, 0.5], {stress.column: level}) for level in grid])
    found[np.isinf(found) | (found <= 0)] = np.nan  # A log scale cannot show them.
    (b10, low, high), median = found[:, 0].T, found[:, 1, 0]
    use, axis = np.array([stress.use]), Axis(with_unit(stress.column, stress.unit))
    if stress.relation == "arrhenius":
        grid, tested, use = (convert(each, stress.unit, "°C") for each in (grid, tested, use))
        axis = Axis("Temperature (°C), on an Arrhenius scale", scale="arrhenius")
    elif stress.relation == "power" and grid.min() > 0:
        axis = Axis(axis.label, scale="log")
    marks = [
        draw.band(grid, low, high, label=f"B10's {bounds_label(result)}"),
        draw.line(grid, median, Pen(draw.INK, 1.5), "median"),
        draw.line(grid, b10, Pen(dash=(7, 4)), "B10"),
        *_unit_marks(is_observed, tested, lives),
        draw.vertical(use, draw.EVENT, "use"),
    ]
    caption = "The units at each level should straddle the median's line."
    if len(result.test.stresses) > 1:
        caption += " The other stresses are held at their values in use."
    title = f"Life against {stress.column}"
    return Chart(title, axis, _age_axis(result, "Life", True), marks, caption)
