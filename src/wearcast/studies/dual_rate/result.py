"""The result of `fuse`."""

from dataclasses import dataclass
from typing import Any, Literal

import pandas as pd

from wearcast.core.display import Displayed
from wearcast.core.notes import Note
from wearcast.core.source import Source
from wearcast.studies.dual_rate.models import FusionPredictor
from wearcast.tables.reader import load

_SIGNIFICANCE = 0.05
_CLOSE_R2 = 0.5  # Below this held-out R², the index follows the targets "only loosely".


@dataclass(frozen=True, eq=False, repr=False)
class Fusion(Displayed):
    """A composite index of the drivers, and how far to trust it.

    Attributes
    ----------
    weights
        By driver, in standardised units. Their squares sum to 1.
    targets
        By target: its `correlation` with the index on the rows fitted, and its `held_out_r2`.
    p_value
        How often unrelated drivers with the same trends and autocorrelation fit as well.
    table
        A row per fast time. `index` comes from the drivers alone. With fast targets,
        `reconstructed_index` is the paper's index: it is made from the targets, so it cannot be
        used to predict them. With fast drivers, each target has an `_estimate`.
    slow
        A row per slow sample: its window, the index, each target, and each target as predicted
        from drivers alone while `_held_out`.
    fast, window, solver, time
        Which table is the fast one, where each slow sample's window lies, how the weights were
        found, and the name of the time column.
    comparison, compared
        With `compare=True`, the held-out errors of the paper's models, and their predictions.
    predictions
        With `predict`, what the method of that name gives for those drivers.
    """

    weights: pd.Series
    targets: pd.DataFrame
    p_value: float
    table: pd.DataFrame
    slow: pd.DataFrame
    fast: Literal["drivers", "targets"]
    window: str
    solver: str
    time: str
    comparison: pd.DataFrame | None
    compared: pd.DataFrame | None
    predictions: pd.DataFrame | None
    predictor: FusionPredictor
    notes: tuple[Note, ...]
    sources: tuple[Source, ...]

    def predict(self, drivers: Any, level: float = 0.9) -> pd.DataFrame:
        """A table of new drivers, with their `index` and each target's `_predicted`, `_low` and
        `_high`. The interval is for a slow sample. A row that lacks a driver gets none."""
        return self.predictor.predict(load(drivers), level)

    @property
    def irvr(self) -> Any:
        """The fitted `RVR`, from the standardised index to the standardised targets."""
        return self.predictor.irvr.estimator

    @property
    def correlation(self) -> float:
        """The paper's J, the mean absolute correlation. It is a fit, not a score."""
        return float(self.targets["correlation"].abs().mean())

    @property
    def held_out_r2(self) -> float:
        """The targets' mean R² on held-out blocks of time, predicted from drivers alone."""
        return float(self.targets["held_out_r2"].mean())

    @property
    def beats_chance(self) -> bool:
        return self.p_value <= _SIGNIFICANCE and bool((self.targets["held_out_r2"] > 0).any())

    @property
    def verdict(self) -> str:
        figures = f"held-out R² {self.held_out_r2:.2f}, p = {self.p_value:.2g}"
        if self.beats_chance:
            how = "" if self.held_out_r2 >= _CLOSE_R2 else " only loosely"
            return f"The index follows the targets{how} ({figures})."
        return f"The index is no better than chance ({figures}). Do not rely on its weights."

    @property
    def rows_kept(self) -> int:
        """Modelling rows, as the paper counts them: fast times by targets."""
        return len(self.table) * len(self.targets)

    @property
    def rows_averaged(self) -> int:
        """The rows that averaging down to the slow rate would leave."""
        return len(self.slow) * len(self.targets)

    def __repr__(self) -> str:
        parts = [
            self.verdict,
            f"Kept {self.rows_kept:,} rows ({len(self.table):,} fast times); averaging keeps "
            f"{self.rows_averaged:,} ({len(self.slow):,} slow times).",
            f"Correlation on the rows fitted: {self.correlation:.3f}",
            self.weights.to_frame().to_string(float_format="{:.3f}".format),
        ]
        if self.comparison is not None:
            parts.append(self.comparison.to_string(float_format="{:.4g}".format))
        return "\n".join(parts)
