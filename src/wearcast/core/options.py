"""Describing an option once, for Python, the command and the web page.

A group of options is a class whose attributes are each an `Option`, as the fields of a form are. A
job's group inherits the shared ones. The job's function receives the values as a dict. Modules that
declare options import nothing heavy, so that the command's help comes at once.
"""

import inspect
import re
import textwrap
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from enum import Flag, auto
from functools import cache, wraps
from inspect import Parameter
from pkgutil import resolve_name
from typing import Annotated, Any, ParamSpec, TypeVar, get_origin

P = ParamSpec("P")
R = TypeVar("R")

# How long work tells its caller where it stands: (what is being done, steps done, steps in all).
Progress = Callable[[str, int, int], None]


def silent(stage: str, done: int, total: int) -> None:
    """The default `progress`: tell nobody."""


class Kind(Flag):
    """What a user may type or pick for an option. Kinds combine, as in `NUMBER | COLUMN`."""

    TEXT = auto()  # Passed on as typed, as "600 psi" or one of the option's choices.
    NUMBER = auto()
    INTEGER = auto()
    TIME = auto()  # A date or a number, passed on as typed.
    COLUMN = auto()  # The name of a column.
    TABLE = auto()  # A file that holds a table.
    FILE = auto()  # Any other file.
    SWITCH = auto()  # Off unless given.
    YES_NO = auto()  # Yes, no, or left open.
    LIST = auto()  # A list of the other kinds, even of one.
    SEVERAL = auto()  # One of the other kinds, or a list if more are given.
    PAIRS = auto()  # A mapping, typed as NAME=VALUE. With COLUMN, the names are columns.


@dataclass(frozen=True)
class Option:
    """One option of a job: a keyword in Python, a flag in the command and a field on the page.

    `choices` are the values to offer: names, a mapping from names to their labels, or a function
    that gives either. They are not enforced here; the job checks its own values.
    """

    label: str  # Its name on the web page.
    help: str  # Its explanation in every interface.
    kind: Kind = Kind.TEXT
    default: Any = None
    choices: Iterable[str] | Callable[[], Iterable[str]] = ()
    section: str = "Data"  # The heading under which the command's help and the page list it.
    python: str = ""  # More help, on what only a Python caller can pass.
    required: bool = False
    aliases: tuple[str, ...] = ()  # Other names for its flag.
    placeholder: str = ""  # Stands for its value in the command's help.
    on_page: bool = True
    template: Callable[[], tuple[str, str]] | None = None  # A blank file's name and text.

    def menu(self) -> dict[str, str]:
        """The choices, each with its label."""
        choices = self.choices() if callable(self.choices) else self.choices
        return dict(choices) if isinstance(choices, Mapping) else {name: name for name in choices}


@dataclass(frozen=True)
class ExtraFile:
    """One more output, with a flag of its own and a download on the page.

    `make` builds it from the result. Without `make`, it is the report's attachment called `name`.
    """

    label: str
    help: str
    name: str
    make: Callable[[Any], bytes] | None = None


Readings = Annotated[
    Any,
    Option(
        "File",
        "A CSV, workbook or Parquet file. Several are read as one table.",
        Kind.TABLE | Kind.SEVERAL,
        python="It may be a path, a pandas or polars frame, or a list of these.",
    ),
]


