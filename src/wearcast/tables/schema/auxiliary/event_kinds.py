"""Which kind of event the words in a cell stand for, and whether it was done to the asset.

Work on an instrument or a fitting starts no new life. Where the words are unclear, this asks.
"""

import re
from collections.abc import Hashable, Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from wearcast.core.errors import InputError
from wearcast.core.notes import Note
from wearcast.core.register import Register
from wearcast.tables import words
from wearcast.tables.questions import listed, quoted
from wearcast.tables.schema.columns import best_matches
from wearcast.tables.table import Table

# Parts that can be replaced without renewing what is measured.
_FITTINGS = words.phrases(
    "insulation, lagging, cladding, gasket, clamp, bolt, support, label, tag, scaffold,"
    "scaffolding, isolierung, dichtung, 保温, 垫片"
)
_FITTING = rf"(({'|'.join(_FITTINGS)})s?|transducer|ut (probe|gauge))"
_NOT_DONE = (
    # A plain answer, or a denial.
    r"^(no?|nein|non|tb[cd]|planned|false|0|none|ok|good|normal|running|否|无|正常)$"
    r"|\b(not|never|to be|next)\b|\bno\b(?! (leak|defect|damage|\d))|cancel|defer|postpon"
    # Work on a fitting.
    rf"|^{_FITTING} (replac|renew)|^(replaced|renewed|new) {_FITTING}$"
    # Work that is only planned, asked for or advised.
    r"|(replac|renew|clean|wash|calibrat)\w* (is |work )?(planned|scheduled|ordered|proposed)"
    r"|(?<!as )requir|(?<!as )(?<!on )request|pending|await|on order|asap|\bwill\b|\bmust\b|plan to"
    r"|recommend|\bneed|should|consider|\bdue\b(?! to)|^(replace|clean) (in|by|at|soon)\b"
    r"|geplant|erforderlich|empfohlen|nicht|prevu|pendiente|计划更换|需|拟|建议|未|待"
)
# Each kind with the pattern of its words, in the order in which they are tried.
_KINDS = (
    ("", _NOT_DONE),
    (
        "replacement",
        r"replac|renew|^reset$|swap|retub|rebuil|overhaul"
        r"|^new\b(?! (gauge|insp|contractor|tech|operator|read|survey|cml|loc|point))"
        r"|chang(e|ed) ?out|^changed?$|更换|换新|tausch|remplac|reempla",
    ),
    (
        "cleaning",
        r"clean|wash|flush|\bcip\b|descal|\bpig|blast|\bjet|regenerat"
        r"|清洗|清理|reinig|nettoy|limpi",
    ),
    (
        "calibration",
        r"^(?!.*\b(check|verif|as found))"
        r".*(calibrat(ed|ion|e$)|kalibr|\brecal\b|adjust|zeroed|re ?zero|trimmed|as left"
        r"|校准|调整)",
    ),
    ("restart", r"start ?up|restart|back in|^start|^online|开车|开机"),
    (
        "shutdown",
        r"shut|outage|\bstop|off ?line|^off$|idle|^down|standby|turnaround|\btrip"
        r"|停|stillstand|arret",
    ),
    ("", r"inspect|survey|measur|calibrat|reading|paint|leak|检测|检查"),
)
_RENEWALS = ("replacement", "cleaning")
_INSTRUMENTS = words.phrases(
    "probe, gauge, gage, sensor, transducer, instrument, transmitter, meter, flowmeter, logger,"
    "thermocouple, accelerometer, scanner, caliper, micrometer, ut, couplant, sonde, sonda,"
    "prufkopf, messgerat, capteur, 探头, 测厚仪, 仪器, 仪表, 传感器"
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
_CLEANING_GRADES = ("light", "medium", "heavy", "minor", "major", "deep", "chemical", "mechanical")
_YES = re.compile(r"y|yes|1|true|x|✓|✔|√|done|是|ja|oui|si|sí|sim")


def event_kind(text: object) -> Any:
    """The kind of `Event` that words describe.

    It may also be "restart", which ends a shutdown, "" for no event, or None for unknown words.
    """
    plain = words.plain(str(text))
    return next((kind for kind, pattern in _KINDS if re.search(pattern, plain)), None)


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
                last = things[-1]  # A "drain line" is a wall, and a "line valve" is not.
                unclear = self.is_wall and not _mentions(last, _WALL_PARTS)
                unclear = unclear and last.removesuffix("s") not in self._own_words
                if unclear and _mentions(last, _MACHINE_PARTS):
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


def marked_kinds(
    table: Table, column: str, labels: list[Hashable], subjects: EventSubjects
) -> tuple[list[Any], list[Note]]:
    """The kind of event that each label in a column of the readings stands for.

    A tick or a date stands for the kind in the column's header.
    """
    header_kind, place = event_kind(column), table.place(column)
    dated = table.kinds[column] == "dates"
    ticks = {label for label in labels if dated or _YES.fullmatch(str(label).casefold())}
    if ticks and not header_kind:
        raise InputError(
            f"{place}: its marks do not say what happened. "
            'Head it "replaced", "cleaned" or "shutdown", or write those words in its cells.',
            "events",
        )
    if subjects.renews(header_kind):
        subjects.check_title(column, place)
    # Under "Cleaned" any word is a grade, but "TBC" under "Replaced" must not renew a wall.
    graded = header_kind not in (None, "replacement") and table.kinds[column] == "text"
    worded = [label for label in labels if label not in ticks]
    if header_kind:  # A plain "no" then needs no note.
        worded = [label for label in worded if event_kind(label) != ""]
    kinds, notes = _worded_kinds(table, column, worded, header_kind if graded else "", subjects)
    return [header_kind if label in ticks else kinds.get(label, "") for label in labels], notes


def logged_kinds(
    table: Table, free: list[str], time: str, has_ends: bool, subjects: EventSubjects
) -> tuple[list[Any], str | None, list[Note]]:
    """The kind of each row in a table of events, the column that says so, and notes.

    Where the cells do not say, a header or the name of the sheet or the file may.
    """
    titles = [time, table.form.sheet or "", table.source.name]
    implied = next(filter(None, map(event_kind, titles)), None)
    implied = None if implied == "restart" else implied
    # To a historian "shutdown" is no reading, so a column of that word alone counts as empty.
    texts = [c for c in free if table.kinds[c] in ("text", "empty") and table.labels(c)[1]]
    with_kinds = [c for c in texts if any(map(event_kind, table.labels(c)[1][:200]))]
    found = best_matches(with_kinds, words.KIND) or with_kinds or best_matches(texts, words.KIND)
    if column := next(iter(found), None):
        codes, labels = table.labels(column)
        graded = all(words.is_only(str(label), _CLEANING_GRADES) for label in labels)
        default = event_kind(column) or implied or ("cleaning" if graded else "")
        by_label, notes = _worded_kinds(table, column, labels, default, subjects)
        kinds = [by_label[labels[code]] if code >= 0 else default for code in codes]
        if (codes < 0).any():
            notes += _taken_as(table, column, [""], default)
        uses_default = (codes < 0).any() or None in map(event_kind, labels)
        titles = [column, *titles] if uses_default else []
    else:
        default = implied or ("shutdown" if has_ends else "replacement")
        message = f"{table.source.name} does not name its events, so each was taken as a {default}."
        kinds = [default] * len(table.rows)
        notes = [Note("assumed", f'{message} Add a "kind" column to change that.')]

    if subjects.renews(default):
        for title in titles:
            subjects.check_title(title, table.source.name)
    renewals = np.array([subjects.renews(kind) for kind in kinds], bool)
    if column:  # Where the kind's own cell names what was renewed, no other cell is in question.
        renewals &= ~table.rows_where(column, subjects.is_named_in)
    # A column such as "Method" or "Gauge" says how the work was checked, and not what it was on.
    others = words.lacking(texts, ("method", "by", "instrument", "gauge", "ndt", "nde", "verified"))
    for other in (other for other in others if other != column):
        codes, labels = table.labels(other)
        for code in np.unique(codes[renewals & (codes >= 0)]):
            subjects.check_detail(labels[code], table.place(other))
    return kinds, column, notes


def _worded_kinds(
    table: Table, column: str, labels: list[Hashable], default: str, subjects: EventSubjects
) -> tuple[dict[Hashable, Any], list[Note]]:
    """Each label's kind, which is `default` for unknown words, and notes on what is no event."""
    kinds, unknown, idle, place = {}, [], [], table.place(column)
    for label in labels:
        said = event_kind(label)
        kinds[label] = subjects.asset_kind(label, default if said is None else said, place)
        if said is None and kinds[label] == default:
            unknown.append(label)
        elif not kinds[label]:
            idle.append(label)
    return kinds, _taken_as(table, column, unknown, default) + _taken_as(table, column, idle, "")


def _taken_as(table: Table, column: str, labels: list[Hashable], kind: str) -> list[Note]:
    """A note on what some labels were taken as, if there are any."""
    message = (
        f"{table.place(column)}: took {listed(labels)} as {f'a {kind}' if kind else 'no event'}. "
        "The known kinds are replacement, cleaning, calibration and shutdown."
    )
    return [Note("assumed", message)] if labels else []
