"""From a table of readings to a register of assets."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from wearcast.core.asset import Asset, Event, Signal
from wearcast.core.register import Register
from wearcast.tables.reader import load


def gather(
    source: Any,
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
    sheet: Any = None,
    encoding: str | None = None,
    dayfirst: bool | None = None,
) -> Register:
    table = load(source, sheet=sheet, encoding=encoding, dayfirst=dayfirst)
    time, value = time or "time", value or "value"
    asset = asset or next((c for c in ("asset", "unit") if c in table.frame), None)
    (times, clock), values = table.times(time), table.numbers(value)
    codes, names = table.labels(asset) if asset else (np.zeros(len(times), int), [value])
    limit: Any = above if below is None else below
    columns = {"asset": asset, "time": time, "value": value, "group": group}
    try:
        limits = np.full(len(times), np.nan if limit is None else float(limit))
    except ValueError:
        limits, columns["limit"] = table.numbers(limit), limit
    rest = [c for c in table.frame.select_dtypes("number") if c not in columns.values()]
    if covariates is None:
        covariates = [c for c in rest if table.frame[c].groupby(codes).nunique().max() == 1]
    assets = []
    for code, name in enumerate(names):
        own = np.flatnonzero(codes == code)
        signal = Signal.of(times[own], values[own])
        one = Asset(
            name,
            replace(signal, rows=table.rows[own][signal.rows - 2]),
            None if np.isnan(limits[own[0]]) else float(limits[own[0]]),
            table.frame[group].iloc[own[0]] if group else None,
            covariates={c: float(table.numbers(c)[own[0]]) for c in covariates},
        )
        if events is not None:
            log = load(events).frame
            log = log[log[asset] == name] if asset in log else log
            when = clock.numbers(log[time])
            one = replace(one, events=tuple(Event("replacement", t) for t in sorted(when)))
        if drivers is not None:
            log = load(drivers).frame
            log = log[log[asset] == name] if asset in log else log
            when, used = clock.numbers(log[time]), (asset, time, group)
            one = replace(one, drivers={c: Signal.of(when, log[c]) for c in log if c not in used})
        assets.append(one)
    rising = None if limit is None else below is None
    named = {role: column for role, column in columns.items() if column}
    return Register(tuple(assets), clock, rising, named, sources=(table.source,))
