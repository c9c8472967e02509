"""`fuse`: Chen and Fu's composite index, on a user's two tables."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np
import pandas as pd

from wearcast.core.arrays import FloatArray
from wearcast.core.errors import InputError
from wearcast.core.notes import Note
from wearcast.core.options import picked, with_options
from wearcast.fusion.index import (
    MOST_EXACT_TARGETS,
    CompositeIndex,
    fit_index,
    solve_by_beetle,
    solve_exactly,
)
from wearcast.fusion.pairing import Alignment, Pairing
from wearcast.fusion.validation import (
    FEWEST_ROWS,
    cross_validate,
    fit_without,
    held_out,
    p_value,
    r_squared,
    shared_rows,
)
from wearcast.fusion.windows import ALIGNMENTS
from wearcast.studies.dual_rate.logs import FusionSide, read_sides
from wearcast.studies.dual_rate.models import FusionPredictor, compare_models
from wearcast.studies.dual_rate.result import Fusion
from wearcast.studies.interface import DriverTable, FuseOptions, TargetTable
from wearcast.tables.options import ReadingOptions
from wearcast.tables.reader import load

_WINDOW_WORDS = {
    "around": "the period around its time",
    "before": "the period up to its time",
    "after": "the period from its time",
    "at": "the instant of its time",
    "stated": "the interval between its start and its end",
}


@with_options(FuseOptions)
def fuse(drivers: DriverTable, targets: TargetTable, **options: Any) -> Fusion:
    """Join drivers and targets logged at different rates through one index, keeping every row."""
    _check_options(options)
    seed, reading = options["seed"], picked(ReadingOptions, options)
    tables = [load(drivers, **reading), load(targets, **reading)]
    causes, effects = read_sides(tables, options)
    pairing = _pair(causes, effects, options["window"])
    fast, slow = (causes, effects) if pairing.fast_drivers else (effects, causes)

    solver = _solver_name(options["solver"], len(pairing.targets.names))
    solve = solve_exactly if solver == "exact" else partial(solve_by_beetle, seed=seed)
    fit = partial(fit_index, solver=solve, ridge=options["ridge"])
    whole, folds = fit_without(pairing.alignments, fit), cross_validate(pairing.alignments, fit)
    measured, predicted = held_out(folds)
    # The index is reported on the scale at which its standardised weights have unit length.
    weights = whole.index.weights * np.nanstd(pairing.drivers.values, axis=0)
    scale = float(np.linalg.norm(weights)) or 1.0

    comparison = compared = predictions = None
    if options["compare"]:
        comparison, compared = compare_models(pairing, folds, fast.clock, seed)
    errors, units = predicted - measured, dict(tables[0].units)
    predictor = FusionPredictor(pairing, whole, scale, errors, units, seed)
    if options["predict"] is not None:
        tables.append(load(options["predict"], **reading))
        predictions = predictor.predict(tables[-1], options["level"])
    slow_index = whole.index.at(whole.alignment.drivers) / scale
    fits = {"correlation": whole.index.correlations, "held_out_r2": r_squared(measured, predicted)}
    result = Fusion(
        weights=pd.Series(weights / scale, causes.log.names, name="weight").rename_axis("driver"),
        targets=pd.DataFrame(fits, effects.log.names).rename_axis("target"),
        p_value=p_value(pairing.alignments, seed),
        table=_fast_table(pairing, whole.index, scale, fast),
        slow=_slow_table(pairing, whole.alignment, slow_index, predicted, fast),
        fast="drivers" if pairing.fast_drivers else "targets",
        window=whole.alignment.name,
        solver=solver,
        time=fast.time_column,
        comparison=comparison,
        compared=compared,
        predictions=predictions,
        predictor=predictor,
        notes=(*causes.notes, *effects.notes),
        sources=tuple(source for table in tables for source in table.sources),
    )
    return replace(result, notes=(*result.notes, *_notes(result, slow, fast)))


def _check_options(options: Mapping[str, Any]) -> None:
    choices = {"window": ("auto", *ALIGNMENTS), "solver": ("auto", "exact", "beetle")}
    for option, known in choices.items():
        if (value := options[option]) not in known:
            raise InputError(f'No {option} is called "{value}". Use {", ".join(known)}.', option)
    if (ridge := options["ridge"]) is not None and not 0 <= ridge < np.inf:
        raise InputError(f"The ridge must be a number from 0; got {ridge}.", "ridge")
    if (seed := options["seed"]) < 0:
        raise InputError(f"The seed must be a whole number from 0; got {seed}.", "seed")


def _solver_name(asked: str, targets: int) -> str:
    if asked != "beetle" and targets <= MOST_EXACT_TARGETS:
        return "exact"
    if asked == "exact":
        raise InputError(
            f"The exact solution takes up to {MOST_EXACT_TARGETS} targets, and there are "
            f"{targets}. Use the beetle search.",
            "solver",
        )
    return "beetle"


def _pair(drivers: FusionSide, targets: FusionSide, window: str) -> Pairing:
    """Pair the logs. If the alignments share too few rows to be compared, try fewer of them."""
    attempts = [ALIGNMENTS, ALIGNMENTS[:-1], ALIGNMENTS[:1]] if window == "auto" else [(window,)]
    for names in attempts:
        pairing = Pairing.of(drivers.log, targets.log, names)
        rows, most = shared_rows(pairing.alignments).sum(), pairing.alignments[0].usable.sum()
        if rows >= max(FEWEST_ROWS, 0.75 * most):
            return pairing
    problem = (
        f"Only {rows} slow samples have every driver and a target, and {FEWEST_ROWS} are needed"
        if rows
        else "The clocks do not overlap"
    )
    raise InputError(f"{problem}: {drivers.extent}, and {targets.extent}.", "time")


def _fast_table(
    pairing: Pairing, index: CompositeIndex, scale: float, fast: FusionSide
) -> pd.DataFrame:
    """The paper's step 5, in either direction."""
    log, drivers = pairing.fast, pairing.drivers_at_fast_times()
    columns = [(fast.time_column, fast.clock.times(log.time)), ("index", index.at(drivers) / scale)]
    if pairing.fast_drivers:
        columns += _named(pairing.targets.names, index.predict(drivers), "_estimate")
    else:
        columns.append(("reconstructed_index", index.reconstruct(log.values) / scale))
    return _frame(columns + _named(log.names, log.values))


