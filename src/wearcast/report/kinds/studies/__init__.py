"""The reports of the studies: smoothing, fusion, soft sensors and the comparisons."""
