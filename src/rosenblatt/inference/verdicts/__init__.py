"""Whether a formula is exact, fits up to noise, or misses a pattern.

| Module | Job |
|---|---|
| `judging`, `numbers` | From a `Formula` to plain arrays: some rows, and its slopes |
| `verdict` | The decision, for any model |
| `exactness`, `rounding` | Whether the errors are only rounding, and whether that proves anything |
| `patterns` | The tests for a pattern in the residuals |
| `observations`, `residuals` | The rows and their residuals, as the tests need them |
"""
