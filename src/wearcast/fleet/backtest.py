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
from wearcast.core.progress import Progress, silent
from wearcast.core.register import Register
from wearcast.evaluation.origins import plan_cuts
from wearcast.evaluation.scores import life_scores, reading_scores
from wearcast.evaluation.scoring import Marks, Sheet, mark, sheets
from wearcast.evaluation.trials import Hindsight
from wearcast.fleet.backtested import Backtest
from wearcast.fleet.options import TableOptions
from wearcast.forecasters.protocol import Forecaster
from wearcast.pipeline.cases import HORIZON_IN_RECORDS, longest_record
from wearcast.pipeline.settings import Settings
from wearcast.pipeline.workers import Workers
from wearcast.tables.schema.gathering import gather

Method = str | Forecaster

_MOST_READINGS = 500


def backtest(
    table: Any,
    *,
    methods: Method | Sequence[Method] | Mapping[str, Method] | None = None,
    method: Method | None = None,
    scheme: str = "rolling",
    origins: Any = 4,
    horizon: float | None = None,
    known_drivers: bool = False,
    alpha: float = 0.2,
    level: float = 0.9,
    seed: int = 0,
    n_jobs: int = 1,
    scheduler: str | None = None,
    progress: Progress = silent,
    **options: Unpack[TableOptions],
) -> Backtest:
    """Cut the records short, forecast the rest with each method, and score the forecasts.

    Parameters
    ----------
    methods
        Names or forecasters, or a mapping from labels to them. By default, "auto" and "drift".
    method
        A single method, in place of `methods`.
    scheme
        "rolling" cuts the whole fleet at each origin. "leave_out" cuts one asset at a time (a
        tenth of a larger fleet) and leaves the others whole.
    origins
        How many origins to use, or a list of their times.
    horizon
        Score only the readings up to this long after each origin.
    known_drivers
        Give each forecast the drivers that followed its origin, as a plan that came true.
    alpha
        A life forecast passes if half its probability lies within this share of the true life.
    table, level, seed, n_jobs, scheduler, progress, **options
        As for `assess`.
    """
    if not 0 < alpha < 1:
        raise InputError(f"Alpha must lie between 0 and 1, as 0.2 does; got {alpha}.", "alpha")
    settings = Settings(horizon=horizon, level=level, seed=seed)
    rivals = _labelled(methods, method, settings)
    workers, register = Workers(n_jobs, scheduler), gather(table, **options)
    cuts, protocol = plan_cuts(register, scheme, origins)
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
