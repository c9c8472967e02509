"""Stopping where an instrument was off its scale, since the true value may be past the limit."""

from collections.abc import Sequence

import numpy as np

from wearcast.core.arrays import FloatArray, IntArray
from wearcast.core.errors import InputError
from wearcast.tables.schema.codes import by_code, extremes
from wearcast.tables.table import Table


def check_on_scale(
    table: Table, columns: Sequence[str], assets: IntArray, times: FloatArray | None
) -> None:
    """Refuse a cell such as "Over Range", unless its asset has a later reading that is a number.

    `assets` and `times` are for the cells of `columns`, put end to end. Without `times`, no later
    reading makes up for such a cell. The option `skip_text` says that they may all be skipped.
    """
    off_scale = np.concatenate([table.is_off_scale(column) for column in columns])
    if table.conventions.skip_text or not off_scale.any():
        return
    if times is not None:
        is_number = np.isfinite(np.concatenate([table.numbers(column) for column in columns]))
        _, last_read = extremes(np.where(is_number, times, np.nan), assets, assets.max() + 1)
        off_scale &= ~(times < by_code(last_read, assets))
    if off_scale.any():
        column, row = divmod(int(off_scale.argmax()), len(table.rows))
        raise InputError(
            f"{table.place(columns[column], table.rows[row])}: the instrument was off its scale, "
            "and no later reading rules out that the value is past its limit. Put the number to "
            "use, such as the end of the scale, or skip such cells with `skip_text=True`.",
            "skip_text",
        )
