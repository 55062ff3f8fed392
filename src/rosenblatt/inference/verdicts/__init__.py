"""Whether a formula is exact, fits up to noise, or misses a pattern.

| Module | Job |
|---|---|
| `verdict` | The decision, for a `Formula` or for any model |
| `misfit` | The odds that the residuals hold more than noise |
| `exactness` | Whether the residuals are only rounding, and whether that proves anything |
| `residuals` | The rows, and what the fit leaves of them |
| `numbers` | A formula's fitted numbers, and its Jacobian by them |
"""
