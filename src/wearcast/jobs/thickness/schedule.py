"""Each point's due date, the earlier of the rule's and the forecast's, and each location's."""

from collections.abc import Hashable
from dataclasses import replace
from functools import cached_property

import numpy as np
import pandas as pd

from wearcast.core.arrays import BoolArray, FloatArray, IntArray
from wearcast.core.forecast import ENDS
from wearcast.core.register import Register
from wearcast.fleet.assessment import Assessment
from wearcast.jobs.thickness.readings import WallReadings, location_of
from wearcast.jobs.thickness.register.locations import Locations
from wearcast.jobs.thickness.rule import RuleReading, RuleWorking, intervals
from wearcast.jobs.thickness.surveys import without_offsets
from wearcast.pipeline.settings import Settings
from wearcast.pipeline.workers import Workers
from wearcast.tables.schema.codes import extremes

RANKING_YEARS = 5.0  # Locations are ranked by their chance of reaching the limit within this time.


class Schedule:
    """The rule's answer and the forecast's, side by side.

    `register` has the readings of `locations` as typed, or only the earlier ones. `assessment` has
    them with the `offsets` taken out. Times are numbers on the register's clock, and without dates
    `today` is that of the latest reading. An array has an entry for each point, in the order of
    the assessment's table, unless it is said to be by location.
    """

    def __init__(
        self,
        locations: Locations,
        register: Register,
        settings: Settings,
        workers: Workers,
        today: float | None,
    ) -> None:
        assets = register.until(settings.as_of).assets
        if not any(len(asset.signal) for asset in assets):
            assets = register.assets  # The assessment then explains that `as_of` is too early.
        if today is None:
            today = max(asset.signal.time.item(-1) for asset in assets if len(asset.signal))
        self.locations, self.today, self.year = locations, today, locations.year
        assets, self.offsets = without_offsets(assets, locations.new_wall_time, self.year)
        self.assessment = Assessment.of(replace(register, assets=assets), settings, workers)

        table, typed = self.assessment.table, locations.register.assets
        self.names: list[Hashable] = table["asset"].tolist()
        place = {asset.name: at for at, asset in enumerate(typed)}
        # Where each point stands in `locations`, which keeps the register's order.
        self.places = np.array([place[name] for name in self.names])
        self.assets = [typed[at] for at in self.places]
        self.location = np.fromiter(map(location_of, self.assets), object)
        self.location_codes, self.location_names = pd.factorize(self.location)
        models = [self.assessment.models[name] for name in self.names]
        self.histories = [model.history for model in models]

        # The rule.
        self.readings = WallReadings.of(self.histories, self.assets)
        self.working = RuleWorking.of(self.readings, self.readings.typed, self.year)
        # A logger's code past the limit gives no rate, but is the last reading until it is refuted.
        self.last = RuleReading(*np.array(self.working.last))
        for at, history in enumerate(self.histories):
            if code := history.unrefuted_past_limit:
                self.last.time[at], self.last.wall[at] = code.time.item(), code.value.item()
        self.limit = np.array([asset.below for asset in self.assets], float)
        self.rule_life = np.where(self.last.wall <= self.limit, 0.0, self.working.life(self.limit))
        self.reads_at_limit = self.rule_life == 0
        self.service_class = locations.service_class[self.places]
        self.cap = locations.cap[self.places]
        years, clauses = intervals(self.rule_life, self.service_class == "vessel", self.cap)
        # A new part's interval counts from its renewal. A point that was never read is due today.
        origins = [history.origin for history in self.histories]
        counted_from = np.where(np.isnan(self.last.time), origins, self.last.time)
        self.never_read = np.isnan(counted_from)
        self.rule_due = np.where(self.never_read, today, counted_from + years * self.year)

        # The forecast. Its lives count from `now`, but the tables' count from `start`, which is
        # later if screening set the last reading aside.
        self.now = np.array([model.now for model in models])
        self.start = np.fmax(self.now, self.last.time)
        self.life = self.from_start(table[[f"life_{end}" for end in ENDS]].to_numpy().T)
        self.life_ends = self.start + self.life
        self.past_limit = self.reads_at_limit | (table["status"] == "past_limit").to_numpy()

        self.due = np.fmin(self.rule_due, self.life_ends[0])
        causes = [self.never_read, self.due < self.rule_due]
        self.due_reason = np.select(causes, ["no reading", "forecast"], clauses)

        # By location. The point that is due first need not govern, as when it was skipped.
        self.governing = self._governing_points()
        self.governs = np.isin(np.arange(len(self.names)), self.governing)
        self.first_due = self._first_by(self.due, ~self.governs)
        self.location_due = self.due[self.first_due]

    def from_start(self, lives: FloatArray) -> FloatArray:
        """Rows of the forecast's lives, counted from `start`, and 0 for a wall at its limit."""
        return np.where(self.reads_at_limit, 0.0, np.maximum(lives - (self.start - self.now), 0))

    def chances(self, time: float) -> FloatArray:
        """Each point's chance of having reached its limit by then."""
        when = self.assessment.register.clock.times(time)[0]
        chances = self.assessment.probability_before(when).to_numpy()
        return np.where(self.reads_at_limit & (self.last.time <= time), 1.0, chances)

    def least(self, values: FloatArray) -> FloatArray:
        """By location, the least of its points' values."""
        return extremes(values, self.location_codes, len(self.location_names))[0]

    def greatest(self, values: FloatArray) -> FloatArray:
        """By location, the greatest of its points' values."""
        return extremes(values, self.location_codes, len(self.location_names))[1]

    def _governing_points(self) -> IntArray:
        """By location, the point that needs attention first.

        That is one at its limit, or else the one that would be due first if there were no cap, or
        else the one with least to spare. A point that has no rate yet is given the fastest of its
        location's other points, in place of its forecast.
        """
        margin = self.last.wall - np.nan_to_num(self.limit)
        fastest = self.greatest(self.working.larger_rate)[self.location_codes]
        borrowed_life = margin / np.where(fastest > 0, fastest, np.nan)
        borrows = np.isnan(self.rule_life) & np.isfinite(borrowed_life)
        by_rule = self.last.time + np.where(borrows, borrowed_life, self.rule_life) / 2 * self.year
        due = np.where(borrows, by_rule, np.fmin(by_rule, self.life_ends[0]))
        due = np.where(self.past_limit | np.isnan(due), np.inf, due)
        return self._first_by(~self.reads_at_limit, ~self.past_limit, due, margin)

    def shortest(self, lives: FloatArray) -> FloatArray:
        """Rows of the points' lives, by location: the first to end, counted from the governing
        point's `start`."""
        later_start = self.start - self.start[self.governing][self.location_codes]
        return np.maximum([self.least(later_start + life) for life in lives], 0)

    @cached_property
    def ranking(self) -> IntArray:
        """The locations at their limit, then the rest by their chance of reaching it soon.

        Ranking by the low end of life would put the least known first, not the likeliest to fail.
        """
        chance = self.greatest(self.chances(np.nanmax(self.now) + RANKING_YEARS * self.year))
        read, forecast = self.reads_at_limit[self.governing], self.past_limit[self.governing]
        return np.lexsort((self.least(self.life_ends[1]), -chance, ~forecast, ~read))

    def _first_by(self, *keys: FloatArray | BoolArray) -> IntArray:
        """By location, the point that sorts first by these keys. Points never read come last."""
        order = np.lexsort((*keys[::-1], self.never_read, self.location_codes))
        return order[np.unique(self.location_codes[order], return_index=True)[1]]