@dataclass(frozen=True)
class Job:
    """What the command and the page need to know to run a function.

    `preview` names the job's first step, a function of the table and all the options, so that the
    page can ask its questions before the run. What that returns has `notes`, and `columns` by the
    option that they fill, as a `Register` does. For a job that takes all of `gather`'s options,
    the default is `gather`.
    """

    name: str  # The subcommand.
    title: str
    about: str
    function: str  # As "module:name", so that it is imported only when it runs.
    option_group: type  # The class of the options that the function takes as `**options`.
    main: Sequence[str] = ()  # The page shows these options first. Without any, it omits the job.
    inputs: Mapping[str, Any] = field(default_factory=lambda: {"file": Readings})  # By position.
    own_parameters: Mapping[str, Any] = field(default_factory=dict)  # Options outside the group.
    extra_files: Mapping[str, ExtraFile] = field(default_factory=dict)
    alarms: bool = False  # Whether the exit code can say that something needs action.
    asks_for_limit: bool = False  # Whether the page asks before it runs without a limit.
    clues: Sequence[str] = ()  # The page suggests the job for files with these words in headers.
    preview: str | None = None

    @property
    def options(self) -> dict[str, Option]:
        return options_in(self.own_parameters) | options_of(self.option_group)

    def run(self, inputs: Sequence[Any], options: Mapping[str, Any], progress: Any) -> Any:
        function = resolve_name(self.function)
        if "progress" in inspect.signature(function).parameters:
            options = {**options, "progress": progress}
        return function(*inputs, **options)


def options_in(annotations: Mapping[str, Any]) -> dict[str, Option]:
    """The `Option` of each parameter that is annotated with one, as `Readings` is."""
    return {
        name: hint.__metadata__[-1]
        for name, hint in annotations.items()
        if get_origin(hint) is Annotated
    }


@cache
def options_of(group: type) -> dict[str, Option]:
    """A group's options by name, the inherited ones first."""
    inherited = {name: one for base in group.__bases__ for name, one in options_of(base).items()}
    return inherited | {name: one for name, one in vars(group).items() if isinstance(one, Option)}


def picked(group: type, options: Mapping[str, Any], **instead: Any) -> dict[str, Any]:
    """The options that belong to a group, to pass on. Any in `instead` replace them."""
    return {name: options[name] for name in options_of(group) if name in options} | instead


def with_options(group: type) -> Callable[[Callable[P, R]], Callable[P, R]]:
    """Decorate a function that ends in `**options`.

    It then receives every option of the group, with defaults filled in, and refuses any other.
    Its signature and its docstring list them all, for `help` and for notebooks.
    """
    options = options_of(group)
    defaults = {name: option.default for name, option in options.items() if not option.required}
    keywords = [
        Parameter(name, Parameter.KEYWORD_ONLY, default=defaults.get(name, Parameter.empty))
        for name in options
    ]

    def decorate(function: Callable[P, R]) -> Callable[P, R]:
        written = inspect.signature(function)
        *leading, _ = (one.replace(annotation=one.empty) for one in written.parameters.values())
        signature = written.replace(parameters=[*leading, *keywords])

        @wraps(function)
        def call(*args: Any, **kwargs: Any) -> R:
            try:
                signature.bind(*args, **kwargs)
            except TypeError as error:
                raise TypeError(f"{function.__name__}() {error}") from None
            return function(*args, **defaults | kwargs)

        call.__signature__ = signature  # type: ignore[attr-defined]
        call.__doc__ = _docstring(function, options_in(function.__annotations__) | options)
        return call

    return decorate


def _docstring(function: Callable[..., Any], options: Mapping[str, Option]) -> str:
    """The function's own text, with a section of parameters before any on what it returns."""
    texts = {name: f"{one.help} {one.python}".strip() for name, one in options.items()}
    if "progress" in function.__annotations__:
        texts["progress"] = "Called as `progress(stage, done, total)` during long work."
    lines = ["Parameters", "----------"]
    for name, text in texts.items():
        lines += [name, textwrap.indent(textwrap.fill(text, 90), "    ")]
    head, *tail = re.split(r"\n\n(?=\w+\n---)", inspect.getdoc(function) or "", maxsplit=1)
    return "\n\n".join([head, "\n".join(lines), *tail])


def respell_options(message: str, spell: Callable[[str, str | None], str | None]) -> str:
    """A message with each `option` or `option=value` in an interface's own spelling.

    `spell` takes the name and any value, and gives None for a name that is not an option.
    """

    def replacement(found: re.Match[str]) -> str:
        return spell(found[1], found[2] and found[2].strip("\"'")) or found[0]

    return re.sub(r"`([a-z_]+)(?:=([^`\n]*))?`", replacement, message)
