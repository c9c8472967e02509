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
# What a cell's words mean, tried in this order. "restart" ends a shutdown, and "" is no event.
_MEANINGS = {
    "": r"^(no?|nein|non|tb[cd]|planned|false|0|none|ok|good|normal|running|否|无|正常)$"
    r"|\b(not|never|to be|next)\b|\bno\b(?! (leak|defect|damage|\d))|cancel|defer|postpon"
    rf"|^{_FITTINGS} (replac|renew)|^(replaced|renewed|new) {_FITTINGS}$"
    r"|(replac|renew|clean|wash|calibrat)\w* (is |work )?(planned|scheduled|ordered|proposed)"
    r"|(?<!as )requir|(?<!as )(?<!on )request|pending|await|on order|asap"
    r"|\bwill\b|\bmust\b|plan to|geplant|erforderlich|empfohlen|nicht|prevu|pendiente"
    r"|计划更换|需|拟"
    r"|recommend|\bneed|should|consider|\bdue\b(?! to)|^(replace|clean) (in|by|at|soon)\b"
    r"|建议|未|待",
    "replacement": r"replac|renew|^reset$|swap|retub|rebuil|overhaul"
    r"|^new\b(?! (gauge|insp|contractor|tech|operator|read|survey|cml|loc|point))"
    r"|chang(e|ed) ?out|^changed?$|更换|换新|tausch|remplac|reempla",
    "cleaning": r"clean|wash|flush|\bcip\b|descal|\bpig|blast|\bjet|regenerat"
    r"|清洗|清理|reinig|nettoy|limpi",
    "calibration": r"^(?!.*\b(check|verif|as found))"
    r".*(calibrat(ed|ion|e$)|kalibr|\brecal\b|adjust|zeroed|re ?zero|trimmed|as left|校准|调整)",
    "restart": r"start ?up|restart|back in|^start|^online|开车|开机",
    "shutdown": r"shut|outage|\bstop|off ?line|^off$|idle|^down|standby|turnaround|\btrip"
    r"|停|stillstand|arret",
    "nothing": r"inspect|survey|measur|calibrat|reading|paint|leak|检测|检查",
}
_GRADES = ("light", "medium", "heavy", "minor", "major", "deep", "chemical", "mechanical")
_YES = re.compile(r"y|yes|1|true|x|✓|✔|√|done|是|ja|oui|si|sí|sim")


def event_kind(text: object) -> Any:
    """The kind of event that words describe: also "restart", "" for none and None for unknown."""
    said = words.plain(str(text))
    found = next((kind for kind, pattern in _MEANINGS.items() if re.search(pattern, said)), None)
    return "" if found == "nothing" else found


def marked_kinds(table: Table, column: str, labels: list[Hashable]) -> tuple[list[Any], list[Note]]:
    """The kind of event that each label in a column of the readings stands for."""
    headed, dated = event_kind(column), table.kinds[column] == "dates"
    ticks = [dated or bool(_YES.fullmatch(str(label).casefold())) for label in labels]
    if any(ticks) and not headed:
        raise InputError(
            f"{table.place(column)}: its marks do not say what happened. "
            'Head it "replaced", "cleaned" or "shutdown", or write those words in its cells.',
            "events",
        )
    kinds = [
        headed if tick else event_kind(label) for label, tick in zip(labels, ticks, strict=True)
    ]
    unknown = [label for label, kind in zip(labels, kinds, strict=True) if kind is None]
    # Under "Cleaned" any word is a grade, but "TBC" under "Replaced" must not renew a wall.
    graded = headed if headed not in (None, "replacement") and table.kinds[column] == "text" else ""
    notes = [_taken(table, column, unknown, graded)] if unknown else []
    idle = [label for label, kind in zip(labels, kinds, strict=True) if kind == ""]
    if idle and not headed:
        notes.append(_taken(table, column, idle, ""))
    return [graded if kind is None else kind for kind in kinds], notes


def logged_kinds(
    table: Table, free: list[str], time: str, ended: bool
) -> tuple[list[Any], str | None, list[Note]]:
    """Each row's kind, and the column that says so. Failing that, a header or file name does."""
    hint = event_kind(time) or event_kind(table.form.sheet or "") or event_kind(table.source.name)
    hint = None if hint == "restart" else hint
    # To a historian "shutdown" is no reading, so a column of that word alone counts as empty.
    texts = [c for c in free if table.kinds[c] in ("text", "empty") and table.labels(c)[1]]
    telling = [c for c in texts if any(event_kind(label) for label in table.labels(c)[1][:200])]
    column = next(
        iter(best_matches(telling, words.KIND) or telling or best_matches(texts, words.KIND)), None
    )
    if column is None:
        kind = hint or ("shutdown" if ended else "replacement")
        message = f"{table.source.name} does not name its events, so each was taken as a {kind}."
        note = Note("assumed", f'{message} Add a "kind" column to change that.')
        return [kind] * len(table.rows), None, [note]
    codes, labels = table.labels(column)
    kinds, usual = [event_kind(label) for label in labels], event_kind(column) or hint or ""
    if not usual and labels and all(words.is_only(str(label), _GRADES) for label in labels):
        usual = "cleaning"
    notes = []
    for found, taken in ((None, usual), ("", "")):
        if said := [label for label, kind in zip(labels, kinds, strict=True) if kind == found]:
            notes.append(_taken(table, column, said, taken))
    if (codes < 0).any():
        notes.append(_taken(table, column, [""], usual))
    return (
        [usual if code < 0 or kinds[code] is None else kinds[code] for code in codes],
        column,
        notes,
    )


def _taken(table: Table, column: str, labels: list[Hashable], kind: str) -> Note:
    outcome = f"a {kind}" if kind else "no event"
    known = "The known kinds are replacement, cleaning, calibration and shutdown."
    return Note("assumed", f"{table.place(column)}: took {listed(labels)} as {outcome}. {known}")
