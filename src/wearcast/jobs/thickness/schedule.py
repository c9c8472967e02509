"""Each point's due date, the earlier of the rule's and the forecast's, and each location's."""

from collections.abc import Hashable, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from wearcast.core.arrays import BoolArray, FloatArray, IntArray
from wearcast.core.asset import Asset
from wearcast.fleet.assessment import Assessment
from wearcast.jobs.thickness.readings import WallReadings, location_of
from wearcast.jobs.thickness.register.locations import Locations
from wearcast.jobs.thickness.rule import Working, intervals
from wearcast.jobs.thickness.surveys import SurveyOffset

ENDS = ("low", "median", "high")
RANKING_YEARS = 5.0  # Years from the latest reading, by which locations are ranked.


@dataclass(frozen=True, eq=False)
class Schedule:
    """Arrays with an entry for each point, in the order of the assessment's table.

    `locations` has the readings as typed, and `assessment` has them with the `offsets` taken out.
    Times are numbers on the register's clock.
    """

    assessment: Assessment
    locations: Locations
    offsets: Sequence[SurveyOffset]
    today: float

    @property
    def year(self) -> float:
        return self.locations.year

    @cached_property
    def names(self) -> list[Hashable]:
        return self.assessment.table["asset"].tolist()

    @cached_property
    def assets(self) -> list[Asset]:
        typed = {asset.name: asset for asset in self.locations.register.assets}
        return [typed[name] for name in self.names]

    @cached_property
    def classes(self) -> list[str]:
        return [self.locations.classes[name] for name in self.names]

    @cached_property
    def readings(self) -> WallReadings:
        cases = self.assessment.models
        return WallReadings.of([cases[name].history for name in self.names], self.assets)

    @cached_property
    def working(self) -> Working:
        return Working.of(self.readings, self.readings.typed, self.year)

    @cached_property
    def limit(self) -> FloatArray:
        return np.array([asset.below for asset in self.assets], float)

    @cached_property
    def cap(self) -> FloatArray:
        return np.array([self.locations.caps[kind] for kind in self.classes])

    @cached_property
    def rule_life(self) -> FloatArray:
        return self.working.life(self.limit)

    @cached_property
    def now(self) -> FloatArray:
        """When the forecast's lives start."""
        return np.array([self.assessment.models[name].now for name in self.names])

    @cached_property
    def start(self) -> FloatArray:
        """When the lives in the tables start: at the last reading, or at `as_of`."""
        return np.fmax(self.now, self.working.time[2])

    @cached_property
    def past_limit(self) -> BoolArray:
        return (self.rule_life == 0) | (self.assessment.table["status"] == "past_limit").to_numpy()

    def lives(self, forecast: FloatArray) -> FloatArray:
        """The forecast's lives, a row for each quantile, made to agree with the last reading.

        They are 0 if it is at the limit, and count from it even if the forecast set it aside.
        """
        late = self.start - self.now
        return np.where(self.rule_life == 0, 0.0, np.maximum(forecast - late, 0))

    @cached_property
    def life(self) -> FloatArray:
        return self.lives(self.assessment.table[[f"life_{end}" for end in ENDS]].to_numpy().T)

    @cached_property
    def ends(self) -> FloatArray:
        """When the forecast's low, median and high lives end."""
        return self.start + self.life

    def chances(self, time: float) -> FloatArray:
        """Each point's chance of having reached its limit by then."""
        when = self.assessment.register.clock.times(time)[0]
        chances = self.assessment.probability_before(when).to_numpy()
        return np.where((self.rule_life == 0) & (self.working.time[2] <= time), 1.0, chances)

    @cached_property
    def dates(self) -> tuple[FloatArray, FloatArray, Any]:
        """The rule's date, the due date and what sets it. A point never read is due today."""
        vessel = np.array(self.classes) == "vessel"
        years, clauses = intervals(self.rule_life, vessel, self.cap)
        origins = [self.assessment.models[name].history.origin for name in self.names]
        start = np.where(np.isnan(self.working.time[2]), origins, self.working.time[2])
        by_rule = np.where(np.isnan(start), self.today, start + years * self.year)
        due = np.fmin(by_rule, self.ends[0])
        causes = [np.isnan(start), due < by_rule]
        return by_rule, due, np.select(causes, ["no reading", "forecast"], clauses)

    @cached_property
    def sites(self) -> tuple[IntArray, Any]:
        """Each point's location, as an index into the locations' names."""
        return pd.factorize(np.fromiter(map(location_of, self.assets), object))

    @property
    def location_names(self) -> Any:
        return self.sites[1]

    @property
    def location_due(self) -> FloatArray:
        return self.dates[1][self.first_due]

    def first_of_each(self, *keys: FloatArray | BoolArray) -> IntArray:
        """For each location, its point that comes first by these keys, with unread points last."""
        codes = self.sites[0]
        order = np.lexsort((*keys[::-1], self.dates[2] == "no reading", codes))
        return order[codes[order].searchsorted(np.arange(codes.max() + 1))]

    def worst(self, values: FloatArray, pick: np.ufunc = np.fmin) -> FloatArray:
        """For each location, the least of its points' values, or whichever `pick` picks."""
        found = np.full(len(self.sites[1]), np.nan)
        pick.at(found, self.sites[0], values)
        return found

    @cached_property
    def governing(self) -> IntArray:
        """Each location's point that reads at its limit, or else would be due first if there were
        no longest interval, or else has least to spare. One with no life yet is given the fastest
        rate of the location's other points."""
        last = self.working.thickness[2]
        margin = last - np.nan_to_num(self.limit)
        fastest = self.worst(self.working.rates.max(axis=0), np.fmax)[self.sites[0]]
        lent = margin / np.where(fastest > 0, fastest, np.nan)
        life = np.where(np.isnan(self.rule_life), lent, self.rule_life)
        forecast = np.where(np.isnan(self.rule_life) & np.isfinite(lent), np.nan, self.ends[0])
        soonest = np.fmin(self.working.time[2] + life / 2 * self.year, forecast)
        soonest = np.where(self.past_limit | np.isnan(soonest), np.inf, soonest)
        return self.first_of_each(self.rule_life != 0, ~self.past_limit, soonest, margin)

    @cached_property
    def governs(self) -> BoolArray:
        return np.isin(np.arange(len(self.names)), self.governing)

    @cached_property
    def first_due(self) -> IntArray:
        """Each location's point that is due first. It need not govern, as when it was skipped."""
        return self.first_of_each(self.dates[1], ~self.governs)

    def shortest(self, lives: FloatArray) -> FloatArray:
        """Rows of the points' lives as the locations': the first to end, counted from the start
        of the governing point's."""
        lead = self.start - self.start[self.governing][self.sites[0]]
        return np.maximum([self.worst(lead + life) for life in lives], 0)

    @cached_property
    def ranking(self) -> IntArray:
        """The locations at their limit, then the rest by their chance of reaching it soon.

        Ranking by the low end of life would put the least known first, not the likeliest to fail.
        """
        soon = self.worst(self.chances(np.nanmax(self.now) + RANKING_YEARS * self.year), np.fmax)
        spent, read = self.past_limit[self.governing], self.rule_life[self.governing] == 0
        return np.lexsort((self.worst(self.ends[1]), -soon, ~spent, ~read))
