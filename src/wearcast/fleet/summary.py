"""The table of an assessment."""

from collections.abc import Hashable, Mapping

import numpy as np
import pandas as pd

from wearcast.core.register import Register
from wearcast.pipeline.models import AssetModel
from wearcast.pipeline.prognosis import Prognosis
from wearcast.pipeline.settings import Settings

_ENDS = ("low", "median", "high")


def summary_table(
    register: Register,
    settings: Settings,
    models: Mapping[Hashable, AssetModel],
    prognoses: Mapping[Hashable, Prognosis],
) -> pd.DataFrame:
    """A row per asset: those past their limit first, then by the lower bound of life, which
    for dated readings is the earliest date."""
    clock, band = register.clock, settings.band
    assets, found = [model.history.current for model in models.values()], list(prognoses.values())
    counts = [len(c.history.current.signal) if c.history.measured else 0 for c in models.values()]
    last = np.where(counts, [prognosis.last_reading for prognosis in found], np.nan)
    two_limits = any(asset.above is not None and asset.below is not None for asset in assets)
    limits = ("above", "below") if two_limits else ()
    rates = np.array([prognosis.rates for prognosis in found])
    lives = np.array([v.life.quantiles(band) if v.life else [np.nan] * 3 for v in found])
    now = np.array([model.now for model in models.values()])
    columns = {
        "asset": list(models),
        **({"group": [a.group for a in assets]} if "group" in register.columns else {}),
        "status": [prognosis.status for prognosis in found],
        "readings": counts,
        "last_time": clock.times([model.history.origin for model in models.values()]),
        "last_reading": last,
        "estimate": [prognosis.estimate for prognosis in found],
        "limit": [prognosis.limit for prognosis in found],
        **{f"limit_{side}": np.array([getattr(a, side) for a in assets], float) for side in limits},
        "rate": rates[:, 1],
        "rate_low": rates[:, 0],
        "rate_high": rates[:, 2],
        **{f"life_{end}": life for end, life in zip(_ENDS, lives.T, strict=True)},
    }
    if clock.calendar:
        dates = zip(_ENDS, lives.T + now, strict=True)
        columns |= {f"date_{end}": clock.times(date) for end, date in dates}
    columns["flags"] = [_flags(models[name], prognosis) for name, prognosis in prognoses.items()]
    for key in dict.fromkeys(key for prognosis in found for key in prognosis.details):
        columns[key] = [prognosis.details.get(key) for prognosis in found]
    within = np.array([prognosis.status != "past_limit" for prognosis in found])
    due = lives + now[:, None] if clock.calendar else lives
    order = np.lexsort((-np.abs(rates[:, 1]), due[:, 1], due[:, 0], within))
    return pd.DataFrame(columns).take(order).reset_index(drop=True)


def _flags(model: AssetModel, prognosis: Prognosis) -> str:
    """The kinds of note that the asset has."""
    return ", ".join(dict.fromkeys(note.kind for note in (*model.history.notes, *prognosis.notes)))
