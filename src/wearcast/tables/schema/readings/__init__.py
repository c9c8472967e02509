"""Finding the readings in any layout, and which asset, point and time each belongs to."""
