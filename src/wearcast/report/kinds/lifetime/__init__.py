"""The report of `lifetime`."""
