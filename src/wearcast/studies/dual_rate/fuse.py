"""Chen and Fu's composite index, on a user's two tables."""

from collections.abc import Iterable, Sequence
from dataclasses import replace
from functools import partial
from typing import Any, Unpack

import numpy as np
import pandas as pd

from wearcast.core.arrays import FloatArray
from wearcast.core.errors import InputError
from wearcast.core.notes import Note
from wearcast.core.options import picked, with_options
from wearcast.fusion.index import Index, fit_index
from wearcast.fusion.pairing import Pairing, pair
from wearcast.fusion.validation import (
    FEWEST_ROWS,
    Block,
    chance,
    choose,
    folds,
    held_out,
    r_squared,
    shared_rows,
)
from wearcast.fusion.weights import MOST_EXACT_TARGETS, Solver, solve_by_beetle, solve_exactly
from wearcast.fusion.windows import ALIGNMENTS
from wearcast.studies.dual_rate.logs import FusionSide, read_sides
from wearcast.studies.dual_rate.models import held_out_predictions
from wearcast.studies.dual_rate.predictor import FusionPredictor
from wearcast.studies.dual_rate.result import Fusion
from wearcast.studies.interface import DriverTable, FuseOptions, TargetTable
from wearcast.tables.options import ReadingOptions
from wearcast.tables.reader import load

_WINDOWS = {
    "around": "the period around its time",
    "before": "the period up to its time",
    "after": "the period from its time",
    "at": "the instant of its time",
    "stated": "the interval between its start and its end",
}


@with_options
def fuse(drivers: DriverTable, targets: TargetTable, **options: Unpack[FuseOptions]) -> Fusion:
    """Join drivers and targets logged at different rates through one index, keeping every row."""
    window, solver = options["window"], options["solver"]
    ridge, seed = options["ridge"], options["seed"]
    _check_options(window, solver, ridge, seed)
    tables = [load(t, **picked(ReadingOptions, options)) for t in (drivers, targets)]
    columns = options["driver_columns"], options["target_columns"]
    causes, effects = read_sides(tables, columns, options["time"], options["start"], options["end"])
    pairing = _paired(causes, effects, window)
    solver, solve = _solver(solver, len(effects.log.names), seed)
    fit, candidates = partial(fit_index, solver=solve, ridge=ridge), pairing.candidates
    choice = choose(candidates, candidates[0].usable)
    pairs, blocks = candidates[choice], list(folds(candidates, fit))
    index = fit(pairs.select(pairs.usable))
    truth, predicted = held_out(candidates, blocks)
    weights = index.weights * np.nanstd(causes.log.values, axis=0)
    scale = float(np.linalg.norm(weights)) or 1.0
    fast, slow = (causes, effects) if pairing.fast_drivers else (effects, causes)
    scores = {"correlation": index.correlations, "held_out_r2": r_squared(truth, predicted)}
    models = held_out_predictions(pairing, blocks, seed) if options["compare"] else {}
    models = models and {"index + line": predicted} | models
    whole = Block(pairs.usable, np.zeros_like(pairs.usable), choice, index)
    predictor = FusionPredictor(
        pairing, whole, scale, predicted - truth, dict(tables[0].units), seed
    )
    if options["predict"] is not None:
        tables.append(load(options["predict"], **picked(ReadingOptions, options)))
    result = Fusion(
        weights=pd.Series(
            weights / scale, pd.Index(causes.log.names, name="driver"), name="weight"
        ),
        targets=pd.DataFrame(scores, pd.Index(effects.log.names, name="target")),
        p_value=chance(candidates, seed),
        table=_fast_table(pairing, index, scale, fast),
        slow=_slow_table(pairing, choice, index.of(pairs.drivers) / scale, predicted, fast),
        fast="drivers" if pairing.fast_drivers else "targets",
        window=pairing.alignments[choice],
        solver=solver,
        time=fast.time,
        comparison=_comparison(pairing, truth, models) if models else None,
        compared=_compared(fast.clock.times(pairing.slow.time), effects.log.names, truth, models)
        if models
        else None,
        predictions=predictor.predict(tables[2], options["level"]) if tables[2:] else None,
        predictor=predictor,
        notes=(*causes.notes, *effects.notes),
        sources=tuple(source for table in tables for source in table.sources),
    )
    return replace(result, notes=(*result.notes, *_remarks(result, slow, fast)))


def _check_options(window: str, solver: str, ridge: float | None, seed: int) -> None:
    for option, value, known in (
        ("window", window, ("auto", *ALIGNMENTS)),
        ("solver", solver, ("auto", "exact", "beetle")),
    ):
        if value not in known:
            raise InputError(f'No {option} is called "{value}". Use {", ".join(known)}.', option)
    if ridge is not None and not 0 <= ridge < np.inf:
        raise InputError(f"The ridge must be a number from 0; got {ridge}.", "ridge")
    if seed < 0:
        raise InputError(f"The seed must be a whole number from 0; got {seed}.", "seed")


