"""What was replaced or cleaned: the asset, or only its instrument or a fitting.

Only work on the asset starts a new life. Where the words do not settle it, the user is asked.
"""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import Any

from wearcast.core.errors import InputError
from wearcast.core.register import Register
from wearcast.tables import words
from wearcast.tables.questions import quoted
from wearcast.tables.schema.auxiliary.event_words import event_kind

_RENEWALS = ("replacement", "cleaning")
_INSTRUMENTS = words.phrases(
    "probe, gauge, gage, sensor, transducer, instrument, transmitter, meter, flowmeter, logger,"
    "thermocouple, accelerometer, scanner, caliper, micrometer, ut, couplant, sonde, sonda,"
    "prufkopf, messgerat, capteur, 探头, 测厚仪, 仪器, 仪表, 传感器"
)
_FITTINGS = words.phrases(
    "insulation, lagging, cladding, gasket, clamp, bolt, support, label, tag, scaffold,"
    "scaffolding, isolierung, dichtung, 保温, 垫片"
)
_WALL_PARTS = words.WALL + words.phrases(
    "pipe, piping, pipework, line, spool, pup, section, segment, piece, length, run, elbow, bend,"
    "tee, reducer, nozzle, header, riser, tube, tubing, bundle, coil, shell, head, plate, course,"
    "floor, bottom, roof, vessel, drum, tank, column, exchanger, component, equipment, asset, cml,"
    "tml, flange, weld, rohr, leitung, rohrleitung, tuyau, tuberia, tubo"
)
_MACHINE_PARTS = words.phrases("bearing, cartridge, element, seal, motor")  # These are no walls.
# Words that do not say what the work was done on.
_FILLERS = words.phrases(
    "the, an, of, was, were, is, has, have, been, it, all, both, old, full, fully, complete,"
    "completely, completed, entire, whole, done, removed, cut, out, change, installed, fitted,"
    "like, kind, planned, unplanned, emergency, major, work, found, failed, failure, leak, leaks,"
    "leaking, leaked, corroded, corrosion, thin, thinned, worn, damaged, holed, no, ok, wo, inch,"
    "scheduled, inspected, tested, repaired, checked, verified, reinstated, baseline, moc, ta, date"
)
_PREPOSITION = re.compile(
    r" (?:after|as|at|because|by|due|during|following|for|in|on|per|under|with"
    r"|between|downstream|from|near|upstream) "
)
_OF_AN_INSTRUMENT = ("drift", "error", "offset", "bias", "deviation", "zero", "span")


class UnclearEvent(InputError):
    """A replacement or a cleaning may have been of something other than the asset."""

    @classmethod
    def of(cls, text: object, place: str) -> "UnclearEvent":
        return cls(
            f"{place}: {quoted(text)} may be work on an instrument or another part, and not on the "
            'asset itself. If it renewed the asset, write just "replaced" or "cleaned". If not, '
            'delete it, or leave out all events with `events="none"`.',
            "events",
        )


