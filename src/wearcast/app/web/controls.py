"""The form's controls, made from a job's options."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Literal

from wearcast.app.values import default_text
from wearcast.app.web.draft import FILES, READINGS, Draft, is_text_box
from wearcast.app.web.preview import NO_LIMIT, LimitWanted, Preview
from wearcast.core.errors import InputError
from wearcast.core.options import Kind, Option, respell_options

_NO_LIMIT = Option("There is no limit: rates and forecasts only", "", Kind.SWITCH)
_YES_NO = {"yes": "Yes", "no": "No"}


@dataclass(frozen=True)
class Control:
    """One input. A "menu" picks among its `choices`, and a "text" box only suggests them.
    `label` is given where the field's own label does not say enough."""

    type: Literal["menu", "text", "tick", "file"]
    name: str
    value: str = ""
    choices: Mapping[str, str] = field(default_factory=dict)
    placeholder: str = ""
    label: str = ""


@dataclass(frozen=True)
class Field:
    """An option on the form. Each row of its controls stands on one line."""

    name: str
    option: Option
    hint: str
    rows: Sequence[Sequence[Control]]
    question: str = ""


@dataclass(frozen=True)
class Form:
    """The fields of a job's form, in three parts.

    `asked` come first, because a question was put about them. `main` follow, and `more` are folded
    away by section, unless one of them is `in_use`. `problem` is a message that no field can
    answer. With `gentle`, the question only asks for a limit, and is not shown as an error.
    """

    asked: Sequence[Field]
    main: Sequence[Field]
    more: Mapping[str, Sequence[Field]]
    problem: str
    in_use: bool
    gentle: bool

    @classmethod
    def of(cls, draft: Draft, preview: Preview, error: InputError | None) -> "Form":
        options, main = draft.offered, list(draft.job.main)
        message = with_labels(str(error), options) if error else ""
        if len(preview.sheets) > 1 or draft.words("sheet"):
            main.insert(0, "sheet")
        elif not error or error.option != "sheet":
            options.pop("sheet")
        if draft.job.asks_for_limit:
            options[NO_LIMIT] = _NO_LIMIT
            main.insert(main.index("above") + 1, NO_LIMIT)
        about = _options_named_in(error, options)
        asked = [n for n in dict.fromkeys([*draft.asked, *about]) if n in options and n not in main]
        fields = {
            name: Field(
                name,
                option,
                with_labels(option.help, options),
                list(_control_rows(name, option, draft, preview, error)),
                message if [name] == about[:1] else "",
            )
            for name, option in options.items()
        }
        more: dict[str, list[Field]] = {}
        for name in (name for name in options if name not in (*main, *asked)):
            more.setdefault(options[name].section, []).append(fields[name])
        used = {
            control.partition(".")[0] for control in control_names(draft) if draft.words(control)
        }
        return cls(
            [fields[name] for name in asked],
            [fields[name] for name in main],
            dict(sorted(more.items(), key=lambda section: section[0] != "Data")),
            "" if about else message,
            bool(used - {*main, *asked}),
            isinstance(error, LimitWanted),
        )


def control_names(draft: Draft) -> list[str]:
    """The name of every control that this job's form may post."""
    names = [NO_LIMIT, *draft.offered]
    names += [f"{name}.key" for name, one in draft.offered.items() if Kind.PAIRS in one.kind]
    return names + [
        f"{name}.sheet" for name, one in draft.offered.items() if Kind.TABLE in one.kind
    ]


def file_roles(draft: Draft) -> dict[str, str]:
    """The roles that an uploaded file can have in this job, each with its label."""
    others = {name: one.label for name, one in draft.offered.items() if one.kind & FILES}
    return {READINGS: "Readings", **others}


