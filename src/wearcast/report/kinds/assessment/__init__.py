"""The report of `assess`. The thickness and fouling reports build on its parts."""
