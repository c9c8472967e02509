"""Joining several files or sheets into one table. `join.py` lists the steps."""
