"""From a historian's export to a register with an asset for each exchanger."""
