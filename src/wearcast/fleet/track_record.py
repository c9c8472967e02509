"""How the method did on this very data."""

from dataclasses import dataclass


@dataclass(frozen=True)
class TrackRecord:
    def __str__(self) -> str:
        return "Nothing could be tested."


def track_record(register, settings, workers) -> TrackRecord:
    return TrackRecord()
