"""Whole engineering jobs as thin layers over `assess`."""
