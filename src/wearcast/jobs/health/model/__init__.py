"""The statistics of the health job: arrays in, distributions of life out.

`sensors` chooses the columns of the `runs`, allowing for `conditions`. `index` fuses their
`trends`, `regression` predicts the log life from the index, and `lives` adds the held-out errors.
"""
