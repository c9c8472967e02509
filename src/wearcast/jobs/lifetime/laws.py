"""The laws that a user asks for, by name or as a function."""

import inspect
from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np

from wearcast.core.arrays import FloatArray
from wearcast.core.errors import InputError
from wearcast.kalman.laws import Family, Range, families_for

_AROUND_A_DEFAULT = 30.0  # A parameter is sought within this factor of its default.


class FunctionLaw:
    """A user's function, given ages in the user's own unit.

    Its shape is scaled to run from 0 to 1 over the period, so that its parameters change the form
    of a path and not its size, whatever that unit is.
    """

    def __init__(self, function: Callable[..., Any], period: float, *parameters: Any) -> None:
        self.function, self.period, self.parameters = function, period, parameters

    def shape(self, age: FloatArray) -> FloatArray:
        return self.change(age) / self.change(np.ones(1))

    def change(self, age: FloatArray) -> FloatArray:
        when_new = self.function(np.zeros(1), *self.parameters)
        return self.function(np.atleast_1d(age) * self.period, *self.parameters) - when_new


def candidate_laws(given: Any, period: float) -> list[Family]:
    """The laws to fit. `period` is the user's time that makes one unit of the model's clock."""
    families: list[Family] = []
    for law in given if isinstance(given, list | tuple) else [given]:
        if callable(law):
            families.append(_from_function(law, period))
        else:
            families += families_for(law, whole_test=True)
    if not (wearing := [family for family in families if family.size]):
        raise InputError("A constant law never reaches a limit. Give another `law`.", "law")
    return wearing


def _from_function(function: Callable[..., Any], period: float) -> Family:
    name = getattr(function, "__name__", "function").replace("<lambda>", "function")
    declared: Any = {} if isinstance(function, np.ufunc) else inspect.signature(function).parameters
    after_age = list(declared.values())[1:]
    arguments = [each for each in after_age if each.kind == each.POSITIONAL_OR_KEYWORD]
    if len(arguments) > 3:
        message = "A law may have three parameters besides age. Its start and size are added to it."
        raise InputError(message, "law")
    ranges = tuple(_range(each, period) for each in arguments)
    middles = [np.sqrt(each.low * each.high) for each in ranges]
    try:
        when_new = np.asarray(function(np.array([0.0, period]), *middles), float).reshape(2)[0]
    except (TypeError, ValueError) as error:
        message = f"The law {name} must take an array of ages and return one like it: {error}"
        raise InputError(message, "law") from error
    if not np.isfinite(when_new):
        message = f"The law {name} must be finite at age 0, as log(1 + t / tau) is."
        raise InputError(message, "law")
    terms = "".join(f", {{{each.name}}}" for each in ranges)
    equation = f"{{size}} × [{name}(t{terms}), less its value at 0]"
    return Family(name, partial(FunctionLaw, function, period), equation, "size", ranges)


def _range(parameter: inspect.Parameter, period: float) -> Range:
    """Where to seek a parameter. One without a default may be a pure number, a time or a rate."""
    guess = parameter.default
    if guess is parameter.empty:
        widest = _AROUND_A_DEFAULT * max(period, 1 / period)
        return Range(parameter.name, 1 / widest, widest)
    if not isinstance(guess, int | float) or not guess > 0:
        message = f"A law's parameters are positive, so {parameter.name} needs a positive default."
        raise InputError(message, "law")
    return Range(parameter.name, guess / _AROUND_A_DEFAULT, guess * _AROUND_A_DEFAULT)
