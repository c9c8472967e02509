"""Relevance vector regression and its kernels."""
