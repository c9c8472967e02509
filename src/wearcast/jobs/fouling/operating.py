"""From a historian's rows to a record of running: its shutdowns, and a median for each period."""

import numpy as np
import pandas as pd

from wearcast.core.arrays import FloatArray, IntArray
from wearcast.core.asset import Event, Signal
from wearcast.core.measures.clock import Clock
from wearcast.core.notes import Note
from wearcast.jobs.fouling.resistance import STATES
from wearcast.tables.questions import counted

_PERIODS = 730  # Ample for a trend, and each period's median is all but free of sensor noise.
_LONG_GAP = 0.005  # As a share of the record.


def shutdowns(time: FloatArray, state: np.ndarray, rows: IntArray) -> list[Event]:
    """Each stop lasts from its first idle row until the next running one, or the last row."""
    known = np.flatnonzero((state == "running") | (state == "shutdown"))
    change = np.diff((state[known] == "shutdown").astype(int), prepend=0, append=0)
    starts, ends = known[change[:-1] > 0], np.append(known, known[-1])[change < 0]
    return [
        Event("shutdown", time[start], time[end], int(rows[start]), detected=True)
        for start, end in zip(starts, ends, strict=True)
        if time[end] > time[start]
    ]


def period_medians(signal: Signal, events: tuple[Event, ...], longest: float) -> Signal:
    """A long signal as medians over periods of at most `longest`, none of which spans an event."""
    if len(signal) < 2 * _PERIODS or not signal.span:
        return signal
    time, width = signal.time, min(signal.span / _PERIODS, longest)
    stretch = np.searchsorted(sorted(event.time for event in events), time, "right")
    first, stop = stretch.searchsorted(stretch), stretch.searchsorted(stretch, "right")
    start, length = time[first], time[stop - 1] - time[first]
    # Even a short run gets a few periods, so that a cleaning just before it can be seen.
    count = np.maximum(np.round(length / width), np.clip((stop - first) // 4, 1, 3))
    place = np.minimum((time - start) * count // np.where(length > 0, length, 1), count - 1)
    readings = pd.DataFrame({"time": time, "value": signal.value, "row": signal.rows})
    periods = readings.groupby([stretch, place]).agg(
        {"time": "median", "value": "median", "row": "first"}
    )
    time, value, rows = (periods[name].to_numpy(copy=True) for name in periods)
    return Signal(time, value, rows, signal.unit)


def row_notes(time: FloatArray, state: np.ndarray, rows: IntArray, clock: Clock) -> list[Note]:
    """How many rows were left out for each cause, and any long time that nothing accounts for."""
    notes = []
    for name, cause in STATES.items():
        if len(found := rows[state == name]):
            message = f"Left out {counted(len(found), 'row')} {cause}. This is the first."
            notes.append(Note(name, message, row=int(found[0])))
    known = (state == "running") | (state == "shutdown")
    time, running = time[known], state[known] == "running"
    gaps = np.diff(time)
    long = max(_LONG_GAP * np.ptp(time), 20 * np.median(gaps)) if len(gaps) else 0
    for gap in np.flatnonzero((gaps > long) & running[:-1]):
        message = (
            f"Nothing usable was recorded from {clock.text(time[gap])} to "
            f"{clock.text(time[gap + 1])}. Unless it is a declared shutdown, it counts as running."
        )
        notes.append(Note("assumed", message))
    return notes
