"""Fit an estimator and score it on held-out rows: in memory, from disk or on a cluster."""
