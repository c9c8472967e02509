"""The general path model: one law, random coefficients, and a clock that stress speeds up.

It follows Lu and Meeker, "Using degradation measures to estimate a time-to-failure distribution",
and Meeker, Escobar and Lu, "Accelerated degradation tests: modeling and analysis".

`paths`, `noise` and `mixed` define the model, and `fitting` fits it with one law. `choosing` fits
and weighs all the candidates, and `posterior` draws populations and their lives from the fits.
"""
