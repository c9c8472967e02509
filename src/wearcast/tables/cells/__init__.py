"""Cells as people type them: numbers, dates and names."""
