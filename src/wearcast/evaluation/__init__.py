"""Cutting records short and scoring the forecasts made from them."""
