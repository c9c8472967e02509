"""The commands for the papers' methods. Their docstrings are their help."""

from dataclasses import dataclass
from pathlib import Path
from typing import Annotated, Literal

from cyclopts import Parameter

import wearcast
from wearcast.app.console import remark
from wearcast.app.options import (
    DATA,
    METHOD,
    OUTPUT,
    Column,
    Columns,
    File,
    Flag,
    Level,
    Names,
    Output,
    Reading,
    Seed,
    Time,
    keywords,
)
from wearcast.app.running import run
from wearcast.core.progress import Progress


@Parameter(name="*", group=METHOD)
@dataclass(frozen=True)
class Smoother:
    law: str = "auto"
    "auto, constant, linear, power, asymptotic, exponential or power_tail."
    variances: Literal["auto", "ml", "als"] = "auto"
    "Average over the variances, take the likeliest, or use autocovariance least squares."
    process_variance: float | None = None
    "Set Q by hand, per unit of time (per day for dates)."
    noise_variance: float | None = None
    "Set R by hand."
    forward: Flag = False
    "Give the forward filter: each estimate from that reading and earlier ones only."
    mean_rates: Flag = False
    "The values are mean rates since the start; turn them into losses."
    start: str | None = None
    "The time or date when wear began."
    level: Level = 0.9


def smooth(
    file: File,
    /,
    *,
    columns: Columns | None = None,
    smoother: Smoother | None = None,
    reading: Reading | None = None,
    output: Output | None = None,
) -> None:
    """Correct noisy readings, and fit a physical law to them."""
    options = keywords(columns, smoother, reading)
    run(lambda progress: wearcast.smooth(file, progress=progress, **options), output)


@Parameter(name="*", group=DATA)
@dataclass(frozen=True)
class Logs:
    time: Time = None
    start: Column = None
    "The slow table's column of starts, if each sample covers an interval, as a coupon does."
    end: Column = None
    "Its column of ends."
    driver_columns: Names = None
    "The drivers to use. By default, every column of numbers but the times."
    target_columns: Names = None
    "The targets to use, likewise."


@Parameter(name="*", group=METHOD)
@dataclass(frozen=True)
class Index:
    window: Literal["auto", "around", "before", "after", "at"] = "auto"
    "The period that a slow sample stands for. By default, whichever fits best."
    solver: Literal["auto", "exact", "beetle"] = "auto"
    "The exact solution, or the paper's search. By default, exact where the targets are few."
    ridge: float | None = None
    "How hard to regularise the weights; 0 is the paper's. By default the evidence decides."
    compare: Flag = False
    "Also score IRVR, averaging, SVR and a neural network on held-out blocks."
    seed: Seed = 0


def fuse(
    drivers: str,
    targets: str,
    /,
    *,
    logs: Logs | None = None,
    index: Index | None = None,
    reading: Reading | None = None,
    output: Output | None = None,
) -> None:
    """Join drivers and targets that were logged at different rates.

    Parameters
    ----------
    drivers
        The file of conditions.
    targets
        The file of what they act on. Either file may be the faster.
    """
    run(lambda _: wearcast.fuse(drivers, targets, **keywords(logs, index, reading)), output)


@Parameter(name="*", group=DATA)
@dataclass(frozen=True)
class Training:
    target: Annotated[str, Parameter(metavar="COLUMN")]
    "The column to predict."
    features: Names = None
    "The columns to predict it from. By default, the other columns of numbers."
    train: float | None = None
    "How many of the first rows to train on, or their share. The rest are held out."
    level: Annotated[Level, Parameter(group=METHOD)] = 0.9
    seed: Annotated[Seed, Parameter(group=METHOD)] = 0


def fit(
    file: File,
    /,
    *,
    training: Training,
    model: Annotated[Path | None, Parameter(group=OUTPUT, metavar="FILE")] = None,
    reading: Reading | None = None,
    output: Output | None = None,
) -> None:
    """Train a soft sensor, and score it on rows held out.

    Parameters
    ----------
    model
        Save the sensor in this JSON file, for predict.
    """
    from wearcast.studies.sensor_file import save
    from wearcast.studies.soft_sensor import SensorFit, fit_sensor

    def work(progress: Progress) -> SensorFit:
        result = fit_sensor(file, progress=progress, **keywords(training, reading))
        if model is not None:
            save(result.sensor, model, [source.path for source in result.sources])
        return result

    run(work, output)
    if model is not None:
        remark(f"The model is {model}.")


def predict(
    model: Path,
    file: File,
    /,
    *,
    level: Annotated[Level, Parameter(group=METHOD)] = 0.9,
    reading: Reading | None = None,
    output: Output | None = None,
) -> None:
    """Add a soft sensor's predictions and intervals to new rows.

    Parameters
    ----------
    model
        A file saved by fit.
    """
    from wearcast.studies.soft_sensor import predict_table

    run(lambda _: predict_table(model, file, level=level, **keywords(reading)), output)
