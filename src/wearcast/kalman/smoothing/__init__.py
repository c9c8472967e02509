"""Smoothing: fitting a law or a user's model to one series, and correcting its readings."""
