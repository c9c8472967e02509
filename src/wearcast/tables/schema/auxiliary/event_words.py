"""Which kind of event the words in a cell stand for."""

import re
from typing import Any

from wearcast.tables import words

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


def event_kind(text: object) -> Any:
    """The kind of `Event` that words describe.

    It may also be "restart", which ends a shutdown, "" for no event, or None for unknown words.
    """
    plain = words.plain(str(text))
    return next((kind for kind, pattern in _KINDS if re.search(pattern, plain)), None)
