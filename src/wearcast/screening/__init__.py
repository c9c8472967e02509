"""Outliers, resets and downtime: each record cut into screened lives. Start at `history.py`."""
