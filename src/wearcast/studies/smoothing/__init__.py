"""`smooth`: Liu et al.'s Kalman denoising, on a user's readings."""
