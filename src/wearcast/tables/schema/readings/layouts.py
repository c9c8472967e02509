"""Finding a table's readings in any layout, and listing them one by one."""

from collections.abc import Hashable, Mapping
from dataclasses import dataclass, field
from typing import Literal

import numpy as np

from wearcast.core.arrays import BoolArray, FloatArray, IntArray
from wearcast.core.measures.clock import Clock
from wearcast.core.notes import Note
from wearcast.tables.schema.codes import extremes
from wearcast.tables.schema.readings.naming import Naming
from wearcast.tables.schema.readings.spreads import ReadingColumn

LayoutKind = Literal["long", "column per asset", "column per point", "column per survey"]


@dataclass(frozen=True, eq=False)
class Layout:
    """Every reading, blank or not, with its asset in `naming` and its row of the frame in `index`.

    `reading_columns` are the columns that they came from. Readings
    with different `origins`, such as two
    files or the columns "Thickness" and "Previous", may be the same reading given twice.
    For each asset whose counter was reset, `counters` has a row for each stretch between resets:
    the count at which it ends, and what was added to its times.
    """

    kind: LayoutKind
    naming: Naming
    times: FloatArray
    values: FloatArray
    index: IntArray
    origins: IntArray
    clock: Clock
    unit: str
    reading_columns: tuple[ReadingColumn, ...]
    notes: tuple[Note, ...] = ()
    counters: Mapping[Hashable, FloatArray] = field(default_factory=dict)

    @property
    def columns(self) -> dict[str, str]:
        """The column that plays each role, where a single one does."""
        first = self.reading_columns[0]
        roles = {"time": first.time, "value": first.value if self.kind == "long" else None}
        return self.naming.roles | {role: column for role, column in roles.items() if column}

    @property
    def used(self) -> dict[str, str]:
        """The role of each column that gave names, times or readings."""
        used = {one.value: "value" for one in self.reading_columns}
        used |= {one.time: "time" for one in self.reading_columns if one.time}
        return used | {column: role for role, column in self.naming.roles.items()}

    @property
    def complete(self) -> BoolArray:
        """Which readings have an asset, a time and a value."""
        return (self.naming.codes >= 0) & np.isfinite(self.times) & np.isfinite(self.values)

    def margins(self, limits: FloatArray) -> FloatArray:
        """How far each reading is from its nearer limit: negative past it, and NaN without one.

        `limits` has a row of upper limits and a row of lower ones, by asset.
        """
        above, below = limits[:, self.naming.codes]
        return np.fmin(above - self.values, self.values - below)

    def per_asset(self, values: FloatArray) -> tuple[FloatArray, FloatArray]:
        """Each asset's least and greatest value, given one for each reading.

        A point that has none takes its location's, since a limit is often typed only once.
        """
        naming, finite = self.naming, np.where(np.isfinite(values), values, np.nan)
        least, greatest = extremes(finite, naming.codes, len(naming.names))
        if naming.location_codes is not None and (blank := np.isnan(least)).any():
            count = len(naming.locations)
            least = np.where(
                blank,
                extremes(least, naming.location_codes, count)[0][naming.location_codes],
                least,
            )
            shared = extremes(greatest, naming.location_codes, count)[1][naming.location_codes]
            greatest = np.where(blank, shared, greatest)
        return least, greatest
