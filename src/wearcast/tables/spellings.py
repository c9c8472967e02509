"""Which names are other spellings of a known one, and which may be slips for one."""

import re
from collections import defaultdict
from collections.abc import Callable, Collection, Hashable

from wearcast.core.register import group_by, name_key


def known_spellings(
    names: Collection[Hashable], known: Collection[Hashable], key: Callable[[object], str]
) -> dict[Hashable, Hashable]:
    """The known name for each new one that has the same `key`, unless both are among `names`."""
    if not (new := [name for name in names if name not in known]):
        return {}
    absent = group_by(set(known).difference(names), key)
    return {name: same[0] for name in new if len(same := absent.get(key(name), [])) == 1}


def near_names(
    names: Collection[Hashable], known: Collection[Hashable]
) -> dict[Hashable, list[Hashable]]:
    """For each new name that is one slip of the keyboard from known ones, the likeliest of those.

    CML-31 is as near to CML-30 as any new location is to the last. So where only digits differ,
    the known name counts only if it is missing from `names`, as it would be after a slip. Where
    most names are new, or are plain numbers, only another way of writing one counts.
    """
    if not (new := [name for name in names if name not in known]):
        return {}
    mostly_new = len(new) > max(len(names) / 2, 3)
    by_deletion = defaultdict(list)
    for name in known:
        for text in _deletions(name):
            by_deletion[text].append(name)
    likeliest = {}
    for name in new:
        has_letters = re.search(r"[^\W\d]", name_key(name))
        may_be_slip = has_letters and not mostly_new and len(str(name)) > 2
        ranked = defaultdict(list)
        for other in {other for text in _deletions(name) for other in by_deletion[text]}:
            same_spelling = without_slips(other) == without_slips(name)
            same_digits, is_missing = _digits(other) == _digits(name), other not in names
            if same_spelling or (may_be_slip and (same_digits or is_missing)):
                ranked[same_spelling, is_missing, same_digits].append(other)
        if ranked:
            likeliest[name] = sorted(ranked[max(ranked)], key=str)
    return likeliest


def _deletions(name: Hashable) -> set[str]:
    """A name, whole and with each character left out. Names a slip apart share one of these."""
    text = without_slips(name)
    return {text, *(text[:at] + text[at + 1 :] for at in range(len(text)))}


def without_slips(name: Hashable) -> str:
    """A name without what is most easily mistyped: separators, leading zeros, O for 0, l for 1."""
    text = re.sub(r"(?<=[\W\d])o|o(?=\d)", "0", name_key(name).replace(" ", "-"))
    text = re.sub(r"(?<=\d)-?[il]\b", "1", text)
    return re.sub(r"\W", "", re.sub(r"(?<!\d)(0-?)+(?=\d)", "", text))


def _digits(name: Hashable) -> str:
    return re.sub(r"\D", "", without_slips(name))
