"""The options of `assess_fouling`, and how the command and the page offer them."""

from collections.abc import Mapping
from pathlib import Path
from typing import Annotated, Any

from wearcast.core.options import Job, Kind, Option
from wearcast.pipeline.options import ForecastOptions, WorkerOptions
from wearcast.tables.options import ReadingOptions
from wearcast.tables.schema.options import Events, TimeColumn


def _template() -> tuple[str, str]:
    from wearcast.simulate.exchanger import EXCHANGER_FILE

    return "exchanger.toml", EXCHANGER_FILE


ExchangerFile = Annotated[
    str | Path | Mapping[str, Any] | None,
    Option(
        "Exchanger file",
        "The TOML file of tags, datasheet values and prices. The fouling example has one.",
        Kind.FILE,
        python="It may also be a mapping.",
        template=_template,
    ),
]


class FoulingOptions(ReadingOptions, ForecastOptions, WorkerOptions, total=False):
    time: TimeColumn
    value: Annotated[
        str | None,
        Option(
            "Fouling resistance",
            "A ready column of fouling resistance, to use instead of the tags.",
            Kind.COLUMN,
        ),
    ]
    above: Annotated[
        float | None,
        Option(
            "Fouling resistance limit",
            "The fouling resistance not to reach, in place of the exchanger file's limit.",
            Kind.NUMBER,
        ),
    ]
    events: Events


JOB = Job(
    "fouling",
    "Exchanger fouling",
    "The next cleaning for a heat exchanger, from a historian's export.",
    "wearcast.jobs.fouling.assess:assess_fouling",
    FoulingOptions,
    main=("exchanger", "time", "above"),
    named={"exchanger": ExchangerFile},
    alarms=True,
    clues=("fouling", "rf", "hot in", "hot out", "cold in", "cold out", "ti", "fi"),
)
