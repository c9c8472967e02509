"""How results show themselves in a notebook."""

from importlib import import_module


class Displayed:
    """Gives a result the short form of its report. The report room lies above every result's own,
    so it is reached by name, and only when a notebook asks."""

    def _repr_html_(self) -> str:
        return import_module("wearcast.report.page").fragment(self)
