"""How results show themselves in a notebook."""

from collections.abc import Callable
from typing import Any, ClassVar


class Displayed:
    """Gives a result the short form of its report.

    Results may not import the report's code, so the package's `__init__` supplies `render`.
    """

    render: ClassVar[Callable[[Any], str]]

    def _repr_html_(self) -> str:
        return Displayed.render(self)
