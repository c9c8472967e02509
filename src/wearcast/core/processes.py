"""The kinds of degradation that a user can name."""

from wearcast.core.errors import InputError

# Fatigue covers cracks, creep and bearings; decay covers membrane flux and catalyst activity.
PROCESSES = (
    "corrosion",
    "fouling",
    "wear",
    "fatigue",
    "clogging",
    "battery",
    "ageing",
    "drift",
    "decay",
)
# Lost metal does not grow back, and cracks do not close.
IRREVERSIBLE = ("corrosion", "wear", "fatigue")


def process_named(name: str) -> str:
    """The process of that name, in any letter case."""
    process = str(name).strip().lower().replace("aging", "ageing")
    if process not in PROCESSES:
        raise InputError(
            f'No process is called "{name}". Use {", ".join(PROCESSES)}, or leave it out.',
            "process",
        )
    return process
