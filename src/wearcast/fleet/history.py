"""An asset's record, cut into lives and screened."""

from dataclasses import dataclass

from wearcast.core.arrays import FloatArray
from wearcast.core.asset import Asset, Event, Signal
from wearcast.core.clock import Clock
from wearcast.core.notes import Note


@dataclass(frozen=True, eq=False)
class History:
    """`asset` is the record as given; `current` and `past` are what forecasters see.

    `origin` is the time from which forecasts run: the last kept reading of the current life. Times
    in `current` are operating time, shifted so that `origin` keeps its place on the user's clock.
    `events` are the declared ones and the detected ones.
    """

    asset: Asset
    current: Asset
    origin: float
    past: tuple[Asset, ...]
    set_aside: Signal
    events: tuple[Event, ...]
    notes: tuple[Note, ...]

    def operating(self, elapsed: FloatArray) -> FloatArray:
        """How much of each time after `origin` is spent running."""
        return elapsed

    def elapsed(self, operating: FloatArray) -> FloatArray:
        """How long after `origin` each amount of running time is reached."""
        return operating


def trace(assets: tuple[Asset, ...], rising: bool | None, clock: Clock) -> list[History]:
    """Each asset's history, from its readings and events."""
    return [
        History(
            asset,
            asset,
            float(asset.signal.time[-1]) if len(asset.signal) else float("nan"),
            (),
            asset.signal.select(slice(0)),
            asset.events,
            (),
        )
        for asset in assets
    ]
