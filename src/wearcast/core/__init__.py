"""The types that every room shares, notes and errors."""
