"""How large a table may be. A year of one-minute data is 525,600 rows."""

from wearcast.core.errors import InputError

MOST = {
    "bytes": 1_000_000_000,
    "bytes unpacked": 2_000_000_000,
    "rows": 20_000_000,
    "columns": 20_000,
    "cells": 200_000_000,
    "workbook cells": 50_000_000,
}


def check(name: str, what: str, count: int) -> None:
    """Refuse a file that has too much of `what`."""
    if count > MOST[what]:
        raise InputError(
            f"{name} is too large: the limit is {MOST[what]:,} {what}. "
            "Split it, or delete the rows and columns that are not needed."
        )


def check_shape(name: str, rows: int, columns: int, cells: str = "cells") -> None:
    """Refuse a table with too many rows, columns or cells. `cells` names the limit on those."""
    check(name, "rows", rows)
    check(name, "columns", columns)
    check(name, cells, rows * columns)
