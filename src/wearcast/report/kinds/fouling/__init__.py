"""The report of `assess_fouling`."""
