"""`assess` and `backtest`, their results, and scenarios."""
