"""A continuous-time Kalman `filter` around one of the `laws`.

`smoothing` searches a law's parameters closely, to correct one series. `forecasting` averages over
a fixed catalogue of curves, which is quick enough for every asset of a fleet.
"""
