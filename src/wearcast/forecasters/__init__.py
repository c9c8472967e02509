"""Ways to turn an asset's readings into sample paths, behind the one protocol in `methods.py`."""
