"""The options of `assess_fouling`, and how the command and the page offer them."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Annotated, Any

from wearcast.core.options import Job, Kind, Option
from wearcast.pipeline.options import METHOD, ForecastOptions, WorkerOptions
from wearcast.tables.options import ReadingOptions
from wearcast.tables.schema.options import EVENTS, TIME_COLUMN


def _template() -> tuple[str, str]:
    from wearcast.simulate.exchanger import EXCHANGER_FILE

    return "exchanger.toml", EXCHANGER_FILE


ExchangerFile = Annotated[
    str | Path | Mapping[str, Any] | Sequence[str | Path | Mapping[str, Any]] | None,
    Option(
        "Exchanger file",
        "The TOML file of tags, datasheet values and prices, for one exchanger or several. The "
        "fouling and exchangers examples each have one.",
        Kind.FILE | Kind.SEVERAL,
        python="It may also be a mapping, or a list of files or mappings.",
        template=_template,
    ),
]


class FoulingOptions(ReadingOptions, ForecastOptions, WorkerOptions):
    asset = Option(
        "Exchanger names",
        "The column that says which exchanger each row is about, if the table has one.",
        Kind.COLUMN | Kind.SEVERAL,
        choices={"none": "None: every row is about them all"},
    )
    time = TIME_COLUMN
    value = Option(
        "Fouling resistance",
        "A ready column of fouling resistance, to use instead of the tags; or several, one for "
        "each exchanger.",
        Kind.COLUMN | Kind.SEVERAL,
        choices={"all": "All: each column is an exchanger"},
    )
    above = Option(
        "Fouling resistance limit",
        "The fouling resistance not to reach, in place of the exchanger file's limit.",
        Kind.NUMBER,
    )
    events = EVENTS
    stop = Option(
        "Next stop",
        "When the plant next stops, as 2029-04-01. Exchangers are ranked by the money that "
        "cleaning them then would save. By default it is today.",
        Kind.TIME,
        section=METHOD,
    )
    following_stop = Option(
        "The stop after that",
        "Savings are counted up to this date. By default it is a year after the next stop.",
        Kind.TIME,
        section=METHOD,
    )


JOB = Job(
    "fouling",
    "Exchanger fouling",
    "The next cleaning for each heat exchanger, from a historian's export.",
    "wearcast.jobs.fouling.assess:assess_fouling",
    FoulingOptions,
    main=("exchanger", "time", "above", "stop"),
    own_parameters={"exchanger": ExchangerFile},
    alarms=True,
    clues=("fouling", "rf", "hot in", "hot out", "cold in", "cold out", "ti", "fi"),
)
