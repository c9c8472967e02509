"""Times that do not simply rise down the table: they restart, pass midnight or count down."""

from collections.abc import Hashable
from dataclasses import dataclass, replace
from itertools import pairwise

import numpy as np

from wearcast.core.arrays import BoolArray, FloatArray, IntArray
from wearcast.core.errors import InputError
from wearcast.core.notes import Note
from wearcast.tables import words
from wearcast.tables.questions import counted
from wearcast.tables.schema.readings.layouts import Layout
from wearcast.tables.schema.readings.naming import with_points
from wearcast.tables.table import Table

_UPWARD = "Add a column of dates, or of times that count up, and name it with `time`."


@dataclass(frozen=True, eq=False)
class Steps:
    """The readings in `order`: by asset, and then as the rows run. `back[i]` and `forward[i]` say
    whether time falls or rises from `order[i]` to the same asset's next reading."""

    order: IntArray
    assets: IntArray
    back: BoolArray
    forward: BoolArray

    @classmethod
    def of(cls, layout: Layout) -> "Steps":
        order = np.flatnonzero(layout.complete)
        if len({(one.time, one.when) for one in layout.reading_columns}) > 1:
            order = order[:0]  # The times run across the columns, and not down the rows.
        order = order[np.argsort(layout.naming.codes[order], kind="stable")]
        assets, step = layout.naming.codes[order], np.diff(layout.times[order])
        same = assets[1:] == assets[:-1]
        return cls(order, assets, same & (step < 0), same & (step > 0))

    def count(self, steps: BoolArray) -> IntArray:
        """How many of these steps each asset has."""
        return np.bincount(self.assets[1:][steps], minlength=self.assets.max(initial=0) + 1)

    def interrupted(self) -> BoolArray:
        """The steps back in time of assets whose rows mostly run forward, unlike shuffled ones."""
        if not self.back.any():
            return self.back
        back, forward = self.count(self.back), self.count(self.forward)
        if 3 * back.sum() > 2 * forward.sum() and forward.sum() > 20:
            return np.zeros_like(self.back)
        return self.back & (forward >= 2 * back)[self.assets[1:]]

    def of_asset(self, code: int) -> IntArray:
        return self.order[slice(*self.assets.searchsorted([code, code + 1]))]


def restarts(layout: Layout) -> tuple[IntArray, IntArray]:
    """The readings just before and just after each place where a count of time starts again."""
    if layout.clock.calendar:
        return layout.index[:0], layout.index[:0]
    steps = Steps.of(layout)
    at = np.flatnonzero(steps.interrupted())
    before, after = steps.order[at], steps.order[at + 1]
    same = layout.origins[before] == layout.origins[after]
    return before[same], after[same]


