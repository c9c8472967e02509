"""The choices behind an assessment: the values of its options, parsed and checked."""

from collections.abc import Mapping
from dataclasses import dataclass
from numbers import Integral
from typing import Any

import numpy as np

from wearcast.core.arrays import FloatArray
from wearcast.core.errors import InputError, check_level
from wearcast.core.measures.clock import Clock
from wearcast.core.processes import process_named
from wearcast.forecasters.methods import Forecaster, forecaster_for


@dataclass(frozen=True)
class Settings:
    """`as_of` and `horizon` are numbers on the register's clock; None means the default."""

    method: str | Forecaster = "auto"
    as_of: float | None = None
    horizon: float | None = None
    level: float = 0.9
    seed: int = 0
    process: str | None = None

    def __post_init__(self) -> None:
        if self.process is not None:
            object.__setattr__(self, "process", process_named(self.process))
        forecaster_for(self.method)  # It refuses an unknown name.
        check_level(self.level)
        if self.horizon is not None and not 0 < self.horizon < np.inf:
            message = f"The horizon must be a length of time above 0; got {self.horizon}."
            raise InputError(message, "horizon")
        if not isinstance(self.seed, Integral) or self.seed < 0:
            raise InputError(f"The seed must be a whole number from 0; got {self.seed}.", "seed")

    @classmethod
    def of(cls, options: Mapping[str, Any], clock: Clock, process: str | None) -> "Settings":
        """From a job's options, with times as the user wrote them."""
        as_of, horizon = options["as_of"], options["horizon"]
        return cls(
            options["method"],
            None if as_of is None else clock.number(as_of, "as_of"),
            None if horizon is None else clock.span(horizon, "horizon"),
            options["level"],
            options["seed"],
            process,
        )

    @property
    def method_name(self) -> str:
        return self.method.lower() if isinstance(self.method, str) else type(self.method).__name__

    @property
    def band(self) -> FloatArray:
        """The quantiles of the interval's low end, median and high end."""
        return np.array([(1 - self.level) / 2, 0.5, (1 + self.level) / 2])
