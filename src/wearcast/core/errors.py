"""The one error that a user can mend."""


class InputError(ValueError):
    """Bad input. The message names the file, the column or row, and the remedy.

    `option` is the argument that would mend it, by its Python name, where there is one.
    """

    def __init__(self, message: str, option: str | None = None) -> None:
        super().__init__(message)
        self.option = option


def check_level(level: float) -> None:
    """`level` is the probability that an interval holds."""
    if not 0 < level < 1:
        raise InputError(f"The level must lie between 0 and 1, as 0.9 does; got {level}.", "level")
