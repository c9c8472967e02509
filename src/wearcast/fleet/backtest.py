"""Methods side by side, on readings that they were not shown."""

from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from functools import partial
from itertools import product
from typing import Any, Unpack

import numpy as np
import pandas as pd

from wearcast.core.errors import InputError
from wearcast.core.options import Readings, picked, with_options
from wearcast.core.progress import Progress, silent
from wearcast.core.register import Register
from wearcast.evaluation.origins import plan_cuts
from wearcast.evaluation.scores import life_scores, reading_scores
from wearcast.evaluation.scoring import Marks, Sheet, mark, sheets
from wearcast.evaluation.trials import Hindsight
from wearcast.fleet.backtested import Backtest
from wearcast.fleet.interface import BacktestOptions
from wearcast.forecasters.protocol import Forecaster
from wearcast.pipeline.cases import HORIZON_IN_RECORDS, longest_record
from wearcast.pipeline.options import WorkerOptions
from wearcast.pipeline.settings import Settings
from wearcast.pipeline.workers import Workers
from wearcast.tables.schema.gathering import gather
from wearcast.tables.schema.options import TableOptions

Method = str | Forecaster

_MOST_READINGS = 500


@with_options
def backtest(
    table: Readings,
    *,
    method: Method | None = None,
    progress: Progress = silent,
    **options: Unpack[BacktestOptions],
) -> Backtest:
    """Cut the records short, forecast the rest with each method, and score the forecasts.

    `method` names a single forecaster, in place of `methods`.
    """
    alpha, horizon, level = options["alpha"], options["horizon"], options["level"]
    known_drivers = options["known_drivers"]
    if not 0 < alpha < 1:
        raise InputError(f"Alpha must lie between 0 and 1, as 0.2 does; got {alpha}.", "alpha")
    settings = Settings(horizon=horizon, level=level, seed=options["seed"])
    rivals = _labelled(options["methods"], method, settings)
    workers = Workers(**picked(WorkerOptions, options))
    register = gather(table, **picked(TableOptions, options))
    cuts, protocol = plan_cuts(register, options["scheme"], options["origins"])
    histories, reach = Hindsight.traced(register), horizon or np.inf
    hindsight = Hindsight(register, histories, _MOST_READINGS, reach, known_drivers)
    furthest = HORIZON_IN_RECORDS * longest_record(register.assets)
    work = partial(mark, rising=register.rising, horizon=furthest, band=settings.band, alpha=alpha)
    marks: dict[str, list[Marks | None]] = {label: [] for label in rivals}
    for done, (label, cut) in enumerate(product(rivals, cuts)):
        progress("Backtesting", done, len(rivals) * len(cuts))
        marks[label] += workers.map("", work, hindsight.trials(cut, rivals[label], workers))
    sheet = sheets(marks, register)
    progress("Backtesting", len(rivals) * len(cuts), len(rivals) * len(cuts))
    screened = [note for history in histories.values() for note in history.notes]
    return Backtest(
        _table(list(rivals), sheet, register),
        sheet.forecasts,
        sheet.lives,
        " ".join([protocol, *_terms(register, known_drivers, level)]),
        level,
        known_drivers,
        (*register.notes, *screened, *sheet.notes),
        register,
    )


def _labelled(methods: Any, method: Method | None, settings: Settings) -> dict[str, Settings]:
    """Each method's settings, under a label of its own."""
    if methods is not None and method is not None:
        raise InputError("Give method or methods, not both.", "methods")
    given: Any = method or (("auto", "drift") if methods is None else methods)
    if isinstance(given, Mapping) and given:
        return {str(label): replace(settings, method=one) for label, one in given.items()}
    if isinstance(given, str):
        given = given.replace(",", " ").split()
    labelled, seen = {}, Counter[str]()
    for one in [given] if hasattr(given, "forecast") else given:
        name = (own := replace(settings, method=one)).method_name
        seen[name] += 1
        labelled[name if seen[name] == 1 else f"{name} {seen[name]}"] = own
    if not labelled:
        raise InputError("Name at least one method, such as auto.", "methods")
    return labelled


def _table(labels: Sequence[str], sheet: Sheet, register: Register) -> pd.DataFrame:
    rows = []
    for label in labels:
        own = sheet.forecasts[sheet.forecasts["scored"] & (sheet.forecasts["method"] == label)]
        rows.append({"method": label, **reading_scores(own)})
        if register.rising is not None:
            rows[-1] |= life_scores(sheet.lives[sheet.lives["method"] == label])
    return pd.DataFrame(rows)


def _terms(register: Register, known_drivers: bool, level: float) -> Iterator[str]:
    if any(asset.drivers for asset in register.assets):
        yield f"Future drivers were {'' if known_drivers else 'not '}taken as known."
    yield f"Scores are on raw readings, and intervals are {100 * level:g} %."
