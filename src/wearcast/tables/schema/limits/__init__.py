"""The limits that readings must not reach: one side, both sides, or a ± tolerance."""
