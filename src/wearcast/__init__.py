"""Rates, forecasts and remaining life from a few noisy measurements.

Names load on first use, so that `import wearcast` costs next to nothing.
"""

from importlib import import_module
from typing import Any

from wearcast.core.display import Displayed

__version__ = "0.2.0"

_HOMES = {
    "InputError": "core.errors",
    "Note": "core.notes",
    "read": "tables.reader",
    "RVR": "rvm.regressor",
    "RVRCV": "rvm.tuned",
    "assess": "fleet.assess",
    "Assessment": "fleet.assessment",
    "backtest": "fleet.backtest",
    "smooth": "studies.smoothing",
    "StateModel": "kalman.smoothing.specification",
    "fuse": "studies.fusing",
    "fit_sensor": "studies.soft_sensor",
    "predict_table": "studies.soft_sensor",
    "compare_filters": "studies.comparisons.filters",
    "compare_lags": "studies.comparisons.lags",
    "assess_thickness": "jobs.thickness.assess",
    "assess_fouling": "jobs.fouling.assess",
    "assess_calibration": "jobs.calibration.assess",
    "assess_health": "jobs.health.assess",
    "lifetime": "jobs.lifetime.assess",
    "plot": "report.plotting",
    "write_field_sheet": "report.kinds.thickness.field_sheet",
    "write_report": "report.writing",
}
__all__ = list(_HOMES)


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'wearcast' has no attribute {name!r}")
    return getattr(import_module(f"wearcast.{_HOMES[name]}"), name)


def __dir__() -> list[str]:
    return [*__all__, "__version__"]


def _notebook_html(result: Any) -> str:
    from wearcast.report.page import fragment

    return fragment(result)


Displayed.render = _notebook_html
