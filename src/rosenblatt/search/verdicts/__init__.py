"""Whether a formula is exact, fits up to noise, only approximates, or cannot be judged yet."""
