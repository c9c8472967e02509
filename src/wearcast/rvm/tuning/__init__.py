"""Choosing a kernel by cross-validation."""
