"""The statistics of the health job: arrays in, distributions of life out."""
