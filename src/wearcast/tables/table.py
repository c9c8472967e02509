"""A table once it is read, with checked access to its columns."""

from collections.abc import Mapping
from dataclasses import dataclass, field

import numpy as np
import pandas as pd

from wearcast.core.arrays import FloatArray, IntArray
from wearcast.core.clock import Clock
from wearcast.core.errors import InputError
from wearcast.core.notes import Note
from wearcast.core.source import Source


@dataclass(frozen=True, eq=False)
class Table:
    frame: pd.DataFrame
    rows: IntArray
    units: Mapping[str, str] = field(default_factory=dict)
    notes: tuple[Note, ...] = ()
    source: Source = field(default_factory=Source)

    def column(self, name: str, option: str | None = None) -> str:
        for column in self.frame.columns:
            if str(column).casefold() == str(name).casefold():
                return column
        raise InputError(f'{self.source.name} has no column "{name}".', option)

    def numbers(self, name: str, option: str | None = None) -> FloatArray:
        return self.frame[self.column(name, option)].to_numpy(float, na_value=np.nan)

    def times(self, name: str, option: str | None = None) -> tuple[FloatArray, Clock]:
        cells = self.frame[self.column(name, option)]
        if pd.api.types.is_string_dtype(cells) or cells.dtype == object:
            cells = pd.to_datetime(cells)
        clock = Clock.of(cells)
        return clock.numbers(cells), clock

    def labels(self, name: str, option: str | None = None) -> tuple[IntArray, list]:
        codes, names = pd.factorize(self.frame[self.column(name, option)], sort=True)
        return codes, names.tolist()
