"""Additive models: a curve for each column, and a grid for some pairs."""
