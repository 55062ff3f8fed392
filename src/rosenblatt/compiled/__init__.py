"""What the rules are compiled with. All use of Numba, and of its internals, is here.

| Module | Job |
|---|---|
| `decorators`, `cache`, `startup` | How a function is compiled, and how its machine code is kept |
| `vectors`, `lines`, `elementary`, `random` | Vector instructions; exp and log; random numbers |
| `threads` | Work shared among the cores |
| `rows` | One way to read a dense or a sparse row |
| `linear`, `scores` | A row times the weights; a linear model's scores |
| `scaling` | The columns' moments, and a row standardised as it is read |
"""
