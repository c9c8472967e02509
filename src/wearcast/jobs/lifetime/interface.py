"""The options of `lifetime`, and how the command and the page offer them."""

from collections.abc import Iterable

from wearcast.core.options import Job, Kind, Option
from wearcast.pipeline.options import LEVEL, METHOD, SEED
from wearcast.tables.options import ReadingOptions


def _law_names() -> Iterable[str]:
    from wearcast.kalman.laws import LAWS

    return ["auto", *(name for name, family in LAWS.items() if family.size)]


class LifetimeOptions(ReadingOptions):
    asset = Option(
        "Units",
        "The column that names each unit on test. Columns that are not given are found.",
        Kind.COLUMN | Kind.SEVERAL,
        choices={"none": "None: each row is its own specimen"},
    )
    time = Option("Age or date", "The column of ages on test, or of dates.", Kind.COLUMN)
    value = Option("Readings", "The column of readings.", Kind.COLUMN)
    above = Option("Upper limit", "A unit fails when it rises to this.", Kind.NUMBER | Kind.COLUMN)
    below = Option("Lower limit", "A unit fails when it falls to this.", Kind.NUMBER | Kind.COLUMN)
    stress = Option(
        "Stresses",
        "Each column of stress, and how it speeds up wear: arrhenius, power or exponential, "
        "as Temperature=arrhenius. By default arrhenius for a temperature and power for any "
        "other. Give none to ignore a column.",
        Kind.PAIRS | Kind.COLUMN,
        choices={
            "arrhenius": "Arrhenius",
            "power": "Inverse power",
            "exponential": "Exponential",
            "none": "Not a stress",
        },
    )
    use = Option(
        "Conditions of use",
        "Each stress in normal use, as Temperature=40. It is in its column's unit unless it "
        "states its own.",
        Kind.PAIRS | Kind.COLUMN,
    )
    temperature_unit = Option(
        "Temperature unit",
        "C, F or K, where the temperature's header does not say.",
        choices={"C": "°C", "F": "°F", "K": "Kelvin"},
    )
    installed = Option(
        "Start of the test",
        "When each unit was new: a date or a column. By default age 0, or for dates the "
        "unit's first reading.",
        Kind.TIME | Kind.COLUMN,
    )
    initial = Option(
        "Reading when new",
        "A new unit's typical reading, if it is known exactly, as 0 for a loss of mass.",
        Kind.NUMBER,
    )
    ages = Option(
        "Share failed by",
        "Ages by which to report the share failed, as 130000 or '15 years'.",
        Kind.TIME | Kind.LIST,
    )
    quantiles = Option(
        "Lives at which shares fail",
        "The shares failed whose lives are reported: 0.1 gives B10.",
        Kind.NUMBER | Kind.LIST,
        (0.01, 0.1, 0.5, 0.9),
        section=METHOD,
    )
    law = Option(
        "Law",
        "The shape of wear against age, or several to weigh. By default, all are weighed by "
        "their evidence.",
        Kind.TEXT | Kind.SEVERAL,
        "auto",
        choices=_law_names,
        section=METHOD,
        python="It may be a function of an array of ages and of any parameters to fit.",
    )
    scale = Option(
        "Scale",
        "Whether the law describes the readings (linear) or their logarithms (log). By "
        "default both are weighed.",
        default="auto",
        choices=("auto", "linear", "log"),
        section=METHOD,
    )
    level = LEVEL
    seed = SEED


JOB = Job(
    "lifetime",
    "Population life",
    "The share of like units that fails by each age, from a degradation or accelerated test.",
    "wearcast.jobs.lifetime.assess:lifetime",
    LifetimeOptions,
    main=("above", "below", "use", "stress", "asset", "time", "value", "ages"),
    preview="wearcast.jobs.lifetime.readings:read_test",
    clues=("specimen", "celsius", "stress", "oven", "chamber", "aging", "ageing"),
)
