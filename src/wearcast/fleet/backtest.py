"""Methods side by side, on readings that they were not shown."""

from collections import Counter
from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import partial
from itertools import product
from typing import Any

import numpy as np
import pandas as pd

from wearcast.core.display import Displayed
from wearcast.core.errors import InputError
from wearcast.core.notes import Note
from wearcast.core.options import Progress, Readings, picked, silent, with_options
from wearcast.core.register import Register
from wearcast.core.source import cited
from wearcast.evaluation.folds import plan_folds
from wearcast.evaluation.scoring import Scores, life_scores, reading_scores, score, tabulate
from wearcast.evaluation.splitter import Splitter
from wearcast.fleet.interface import BacktestOptions
from wearcast.forecasters.methods import Forecaster
from wearcast.pipeline.models import default_horizon
from wearcast.pipeline.options import WorkerOptions
from wearcast.pipeline.settings import Settings
from wearcast.pipeline.workers import Workers
from wearcast.tables.schema.gathering import gather
from wearcast.tables.schema.options import TableOptions

Method = str | Forecaster

_MOST_READINGS = 500  # No more than these later readings are scored for one forecast.


@dataclass(frozen=True, eq=False, repr=False)
class Backtest(Displayed):
    """How each method did on readings that it was not shown.

    `table` has a row per method. `forecasts` has a row per method, origin and later reading; those
    that are `scored` make up the table. `lives` has a row per method and origin of each life that
    went on to reach its limit. `protocol` says in words how the records were cut.
    """

    table: pd.DataFrame
    forecasts: pd.DataFrame
    lives: pd.DataFrame
    protocol: str
    level: float
    known_drivers: bool
    notes: tuple[Note, ...]
    register: Register

    def __repr__(self) -> str:
        table = self.table.to_string(index=False, float_format="{:.3g}".format)
        return f"{table}\n{self.protocol}"


@with_options(BacktestOptions)
def backtest(
    table: Readings,
    *,
    method: Method | None = None,
    progress: Progress = silent,
    **options: Any,
) -> Backtest:
    """Cut the records short, forecast the rest with each method, and score the forecasts.

    `method` names a single forecaster, in place of `methods`.
    """
    alpha, level, known_drivers = options["alpha"], options["level"], options["known_drivers"]
    if not 0 < alpha < 1:
        raise InputError(f"Alpha must lie between 0 and 1, as 0.2 does; got {alpha}.", "alpha")
    workers = Workers(**picked(WorkerOptions, options))
    register = gather(table, **picked(TableOptions, options))
    common = {**options, "method": "auto", "as_of": None}
    settings = Settings.of(common, register.clock, options["process"])
    methods = _settings_by_label(options["methods"], method, settings)
    folds, protocol = plan_folds(register, options["scheme"], options["origins"])

    splitter = Splitter(register, _MOST_READINGS, settings.horizon or np.inf, known_drivers)
    work = partial(score, horizon=default_horizon(register.assets), band=settings.band, alpha=alpha)
    scores: dict[str, list[Scores | None]] = {label: [] for label in methods}
    rounds = list(product(methods, folds))
    for done, (label, fold) in enumerate(rounds):
        progress("Backtesting", done, len(rounds))
        scores[label] += workers.map("", work, splitter.split(fold, methods[label], workers))
    forecasts, lives, untested = tabulate(scores, register)
    progress("Backtesting", len(rounds), len(rounds))

    rows = []
    for label in methods:
        scored = forecasts[forecasts["scored"] & (forecasts["method"] == label)]
        rows.append({"method": label, **reading_scores(scored)})
        if any(asset.limit is not None for asset in register.assets):
            rows[-1] |= life_scores(lives[lives["method"] == label])
    if any(asset.drivers for asset in register.assets):
        protocol += f" Future drivers were {'' if known_drivers else 'not '}taken as known."
    protocol += f" Scores are on raw readings, and intervals are {100 * level:g} %."
    screened = [note for history in splitter.histories.values() for note in history.notes]
    notes = tuple(cited((*register.notes, *screened, *untested), register.sources))
    summary = pd.DataFrame(rows)
    return Backtest(summary, forecasts, lives, protocol, level, known_drivers, notes, register)


def _settings_by_label(
    methods: Any, method: Method | None, common: Settings
) -> dict[str, Settings]:
    """Each method's settings, under a label of its own."""
    if methods is not None and method is not None:
        raise InputError("Give `method` or `methods`, not both.", "methods")
    given: Any = method or (("auto", "drift") if methods is None else methods)
    if isinstance(given, Mapping) and given:
        return {str(label): replace(common, method=each) for label, each in given.items()}
    if isinstance(given, str):
        given = given.replace(",", " ").split()
    labelled, seen = {}, Counter[str]()
    for forecaster in [given] if hasattr(given, "forecast") else given:
        settings = replace(common, method=forecaster)
        seen[name := settings.method_name] += 1
        labelled[name if seen[name] == 1 else f"{name} {seen[name]}"] = settings
    if not labelled:
        raise InputError("Name at least one method, such as auto.", "methods")
    return labelled
