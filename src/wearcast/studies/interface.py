"""The options of the papers' methods, and how the command offers them."""

from typing import Annotated, Any

from wearcast.core.options import ExtraFile, Job, Kind, Option, Readings
from wearcast.pipeline.options import LEVEL, METHOD, SEED
from wearcast.tables.options import ReadingOptions
from wearcast.tables.schema.options import TIME_COLUMN, ColumnOptions

_ARRAY = "Without a table, it is an array with one for each reading."


def _laws() -> list[str]:
    from wearcast.kalman.laws import LAWS  # It needs NumPy, which the command's help does not.

    return ["auto", *LAWS]


LawChoice = Annotated[
    Any,
    Option(
        "Law",
        "The physical law, such as linear, power or asymptotic; auto weighs the usual ones.",
        choices=_laws,
        default="auto",
        section=METHOD,
        python="A function `law(t, a=1.0, ...)` or a `StateModel` runs the extended filter.",
    ),
]
MEAN_RATES = Option(
    "Mean rates",
    "The values are mean rates since the start. They are turned into losses.",
    Kind.SWITCH,
    False,
    section=METHOD,
)


class SmoothOptions(ReadingOptions):
    asset = Option(
        "Asset names", "The column of asset names.", Kind.COLUMN | Kind.SEVERAL, python=_ARRAY
    )
    time = Option("Date or time", "The column of times.", Kind.COLUMN, python=_ARRAY)
    value = Option("Readings", "The column of readings.", Kind.COLUMN, python=_ARRAY)
    variances = Option(
        "Variances",
        "How to find the variances: auto averages over them, ml takes the likeliest, and als "
        "is autocovariance least squares, for long series.",
        default="auto",
        choices=("auto", "ml", "als"),
        section=METHOD,
    )
    process_variance = Option(
        "Process variance",
        "Set Q by hand, per unit of time (per day for dates).",
        Kind.NUMBER,
        section=METHOD,
    )
    noise_variance = Option("Noise variance", "Set R by hand.", Kind.NUMBER, section=METHOD)
    forward = Option(
        "Forward filter",
        "Give the forward filter: each estimate from that reading and earlier ones only.",
        Kind.SWITCH,
        False,
        section=METHOD,
    )
    mean_rates = MEAN_RATES
    start = Option(
        "Start of wear",
        "When wear began. By default 0 for times near it, and otherwise the first reading.",
        Kind.TIME,
        section=METHOD,
    )
    level = LEVEL


class FilterOptions(ColumnOptions, ReadingOptions):
    mean_rates = MEAN_RATES


DriverTable = Annotated[Any, Option("Drivers", "The table of conditions.", Kind.TABLE)]
TargetTable = Annotated[
    Any, Option("Targets", "The table of what they act on. Either may be the faster.", Kind.TABLE)
]


class FuseOptions(ReadingOptions):
    time = TIME_COLUMN
    start = Option(
        "Starts",
        "The slow table's column of starts, if each sample, like a coupon, covers a period.",
        Kind.COLUMN,
    )
    end = Option("Ends", "The slow table's column of ends.", Kind.COLUMN)
    driver_columns = Option(
        "Drivers",
        "The drivers to use. By default, every column of numbers but the times.",
        Kind.COLUMN | Kind.LIST,
    )
    target_columns = Option("Targets", "The targets to use, likewise.", Kind.COLUMN | Kind.LIST)
    window = Option(
        "Window",
        "Whether a slow sample stands for the period around, before or after its time, or for "
        "the instant at it. With auto, whichever fits best.",
        default="auto",
        choices=("auto", "around", "before", "after", "at"),
        section=METHOD,
    )
    solver = Option(
        "Solver",
        "exact, or beetle for the paper's search. With auto, exact for up to 20 targets.",
        default="auto",
        choices=("auto", "exact", "beetle"),
        section=METHOD,
    )
    ridge = Option(
        "Ridge",
        "How hard to regularise the weights; 0 is the paper's. By default the data decide.",
        Kind.NUMBER,
        section=METHOD,
    )
    compare = Option(
        "Compare models",
        "Also score IRVR, averaging, SVR and a neural network on held-out blocks.",
        Kind.SWITCH,
        False,
        section=METHOD,
    )
    predict = Option(
        "New drivers", "A table of new drivers, to predict the targets from.", Kind.TABLE
    )
    level = LEVEL
    seed = SEED


class LagOptions(ColumnOptions, ReadingOptions):
    train = Option(
        "Training readings",
        "How many of each asset's first readings to train on, or their share.",
        Kind.NUMBER,
        0.78,
    )
    max_lags = Option(
        "Most lags",
        "The most lags to try, up to a third of the training readings. By default a quarter of "
        "them, and at most 8.",
        Kind.INTEGER,
        section=METHOD,
    )


class FitOptions(ReadingOptions):
    target = Option("Target", "The column to predict.", Kind.COLUMN, required=True)
    features = Option(
        "Features",
        "The columns to predict it from. By default, the other columns of numbers.",
        Kind.COLUMN | Kind.LIST,
    )
    train = Option(
        "Training rows",
        "How many of the first rows to train on, or their share (0.7 by default). The rest "
        "are held out.",
        Kind.NUMBER,
    )
    level = LEVEL
    seed = SEED


SavedSensor = Annotated[Any, Option("Model", "A sensor's file, saved by fit.", Kind.FILE)]


class PredictOptions(ReadingOptions):
    level = LEVEL


def _sensor_bytes(fit: Any) -> bytes:
    from wearcast.studies.sensor_file import dumps

    return dumps(fit.sensor)


COMPARE_FILTERS = Job(
    "compare-filters",
    "Filters compared",
    "Liu et al.'s experiment: forecasts from raw and from filtered readings.",
    "wearcast.studies.filter_comparison:compare_filters",
    FilterOptions,
)
COMPARE_LAGS = Job(
    "compare-lags",
    "Lags and kernel widths",
    "Lu et al.'s experiment: a plain and a tuned RVR on lagged readings.",
    "wearcast.studies.lag_comparison:compare_lags",
    LagOptions,
)
SMOOTH = Job(
    "smooth",
    "Smoothing",
    "Correct noisy readings, and fit a physical law to them.",
    "wearcast.studies.smoothing.smooth:smooth",
    SmoothOptions,
    own_parameters={"law": LawChoice},
)
FUSE = Job(
    "fuse",
    "Fusion",
    "Join drivers and targets that were logged at different rates.",
    "wearcast.studies.dual_rate.fuse:fuse",
    FuseOptions,
    inputs={"drivers": DriverTable, "targets": TargetTable},
)
FIT = Job(
    "fit",
    "Soft sensor",
    "Train a soft sensor, and score it on rows held out.",
    "wearcast.studies.soft_sensor:fit_sensor",
    FitOptions,
    extra_files={
        "model": ExtraFile(
            "Model", "Save the sensor in this JSON file, for predict.", "model.json", _sensor_bytes
        )
    },
)
PREDICT = Job(
    "predict",
    "Soft sensor's predictions",
    "Add a soft sensor's predictions and intervals to new rows.",
    "wearcast.studies.soft_sensor:predict_table",
    PredictOptions,
    inputs={"model": SavedSensor, "file": Readings},
)
