"""Which kind of event the words in a cell stand for."""

import re
from collections.abc import Hashable
from typing import Any

from wearcast.core.errors import InputError
from wearcast.core.notes import Note
from wearcast.tables import words
from wearcast.tables.questions import listed
from wearcast.tables.schema.columns import best_matches
from wearcast.tables.table import Table

# Parts that can be replaced without renewing what is measured.
_FITTINGS = (
    r"(insulation|lagging|cladding|gaskets?|clamps?|bolts?|supports?|labels?|tags?|transducer"
    r"|ut (probe|gauge))"
)
_NOT_DONE = (
    # A plain answer, or a denial.
    r"^(no?|nein|non|tb[cd]|planned|false|0|none|ok|good|normal|running|否|无|正常)$"
    r"|\b(not|never|to be|next)\b|\bno\b(?! (leak|defect|damage|\d))|cancel|defer|postpon"
    # Work on a fitting.
    rf"|^{_FITTINGS} (replac|renew)|^(replaced|renewed|new) {_FITTINGS}$"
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
_CLEANING_GRADES = ("light", "medium", "heavy", "minor", "major", "deep", "chemical", "mechanical")
_YES = re.compile(r"y|yes|1|true|x|✓|✔|√|done|是|ja|oui|si|sí|sim")


def event_kind(text: object) -> Any:
    """The kind of `Event` that words describe.

    It may also be "restart", which ends a shutdown, "" for no event, or None for unknown words.
    """
    plain = words.plain(str(text))
    return next((kind for kind, pattern in _KINDS if re.search(pattern, plain)), None)


def marked_kinds(table: Table, column: str, labels: list[Hashable]) -> tuple[list[Any], list[Note]]:
    """The kind of event that each label in a column of the readings stands for.

    A tick or a date stands for the kind in the column's header.
    """
    header_kind, dated = event_kind(column), table.kinds[column] == "dates"
    ticks = [dated or bool(_YES.fullmatch(str(label).casefold())) for label in labels]
    if any(ticks) and not header_kind:
        raise InputError(
            f"{table.place(column)}: its marks do not say what happened. "
            'Head it "replaced", "cleaned" or "shutdown", or write those words in its cells.',
            "events",
        )
    kinds = {
        label: header_kind if tick else event_kind(label)
        for label, tick in zip(labels, ticks, strict=True)
    }
    # Under "Cleaned" any word is a grade, but "TBC" under "Replaced" must not renew a wall.
    graded = header_kind not in (None, "replacement") and table.kinds[column] == "text"
    default = header_kind if graded else ""
    notes = _taken_as(table, column, [label for label in labels if kinds[label] is None], default)
    if not header_kind:
        notes += _taken_as(table, column, [label for label in labels if kinds[label] == ""], "")
    return [default if kinds[label] is None else kinds[label] for label in labels], notes


def logged_kinds(
    table: Table, free: list[str], time: str, has_ends: bool
) -> tuple[list[Any], str | None, list[Note]]:
    """The kind of each row in a table of events, the column that says so, and notes.

    Where the cells do not say, a header or the name of the sheet or the file may.
    """
    implied = (
        event_kind(time) or event_kind(table.form.sheet or "") or event_kind(table.source.name)
    )
    implied = None if implied == "restart" else implied
    # To a historian "shutdown" is no reading, so a column of that word alone counts as empty.
    texts = [c for c in free if table.kinds[c] in ("text", "empty") and table.labels(c)[1]]
    with_kinds = [c for c in texts if any(map(event_kind, table.labels(c)[1][:200]))]
    found = best_matches(with_kinds, words.KIND) or with_kinds or best_matches(texts, words.KIND)
    if not found:
        kind = implied or ("shutdown" if has_ends else "replacement")
        message = f"{table.source.name} does not name its events, so each was taken as a {kind}."
        note = Note("assumed", f'{message} Add a "kind" column to change that.')
        return [kind] * len(table.rows), None, [note]

    column = found[0]
    codes, labels = table.labels(column)
    graded = all(words.is_only(str(label), _CLEANING_GRADES) for label in labels)
    default = event_kind(column) or implied or ("cleaning" if graded else "")
    kinds = {label: event_kind(label) for label in labels}
    notes = _taken_as(table, column, [label for label in labels if kinds[label] is None], default)
    notes += _taken_as(table, column, [label for label in labels if kinds[label] == ""], "")
    if (codes < 0).any():
        notes += _taken_as(table, column, [""], default)
    by_label = [default if kinds[label] is None else kinds[label] for label in labels]
    return [by_label[code] if code >= 0 else default for code in codes], column, notes


def _taken_as(table: Table, column: str, labels: list[Hashable], kind: str) -> list[Note]:
    """A note on what some labels were taken as, if there are any."""
    message = (
        f"{table.place(column)}: took {listed(labels)} as {f'a {kind}' if kind else 'no event'}. "
        "The known kinds are replacement, cleaning, calibration and shutdown."
    )
    return [Note("assumed", message)] if labels else []
