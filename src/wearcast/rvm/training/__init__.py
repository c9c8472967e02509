"""Training: choosing the relevance vectors, and the posterior of their weights."""
