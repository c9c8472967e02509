"""Standard forecasters, to compare the others with."""
