"""How a chart is laid out: its scales, its ticks, and its markup for a page."""
