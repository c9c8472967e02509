"""Charts, HTML, terminal tables and exports."""
