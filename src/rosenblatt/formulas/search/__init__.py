"""The search for a formula. Each module builds on those below it.

| Module | Job |
|---|---|
| `finding` | From rows to a formula |
| `winner` | Its numbers, verdict and standard errors under a `Family` |
| `results`, `readout` | Fits as formulas in the user's units |
| `stages` | Search a few rows, then test on more |
| `searching`, `ranking` | Which network to try next, and the best fits so far |
| `seeds`, `ratios` | Networks to start from |
| `growth`, `dictionary`, `snapping` | Larger networks, and simpler ones |
| `fitting`, `simplicity`, `safety`, `work` | A fitted network, and its score |
| `network`, `sample` | A network, and the rows that it is fitted to |

A *term* is one product unit with its coefficient, and a *fit* is a `FittedNetwork`. Costs, scores
and gains are natural logarithms of probabilities, and so are measured in nats.
"""
