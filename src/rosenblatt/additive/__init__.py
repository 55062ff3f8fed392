"""Additive models: a curve for each column, and a grid for some pairs.

| Module | Job |
|---|---|
| `rule` | The equation, and backfitting |
| `curve`, `grid` | The Newton step and the evidence, for one column and for a pair |
| `losses` | The loss's slope and curvature at each row |
| `selection` | Which curves, which pairs, and which link and family |
| `frames`, `bins` | A table as columns of numbers and categories; those cut into bins |
| `estimators` | The classifier and the regressor |
| `terms` | The fitted model, which predicts with NumPy alone |
| `axes`, `descriptions`, `picture` | What a term's bins stand for; the term in words, and drawn |
| `adapter` | The model in a table, and its part of the report |
"""
