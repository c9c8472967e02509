"""Predicting the targets from new drivers, with the index and the IRVR that `fuse` fitted."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd
from scipy.special import stdtrit

from wearcast.core.arrays import FloatArray
from wearcast.core.errors import InputError, check_level
from wearcast.core.measures.error_codes import error_codes
from wearcast.fusion.pairing import Pairing
from wearcast.fusion.validation import Block
from wearcast.studies.dual_rate.models import TargetModel, fit_irvr
from wearcast.tables.table import Table


@dataclass(frozen=True, eq=False)
class FusionPredictor:
    """`whole` is the fit to every slow sample, and its index is reported over `scale`.

    `misses` are the errors of the index's lines on the slow samples, while held out.
    """

    pairing: Pairing
    whole: Block
    scale: float
    misses: FloatArray
    units: dict[str, str]
    seed: int

    @cached_property
    def irvr(self) -> TargetModel:
        """It is trained on first use, since the index alone needs no scikit-learn."""
        return fit_irvr(self.pairing, self.whole, self.seed)

    def predict(self, table: Table, level: float) -> pd.DataFrame:
        check_level(level)
        drivers, targets = (self.pairing.fast, self.pairing.slow)[
            :: 1 if self.pairing.fast_drivers else -1
        ]
        values = np.column_stack([self._driver(table, name) for name in drivers.names])
        index, known = self.whole.index.of(values), np.isfinite(values).all(axis=1)
        predicted = np.full((len(index), len(targets.names)), np.nan)
        if known.any():
            predicted[known] = self.irvr.predict(index[known, None])
        # IRVR's own error bars would be far too narrow: it trains on an index made from the
        # targets, or on targets made from the index. So the held-out errors set the interval,
        # with the distance from the line and the usual allowance for an unusual index.
        seen = self.whole.index.of(
            self.pairing.candidates[self.whole.choice].drivers[self.whole.train]
        )
        leverage = (index - seen.mean()) ** 2 / (len(seen) * seen.var() or np.inf)
        counts = np.isfinite(self.misses).sum(axis=0)
        variance = np.outer(1 + leverage, np.nansum(self.misses**2, axis=0) / counts.clip(1))
        variance += (predicted - self.whole.index.predict(values)) ** 2
        reach = stdtrit(counts - 1, (1 + level) / 2) * np.sqrt(variance)
        added = {"index": index / self.scale}
        for name, middle, half in zip(targets.names, predicted.T, reach.T, strict=True):
            ends = {"predicted": middle, "low": middle - half, "high": middle + half}
            added |= {f"{name}_{end}": column for end, column in ends.items()}
        kept = table.frame.rename(columns={name: f"{name}_given" for name in added})
        return pd.concat([kept, pd.DataFrame(added, kept.index)], axis=1)

    def _driver(self, table: Table, name: str) -> FloatArray:
        if not table.matching(name):
            message = f'{table.source.name} has no column "{name}", which the index needs.'
            raise InputError(message, "predict")
        column, fitted = table.column(name), self.units.get(name)
        if fitted and (unit := table.units.get(column)) and unit != fitted:
            message = f"it is in {unit}, but the index was fitted in {fitted}. Convert it first."
            raise InputError(f"{table.place(column)}: {message}", "predict")
        values = table.numbers(column)
        return np.where(error_codes(values) | np.isinf(values), np.nan, values)
