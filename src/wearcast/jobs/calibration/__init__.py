"""Calibration intervals from as-found and as-left records."""
