"""Dual-rate data: windows between two clocks, and the composite index."""
