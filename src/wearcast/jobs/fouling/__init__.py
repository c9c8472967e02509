"""The next cleaning for a heat exchanger."""
