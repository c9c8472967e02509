"""Each asset joined to its forecaster (models.py), and its status and life (prognosis.py)."""
