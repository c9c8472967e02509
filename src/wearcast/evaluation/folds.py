"""Where records are cut. A fold gives an origin for each asset that it cuts: the time of its
forecast. Assets that it does not name stay whole."""

from collections import defaultdict
from collections.abc import Hashable, Iterable, Sequence
from numbers import Integral
from typing import Any

import numpy as np

from wearcast.core.arrays import FloatArray
from wearcast.core.asset import Asset, counts_from_zero
from wearcast.core.errors import InputError
from wearcast.core.register import Register, group_by
from wearcast.screening.history import History

Fold = dict[Hashable, float]

_FIRST, _LAST = 0.4, 0.85  # The shares of the readings seen at the first and the last origin.
_SEEN = 0.7  # The share seen at the one origin of the holdout fold.
FEWEST_TIMES = 3  # Two to forecast from, and one to check.
_PARTS = 10  # More assets than this are left out a tenth at a time.
_MOST_ORIGINS = 1000


def plan_folds(register: Register, scheme: str, origins: Any) -> tuple[list[Fold], str]:
    """A backtest's folds, and its scheme in words. They depend on the times alone."""
    schemes = {"rolling": _rolling, "leave_out": _leave_out}
    name = str(scheme).lower().replace("-", "_")
    if name not in schemes:
        raise InputError(f'No scheme is called "{scheme}". Use rolling or leave_out.', "scheme")
    return schemes[name](register, _parse_origins(origins, register))


def holdout_fold(histories: Iterable[History], *, calendar: bool) -> Fold:
    """The track record's one fold, which holds back the end of each record's last long life."""
    return {
        history.asset.name: origin
        for group in group_by(histories, lambda history: history.asset.group).values()
        for history, origin in zip(group, _holdout_origins(group, calendar), strict=True)
    }


def _holdout_origins(group: Sequence[History], calendar: bool) -> list[float]:
    """Where to cut each record of one group. One that cannot be tested is left whole.

    Where times are dates or years, and not ages, all are cut at once, so that no sister's later
    readings inform an earlier forecast: at the time that leaves the most of them testable.
    """
    spans = np.array([_testable_span(history) for history in group])
    earliest, preferred, end = spans[np.isfinite(spans[:, 1])].T
    times = [history.asset.signal.time for history in group]
    first, last = min(time[0] for time in times), max(time[-1] for time in times)
    if not len(preferred) or (not calendar and counts_from_zero(max(first, 0), last - first)):
        return spans[:, 1].tolist()
    testable = ((earliest <= preferred[:, None]) & (preferred[:, None] < end)).sum(axis=1)
    best = np.sort(preferred[testable >= 0.9 * testable.max()])
    return [float(best[len(best) // 2])] * len(group)


def _testable_span(history: History) -> tuple[float, float, float]:
    """The earliest origin, the preferred one and the end, of the last life that is long enough."""
    for indices in reversed(history.kept):
        if len(time := np.unique(history.asset.signal.time[indices])) >= FEWEST_TIMES:
            return time[1], time[round(_SEEN * len(time)) - 1], time[-1]
    return np.inf, np.inf, np.inf


def _parse_origins(origins: Any, register: Register) -> int | FloatArray:
    wanted: int | FloatArray
    if isinstance(origins, Integral):
        count = wanted = int(origins)
    else:
        wanted = np.unique(register.clock.numbers(origins, "origins"))
        count = len(wanted) if np.isfinite(wanted).all() else 0
    if not 1 <= count <= _MOST_ORIGINS:
        message = f"Give the origins as a count from 1 to {_MOST_ORIGINS}, or as a list of times."
        raise InputError(message, "origins")
    return wanted


def _rolling(register: Register, origins: int | FloatArray) -> tuple[list[Fold], str]:
    times = _origin_times(register.assets, origins)
    folds = [dict.fromkeys((asset.name for asset in register.assets), time) for time in times]
    first, last = (register.clock.text(time) for time in times[:1] + times[-1:] or (0, 0))
    where = f"{len(times)} origins from {first} to {last}" if len(times) > 1 else first
    return folds, f"Every record was cut at {where}, and nothing after the cut informed a forecast."


def _leave_out(register: Register, origins: int | FloatArray) -> tuple[list[Fold], str]:
    # Sorting by group spreads sisters over the parts, so that few are cut at the same time.
    assets = sorted(register.assets, key=lambda asset: str(asset.group))
    parts, folds = min(len(assets), _PARTS), list[Fold]()
    for part in range(parts):
        rounds: dict[int, Fold] = defaultdict(dict)  # Each asset's n-th origin is in round n.
        for asset in assets[part::parts]:
            for number, time in enumerate(_origin_times([asset], origins)):
                rounds[number][asset.name] = time
        folds += rounds.values()
    held = "Each asset in turn" if parts == len(assets) else f"Each of {parts} sets of assets"
    return folds, f"{held} was cut short, and forecast with the whole records of the others known."


def _origin_times(assets: Sequence[Asset], origins: int | FloatArray) -> list[float]:
    """The origins given, or that many among the times with readings both before and after."""
    if not isinstance(origins, int):
        return origins.tolist()
    inner = np.sort(np.concatenate([[], *(np.unique(a.signal.time)[1:-1] for a in assets)]))
    shares = np.linspace(_FIRST, _LAST, origins) if origins > 1 else np.array([_FIRST + _LAST]) / 2
    return np.unique(inner[(shares * len(inner)).astype(int)]).tolist() if len(inner) else []
