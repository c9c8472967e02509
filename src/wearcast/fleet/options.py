"""The arguments that say how a table of readings is to be understood."""

from collections.abc import Sequence
from typing import Any, TypedDict


class TableOptions(TypedDict, total=False):
    """Each is described under `wearcast.assess`."""

    asset: str | None
    time: str | None
    value: str | None
    above: float | str | None
    below: float | str | None
    group: str | None
    covariates: Sequence[str] | None
    events: Any
    drivers: Any
    sheet: str | int | None
    encoding: str | None
    dayfirst: bool | None
