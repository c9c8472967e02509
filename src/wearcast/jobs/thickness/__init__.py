"""The next inspection for every location in a thickness register."""
