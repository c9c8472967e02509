"""Files and frames as people keep them, turned into tables and assets."""
