"""The options for reading a file, which every job takes."""

from typing import Annotated, TypedDict

from wearcast.core.options import Kind, Option

READING = "Reading the file"


class ReadingOptions(TypedDict, total=False):
    sheet: Annotated[
        str | int | None,
        Option(
            "Sheet",
            "The workbook's sheet. By default, the one that holds the readings.",
            section=READING,
            python="It may be a name, or an index from 0.",
        ),
    ]
    encoding: Annotated[
        str | None,
        Option(
            "Text encoding",
            "A text file's encoding, such as utf-8, cp1252 or big5, if its letters look wrong.",
            section=READING,
        ),
    ]
    dayfirst: Annotated[
        bool | None,
        Option(
            "Date order",
            "Whether 03/04/2021 is 3 April. It is needed only when both orders fit every date.",
            Kind.YES_NO,
            choices={"yes": "Day first: 31/01/2024", "no": "Month first: 01/31/2024"},
            section=READING,
        ),
    ]
