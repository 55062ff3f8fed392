"""Whether a formula is exact, fits up to noise, or misses a pattern.

| Module | Job |
|---|---|
| `verdict` | The decision, for a `Formula` or for any model |
| `numbers` | A formula's fitted numbers, and its Jacobian by them |
| `exactness` | Whether the residuals are only rounding, and whether that proves anything |
| `patterns` | The tests for a pattern in the residuals |
| `residuals` | The rows and their residuals, as the tests need them |
"""
