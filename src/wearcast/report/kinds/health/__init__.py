"""The report of `assess_health`."""
