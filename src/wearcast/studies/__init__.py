"""The papers' methods as single calls on a user's table."""