def with_labels(message: str, options: Mapping[str, Option]) -> str:
    """A message in the page's words: `as_of` reads as that field's label."""

    def spell(name: str, value: str | None) -> str | None:
        if name not in options:
            return None
        label = f"“{options[name].label}”"
        if not value or "..." in value or Kind.SWITCH in options[name].kind:
            return label
        value = {"True": "yes", "False": "no"}.get(value, value)
        return f"{label} set to “{options[name].menu().get(value, value)}”"

    return respell_options(message, spell)


def _options_named_in(error: InputError | None, options: Mapping[str, Option]) -> list[str]:
    """The option that would mend an error, then any others that its message names."""
    names = [error.option] if error and error.option else []
    respell_options(str(error), lambda name, _: names.append(name))
    return [name for name in dict.fromkeys(names) if name in options]


def _control_rows(
    name: str, option: Option, draft: Draft, preview: Preview, error: InputError | None
) -> Iterator[list[Control]]:
    kind, words = option.kind, [word for word in draft.words(name) if word]
    first = words[0] if words else ""
    found = "" if words else preview.found.get(name, "")
    automatic = f"Automatic: {found}" if found else ""
    columns = _self_labelled(preview.columns if Kind.COLUMN in kind else ())
    offered = _self_labelled(
        getattr(error, "choices", ()) if error and error.option == name else ()
    )
    if Kind.SWITCH in kind:
        yield [Control("tick", name, first)]
    elif Kind.YES_NO in kind:
        yield [_menu(name, first, "Automatic", option.menu() or _YES_NO)]
    elif name == "sheet":
        yield [
            _menu(name, first, automatic or "Automatic", _self_labelled(preview.sheets) | offered)
        ]
    elif Kind.PAIRS in kind:
        for key, value in [*draft.pairs(name), ("", "")]:
            yield _pair_row(name, option, key, value, columns)
    elif is_text_box(option):
        usual = default_text(option)
        yield [Control("text", name, first, offered | columns | option.menu(), automatic or usual)]
    elif kind & (Kind.COLUMN | Kind.TEXT):
        choices = columns | option.menu()
        usual = choices.pop(option.default, "auto")
        empty = automatic or ("Choose a column" if kind & FILES else "Automatic")
        yield [_menu(name, first, empty if usual == "auto" else usual, choices)]
        if words and kind & (Kind.LIST | Kind.SEVERAL):
            for word in [*words[1:], ""]:
                label = f"{option.label}: another"
                yield [_menu(name, word, "And no other", columns or choices, label)]
    if Kind.TABLE in kind and (len(preview.sheets) > 1 or draft.words(f"{name}.sheet")):
        sheets = {sheet: f"The sheet {sheet}" for sheet in preview.sheets}
        chosen = "".join(draft.words(f"{name}.sheet"))
        yield [
            _menu(f"{name}.sheet", chosen, "Or choose a sheet", sheets, f"{option.label}: a sheet")
        ]
    if kind & FILES:
        held = ", ".join(map(str, draft.files(name)))
        yield [Control("file", name, held, label=f"{option.label}: a file")]


def _pair_row(
    name: str, option: Option, key: str, value: str, columns: dict[str, str]
) -> list[Control]:
    """A row of a mapping: a column or a name, and its value."""
    left = Control("text", f"{name}.key", key, placeholder="Name")
    if Kind.COLUMN in option.kind:
        left = _menu(f"{name}.key", key, "Choose a column", columns)
    label = f"{option.label}: value"
    if not option.choices:
        return [left, Control("text", name, value, placeholder="Value", label=label)]
    (first, usual), *others = option.menu().items()
    return [left, _menu(name, "" if value == first else value, usual, dict(others), label)]


def _menu(
    name: str, value: str, empty: str, choices: Mapping[str, str], label: str = ""
) -> Control:
    """A menu that begins with the choice `empty`. It keeps `value`, even if the file lacks it."""
    kept = {value: value} if value and value not in choices else {}
    return Control("menu", name, value, {"": empty, **kept, **choices}, label=label)


def _self_labelled(names: Sequence[str]) -> dict[str, str]:
    return {name: name for name in names}
