"""Assessing many assets at once: screening, the blend, backtests and scores."""
