"""What a fitted model is, and all that it needs to predict with NumPy alone."""
