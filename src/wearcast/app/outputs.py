"""The options that say where a result goes. Every job has them."""

from typing import Any

from wearcast.core.options import ExtraFile, Job, Kind, Option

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
        name: Option(one.label, one.help, Kind.FILE, section=OUTPUT)
        for name, one in job.extra_files.items()
    }
    return _DESTINATIONS | extras | HEADING | ({"fail_on_alarm": _ALARM} if job.alarms else {})


def extra_file(extra: ExtraFile, result: Any) -> bytes:
    from wearcast.report.parts import describe

    return extra.make(result) if extra.make else describe(result).attachments[extra.name]()
