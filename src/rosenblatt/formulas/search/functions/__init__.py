"""Formulas with exponentials, logarithms and waves.

A *unit* is a function of a short argument, such as exp(k·a/b). The search for networks takes it as
one more column, and its inner numbers are then fitted together with the network's.

| Module | Job |
|---|---|
| `choosing` | What to look for, and for how long |
| `deciding`, `tidying` | Whether such a formula wins, and how it is written |
| `exploring` | Which units to try next |
| `shapes` | The usual curves in one column, which are always tried |
| `plausible` | What counts against a fitted shape |
| `units`, `arguments` | The functions, and the arguments, that the rows point to |
| `whole` | The units that make a law on their own, beside one product of columns |
| `views` | The table with some units as columns, and the networks that are found on it |
| `laws` | A formula with parameters, its evidence, and the snapping of its inner numbers |
"""