def _slow_table(
    pairing: Pairing, rows: Alignment, index: FloatArray, predicted: FloatArray, fast: FusionSide
) -> pd.DataFrame:
    columns = [
        (fast.time_column, fast.clock.times(pairing.slow.time)),
        ("window_start", fast.clock.times(rows.start)),
        ("window_end", fast.clock.times(rows.end)),
        ("index", index),
        *_named(pairing.targets.names, rows.targets),
        *_named(pairing.targets.names, predicted, "_held_out"),
    ]
    return _frame(columns)[rows.usable].reset_index(drop=True)


def _named(names: Sequence[str], values: FloatArray, suffix: str = "") -> list[tuple[str, Any]]:
    return [(name + suffix, column) for name, column in zip(names, values.T, strict=True)]


def _frame(columns: Iterable[tuple[str, Any]]) -> pd.DataFrame:
    """A name that is already taken gains an underscore, so that no column is lost."""
    named: dict[str, Any] = {}
    for name, column in columns:
        while name in named:
            name += "_"
        named[name] = column
    return pd.DataFrame(named)


def _notes(result: Fusion, slow: FusionSide, fast: FusionSide) -> Iterable[Note]:
    yield Note(
        "assumed",
        f"The {result.fast} are the fast table. Each sample in {slow.name} is taken to stand for "
        f"{_WINDOW_WORDS[result.window]}.",
    )
    if unused := len(slow.log.time) - len(result.slow):
        yield Note(
            "set_aside",
            f"{unused} of the {len(slow.log.time)} samples in {slow.name} are not fitted: a driver "
            f"is blank, or {fast.name} has nothing in their windows.",
        )
    if result.fast == "targets":
        yield Note(
            "reconstruction",
            '"reconstructed_index" is a reconstruction from the targets, so it cannot be used to '
            "predict them. No score uses it.",
        )
    if not result.beats_chance:
        yield Note("chance", result.verdict)
