"""The options for reading a file, which every job takes."""

from wearcast.core.options import Kind, Option

READING = "Reading the file"


class ReadingOptions:
    sheet = Option(
        "Sheet",
        "The workbook's sheet. By default, the one that holds the readings.",
        section=READING,
        python="It may be a name, or an index from 0.",
    )
    encoding = Option(
        "Text encoding",
        "A text file's encoding, such as utf-8, cp1252 or big5, if its letters look wrong.",
        section=READING,
    )
    dayfirst = Option(
        "Date order",
        "Whether 03/04/2021 is 3 April. It is needed only when both orders fit every date.",
        Kind.YES_NO,
        choices={"yes": "Day first: 31/01/2024", "no": "Month first: 01/31/2024"},
        section=READING,
    )
    yearfirst = Option(
        "Year first",
        "Whether 21/03/14 is in 2021. It is needed only when the year fits at either end.",
        Kind.YES_NO,
        choices={"yes": "Year first: 24/01/31", "no": "Year last: 31/01/24"},
        section=READING,
    )
    decimal = Option(
        "Decimal mark",
        'The decimal mark, "." or ",". It is needed only when 5,985 could be either.',
        choices={".": "Point: 5,985 is 5985", ",": "Comma: 5,985 is 5.985"},
        section=READING,
    )
    skip_text = Option(
        "Skip text among numbers",
        'Skip cells such as "8.9*", "ND" or "<0.01" among numbers, and list their rows.',
        Kind.SWITCH,
        False,
        section=READING,
    )
