"""Forecasting: the filter averaged over a fixed set of laws and variances."""
