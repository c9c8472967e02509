"""A continuous-time Kalman filter and smoother around a physical law."""
