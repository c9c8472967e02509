"""The commands that forecast a fleet."""

import wearcast
from wearcast.app.options import Fleet, Outlook, Output, Reading, Workers, keywords
from wearcast.app.running import run


def assess(
    file: str,
    /,
    *,
    fleet: Fleet | None = None,
    outlook: Outlook | None = None,
    reading: Reading | None = None,
    workers: Workers | None = None,
    output: Output | None = None,
) -> None:
    """Rates, forecasts and remaining life from a table of readings.

    Parameters
    ----------
    file
        A CSV, text, workbook or Parquet file, or - for standard input.
    """
    options = keywords(fleet, outlook, reading, workers)
    run(lambda progress: wearcast.assess(file, progress=progress, **options), output)
