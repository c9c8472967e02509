"""Which names are other spellings of a known one, and which may be slips for one."""

import re
from collections import defaultdict
from collections.abc import Callable, Collection, Hashable, Iterable

from wearcast.core.register import name_key


def known_spellings(
    names: Iterable[Hashable], known: Collection[Hashable], key: Callable[[object], str]
) -> dict[Hashable, Hashable]:
    """The known name for each new one that has the same `key`, unless both are among `names`."""
    names, by_key = list(names), defaultdict(list)
    absent = set(known).difference(names)
    new = [name for name in names if name not in known]
    for name in absent if new else ():
        by_key[key(name)].append(name)
    return {name: same[0] for name in new if absent and len(same := by_key[key(name)]) == 1}


def near_names(
    names: Collection[Hashable], known: Collection[Hashable]
) -> dict[Hashable, list[Hashable]]:
    """For each new name that is one slip of the keyboard from known ones, the likeliest of those.

    CML-31 is as near to CML-30 as any new location is to the last. So where only digits differ,
    the known name counts only if it is missing from `names`, as it would be after a slip. Where
    most names are new, or are plain numbers, only another way of writing one counts.
    """
    new = [name for name in names if name not in known]
    mostly_new = len(new) > max(len(names) / 2, 3)
    index = defaultdict(list)
    for name in known if new else ():
        for variant in _shortened(name):
            index[variant].append(name)
    found = {}
    for name in new:
        strict = mostly_new or len(str(name)) < 3 or not _letters(name)
        ranked = []
        for other in {other for variant in _shortened(name) for other in index[variant]}:
            same, numbered_alike = (
                without_slips(other) == without_slips(name),
                _digits(other) == _digits(name),
            )
            if same or (not strict and (numbered_alike or other not in names)):
                ranked.append((not same, other in names, not numbered_alike, str(other), other))
        if ranked:
            best = min(ranked)[:3]
            found[name] = [one[-1] for one in sorted(ranked) if one[:3] == best]
    return found


def _shortened(name: Hashable) -> set[str]:
    """A name, whole and with each character left out. Names a slip apart share one of these."""
    text = without_slips(name)
    return {text, *(text[:at] + text[at + 1 :] for at in range(len(text)))}


def without_slips(name: Hashable) -> str:
    """A name without what is most easily mistyped: separators, leading zeros, O for 0, l for 1."""
    text = re.sub(r"(?<=[\W\d])o|o(?=\d)", "0", name_key(name).replace(" ", "-"))
    text = re.sub(r"(?<=\d)-?[il]\b", "1", text)
    return re.sub(r"\W", "", re.sub(r"(?<!\d)(0-?)+(?=\d)", "", text))


def _letters(name: Hashable) -> str:
    return re.sub(r"[\W\d]", "", name_key(name))


def _digits(name: Hashable) -> str:
    return re.sub(r"\D", "", without_slips(name))