def _solver(name: str, targets: int, seed: int) -> tuple[str, Solver]:
    if name != "beetle" and targets <= MOST_EXACT_TARGETS:
        return "exact", solve_exactly
    if name == "exact":
        raise InputError(
            f"The exact solution takes up to {MOST_EXACT_TARGETS} targets, and there are "
            f"{targets}. Use the beetle search.",
            "solver",
        )
    return "beetle", partial(solve_by_beetle, seed=seed)


def _paired(drivers: FusionSide, targets: FusionSide, window: str) -> Pairing:
    """Pair the logs. If the alignments share too few rows to compare, take the likeliest."""
    for alignments in (
        (ALIGNMENTS, ALIGNMENTS[:-1], ALIGNMENTS[:1]) if window == "auto" else [[window]]
    ):
        pairing = pair(drivers.log, targets.log, alignments)
        rows, most = shared_rows(pairing.candidates).sum(), pairing.candidates[0].usable.sum()
        if rows >= max(FEWEST_ROWS, 0.75 * most):
            return pairing
    problem = (
        f"Only {rows} slow samples have every driver and a target, and {FEWEST_ROWS} are needed"
        if rows
        else "The clocks do not overlap"
    )
    raise InputError(f"{problem}: {drivers.extent}, and {targets.extent}.", "time")


def _fast_table(pairing: Pairing, index: Index, scale: float, fast: FusionSide) -> pd.DataFrame:
    """The paper's step 5, in either direction."""
    log, drivers = pairing.fast, pairing.drivers_at_fast_times()
    if pairing.fast_drivers:
        made = _columns(pairing.slow.names, index.predict(drivers), "_estimate")
    else:
        made = [("reconstructed_index", index.reconstruct(log.values) / scale)]
    first = [(fast.time, fast.clock.times(log.time)), ("index", index.of(drivers) / scale)]
    return _frame([*first, *made, *_columns(log.names, log.values)])


def _slow_table(
    pairing: Pairing, choice: int, index: FloatArray, predicted: FloatArray, fast: FusionSide
) -> pd.DataFrame:
    pairs, times = pairing.candidates[choice], (pairing.slow.time, *pairing.spans[choice])
    names = (pairing.slow if pairing.fast_drivers else pairing.fast).names
    columns = [
        *zip((fast.time, "window_start", "window_end"), map(fast.clock.times, times), strict=True),
        ("index", index),
        *_columns(names, pairs.targets),
        *_columns(names, predicted, "_held_out"),
    ]
    return _frame(columns)[pairs.usable].reset_index(drop=True)


def _comparison(pairing: Pairing, truth: FloatArray, models: dict[str, FloatArray]) -> pd.DataFrame:
    """MAE and RMSE over all targets in their own units, and the targets' mean R²."""
    slow, fast, rows = pairing.candidates[0].usable.sum(), len(pairing.fast.time), {}
    for name, predicted in models.items():
        rows[name] = {
            "rows": (slow if name in ("index + line", "averaging + IRVR") else fast)
            * truth.shape[1],
            "mae": np.nanmean(np.abs(predicted - truth)),
            "rmse": np.sqrt(np.nanmean((predicted - truth) ** 2)),
            "r2": r_squared(truth, predicted).mean(),
        }
    return pd.DataFrame.from_dict(rows, orient="index").rename_axis("model")


def _compared(
    times: Any, names: Sequence[str], truth: FloatArray, models: dict[str, FloatArray]
) -> pd.DataFrame:
    sample, target = np.nonzero(np.isfinite(truth))
    shared = {
        "time": times[sample],
        "target": np.array(names)[target],
        "measured": truth[sample, target],
    }
    parts = [
        pd.DataFrame({"model": name, **shared, "predicted": values[sample, target]})
        for name, values in models.items()
    ]
    return pd.concat(parts, ignore_index=True)


def _columns(names: Sequence[str], values: FloatArray, suffix: str = "") -> list[tuple[str, Any]]:
    return [(name + suffix, column) for name, column in zip(names, values.T, strict=True)]


def _frame(columns: Iterable[tuple[str, Any]]) -> pd.DataFrame:
    """A name that is already taken gains an underscore, so that no column is lost."""
    named: dict[str, Any] = {}
    for name, column in columns:
        while name in named:
            name += "_"
        named[name] = column
    return pd.DataFrame(named)


def _remarks(result: Fusion, slow: FusionSide, fast: FusionSide) -> Iterable[Note]:
    yield Note(
        "assumed",
        f"The {result.fast} are the fast table. Each sample in {slow.name} is taken to stand for "
        f"{_WINDOWS[result.window]}.",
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
