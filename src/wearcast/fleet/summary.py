"""The table of an assessment."""

from collections.abc import Hashable, Mapping

import numpy as np
import pandas as pd

from wearcast.core.register import Register
from wearcast.pipeline.cases import Case
from wearcast.pipeline.settings import Settings
from wearcast.pipeline.verdict import Verdict

_ENDS = ("low", "median", "high")


def summary_table(
    register: Register,
    settings: Settings,
    cases: Mapping[Hashable, Case],
    verdicts: Mapping[Hashable, Verdict],
) -> pd.DataFrame:
    """A row per asset: those past their limit first, then by the lower bound of life, which
    for dated readings is the earliest date."""
    clock, band = register.clock, settings.band
    assets, found = [case.history.current for case in cases.values()], list(verdicts.values())
    counts = [len(c.history.current.signal) if c.history.measured else 0 for c in cases.values()]
    last = np.where(counts, [verdict.last_reading for verdict in found], np.nan)
    two_limits = any(asset.above is not None and asset.below is not None for asset in assets)
    limits = ("above", "below") if two_limits else ()
    rates = np.array([verdict.rates for verdict in found])
    lives = np.array([v.life.quantiles(band) if v.life else [np.nan] * 3 for v in found])
    now = np.array([case.now for case in cases.values()])
    columns = {
        "asset": list(cases),
        **({"group": [a.group for a in assets]} if "group" in register.columns else {}),
        "status": [verdict.status for verdict in found],
        "readings": counts,
        "last_time": clock.times([case.history.origin for case in cases.values()]),
        "last_reading": last,
        "estimate": [verdict.estimate for verdict in found],
        "limit": [verdict.limit for verdict in found],
        **{f"limit_{side}": np.array([getattr(a, side) for a in assets], float) for side in limits},
        "rate": rates[:, 1],
        "rate_low": rates[:, 0],
        "rate_high": rates[:, 2],
        **{f"life_{end}": life for end, life in zip(_ENDS, lives.T, strict=True)},
    }
    if clock.calendar:
        dates = zip(_ENDS, lives.T + now, strict=True)
        columns |= {f"date_{end}": clock.times(date) for end, date in dates}
    columns["flags"] = [_flags(cases[name], verdict) for name, verdict in verdicts.items()]
    for key in dict.fromkeys(key for verdict in found for key in verdict.details):
        columns[key] = [verdict.details.get(key) for verdict in found]
    within = np.array([verdict.status != "past_limit" for verdict in found])
    due = lives + now[:, None] if clock.calendar else lives
    order = np.lexsort((-np.abs(rates[:, 1]), due[:, 1], due[:, 0], within))
    return pd.DataFrame(columns).take(order).reset_index(drop=True)


def _flags(case: Case, verdict: Verdict) -> str:
    """The kinds of note that the asset has."""
    return ", ".join(dict.fromkeys(note.kind for note in (*case.history.notes, *verdict.notes)))
