"""Rates, forecasts and remaining life from a few noisy measurements.

The public names are the function of each job in `catalogue.py`, and those in `_OTHER_NAMES`. Each
is imported when it is first used, so that `import wearcast` takes next to no time.
"""

from collections.abc import Iterator
from pkgutil import resolve_name
from typing import Any

from wearcast.core.display import Displayed
from wearcast.core.version import __version__ as __version__

_OTHER_NAMES = (
    "wearcast.core.errors:InputError",
    "wearcast.core.notes:Note",
    "wearcast.tables.reader:read",
    "wearcast.rvm.regressor:RVR",
    "wearcast.rvm.regressor_cv:RVRCV",
    "wearcast.fleet.assessment:Assessment",
    "wearcast.kalman.smoothing.specification:StateModel",
    "wearcast.report.drawing.plotting:plot",
    "wearcast.report.kinds.thickness.field_sheet:write_field_sheet",
    "wearcast.report.writing:write_report",
)


def _public_names() -> Iterator[str]:
    """Each public name, as "module:name"."""
    from wearcast.catalogue import JOBS, job_called

    yield from _OTHER_NAMES
    for command in JOBS:
        yield job_called(command).function


def __getattr__(name: str) -> Any:
    if name == "__all__":
        return [path.partition(":")[2] for path in _public_names()]
    for path in _public_names():
        if path.endswith(f":{name}"):
            return resolve_name(path)
    raise AttributeError(f"module 'wearcast' has no attribute {name!r}")


def __dir__() -> list[str]:
    return [*__getattr__("__all__"), "__version__"]


def _notebook_html(result: Any) -> str:
    from wearcast.report.page import fragment

    return fragment(result)


Displayed.render = _notebook_html
