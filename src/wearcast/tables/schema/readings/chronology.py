"""Times that do not simply rise down the table: they restart, pass midnight or count down."""

from dataclasses import replace
from itertools import pairwise

import numpy as np

from wearcast.core.arrays import BoolArray, FloatArray, IntArray
from wearcast.core.errors import InputError
from wearcast.core.notes import Note
from wearcast.tables import words
from wearcast.tables.questions import counted
from wearcast.tables.schema.codes import last_marked
from wearcast.tables.schema.readings.layouts import Layout
from wearcast.tables.schema.readings.naming import with_points

_COUNT_UP = "Add a column of dates, or of times that count up, and name it with `time`."


class TimeSteps:
    """The complete readings in `order`: by asset, and then as the rows run.

    `back[i]` and `forward[i]` say whether time falls or rises from reading `order[i]` to the same
    asset's next one.
    """

    def __init__(self, layout: Layout):
        order = np.flatnonzero(layout.complete)
        if len({(column.time, column.when) for column in layout.reading_columns}) > 1:
            order = order[:0]  # The times run across the columns, and not down the rows.
        self.order = order[np.argsort(layout.naming.codes[order], kind="stable")]
        self.assets = layout.naming.codes[self.order]
        self.same_asset, step = np.diff(self.assets) == 0, np.diff(layout.times[self.order])
        self.back, self.forward = self.same_asset & (step < 0), self.same_asset & (step > 0)

    def restarts(self) -> BoolArray:
        """The steps back in time of assets whose rows mostly run forward, unlike shuffled ones."""
        shuffled = 3 * self.back.sum() > 2 * self.forward.sum() and self.forward.sum() > 20
        if shuffled or not self.back.any():
            return np.zeros_like(self.back)
        assets = self.assets[1:]
        mostly_forward = np.bincount(assets, self.forward) >= 2 * np.bincount(assets, self.back)
        return self.back & mostly_forward[assets]


def restarts(layout: Layout) -> tuple[IntArray, IntArray]:
    """The readings just before and just after each place where a count of time starts again."""
    if layout.clock.calendar:
        return layout.index[:0], layout.index[:0]
    steps = TimeSteps(layout)
    at = np.flatnonzero(steps.restarts())
    before, after = steps.order[at], steps.order[at + 1]
    same_file = layout.origins[before] == layout.origins[after]
    return before[same_file], after[same_file]


def carry_past_midnight(layout: Layout) -> Layout:
    """The layout with a day added wherever a time of day starts again."""
    column, calendar = layout.time_column, layout.clock.calendar
    if column is None or layout.table.kinds[column] not in ("dates", "durations"):
        return layout
    if not (layout.times % 1 > 0).any() or (not calendar and np.nanmax(layout.times) > 1):
        return layout
    steps = TimeSteps(layout)
    times, continues, newest_first = layout.times[steps.order], steps.same_asset, False
    if calendar:  # A night shift's readings are often all written under the date that it began.
        continues = continues & (np.diff(times // 1) == 0)
        midnights = steps.restarts() & continues & (np.diff(times) < -0.5)
    else:
        # The rows run newest first if that makes the steps shorter.
        lengths = np.diff(times)[steps.back | steps.forward] % 1
        newest_first = steps.back.sum() > steps.forward.sum() and np.median(lengths) > 0.5
        midnights = steps.forward if newest_first else steps.back
    if not midnights.any():
        return layout
    days = np.append(0, np.cumsum(midnights))
    days -= days[last_marked(np.append(True, ~continues))]
    times = times - days + days.max() if newest_first else times + days
    if calendar and (steps.same_asset & (np.diff(times) < 0)).any():
        return layout
    carried = layout.times.copy()
    carried[steps.order] = times
    row = int(layout.rows[steps.order[midnights.argmax() + 1]])
    message = "The time of day passes midnight here. Each such step was taken as the next day."
    return replace(layout, times=carried).with_notes(Note("order", message, row=row))


def resolve_restarts(layout: Layout, may_split: bool) -> Layout:
    """The layout once each restart of a count of time is explained by what the readings do.

    If they carry on from where they were, the counter was reset, and time is added up. If they
    disagree with the earlier ones at the same times, they are another run, which with `may_split`
    becomes an asset. Otherwise they are more readings of the same series.
    """
    if layout.clock.calendar:
        return layout
    steps = TimeSteps(layout)
    times, runs = layout.times.copy(), np.full(len(layout.times), -1)
    counters, notes = {}, []
    for asset in np.unique(steps.assets[1:][steps.restarts()]).tolist():
        start, end = steps.assets.searchsorted([asset, asset + 1])
        readings, name = steps.order[start:end], layout.naming.names[asset]
        stretches = np.split(readings, np.flatnonzero(np.diff(times[readings]) < 0) + 1)
        if all(_carries_on(layout, *pair) for pair in pairwise(stretches)):
            for earlier, later in pairwise(stretches):
                # A count that starts again at zero is put one usual step after the last.
                first, step = times[later[0]], np.median(np.diff(np.unique(times[earlier])))
                times[later] += times[earlier[-1]] + (0 if first > 0 else step - first)
            counters[name] = np.array(
                [[layout.times[s[-1]], times[s[0]] - layout.times[s[0]]] for s in stretches]
            )
            outcome = "The readings carry on from where they were, so the times were added up."
        elif may_split and _disagree(layout, stretches):
            for run, stretch in enumerate(stretches):
                runs[stretch] = run
            name, count = None, counted(len(stretches), "run")
            outcome = f"The readings start again too, so they were taken as {count}."
        elif layout.origins[readings[0]] == layout.origins[readings[-1]]:
            outcome = "The rows were put in order of time, as readings of one series."
        else:
            continue
        row = int(layout.rows[stretches[1][0]])
        notes.append(Note("order", f"Time starts again here. {outcome}", name, row))
    naming = layout.naming
    if runs.max() > 0:
        naming = with_points(naming, runs, [f"run {run + 1}" for run in range(runs.max() + 1)])
    return replace(layout, naming=naming, times=times, counters=counters).with_notes(*notes)


def check_counts_up(layout: Layout, limits: FloatArray) -> None:
    """Refuse a time that counts down, since sorting by it would turn wear into recovery.

    The header may say so. Or else the rows all run from high times to low ones, and only in that
    order do the readings move towards their limit.
    """
    if layout.time_column is None or layout.clock.calendar:
        return
    place = layout.table.place(layout.time_column)
    if words.holds(layout.time_column, words.COUNTDOWN) and (layout.times > 0).any():
        raise InputError(f"{place}: its header says that it counts down. {_COUNT_UP}", "time")
    if np.isnan(limits).all() or layout.times[0] < layout.times[-1]:
        return
    steps = TimeSteps(layout)
    if steps.forward.any():
        return
    wear = -np.diff(layout.margins(limits)[steps.order])[steps.back]
    wear = wear[np.isfinite(wear)]
    if len(wear) > 1 and (wear.sum() > 3 * np.median(np.abs(wear)) or (wear > 0).all()):
        raise InputError(
            f"{place}: it falls from row to row while the readings move towards their limit. "
            f"Does it count down? {_COUNT_UP} If it does not, sort the rows by it.",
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


def _disagree(layout: Layout, stretches: list[IntArray]) -> bool:
    """Whether the stretches have twice the total variation when merged by time as apart."""
    merged = np.concatenate(stretches)
    merged = merged[np.argsort(layout.times[merged], kind="stable")]
    together, *apart = (np.abs(np.diff(layout.values[part])).sum() for part in (merged, *stretches))
    return min(map(len, stretches)) > 1 and bool(together > 2 * sum(apart))
