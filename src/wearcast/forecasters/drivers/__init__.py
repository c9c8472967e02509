"""Operating conditions that speed up or slow down an asset's clock."""
