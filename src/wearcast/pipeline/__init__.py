"""Each asset joined to its forecaster (models.py), then its life and its prognosis."""
