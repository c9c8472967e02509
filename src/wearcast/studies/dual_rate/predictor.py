"""Predicting the targets from new drivers, with the index and the IRVR that `fuse` fitted."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd
from scipy.special import stdtrit

from wearcast.core.arrays import FloatArray
from wearcast.core.errors import InputError, check_level
from wearcast.core.measures.gauge import error_codes
from wearcast.fusion.pairing import Pairing
from wearcast.fusion.validation import IndexFit
from wearcast.studies.dual_rate.models import TargetModel, fit_irvr
from wearcast.tables.table import Table


@dataclass(frozen=True, eq=False)
class FusionPredictor:
    """`whole` is the fit to every slow sample, and its index is reported over `scale`.

    `errors` are those of the index's lines on the slow samples, while held out.
    """

    pairing: Pairing
    whole: IndexFit
    scale: float
    errors: FloatArray
    units: dict[str, str]
    seed: int

    @cached_property
    def irvr(self) -> TargetModel:
        """It is trained on first use, since the index alone needs no scikit-learn."""
        return fit_irvr(self.pairing, self.whole, self.seed)

    def predict(self, table: Table, level: float) -> pd.DataFrame:
        check_level(level)
        line, names = self.whole.index, self.pairing.targets.names
        drivers = np.column_stack([self._driver(table, d) for d in self.pairing.drivers.names])
        index, known = line.at(drivers), np.isfinite(drivers).all(axis=1)
        predicted = np.full((len(index), len(names)), np.nan)
        if known.any():
            predicted[known] = self.irvr.predict(index[known, None])
        # IRVR's own error bars would be far too narrow: it trains on an index made from the
        # targets, or on targets made from the index. So the held-out errors set the interval,
        # with the distance from the line and the leverage of an unusual index.
        seen = line.at(self.whole.alignment.drivers[self.whole.train])
        leverage = (index - seen.mean()) ** 2 / (len(seen) * seen.var() or np.inf)
        counts = np.isfinite(self.errors).sum(axis=0)
        variance = np.outer(1 + leverage, np.nansum(self.errors**2, axis=0) / counts.clip(1))
        variance += (predicted - line.predict(drivers)) ** 2
        half_widths = stdtrit(counts - 1, (1 + level) / 2) * np.sqrt(variance)
        added = {"index": index / self.scale}
        for name, middle, half in zip(names, predicted.T, half_widths.T, strict=True):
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
