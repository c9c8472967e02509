"""Simulated data with a known truth, for examples, tests and benchmarks."""