def past_midnight(table: Table, layout: Layout) -> Layout:
    """The layout with a day added wherever a time of day starts again."""
    column = layout.reading_columns[0].time
    if column is None or table.kinds[column] not in ("dates", "durations"):
        return layout
    times, calendar = layout.times, layout.clock.calendar
    if not (times % 1 > 0).any() or (not calendar and np.nanmax(times) > 1):
        return layout
    steps = Steps.of(layout)
    own, sign = times[steps.order], 1
    if calendar:  # A night shift's readings are often all written under the date that it began.
        wraps = steps.interrupted() & (np.diff(own) < -0.5) & (np.diff(own // 1) == 0)
        fresh = (np.diff(steps.assets) != 0) | (np.diff(own // 1) != 0)
    else:
        # Rows run newest first if that makes the steps shorter.
        moved = np.diff(own)[steps.back | steps.forward] % 1
        sign = -1 if steps.back.sum() > steps.forward.sum() and np.median(moved) > 0.5 else 1
        wraps, fresh = steps.back if sign > 0 else steps.forward, np.diff(steps.assets) != 0
    if not wraps.any():
        return layout
    days = np.append(0, np.cumsum(wraps))
    days -= np.maximum.accumulate(np.where(np.append(True, fresh), days, 0))
    later = own + sign * days + (days.max() if sign < 0 else 0)
    if calendar and ((np.diff(later) < 0) & (np.diff(steps.assets) == 0)).any():
        return layout
    times = times.copy()
    times[steps.order] = later
    row = int(table.rows[layout.index[steps.order[wraps.argmax() + 1]]])
    message = "The time of day passes midnight here. Each such step was taken as the next day."
    return replace(layout, times=times, notes=(*layout.notes, Note("order", message, row=row)))


def without_restarts(table: Table, layout: Layout, split: bool) -> Layout:
    """The layout once each restart of a count of time is understood, by what the readings do.

    If they carry on from where they were, the counter was reset, and time is added up. If they
    disagree with the earlier ones at the same times, they are another run, which with `split`
    becomes an asset. Otherwise they are more readings of the same series.
    """
    if layout.clock.calendar:
        return layout
    steps = Steps.of(layout)
    restarted = np.unique(steps.assets[1:][steps.interrupted()])
    if not len(restarted):
        return layout
    times, runs, notes = layout.times.copy(), np.full(len(layout.times), -1), list(layout.notes)
    counters = {}
    for code in restarted.tolist():
        own = steps.of_asset(code)
        parts = np.split(own, np.flatnonzero(np.diff(times[own]) < 0) + 1)
        row = int(table.rows[layout.index[parts[1][0]]])
        if all(_carries_on(layout, *pair) for pair in pairwise(parts)):
            for earlier, later in pairwise(parts):
                first, usual = times[later[0]], np.median(np.diff(np.unique(times[earlier])))
                times[later] += times[earlier[-1]] + (0 if first > 0 else usual - first)
            counters[layout.naming.names[code]] = np.array(
                [[layout.times[part[-1]], times[part[0]] - layout.times[part[0]]] for part in parts]
            )
            outcome = "The readings carry on from where they were, so the times were added up."
        elif split and _disagree(layout, parts):
            runs[own] = np.repeat(np.arange(len(parts)), [len(part) for part in parts])
            outcome = (
                f"The readings start again too, so they were taken as {counted(len(parts), 'run')}."
            )
        elif layout.origins[own[0]] == layout.origins[own[-1]]:
            outcome = "The rows were put in order of time, as readings of one series."
        else:
            continue
        name = None if runs[own[0]] >= 0 else layout.naming.names[code]
        notes.append(Note("order", f"Time starts again here. {outcome}", name, row))
    naming = layout.naming
    if runs.max() > 0:
        labels: list[Hashable] = [f"run {number + 1}" for number in range(runs.max() + 1)]
        naming = with_points(naming, runs, labels)
    return replace(layout, naming=naming, times=times, notes=tuple(notes), counters=counters)


def on_counter(stretches: FloatArray, count: float, where: str) -> float:
    """What to add to an event's `count`, given its asset's `stretches` from `Layout.counters`."""
    last, added = stretches.T
    fitting = added[count <= last]
    if len(fitting) > 1:
        raise InputError(
            f"{where}: the asset's counter was reset, and read {count:g} more than once. Mark the "
            'event in a column "Event" of the readings, or give times that count on.',
            "events",
        )
    return float(fitting[0]) if len(fitting) else 0.0


def check_direction(table: Table, layout: Layout, limits: FloatArray) -> None:
    """Refuse a time that counts down. Sorting by it would turn wear into recovery.

    The header may say so. Or else the rows all run from high times to low ones, and only in that
    order do the readings move towards their limit.
    """
    column = layout.reading_columns[0].time
    if column is None or layout.clock.calendar:
        return
    if words.holds(column, words.COUNTDOWN) and np.nanmax(layout.times, initial=0) > 0:
        raise InputError(
            f"{table.place(column)}: its header says that it counts down. {_UPWARD}", "time"
        )
    if np.isnan(limits).all() or layout.times[0] < layout.times[-1]:
        return
    steps = Steps.of(layout)
    if steps.back.sum() < 2 or steps.forward.any():
        return
    wear = -np.diff(layout.margins(limits)[steps.order])[steps.back]
    wear = wear[np.isfinite(wear)]
    if len(wear) > 1 and (wear.sum() > 3 * np.median(np.abs(wear)) or (wear > 0).all()):
        raise InputError(
            f"{table.place(column)}: it falls from row to row while the readings move towards "
            f"their limit. Does it count down? {_UPWARD} If it does not, sort the rows by it.",
            "time",
        )


def _carries_on(layout: Layout, earlier: IntArray, later: IntArray) -> bool:
    """Whether the later readings begin near where the earlier ones ended, and clearly not where
    those were at the same time."""
    time, value = layout.times[earlier], layout.values[earlier]
    if len(np.unique(time)) < 3 or np.diff(layout.times[later]).max(initial=0) > np.ptp(time):
        return False
    few = 1 + len(earlier) // 20
    start, end = np.median(layout.values[later[:few]]), np.median(value[-few:])
    gap = abs(start - np.interp(layout.times[later[0]], time, value))
    scatter = np.median(np.abs(np.diff(value, 2)))
    return bool(gap > 4 * scatter and abs(start - end) < 0.4 * gap)


def _disagree(layout: Layout, parts: list[IntArray]) -> bool:
    """Whether the parts zigzag far more when merged by time than they do apart."""
    merged = np.concatenate(parts)
    merged = merged[np.argsort(layout.times[merged], kind="stable")]
    apart = sum(_travel(layout.values[part]) for part in parts)
    return min(map(len, parts)) > 1 and _travel(layout.values[merged]) > 2 * apart


def _travel(values: FloatArray) -> float:
    return float(np.abs(np.diff(values)).sum())
