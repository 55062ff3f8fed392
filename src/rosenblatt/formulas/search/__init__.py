"""The search for a formula. Each module builds on those below it.

| Module | Job |
|---|---|
| `finding` | From rows to a formula |
| `winner` | Its numbers, verdict and standard errors under a `Family` |
| `results`, `curves`, `readout` | Fits as formulas in the user's units, with the usual names |
| `searching` | On which rows to breed, and for how long |
| `archive` | The best networks so far |
| `seeds`, `pairs`, `parts` | The first networks, and what later ones are made of |
| `breeding`, `moves`, `growth`, `drawing` | From parents to children |
| `snapping`, `description`, `simple` | Simple numbers, and the one measure of a fit |
| `rule`, `network`, `sample` | Nested product units, their shape, and the rows that they see |

Costs, descriptions and gains are natural logarithms of probabilities, and so are measured in nats.
"""
