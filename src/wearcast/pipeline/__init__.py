"""Each screened asset joined to its forecaster, and the status, rate and life that follow."""
