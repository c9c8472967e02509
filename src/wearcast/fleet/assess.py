"""The main job: a table of readings in, remaining life out."""

from collections.abc import Sequence
from functools import partial
from typing import Any

from wearcast.core.errors import InputError
from wearcast.core.progress import Progress, silent
from wearcast.core.register import Register
from wearcast.fleet.assessment import Assessment
from wearcast.fleet.predicting import one_time
from wearcast.forecasters.protocol import Forecaster
from wearcast.pipeline.cases import HORIZON_IN_RECORDS, longest_record, open_cases
from wearcast.pipeline.settings import Settings
from wearcast.pipeline.verdict import judge
from wearcast.pipeline.workers import Workers
from wearcast.tables.schema.gathering import gather


def assess(
    table: Any,
    *,
    asset: str | None = None,
    time: str | None = None,
    value: str | None = None,
    above: float | str | None = None,
    below: float | str | None = None,
    group: str | None = None,
    covariates: Sequence[str] | None = None,
    events: Any = None,
    drivers: Any = None,
    method: str | Forecaster = "auto",
    as_of: Any = None,
    horizon: float | None = None,
    level: float = 0.9,
    seed: int = 0,
    n_jobs: int = 1,
    scheduler: str | None = None,
    sheet: str | int | None = None,
    encoding: str | None = None,
    dayfirst: bool | None = None,
    progress: Progress = silent,
) -> Assessment:
    """Estimate each asset's rate, forecast it, and say when it will reach its limit.

    Parameters
    ----------
    table
        A path, or a pandas or polars frame.
    asset, time, value
        The columns of asset names, times (numbers or dates) and readings. Those not given are
        found by name and content.
    above, below
        The limit that a rising or a falling signal must not reach: a number or a column.
    group
        A column of groups. Assets learn only from those in their own group.
    covariates
        Columns that are constant for each asset, such as its temperature. By default, all such.
    events
        A table or a column of replacements, cleanings and shutdowns.
    drivers
        A table of conditions that change the rate, on their own clock.
    method
        A forecaster, or its name.
    as_of
        Leave out later readings, and count life from this time instead of the last reading.
    horizon
        How far ahead to look, in the time column's unit (days for dates). By default, ten times
        the longest record.
    level
        The probability that each interval holds.
    seed
        Picks the random numbers behind the sample paths.
    n_jobs, scheduler
        How many processes to use, or the address of a Dask cluster.
    sheet, encoding, dayfirst
        As for `read`.
    progress
        Called as `progress(stage, done, total)` during long work.
    """
    register = gather(
        table,
        asset=asset,
        time=time,
        value=value,
        above=above,
        below=below,
        group=group,
        covariates=covariates,
        events=events,
        drivers=drivers,
        sheet=sheet,
        encoding=encoding,
        dayfirst=dayfirst,
    )
    now = None if as_of is None else one_time(as_of, register, "as_of")
    settings = Settings(method, now, horizon, level, seed)
    return assess_register(register, settings, Workers(n_jobs, scheduler, progress))


def assess_register(register: Register, settings: Settings, workers: Workers) -> Assessment:
    """`assess`, for a table that is already understood."""
    first = min(asset.signal.time[0] for asset in register.assets if len(asset.signal))
    if settings.as_of is not None and not settings.as_of >= first:
        when = register.clock.text(first)
        raise InputError(
            f"--as-of is before the first reading, {when}. Give a later time.", "as_of"
        )
    cases = open_cases(register, settings, workers)
    longest = longest_record([case.history.asset for case in cases])
    horizon = settings.horizon or HORIZON_IN_RECORDS * longest
    work = partial(judge, rising=register.rising, horizon=horizon, band=settings.band)
    verdicts = workers.map("Forecasting", work, cases)
    names = [case.history.asset.name for case in cases]
    return Assessment(
        register,
        settings,
        horizon,
        dict(zip(names, cases, strict=True)),
        dict(zip(names, verdicts, strict=True)),
        workers,
    )
