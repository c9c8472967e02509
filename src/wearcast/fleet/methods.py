"""Forecasters by name. Each is imported only when asked for."""

from importlib import import_module

from wearcast.core.errors import InputError
from wearcast.forecasters.protocol import Forecaster

METHODS = {
    "auto": "forecasters.kalman.Kalman",
    "kalman": "forecasters.kalman.Kalman",
    "drivers": "forecasters.driven.DrivenOrPlain",
    "drift": "forecasters.drift.Drift",
}


def forecaster_for(method: str | Forecaster) -> Forecaster:
    """The forecaster of that name, or the one given."""
    if not isinstance(method, str):
        return method
    if method.lower() not in METHODS:
        raise InputError(f'No method is called "{method}". Use {", ".join(METHODS)}.', "method")
    module, _, name = METHODS[method.lower()].rpartition(".")
    return getattr(import_module(f"wearcast.{module}"), name)()
