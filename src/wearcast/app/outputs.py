"""The options that say where a result goes. Every job has them."""

from collections.abc import Callable
from dataclasses import replace
from typing import TYPE_CHECKING, Any

from wearcast.core.errors import InputError
from wearcast.core.options import ExtraFile, Job, Kind, Option

if TYPE_CHECKING:
    from wearcast.report.parts import Document

OUTPUT = "Output"
HEADING = {
    "site": Option("Site", "The plant or unit, for the head of the report.", section=OUTPUT),
    "author": Option("Author", "Who issues the report.", section=OUTPUT),
}
_DESTINATIONS = {
    "json": Option(
        "JSON", "Print one JSON object in place of the table.", Kind.SWITCH, section=OUTPUT
    ),
    "out": Option(
        "Folder",
        "Write report.html, results.xlsx, results.csv and results.json here, or one such file.",
        section=OUTPUT,
        placeholder="FOLDER",
    ),
}
_ALARM = Option(
    "Fail on alarm",
    "Exit with code 3 if anything is past its limit or overdue. The results are still given.",
    Kind.SWITCH,
    section=OUTPUT,
)


def output_options(job: Job) -> dict[str, Option]:
    extras = {
        name: Option(extra.label, extra.help, Kind.FILE, section=OUTPUT)
        for name, extra in job.extra_files.items()
    }
    return _DESTINATIONS | extras | HEADING | ({"fail_on_alarm": _ALARM} if job.alarms else {})


def document_for_interface(result: Any, respell: Callable[[str], str]) -> "Document":
    """A result's document, with the options that its messages name spelt as one interface does."""
    from wearcast.report.parts import describe

    document = describe(result)
    notes = [
        replace(note, message=respell(note.message)) if "`" in note.message else note
        for note in document.notes
    ]
    sections = [
        replace(section, parts=[respell(p) if isinstance(p, str) else p for p in section.parts])
        for section in document.sections
    ]
    return replace(
        document,
        headline=list(map(respell, document.headline)),
        first_action=respell(document.first_action),
        facts={name: respell(fact) for name, fact in document.facts.items()},
        sections=sections,
        notes=notes,
    )


def extra_file(extra: ExtraFile, result: Any, document: "Document") -> bytes:
    if extra.make:
        return extra.make(result)
    if extra.name not in document.attachments:
        raise InputError(f"This result has no {extra.label.lower()}.")
    return document.attachments[extra.name]()
