"""Split the rows, fit each model, score them on the held-out rows, and choose one."""