@dataclass(frozen=True, eq=False)
class EventSubjects:
    """Judges events on the assets of a `register`, whose readings have the header `value`."""

    register: Register
    value: str
    is_wall: bool

    def asset_kind(self, cell: object, kind: Any, place: str) -> Any:
        """The event on the asset in a cell that was taken as a `kind`, or "" if there is none."""
        if not self.renews(kind):
            return kind
        phrases = list(_work_done(str(cell), kind))
        done: list[str] = []
        # In "Replaced with new probe", the probe may be what was replaced.
        stray = self._names_accessory(str(cell))
        stray = stray and not any(self._names_accessory(subject) for _, subject in phrases)
        for work, subject in phrases:
            if self._names_accessory(subject):
                if self._is_surely_accessory(subject):
                    continue
                unclear = True
            elif things := _things(subject):
                unclear = self.is_wall and not self._names_wall(things[-1])
                if unclear and _mentions(things[-1], _MACHINE_PARTS):
                    continue
            else:
                unclear = stray and not done
            if unclear and self.renews(work):
                raise UnclearEvent.of(cell, place)
            done.append(work)
        return next((work for work in _RENEWALS if work in done), "")

    def renews(self, kind: Any) -> bool:
        """Whether this kind of event starts a new life. A cleaning restores no wall."""
        return kind == "replacement" or (kind == "cleaning" and not self.is_wall)

    @staticmethod
    def is_named_in(cell: object) -> bool:
        """Whether a cell says what its work was done on, as "Spool replaced" does."""
        subjects = [subject for _, subject in _work_done(str(cell), "") if subject]
        return bool(words.lacking(subjects, ("component", "equipment", "item", "part", "unit")))

    def check_title(self, title: str, place: str) -> None:
        """Ask, if a header or a file's name above renewals speaks of an instrument or a fitting."""
        if self._names_accessory(title):
            raise UnclearEvent.of(title, place)

    def check_detail(self, cell: object, place: str) -> None:
        """Ask, if another cell of a renewal's row names just an instrument or a fitting."""
        things = _things(words.plain(str(cell)))
        if things and all(map(self._names_accessory, things)):
            raise UnclearEvent.of(cell, place)

    def _names_instrument(self, text: str) -> bool:
        """Where the readings are an instrument's own errors, it is the asset."""
        is_asset = words.holds(self.value, _OF_AN_INSTRUMENT) and not self.is_wall
        return _mentions(text, _INSTRUMENTS) and not is_asset

    def _names_accessory(self, text: str) -> bool:
        return _mentions(text, _FITTINGS) or self._names_instrument(text)

    def _is_surely_accessory(self, subject: str) -> bool:
        """It is for a "pipe support", but not for a "support plate" or a "spool (UT)"."""
        if not self._names_accessory(_things(subject)[-1]):
            return False
        if not self._names_instrument(subject):
            return True
        # Beside other signals it may be the asset too, as a corrosion probe is.
        is_wear = words.holds(self.value, words.WEAR) and not words.holds(self.value, words.LOST)
        return (self.is_wall or is_wear) and not _mentions(subject, _WALL_PARTS)

    def _names_wall(self, last: str) -> bool:
        """The last word says what a thing is: a "drain line" is a wall, and a "line valve" not."""
        return _mentions(last, _WALL_PARTS) or last.removesuffix("s") in self._own_words

    @cached_property
    def _own_words(self) -> set[str]:
        """The words with which the table itself speaks of its assets."""
        names = [self.value, self.register.columns.get("asset", "")]
        names += [str(asset.name) for asset in self.register.assets]
        return {word.removesuffix("s") for name in names for word in words.plain(name).split()}


def _work_done(text: str, kind: str) -> Iterator[tuple[str, str]]:
    """Each replacement or cleaning in a text, with the words for what it was done on.

    Phrases that are joined by "and" share their work, as in "Spool and gaskets replaced". One that
    names no thing is about the last that did, as in "Insulation removed and replaced".
    """
    clauses = re.split(r"[,;，；]|\.\s", text)
    says_work = any(event_kind(clause) in _RENEWALS for clause in clauses)
    subject = ""
    for clause in clauses:
        for phrase in re.split(r"\sand\s|[&+]", clause, flags=re.IGNORECASE):
            named = _PREPOSITION.split(words.plain(phrase))[0]
            subject = named if _things(named) else subject
            work = (event_kind(phrase) or event_kind(clause)) if says_work else kind
            # In "Removed and replaced gasket", the first word alone renews nothing.
            if work in _RENEWALS and (subject or event_kind(phrase) or not says_work):
                yield work, subject


def _things(plain: str) -> list[str]:
    """The words that may name a thing, and not the work itself."""
    return [
        word
        for word in plain.split()
        if _mentions(word, _INSTRUMENTS + _FITTINGS)
        or (len(word) > 1 and not word.isdigit() and word not in _FILLERS and not event_kind(word))
    ]


def _mentions(text: str, things: words.Words) -> bool:
    """Whether a text names one of the things, or several of one."""
    return words.holds(text, things) or words.holds(re.sub(r"s\b", "", words.plain(text)), things)
