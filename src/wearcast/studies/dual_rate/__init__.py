"""`fuse`: Chen and Fu's composite index, and their models on it, for a user's two tables."""
