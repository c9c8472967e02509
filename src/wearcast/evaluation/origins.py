"""Where a backtest cuts the records. The cuts depend on the times alone, never on the readings."""

from collections.abc import Hashable, Sequence
from numbers import Integral
from typing import Any

import numpy as np

from wearcast.core.arrays import FloatArray
from wearcast.core.asset import Asset
from wearcast.core.errors import InputError
from wearcast.core.register import Register

Cut = dict[Hashable, float]

_FIRST, _LAST = 0.4, 0.85  # The shares of the readings seen at the first and the last origin.
_FOLDS = 10
_MOST_ORIGINS = 1000


def plan_cuts(register: Register, scheme: str, origins: Any) -> tuple[list[Cut], str]:
    """Each round's origin for the assets that it cuts, and the scheme in words."""
    schemes = {"rolling": _rolling, "leave_out": _leave_out}
    name = str(scheme).lower().replace("-", "_")
    if name not in schemes:
        raise InputError(f'No scheme is called "{scheme}". Use rolling or leave_out.', "scheme")
    return schemes[name](register, _checked(origins, register))


def _checked(origins: Any, register: Register) -> int | FloatArray:
    wanted: int | FloatArray
    if isinstance(origins, Integral):
        count = wanted = int(origins)
    else:
        wanted = np.unique(register.clock.numbers(origins))
        count = len(wanted) if np.isfinite(wanted).all() else 0
    if not 1 <= count <= _MOST_ORIGINS:
        raise InputError(
            f"Give the origins as a count from 1 to {_MOST_ORIGINS}, or as a list of times.",
            "origins",
        )
    return wanted


def _rolling(register: Register, origins: int | FloatArray) -> tuple[list[Cut], str]:
    times = np.unique(_times(register.assets, origins)).tolist()
    cuts = [dict.fromkeys((asset.name for asset in register.assets), time) for time in times]
    first, last = (register.clock.text(time) for time in times[:1] + times[-1:] or (0, 0))
    where = f"{len(times)} origins from {first} to {last}" if len(times) > 1 else first
    return cuts, f"Every record was cut at {where}, and nothing after the cut informed a forecast."


def _leave_out(register: Register, origins: int | FloatArray) -> tuple[list[Cut], str]:
    # Dealing in the order of the groups leaves each asset as many whole sisters as can be.
    assets = sorted(register.assets, key=lambda asset: str(asset.group))
    folds, cuts = min(len(assets), _FOLDS), list[Cut]()
    for fold in range(folds):
        own = {asset.name: _times([asset], origins) for asset in assets[fold::folds]}
        rounds: list[Cut] = [{} for _ in range(max(map(len, own.values())))]
        for name, times in own.items():
            for cut, time in zip(rounds, np.unique(times).tolist(), strict=False):
                cut[name] = time
        cuts += filter(None, rounds)
    held = "Each asset in turn" if folds == len(assets) else f"Each of {folds} folds of assets"
    return cuts, f"{held} was cut short, and forecast with the whole records of the others known."


def _times(assets: Sequence[Asset], origins: int | FloatArray) -> FloatArray:
    """The origins given, or that many among the times with readings both before and after."""
    if not isinstance(origins, int):
        return origins
    inner = np.sort(np.concatenate([[], *(np.unique(a.signal.time)[1:-1] for a in assets)]))
    shares = np.linspace(_FIRST, _LAST, origins) if origins > 1 else np.array([_FIRST + _LAST]) / 2
    return inner[(shares * len(inner)).astype(int)] if len(inner) else inner
