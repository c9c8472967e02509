"""Remaining life from many sensors, learnt from the units that failed."""
