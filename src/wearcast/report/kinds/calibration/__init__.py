"""The report of `assess_calibration`."""
