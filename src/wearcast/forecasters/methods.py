"""Forecasters by name. Each is imported only when asked for."""

from pkgutil import resolve_name

from wearcast.core.errors import InputError
from wearcast.forecasters.protocol import Forecaster

METHODS = {
    "auto": "forecasters.learned.forecaster:Learned",
    "kalman": "forecasters.kalman:Kalman",
    "drivers": "forecasters.drivers.driven:Driven",
    "drift": "forecasters.baselines.drift:Drift",
    "rvr": "forecasters.lagged:Lagged",
    "rvr_levels": "forecasters.lagged:as_published",
    "arima": "forecasters.baselines.arima:Arima",
    "forest": "forecasters.baselines.forest:Forest",
}
_CORRECTED = "corrected_"


def forecaster_for(method: str | Forecaster, process: str | None = None) -> Forecaster:
    """The forecaster of that name, or the one given. Only `auto` makes use of the process."""
    if not isinstance(method, str):
        return method
    name = method.lower()
    if name.startswith(_CORRECTED):
        corrected = resolve_name("wearcast.forecasters.corrected:Corrected")
        return corrected(forecaster_for(method[len(_CORRECTED) :], process))
    if name not in METHODS:
        raise InputError(
            f'No method is called "{method}". Use {", ".join(METHODS)}, '
            f"or one trained on corrected readings, such as {_CORRECTED}arima.",
            "method",
        )
    make = resolve_name(f"wearcast.{METHODS[name]}")
    return make(process) if name == "auto" else make()
