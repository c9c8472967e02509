"""A command's flags and help, made from its job's options.

argparse is used because it starts in a tenth of the time that cyclopts or click take.
"""

import argparse
import re
from collections.abc import Iterable, Mapping, Sequence
from functools import cache
from itertools import takewhile
from pathlib import Path
from typing import Any, NoReturn

from wearcast.app.spelling import flag, with_flags
from wearcast.app.values import MANY, default_text, parse_value, split_items
from wearcast.core.errors import InputError
from wearcast.core.options import Job, Kind, Option, options_in

_SECTIONS = ("Data", "Method", "Reading the file", "Workers", "Output")
_BOOLEANS = {"true": True, "yes": True, "1": True, "false": False, "no": False, "0": False}
_PLACEHOLDERS = {
    Kind.NUMBER: "NUMBER",
    Kind.INTEGER: "N",
    Kind.TIME: "TIME",
    Kind.TEXT: "TEXT",
    Kind.TABLE | Kind.FILE: "FILE",
    Kind.COLUMN: "COLUMN",
}


class _Formatter(argparse.HelpFormatter):
    def _format_args(self, action: argparse.Action, default_metavar: str) -> str:
        """A list reads "COLUMN...", not "COLUMN [COLUMN ...]"."""
        return str(action.metavar)


class CommandParser(argparse.ArgumentParser):
    """The parser of one command. `options` are its job's, and any that the command adds."""

    def __init__(self, job: Job, options: Mapping[str, Option]) -> None:
        self.inputs, self.options = options_in(job.inputs), options
        positionals = [input_placeholder(name, option) for name, option in self.inputs.items()]
        super().__init__(
            f"wearcast {job.name}",
            " ".join(["%(prog)s", *positionals, "[OPTIONS]"]),
            job.about,
            formatter_class=_Formatter,
            allow_abbrev=False,
            add_help=False,
        )
        section = cache(self.add_argument_group)
        for metavar, (name, option) in zip(positionals, self.inputs.items(), strict=True):
            section("Arguments").add_argument(
                f"_{name}", nargs="*", metavar=metavar, help=self._help(option)
            )
        for title in _SECTIONS:
            section(title)
        for name, option in options.items():
            self._add(section(option.section), name, option)

    def understand(self, words: Sequence[str]) -> tuple[list[Any], dict[str, Any]]:
        """The inputs, and the options that were given."""
        found, unknown = self.parse_known_args(self._normalised(words))
        positionals = [word for name in self.inputs for word in vars(found).pop(f"_{name}") or ()]
        for word in unknown:
            if word.startswith("-") and word != "-":
                known = self._option_string_actions
                self.error(f'There is no option "{word}".{suggestion(word.split("=")[0], known)}')
            if positionals and not _is_file(word) and not Path(word).suffix:
                self._unexpected(word)
            positionals.append(word)
        options = {}
        for name, given in vars(found).items():
            option, items = self.options[name], [given] if isinstance(given, str) else given
            only_files = option.kind & (Kind.TABLE | Kind.FILE) and Kind.COLUMN not in option.kind
            if option.kind & MANY and not (only_files and positionals):
                # A list takes every word up to the next flag, so input files may be at its end.
                ending = len(list(takewhile(_is_file, reversed(items[1:]))))
                cut = len(items) - (min(ending, 1) if only_files else ending)
                items, positionals = items[:cut], positionals + items[cut:]
            options[name] = parse_value(name, option, split_items(option, items))
        for name, option in self.options.items():
            if option.required and name not in options:
                self.error(f"{flag(name)} is needed. {option.help}")
        return self._assign_inputs(positionals), options

    def error(self, message: str) -> NoReturn:
        message = re.sub(r"^argument (\S+): expected .*", r"\1 needs a value.", message)
        raise InputError(f"{message} See {self.prog} --help.")

    def _add(self, group: Any, name: str, option: Option) -> None:
        flags = [flag(alias) for alias in (name, *option.aliases)]
        settings: dict[str, Any] = {
            "dest": name,
            "default": argparse.SUPPRESS,
            "help": self._help(option),
        }
        if option.kind & (Kind.SWITCH | Kind.YES_NO):
            group.add_argument(*flags, action="store_const", const="yes", **settings)
        elif option.kind & MANY:
            group.add_argument(
                *flags, action="extend", nargs="+", metavar=placeholder(option), **settings
            )
        else:
            group.add_argument(*flags, metavar=placeholder(option), **settings)
        if Kind.YES_NO in option.kind:
            settings["help"] = f"The opposite of {flag(name)}."
            group.add_argument(flag(f"no_{name}"), action="store_const", const="no", **settings)

    def _help(self, option: Option) -> str:
        return with_flags(help_text(option), self.options).replace("%", "%%")

    def _normalised(self, words: Sequence[str]) -> list[str]:
        """Rewrite forms that argparse lacks: --as_of, --dayfirst=false, and -5e-1 as a value."""
        tidy: list[str] = []
        for word in words:
            head, equals, value = word.partition("=")
            name = head[2:].replace("-", "_") if head.startswith("--") else ""
            if name in self.options:
                word, kind = flag(name) + equals + value, self.options[name].kind
                if kind & (Kind.SWITCH | Kind.YES_NO) and value.lower() in _BOOLEANS:
                    off = [flag(f"no_{name}")] if Kind.YES_NO in kind else []
                    tidy += [flag(name)] if _BOOLEANS[value.lower()] else off
                    continue
            if re.match(r"-\.?\d", word) and tidy and tidy[-1] in self._option_string_actions:
                word = f"{tidy.pop()}={word}"
            tidy.append(word)
        return tidy

    def _assign_inputs(self, words: list[str]) -> list[Any]:
        """Give each input one word. An input that may be several takes all that remain."""
        inputs: list[Any] = []
        for name, option in self.inputs.items():
            if not words and Kind.TEXT not in option.kind:
                self.error(f"{name.upper()} is needed. {option.help}")
            count = len(words) if Kind.SEVERAL in option.kind else 1
            items, words = words[:count], words[count:]
            inputs.append(parse_value(name, option, items) if items else None)
        if words:
            self._unexpected(words[0])
        return inputs

    def _unexpected(self, word: str) -> NoReturn:
        self.error(f'Did not expect "{word}". Put quotes around a name that has spaces.')


