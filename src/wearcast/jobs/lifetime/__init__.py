"""The life of a population of like units, from a degradation test."""
