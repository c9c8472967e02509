"""The result of `backtest`."""

from dataclasses import dataclass

import pandas as pd

from wearcast.core.display import Displayed
from wearcast.core.notes import Note
from wearcast.core.register import Register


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