def help_text(option: Option) -> str:
    """An option's help, with its choices and its default where it does not give them itself."""
    text, default = option.help, default_text(option)
    choices = [] if callable(option.choices) or Kind.YES_NO in option.kind else list(option.choices)
    if not set(choices) <= set(re.findall(r"\w+|[.,]", text)):
        if Kind.COLUMN in option.kind:  # Labels read as "All: each column is an asset".
            text += "".join(f" Or {label.lower()}." for label in option.menu().values())
        else:
            text += f" One of: {', '.join(choices)}."
    if default and not re.search(r"\bdefault\b", text):
        text += f" Default: {default}."
    return text


def placeholder(option: Option) -> str:
    """What follows a flag, as in NUMBER|COLUMN."""
    if Kind.PAIRS in option.kind:
        return f"{'COLUMN' if Kind.COLUMN in option.kind else 'NAME'}=VALUE..."
    names = [name for kind, name in _PLACEHOLDERS.items() if kind & option.kind]
    return (option.placeholder or "|".join(names)) + ("..." if option.kind & MANY else "")


def input_placeholder(name: str, option: Option) -> str:
    """An input's name in the usage line. One that is text, and not a file, is optional."""
    if Kind.TEXT in option.kind:
        return f"[{name.upper()}]"
    return name.upper() + ("..." if option.kind & MANY else "")


def suggestion(word: str, known: Iterable[str]) -> str:
    from difflib import get_close_matches

    return "".join(f" Did you mean {near}?" for near in get_close_matches(word, list(known), 1))


def _is_file(word: str) -> bool:
    try:
        return word == "-" or Path(word).is_file()
    except OSError:  # Too long to be a file's name.
        return False
