"""Relevance vector regression.

`model.fit` takes arrays and one of the `kernels`, runs `training`, and gives a `Model`. `RVR` and
`RVRCV` add scikit-learn's interface, the search for `outliers` and, in `RVRCV`, the `tuning`.
"""
