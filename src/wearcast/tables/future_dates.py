"""Stopping at a reading that is dated in the future, as one with a mistyped year is.

Such a date stretches the record, which lowers the rate and lengthens the life. Simulated records
may well run on past today, and are told from slips by their schedule. A job that is given `as_of`
makes no check, since the user has then said what day it is.
"""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from wearcast.core.errors import InputError
from wearcast.core.measures.clock import Clock, end_of_today, today
from wearcast.core.measures.dates import FIRST_YEAR
from wearcast.core.register import Register
from wearcast.core.source import Source, locate
from wearcast.tables.questions import counted

_ONE_INTERVAL = 1.15  # Steps within this ratio count as equal, as months of 28 and 31 days do.
_SEVERAL = 3  # This many equal steps, or future dates, do not come of one slip.
_JUMP = 2  # A step is a jump if it is over this many times as long as any other.
_GIVE_AS_OF = "give `as_of` as {} or later"


def check_register_dates(register: Register, remedy: str = _GIVE_AS_OF) -> None:
    """As `check_dates`, for the readings of a register."""
    signals = [asset.signal for asset in register.assets if len(asset.signal)]
    last_times = np.array([signal.time[-1] for signal in signals])
    if is_future(register.clock, last_times).any():
        readings = {
            "asset": np.repeat(np.arange(len(signals)), [len(signal) for signal in signals]),
            "time": np.concatenate([signal.time for signal in signals]),
            "row": np.concatenate([signal.rows for signal in signals]),
        }
        check_dates(pd.DataFrame(readings), register.clock, register.sources, remedy)


def check_dates(
    readings: pd.DataFrame, clock: Clock, sources: Sequence[Source], remedy: str = _GIVE_AS_OF
) -> None:
    """Refuse readings dated after today, unless the record plainly runs on into the future.

    `readings` has the columns asset, time and row. `remedy` says how to accept the last date.
    """
    readings = readings.assign(future=is_future(clock, readings["time"].to_numpy()))
    future = readings[readings["future"]]
    if future.empty or _runs_on(readings):
        return
    name, row = locate(future["row"].iloc[0], sources)
    first, last = clock.text(future["time"].iloc[0]), clock.text(future["time"].max())
    others = future["row"].nunique() - 1
    also = f" The table has {counted(others, 'other such row')}." if others else ""
    raise InputError(
        f"{name}, row {row}: {first} is in the future.{also} A mistyped date would lower the rate "
        f"and lengthen the life. Correct it or, if it is meant, {remedy.format(last)}.",
        "as_of" if remedy == _GIVE_AS_OF else None,
    )


def is_future(clock: Clock, times: np.ndarray) -> np.ndarray:
    """Which dates or calendar years are yet to come. Other counts of time have no future."""
    if clock.calendar:
        return times > end_of_today() + 1  # It may be tomorrow already where the reading was taken.
    are_years = clock.unit == "years" and bool((times > FIRST_YEAR).all())
    return are_years & (times >= today().year + 1)


def _runs_on(readings: pd.DataFrame) -> bool:
    """Whether the future dates carry on the schedule, as a simulation's do and a slip does not.

    They do if each asset that has one is read at a fixed interval. Otherwise there must be no jump
    from the past to the future, and either one asset has several such dates or they are one round
    of several assets.
    """
    dates = readings.drop_duplicates(["asset", "time"]).sort_values(["asset", "time"])
    dates["step"] = dates.groupby("asset")["time"].diff()
    future_count = dates.groupby("asset")["future"].cumsum()
    steps = dates[dates["asset"].isin(dates["asset"][dates["future"]])].groupby("asset")["step"]
    if ((steps.count() >= _SEVERAL) & (steps.max() <= _ONE_INTERVAL * steps.min())).all():
        return True
    into_future = future_count == 1
    jumps = dates["step"][into_future].max() > _JUMP * dates["step"][~into_future].max()
    times, usual_step = dates["time"][dates["future"]], dates["step"][~dates["future"]].median()
    is_round = len(times) >= _SEVERAL and times.max() - times.min() < usual_step
    return bool((future_count.max() >= _SEVERAL or is_round) and not jumps)
