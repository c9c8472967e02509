"""Times, dates and units as users write them, and what readings show about their gauge."""
